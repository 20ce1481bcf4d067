"""A dot for each row of a table."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._cells import Axis, Cells
from .._explanation import Explanation
from .._records import Floats
from . import _common as common
from ._common import Axes
from ._fonts import in_any_script

_BINS = 80
_MOST_LEVELS = 60


def _table(result: Explanation, output: object) -> tuple[Explanation, Cells]:
    result = common.one_output(result, output).to_dense()
    if result.is_text:
        raise ValueError("this plot is for tables; for texts, use words()")
    shape = result.values.shape
    return result, result._cells() or Cells(
        np.full(shape, np.nan), np.full(shape, -1, np.int32), []
    )


def _swarm(values: Floats) -> Floats:
    """Offsets that pile up dots of about equal value on both sides of their line."""
    bins = np.round((values - values.min()) / (np.ptp(values) or 1) * _BINS)
    order = np.argsort(bins, kind="stable")
    depth = np.empty(len(values))
    depth[order] = np.arange(len(values)) - np.searchsorted(bins[order], bins[order])
    return np.asarray(np.ceil(depth / 2) * (-1) ** depth * 0.8 / max(depth.max() + 1, 8))


def _shades(cells: Floats) -> Floats:
    """Each cell's rank in its column, from 0 to 1, so that outliers do not wash out the rest."""
    known = np.sort(cells[~np.isnan(cells)])
    ranks = np.searchsorted(known, cells, "left") + np.searchsorted(known, cells, "right")
    return np.where(np.isnan(cells), np.nan, ranks / max(2 * len(known), 1))


@in_any_script
def beeswarm(
    result: Explanation, max_display: int = 15, *, output: object = None, ax: Axes | None = None
) -> Axes:
    """Every row's value for each feature, coloured by its cell; grey for labels and gaps."""
    given, (result, cells) = result, _table(result, output)
    order = np.argsort(-np.abs(result.values).mean(axis=0), kind="stable")[:max_display]
    ax = common.listing(ax, common.short(result.feature_names[j] for j in order))
    ax.axvline(0, color=common.FAINT, linewidth=1, zorder=0)
    for line, j in enumerate(order):
        values = result.values[:, j]
        heights = line + _swarm(values)
        if result.low is not None:
            ax.hlines(heights, result.low[:, j], result.high[:, j], common.FAINT, lw=0.4, alpha=0.5)
        axis = cells.axis(j)
        shades = _shades(axis.places) * (np.nan if axis.levels else 1)
        dots = ax.scatter(values, heights, 9, shades, lw=0, zorder=3, plotnonfinite=True)
        dots.set(cmap=common.CELLS, clim=(0, 1))
    scale = ax.figure.colorbar(dots, ax=ax, aspect=40, label="The feature's cell")
    scale.set_ticks([0, 1], labels=["low", "high"])
    row = result[0]
    features = common.share(len(order), len(result.feature_names), "features")
    caption = (
        f"{common.interval_title(row)}; {features}; {common.share(len(result), len(given), 'rows')}"
    )
    ax.set_xlabel(f"{common.value_title(row)}\n{caption}", **common.PLAIN)
    return ax


def _column(result: Explanation, feature: str | int) -> int:
    count = len(result.feature_names)
    if feature not in (*result.feature_names, *range(-count, count)):
        raise ValueError(f"there is no feature {feature!r}; choose among {result.feature_names}")
    return result.feature_names.index(feature) if isinstance(feature, str) else feature


def _as_levels(numbers: Floats) -> Axis:
    known = np.unique(numbers[np.isfinite(numbers)])
    places = np.where(np.isfinite(numbers), np.searchsorted(known, numbers), numbers)
    return Axis(places, common.numbers(known.tolist()))


def _mark(ticks: Any, axis: Axis) -> None:
    """Writes categories or dates along one of matplotlib's axes."""
    from matplotlib import dates

    if axis.levels:
        step = -(-len(axis.levels) // _MOST_LEVELS)
        places = range(0, len(axis.levels), step)
        ticks.set_ticks(places, common.short(axis.levels[::step]), **common.PLAIN)
    elif axis.zone:
        locator = dates.AutoDateLocator(axis.zone)  # type: ignore[no-untyped-call]
        ticks.set_major_locator(locator)
        ticks.set_major_formatter(dates.ConciseDateFormatter(locator, axis.zone))  # type: ignore[no-untyped-call]


def _place_at_edges(ax: Axes, places: Floats, least_step: float) -> None:
    """Gives the cells that no axis holds a place each, beyond a line."""
    known = places[np.isfinite(places)] if np.isfinite(places).any() else np.zeros(1)
    step = max(0.1 * np.ptp(known), least_step) or 0.1 * abs(known[0]) or 1
    ends = {-1: known.min(), 1: known.max()}
    for name, side, found in [
        ("\N{MINUS SIGN}∞", -1, places == -np.inf),
        ("missing", -1, np.isnan(places)),
        ("∞", 1, places == np.inf),
    ]:
        if found.any():
            ax.axvline(ends[side] + side * step / 2, color=common.FAINT, ls=":", lw=1)
            places[found] = ends[side] = ends[side] + side * step
            spot = ax.get_xaxis_transform()
            ax.text(ends[side], 1.05, name, ha="center", va="bottom", transform=spot)


def _colour(ax: Axes, dots: Any, axis: Axis, name: str) -> None:
    count = len(axis.levels)
    dots.set_array(np.ma.masked_invalid(axis.places))
    dots.set_cmap(common.CELLS.resampled(max(count, 2)) if count else common.CELLS)
    if count:
        dots.set_clim(-0.5, count - 0.5)
    scale = ax.figure.colorbar(dots, ax=ax, aspect=40)
    _mark(scale.ax.yaxis, axis)
    scale.set_label(common.whole(name), **common.PLAIN)


def _sum_up_levels(ax: Axes, places: Floats, values: Floats) -> None:
    """Draws each category's mean and quartiles, with its count of rows above the plot."""
    order = np.argsort(places, kind="stable")
    spots, firsts, counts = np.unique(places[order], return_index=True, return_counts=True)
    groups = np.split(values[order], firsts[1:])
    low, high = np.array([np.percentile(group, [25, 75]) for group in groups]).T
    ax.bar(spots, high - low, 0.7, low, fill=False, edgecolor=common.INK, lw=0.6, zorder=4)
    means = [group.mean() for group in groups]
    ax.hlines(means, spots - 0.35, spots + 0.35, common.RAISES, lw=2, zorder=5)
    ax.use_sticky_edges = False
    above = ax.secondary_xaxis("top")
    above.set_ticks(spots, [f"{count:,}" for count in counts], fontsize="x-small")
    above.tick_params(length=0, pad=1, labelrotation=90 * (len(spots) > 16))
    above.spines[:].set_visible(False)


@in_any_script
def dependence(
    result: Explanation,
    feature: str | int,
    *,
    color: str | int | None = None,
    categorical: bool = False,
    output: object = None,
    ax: Axes | None = None,
) -> Axes:
    """A feature's values against its cells, optionally coloured by another feature's.

    Categories and dates stand in their order, and each category has its mean, its quartiles and
    its count. Missing and infinite cells stand at the edges. `categorical` takes numbers as codes.
    """
    given, (result, cells) = result, _table(result, output)
    j, row = _column(result, feature), result[0]
    axis, values = cells.axis(j), result.values[:, j]
    if np.isnan(axis.places).all() and "columns" in row._feature_details()[j]:
        raise ValueError(f"{feature!r} is a group, which has no cell; use beeswarm() or bar()")
    if categorical and not axis.levels and not axis.zone:
        axis = _as_levels(axis.places)
    crowded = sum(len(level) + 2 for level in axis.levels) > 70
    margin = crowded * min(max(map(len, axis.levels), default=0), 36) / 14
    ax = common.axes(ax, 4.5 + margin, max(7.5, 2 + 0.3 * min(len(axis.levels), _MOST_LEVELS)))
    _mark(ax.xaxis, axis)
    if crowded:
        ax.tick_params(axis="x", labelrotation=90)
    places = axis.places
    _place_at_edges(ax, places, bool(axis.levels))
    jitter = np.random.default_rng(0).uniform(-0.25, 0.25, len(places)) * bool(axis.levels)
    ax.axhline(0, color=common.FAINT, linewidth=1, zorder=0)
    if result.low is not None:
        ax.vlines(places + jitter, result.low[:, j], result.high[:, j], common.FAINT, lw=0.6)
    dots = ax.scatter(places + jitter, values, 12, common.LOWERS, linewidths=0, zorder=3)
    if summed := 0 < len(axis.levels) <= _MOST_LEVELS:
        _sum_up_levels(ax, places, values)
    if color is not None:
        other = _column(result, color)
        _colour(ax, dots, cells.axis(other), result.feature_names[other])
    rows = f"\n{common.share(len(result), len(given), 'rows')}" * (len(result) < len(given))
    key = "\nline: mean; box: quartiles; on top: rows" * summed
    ax.set_xlabel(common.whole(result.feature_names[j]) + key + rows, **common.PLAIN)
    ax.set_ylabel(f"{common.value_title(row)}\n{common.interval_title(row)}", **common.PLAIN)
    return ax
