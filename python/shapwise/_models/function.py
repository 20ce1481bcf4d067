"""Any estimator, or a function of table rows."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from .. import _native
from .._inputs import tables
from .._inputs.frames import is_frame
from .._options import is_path
from .._records import Floats
from .scores import as_scores, function_of, interpret, name_of
from .table import TableModel

_ROWS_PROBED = 16


class _Column:
    """Carries a column through the library as numbers, and back in its own type."""

    def __init__(self, sample: Any) -> None:
        self.dtype = sample.dtype
        self.numeric = tables.holds_numbers(sample) and not _has_huge_integers(sample)
        cells = [] if self.numeric else tables.distinct(sample)[0]
        self.labels = tuple(map(str, cells))
        self._codes = {cell: float(code) for code, cell in enumerate(cells)}
        self._cells = dict(enumerate(cells))

    def code(self, cell: Any) -> float:
        if cell not in self._codes:
            # From its content, so that a row's result does not depend on the rows before it.
            digest = hashlib.blake2b(repr(cell).encode(), digest_size=6).digest()
            code = len(self.labels) + int.from_bytes(digest, "little")
            self._cells[code] = cell
            self._codes[cell] = float(code)
        return self._codes[cell]

    def restore(self, numbers: Floats) -> np.ndarray[Any, Any]:
        if self.numeric:
            return numbers
        codes, positions = np.unique(numbers, return_inverse=True)
        cells = (np.nan if np.isnan(code) else self._cells[int(code)] for code in codes)
        return np.fromiter(cells, object, len(codes))[positions]

    def series(self, numbers: Floats) -> Any:
        import pandas as pd

        cells, dtype = self.restore(numbers), self.dtype
        if isinstance(dtype, pd.CategoricalDtype):
            new = [cell for cell in self._cells.values() if cell not in dtype.categories]
            dtype = pd.CategoricalDtype([*dtype.categories, *new], dtype.ordered) if new else dtype
        elif self.numeric and not _fits(numbers, dtype):
            dtype = float
        return pd.Series(cells).astype(dtype)


def _has_huge_integers(column: Any) -> bool:
    return column.dtype.kind in "iu" and bool((abs(column) > 2**53).any())


def _fits(numbers: Floats, dtype: Any) -> bool:
    """Whether the numbers survive a cast; rows to explain may hold what the background did not."""
    if dtype.kind == "f":
        return True
    if not isinstance(dtype, np.dtype):  # pandas' types that can be missing
        numbers, dtype = numbers[~np.isnan(numbers)], dtype.numpy_dtype
    with np.errstate(invalid="ignore"):
        return bool((numbers.astype(dtype) == numbers).all())


class _Caller:
    """Calls the user's function with rows in the form of the sample."""

    def __init__(self, function: Callable[[Any], Any], sample: Any) -> None:
        self._function = function
        self._empty = tables.take_rows(sample, slice(0))
        dense = sample[:1].toarray() if tables.is_sparse(sample) else sample
        self.columns = [_Column(tables.column_of(dense, j)) for j in range(sample.shape[1])]
        self.shape: tuple[int, ...] = ()

    def _table(self, cells: Floats) -> Any:
        like, columns = self._empty, zip(self.columns, cells.T, strict=True)
        if is_frame(like):
            frame = type(like)({j: c.series(numbers) for j, (c, numbers) in enumerate(columns)})
            return frame.set_axis(like.columns, axis=1)
        if not all(column.numeric for column in self.columns):
            return np.column_stack([c.restore(numbers).astype(object) for c, numbers in columns])
        cells = cells.astype(like.dtype, copy=False) if _fits(cells, like.dtype) else cells
        return type(like)(cells) if tables.is_sparse(like) else cells

    def __call__(self, raw: bytearray) -> Floats:
        cells = np.frombuffer(raw).reshape(-1, len(self.columns))
        scores = as_scores(self._function(self._table(cells)), len(cells))
        if scores.shape[1:] != self.shape:
            raise ValueError(f"the function gave {scores.shape[1:]} for a row, then {self.shape}")
        return scores


class FunctionModel(TableModel):
    needs_sample = True

    def __init__(self, model: Any, sample: Any, options: Mapping[str, Any]) -> None:
        function, name = function_of(model), options.get("model_name") or name_of(model)
        if sample is None or is_path(sample):
            raise ValueError(
                f"{name} is explained by calling it, which needs a background: an array or data "
                "frame of rows that stand in for absent cells"
            )
        sample = tables.as_table(sample)
        if sample.shape[0] == 0:
            raise ValueError("the background is empty; give it at least one row")
        probe = tables.take_rows(sample, slice(_ROWS_PROBED))
        answer = function(probe.copy())
        scores = as_scores(answer, probe.shape[0])
        outputs, probabilities = interpret(function, answer, probe.shape[0], options)
        self._caller = _Caller(function, sample)
        self._caller.shape = scores.shape[1:]
        handle = _native.table_function(
            name,
            tuple(map(str, sample.columns)) if is_frame(sample) else None,
            tuple(column.labels for column in self._caller.columns),
            outputs,
            scores.shape[1] if scores.ndim == 3 else 1,
            probabilities,
            self._caller,
        )
        super().__init__(handle, model)

    def select(self, table: Any) -> Any:
        if tables.is_sparse(table) and (table.data == 0).any():
            raise ValueError(
                "the sparse rows store zeros, which the function would get as absent entries; "
                "call eliminate_zeros() if they mean the same, or give dense rows"
            )
        return super().select(table)

    def is_encoded(self, array: np.ndarray[Any, Any]) -> bool:
        return tables.holds_numbers(array) and not self.labels

    def encode(self, j: int, column: Any, markers: list[str]) -> tuple[Floats, tables.Notes]:
        carrier = self._caller.columns[j]
        if carrier.numeric:
            return tables.numbers_of(column, self.columns[j], markers)
        cells, positions = tables.distinct(column)
        known = [np.nan if str(cell) in markers else carrier.code(cell) for cell in cells]
        codes = np.array([*known, np.nan])[positions]
        unseen = np.flatnonzero(codes >= len(carrier.labels)).tolist()
        return codes, {row: str(cells[positions[row]]) for row in unseen}
