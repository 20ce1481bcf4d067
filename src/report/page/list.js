// The list of rows. Only a page of it is drawn at a time, so that it stays quick at any length.

const PAGE_SIZE = 50;
const MOST_FEATURE_ORDERS = 30;
const GIST_LENGTH = 140;

function topOutput({ kind, record, sentences }) {
  if (sentences) return { value: sentences.length === 1 ? record.prediction : null };
  if (kind === "prediction") return outputItems(record)[0] ?? {};
  return { name: record.output != null && outputName(record.output), value: record.prediction };
}

/** What a search looks through: the row's title, output, texts, cells and remarks. */
function searchText(entry) {
  const { index, text, text_pair: pair, query, response, error, notes = [], features = [] } = entry.record;
  const cells = text == null ? features.map((feature) => `${feature.name}=${cellText(feature)}`) : [];
  const parts = [`row ${index}`, entry.kept, topOutput(entry).name, text, pair, query, response, error && `error ${error}`];
  return [...parts, ...notes, ...cells].filter(Boolean).join(" ").toLowerCase();
}

/** Each order's `key` is sorted downwards; rows without one come last. */
function sortOrders(summaries) {
  const features = (entry) => entry.record.features ?? [];
  const names = summaries[0]?.wording.unit === "feature" ? summaries[0].features.map(({ name }) => name) : [];
  const valueOf = (entry, name) => features(entry).find((feature) => feature.name === name)?.value;
  return [
    { name: "Input order", key: () => 0 },
    { name: "Highest prediction", key: (entry) => topOutput(entry).value },
    { name: "Lowest prediction", key: (entry) => -(topOutput(entry).value ?? NaN) },
    { name: "Largest value", key: (entry) => largestOf(features(entry).map(({ value }) => Math.abs(value))) },
    { name: "Widest interval", key: (entry) => largestOf(features(entry).map(({ low, high }) => high - low)) },
    ...names.slice(0, MOST_FEATURE_ORDERS).flatMap((name) => [
      { name: `Most raised by ${name}`, key: (entry) => valueOf(entry, name) },
      { name: `Most lowered by ${name}`, key: (entry) => -valueOf(entry, name) },
    ]),
  ];
}

function matching(entries, query, order) {
  const terms = query.toLowerCase().split(/\s+/).filter(Boolean);
  return entries
    .filter((entry) => terms.every((term) => (entry.search ??= searchText(entry)).includes(term)))
    .map((entry) => ({ entry, key: order.key(entry) }))
    .map(({ entry, key }) => ({ entry, key: Number.isFinite(key) ? key : -Number.MAX_VALUE }))
    .sort((a, b) => b.key - a.key)
    .map(({ entry }) => entry);
}

function gist({ record, sentences }) {
  const words = sentences ? `${record.query} ${record.response}` : record.error ?? record.text;
  if (words != null) return el("span.gist", { dir: "auto" }, [...words.slice(0, 2 * GIST_LENGTH)].slice(0, GIST_LENGTH).join(""));
  const strongest = [...(record.features ?? [])].sort(bySize).slice(0, 3);
  const reasons = strongest.filter(({ value }) => Math.abs(value) > NOISE * Math.abs(strongest[0].value));
  const arrow = (feature) => el(`span.${toneOf(feature)}`, spansZero(feature) ? "~" : feature.value < 0 ? "▼" : "▲");
  return el("span.gist", reasons.map((feature) => el("span.reason", arrow(feature), isolated(feature.name))));
}

function listItem(entry, position, count) {
  const { name, value } = topOutput(entry);
  const outcome = entry.kind === "error" ? el("span.failed", "error") : [name && isolated(name), value != null && el("b", score(value, value - (entry.record.base ?? NaN)))];
  return el(
    "li",
    { role: "option", id: `row-${position}`, "aria-posinset": position + 1, "aria-setsize": count },
    el("span.title", rowTitle(entry)),
    el("span.outcome", outcome),
    gist(entry),
  );
}

class RowList {
  constructor(entries, summaries) {
    const orders = sortOrders(summaries);
    Object.assign(this, { entries, order: orders[0], found: [], selected: 0 });
    this.search = el("input", {
      type: "search",
      placeholder: "Search rows",
      "aria-label": "Search rows",
      oninput: () => this.refresh(),
    });
    this.sort = menu("Sort", orders, (order) => {
      this.order = order;
      this.refresh();
    });
    this.status = el("span.aside", { role: "status" });
    this.detail = el("div.chosen");
    this.list = el("ul.rows", {
      role: "listbox",
      tabindex: 0,
      "aria-label": "Rows",
      onkeydown: (event) => this.onKey(event),
      onscroll: () => this.onScroll(),
      onclick: (event) => this.onClick(event),
    });
    this.refresh();
  }

  section() {
    const controls = el("div.controls", el("div.bar-above", el("h2", "Rows"), this.status), this.search, this.sort);
    return el("section.browser", el("div.card.finder", controls, this.list), this.detail);
  }

  refresh() {
    this.found = matching(this.entries, this.search.value, this.order);
    this.status.textContent = `${this.found.length.toLocaleString("en")} of ${this.entries.length.toLocaleString("en")}`;
    this.list.replaceChildren();
    this.list.removeAttribute("aria-activedescendant");
    if (this.found.length) this.select(0);
    else this.detail.replaceChildren(el("p.card.aside", "No row matches."));
  }

  show(entry) {
    this.search.value = "";
    this.refresh();
    this.select(this.found.indexOf(entry));
    this.list.focus();
  }

  drawUpTo(count) {
    const { list, found } = this;
    for (let i = list.childElementCount; i < Math.min(count, found.length); i++) {
      list.append(listItem(found[i], i, found.length));
    }
  }

  select(position) {
    const { list } = this;
    list.children[this.selected]?.removeAttribute("aria-selected");
    this.selected = Math.max(0, Math.min(position, this.found.length - 1));
    this.drawUpTo(this.selected + PAGE_SIZE);
    const item = list.children[this.selected];
    item.setAttribute("aria-selected", true);
    list.setAttribute("aria-activedescendant", item.id);
    const bottom = item.offsetTop + item.offsetHeight - list.clientHeight;
    list.scrollTop = Math.min(item.offsetTop, Math.max(list.scrollTop, bottom));
    this.detail.replaceChildren(rowCard(this.found[this.selected]));
  }

  onKey(event) {
    const drawn = this.list.childElementCount;
    const steps = { ArrowDown: 1, ArrowUp: -1, PageDown: 10, PageUp: -10, Home: -drawn, End: drawn - 1 - this.selected };
    if (!drawn || !Object.hasOwn(steps, event.key)) return;
    event.preventDefault();
    this.select(this.selected + steps[event.key]);
  }

  onScroll() {
    const { list } = this;
    if (list.scrollTop + 2 * list.clientHeight > list.scrollHeight) this.drawUpTo(list.childElementCount + PAGE_SIZE);
  }

  onClick(event) {
    const item = event.target.closest("li");
    if (item) this.select(item.getAttribute("aria-posinset") - 1);
  }
}
