"""A function's masked rows, built from the user's own cells.

The library mixes float64 keys, and each key stands for one cell of the rows or of the background.
It depends on the cell alone, since it seeds the row's sampling. It is the number itself where that
is exact; a NaN for each kind of missing cell; a label's code; or else a hash.
"""

from __future__ import annotations

import contextlib
import hashlib
import pickle
import sys
from collections.abc import Callable, Iterator, Sequence
from numbers import Real
from typing import Any

import numpy as np

from .. import _tables as tables
from .._cells import FIRST_HASH
from .._records import Floats
from .._tables import is_frame, is_missing

_NANS = (np.array(np.nan).view(np.int64) + np.arange(1, 4)).view(float).tolist()
_MISSING_KEYS = dict(zip(("NoneType", "NAType", "NaTType"), _NANS, strict=True))


def _identity(cell: Any) -> bytes:
    cell = cell.item() if isinstance(cell, np.number | np.bool_ | np.str_) else cell
    try:
        return pickle.dumps(cell, 5)
    except (pickle.PicklingError, TypeError, AttributeError):
        return repr(cell).encode(errors="replace")


def _is_number(cell: Any) -> bool:
    return isinstance(cell, Real) and not isinstance(cell, bool)


def _is_exact(cell: Any) -> bool:
    is_small = _is_number(cell) and abs(cell) < 2**53
    return isinstance(cell, float | np.float32) or bool(is_small and float(cell) == cell)


def kind_of(column: Any) -> str:
    """NumPy's letter for the column's type; "O" if it has none."""
    dtype = column.dtype
    if not tables.is_wrapped(column):
        return str(dtype.kind).replace("u", "i")
    kinds = {"b": dtype.is_boolean(), "i": dtype.is_integer(), "f": dtype.is_float()}
    return next((kind for kind, fits in kinds.items() if fits), "O")


def _levels(column: Any, stored: Sequence[str] | None) -> list[Any]:
    """A background column's labelled cells, by code: none if it holds numbers."""
    if stored is None and tables.holds_numbers(column):
        return []
    levels = tables.categories_of(column)
    if levels is None:
        present = (cell for cell in tables.cells_of(column) if not is_missing(cell))
        levels = list({c if type(c) is str else _identity(c): c for c in present}.values())
        if stored is None and all(map(_is_number, levels)):
            return []
        try:
            levels.sort()
        except (TypeError, ValueError):
            levels.sort(key=str)
    by_label = {tables.text_of(level): level for level in levels}
    return levels if stored is None else [by_label.get(label, label) for label in stored]


class Column:
    """One of the background's columns. `stored` imposes the order of its labels."""

    def __init__(self, cells: Any, stored: Sequence[str] | None = None) -> None:
        self.cells = cells
        self.levels = _levels(cells, stored)
        self._codes = {_identity(level): float(code) for code, level in enumerate(self.levels)}
        self.keys = self.keys_of(cells)

    def keys_of(self, column: Any, salt: bytes = b"") -> Floats:
        """With a `salt`, they differ from the background's even for equal cells."""
        if self.levels or salt or not tables.holds_numbers(column):
            cells = tables.cells_of(column)
            texts = {text: self._key(text, salt) for text in {c for c in cells if type(c) is str}}
            return np.array([texts[c] if type(c) is str else self._key(c, salt) for c in cells])
        keys = tables.numbers_of(column)
        if len(odd := np.flatnonzero(~(np.abs(keys) < 2**53))):
            cells = tables.cells_of(column)
            keys[odd] = [self._key(cells[row], salt) for row in odd]
        return keys

    def _key(self, cell: Any, salt: bytes) -> float:
        if is_missing(cell):
            return float(_MISSING_KEYS.get(type(cell).__name__, np.nan))
        if not (self.levels or salt) and _is_exact(cell):
            return float(cell)
        identity = _identity(cell) + salt
        if identity in self._codes:
            return self._codes[identity]
        digest = hashlib.blake2b(identity, digest_size=6).digest()
        return FIRST_HASH + 256 * int.from_bytes(digest, "little")

    def pool_of(self, keys: Floats) -> Pool:
        """For keys that come without their cells: numbers, or the codes of labels."""
        distinct = np.unique(keys.view(np.int64)).view(float)
        cells = distinct.tolist()
        if self.levels:
            cells = [self.levels[int(c)] if c < len(self.levels) else np.nan for c in cells]
        return Pool(self, self.like(cells), distinct)

    def is_like(self, column: Any) -> bool:
        """Whether `column` has a type of its own that the function can be given."""
        if type(tables.unwrapped(column)) is not type(tables.unwrapped(self.cells)):
            return False
        if tables.holds_numbers(self.cells):
            return tables.holds_numbers(column)
        return tables.is_wrapped(column) or self.cells.dtype == object or column.dtype != object

    def like(self, cells: list[Any]) -> Any:
        """Loose cells as a column of the background's library, and of its type if they fit it."""
        own, kind = self.cells, kind_of(self.cells)
        present = [cell for cell in cells if not is_missing(cell)]
        numbers = kind in "bif" and all(isinstance(cell, Real | np.bool_) for cell in present)
        if numbers:
            whole = kind != "f" and all(cell % 1 == 0 for cell in present)
            truths = all(isinstance(c, bool) or (kind == "b" and c in (0, 1)) for c in present)
            cast = bool if truths and (present or kind == "b") else int if whole else float
            cells = [None if is_missing(cell) else cast(cell) for cell in cells]
        if tables.is_wrapped(own):
            import narwhals

            cells = [None if is_missing(cell) else cell for cell in cells]
            return narwhals.new_series(own.name, cells, backend=own.implementation)
        if numbers and isinstance(own.dtype, np.dtype):
            column = np.array(cells, float if len(present) < len(cells) else None)
        else:
            column = np.fromiter(cells, object, len(cells))
        if isinstance(own, np.ndarray):
            return column
        series = type(own)(column, dtype=column.dtype)
        return series if own.dtype == object else _typed(series, own.dtype, numbers)


def _typed(series: Any, dtype: Any, numbers: bool) -> Any:
    if numbers and series.dtype == object:  # beside one of pandas' types that can be missing
        return series.convert_dtypes() if series.notna().any() else series.astype(dtype)
    return series.infer_objects()


def _join_categories(own: Any, other: Any) -> Any:
    """The background's categories and then any new ones, unless the rows' include them all."""
    pd, known = sys.modules["pandas"], own.cat.categories
    theirs = tables.categories_of(other)
    if theirs is not None and own.cat.ordered and other.cat.ordered and theirs != list(known):
        return None
    if theirs is not None and set(theirs) > set(known) and not own.cat.ordered:
        dtype = other.dtype
    else:
        new = sorted(set(other.dropna()) - set(known), key=str)
        dtype = pd.CategoricalDtype([*known, *new], own.cat.ordered) if new else own.dtype
    codes = [dtype.categories.get_indexer(part.astype(object)) for part in (own, other)]
    return pd.Series(pd.Categorical.from_codes(np.concatenate(codes), dtype=dtype))


def _join_pandas(own: Any, other: Any) -> Any:
    pd = sys.modules["pandas"]
    if tables.categories_of(own) is not None:
        return _join_categories(own, other)
    texts = [pd.api.types.is_string_dtype(part.astype(object).dropna()) for part in (own, other)]
    if own.dtype != object and other.dtype != own.dtype and (texts[1] or other.isna().all()):
        with contextlib.suppress(TypeError, ValueError):  # such as dates, typed as text
            other = other.astype(own.dtype) if kind_of(own) not in "bi" else other
    if kind_of(own) in "mM" and own.dtype != other.dtype:  # a count of ticks depends on the unit
        return None
    joined = pd.concat([own, other], ignore_index=True)
    return joined if joined.dtype != object or own.dtype == object or all(texts) else None


def _join_wrapped(own: Any, other: Any) -> Any:
    import narwhals as nw

    if own.dtype != other.dtype and {kind_of(own), kind_of(other)} <= {"i", "f"}:
        wide = nw.Int64 if kind_of(own) == kind_of(other) == "i" else nw.Float64
        own, other = own.cast(wide), other.cast(wide)
    elif own.dtype != other.dtype and (other.dtype == nw.String or other.is_null().all()):
        with contextlib.suppress(Exception):  # each library has its own for a label that is new
            other = other.cast(own.dtype)
    if own.dtype != other.dtype:
        return None
    try:
        return nw.concat([own.to_frame(), other.alias(own.name).to_frame()])[own.name]
    except Exception:  # types that differ in what narwhals does not show
        return None


def _join(own: Any, other: Any) -> Any:
    """Both columns as one; None if no type holds the cells of both as they are."""
    kinds = {kind_of(own), kind_of(other)}
    numbers = kinds <= {"b", "i", "f"}
    integers = (tables.numbers_of(part) for part in (own, other) if kind_of(part) == "i")
    huge = numbers and own.dtype != other.dtype and any(map(tables.has_huge, integers))
    if isinstance(own, np.ndarray):
        alike = (numbers or len(kinds) == 1) and not huge
        return np.concatenate([own, other], dtype=None if alike else object)
    if huge or (numbers and len(kinds) > 1 and "b" in kinds):
        return None
    return _join_wrapped(own, other) if tables.is_wrapped(own) else _join_pandas(own, other)


class Pool:
    """One column's cells, of the background and of a batch of rows, by key."""

    def __init__(self, own: Column, other: Any, keys: Floats | None = None) -> None:
        self._count = len(own.keys)
        self._joined = _join(own.cells, other)
        self._parts = own.cells, other
        self.is_apart = self._joined is None
        self.cells = (
            other if self._joined is None else _take(self._joined, slice(self._count, None))
        )
        if keys is None:
            equal = {kind_of(own.cells), kind_of(other)} <= {"i", "f"}
            keys = own.keys_of(self.cells, b"row" if self.is_apart and not equal else b"")
        self.keys = keys
        bits = np.concatenate([own.keys, keys]).view(np.int64)
        self._bits, self._places = np.unique(bits, return_index=True)

    def find(self, keys: Floats) -> tables.Positions:
        bits = keys.view(np.int64)
        found = np.searchsorted(self._bits, bits).clip(max=len(self._bits) - 1)
        if (lost := self._bits[found] != bits).any():  # trees beside it have one kind of NaN
            found[lost] = np.flatnonzero(np.isnan(self._bits.view(float)))[0]
        return np.asarray(self._places[found])

    def is_from_rows(self, places: tables.Positions) -> Any:
        return places >= self._count

    def take(self, places: tables.Positions) -> Any:
        """Where the types are apart, all the places must lie on one side."""
        if self._joined is not None:
            return _take(self._joined, places)
        side = int(places[0] >= self._count)
        return _take(self._parts[side], places - side * self._count)


def _take(column: Any, places: Any) -> Any:
    if isinstance(column, np.ndarray) or tables.is_wrapped(column):
        return column[places]
    return type(column)(column.array[places], dtype=column.dtype, copy=False)


def _table(like: Any, columns: list[Any]) -> Any:
    if is_frame(like):
        return type(like)(dict(enumerate(columns)), copy=False).set_axis(like.columns, axis=1)
    if tables.is_wrapped(like):
        import narwhals

        frames = [c.alias(name).to_frame() for name, c in zip(like.columns, columns, strict=True)]
        return narwhals.concat(frames, how="horizontal").to_native()
    alike = len({column.dtype for column in columns}) == 1
    exact = all(tables.holds_numbers(c) and not tables.has_huge(c) for c in columns)
    return np.stack(columns, axis=1, dtype=None if alike or exact else object)


def pooled_rows(like: Any, pools: list[Pool], keys: Floats) -> Iterator[tuple[Any, Any]]:
    """The rows that the keys stand for, with their positions.

    Where a column has two types, such as two time zones, rows come in groups that agree on it.
    """
    places = [pool.find(column) for pool, column in zip(pools, keys.T, strict=True)]
    sides = [pool.is_from_rows(at) for pool, at in zip(pools, places, strict=True) if pool.is_apart]
    groups: list[Any] = [slice(None)]
    if sides:
        numbers = np.unique(np.column_stack(sides), axis=0, return_inverse=True)[1].ravel()
        groups = [np.flatnonzero(numbers == number) for number in range(numbers.max() + 1)]
    for rows in groups:
        yield rows, _table(like, [p.take(at[rows]) for p, at in zip(pools, places, strict=True)])


def container(background: Any, rows: Any) -> Callable[[Any], Any]:
    """What turns an array into the background's kind of table, if that is another."""
    if tables.is_sparse(background):
        return type(background)
    if not tables.is_tensor(background):
        return lambda table: table
    torch = sys.modules["torch"]
    dtype = background.dtype if background.is_floating_point() else None
    if tables.is_tensor(rows):
        dtype = torch.promote_types(background.dtype, rows.dtype)
    return lambda table: torch.as_tensor(table, dtype=dtype, device=background.device)
