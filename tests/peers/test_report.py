"""The HTML page, in a real browser."""

import json
import random
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.peers.browser import Browser

KINDS = Path(__file__).parents[1] / "fixtures" / "results" / "kinds.jsonl"


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    program = shutil.which("chromium") or shutil.which("google-chrome")
    if not program:
        pytest.skip("Chromium is not installed")
    running = Browser(program, tmp_path_factory.mktemp("profile"))
    yield running
    running.close()


@pytest.fixture
def show(browser, build, tmp_path):
    def open_page(records, **screen):
        page = tmp_path / "page.html"
        command = [build / "shapwise", "report", "--input", "-", "--output", page]
        subprocess.run(command, input="\n".join(map(json.dumps, records)).encode(), check=True)
        browser.open(page, **screen)
        return browser

    yield open_page
    assert not browser.happened("Runtime.exceptionThrown", "Log.entryAdded")
    assert len(browser.happened("Network.requestWillBeSent")) == 1  # the page itself


def table_rows(count, n_features=3):
    generator = random.Random(0)
    for index in range(count):
        values = [round(generator.gauss(0, 1 / (1 + k)), 4) for k in range(n_features)]
        features = [
            {"name": f"x{k}", "data": index % 7, "value": v, "low": v - 0.1, "high": v + 0.1}
            for k, v in enumerate(values)
        ]
        yield {
            "index": index,
            "keep": {"id": f"loan{index}z"},
            "output": "late",
            "scale": "raw",
            "base": 1,
            "prediction": 1 + sum(values),
            "additive": True,
            "features": features,
            "interval": {"kind": "ensemble", "level": 0.95},
        }


def every_kind():
    return [json.loads(line) for line in KINDS.read_text(encoding="utf-8").splitlines()]


def test_one_record_gives_a_compact_page(show):
    page = show(every_kind()[:1])
    assert page.each("h1, input") == []
    assert page.each("mark") == ["plot", "fun", "😀", "好"]
    assert page.each("mark.unsure") == page.each("tr.unsure th") == ["😀"]
    assert page.each(".pairs tbody th") == ["fun → plot"]
    assert "95% confidence" in page.each("p.aside")[0]


def test_a_waterfall_runs_from_the_base_to_the_prediction(show):
    row = next(table_rows(1, n_features=14))
    page = show([row])
    base, prediction = page.each(".dot", "style.left")
    links = page.each(".link", "style.left")
    assert (links[0], links[-1]) == (base, prediction)
    assert page.each("tbody th")[-2] == "4 others"
    total = sum(float(text.replace("−", "-")) for text in page.each("tr:not(.end) td.value"))
    assert total == pytest.approx(row["prediction"] - row["base"], abs=0.05)


def test_a_summary_shows_only_its_own_models_dots(show):
    def row(index, model, value):
        features = [{"name": "x", "data": 1, "value": value}]
        return {"index": index, "features": features, "method": {"model": model}}

    page = show([row(0, "old", 1), row(1, "old", 2), row(2, "new", 9)])
    assert page.each(".ticks span") == ["+1.00", "+2.00"]
    assert page.each("option")[:2] == ["old · 2 rows", "new · 1 row"]


def tab_to_search(page):
    page.press(*["Tab"] * len(page.each(".summary button")), "Tab")
    assert page.each(":focus", "type") == ["search"]


def test_it_works_by_keyboard(show):
    rows = list(table_rows(30))
    page = show(rows)
    tab_to_search(page)
    page.press("Tab", "ArrowDown", "Tab", "ArrowDown")  # sort, list
    second = sorted(rows, key=lambda row: -row["prediction"])[1]["index"]
    assert page.each("h3") == [f"Row {second} · id loan{second}z"]
    page.press("Home")
    assert page.each("[aria-selected]", "id") == ["row-0"]


def test_every_kind_of_record_fits_a_phone(show):
    page = show(every_kind(), width=360, theme="dark")
    page.run("document.querySelector('.rows').focus()")
    for words in ["NEGATIVE", "reversed", "1 field", "yes", "stand_ins"]:
        assert words in page.each(".row")[0]
        assert page.run("document.documentElement.scrollWidth") <= 360
        page.press("ArrowDown")


def test_text_stays_text_and_keeps_its_direction(show):
    words = ["שלום", "עולם", "</script><script>window.ran=1</script>", "<!--", "<b>x</b>", "$x$"]
    record = {"text": " ".join(words), "words": words, "scores": [6, 5, 4, 3, 2, 1]}
    record |= {"output": words[4], "keep": {words[4]: "\x1b[2J\u202e"}, "notes": [words[2]]}
    page = show([record, record])
    assert page.each("mark") == words
    assert page.run("window.ran") is None
    assert page.each("h3") == ["Row 0 · <b>x</b> \\u001b[2J\\u202e"]
    first, second = page.each("mark", "getBoundingClientRect().left")[:2]
    assert first > second


def test_a_long_file_is_sampled_and_says_so(show):
    rows = list(table_rows(16_000, n_features=2))
    page = show(rows)
    assert "10,000 of the 16,000 rows" in page.each(".sample")[0]
    assert len(page.each(".rows li")) < 200
    mean_size = sum(abs(row["features"][0]["value"]) for row in rows) / len(rows)
    assert page.each(".summary td.value")[0].startswith(f"{mean_size:.3f} ")

    shown = page.run(
        "JSON.parse(document.getElementById('data').textContent).entries.map(e => e.record.index)"
    )
    assert shown == sorted(set(shown))
    assert sum(index < 8000 for index in shown) == pytest.approx(5000, abs=150)
    tab_to_search(page)
    page.call("Input.insertText", text=f"LOAN{shown[-1]}z")
    assert page.each(".rows .title") == [f"Row {shown[-1]} · id loan{shown[-1]}z"]


def test_long_names_close_numbers_and_ids_stay_apart(show):
    (record,) = table_rows(1, 2)
    record |= {"keep": {"id": 2**53 + 1}, "base": 1e6, "prediction": 1e6 + 0.5}
    for feature, end in zip(record["features"], [1, 2], strict=True):
        feature |= {"name": f"{'balance_' * 12}{end}", "data": 1700000050.25 + end}
    page = show([record])
    assert page.each("h3") == ["Row 0 · id 9007199254740993"]
    assert page.each(".end td.value") == ["1,000,000.0", "1,000,000.5"]
    assert sorted(page.each(".detail")) == [" = 1700000051.25", " = 1700000052.25"]
    assert page.run(
        "[...document.querySelectorAll('.name')].every(n => n.scrollWidth <= n.clientWidth)"
    )


def shapes():
    return list(map(json.loads, KINDS.with_name("shapes.jsonl").read_bytes().splitlines()))


def test_a_pair_stands_side_by_side_with_its_held_side_and_span(show):
    answer = shapes()[0]
    page = show([answer])
    assert page.each(".text") == [answer["text"], answer["text_pair"]]
    assert page.each(".held h4") == ["text (held fixed)"]
    assert page.each(".explained") == ["Ada Lovelace"] * 2
    assert len(set(page.each(".sides > div", "getBoundingClientRect().top"))) == 1
    assert len(set(show([answer], width=360).each(".sides > div", "offsetTop"))) == 2


def test_sentences_open_into_words_and_close_again(show):
    document = shapes()[1]
    page = show([document])
    sentences = ["We came at six.", "The soup was cold.", "Fine wine."]
    assert page.each("mark") == [sentences[0], "The", "soup", "was", "cold", sentences[2]]
    assert page.each(".inner th") == ["cold", "soup", "was", "The"]
    page.run("document.querySelector('button.opens').focus()")
    page.press("Enter")
    assert page.each("mark") == page.each("tbody th") == sentences
    assert page.each(":focus", "ariaExpanded") == ["false"]
    page.run("document.querySelector('span.opens').click()")
    assert len(page.each(".inner")) == 4
    assert page.each(".text") == [document["text"]]


def test_the_page_and_the_plots_colour_cells_alike(show):
    from matplotlib.colors import to_hex

    from shapwise.plots._common import CELLS

    page = show(table_rows(7))
    colour = "cellColors([0, 1, 2, 3, 4].map(data => ({data})))"
    shown = page.run(f"[0, 4].map(data => {colour}({{data}}))")
    assert shown == [to_hex(CELLS(0.0)), to_hex(CELLS(1.0))]


def test_a_saturated_long_text_is_shown_in_log_odds_by_name(show):
    page = show([shapes()[1] | {"prediction": 0.01}])
    assert page.each("th.value") == ["log-odds"]
    assert page.each("td.value")[1:3] == ["−5.00", "−4.00"]
