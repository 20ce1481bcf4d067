"""Bars: for one row, and for means over rows."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._explanation import Explanation
from .._row import Row
from . import _common as common
from ._common import Axes, Result
from ._fonts import in_any_script


def _strongest(row: Row, count: int) -> tuple[list[str], Any, Any, Any]:
    """Labels, values and interval ends, strongest first. One last line sums the others."""
    order = np.argsort(-np.abs(row.values), kind="stable")
    shown, rest = (order, order[:0]) if len(order) <= count else np.split(order, [count - 1])
    labels = common.feature_labels(row, shown, with_cells=True)
    values = row.values[shown]
    low, high = (None if ends is None else ends[shown] for ends in (row.low, row.high))
    if len(rest):
        labels.append(f"{len(rest)} others")
        values = np.append(values, row.values[rest].sum())
        low, high = (None if ends is None else np.append(ends, np.nan) for ends in (low, high))
    return labels, values, low, high


def _means(
    result: Explanation, output: object, count: int, least_count: int = 1, order: str = "mean_abs"
) -> tuple[Row, list[dict[str, Any]], list[str], str]:
    """A typical row; the largest features' means and labels; and what these cover."""
    chosen = common.one_output(result, output)
    groups = chosen.summary().lines
    if len({group.get("unit") for group in groups}) < len(groups):
        raise ValueError("these results mix models, baselines or scales; plot each run by itself")
    group = next((group for group in groups if group.get("unit") in ("word", "token")), groups[0])
    features = [f for f in group["features"] if f["count"] >= least_count]
    if not features:
        raise ValueError(f"no feature occurs {least_count} times; explain more rows")
    features = sorted(features, key=lambda f: -abs(f["mean_abs"] or f["mean"]))[:count]
    if features[0][order] is None:
        raise ValueError("an audit's rough values overstate sizes; plot their means with words()")
    features.sort(key=lambda feature: -feature[order])
    names = common.short(feature["name"] for feature in features)
    labels = [n + common.UNKNOWN * ("unknown" in f) for n, f in zip(names, features, strict=True)]
    coverage = [
        common.share(len(features), len(group["features"]), f"{group['unit']}s"),
        common.share(group["rows"], len(result), "rows"),
        *(f"{other['rows']:,} explained by {other['unit']}s" for other in groups if other != group),
        *([f"{group['cut']:,} cut short"] if "cut" in group else []),
    ]
    return chosen[0], features, labels, "; ".join(coverage)


@in_any_script
def bar(
    result: Result, max_display: int = 15, *, output: object = None, ax: Axes | None = None
) -> Axes:
    """One row's values or, for many rows, each feature's mean absolute value."""
    if isinstance(result, Explanation) and len(result) != 1:
        row, features, labels, coverage = _means(result, output, max_display)
        means, errors = np.array([[f["mean_abs"], f["mean_abs_se"]] for f in features], float).T
        ax = common.listing(ax, labels)
        ax.barh(range(len(means)), means, 0.62, xerr=errors, color=common.LOWERS, ecolor=common.INK)
        title = common.value_title(row, "Mean |Shapley value|")
        caption = f"whiskers: one standard error\n{coverage}"
    else:
        row = common.one_row(result, output)
        labels, values, low, high = _strongest(row, max_display)
        ax = common.listing(ax, labels)
        ax.axvline(0, color=common.FAINT, linewidth=1, zorder=0)
        common.draw_bars(ax, values, low, high)
        title, caption = common.value_title(row), common.interval_title(row)
    ax.set_xlabel(f"{title}\n{caption}", **common.PLAIN)
    return ax


@in_any_script
def waterfall(
    result: Result, max_display: int = 12, *, output: object = None, ax: Axes | None = None
) -> Axes:
    """How one row's values lead from the base, at the bottom, to the prediction."""
    row = common.one_row(result, output)
    if not row.additive:
        raise ValueError("these are ranking scores, which do not add up; use bar()")
    labels, values, low, high = _strongest(row, max_display)
    base, prediction = float(row.base_values), float(row.predictions)
    starts = prediction - np.cumsum(values)
    ax = common.listing(ax, labels)
    common.draw_bars(ax, values, low, high, starts)
    lines = np.arange(len(values) - 1)
    ax.vlines(starts[:-1], lines, lines + 1, color=common.FAINT, linewidth=1, zorder=0)
    for line, text in enumerate(common.numbers(values.tolist(), sign="+")):
        ax.text(1.01, line, text, va="center", transform=ax.get_yaxis_transform())
    for place, style in [(base, ":"), (prediction, "--")]:
        ax.axvline(place, color=common.INK, linestyle=style, linewidth=0.8, zorder=0)
    ends = common.numbers([base, prediction])
    ax.set_title(f"From the base, {ends[0]}, to the prediction, {ends[1]}", fontsize="medium")
    ax.set_xlabel(f"{common.value_title(row)}\n{common.interval_title(row)}", **common.PLAIN)
    return ax


@in_any_script
def words(
    result: Explanation,
    max_display: int = 20,
    *,
    min_count: int = 2,
    output: object = None,
    ax: Axes | None = None,
) -> Axes:
    """The words that matter most over many texts: each one's mean, count and spread."""
    row, features, labels, coverage = _means(result, output, max_display, min_count, "mean")
    means, errors, rows = np.array(
        [[f["mean"], f["mean_se"], f["rows"]] for f in features], float
    ).T
    spread = errors * np.sqrt(rows)
    ax = common.listing(ax, [f"{n} ({f['count']})" for n, f in zip(labels, features, strict=True)])
    ax.axvline(0, color=common.FAINT, linewidth=1, zorder=0)
    common.draw_bars(ax, means, means - spread, means + spread)
    title = common.value_title(row, "Mean Shapley value")
    ax.set_xlabel(
        f"{title}\nwhiskers: one standard deviation; in brackets, the count\n{coverage}",
        **common.PLAIN,
    )
    return ax
