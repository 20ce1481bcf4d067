"""Pairs, spans and sections, in the terminal and in a Row."""

import json
import unicodedata
from pathlib import Path

import pytest

import shapwise

SHAPES = Path(__file__).parents[1] / "fixtures" / "results" / "shapes.jsonl"
ANSWER, DOCUMENT = map(json.loads, SHAPES.read_text(encoding="utf-8").splitlines())


@pytest.fixture
def view(command):
    def drawn(record, width=80):
        words = ["report", "--input", "-", "--format", "pretty", "--width", width]
        run = command(*words, stdin=json.dumps(record))
        assert run.returncode == 0, run.stderr
        return run.stdout.splitlines()

    return drawn


def columns(text):
    return sum(1 + (unicodedata.east_asian_width(letter) == "W") for letter in text)


def test_a_pair_stands_side_by_side_with_its_held_side_and_span(view):
    lines = view(ANSWER)
    assert "for ⟦Ada Lovelace⟧" in lines[1]
    left, right = zip(*(line.split("│") for line in lines[3 : lines.index("", 3)]), strict=True)
    assert set(map(columns, left)) == {40}
    assert (left[0].strip(), right[0].strip()) == ("text (held fixed)", "paired with")
    assert " ".join(" ".join(left[1:]).split()) == ANSWER["text"]
    words = [line.strip() for line in right[1:] if line.strip(" +-")]
    assert " ".join(words) == ANSWER["text_pair"].replace("Ada Lovelace", "⟦Ada Lovelace⟧")
    marked = next(i for i, line in enumerate(right) if "+" in line)
    assert right[marked].index("+++++") == right[marked - 1].index("wrote")


def test_a_narrow_terminal_stacks_the_pair(view):
    lines = view(ANSWER, 40)
    assert lines.index("  text (held fixed)") < lines.index("  paired with")
    assert max(map(columns, lines)) <= 40


def test_sections_open_into_their_words(view):
    lines = view(DOCUMENT)
    first = next(i for i, line in enumerate(lines) if line.startswith("  sentence"))
    names = [line[:30].strip() for line in lines[first + 1 : first + 8]]
    expected = ["We came at six.", "The soup was cold.", "├ cold", "├ soup", "├ was", "└ The"]
    assert [name.split("  ")[0] for name in names] == [*expected, "Fine wine."]
    assert "-0.500" in lines[first + 2]
    assert "[13 characters, unread]" in " ".join(" ".join(lines).split())


@pytest.mark.parametrize("wrong", [-1, 1e30, 10**6, "x", None, [], 0.5])
def test_stored_places_are_not_trusted(view, wrong):
    for key in ("start", "end", "first", "count", "side"):
        sections = [section | {key: wrong} for section in DOCUMENT["sections"]]
        assert "sentence" in "".join(view(DOCUMENT | {"sections": sections, "read_from": wrong}))
        assert "wrote" in "".join(view(ANSWER | {"span": ANSWER["span"] | {key: wrong}}))


def test_a_row_gives_them_by_name():
    answer, document = shapwise.load(SHAPES)
    assert (answer.held, answer.span, answer.sections) == ("text", "Ada Lovelace", [])
    assert (document.held, document.span) == (None, None)
    assert [section.text for section in document.sections][1] == "The soup was cold."
    for section in document.sections:
        assert document.values[section.features].sum() == pytest.approx(section.value)


def test_a_saturated_long_text_is_shown_in_log_odds_by_name(view):
    shown = " ".join(" ".join(view(DOCUMENT | {"prediction": 0.01}, 100)).split())
    assert "positive -3.00 log-odds" in shown
    assert "sentence log-odds 95% interval" in shown
    assert "The soup was cold. -5.00 -5.20 to -4.80" in shown
    assert "cold -4.00 -4.20 to -3.80" in shown
