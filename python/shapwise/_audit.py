"""Summaries of many rows, with their tests: of one set of results, or of the change between two."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from typing import Any

import numpy as np

from . import _tables as tables
from ._explanation import Explanation, load
from ._options import Options, is_path, listed
from ._records import Numbers, Records, Report


def auditing(options: Options, asked: Options) -> dict[str, Any]:
    """An explainer's options for an audit. The columns that it groups by must be kept."""
    names = [*listed(options.get("keep")), *listed(asked["by"])]
    given = {name: value for name, value in asked.items() if value is not None}
    return {**options, **given, "audit": True, "keep": list(dict.fromkeys(names)) or None}


def with_truth(options: Options, column: str | None) -> dict[str, Any]:
    """The same options with a column of true labels, which must be kept too."""
    if column is None:
        return dict(options)
    if not isinstance(column, str):
        raise TypeError("here truth is a column's name; give the labels themselves to loss()")
    kept = dict.fromkeys([*listed(options.get("keep")), column])
    return {**options, "truth": column, "keep": list(kept)}


def kept_with_labels(inputs: Any, options: Options, labels: Any) -> tuple[str, list[str]]:
    """For true labels that come apart from the rows: a name for them, and each row's kept cells."""
    if is_path(inputs):
        raise TypeError("the true labels of a file are one of its columns; give truth as its name")
    count = inputs.shape[0] if hasattr(inputs, "shape") else len(inputs)
    tables.refuse_other_order(inputs, labels, "truth")
    cells = np.asarray(labels, object)
    if cells.shape not in ((count,), (count, 1)):
        raise ValueError(
            f"truth has the shape {cells.shape}, for {count} rows; give one label for each row"
        )
    names = listed(options.get("keep"))
    table = tables.as_pandas(inputs) if names else None
    columns = {str(name): tables.kept_column(table, name).to_list() for name in names}
    name = getattr(labels, "name", None)
    name = name if name and isinstance(name, str) and name not in columns else "truth"
    while name in columns:
        name += "_"
    columns[name] = cells.ravel().tolist()
    encoder = json.JSONEncoder(default=tables.exact_cell)
    return name, [
        encoder.encode(dict(zip(columns, map(tables.exact_cell, row), strict=True)))
        for row in zip(*columns.values(), strict=True)
    ]


class Audit(Report):
    """A summary, with the `rows` behind it: save those to group them anew, or to compare them.

    A text's own values are rough. Only their means over many texts are precise.
    """

    def __init__(self, rows: Explanation, options: Options) -> None:
        names = ("by", "truth", "loss", "terms", "fdr", "margin", "level")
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
    drift: bool = False,
    by: Any = None,
    truth: str | None = None,
    terms: Any = None,
    fdr: float | None = None,
    margin: float | None = None,
    level: float | None = None,
) -> Report:
    """Which words' or columns' effects changed beyond noise, as `shapwise compare` says.

    With `drift`, they are one model's results on two tables, as for `Explainer.drift`.
    """
    sides = _Sides(_rows_of(before), _rows_of(after))
    options = {"by": by, "truth": truth, "terms": terms, "fdr": fdr, "margin": margin}
    return Report(sides, summary=True, level=level, drift=drift or None, **options)._checked()
