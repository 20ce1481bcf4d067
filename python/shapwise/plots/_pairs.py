"""Interactions between pairs of features."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._row import Pair, Row
from . import _common as common
from ._common import Axes, Result
from ._fonts import in_any_script

_CENTRED: dict[str, Any] = {"ha": "center", "va": "center", "zorder": 4}


def _pairs_of(row: Row) -> tuple[list[Pair], bool]:
    """The pairs, strongest first, and whether they are directed."""
    if not row.pairs:
        raise ValueError("the row has no pairs; make it with explainer.interactions()")
    return row.pairs, row.method.get("index") == "asymmetric"


def _spans_zero(pair: Pair) -> bool:
    return pair.low is not None and pair.high is not None and pair.low < 0 < pair.high


def _title(row: Row, directed: bool) -> str:
    if directed:
        return f"Asymmetric interaction for {common.whole(row.outputs[0])} (log-probability)"
    return common.value_title(row, "Interaction")


@in_any_script
def heatmap(
    result: Result, max_display: int = 20, *, output: object = None, ax: Axes | None = None
) -> Axes:
    """One row's interactions, from each line's feature to each column's."""
    row = common.one_row(result, output)
    pairs, directed = _pairs_of(row)
    involved = dict.fromkeys(i for pair in pairs for i in (pair.source, pair.target))
    place = {feature: i for i, feature in enumerate(sorted(list(involved)[:max_display]))}
    matrix = np.full((len(place), len(place)), np.nan)
    labels = common.feature_labels(row, place)
    margin = min(max(map(len, labels)), 40) / 16
    side = max(4.5, 0.25 * len(labels) * (1 + max(label.count("\n") for label in labels)))
    ax = common.axes(ax, side + 0.5 + margin, side + 1.5 + margin)
    for pair in pairs:
        if pair.source in place and pair.target in place:
            a, b = place[pair.source], place[pair.target]
            for line, column in [(a, b)] if directed else [(a, b), (b, a)]:
                matrix[line, column] = pair.value
                if _spans_zero(pair):
                    ax.plot(column, line, "x", color=common.INK, markersize=4)
    limit = abs(pairs[0].value) or 1
    image = ax.imshow(matrix, cmap=common.SIGNED, vmin=-limit, vmax=limit)
    ax.set_xticks(range(len(place)), labels, rotation=45, ha="right", **common.PLAIN)
    ax.set_yticks(range(len(place)), labels, **common.PLAIN)
    ax.figure.colorbar(image, ax=ax, aspect=40).set_label(_title(row, directed), **common.PLAIN)
    if any(map(_spans_zero, pairs)):
        ax.set_title("A cross marks an interval that spans zero", fontsize="medium")
    return ax


@in_any_script
def graph(
    result: Result, max_display: int = 8, *, output: object = None, ax: Axes | None = None
) -> Axes:
    """One row's strongest pairs, as arcs between its features; arrows if they are directed."""
    row = common.one_row(result, output)
    pairs, directed = _pairs_of(row)
    pairs = [pair for pair in pairs[:max_display] if abs(pair.value) > row._rounding]
    features = sorted({i for pair in pairs for i in (pair.source, pair.target)})
    angles = np.pi - 2 * np.pi * np.arange(len(features)) / len(features)
    spots = {i: (np.cos(a), np.sin(a)) for i, a in zip(features, angles, strict=True)}
    ax = common.axes(ax, 5.5, 6.5)
    box = {"boxstyle": "round,pad=0.4", "facecolor": "white", "edgecolor": common.INK}
    for name, (x, y) in zip(common.feature_labels(row, spots), spots.values(), strict=True):
        ax.text(x, y, name, bbox=box, **_CENTRED, **common.PLAIN)
    bend = 0.18
    for pair, value in zip(pairs, common.numbers([p.value for p in pairs], 2, "+"), strict=True):
        start, end = np.array(spots[pair.source]), np.array(spots[pair.target])
        colour = common.LOWERS if pair.value < 0 else common.RAISES
        arrow = {
            "arrowstyle": "-|>" if directed else "-",
            "connectionstyle": f"arc3,rad={bend}",
            "color": colour,
            "linewidth": 0.6 + 3.5 * abs(pair.value) / (abs(pairs[0].value) or 1),
            "linestyle": ":" if _spans_zero(pair) else "-",
            "mutation_scale": 18,
            "shrinkA": 24,
            "shrinkB": 24,
        }
        ax.annotate("", tuple(end), tuple(start), arrowprops=arrow)
        middle = (start + end) / 2 + bend / 2 * np.array([end[1] - start[1], start[0] - end[0]])
        half = 0 if pair.high is None else pair.high - pair.value
        text = value + (f" ± {half:.1g}" if half else "")
        paper = {"facecolor": "white", "edgecolor": "none", "pad": 1}
        ax.text(middle[0], middle[1], text, color=colour, bbox=paper, size="small", **_CENTRED)
    ax.set(xlim=(-1.3, 1.3), ylim=(-1.2, 1.2), aspect="equal")
    ax.set_axis_off()
    ax.set_title(_title(row, directed), fontsize="medium", **common.PLAIN)
    return ax
