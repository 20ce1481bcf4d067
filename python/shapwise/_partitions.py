"""Explaining one partition of a data frame on a worker, for Spark and Dask alike."""

from __future__ import annotations

import threading
import uuid
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from ._explainer import Explainer
from ._explanation import Explanation
from ._frames import Origin, to_arrow
from ._options import listed
from ._reasons import Reasons
from ._records import Numbers, Records
from ._trees import NeedsFrame

# The columns that follow the kept ones: each one's member of a record, the type of its items and,
# for a list, the member that has its length.
COLUMNS = {
    "output": ("output", str, None),
    "prediction": ("prediction", float, None),
    "base": ("base", float, None),
    "features": ("names", str, "n_features"),
    "values": ("values", float, "n_features"),
    "se": ("se", float, "n_features"),
    "low": ("low", float, "n_features"),
    "high": ("high", float, "n_features"),
    "notes": ("notes", str, "n_notes"),
    "error": ("error", str, None),
}
_ITEMS = {str: pa.string(), float: pa.float64()}
SCHEMA = pa.schema(
    (name, pa.list_(_ITEMS[item]) if length else _ITEMS[item])
    for name, (_, item, length) in COLUMNS.items()
)
_MOST_LOADED = 2

_loaded: dict[str, Explainer] = {}
_loading = threading.Lock()


def _column(batch: Explanation, member: str, item: type, length: str | None) -> Any:
    records, numbers = batch._records, batch._numbers
    if item is str:
        codes, distinct = records.texts(member, numbers)
        items = pa.array(distinct, pa.string()).take(pa.array(codes, mask=codes < 0))
    else:
        items = pa.array(records.floats(member, numbers), from_pandas=True)
    if length is None:
        return items
    sizes = records.integers(length, numbers)
    offsets = np.append(0, np.cumsum(sizes))
    n_known = np.diff(np.append(0, np.cumsum(items.is_valid().to_numpy(False)))[offsets])
    absent = sizes == 0 if member == "notes" else (n_known < sizes) | np.isin(numbers, records.bad)
    return pa.ListArray.from_arrays(offsets.astype(np.int32), items, mask=pa.array(absent))


def _table(batch: Explanation, reasons: Reasons | None) -> Any:
    if reasons is None:
        return pa.table([_column(batch, *column) for column in COLUMNS.values()], schema=SCHEMA)
    lines = reasons.lines(batch._records, batch._numbers, Origin())
    return to_arrow(lines, Origin()).drop_columns("index")


def _facts(explainer: Explainer) -> dict[str, Any]:
    """Nothing, for a model that opens only once it has seen a frame."""
    try:
        return explainer.info
    except NeedsFrame:
        return {}


class Shipment:
    """What travels to the workers. Each process loads the explainer once, on its first task."""

    def __init__(
        self,
        explainer: Explainer,
        columns: Sequence[str],
        keep: Any,
        threads: int,
        reasons: Reasons | None = None,
    ) -> None:
        if not isinstance(explainer, Explainer):
            raise TypeError(f"give a shapwise.Explainer of this {type(explainer).__name__}")
        self._state: dict[str, Any] = explainer.__getstate__()
        self._state.update(threads=threads, progress=False)
        self._reasons = reasons
        self.schema = _table(Explanation(Records([])), reasons).schema if reasons else SCHEMA
        self._key = uuid.uuid4().hex  # for this job alone, since the model may change between jobs
        self.facts = facts = _facts(explainer)
        own_keep = self._state.pop("keep", None)
        self.keep: list[str] = listed(keep if keep is not None else own_keep or list(columns))
        by_position = facts.get("named_features") is False
        chosen = keep is not None or own_keep
        spare = by_position and chosen and len(columns) > len(facts["features"])
        self.unread = self.keep if spare else []
        for name in self.keep:
            if name not in columns:
                raise ValueError(
                    f"there is no column {name!r} to keep; choose among {list(columns)}"
                )
            if name in self.schema.names:
                raise ValueError(f"the results have a column {name!r} too; rename it, or set keep=")

    def _explainer(self) -> Explainer:
        with _loading:
            if self._key not in _loaded:
                explainer = Explainer(**self._state)
                ids = {facts["model_id"] for facts in (self.facts, _facts(explainer)) if facts}
                if len(ids) > 1:
                    raise ValueError("a worker found another model under this name; copy it anew")
                if len(_loaded) == _MOST_LOADED:
                    del _loaded[next(iter(_loaded))]
                _loaded[self._key] = explainer
            return _loaded[self._key]

    def explain(self, frame: Any) -> tuple[Numbers, Any]:
        """A line for each row and output: the rows' positions in `frame`, and an Arrow table.

        A bad row has its `error`, and loses no other.
        """
        positions, tables = [np.empty(0, np.int64)], [self.schema.empty_table()]
        for batch in self._explainer()._stream(frame.drop(columns=self.unread)):
            positions.append(batch._records.integers("index", batch._numbers))
            tables.append(_table(batch, self._reasons))
        return np.concatenate(positions), pa.concat_tables(tables)
