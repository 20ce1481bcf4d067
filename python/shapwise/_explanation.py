"""The explanations of many rows."""

from __future__ import annotations

import os
from collections.abc import Iterator
from functools import cached_property
from typing import Any, overload

import numpy as np

from . import _export
from ._records import Field, Floats, Header, Numbers, Records
from ._report import Report
from ._row import Row

_ROWS_PRINTED = 5


def _group_by_row(headers: list[Header]) -> Numbers:
    """Record numbers, [rows, outputs]. A bad row repeats its one record."""
    rows: list[list[int]] = []
    for number, header in enumerate(headers):
        first = headers[rows[-1][0]] if rows else None
        same_row = first and (first.row, first.text) == (header.row, header.text)
        same_row = same_row and not (header.error or headers[rows[-1][0]].error)
        if same_row and all(headers[n].output != header.output for n in rows[-1]):
            rows[-1].append(number)
        else:
            rows.append([number])
    widths = {len(row) for row in rows if not headers[row[0]].error} or {1}
    if len(widths) > 1:  # files joined by hand: each line stands alone
        return np.arange(len(headers))[:, None]
    width = widths.pop()
    return np.array([(row * width)[:width] for row in rows], np.int64).reshape(-1, width)


class Explanation:
    """Arrays are rows by features, with a last axis of outputs only if there are several.

    For texts, whose lengths differ, each is a list with an array for each row. A bad row has NaN
    or an empty array, and its reason in `errors`. Index it for a `Row`, or slice it.
    """

    def __init__(self, records: Records, grid: Numbers | None = None, width: int = 0) -> None:
        self._records = records
        self._width = width  # if not 0: all records, no bad row, and this many outputs for each
        if grid is not None:
            self._grid = grid

    @cached_property
    def _grid(self) -> Numbers:
        if self._width:
            return np.arange(self._records.count).reshape(-1, self._width)
        return _group_by_row(self._records.headers)

    @cached_property
    def _numbers(self) -> Numbers:
        return np.asarray(self._grid[np.diff(self._grid, axis=1, prepend=-1) != 0])

    @cached_property
    def _headers(self) -> list[Header]:
        return [self._records.headers[number] for number in self._grid[:, 0]]

    def __len__(self) -> int:
        return len(self._grid)

    def __iter__(self) -> Iterator[Row]:
        return (self[row] for row in range(len(self)))

    @overload
    def __getitem__(self, key: int) -> Row: ...
    @overload
    def __getitem__(self, key: slice | list[int] | np.ndarray[Any, Any]) -> Explanation: ...
    def __getitem__(self, key: Any) -> Row | Explanation:
        if isinstance(key, tuple):
            raise TypeError("index rows only; use .values[...] or .for_output() for the rest")
        grid = self._grid[key]
        if grid.ndim == 1:
            return Row(self._records, np.unique(grid))
        return Explanation(self._records, grid)

    @property
    def lines(self) -> list[dict[str, Any]]:
        """The rows as a result file holds them: a dict for each row and output."""
        return self._records.lines(self._numbers)

    @property
    def is_text(self) -> bool:
        return self._records.n_texts > 0

    @cached_property
    def values(self) -> Any:
        return self._by_feature(Field.VALUES)

    @cached_property
    def se(self) -> Any:
        """Standard errors; None where the method gives none."""
        return self._by_feature(Field.SE)

    @cached_property
    def low(self) -> Any:
        """The intervals' lower ends; None without intervals."""
        return self._by_feature(Field.LOW)

    @cached_property
    def high(self) -> Any:
        return self._by_feature(Field.HIGH)

    @cached_property
    def data(self) -> Floats | None:
        """A table's cells, rows by features, with categories as codes; None for texts."""
        cells = None if self.is_text else self._by_feature(Field.DATA)
        return cells if cells is None or cells.ndim == 2 else cells[..., 0]

    @cached_property
    def base_values(self) -> Floats:
        return self._by_row(Field.BASE)

    @cached_property
    def predictions(self) -> Floats:
        return self._by_row(Field.PREDICTION)

    @cached_property
    def feature_names(self) -> list[Any]:
        """A table's columns, or each text's list of words."""
        if self.is_text:
            return [row.feature_names for row in self]
        return self._first_good.feature_names if self._first_good else []

    @cached_property
    def outputs(self) -> list[Any]:
        """The label explained for each row or, with several targets, the last axis's labels."""
        if self._grid.shape[1] == 1:
            return [header.output for header in self._headers]
        return self._first_good.outputs if self._first_good else []

    @property
    def scale(self) -> str | None:
        return self._first_good.scale if self._first_good else None

    @property
    def interval(self) -> dict[str, Any] | None:
        """The intervals' kind and level."""
        return self._first_good.interval if self._first_good else None

    @property
    def errors(self) -> dict[int, str]:
        """Why each bad row has no values, by its index in the input."""
        return {header.row: header.error for header in self._headers if header.error}

    @cached_property
    def interaction_values(self) -> Any:
        """Each row's pairs as [from, to], whole in both places for a symmetric index.

        The diagonal, and pairs that `top_pairs` left out, are NaN.
        """
        if self.is_text:
            rows = zip(self._grid, self._headers, strict=True)
            return [self._records.pair_matrices(r[None], first.n_features)[0] for r, first in rows]
        size = self.values.shape[1] if len(self) else 0
        return self._records.pair_matrices(self._grid, size)

    def for_output(self, label: object) -> Explanation:
        """The rows that explain this output, and that output alone."""
        found = np.array([h.output == str(label) for h in self._records.headers], bool)[self._grid]
        if not found.any():
            raise KeyError(f"no row explains {label!r}")
        rows = np.flatnonzero(found.any(axis=1))
        return Explanation(self._records, self._grid[rows, found[rows].argmax(axis=1), None])

    def summary(self) -> Report:
        """Each feature's or word's mean and mean absolute value over the rows, for each output."""
        return Report(self._records, self._numbers, summary=True)

    def to_frame(self) -> Any:
        """A pandas data frame, with a line for each row, output and feature."""
        return _export.to_frame(self.lines)

    def to_shap(self) -> Any:
        """A `shap.Explanation`, for shap's plots."""
        return _export.to_shap(self)

    def save(self, path: str | os.PathLike[str], **options: Any) -> None:
        """Writes JSON Lines, which `load` reads, or the .csv or .html that the extension names."""
        self._records.save(self._numbers, path, **options)

    def __repr__(self) -> str:
        shown = self._records.pretty(self[:_ROWS_PRINTED]._numbers)
        more = len(self) - _ROWS_PRINTED
        return f"{shown}\n\n... and {more} more rows" if more > 0 else shown

    def _repr_html_(self) -> str:
        return self[0]._repr_html_() if len(self) == 1 else self._records.frame(self._numbers, 720)

    @cached_property
    def _first_good(self) -> Row | None:
        return next((row for row in self if not row.error), None)

    def _by_row(self, field: Field) -> Floats:
        joined = self._records.field(field)
        assert joined is not None  # every record has these, if only as NaN
        if self._width == 1:
            return joined
        return joined[self._grid[:, 0] if self._grid.shape[1] == 1 else self._grid]

    def _by_feature(self, field: Field) -> Any:
        joined = self._records.field(field)
        if joined is None:
            return None
        if self._width and not self.is_text:
            array = joined.reshape(self._records.count // self._width, self._width, -1)
            return array[:, 0] if self._width == 1 else array.transpose(0, 2, 1)
        starts, grid = self._records.starts, self._grid
        grid = grid[:, 0] if grid.shape[1] == 1 else grid
        sizes = [header.n_features for header in self._headers]
        if self.is_text:
            pieces = zip(sizes, starts[grid], strict=True)
            return [joined[np.add.outer(np.arange(size), first)] for size, first in pieces]
        if len(set(sizes) - {0}) > 1:
            raise ValueError("these rows have different features; take them one by one")
        good = np.array(sizes, bool)
        array = np.full((*grid.shape, max(sizes, default=0)), np.nan)
        array[good] = joined[np.add.outer(starts[grid[good]], np.arange(array.shape[-1]))]
        return np.moveaxis(array, -1, 1)


def load(path: str | os.PathLike[str]) -> Explanation:
    """Reads explanations that `save` or the command wrote as JSON Lines.

    `Report.load` reads the other kinds of result.
    """
    return Explanation(Records.load(path))
