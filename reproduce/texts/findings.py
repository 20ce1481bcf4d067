"""Reading a comparison's summary."""

from reproduce.figures import Figure
from reproduce.study import Summary
from reproduce.texts.judge import FAITHFULNESS, PAPER_TOP

TOP = str(PAPER_TOP)
SHORT_NAMES = {"log_odds": "LOR", "comprehensiveness": "CM", "sufficiency": "SF"}


def methods(summary: Summary, lens: str = "pad") -> list[str]:
    return list(summary["lenses"][lens]["means"])


def mean(summary: Summary, lens: str, method: str, metric: str, top: str = TOP) -> Figure:
    return Figure(*summary["lenses"][lens]["means"][method][metric][top])


def difference(summary: Summary, lens: str, a: str, b: str, metric: str, top: str = TOP) -> Figure:
    """`a` less `b`, text by text."""
    differences = summary["lenses"][lens]["differences"]
    if f"{a} - {b}" in differences:
        return Figure(*differences[f"{a} - {b}"][metric][top])
    return Figure(*differences[f"{b} - {a}"][metric][top]).times(-1)


def gains(summary: Summary, lens: str, a: str, b: str, top: str = TOP) -> dict[str, Figure]:
    """The same for each metric of faithfulness, signed so that above 0 favours `a`."""
    return {
        metric: difference(summary, lens, a, b, metric, top).times(better)
        for metric, better in FAITHFULNESS.items()
    }


def gains_text(found: dict[str, Figure]) -> str:
    return ", ".join(f"{SHORT_NAMES[metric]} {gain.text(3, '+')}" for metric, gain in found.items())
