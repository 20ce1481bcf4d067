// The card of one record.

const FEW_FEATURES = 10;
const FEW_PAIRS = 6;

function cellText(feature) {
  if (feature.columns) return plain(feature.columns);
  return feature.data === null ? "missing" : feature.data === undefined ? null : plain(feature.data);
}

/** The features as chart items. A word that occurs several times gets its number among them. */
function featureItems(record) {
  const totals = new Map();
  const numbers = record.features.map(({ name }) => totals.set(name, (totals.get(name) ?? 0) + 1).get(name));
  return record.features.map((feature, i) => ({
    name: wordName(feature, totals.get(feature.name) > 1 ? `${feature.name} (${numbers[i]})` : feature.name),
    detail: cellText(feature),
    joint: feature.columns && ": ",
    value: feature.value,
    low: feature.low,
    high: feature.high,
    reversed: feature.reversed,
  }));
}

function intervalTitle(interval) {
  if (interval?.kind === "bounds") return "bounds";
  return interval?.level ? `${+(100 * interval.level).toFixed(4)}% interval` : "interval";
}

const featureTitles = (record, wording) => ({
  name: wording.unit,
  value: record.log_odds ? record.scale : record.additive ? "value" : "score",
  interval: intervalTitle(record.interval),
});

function featureChart(record, items, titles) {
  const ranked = [...items].sort(bySize);
  const steps = record.text == null && record.additive && record.base != null && record.prediction != null;
  return expandable(ranked.length, FEW_FEATURES, (count) => {
    const shown = ranked.slice(0, count);
    const rest = ranked.slice(count);
    if (!steps) return barChart(titles, shown);
    if (rest.length) {
      shown.push({ name: counted(rest.length, "other"), value: rest.reduce((sum, item) => sum + item.value, 0) });
    }
    return waterfall(titles, shown, record.base, record.prediction);
  });
}

function pairChart({ record, wording }, items) {
  const titles = {
    name: wording.directed ? "directed pair" : "pair",
    value: "value",
    interval: intervalTitle(record.interval),
  };
  const pairs = [...record.pairs].sort(bySize).map(({ from, to, value, low, high }) => ({
    name: items[from].name,
    joint: wording.directed ? " → " : " × ",
    detail: items[to].name,
    value,
    low,
    high,
  }));
  return el("div.pairs", expandable(pairs.length, FEW_PAIRS, (count) => barChart(titles, pairs.slice(0, count))));
}

function headline({ record, wording }) {
  const gap = record.prediction - (record.base ?? NaN);
  const facts = [
    record.scale && `${wording.surrogate ? "the surrogate's " : ""}${record.scale}`,
    record.additive && record.base != null && `from a base of ${score(record.base, gap)}`,
    record.model_prediction != null && `the model gives ${score(record.model_prediction, gap)}`,
  ];
  return el(
    "p.headline",
    record.output != null && el("strong", isolated(outputName(record.output))),
    record.span && el("span", "for ", el("strong.explained", isolated(textAt(record, record.span)))),
    record.prediction != null && el("strong.score", score(record.prediction, gap)),
    el("span", facts.filter(Boolean).join(", ")),
  );
}

/** The record as its `log_odds` members tell it. */
function onLogOdds(record) {
  const shown = (item) => ({ ...item, ...item.log_odds });
  return { ...shown(record), scale: "log-odds", features: record.features.map(shown), sections: record.sections?.map(shown) };
}

function explanationBody(entry) {
  const { wording } = entry;
  const record = wording.logOdds ? onLogOdds(entry.record) : entry.record;
  const [items, titles] = [featureItems(record), featureTitles(record, wording)];
  const emptiness = record.terms ? "It holds none of the terms." : "There is nothing to explain.";
  if (!items.length) return [headline(entry), el("p.aside", emptiness)];
  return [
    headline(entry),
    wording.logOdds && headline({ record, wording }),
    record.text != null && record.sections?.length > 0
      ? sectionedText(record, items, titles)
      : [record.text != null && markedTexts(record), featureChart(record, items, titles)],
    record.pairs?.length > 0 && pairChart(entry, items),
    legend([...items, ...(record.pairs ?? [])]),
    el("p.aside", [wording.values, wording.pairs, wording.intervals].filter(Boolean).join(" ")),
  ];
}

const outputItems = (record) =>
  Object.entries(record.outputs)
    .map(([name, value]) => ({ name: outputName(name), value }))
    .sort((a, b) => b.value - a.value);

const bodies = {
  explanation: explanationBody,
  error: ({ record }) => el("p.note.error", isolated(record.error)),
  prediction: ({ record }) => barChart({ name: "output", value: "score" }, outputItems(record)),
  diagnosis: ({ record }) => [record.text != null && markedTexts(record), objectTable(record.features)],
};

const rowTitle = ({ record, kept }) => [`Row ${record.index}`, kept && [" · ", isolated(kept)]];

const cardEnding = ({ notes = [], method }) => [
  notes.map((note) => el("p.note", isolated(note))),
  method?.constructor === Object && el("details", el("summary", "Method"), factList(method)),
];

function rowCard(entry) {
  if (entry.sentences) return responseCard(entry);
  return el("article.card.row", el("h3", rowTitle(entry)), bodies[entry.kind](entry), cardEnding(entry.record));
}
