"""Arrays, tensors, sparse rows and data frames, read column by column.

A table is a NumPy array, a tensor, a CSR matrix, a pandas frame, or a narwhals frame around one of
polars or pyarrow. A column is a flat NumPy array, or a series of pandas or narwhals.
"""

from __future__ import annotations

import contextlib
import json
import math
import sys
from collections.abc import Iterator, Mapping, Sequence, ValuesView
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._options import listed
from ._records import Floats

Positions: TypeAlias = NDArray[np.int64]

# scikit-learn learns None as a category, which is neither a missing cell nor the word.
NONE_LABEL = "<None>"

# Set in a frame's attrs if its kept columns reach the output apart from the records.
CARRIED = "shapwise.carried"

# Things that hold rows but cannot give them back, by package and class, with the remedy.
_REMEDIES = {
    ("xgboost", "DMatrix"): "give the array or data frame that it was made from",
    ("lightgbm", "Dataset"): "give the array or data frame that it was made from",
    ("catboost", "Pool"): "give the array or data frame that it was made from",
    ("shap", "DenseData"): "a background has no weights, so give shap.sample(rows) for shap.kmeans",
    ("shap", "Masker"): "give this masker's rows as the background",
    ("shap", "Explanation"): "give its data",
    ("dask", "DataFrame"): "use shapwise.dask.explain, or compute() it",
    ("pyspark", "DataFrame"): "use shapwise.spark.explain, or toPandas()",
}


def is_instance(value: Any, module: str, name: str) -> bool:
    """An isinstance that imports nothing: without the module, nobody has its objects."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def is_frame(value: Any) -> bool:
    return is_instance(value, "pandas", "DataFrame")


def as_pandas(inputs: Any) -> Any:
    """Another library's frame or series through its `to_pandas`; anything else unchanged."""
    return inputs.to_pandas() if hasattr(inputs, "to_pandas") else inputs


def without_views(kind: Any) -> Any:
    """Polars writes texts as views, which few of pyarrow's functions take."""
    import pyarrow as pa

    if pa.types.is_dictionary(kind):
        return pa.dictionary(kind.index_type, without_views(kind.value_type), kind.ordered)
    if pa.types.is_large_list(kind):
        return pa.large_list(kind.value_field.with_type(without_views(kind.value_type)))
    if pa.types.is_struct(kind):
        return pa.struct([field.with_type(without_views(field.type)) for field in kind])
    return {"string_view": pa.large_string(), "binary_view": pa.large_binary()}.get(str(kind), kind)


def arrow_to_pandas(table: Any) -> Any:
    """A null would make floats of the integers beside it, so such a column gets a nullable type."""
    import pandas as pd
    import pyarrow as pa

    frame = table.to_pandas(ignore_metadata=True, use_threads=False)
    for j, column in enumerate(table.columns):
        if column.null_count and pa.types.is_integer(column.type):
            nullable = pd.api.types.pandas_dtype(str(column.type).title().replace("Ui", "UI"))
            frame.isetitem(j, nullable.__from_arrow__(column))
    return frame


def is_missing(cell: Any) -> bool:
    if isinstance(cell, float | np.floating | np.datetime64 | np.timedelta64):
        return bool(cell != cell)
    return cell is None or type(cell).__name__ in ("NAType", "NaTType")


def is_sparse(value: Any) -> bool:
    return "scipy.sparse" in sys.modules and bool(sys.modules["scipy.sparse"].issparse(value))


def is_tensor(value: Any) -> bool:
    return is_instance(value, "torch", "Tensor")


def is_wrapped(value: Any) -> bool:
    return type(value).__module__.startswith("narwhals.")


def is_chunk(item: Any) -> bool:
    """Whether an item holds several rows, and not one."""
    return len(getattr(item, "shape", ())) == 2


def unwrapped(table: Any) -> Any:
    return table.to_native() if is_wrapped(table) else table


def as_table(inputs: Any) -> Any:
    """Rows as a table, which shares their memory where it can. A flat input is one row."""
    if not is_frame(inputs) and (type(inputs) is not np.ndarray or inputs.dtype.names):
        inputs = _convert(inputs)
    if is_frame(inputs) or is_wrapped(inputs):
        return inputs
    if inputs.ndim not in (1, 2):
        raise ValueError(f"rows must have one or two dimensions, not the shape {inputs.shape}")
    table = inputs if inputs.ndim == 2 else inputs.reshape(1, -1)
    return table.tocsr() if is_sparse(table) else table


def _convert(inputs: Any) -> Any:
    if is_instance(inputs, "shap.maskers", "Independent"):
        names = getattr(inputs, "feature_names", None)
        return inputs.data if names is None else frame(inputs.data, columns=names).infer_objects()
    for ancestor in type(inputs).__mro__:
        if remedy := _REMEDIES.get((ancestor.__module__.partition(".")[0], ancestor.__name__)):
            raise TypeError(f"shapwise takes no {type(inputs).__name__} as rows; {remedy}")
    if is_instance(inputs, "polars", "LazyFrame"):
        inputs = inputs.collect()
    elif is_instance(inputs, "pyarrow", "RecordBatch"):
        inputs = sys.modules["pyarrow"].Table.from_batches([inputs])
    if is_instance(inputs, "polars", "DataFrame") or is_instance(inputs, "pyarrow", "Table"):
        try:
            import narwhals
        except ImportError:
            raise ImportError("this data frame needs narwhals; install shapwise[frames]") from None
        return narwhals.from_native(inputs, eager_only=True)
    if is_wrapped(inputs) or is_sparse(inputs):
        return inputs
    if is_tensor(inputs):
        return inputs.detach()
    if isinstance(inputs, np.ma.MaskedArray):
        return np.ma.filled(inputs.astype(float), np.nan)
    if is_instance(inputs, "pandas", "Series"):
        return inputs.to_frame().T.infer_objects()
    if is_chunk(inputs) or not hasattr(inputs, "shape"):
        inputs = as_pandas(inputs)
    if is_frame(inputs):
        return inputs
    return _of_objects(list(inputs) if isinstance(inputs, Iterator | ValuesView) else inputs)


def _of_objects(inputs: Any) -> Any:
    """Dicts, series, named tuples and records have names; lists of cells do not."""
    if isinstance(inputs, Mapping):
        return frame([inputs] if all(np.ndim(cell) == 0 for cell in inputs.values()) else inputs)
    inputs = [inputs] if hasattr(inputs, "_fields") else inputs
    first = inputs[0] if isinstance(inputs, Sequence) and inputs else None
    if is_chunk(first):
        raise ValueError("these rows come in several tables; join them into one")
    for row, cells in enumerate(inputs if isinstance(first, Mapping) else ()):
        if odd := sorted(map(str, set(cells) ^ set(inputs[0]))):
            raise ValueError(f"rows 0 and {row} differ in {odd}; give None for a missing cell")
    if hasattr(first, "keys") or hasattr(first, "_fields"):
        return frame(inputs).infer_objects()
    try:
        array = np.asarray(inputs)
    except ValueError:
        raise ValueError("the rows differ in length; give None for a missing cell") from None
    if array.dtype.names:
        return frame(np.atleast_1d(array))
    if array.ndim == 0:
        raise TypeError(f"{type(inputs).__name__} holds no rows; give an array or a data frame")
    changed = array.dtype.kind == "U" or (array.dtype.kind == "f" and has_huge(array))
    return np.array(inputs, object) if changed and isinstance(inputs, Sequence) else array


def frame(cells: Any, **options: Any) -> Any:
    import pandas as pd

    return pd.DataFrame(cells, **options)


def names_of(table: Any) -> list[str] | None:
    if is_wrapped(table):
        return list(table.columns)
    return list(map(str, table.columns.tolist())) if is_frame(table) else None


def take_rows(table: Any, rows: Any) -> Any:
    return table.iloc[rows] if is_frame(table) else table[rows]


def take_columns(table: Any, positions: list[int]) -> Any:
    return table if positions == list(range(table.shape[1])) else column_of(table, positions)


def copy_of(table: Any) -> Any:
    """The table in the user's own type, for code that may write to it."""
    table = unwrapped(table)
    return table.clone() if hasattr(table, "clone") else getattr(table, "copy", lambda: table)()


def plain(table: Any, absent: float = 0.0) -> Any:
    """A tensor or sparse rows as an array. A stored zero stays one, whatever `absent` is."""
    if is_tensor(table):
        narrow = table.is_floating_point() and table.element_size() < 4  # NumPy has no bfloat16
        return (table.float() if narrow else table).cpu().numpy()
    if not is_sparse(table):
        return table
    if absent == 0:
        return table.toarray()
    entries = table.tocoo(copy=True)
    entries.sum_duplicates()
    cells = np.full(table.shape, absent)
    cells[entries.row, entries.col] = entries.data
    return cells


def column_of(table: Any, position: int | list[int]) -> Any:
    return table.iloc[:, position] if is_frame(table) else table[:, position]


def holds_numbers(column: Any) -> bool:
    dtype = column.dtype
    if is_wrapped(column):
        return bool(dtype.is_integer() or dtype.is_float() or dtype.is_boolean())
    return dtype.kind in "biuf"


def all_plain_numbers(table: Any) -> bool:
    """Whether each column has one of NumPy's number types, so that all convert at once."""
    if is_wrapped(table):
        return False
    dtypes = set(table.dtypes.array) if is_frame(table) else [table.dtype]
    return all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in dtypes)


def has_huge(numbers: Any) -> bool:
    """Whether some are so large that float64 may merge neighbouring integers."""
    return bool((np.abs(np.asarray(numbers, float)) >= 2**53).any())


def numbers_of(column: Any) -> Floats:
    """A column that holds numbers, as a new array with NaN where it is missing."""
    if is_wrapped(column):
        too_wide = "Int128" in str(column.dtype)  # for NumPy
        return np.array(column.to_list() if too_wide else column.to_numpy(), float)
    if isinstance(column, np.ndarray):
        return column.astype(float)
    return np.array(column.to_numpy(float, na_value=np.nan))


def cells_of(column: Any) -> list[Any]:
    if isinstance(column, np.ndarray):
        return list(column) if column.dtype.kind in "mM" else list(column.tolist())
    cells = list(column.to_list())
    is_polars = is_instance(unwrapped(column), "polars", "Series")
    if is_polars and getattr(column.dtype, "time_unit", None) == "ns":  # which to_list drops
        ticks = column.to_numpy()
        for row in np.flatnonzero(~np.isnat(ticks) & (ticks.view(np.int64) % 1000 != 0)):
            cells[row] = ticks[row]
    return cells


def categories_of(column: Any) -> list[Any] | None:
    """A categorical column's categories, in the order of their codes."""
    if is_wrapped(column):
        categories = getattr(column.dtype, "categories", None)
        return None if categories is None else list(categories)
    return list(column.cat.categories.tolist()) if str(column.dtype) == "category" else None


def distinct(column: Any) -> tuple[list[Any], Positions]:
    """A column's distinct cells, and each row's position among them; -1 where it is missing."""
    if "pandas" in sys.modules and not is_wrapped(column):
        with contextlib.suppress(TypeError, NotImplementedError):  # such as for lists in cells
            positions, cells = sys.modules["pandas"].factorize(column)
            return list(cells), positions.astype(np.int64)
    seen: dict[str, tuple[int, Any]] = {}
    places = [
        -1 if is_missing(cell) else seen.setdefault(repr(cell), (len(seen), cell))[0]
        for cell in cells_of(column)
    ]
    return [cell for _, cell in seen.values()], np.array(places, np.int64)


def text_of(cell: Any) -> str:
    """A cell's label, as the library can hold it."""
    text = cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell)
    return text.encode(errors="replace").decode().replace("\0", "\ufffd")


def marked(column: Any, markers: Sequence[str]) -> NDArray[np.bool_]:
    """Where a column holds a marker, as its own type would hold that: float32 rounds -99.9."""
    numbers = []
    for marker in markers:
        with contextlib.suppress(ValueError):
            numbers.append(float(marker))
    if not holds_numbers(column):
        cells, positions = distinct(column)
        found = [text_of(c) in markers or (isinstance(c, float) and c in numbers) for c in cells]
        return np.array([*found, False])[positions]
    held = np.float32 if "float32" in str(column.dtype).lower() else float
    return np.isin(numbers_of(column), np.array(numbers, held))


def without_markers(table: Any, markers: Sequence[Sequence[str]]) -> Any:
    """A copy in which each column's markers are missing cells."""
    if not any(markers):
        return table
    if is_sparse(table):
        table = table.copy()
        table.data = np.where(marked(table.data, markers[0]), np.nan, table.data)
        return table
    cells = plain(table)
    found = np.column_stack([marked(column_of(cells, j), own) for j, own in enumerate(markers)])
    if not found.any():
        return table
    if is_frame(table):
        return table.mask(found)
    if is_wrapped(table):
        import narwhals as nw

        others = (nw.new_series("", ~column, backend=table.implementation) for column in found.T)
        pairs = zip(table.columns, others, strict=True)
        return table.select(nw.when(other).then(nw.col(name)).alias(name) for name, other in pairs)
    cells = np.where(found, np.nan, cells if holds_numbers(cells) else cells.astype(object))
    return table.new_tensor(cells, dtype=(table / 1).dtype) if is_tensor(table) else cells


def keep_columns(rows: _native.Rows, inputs: Any, keep: Any) -> None:
    """Copies what the option "keep" names: a frame's columns or index, or the keys of dicts."""
    if is_frame(inputs) and inputs.attrs.get(CARRIED):
        return
    names, encoder = listed(keep), json.JSONEncoder(default=exact_cell)
    for row, cells in enumerate(zip(*(_kept(inputs, name) for name in names), strict=True)):
        kept = dict(zip(map(str, names), map(exact_cell, cells), strict=True))
        _native.set_keep(rows, row, encoder.encode(kept))


def _kept(inputs: Any, name: Any) -> Any:
    """Column by column, since a whole row would pass through one type."""
    if isinstance(inputs, list) and all(isinstance(i, Mapping) and name in i for i in inputs):
        return [item[name] for item in inputs]
    return kept_column(inputs, name).to_list()


def kept_column(inputs: Any, name: Any) -> Any:
    columns = list(getattr(inputs, "columns", ()))
    if columns.count(name) > 1:
        raise ValueError(f"keep names {name!r}, which the rows have twice; rename one")
    if name in columns:
        return inputs[name]
    if is_frame(inputs) and name in inputs.index.names:
        return inputs.index.get_level_values(name).to_series()
    if is_frame(inputs) and name == "index":
        return inputs.index.to_series()
    raise ValueError(
        f"keep, by or truth names {name!r}; give a data frame that has this column or index, or "
        "dicts"
    )


def refuse_other_order(rows: Any, series: Any, what: str) -> None:
    """Position and index disagree, and either could be meant."""
    if is_frame(rows) and is_instance(series, "pandas", "Series"):
        own, other = rows.index, series.index
        if not own.equals(other) and len(own) == len(other) and own.isin(other).all():
            raise ValueError(
                f"{what} has the rows' index in another order; align it with .loc[rows.index], or "
                "give .to_numpy() to go by position"
            )


def exact_cell(cell: Any) -> Any:
    """A cell as JSON can hold it: as text, where its numbers would change it."""
    if is_missing(cell):
        return None
    if isinstance(cell, np.number | np.bool_ | np.ndarray):
        cell = cell.tolist()
    if isinstance(cell, int):
        return cell if -(2**63) <= cell < 2**64 else str(cell)
    if isinstance(cell, float):
        return cell if math.isfinite(cell) else str(cell)
    return cell if isinstance(cell, str | list | tuple | dict) else str(cell)
