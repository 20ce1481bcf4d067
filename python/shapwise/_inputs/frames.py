"""What is common to data frames, whichever model takes them."""

from __future__ import annotations

import json
import sys
from collections.abc import Mapping
from typing import Any

from .. import _native
from .._options import listed


def is_instance(value: Any, module: str, name: str) -> bool:
    """An isinstance that imports nothing: without the module, nobody has its objects."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def is_frame(value: Any) -> bool:
    return is_instance(value, "pandas", "DataFrame")


def as_pandas(inputs: Any) -> Any:
    """Another library's frame or series through its `to_pandas`; anything else unchanged."""
    return inputs.to_pandas() if hasattr(inputs, "to_pandas") else inputs


def keep_columns(rows: _native.Rows, inputs: Any, keep: Any) -> None:
    """Copies the columns that the option "keep" names, from a frame or a list of dicts."""
    names = listed(keep)
    if is_frame(inputs) and set(names) <= set(inputs.columns):
        kept = inputs[names].astype(object).to_dict("records")
    elif isinstance(inputs, list) and all(
        isinstance(item, Mapping) and set(names) <= set(item) for item in inputs
    ):
        kept = [{name: item[name] for name in names} for item in inputs]
    else:
        raise ValueError(f"keep names {names}; give a data frame or dicts that have these columns")
    for row, cells in enumerate(kept):
        _native.set_keep(rows, row, json.dumps(cells, default=_plain))


def _plain(cell: Any) -> Any:
    if str(cell) in ("<NA>", "NaT"):
        return None
    return cell.item() if hasattr(cell, "item") else str(cell)
