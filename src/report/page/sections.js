// A long text: its sections, which open into their words, in the text and in the chart alike.

const FEW_SECTIONS = 15;
const FEW_IN_SECTION = 8;
const LONGEST_SECTION = 70;

function sectionName(record, section) {
  const letters = [...textAt(record, section).replace(/\s+/g, " ")];
  return letters.slice(0, LONGEST_SECTION).join("") + (letters.length > LONGEST_SECTION ? "…" : "");
}

function sectionedText(record, items, titles) {
  const { sections } = record;
  const within = (list, section) => list.slice(section.first, section.first + section.count);
  const ranked = [...sections].sort(bySize);
  const opened = new Set(ranked.filter((section) => section.count > 1).slice(0, 1));
  const [text, bars] = [el("div"), el("div")];
  const largest = largestSize(sections.map((section) => section.value));
  const words = wordMarks(record.features);
  let redrawChart;

  const toggle = (section) => {
    if (!opened.delete(section)) opened.add(section);
    drawText();
    redrawChart();
  };
  const clickable = (section, mark) => ({
    ...mark,
    draw: (content) => Object.assign(el("span.opens", mark.draw(content)), { onclick: () => toggle(section) }),
  });
  const marksOf = (section) => {
    const whole = { ...section, draw: (content) => wordMark(content, section, largest) };
    if (section.count < 2) return [whole];
    return (opened.has(section) ? within(words, section) : [whole]).map((mark) => clickable(section, mark));
  };
  const drawText = () => {
    const places = [...text.querySelectorAll(".text")].map((side) => side.scrollTop);
    text.replaceChildren(markedTexts(record, sections.flatMap(marksOf)));
    text.querySelectorAll(".text").forEach((side, i) => (side.scrollTop = places[i] ?? 0));
  };

  const linesOf = (section) => {
    const own = { ...section, name: sectionName(record, section), section };
    const strongest = opened.has(section) ? within(items, section).sort(bySize).slice(0, FEW_IN_SECTION) : [];
    return [own, ...strongest];
  };
  const chartOf = (count) => {
    const lines = ranked.slice(0, count).sort((a, b) => a.first - b.first).flatMap(linesOf);
    const table = barChart({ ...titles, name: sections[0].unit }, lines);
    [...table.tBodies[0].rows].forEach((row, i) => {
      const { section } = lines[i];
      if (!section) row.classList.add("inner");
      if (!(section?.count > 1)) return;
      const label = row.querySelector(".name > div");
      const onclick = () => {
        toggle(section);
        bars.querySelector(`[data-first="${+section.first}"]`).focus();
      };
      const state = { "aria-expanded": opened.has(section), "data-first": section.first, onclick };
      label.replaceChildren(el("button.opens", state, [...label.childNodes]));
    });
    return table;
  };

  drawText();
  bars.append(
    expandable(sections.length, FEW_SECTIONS, (count) => {
      const holder = el("div");
      (redrawChart = () => holder.replaceChildren(chartOf(count)))();
      return holder;
    }),
  );
  return [text, bars];
}
