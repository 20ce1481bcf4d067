"""Results as data frames. Each layout gives plain columns, which pandas or Arrow then takes."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from . import _tables as tables
from ._cells import Cells
from ._options import listed
from ._records import Numbers, Records, Texts

Layout: TypeAlias = Literal["long", "wide"]
Library: TypeAlias = Literal["pandas", "polars", "pyarrow"]

UNLIKE = "these rows have different features; take them one by one"
_INTERVALS = ("se", "low", "high")
_COLUMNAR = [("polars", "DataFrame"), ("pyarrow", "Table"), ("pyarrow", "RecordBatch")]


class Origin(NamedTuple):
    """What results hold of their input, in its own types: a pandas index, and the kept columns.
    Both start at the row numbered `first`."""

    labels: Any = None
    kept: dict[str, Any] | None = None
    first: int = 0

    @classmethod
    def of(cls, inputs: Any, keep: Any, of_texts: bool) -> Origin:
        if of_texts and tables.is_instance(inputs, "pandas", "Series"):
            return cls(_own_index(inputs.index))
        if tables.is_frame(inputs):
            kept = {str(name): tables.kept_column(inputs, name).copy() for name in listed(keep)}
            return cls(_own_index(inputs.index), kept)
        if keep is not None and any(tables.is_instance(inputs, *kind) for kind in _COLUMNAR):
            names = (
                getattr(inputs, "column_names", None) or inputs.columns
            )  # others are refused later
            return cls(
                None, {name: inputs[name] for name in listed(keep) if names.count(name) == 1}
            )
        return cls()


def _own_index(index: Any) -> Any:
    """None for one that only counts the rows."""
    counts = type(index).__name__ == "RangeIndex" and (index.start, index.step) == (0, 1)
    return None if counts and index.name is None else index.copy()


class Flags(NamedTuple):
    codes: Any  # 1, 0, or -1 for a gap


class Whole(NamedTuple):
    numbers: Any  # with NaN for a gap


class Objects(Texts):
    """Dicts: a column for each member in pandas, and JSON in Arrow."""


class Lines(NamedTuple):
    """A table of results, before a library holds it."""

    rows: Numbers  # each line's row of the input
    columns: dict[str, Any]  # arrays, Texts, Cells, Flags, Whole or Objects
    keep: Texts | None  # the records' own kept cells, where no Origin has them
    one_a_row: bool = True


def own_keep(records: Records, numbers: Numbers, origin: Origin) -> Texts | None:
    return records.texts("keep", numbers) if "keep" in records.members and not origin.kept else None


def _heading(records: Records, numbers: Numbers) -> dict[str, Any]:
    return {
        "output": records.texts("output", numbers),
        "prediction": records.floats("prediction", numbers),
        "base": records.floats("base", numbers),
        "scale": records.texts("scale", numbers),
    }


def closing(records: Records, numbers: Numbers) -> dict[str, Any]:
    """Each record's notes as one text, and its error."""
    codes = np.full(len(numbers), -1, np.int32)
    joined: dict[str, int] = {}
    if "notes" in records.members:
        counts, notes = records.integers("n_notes", numbers), records.texts("notes", numbers)
        ends, texts = np.cumsum(counts), notes.tolist()
        for i in np.flatnonzero(counts).tolist():
            text = " ".join(texts[ends[i] - counts[i] : ends[i]])
            codes[i] = joined.setdefault(text, len(joined))
    none = Texts(np.full(len(numbers), -1, np.int32), [])
    errors = records.texts("error", numbers) if "error" in records.members else none
    return {"notes": Texts(codes, list(joined)), "error": errors}


def long_lines(records: Records, numbers: Numbers, origin: Origin, complete: bool) -> Lines:
    """A line for each feature; a record without any, such as a bad row's, gets one line.
    `complete` adds the columns that other rows of the same run could need."""
    sizes = records.integers("n_features", numbers)
    gaps, repeats = np.cumsum(sizes)[sizes == 0], np.maximum(sizes, 1)

    def of_rows(column: Any) -> Any:
        if isinstance(column, Texts):
            return Texts(np.repeat(column.codes, repeats), column.distinct)
        return np.repeat(column, repeats)

    def of_features(member: str) -> Texts:
        codes, distinct = records.texts(member, numbers)
        return Texts(np.insert(codes, gaps, -1), distinct)

    def floats(member: str) -> Any:
        joined = records.floats(member, numbers)
        return np.insert(joined, gaps, np.nan) if len(gaps) else joined

    has = records.members
    if complete:
        own = ("start", "end", "side") if "text" in has else ("data", "labels")
        has = has | {*own, *_INTERVALS, "feature_details", "notes", "error"}
    columns = {name: of_rows(column) for name, column in _heading(records, numbers).items()}
    if "text" in has:
        codes, details = records.texts("details", numbers)
        spans = [own.get("span", {}) for own in details] + [{}]
        task = (records.texts("method", numbers[:1]).distinct or [{}])[0].get("task")
        for end in ("start", "end") if any(spans) or task == "entities" else ():
            places = np.array([span.get(end, np.nan) for span in spans], float)
            columns[f"span_{end}"] = Whole(of_rows(places[codes]))
    columns["additive"] = of_rows(records.floats("additive", numbers) != 0)
    columns["feature"] = of_features("names")
    if "text" in has:
        columns |= {m: Whole(floats(m)) for m in ("start", "end", "side") if m in has}
    if "data" in has:
        columns["data"] = floats("data")
    if "labels" in has:
        columns["data"] = Cells(columns["data"], *of_features("labels"))
    columns["value"] = floats("values")
    columns |= {member: floats(member) for member in _INTERVALS if member in has}
    if "reversed" in has or complete:
        columns["reversed"] = floats("reversed") == 1
    if "feature_details" in has:
        columns["details"] = Objects(*of_features("feature_details"))
    ends = closing(records, numbers)
    columns |= {name: of_rows(ends[name]) for name in (ends if complete else {"error"} & has)}
    keep = own_keep(records, numbers, origin)
    rows = of_rows(records.integers("index", numbers))
    return Lines(rows, columns, keep and of_rows(keep), one_a_row=False)


def wide_lines(records: Records, numbers: Numbers, origin: Origin) -> Lines:
    """A line for each record. Every feature's name has a suffix, so none can clash with another
    column, or be taken for the cell."""
    predicted = "output" not in records.members
    if "text" in records.members and not predicted:
        raise ValueError('texts have different words, and so no columns; use layout="long"')
    sizes = records.integers("n_features", numbers)
    good = numbers[sizes > 0]
    codes, distinct = records.texts("names", good)
    size = int(sizes.max(initial=0))
    if len(codes) != len(good) * size or (size and (codes.reshape(-1, size) != codes[:size]).any()):
        raise ValueError(UNLIKE)
    if len(distinct) < size:
        raise ValueError('two features have one name; use layout="long"')

    def by_feature(member: str) -> Any:
        array = np.full((size, len(numbers)), np.nan)
        array[:, sizes > 0] = records.floats(member, good).reshape(len(good), size).T
        return array

    columns = {} if predicted else _heading(records, numbers)
    suffixes = {"values": "prediction" if predicted else "value"}
    suffixes |= {member: member for member in _INTERVALS if member in records.members}
    for member, suffix in suffixes.items():
        names = (f"{distinct[code]}_{suffix}" for code in codes[:size])
        columns |= zip(names, by_feature(member), strict=True)
    columns |= closing(records, numbers)
    return Lines(records.integers("index", numbers), columns, own_keep(records, numbers, origin))


def _members(objects: list[dict[str, Any]]) -> dict[str, list[Any]]:
    names = dict.fromkeys(name for members in objects for name in members)
    return {name: [members.get(name) for members in objects] for name in names}


def _free(name: str, taken: Iterable[str], prefix: str) -> str:
    while name in taken:
        name = prefix + name
    return name


def _series(cells: list[Any], codes: Any) -> Any:
    """cells[codes], where -1 is a gap. Integers stay exact beside gaps and fractions."""
    import pandas as pd

    cells = [*cells, None] if len(codes) and codes.min() < 0 else cells
    kinds = set(map(type, cells))
    exact = int in kinds and len(kinds) > 1
    exact = exact and any(isinstance(cell, int) and abs(cell) > 2**53 for cell in cells)
    return pd.Series(cells, dtype=object if exact else None).take(codes).reset_index(drop=True)


def _in_pandas(column: Any) -> Any:
    import pandas as pd

    if isinstance(column, Texts):
        return _series(column.distinct, column.codes)
    if isinstance(column, Flags):
        return pd.arrays.BooleanArray(column.codes > 0, column.codes < 0)
    if isinstance(column, Whole):
        return column.numbers if np.isnan(column.numbers).any() else column.numbers.astype(np.int64)
    return column.shown() if isinstance(column, Cells) else column


def _kept_in_pandas(column: Any, rows: Numbers) -> Any:
    import pandas as pd

    if tables.is_instance(column, "polars", "Series"):  # whose own conversion needs pyarrow
        return _series(column.to_list(), rows)
    if not isinstance(column, pd.Series):
        import pyarrow as pa

        column = tables.arrow_to_pandas(pa.table([_kept_in_arrow(column)], ["cells"]))["cells"]
    return column.take(rows).reset_index(drop=True)


def to_pandas(lines: Lines, origin: Origin) -> Any:
    import pandas as pd

    rows = lines.rows - origin.first
    columns = {} if lines.one_a_row else {"index": lines.rows}
    for name, column in lines.columns.items():
        if isinstance(column, Objects):
            members = _members(column.distinct).items()
            columns |= {k: _series(cells, column.codes) for k, cells in members if k not in columns}
        else:
            columns[name] = _in_pandas(column)
    kept = {name: _kept_in_pandas(column, rows) for name, column in (origin.kept or {}).items()}
    if lines.keep:
        members = _members(lines.keep.distinct).items()
        kept = {name: _series(cells, lines.keep.codes) for name, cells in members}
    kept = {_free(name, columns, "keep."): cells for name, cells in kept.items()}
    frame = pd.DataFrame(kept | columns if lines.one_a_row else columns | kept, copy=False)
    if origin.labels is not None:
        labels = origin.labels.take(rows)  # pandas cannot group by a name that a column has too
        frame.index = labels.set_names([None if name in frame else name for name in labels.names])
    elif lines.one_a_row:
        frame.index = pd.Index(lines.rows)
    return frame


def _json_cells(cells: list[Any]) -> Any:
    """Cells of one type keep it, and a mixture becomes text."""
    import pyarrow as pa

    kinds = set(map(type, cells)) - {type(None)}
    if len(kinds) == 1 and kinds <= {int, float, bool}:
        big = int in kinds and any(cell is not None and cell >= 2**63 for cell in cells)
        return pa.array(cells, pa.uint64() if big else None)
    texts = (c if c is None or isinstance(c, str) else json.dumps(c) for c in cells)
    return pa.array(texts, pa.string())


def _taken(cells: Any, codes: Any) -> Any:
    import pyarrow as pa

    return cells.take(pa.array(codes, mask=codes < 0))


def _in_arrow(name: str, column: Any) -> dict[str, Any]:
    """An Arrow column has one type, so a category's label stands beside the cells."""
    import pyarrow as pa

    if isinstance(column, Cells):
        numbers = np.where(column.codes < 0, column.numbers, np.nan)
        labels = Texts(column.codes, column.labels)
        return _in_arrow(name, numbers) | _in_arrow(name.replace("data", "label"), labels)
    if isinstance(column, Objects):
        column = Texts(column.codes, list(map(json.dumps, column.distinct)))
    if isinstance(column, Texts):
        return {name: _taken(pa.array(column.distinct, pa.string()), column.codes)}
    if isinstance(column, Flags):
        return {name: pa.array(column.codes > 0, mask=column.codes < 0)}
    if isinstance(column, Whole):
        return {name: pa.array(column.numbers, pa.int64(), from_pandas=True)}
    return {name: pa.array(column, from_pandas=True)}


def _kept_in_arrow(column: Any) -> Any:
    import pyarrow as pa

    if tables.is_instance(column, "pandas", "Series"):
        try:
            return pa.array(column)
        except (pa.ArrowException, OverflowError):
            return _json_cells(list(map(tables.exact_cell, column.to_list())))
    if hasattr(column, "to_arrow"):
        return column.to_arrow()
    return column.cast(tables.without_views(column.type))


def to_arrow(lines: Lines, origin: Origin) -> Any:
    """A pandas index becomes columns, as Arrow has none."""
    import pyarrow as pa

    columns: dict[str, Any] = {}
    for name, column in lines.columns.items():
        columns |= _in_arrow(name, column)
    own = dict(origin.kept or {})
    for level, name in enumerate(() if origin.labels is None else origin.labels.names):
        unnamed = f"row_label_{level}" if origin.labels.nlevels > 1 else "row_label"
        labels = origin.labels.get_level_values(level).to_series()
        own.setdefault(unnamed if name is None else str(name), labels)
    rows = lines.rows - origin.first
    kept = {name: _kept_in_arrow(column).take(rows) for name, column in own.items()}
    if lines.keep:
        members = _members(lines.keep.distinct).items()
        kept |= {name: _taken(_json_cells(cells), lines.keep.codes) for name, cells in members}
    front = {"index": pa.array(lines.rows)}
    for name, column in kept.items():
        front[_free(name, {*front, *columns}, "keep_")] = column
    return pa.table(front | columns)


def to_library(lines: Lines, origin: Origin, library: Library) -> Any:
    if library == "pandas":
        return to_pandas(lines, origin)
    if library == "pyarrow":
        return to_arrow(lines, origin)
    if library == "polars":
        import polars

        return polars.from_arrow(to_arrow(lines, origin))
    raise ValueError(f"library cannot be {library!r}; choose pandas, polars or pyarrow")
