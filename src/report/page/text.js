// A row's text, with its words or sections marked. A pair stands side by side.

const MOST_UNREAD = 300; // characters to show of what the model never read

/** Each word's place in its text, in code points. Another tool's words are searched for. */
function placeWords(record) {
  // An audit's "rest" is the sum of all other words, and has no place of its own.
  if (record.features.every((word) => word.start != null)) return record.features.filter(({ unit }) => unit !== "rest");
  const texts = [record.text, record.text_pair ?? ""];
  let [side, at, offset] = [0, 0, 0];
  return record.features.flatMap((word) => {
    if (side === 0 && !texts[0].includes(word.name, at) && texts[1].includes(word.name)) {
      [side, at, offset] = [1, 0, 0];
    }
    const found = texts[side].indexOf(word.name, at);
    if (found < 0) return [];
    const start = offset + [...texts[side].slice(at, found)].length;
    [at, offset] = [found + word.name.length, start + [...word.name].length];
    return [{ ...word, side, start, end: offset }];
  });
}

function wordMark(text, word, largest) {
  const title = [signed(word.value, largest), intervalText(word, largest), word.unknown && "unknown to the model"];
  const mark = el(`mark.${toneOf(word)}.${word.unknown ? "unknown" : ""}`, { title: title.filter(Boolean).join(", ") }, text);
  mark.style.setProperty("--strength", largest ? (Math.abs(word.value ?? 0) / largest) ** 0.7 : 0);
  return mark;
}

/** `record`'s text from `extent.start` to `extent.end`. */
const textAt = (record, extent) =>
  [...((extent.side ? record.text_pair : record.text) ?? "")].slice(extent.start, extent.end).join("");

function unreadText(letters, atStart) {
  const more = letters.length > MOST_UNREAD ? "…" : "";
  const shown = atStart ? more + letters.slice(-MOST_UNREAD).join("") : letters.slice(0, MOST_UNREAD).join("") + more;
  return shown !== "" && el("span.unread", { title: "The model did not read this" }, shown);
}

/** One side's text. Each of `marks` has `start`, `end`, and `draw`, which takes what lies there. */
function markedText(record, side, marks) {
  const letters = [...(side ? record.text_pair : record.text)];
  const span = (record.span?.side ?? 0) === side && record.span;
  const plainPiece = (from, to) => letters.slice(from, to).join("");
  const piece = (from, to) => {
    if (!span || span.end <= from || span.start >= to) return plainPiece(from, to);
    const [start, end] = [Math.max(from, span.start), Math.min(to, span.end)];
    const explained = el("strong.explained", { title: "What is explained" }, plainPiece(start, end));
    return [plainPiece(from, start), explained, plainPiece(end, to)];
  };
  let at = (side ? record.pair_read_from : record.read_from) ?? 0;
  const parts = [unreadText(letters.slice(0, at), true)];
  for (const mark of marks) {
    if ((mark.side ?? 0) !== side || mark.start < at) continue;
    parts.push(piece(at, mark.start), mark.draw(piece(mark.start, mark.end)));
    at = mark.end;
  }
  const read = Math.max(at, (side ? record.pair_truncated_at : record.truncated_at) ?? letters.length);
  return el("p.text", { dir: "auto" }, parts, piece(at, read), unreadText(letters.slice(read), false));
}

function wordMarks(words) {
  const largest = largestSize(words.map((word) => word.value));
  return words.map((word) => ({ ...word, draw: (text) => wordMark(text, word, largest) }));
}

function markedTexts(record, marks = wordMarks(placeWords(record))) {
  if (record.text_pair == null) return markedText(record, 0, marks);
  const column = (title, side) => {
    const held = record.held === (side ? "text_pair" : "text");
    return el(`div.${held ? "held" : ""}`, el("h4", title, held && " (held fixed)"), markedText(record, side, marks));
  };
  return el("div.sides", ["text", "paired with"].map(column));
}
