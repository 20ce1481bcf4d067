"""The colours, labels and choices that all plots share."""

from __future__ import annotations

from collections.abc import Sequence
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
from . import _labels

Result: TypeAlias = Explanation | Row

# From Okabe and Ito's palette, which colour-blind readers can tell apart.
RAISES, LOWERS, INK, FAINT = "#D55E00", "#0072B2", "#333333", "#BBBBBB"
PALETTE = [LOWERS, RAISES, "#009E73", "#CC79A7", "#E69F00", "#56B4E9"]
SIGNED = LinearSegmentedColormap.from_list("signed", [LOWERS, "#F7F7F7", RAISES])
CELLS = plt.get_cmap("viridis").with_extremes(bad="#999999")

# Users' text is neither mathematics nor TeX.
PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}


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
    return f"{what} for {whose}{_labels.whole(row.outputs[0])} ({row.scale})"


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
