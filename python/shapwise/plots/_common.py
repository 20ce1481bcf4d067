"""The colours, labels and choices that all plots share."""

from __future__ import annotations

import unicodedata
from collections.abc import Sequence
from typing import Any

import numpy as np

try:
    import matplotlib.pyplot as plt
    from matplotlib.axes import Axes
    from matplotlib.colors import LinearSegmentedColormap
except ImportError as missing:
    raise ImportError('plots need matplotlib; run pip install "shapwise[plots]"') from missing

from .._explanation import Explanation
from .._records import Floats
from .._row import Row

# From Okabe and Ito's palette, which colour-blind readers can tell apart.
RAISES, LOWERS, INK, FAINT = "#D55E00", "#0072B2", "#333333", "#BBBBBB"
PALETTE = [LOWERS, RAISES, "#009E73", "#CC79A7", "#E69F00", "#56B4E9"]
SIGNED = LinearSegmentedColormap.from_list("signed", [LOWERS, "#F7F7F7", RAISES])
CELLS = plt.get_cmap("viridis").with_extremes(bad="#999999")

# Users' text is neither mathematics nor TeX.
PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}

_LONGEST_LABEL = 40


def plain(text: object) -> str:
    shown = "".join("\ufffd" if unicodedata.category(c) == "Cc" else c for c in str(text))
    return shown if len(shown) <= _LONGEST_LABEL else shown[: _LONGEST_LABEL - 1] + "…"


def axes(ax: Axes | None, height: float = 4.5, width: float = 7.5) -> Axes:
    if ax is None:
        ax = plt.subplots(figsize=(width, height), layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def listing(ax: Axes | None, labels: Sequence[str]) -> Axes:
    """Axes with a line for each label, the first on top."""
    ax = axes(ax, 1.4 + 0.32 * len(labels))
    ax.set_yticks(range(len(labels)), labels, **PLAIN)
    ax.set_ylim(len(labels) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0)
    ax.spines["left"].set_visible(False)
    return ax


def one_output(result: Explanation, output: object) -> Explanation:
    """The rows that explain one output: values of different outputs must not be mixed."""
    if output is not None:
        return result.for_output(output)
    labels = sorted({label for label in result.outputs if label is not None})
    if len(labels) != 1:
        raise ValueError(f"these results explain {labels}; choose one with output=")
    return result.for_output(labels[0])


def one_row(result: Explanation | Row, output: object) -> Row:
    if isinstance(result, Explanation) and len(result) != 1:
        raise ValueError(f"this plot shows one row, not {len(result)}; pass result[0]")
    row = result[0] if isinstance(result, Explanation) else result
    row = row if output is None else row.for_output(output)
    if row.error or len(row.outputs) != 1:
        raise ValueError(row.error or f"the row explains {row.outputs}; choose one with output=")
    return row


def feature_labels(row: Row) -> list[str]:
    cells = [f"{cell:g}" if isinstance(cell, float) else cell for cell in row.data]
    return [
        plain(name if cell is None else f"{name} = {cell}")
        for name, cell in zip(row.feature_names, cells, strict=True)
    ]


def value_title(row: Row, what: str = "Shapley value") -> str:
    what = what if row.additive else "Ranking score (not additive)"
    whose = "the surrogate's " if row.lines[0].get("explains") == "surrogate" else ""
    return f"{what} for {whose}{plain(row.outputs[0])} ({row.scale})"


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
