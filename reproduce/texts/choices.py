"""What the studies say of the precision, and of the default baseline and scale."""

from collections.abc import Iterable, Sequence

from reproduce.figures import Figure
from reproduce.markdown import table
from reproduce.study import Summaries, Summary
from reproduce.texts import studies
from reproduce.texts.findings import gains, methods
from reproduce.texts.judge import ALL

FASTEST = "int8"
RIVALS = ("random", "random-uw", "conditional", "conditional-uw", *studies.RIVALS)
PRECISION_PAIRS = {"pad": "pad-f32", "random": "random-f32", "random-uw": "random-f32-uw"}
PRECISION_LEVEL = 0.995  # for each of nine differences, so about 95% for all


def _standing(found: Iterable[Figure], level: float = 0.95) -> str:
    intervals = [gain.interval(level) for gain in found]
    better, worse = any(low > 0 for low, _ in intervals), any(high < 0 for _, high in intervals)
    if better == worse:
        return "mixed" if better else "equal"
    return "better" if better else "worse"


def _time(summary: Summary, method: str, other: str) -> str:
    """A reweighted score comes from its plain method's calls."""
    costs = summary["core_seconds_a_text"]
    own, others = (Figure(*costs[name.removesuffix("-uw")]).mean for name in (method, other))
    return f"{own / others:.1f}x"


def _precision_gains(summary: Summary) -> dict[str, dict[str, Figure]]:
    return {
        fast: gains(summary, "pad", fast, exact, ALL) for fast, exact in PRECISION_PAIRS.items()
    }


def fastest_precision(summaries: Summaries) -> str:
    """The fastest, unless the study of precision has found that it changes a metric."""
    found = _precision_gains(summaries["precision"]) if "precision" in summaries else {}
    same = all(_standing(own.values(), PRECISION_LEVEL) == "equal" for own in found.values())
    return FASTEST if same else "f32"


def precision_table(summaries: Summaries) -> str:
    summary = summaries.get("precision")
    rows = [
        [
            f"`{method}` in {summary['precision']}, over f32",
            *(gain.text(3, "+") for gain in own.values()),
            _standing(own.values(), PRECISION_LEVEL),
            _time(summary, method, PRECISION_PAIRS[method]),
        ]
        for method, own in (_precision_gains(summary) if summary else {}).items()
        if summary
    ]
    return table(["Gain of", "LOR", "CM", "SF", "Standing", "Time"], rows)


def _candidate_row(summary: Summary, method: str) -> list[str]:
    default = methods(summary)[0]
    found = gains(summary, ALL, method, default, ALL)
    return [
        f"`{method}`",
        *(gain.text(3, "+") for gain in found.values()),
        _standing(found.values()),
        *(
            _standing(gains(summary, removal, method, default, ALL).values())
            for removal in ("pad", "delete", "random")
        ),
        _time(summary, method, default),
    ]


def defaults_table(summaries: Summaries, split: str) -> str:
    """Sets each study's other methods against its first."""
    rows = [
        [f"`{name}`" if i == 0 else "", *_candidate_row(summary, method)]
        for name, summary in summaries.items()
        if name.startswith("defaults-") and name.endswith(split)
        for i, method in enumerate(m for m in methods(summary)[1:] if m != "floor")
    ]
    header = ["Study", "Over the default", "LOR", "CM", "SF", "Standing"]
    return table([*header, "By `pad`", "By `delete`", "By `random`", "Time"], rows)


def rivals_table(compared: Summaries, removals: Sequence[str]) -> str:
    """Every method of the paper's tables against `pad`, by all of these removals."""

    def cell(summary: Summary, method: str) -> str:
        if method not in methods(summary):
            return ""
        found = [gains(summary, removal, method, "pad", ALL) for removal in removals]
        standing = _standing(gain for own in found for gain in own.values())
        return f"{standing}, {_time(summary, method, 'pad')}"

    rows = [
        [f"`{name}`", *(cell(summary, method) for method in RIVALS)]
        for name, summary in compared.items()
        if "pad" in methods(summary)
    ]
    return table(["Against `pad`, on", *(f"`{method}`" for method in RIVALS)], rows)
