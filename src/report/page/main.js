// Lays the page out: one row gets just its cards, and more get a summary and a list.

const MOST_BARE_CARDS = 4;

function pageHeader(data, rows) {
  const summaries = data.summaries;
  const total = data.summaryOnly ? null : data.rows;
  const models = new Set([...summaries.flatMap((summary) => [summary.versus ?? {}, summary]), ...rows.map(({ record }) => record)].map((item) => item.method?.model));
  const facts = [
    total != null && rows.length > 0 && counted(total, "row"),
    data.bad > 0 && `${counted(data.bad, "row")} failed`,
    ...[...models].filter(Boolean).slice(0, 3),
  ];
  const sampled =
    `This page lists a random sample of ${data.shown.toLocaleString("en")} of the ${counted(data.rows, "row")}.` +
    (summaries.length ? " The summary's means cover all of them." : "");
  return el(
    "header",
    el("h1", "shapwise report"),
    el("p.facts", facts.filter(Boolean).map(isolated)),
    data.shown < data.rows && el("p.note.sample", sampled),
  );
}

function pageParts(data) {
  const ofKind = (kind) => data.entries.filter((entry) => entry.kind === kind).map(({ record }) => record);
  const rows = joinResponses(data.entries.filter((entry) => Object.hasOwn(bodies, entry.kind)));
  const evaluations = ofKind("evaluation");
  const others = [
    evaluations.length > 0 && el("section.card", el("h2", "Evaluation"), objectTable(evaluations)),
    ofKind("description").map((description) => el("section.card", factList(description))),
  ];
  if (data.rows === 1 && rows.length <= MOST_BARE_CARDS && !data.summaryOnly) {
    document.body.className = "compact";
    return [rows.map(rowCard), others];
  }
  // Each sentence of a response is an output of its own, so there is nothing to average.
  if (rows.some((entry) => entry.sentences)) data.summaries = data.summaries.filter(({ method }) => method?.task !== "generation");
  const list = rows.length > 0 && new RowList(rows, data.summaries);
  return [
    pageHeader(data, rows),
    data.summaries.length > 0 && summarySection(data.summaries, rows, list),
    list && list.section(),
    others,
    !data.entries.length && !data.summaries.length && el("p.card.aside", "There are no results."),
  ];
}

document.body.append(el("main", pageParts(JSON.parse(document.getElementById("data").textContent))));
