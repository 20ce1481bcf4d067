"""Summaries of many rows, with their tests: of one set of results, or of the change between two."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import Any

from ._explanation import Explanation, load
from ._options import Options, is_path, listed
from ._records import Numbers, Records, Report


def auditing(options: Options, asked: Options) -> dict[str, Any]:
    """An explainer's options for an audit. The columns that it groups by must be kept."""
    names = [*listed(options.get("keep")), *listed(asked["by"]), *listed(asked["truth"])]
    given = {name: value for name, value in asked.items() if value is not None}
    return {**options, **given, "audit": True, "keep": list(dict.fromkeys(names)) or None}


class Audit(Report):
    """A summary, with the `rows` behind it: save those to group them anew, or to compare them.

    A text's own values are rough. Only their means over many texts are precise.
    """

    def __init__(self, rows: Explanation, options: Options) -> None:
        names = ("by", "truth", "terms", "fdr", "margin", "level")
        super().__init__(
            rows._records, rows._numbers, summary=True, **{n: options.get(n) for n in names}
        )
        self.rows = rows
        self._checked()


class _Sides(Records):
    """Two results, as the library's writer takes them to compare: each after a None."""

    def __init__(self, before: Explanation, after: Explanation) -> None:
        super().__init__([])
        self._sides = before, after

    def _batches(self, numbers: Numbers | None, respelt: bool = False) -> Iterator[Any]:
        for side in self._sides:
            yield None
            yield from side._records._batches(side._numbers, respelt)


def _rows_of(results: Any) -> Explanation:
    rows = load(results) if is_path(results) else getattr(results, "rows", results)
    if not isinstance(rows, Explanation):
        raise TypeError(
            f"{type(results).__name__} holds no rows to compare; give an Explanation, an Audit or "
            "a results file"
        )
    return rows


def compare(
    before: Explanation | Audit | str | os.PathLike[str],
    after: Explanation | Audit | str | os.PathLike[str],
    *,
    by: Any = None,
    truth: str | None = None,
    terms: Any = None,
    fdr: float | None = None,
    margin: float | None = None,
    level: float | None = None,
) -> Report:
    """Which words' or columns' effects changed beyond noise, as `shapwise compare` says."""
    sides = _Sides(_rows_of(before), _rows_of(after))
    options = {"by": by, "truth": truth, "terms": terms, "fdr": fdr, "margin": margin}
    return Report(sides, summary=True, level=level, **options)._checked()
