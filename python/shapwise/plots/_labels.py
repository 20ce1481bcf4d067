"""Names and numbers as plots write them: short, but never so short that two look alike."""

from __future__ import annotations

import re
import textwrap
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from .._row import Row

UNKNOWN = " [unknown]"

_LINE, _HEAD, _TAIL = 36, 30, 38


def _visible(text: object) -> str:
    shown = "".join(
        ascii(c)[1:-1] if unicodedata.category(c) == "Cc" or "\u202a" <= c <= "\u202e" else c
        for c in str(text)
    )
    return shown if shown and shown == shown.strip() else f'"{shown}"'


def _shared_start(a: str, b: str) -> int:
    return next((i for i, c in enumerate(a) if c != b[i : i + 1]), len(a))


def _cut(text: str, peers: Iterable[str]) -> str:
    """Keeps the start, the end, and each place where the text parts from a peer."""
    if len(text) <= _HEAD + _TAIL:
        return text
    forks = {_shared_start(text, peer) for peer in peers if peer != text}
    kept = set(range(_HEAD)) | {fork + step for fork in forks for step in range(-8, 12)}
    kept |= set(range(len(text) - _TAIL // 2, len(text)))
    return "".join(c if i in kept else "…" * (i - 1 in kept) for i, c in enumerate(text))


def _wrapped(text: str) -> str:
    """Breaks after a space or a mark if it can, and drops nothing."""
    return "\n".join(re.findall(rf".{{1,{_LINE}}}(?:$|(?<=[\s_./…-]))|.{{{_LINE}}}", text))


def short(texts: Iterable[object]) -> list[str]:
    """Users' texts, for one plot."""
    shown = list(map(_visible, texts))
    return [_wrapped(_cut(text, shown)) for text in shown]


def whole(text: object) -> str:
    """A user's text in a title, where there is no peer to tell it from."""
    shown = _visible(text)
    half = 4 * _LINE
    shown = f"{shown[:half]}…{shown[-half:]}" if len(shown) > 2 * half else shown
    return "\n".join(textwrap.wrap(shown, 2 * _LINE))


def numbers(values: Sequence[float], least: int = 3, sign: str = "") -> list[str]:
    """With all whole digits, and as many more as tell the values apart, beyond rounding noise."""

    def written(digits: int) -> list[str]:
        sizes = [len(f"{abs(value):.0f}") if abs(value) < 1e16 else 0 for value in values]
        return [
            f"{value:{sign}.{max(digits, size)}g}" if value else "0"
            for value, size in zip(values, sizes, strict=True)
        ]

    distinct = len(set(written(14)))
    return next(t for t in map(written, range(least, 15)) if len(set(t)) >= distinct)


def _cells(cells: list[Any]) -> list[str | None]:
    """A number that could have been typed is written in full."""
    rounded = iter(numbers([c for c in cells if isinstance(c, int | float)], 7))
    labels = iter(short(c for c in cells if isinstance(c, str)))

    def written(cell: Any) -> str:
        text = next(labels if isinstance(cell, str) else rounded)
        return repr(cell) if not isinstance(cell, str) and len(repr(cell)) <= 14 else text

    return [None if cell is None else written(cell) for cell in cells]


def features(row: Row, chosen: Iterable[int], with_cells: bool = False) -> list[str]:
    """A word that occurs several times gets its number among them."""
    chosen, names, details = list(chosen), row.feature_names, row._feature_details()
    totals = Counter(names)
    cells = _cells([row.data[i] if with_cells else None for i in chosen])
    labels = []
    for i, label, cell in zip(chosen, short(names[i] for i in chosen), cells, strict=True):
        number = f" ({names[: i + 1].count(names[i])})" if totals[names[i]] > 1 else ""
        mark = UNKNOWN if details[i].get("unknown") else ""
        joint = " = " if len(label.rpartition("\n")[2] + (cell or "")) < _LINE + 8 else "\n= "
        labels.append(label + number + mark + ("" if cell is None else joint + cell))
    return labels
