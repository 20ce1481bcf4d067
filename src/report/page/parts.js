"use strict";
// Elements, text and numbers. Users' text only ever enters the page as text nodes.

/** Controls and direction overrides are shown as escapes, so that they cannot disguise a line. */
function visible(text) {
  return String(text).replace(
    /[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g,
    (control) => "\\u" + control.charCodeAt(0).toString(16).padStart(4, "0"),
  );
}

/** `el("td.num", {title: "..."}, children)`. The attributes are optional; false is no child. */
function el(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.filter(Boolean).join(" ");
  if (children[0]?.constructor === Object) {
    for (const [name, value] of Object.entries(children.shift())) {
      if (name.startsWith("on")) element[name] = value;
      else if (value != null) element.setAttribute(name, visible(value));
    }
  }
  for (const child of children.flat(Infinity)) {
    if (child instanceof Node) element.append(child);
    else if (child != null && child !== false) element.append(visible(child));
  }
  return element;
}

/** A user's text, whose direction cannot spread to its neighbours. */
const isolated = (text) => el("bdi", text);

const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const largestOf = (numbers) => numbers.reduce((top, x) => (x > top ? x : top), -Infinity);
const smallestOf = (numbers) => -largestOf(numbers.map((x) => -x));
const largestSize = (numbers) => Math.max(0, largestOf(numbers.map((x) => Math.abs(x ?? 0))));
const spansZero = (item) => item.low <= 0 && item.high >= 0 && item.low < item.high;
const direction = (value) => (value > 0 ? "raises" : value < 0 ? "lowers" : "zero");
const bySize = (a, b) => Math.abs(b.value) - Math.abs(a.value);

const NOISE = 1e-14; // the share of a number that rounding can account for
const magnitude = (number) => Math.floor(Math.log10(Math.abs(number)));

/**
 * `number`, with the decimals that give `largest` three digits, or with more if it takes them to tell
 * numbers apart that differ by `gap`. Only zero and noise come out as zero.
 */
function rounded(number, largest, sign = "", gap = 0) {
  if (number == null) return "–";
  largest ||= 0.1;
  if (Math.abs(number) < NOISE * largest) number = 0;
  const size = Math.abs(number);
  const scientific = largest >= 1e15 || largest < 1e-4;
  const lead = magnitude((scientific && size) || largest);
  const last = Math.min(lead - 2, Math.abs(gap) > NOISE * Math.max(largest, size) ? magnitude(gap) : Infinity);
  const decimals = Math.max(0, -last);
  const text = scientific
    ? size.toExponential(lead - last)
    : size > 0 && size <= 10 ** -decimals / 2
      ? size.toPrecision(1)
      : size.toLocaleString("en", { minimumFractionDigits: decimals, maximumFractionDigits: decimals });
  return (number < 0 ? "−" : number > 0 ? sign : "") + text;
}

const signed = (number, largest, gap) => rounded(number, largest, "+", gap);

/** A model's score, which should not round to certainty, or to a score that differs by `gap`. */
function score(number, gap) {
  const size = Math.abs(number);
  if (number > 0.999 && number < 1) gap = Math.min(Math.abs(gap || 1), 1 - number);
  return rounded(number, size >= 0.01 ? Math.max(size, 0.1) : size, "", gap);
}

/** A number that could have been typed is written in full; any other keeps its whole digits. */
function cellNumber(number) {
  if (`${number}`.length <= 14) return `${number}`;
  return `${+number.toPrecision(Math.max(7, Math.min(magnitude(number) + 4, 17)))}`;
}

const wordName = (word, name = word.name) => (word.unknown ? `${name} [unknown]` : name);

/** A bare number would be taken for a score. */
const outputName = (name) => (/^[\d.-]+$/.test(name) ? `output ${name}` : name);

/** Any JSON value, for people. */
function plain(value) {
  if (Array.isArray(value)) return value.map(plain).join(", ");
  if (typeof value === "number") return cellNumber(value);
  if (value === null || typeof value !== "object") return `${value ?? ""}`;
  return Object.entries(value).map(([key, member]) => `${key} ${plain(member)}`).join(" · ");
}

function factList(object) {
  const facts = Object.entries(object);
  return el("dl", facts.map(([key, value]) => [el("dt", isolated(key)), el("dd", isolated(plain(value)))]));
}

/** A row for each object, and a column for each member that any of them has. */
function objectTable(objects) {
  const keys = [...new Set(objects.flatMap(Object.keys))];
  const row = (object) => el("tr", keys.map((key) => el("td", isolated(plain(object[key])))));
  const titles = el("tr", keys.map((key) => el("th", { scope: "col" }, isolated(key))));
  const table = el("table.plain", el("thead", titles), el("tbody", objects.map(row)));
  return el("div.scroll", { tabindex: 0, role: "group", "aria-label": "Table" }, table);
}

/** Shows `draw(few)` of `count` items, with a button for the rest. */
function expandable(count, few, draw) {
  if (count <= few + 1) return draw(count);
  const holder = el("div", draw(few));
  const button = el("button.more", { "aria-expanded": false }, `Show all ${count}`);
  button.onclick = () => {
    const open = button.getAttribute("aria-expanded") !== "true";
    holder.replaceChildren(draw(open ? count : few));
    button.setAttribute("aria-expanded", open);
    button.textContent = open ? "Show fewer" : `Show all ${count}`;
  };
  return el("div", holder, button);
}

/** A labelled menu of `{name}` choices. */
function menu(label, choices, onChoice) {
  const select = el("select", choices.map((choice) => el("option", choice.name)));
  select.onchange = () => onChoice(choices[select.selectedIndex]);
  return el("label.menu", el("span", label), select);
}
