// The summary of all rows: each feature's mean size, and a dot for each row's value. An audit and a
// comparison show means and changes, with their intervals.

const FEW_IN_SUMMARY = 12;
const MOST_DOTS = 1000;
const CELL_COLORS = ["#5b4a9c", "#2e7a8e", "#21a585", "#62c054", "#e0b800"]; // near viridis

/** For each feature's name, its occurrences in an even sample of the summary's rows. */
function occurrences(summary, rows) {
  const found = new Map(summary.features.map((feature) => [feature.name, []]));
  const stride = summary.wording.unit === "feature" ? Math.max(1, rows.length / MOST_DOTS) : 1;
  for (let at = 0; at < rows.length; at += stride) {
    for (const feature of rows[Math.floor(at)].record.features) found.get(feature.spelling || feature.name)?.push(feature);
  }
  return found;
}

/** A cell's place in its column: a number or a date has one. */
const placeOf = ({ data }) => (/^\d{4}-\d\d-\d\d/.test(data) ? Date.parse(data) : data);

/** Colours a cell by its rank in its column, so that outliers do not wash out the rest. */
function cellColors(dots) {
  const cells = dots.map(placeOf).filter(Number.isFinite).sort((a, b) => a - b);
  const last = CELL_COLORS.length - 1;
  return (dot) => {
    const cell = placeOf(dot);
    if (dot.start != null) return dot.value > 0 ? "#f08624" : "#3a8dde"; // a word has only its direction
    if (!Number.isFinite(cell)) return "#8a919c";
    const rank = (cells.indexOf(cell) + cells.lastIndexOf(cell) + 1) / 2 / cells.length;
    return CELL_COLORS[Math.min(last, Math.floor(rank * CELL_COLORS.length))];
  };
}

/** Dots along an axis; those that would overlap pile up and down. */
function drawSwarm(canvas, dots, axis) {
  const ratio = devicePixelRatio;
  const [width, height] = [canvas.clientWidth, canvas.clientHeight];
  const radius = dots.length > 200 ? 1.7 : 2.4;
  const piles = new Map();
  const places = dots.map((dot) => {
    const x = (axis(dot.value) / 100) * width;
    const pile = Math.round(x / radius / 2);
    const level = piles.set(pile, (piles.get(pile) ?? 0) + 1).get(pile);
    return { x, level: level % 2 ? (level - 1) / 2 : -level / 2 };
  });
  const spacing = Math.min(2 * radius, (height - 2 * radius) / largestOf([...piles.values()]));
  const color = cellColors(dots);
  Object.assign(canvas, { width: width * ratio, height: height * ratio });
  const pen = canvas.getContext("2d");
  pen.scale(ratio, ratio);
  pen.globalAlpha = 0.85;
  places.forEach(({ x, level }, i) => {
    pen.fillStyle = color(dots[i]);
    pen.beginPath();
    pen.arc(Math.min(Math.max(x, radius), width - radius), height / 2 + level * spacing, radius, 0, 2 * Math.PI);
    pen.fill();
  });
}

function swarmCell(dots, axis) {
  const canvas = el("canvas");
  new ResizeObserver(() => drawSwarm(canvas, dots, axis)).observe(canvas);
  return el("td.swarm", { "aria-hidden": true }, el("div.track", stretch("axis", axis, 0), canvas));
}

function withError(text, error, largest) {
  return [text, error != null && el("span.error-of", ` ±${rounded(error, largest)}`)];
}

/** A feature's strongest rows. `rowLink` gives a way to one that the page lists. */
function exampleList(feature, rowLink) {
  const largest = largestSize(feature.examples.map(({ value }) => value));
  const item = ({ index, value, text, start, end }) => {
    const part = (from, to) => [...text].slice(from, to).join("");
    const word = text != null && el(`mark.${direction(value)}`, part(start, end));
    if (word) word.style.setProperty("--strength", 0.6);
    return [el("dt", rowLink(index), ` ${signed(value, largest)}`), el("dd", word && isolated([part(0, start), word, part(end)]))];
  };
  return el("dl.examples", feature.examples.map(item));
}

/** Turns the name in a table's row into a button that opens its examples beneath. */
function withExamples(row, feature, rowLink) {
  if (!feature.examples?.length) return row;
  const name = row.querySelector(".name bdi");
  const button = el("button.opens", { "aria-expanded": false });
  const cell = el("td", { colspan: row.cells.length });
  const beneath = el("tr", cell);
  name.replaceWith(button);
  button.append(name);
  button.onclick = () => {
    const open = !beneath.isConnected;
    cell.replaceChildren(exampleList(feature, rowLink));
    if (open) row.after(beneath);
    else beneath.remove();
    button.setAttribute("aria-expanded", open);
  };
  return row;
}

const flag = (feature) => feature.flagged && el("span.flag", { title: `flagged: q = ${feature.q.toPrecision(2)}` }, " *");

function summaryRow(feature, words, scales, dots) {
  const { mean, low, high, mean_abs: size, mean_abs_se: sizeError } = feature;
  const ends = { low: feature.mean_low, high: feature.mean_high, reversed: feature.reversed };
  return el(
    "tr.zero",
    labelCell({ name: wordName(feature), joint: " ", detail: words ? `×${feature.count}` : null }),
    track(
      stretch("bar", scales.size, 0, size),
      sizeError > 0 && stretch("whisker", scales.size, Math.max(0, size - sizeError), size + sizeError),
    ),
    el("td.value", withError(rounded(size, scales.largest), sizeError, scales.largest)),
    scales.value && swarmCell(dots.get(feature.name), scales.value),
    el(
      `td.value.${toneOf({ value: mean, low, high }, scales.largest)}`,
      withError(signed(mean, scales.largest), high == null ? null : high - mean, scales.largest),
      flag(feature),
    ),
    scales.ranged && el("td.range", intervalText(ends, scales.largest)),
  );
}

/** Bars of means or of changes, before a band for what is too small to flag. */
function testedTable(summary, features, rowLink) {
  const items = features.map((feature) => ({
    name: wordName(feature) + (feature.measure === "mean_abs" ? " (size)" : ""),
    joint: " ",
    detail: summary.unit === "feature" ? null : `×${feature.rows ?? Math.min(feature.rows_before, feature.rows_after)}`,
    value: feature.change ?? feature.mean,
    low: feature.low ?? undefined,
    high: feature.high ?? undefined,
  }));
  // A few texts give intervals so wide that they would leave the others no room.
  const reach = items.flatMap((item, i) => (features[i].q == null ? [item.value] : reachOf(item)));
  const inside = axisFor([0, ...reach]);
  const axis = (number) => Math.max(0, Math.min(100, inside(number)));
  const largest = largestSize(reach) || 1;
  const rows = features.map((feature, i) => {
    const band = feature.margin > 0 && stretch("margin", axis, -feature.margin, feature.margin);
    const row = barRow(items[i], axis, largest, [band, stretch("axis", axis, 0)]);
    row.querySelector(".value").append(flag(feature) || el("span.flag"));
    if (summary.versus) row.append(el("td.range.wide-only", `${signed(feature.before, largest)} → ${signed(feature.after, largest)}`));
    return withExamples(row, feature, rowLink);
  });
  const interval = `${+(100 * summary.test.level).toPrecision(6)}% interval`;
  const table = chart({ name: summary.unit, value: summary.versus ? "change" : "mean", interval }, items, rows);
  if (summary.versus) table.tHead.rows[0].append(el("th.range.wide-only", { scope: "col" }, "before → after"));
  const holder = el("div.tested", table);
  holder.style.containerType = "inline-size"; // so that the chart folds on a phone
  return holder;
}

function summaryTable(summary, features, dots, rowLink) {
  const values = features.flatMap((feature) => dots.get(feature.name).map((dot) => dot.value));
  const scales = {
    size: axisFor([0, ...features.map((feature) => feature.mean_abs + (feature.mean_abs_se ?? 0))]),
    value: values.length > 0 && axisFor([0, ...values]),
    largest: largestSize(features.map((feature) => feature.mean_abs)),
    ranged: summary.interval?.kind !== "sampling" && features.some((feature) => feature.mean_low < feature.mean_high),
  };
  const [least, most] = [smallestOf(values), largestOf(values)].map((x) => signed(x, largestSize(values)));
  const head = el(
    "tr",
    el("th.name", { scope: "col" }, summary.unit),
    el("td.plot", { "aria-hidden": true }),
    el("th.value", { scope: "col" }, "mean size"),
    scales.value &&
      el("td.swarm", { "aria-hidden": true }, el("div.ticks", el("span", least), "each row's value", el("span", most))),
    el("th.value", { scope: "col" }, "mean"),
    scales.ranged && el("th.range", { scope: "col" }, "rows' intervals"),
  );
  const words = summary.wording.unit !== "feature";
  const rows = features.map((feature) => withExamples(summaryRow(feature, words, scales, dots), feature, rowLink));
  return el("table.chart.summary.ranged", el("thead", head), el("tbody", rows));
}

function cellKey() {
  const ramp = el("span.ramp");
  ramp.style.background = `linear-gradient(90deg, ${CELL_COLORS})`;
  return el("ul.legend.wide-only", el("li", "In the dot's row, the feature is low", ramp, "high"), el("li", "grey: a category, or missing"));
}

function summaryBody({ summary, rows }, list) {
  const { features, wording, total } = summary;
  const tested = summary.byMean || summary.versus;
  const dots = occurrences(summary, tested ? [] : rows);
  const rowLink = (index) => {
    const entry = rows.find(({ record }) => record.index === index);
    return entry ? el("button.more", { onclick: () => list.show(entry) }, `Row ${index}`) : `Row ${index}`;
  };
  const table = (count) =>
    tested ? testedTable(summary, features.slice(0, count), rowLink) : summaryTable(summary, features.slice(0, count), dots, rowLink);
  const remarks = [
    wording.values,
    summary.key,
    tested ? features.some(({ margin }) => margin > 0) && "The grey band is that margin." : "± is a size's standard error, and half a mean's interval.",
    "A name opens its strongest examples.",
    total > features.length && `Only the first ${features.length} of ${counted(total, summary.unit)} are listed.`,
  ];
  return el(
    "div",
    features.length > 0 && expandable(features.length, summary.unit === "term" ? features.length : FEW_IN_SUMMARY, table),
    [...dots.values()].some((some) => some.some((dot) => Number.isFinite(placeOf(dot)))) && cellKey(),
    summary.notes?.map((note) => el("p.note", isolated(note))),
    features.length > 0 && el("p.aside", remarks.filter(Boolean).join(" ")),
  );
}

/** One group at a time: values of different outputs or games are never averaged together. */
function summarySection(summaries, entries, list) {
  const varies = (key) => summaries.some(({ method }) => plain(method?.[key]) !== plain(summaries[0].method?.[key]));
  const telling = ["model", "baseline", "reweight", "unit"].filter(varies);
  const choices = summaries.map((summary) => ({
    summary,
    rows: entries.filter((entry) => entry.group === summary.group),
    name: [
      summary.output != null && outputName(summary.output),
      summary.title,
      summary.scale,
      ...telling.map((key) => plain(summary.method?.[key])),
      (summary.versus ? `${summary.versus.rows.toLocaleString("en")} → ` : "") + counted(summary.rows, "row"),
    ]
      .filter(Boolean)
      .join(" · "),
  }));
  const body = el("div", summaryBody(choices[0], list));
  const show = (choice) => body.replaceChildren(summaryBody(choice, list));
  const label = summaries[0].title ? "Group" : "Output";
  const chooser = choices.length > 1 ? menu(label, choices, show) : el("span.aside", isolated(choices[0].name));
  const heading = summaries[0].versus ? "What changed" : "What matters overall";
  return el("section.card", el("div.bar-above", el("h2", heading), chooser), body);
}
