"""What is common to data frames, whichever model takes them."""

from __future__ import annotations

import json
import math
import sys
from collections.abc import Mapping
from typing import Any

import numpy as np

from . import _native
from ._options import listed


def is_instance(value: Any, module: str, name: str) -> bool:
    """An isinstance that imports nothing: without the module, nobody has its objects."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def is_frame(value: Any) -> bool:
    return is_instance(value, "pandas", "DataFrame")


def as_pandas(inputs: Any) -> Any:
    """Another library's frame or series through its `to_pandas`; anything else unchanged."""
    return inputs.to_pandas() if hasattr(inputs, "to_pandas") else inputs


def is_missing(cell: Any) -> bool:
    if isinstance(cell, float | np.floating | np.datetime64 | np.timedelta64):
        return bool(cell != cell)
    return cell is None or type(cell).__name__ in ("NAType", "NaTType")


def keep_columns(rows: _native.Rows, inputs: Any, keep: Any) -> None:
    """Copies what the option "keep" names: a frame's columns or index, or the keys of dicts."""
    names = listed(keep)
    for row, cells in enumerate(zip(*(_kept(inputs, name) for name in names), strict=True)):
        kept = dict(zip(map(str, names), map(_exact, cells), strict=True))
        _native.set_keep(rows, row, json.dumps(kept, default=_exact))


def _kept(inputs: Any, name: Any) -> Any:
    """Column by column, since a whole row would pass through one type."""
    columns = list(getattr(inputs, "columns", ()))
    if columns.count(name) > 1:
        raise ValueError(f"keep names {name!r}, which the rows have twice; rename one")
    if name in columns:
        return inputs[name].to_list()
    if is_frame(inputs) and name in inputs.index.names:
        return inputs.index.get_level_values(name).to_list()
    if is_frame(inputs) and name == "index":
        return inputs.index.to_list()
    if isinstance(inputs, list) and all(isinstance(i, Mapping) and name in i for i in inputs):
        return [item[name] for item in inputs]
    raise ValueError(
        f"keep names {name!r}; give a data frame that has this column or index, or dicts"
    )


def _exact(cell: Any) -> Any:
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
