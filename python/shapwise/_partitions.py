"""Explaining one partition of a data frame on a worker, for Spark and Dask alike."""

from __future__ import annotations

import threading
import uuid
import weakref
from collections.abc import Sequence
from typing import Any

from ._explainer import Explainer
from ._options import listed

# The columns that follow the kept ones: each one's item type, and whether it is a list.
COLUMNS = {
    "output": (str, False),
    "prediction": (float, False),
    "base": (float, False),
    "features": (str, True),
    "values": (float, True),
    "se": (float, True),
    "low": (float, True),
    "high": (float, True),
    "notes": (str, True),
    "error": (str, False),
}
_FEATURE_KEYS = {"features": "name", "values": "value", "se": "se", "low": "low", "high": "high"}
_MOST_LOADED = 2

_tokens: weakref.WeakKeyDictionary[Explainer, str] = weakref.WeakKeyDictionary()
_loaded: dict[tuple[str, int], Explainer] = {}
_loading = threading.Lock()


def _entry(line: dict[str, Any]) -> dict[str, Any]:
    entry = {name: line.get(name) for name in COLUMNS if name not in _FEATURE_KEYS}
    features = line.get("features")
    for name, key in _FEATURE_KEYS.items():
        present = features is not None and all(key in feature for feature in features)
        entry[name] = [feature[key] for feature in features or ()] if present else None
    return entry


class Shipment:
    """What travels to the workers. Each process loads the explainer once, on its first task."""

    def __init__(
        self, explainer: Explainer, columns: Sequence[str], keep: Any, threads: int
    ) -> None:
        self._state: dict[str, Any] = explainer.__getstate__()
        self._state.update(threads=threads, progress=False)
        self._key = (_tokens.setdefault(explainer, uuid.uuid4().hex), threads)
        self._model_id = explainer.info["model_id"]
        own_keep = self._state.pop("keep", None)
        self.keep: list[str] = listed(keep if keep is not None else own_keep or list(columns))
        for name in self.keep:
            if name not in columns:
                raise ValueError(
                    f"there is no column {name!r} to keep; choose among {list(columns)}"
                )
            if name in COLUMNS:
                raise ValueError(f"the results have a column {name!r} too; rename it, or set keep=")

    def _explainer(self) -> Explainer:
        with _loading:
            if self._key not in _loaded:
                explainer = Explainer(**self._state)
                if explainer.info["model_id"] != self._model_id:
                    raise ValueError("a worker found another model under this name; copy it anew")
                if len(_loaded) == _MOST_LOADED:
                    del _loaded[next(iter(_loaded))]
                _loaded[self._key] = explainer
            return _loaded[self._key]

    def explain(self, frame: Any) -> Any:
        """A line for each row and output. A bad row has its `error`, and loses no other."""
        import pandas as pd

        lines = [line for batch in self._explainer()._stream(frame) for line in batch.lines]
        explained = frame[self.keep].iloc[[line["index"] for line in lines]]
        entries = pd.DataFrame(map(_entry, lines), columns=list(COLUMNS), dtype=object)
        return explained.assign(**{name: entries[name].to_numpy() for name in COLUMNS})
