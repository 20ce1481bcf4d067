"""A dot for each row of a table."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from .._explanation import Explanation
from .._records import Floats
from . import _common as common

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_BINS = 80


def _table(result: Explanation, output: object) -> tuple[Explanation, Floats]:
    if result.is_text:
        raise ValueError("this plot is for tables; for texts, use words()")
    result = common.one_output(result, output)
    return result, np.full(result.values.shape, np.nan) if result.data is None else result.data


def _swarm(values: Floats) -> Floats:
    """Offsets that pile up dots of about equal value on both sides of their line."""
    bins = np.round((values - values.min()) / (np.ptp(values) or 1) * _BINS)
    order = np.argsort(bins, kind="stable")
    depth = np.empty(len(values))
    depth[order] = np.arange(len(values)) - np.searchsorted(bins[order], bins[order])
    return np.asarray(np.ceil(depth / 2) * (-1) ** depth * 0.8 / max(depth.max() + 1, 8))


def _shades(cells: Floats) -> Floats:
    """From 0 to 1 between the 5th and 95th percentiles; NaN stays."""
    known = cells[np.isfinite(cells)]
    low, high = np.percentile(known, [5, 95]) if len(known) else (0, 0)
    return np.asarray(np.clip((cells - low) / (high - low or 1), 0, 1))


def _is_labelled(result: Explanation, cells: Floats, column: int) -> bool:
    known = np.flatnonzero(np.isfinite(cells[:, column]))
    return len(known) > 0 and isinstance(result[int(known[0])].data[column], str)


def beeswarm(
    result: Explanation, max_display: int = 15, *, output: object = None, ax: Axes | None = None
) -> Axes:
    """Every row's value for each feature, coloured by its cell; grey for labels and gaps."""
    result, cells = _table(result, output)
    order = np.argsort(-np.abs(result.values).mean(axis=0), kind="stable")[:max_display]
    ax = common.listing(ax, [common.plain(result.feature_names[j]) for j in order])
    ax.axvline(0, color=common.FAINT, linewidth=1, zorder=0)
    for line, j in enumerate(order):
        values = result.values[:, j]
        heights = line + _swarm(values)
        if result.low is not None:
            ax.hlines(heights, result.low[:, j], result.high[:, j], common.FAINT, lw=0.4, alpha=0.5)
        shades = _shades(cells[:, j]) * (np.nan if _is_labelled(result, cells, j) else 1)
        dots = ax.scatter(
            values,
            heights,
            9,
            shades,
            cmap=common.CELLS,
            vmin=0,
            vmax=1,
            lw=0,
            zorder=3,
            plotnonfinite=True,
        )
    scale = ax.figure.colorbar(dots, ax=ax, aspect=40, label="The feature's cell")
    scale.set_ticks([0, 1], labels=["low", "high"])
    row = result[0]
    ax.set_xlabel(f"{common.value_title(row)}\n{common.interval_title(row)}", **common.PLAIN)
    return ax


def _column(result: Explanation, feature: str | int) -> int:
    if isinstance(feature, str) and feature not in result.feature_names:
        raise ValueError(f"there is no feature {feature!r}; choose among {result.feature_names}")
    return result.feature_names.index(feature) if isinstance(feature, str) else feature


def dependence(
    result: Explanation,
    feature: str | int,
    *,
    color: str | int | None = None,
    output: object = None,
    ax: Axes | None = None,
) -> Axes:
    """A feature's values against its cells, optionally coloured by another feature's.

    Rows where the cell is missing stand at the left edge.
    """
    result, cells = _table(result, output)
    j = _column(result, feature)
    places, values, missing = cells[:, j].copy(), result.values[:, j], np.isnan(cells[:, j])
    ax = common.axes(ax)
    if _is_labelled(result, cells, j):
        codes, firsts = np.unique(places, return_index=True)
        known = [(c, result[int(i)].data[j]) for c, i in zip(codes, firsts, strict=True) if c == c]
        ax.set_xticks([c for c, _ in known], [common.plain(n) for _, n in known], **common.PLAIN)
        places += np.random.default_rng(0).uniform(-0.25, 0.25, len(places))
    if missing.any():
        spread = places[~missing] if not missing.all() else np.zeros(1)
        places[missing] = edge = spread.min() - 0.08 * (np.ptp(spread) or 1)
        ax.text(edge, 1, "missing", ha="center", va="bottom", transform=ax.get_xaxis_transform())
    ax.axhline(0, color=common.FAINT, linewidth=1, zorder=0)
    if result.low is not None:
        ax.vlines(places, result.low[:, j], result.high[:, j], common.FAINT, lw=0.6)
    if color is None:
        ax.scatter(places, values, 12, common.LOWERS, linewidths=0, zorder=3)
    else:
        other = _column(result, color)
        dots = ax.scatter(
            places,
            values,
            12,
            cells[:, other],
            cmap=common.CELLS,
            lw=0,
            zorder=3,
            plotnonfinite=True,
        )
        scale = ax.figure.colorbar(dots, ax=ax, aspect=40)
        scale.set_label(common.plain(result.feature_names[other]), **common.PLAIN)
    row = result[0]
    ax.set_xlabel(common.plain(result.feature_names[j]), **common.PLAIN)
    ax.set_ylabel(f"{common.value_title(row)}\n{common.interval_title(row)}", **common.PLAIN)
    return ax
