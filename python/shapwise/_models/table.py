"""A model that takes table rows, matched to its columns by name."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from .. import _native
from .._inputs import tables
from .._inputs.frames import is_frame, keep_columns
from .._options import listed
from .._records import Floats
from .base import Model

# As tables.Notes, by row and column.
Labels = dict[tuple[int, int], str | ValueError]


def labelled_rows(
    cells: Floats, labels: Labels, given: Any, options: Mapping[str, Any]
) -> _native.Rows:
    """The library's rows, with the columns of `given` that the options keep."""
    rows = _native.cell_rows(cells)
    for (row, j), label in reversed(labels.items()):  # a row reports its first bad cell
        if isinstance(label, ValueError):
            _native.set_error(rows, row, str(label))
        else:
            _native.set_label(rows, row, j, label)
    if options.get("keep"):
        keep_columns(rows, given, options["keep"])
    return rows


class TableModel(Model):
    def __init__(self, handle: _native.Model, source: Any) -> None:
        super().__init__(handle, source)
        self.columns: list[str] = self.facts["features"]
        self.labels: dict[str, list[str]] = self.facts["categories"]

    def rows(self, inputs: Any, options: Mapping[str, Any]) -> _native.Rows:
        given = tables.as_table(inputs)
        markers = [str(marker) for marker in listed(options.get("missing"))]
        by_position = is_frame(given) and not self.facts["named_features"]
        spare = by_position and given.shape[1] > len(self.columns)
        table = given.drop(columns=listed(options.get("keep")), errors="ignore") if spare else given
        cells, unseen = self.cells(table, markers)
        return labelled_rows(cells, unseen, given, options)

    def cells(self, given: Any, markers: list[str]) -> tuple[Floats, Labels]:
        """A table's cells, and its unseen labels and bad cells."""
        table = self.select(given)
        unseen: Labels = {}
        if tables.is_sparse(table):
            absent = np.nan if self.facts.get("sparse_absent") == "missing" else 0.0
            cells = tables.densify(table, absent)
        elif isinstance(table, np.ndarray) and self.is_encoded(table):
            cells = np.array(table, float, order="C")
        elif is_frame(table) and not any(self.labels.values()) and tables.all_plain_numbers(table):
            cells = np.array(table.to_numpy(float), order="C")
        else:
            cells = np.empty(table.shape)
            for j in range(len(self.columns)):
                cells[:, j], labels = self.encode(j, tables.column_of(table, j), markers)
                unseen.update({(row, j): label for row, label in labels.items()})
        if markers:
            dtypes = table.dtypes if is_frame(table) else [table.dtype] * len(self.columns)
            for name, dtype, column in zip(self.columns, dtypes, cells.T, strict=True):
                if not self.labels.get(name):
                    column[np.isin(column, tables.marker_numbers(markers, dtype))] = np.nan
        return self.adjust(cells, table), unseen

    def select(self, table: Any) -> Any:
        """The model's columns, in its order."""
        if is_frame(table):
            names = tuple(map(str, table.columns.tolist()))
            found = np.frombuffer(_native.find_columns(self.handle, names), np.uintp).tolist()
            return table if found == list(range(len(names))) else table.iloc[:, found]
        if table.shape[1] != len(self.columns):
            raise ValueError(
                f"the model takes {len(self.columns)} columns, but the rows have {table.shape[1]}; "
                "give them in the model's order, or as a data frame"
            )
        return table

    def is_encoded(self, array: np.ndarray[Any, Any]) -> bool:
        """An array of numbers holds categories as their codes."""
        return tables.holds_numbers(array)

    def adjust(self, cells: Floats, table: Any) -> Floats:
        """A place for what the model's own library does to its input."""
        return cells

    def encode(self, j: int, column: Any, markers: list[str]) -> tuple[Floats, tables.Notes]:
        """Column j's cells, and its unseen labels and bad cells."""
        name = self.columns[j]
        known = set(self.labels.get(name) or ())
        if not known:
            boosted = self.facts.get("library", "").lower() in ("xgboost", "lightgbm")
            as_codes = boosted and name in self.labels  # as these libraries read a category
            if as_codes and str(column.dtype) == "category":
                return np.where(column.cat.codes < 0, np.nan, column.cat.codes), {}
            return tables.numbers_of(column, name, markers)
        cells, positions = tables.distinct(column)
        codes = np.full(len(cells) + 1, np.nan)
        unseen: tables.Notes = {}
        for i, label in enumerate(map(str, cells)):
            if label in known or label not in markers:
                codes[i] = _native.encode_label(self.handle, j, label)
                if label not in known and not codes[i] < len(known):
                    unseen.update(dict.fromkeys(np.flatnonzero(positions == i).tolist(), label))
        return codes[positions], unseen
