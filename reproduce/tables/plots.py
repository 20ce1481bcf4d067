"""Figures 3 to 5."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from reproduce.pictures import PALETTE, legend_below
from reproduce.study import Summary

GLOBAL_ROUTES = {
    "truth": ("Enumeration", PALETTE[-2]),
    "paper": ("Interval FastSHAP", PALETTE[0]),
    "authors-kernel": ("KernelSHAP, as the authors run it", PALETTE[1]),
    "forest-monte-carlo": ("Monte Carlo on the forest", PALETTE[2]),
}


def global_values(tables: Sequence[Summary], figure: Any) -> None:
    for number, summary in enumerate(tables, 1):
        ax = figure.add_subplot(2, 2, number)
        places = np.arange(len(summary["features"]))
        for i, (route, (label, colour)) in enumerate(GLOBAL_ROUTES.items()):
            midpoints, half_widths = summary["routes"][route]["global_values"]
            ax.bar(places + 0.2 * i - 0.3, midpoints, 0.2, color=colour, label=label)
            ax.errorbar(places + 0.2 * i - 0.3, midpoints, half_widths, fmt="none", c="k", lw=0.6)
        ax.set_xticks(places, summary["features"], rotation=35, ha="right")
        ax.set(title=summary["table"], ylabel="mean value")
    legend_below(figure, len(GLOBAL_ROUTES))


def trees(summary: Summary, figure: Any) -> None:
    sizes = np.array(summary["sizes"])
    midpoints, steps, widths = figure.subplots(1, 3)
    for colour, (table, trend) in zip(PALETTE, summary["tables"].items(), strict=False):
        midpoints.plot(sizes, trend["midpoints"], color=colour, lw=0.8)
        for ax, places, member in (steps, sizes[1:], "steps"), (widths, sizes, "half_widths"):
            means, errors, _ = np.transpose(trend[member])
            ax.errorbar(places, means, errors, marker="o", ms=3, color=colour, label=table)
    midpoints.set(title="Mean |midpoint|, by feature")
    steps.set(title="L2 step of the midpoints", yscale="log")
    widths.set(title="Mean half-width", yscale="log")
    for ax in figure.axes:
        ax.set(xscale="log", xlabel="trees")
    legend_below(figure, len(summary["tables"]))
