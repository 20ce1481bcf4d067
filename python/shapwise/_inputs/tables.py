"""Arrays, sparse rows and data frames as a table model's cells."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .._records import Floats
from .frames import as_pandas, is_frame, is_instance

MISSING = frozenset(["", "?", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "\\n"])

# By row: a label that the model has not seen, or what is wrong with the cell.
Notes = dict[int, str | ValueError]


def is_sparse(value: Any) -> bool:
    return "scipy.sparse" in sys.modules and bool(sys.modules["scipy.sparse"].issparse(value))


def as_table(inputs: Any) -> Any:
    """A data frame, a CSR matrix or a two-dimensional array. A flat input is one row."""
    if not isinstance(inputs, np.ndarray):
        inputs = as_pandas(inputs)
        if is_frame(inputs):
            return inputs
        if is_sparse(inputs):
            return (inputs.reshape(1, -1) if inputs.ndim == 1 else inputs).tocsr()
        if is_instance(inputs, "pandas", "Series"):
            return inputs.to_frame().T.infer_objects()
        if isinstance(inputs, Mapping) or (
            isinstance(inputs, Sequence) and inputs and isinstance(inputs[0], Mapping)
        ):
            return _frame_of_dicts(inputs)
        array = np.asarray(inputs)
        inputs = np.array(inputs, object) if array.dtype.kind == "U" else array
    elif isinstance(inputs, np.ma.MaskedArray):
        inputs = np.ma.filled(inputs.astype(float), np.nan)
    if inputs.ndim not in (1, 2):
        raise ValueError(f"rows must have one or two dimensions, not the shape {inputs.shape}")
    return inputs if inputs.ndim == 2 else inputs[None]


def _frame_of_dicts(inputs: Any) -> Any:
    import pandas as pd

    for row, cells in enumerate(inputs if isinstance(inputs, Sequence) else ()):
        if cells.keys() != inputs[0].keys():
            odd = sorted(map(str, cells.keys() ^ inputs[0].keys()))
            raise ValueError(f"rows 0 and {row} differ in {odd}; give None for a missing cell")
    one_row = isinstance(inputs, Mapping) and all(np.ndim(cell) == 0 for cell in inputs.values())
    return pd.DataFrame([inputs] if one_row else inputs)


def take_rows(table: Any, rows: Any) -> Any:
    return table.iloc[rows] if is_frame(table) else table[rows]


def column_of(table: Any, position: int) -> Any:
    return table.iloc[:, position] if is_frame(table) else table[:, position]


def densify(matrix: Any, absent: float) -> Floats:
    """A stored zero stays a zero, whatever an absent entry means."""
    entries = matrix.tocoo(copy=True)
    entries.sum_duplicates()
    cells = np.full(matrix.shape, absent)
    cells[entries.row, entries.col] = entries.data
    return cells


def holds_numbers(column: Any) -> bool:
    return getattr(column.dtype, "kind", "O") in "biuf"


def all_plain_numbers(frame: Any) -> bool:
    """Whether each column has one of NumPy's number types, so that all convert at once."""
    return all(
        isinstance(kind, np.dtype) and kind.kind in "biuf" for kind in set(frame.dtypes.array)
    )


def marker_numbers(markers: Sequence[str], dtype: Any) -> list[float]:
    """The markers that are numbers, as a column of this type holds them: float32 rounds -99.9."""
    held = dtype.type if dtype.kind == "f" else float
    numbers = []
    for marker in markers:
        with contextlib.suppress(ValueError):
            numbers.append(float(held(marker)))
    return numbers


def distinct(column: Any) -> tuple[list[Any], np.ndarray[Any, Any]]:
    """A column's distinct cells, and each row's position among them; -1 where it is missing."""
    if "pandas" in sys.modules:
        positions, cells = sys.modules["pandas"].factorize(column)
        return list(cells), positions
    seen: dict[Any, int] = {}
    places = [-1 if c is None or c != c else seen.setdefault(c, len(seen)) for c in column.tolist()]
    return list(seen), np.array(places, int)


def numbers_of(column: Any, name: str, missing: Sequence[str] = ()) -> tuple[Floats, Notes]:
    """A column that must hold numbers, though it may spell them as text; and its bad cells."""
    if holds_numbers(column):
        if isinstance(column, np.ndarray):
            return column.astype(float), {}
        return np.asarray(column.to_numpy(float, na_value=np.nan)), {}
    cells, positions = distinct(column)
    numbers = np.full(len(cells) + 1, np.nan)
    faults = {}
    for i, cell in enumerate(cells):
        if str(cell).strip().lower() in MISSING or str(cell) in missing:
            continue
        try:
            numbers[i] = float(cell)
        except (TypeError, ValueError, OverflowError):
            faults[i] = ValueError(
                f"column {name!r}: {cell!r:.40} is not a number; encode it as for training, or "
                "name it in missing="
            )
    bad_rows = np.flatnonzero(np.isin(positions, list(faults))).tolist()
    return np.asarray(numbers[positions]), {row: faults[positions[row]] for row in bad_rows}
