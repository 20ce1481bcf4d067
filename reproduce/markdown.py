"""The pages' tables."""

from collections.abc import Callable, Iterable, Mapping, Sequence

from reproduce.figures import Verdict
from reproduce.study import Summaries, Summary

Finding = tuple[str, Verdict]  # our figure, and what it says
Case = tuple[str, str, str, Verdict]  # where, the paper's figure, and our finding


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = ["| " + " | ".join(map(str, row)) + " |" for row in (header, *rows)]
    if len(lines) == 1:
        return "Not run."
    return "\n".join([lines[0], "|" + "---|" * len(header), *lines[1:]])


def case(
    summaries: Summaries,
    study: str,
    published: str,
    find: Callable[[Summary], Finding],
    where: str | None = None,
) -> Case:
    ours, verdict = find(summaries[study]) if study in summaries else ("", Verdict.NOT_RUN)
    return where or f"`{study}`", published, ours, verdict


def claims_table(claims: Mapping[str, Sequence[Case]]) -> str:
    rows = [
        (claim if i == 0 else "", *cells)
        for claim, cases in claims.items()
        for i, cells in enumerate(cases)
    ]
    return table(["Claim", "On", "The paper", "Ours", "Verdict"], rows)


def provenance(summaries: Summaries, names: Iterable[str]) -> str:
    """Which studies ran where, and with what."""
    machines: dict[str, list[str]] = {}
    for name in filter(summaries.__contains__, names):
        summary = summaries[name]
        versions = ", ".join(" ".join(pair) for pair in summary["versions"].items())
        threads = f"{summary['threads']} thread{'s' if summary['threads'] > 1 else ''}"
        where = f"{summary['processor']}, {threads}; {versions}"
        machines.setdefault(where, []).append(f"`{name}`")
    return table(["Studies", "Run with"], [(", ".join(v), k) for k, v in machines.items()])
