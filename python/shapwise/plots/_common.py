"""The colours, labels and choices that all plots share."""

from __future__ import annotations

import re
import textwrap
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np

try:
    import matplotlib.pyplot as plt
    from matplotlib.axes import Axes as Axes
    from matplotlib.colors import LinearSegmentedColormap
except ImportError as missing:
    raise ImportError('plots need matplotlib; run pip install "shapwise[plots]"') from missing

from .._explanation import Explanation
from .._records import Floats
from .._row import Row

Result: TypeAlias = Explanation | Row

# From Okabe and Ito's palette, which colour-blind readers can tell apart.
RAISES, LOWERS, INK, FAINT = "#D55E00", "#0072B2", "#333333", "#BBBBBB"
PALETTE = [LOWERS, RAISES, "#009E73", "#CC79A7", "#E69F00", "#56B4E9"]
SIGNED = LinearSegmentedColormap.from_list("signed", [LOWERS, "#F7F7F7", RAISES])
# A cell's colour, from low to high, as on the page.
CELL_COLORS = ["#5b4a9c", "#2e7a8e", "#21a585", "#62c054", "#e0b800"]
CELLS = LinearSegmentedColormap.from_list("cells", CELL_COLORS).with_extremes(bad="#8a919c")

# Users' text is neither mathematics nor TeX.
PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}
UNKNOWN = " [unknown]"
_LINE, _HEAD, _TAIL = 36, 30, 38


def axes(ax: Axes | None, height: float = 4.5, width: float = 7.5) -> Axes:
    if ax is None:
        ax = plt.subplots(figsize=(width, height), layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def listing(ax: Axes | None, labels: Sequence[str]) -> Axes:
    """Axes with a line for each label, the first on top."""
    tallest = max((label.count("\n") + 1 for label in labels), default=1)
    widest = max((len(line) for label in labels for line in label.split("\n")), default=0)
    ax = axes(ax, 1.5 + (0.16 + 0.16 * tallest) * len(labels), 6.5 + widest / 16)
    ax.set_yticks(range(len(labels)), labels, **PLAIN)
    ax.set_ylim(len(labels) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0)
    ax.spines["left"].set_visible(False)
    return ax


def one_output(result: Explanation, output: object) -> Explanation:
    """The rows that explain one output: values of different outputs must not be mixed."""
    if not isinstance(result, Explanation) or not len(result):
        raise ValueError("this plot shows many rows; give it what explainer(rows) returns")
    labels = sorted({label for label in result.outputs if label is not None})
    if output is None and len(labels) != 1:
        raise ValueError(f"these results explain {labels}; choose one with output=")
    chosen = result.for_output(labels[0] if output is None else output)
    chosen._refuse_mixture()
    return chosen


def share(shown: int, total: int, noun: str) -> str:
    """Says so where a plot leaves some out."""
    return f"{shown:,} {noun}" if shown == total else f"{shown:,} of {total:,} {noun}"


def one_row(result: Result, output: object) -> Row:
    if not isinstance(result, Explanation | Row):
        raise TypeError(f"a plot takes a result or its row, not a {type(result).__name__}")
    if isinstance(result, Explanation) and len(result) != 1:
        raise ValueError(f"this plot shows one row, not {len(result)}; pass result[0]")
    row = result[0] if isinstance(result, Explanation) else result
    row = row if output is None else row.for_output(output)
    if row.error or len(row.outputs) != 1:
        raise ValueError(row.error or f"the row explains {row.outputs}; choose one with output=")
    return row


def value_title(row: Row, what: str = "Shapley value") -> str:
    what = what if row.additive else "Ranking score (not additive)"
    whose = "the surrogate's " if row.lines[0].get("explains") == "surrogate" else ""
    return f"{what} for {whose}{whole(row.outputs[0])} ({row.scale})"


def interval_title(row: Row) -> str:
    if row.interval is None:
        return "no intervals"
    if row.interval["kind"] == "bounds":
        return "whiskers: values of the prediction's bounds"
    return f"whiskers: {100 * row.interval['level']:g}% {row.interval['kind']} intervals"


def draw_bars(
    ax: Axes, values: Floats, low: Floats | None, high: Floats | None, starts: Floats | float = 0.0
) -> None:
    """A bar whose interval spans zero is hollow."""
    lines = np.arange(len(values))
    colours = np.where(values < 0, LOWERS, RAISES)
    unsure = np.zeros(len(values), bool)
    if low is not None and high is not None:
        unsure = (low <= 0) & (high >= 0)
        ax.hlines(lines, starts + low, starts + high, color=INK, linewidth=1.2, zorder=3)
    fills = np.where(unsure, "white", colours)
    ax.barh(lines, values, 0.62, starts, color=fills.tolist(), edgecolor=colours.tolist())
    ax.use_sticky_edges = False


# Names and numbers are short, but never so short that two look alike.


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


def feature_labels(row: Row, chosen: Iterable[int], with_cells: bool = False) -> list[str]:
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
