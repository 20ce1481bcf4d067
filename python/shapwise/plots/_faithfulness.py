"""What `evaluate` measured, against the share of words removed."""

from __future__ import annotations

import numpy as np

from .._records import Report
from . import _common as common
from ._common import Axes
from ._fonts import in_any_script

_LOWER_IS_BETTER = ("log_odds", "sufficiency")
_YARDSTICK_STYLES = {"floor": ":", "ceiling": "--"}


@in_any_script
def faithfulness(
    scores: Report,
    metric: str = "comprehensiveness",
    *,
    remove: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """A curve for each set of results, under one kind of removal (by default the first)."""
    lines = [line for line in scores if f"{metric}_se" in line]
    lines = [line for line in lines if line["remove"] == (remove or lines[0]["remove"])]
    if not lines:
        raise ValueError(f"these scores hold no means of {metric!r} for that removal")
    ax = common.axes(ax)
    names = list(dict.fromkeys(line["file"] for line in lines))
    curves = []
    for number, name in enumerate(names):
        own = [line for line in lines if line["file"] == name]
        tops, means, errors = np.array(
            [[o["top"], o[metric], o[f"{metric}_se"]] for o in own], float
        ).T
        tops += 0.4 * (number - (len(names) - 1) / 2)  # so that equal curves both show
        style = _YARDSTICK_STYLES.get(own[0].get("yardstick", ""), "-")
        colour = common.PALETTE[number % len(common.PALETTE)] if style == "-" else "#777777"
        curves.append(
            ax.errorbar(tops, means, errors, fmt=f"o{style}", color=colour, ms=4, capsize=2)
        )
    legend = ax.legend(curves, [f" {name}" for name in common.short(names)], frameon=False)
    for text in legend.get_texts():
        text.update(common.PLAIN)
    better = "lower" if metric in _LOWER_IS_BETTER else "higher"
    ax.set_xticks(sorted({line["top"] for line in lines}))
    ax.set_xlabel(f"Top words (%), removed by {lines[0]['remove']}\nwhiskers: one standard error")
    ax.set_ylabel(f"{metric.replace('_', '-').capitalize()} ({better} is better)")
    return ax
