// Charts are tables with a picture in one column, so that screen readers get the numbers.

/** Maps `numbers` onto percentages of a track. */
function axisFor(numbers) {
  const finite = numbers.filter(Number.isFinite);
  const least = smallestOf(finite);
  const span = largestOf(finite) - least;
  return (number) => (span > 0 ? (100 * (number - least)) / span : 50);
}

/** A shape that stretches between two numbers of an axis. */
function stretch(classes, axis, from, to = from) {
  const shape = el(`span.${classes}`);
  shape.style.left = `${Math.min(axis(from), axis(to))}%`;
  shape.style.width = `${Math.abs(axis(to) - axis(from))}%`;
  return shape;
}

const track = (...shapes) => el("td.plot", { "aria-hidden": true }, el("div.track", shapes));
const toneOf = (item, largest = 0) =>
  `${direction(Math.abs(item.value) < NOISE * largest ? 0 : item.value)}.${spansZero(item) ? "unsure" : ""}`;
const isRanged = (item) => item.low < item.high;

function intervalText(item, largest) {
  if (!isRanged(item)) return "";
  const ends = [item.low, item.high].map((end) => signed(end, largest, item.high - item.low)).join(" to ");
  return item.reversed ? `${ends} ↔` : ends;
}

function labelCell(item) {
  const detail = item.detail != null && el("span.detail", item.joint ?? " = ", isolated(item.detail));
  return el("th.name", { scope: "row" }, el("div", isolated(item.name), detail));
}

/** One item's bar, which starts at `item.from`. */
function barRow(item, axis, largest, guide) {
  const from = item.from ?? 0;
  return el(
    `tr.${toneOf(item, largest)}`,
    labelCell(item),
    track(
      guide,
      stretch("bar", axis, from, from + item.value),
      isRanged(item) && stretch("whisker", axis, from + item.low, from + item.high),
    ),
    el("td.value", signed(item.value, largest)),
    el("td.range", intervalText(item, largest)),
  );
}

function chart(titles, items, rows) {
  const ranged = items.some(isRanged);
  const head = el(
    "tr",
    el("th.name", { scope: "col" }, titles.name),
    el("td.plot", { "aria-hidden": true }),
    el("th.value", { scope: "col" }, titles.value),
    el("th.range", { scope: "col" }, ranged && titles.interval),
  );
  return el(`table.chart.${ranged ? "ranged" : ""}`, el("thead", head), el("tbody", rows));
}

const reachOf = (item) => [item.value, item.low, item.high].filter((number) => number != null);

/** Bars on either side of zero, for items of `{name, detail, value, low, high}`. */
function barChart(titles, items) {
  const reach = items.flatMap(reachOf);
  const axis = axisFor([0, ...reach]);
  const largest = largestSize(reach);
  return chart(titles, items, items.map((item) => barRow(item, axis, largest, stretch("axis", axis, 0))));
}

/** Steps from the base to the prediction, each starting where the last one ended. */
function waterfall(titles, items, base, prediction) {
  let reached = base;
  const steps = items.map((item) => ({ ...item, from: (reached += item.value) - item.value }));
  const axis = axisFor([base, prediction, ...steps.flatMap((step) => reachOf(step).map((x) => step.from + x))]);
  const largest = largestSize(items.flatMap(reachOf));
  const end = (name, number, link) =>
    el(
      "tr.end",
      el("th.name", { scope: "row" }, name),
      track(link && stretch("link", axis, number), stretch("dot", axis, number)),
      el("td.value", score(number, prediction - base)),
      el("td.range"),
    );
  return chart(titles, items, [
    end("Base", base, false),
    steps.map((step) => barRow(step, axis, largest, stretch("link", axis, step.from))),
    end("Prediction", prediction, true),
  ]);
}

/** The key to the colours and shapes that `items` use. */
function legend(items, [raises, lowers] = ["raises", "lowers"]) {
  const key = (tone, shape, words) => el(`li.${tone}`, el("span.swatch", el(`span.${shape}`)), words);
  return el(
    "ul.legend",
    key("raises", "bar", raises),
    key("lowers", "bar", lowers),
    items.some(isRanged) && key("zero", "whisker", "interval"),
    items.some(spansZero) && key("zero.unsure", "bar", "the interval spans zero"),
    items.some((item) => item.reversed) && el("li", "↔ reversed: the lower bound's value is the higher one"),
  );
}
