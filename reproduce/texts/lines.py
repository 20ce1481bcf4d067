"""Word scores as the lines that `shapwise.evaluate` reads."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np

from reproduce.texts.data import Text

Line = dict[str, Any]
Runs = dict[str, list[Line]]  # one text's lines, by name and run


def line_of(text: Text, scores: Iterable[float], output: str | None = None) -> Line:
    return text.row | {"scores": [float(score) for score in scores], "output": output}


def sum_by_word(
    joined: str, offsets: Iterable[tuple[int, int]], scores: Iterable[float], gap: str
) -> list[float]:
    """Adds up the scores of tokens in `joined`, which is a text's sides with `gap` between them.

    The gap's tokens, and those that the tokenizer inserts, belong to no word.
    """
    owners = np.full(len(joined), -1)
    words = list(re.finditer(r"\S+", joined.replace(gap, " " * len(gap))))
    for number, word in enumerate(words):
        owners[word.start() : word.end()] = number
    sums = [0.0] * len(words)
    for (first, end), score in zip(offsets, scores, strict=True):
        if end > first and owners[end - 1] >= 0:
            sums[owners[end - 1]] += float(score)
    return sums
