"""The paper's claims, and what our summaries say of each."""

from collections.abc import Callable
from functools import partial

import numpy as np

from reproduce.figures import Figure, is_gain, is_within
from reproduce.markdown import Case, Finding, case
from reproduce.study import Summaries, Summary
from reproduce.tables.studies import NAMES

# From the authors' later runs: the L2 errors of their explainer and their KernelSHAP. MONK-1's and
# Heart's are their means of five seeds (pipeline/results, alpha=0.001); WBC has only single runs.
MIDPOINT_ERRORS = {"MONK-1": (0.0144, 0.0188), "WBC": (0.0247, 0.0912), "Heart": (0.0607, 0.0288)}
WIDTH_ERRORS = {"MONK-1": (0.0099, 0.0163), "WBC": (0.0132, 0.0770), "Heart": (0.0386, 0.0251)}

# Table 2.
HALF_WIDTHS = {
    table: dict(zip(("truth", "paper", "authors-kernel", "forest-monte-carlo"), row, strict=True))
    for table, row in {
        "MONK-1": (0.0054, 0.0056, 0.0099, 0.0059),
        "WBC": (0.0040, 0.0073, 0.0241, 0.0034),
        "Heart": (0.0029, 0.0063, 0.0100, 0.0026),
        "Census": (0.0037, 0.0050, 0.0112, 0.0040),
    }.items()
}

MARGIN = 1.5  # times the other's figure: "as good as" is at most this, and "much more" above it
TREND_TABLES = ("MONK-1", "Heart")


def _figure(summary: Summary, route: str, score: str) -> Figure:
    return Figure(*summary["routes"][route][score])


def _as_accurate(published: float, summary: Summary) -> Finding:
    error = _figure(summary, "paper", "l2_midpoint")
    return error.text(4), is_within(error, most=MARGIN * published)


def _exceeds_explainer(
    route: str, score: str, sign: int, summary: Summary, published: float | None = None
) -> Finding:
    excess = Figure(*summary["routes"][route]["over_explainer"][score])
    return excess.text(4, "+"), is_gain(excess.times(sign), published)


def _too_wide(route: str, times: float, summary: Summary) -> Finding:
    """Judges that the mean half-width is over `times` the true one."""
    excess = _figure(summary, route, "excess_half_width")
    least = (times - 1) * _figure(summary, "truth", "half_width").mean
    return excess.text(4, "+"), is_within(excess, least)


def _time_ratio(table: str, route: str, other: str, summary: Summary) -> Figure:
    a, b = (Figure(*summary["tables"][table][name]) for name in (route, other))
    spread = float(np.hypot(a.se / a.mean, b.se / b.mean))
    return Figure(a.mean / b.mean, spread * a.mean / b.mean, min(a.n, b.n))


def _takes_at_most(table: str, other: str, most: float, summary: Summary) -> Finding:
    ratio = _time_ratio(table, "paper", other, summary)
    return ratio.text(4 if ratio.mean < 0.1 else 2), is_within(ratio, most=most)


def _trend(table: str, member: str, summary: Summary) -> Finding:
    change = Figure(*summary["tables"][table][member])
    return change.text(4, "+"), is_gain(change)


def claims(summaries: Summaries) -> dict[str, list[Case]]:
    def on(table: str, published: str, find: Callable[[Summary], Finding]) -> Case:
        return case(summaries, NAMES[table], published, find, table)

    def closer_than(route: str, table: str) -> Case:
        ours, theirs = MIDPOINT_ERRORS.get(table, (0, 0))
        sign, gap = (-1 if theirs < ours else 1), abs(theirs - ours)
        find = partial(_exceeds_explainer, route, "l2_midpoint", sign, published=gap)
        return on(table, f"{theirs - ours:+.4f} †" if ours else "above 0", find)

    def too_wide(route: str, published_route: str, times: float) -> list[Case]:
        find = partial(_too_wide, route, times)
        return [
            on(table, f"{row[published_route] - row['truth']:+.4f}", find)
            for table, row in HALF_WIDTHS.items()
        ]

    def forest_monte_carlo(score: str, sign: int) -> list[Case]:
        find = partial(_exceeds_explainer, "forest-monte-carlo", score, sign)
        return [on(table, "above 0" if sign > 0 else "below 0", find) for table in NAMES]

    def timed(other: str, published: str, most: float) -> list[Case]:
        return [
            case(summaries, "timing", published, partial(_takes_at_most, table, other, most), table)
            for table in NAMES
        ]

    def trend(member: str) -> list[Case]:
        return [
            case(summaries, "trees", "above 0", partial(_trend, table, member), table)
            for table in TREND_TABLES
        ]

    return {
        "The explainer's midpoints are near the true ones: its L2 error": [
            on(table, f"{errors[0]:.4f} †", partial(_as_accurate, errors[0]))
            for table, errors in MIDPOINT_ERRORS.items()
        ],
        "They are nearer than KernelSHAP's, except on Heart: its error less the explainer's": [
            closer_than("authors-kernel", table) for table in NAMES
        ],
        "The same, if KernelSHAP pairs its sets and shares them between the bounds": [
            closer_than("kernel", table) for table in NAMES
        ],
        "They are nearer than Monte Carlo's: the same difference": forest_monte_carlo(
            "l2_midpoint", 1
        ),
        "Monte Carlo has the better widths: the same difference, for half-widths": (
            forest_monte_carlo("l2_half_width", -1)
        ),
        "Monte Carlo's global values are biased: the same difference, for those": (
            forest_monte_carlo("global_error", 1)
        ),
        "The explainer's intervals are too wide: mean half-width less the true one": (
            too_wide("paper", "paper", 1)
        ),
        "KernelSHAP's are much too wide": too_wide("authors-kernel", "authors-kernel", MARGIN),
        "The same, if it pairs and shares its sets": too_wide("kernel", "authors-kernel", MARGIN),
        "The explainer is faster than Monte Carlo: the ratio of times": timed(
            "forest-monte-carlo", "below 1", 1
        ),
        "It is as fast as KernelSHAP": timed("kernel", "about 1", MARGIN),
        "It is as fast as FastSHAP without intervals": timed("plain", "about 1", MARGIN),
        "More trees narrow the intervals: half-width with the fewest, less that with the most": (
            trend("narrowing")
        ),
        "More trees settle the midpoints: their first step, less their last": trend("settling"),
    }
