// A language model's response beside its sources. Choosing a sentence marks what bears on it.

const isResponse = ({ kind, record }) =>
  kind === "explanation" && typeof record.response === "string" && record.response_span != null && record.text != null;

/** One entry for each response, with the entries of all its `sentences`. */
function joinResponses(entries) {
  const joined = [];
  for (const entry of entries) {
    const [last, { record }] = [joined.at(-1)?.sentences?.at(-1).record, entry];
    const same = last && ["index", "text", "query", "response"].every((key) => last[key] === record[key]);
    if (!isResponse(entry)) joined.push(entry);
    else if (same && record.response_span.start >= last.response_span.end) joined.at(-1).sentences.push(entry);
    else joined.push({ ...entry, sentences: [entry] });
  }
  return joined;
}

/** A button cannot wrap with the text around it, so this only acts as one. */
function sentenceButton(content, choose) {
  const onkeydown = (event) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    choose();
  };
  return el("span.sentence", { role: "button", tabindex: 0, onclick: choose, onkeydown }, content);
}

/** Brings a scrolling text's strongest mark into view, without moving the page. */
function revealStrongest(text) {
  const strength = (mark) => +mark.style.getPropertyValue("--strength");
  const [strongest] = [...text.querySelectorAll("mark")].sort((a, b) => strength(b) - strength(a));
  if (strongest) text.scrollTop = strongest.offsetTop - text.clientHeight / 4;
}

function responseCard(entry) {
  const { record, sentences } = entry;
  const [sources, rest] = [el("div"), el("div", { "aria-live": "polite" })];
  const buttons = [];
  const choose = (chosen) => {
    const { record: own, wording } = chosen;
    const items = featureItems(own).map((item, i) =>
      own.features[i].start != null && item.name.length > LONGEST_SECTION ? { ...item, name: sectionName(own, own.features[i]) } : item,
    );
    const titles = featureTitles(own, wording);
    const [text, bars] = own.sections?.length ? sectionedText(own, items, titles) : [markedTexts(own), featureChart(own, items, titles)];
    buttons.forEach((button, i) => button.setAttribute("aria-pressed", sentences[i] === chosen));
    sources.replaceChildren(text);
    rest.replaceChildren(
      el(
        "div",
        headline(chosen),
        items.length ? bars : el("p.aside", "There is nothing to explain."),
        own.pairs?.length > 0 && pairChart(chosen, items),
        legend([...items, ...(own.pairs ?? [])], ["supports", "opposes"]),
        el("p.aside", [wording.values, wording.pairs, wording.intervals].filter(Boolean).join(" ")),
        cardEnding(own),
      ),
    );
    requestAnimationFrame(() => revealStrongest(sources.querySelector(".text")));
  };
  const marks = sentences.map((sentence, i) => ({
    ...sentence.record.response_span,
    draw: (content) => (buttons[i] = sentenceButton(content, () => choose(sentence))),
  }));
  const asked = el(
    "div",
    record.query && [el("h4", "query"), el("p.query", { dir: "auto" }, String(record.query))],
    el("h4", sentences.length > 1 ? "response: choose a sentence" : "response"),
    markedText({ text: record.response }, 0, marks),
  );
  choose(sentences[0]);
  return el("article.card.row.response", el("h3", rowTitle(entry)), el("div.sides", asked, el("div", el("h4", "sources"), sources)), rest);
}
