"""What the Explainer needs of any model."""

from __future__ import annotations

import sys
import traceback
import warnings
from abc import ABC, abstractmethod
from collections.abc import Sequence
from itertools import takewhile
from typing import Any

import numpy as np

from . import _native
from ._options import Options
from ._progress import Callback
from ._records import Floats, Records


def warn(message: str) -> None:
    """Points at the user's own line, however deep in the package this is."""
    frames = (frame for frame, _ in traceback.walk_stack(sys._getframe()))
    inside = takewhile(lambda f: f.f_globals.get("__name__", "").startswith("shapwise."), frames)
    warnings.warn(message, stacklevel=len(list(inside)) + 1)


def facts_of(model: _native.Model | None) -> dict[str, Any]:
    facts: dict[str, Any] = Records([_native.describe(model)]).texts("details").distinct[0]
    if "notes" in facts:
        facts["notes"] = list(map(_native.respell, facts["notes"]))
    return facts


class Mismatch(ValueError):
    """The user's own object disagrees with the library's copy of it, on these rows of a batch."""

    def __init__(self, rows: Sequence[int], reason: str) -> None:
        super().__init__(rows, reason)
        self.rows, self.reason = list(rows), reason
        self.detail = ""  # on the first of the rows

    def __str__(self) -> str:
        return self.describe(0)

    def describe(self, first: int) -> str:
        """`first` is the number of the batch's first row."""
        return f"row {first + self.rows[0]}: {self.detail}{self.reason}"


class Model(ABC):
    """`source` is what `open_model` needs to make it again in another process."""

    reads_files = True
    needs_sample = False  # whether it learns its columns from some rows
    texts_a_batch = 1  # of a file: each result waits for its whole batch

    def __init__(self, handle: _native.Model, source: Any) -> None:
        self.handle = handle
        self.source = source
        self.facts = facts_of(handle)
        self.width = len(self.facts.get("features", ()))  # the cells in one of the library's rows

    @property
    def takes_texts(self) -> bool:
        return "features" not in self.facts

    def predict(
        self, rows: _native.Rows, settings: _native.Settings, report: Callback | None = None
    ) -> tuple[Floats, _native.Results]:
        """[rows, outputs], with NaN for a bad row; and the records, which have errors and notes."""
        results = _native.predict(self.handle, rows, settings, report)
        sizes, values = (_native.gather(results, name, {}) for name in ("n_features", "values"))
        good, count = np.frombuffer(sizes) > 0, len(self.facts["labels"])
        scores = np.full((len(good), count), np.nan)
        scores[good] = np.frombuffer(values).reshape(-1, count)
        return scores, results

    def run(
        self, explainer: _native.Explainer, task: int, rows: _native.Rows, report: Callback | None
    ) -> list[_native.Results]:
        """The rows' results, in order."""
        return [_native.run(explainer, task, rows, report)]

    @abstractmethod
    def rows(self, inputs: Any, options: Options) -> _native.Rows:
        """A batch of the user's inputs as the library's rows. Use them on the same thread."""

    def adopt(self, rows: _native.Rows) -> None:  # noqa: B027 (optional)
        """Prepares for a batch that the library has read from a file."""

    def check(self, inputs: Any, rows: _native.Rows, options: Options) -> None:  # noqa: B027
        """Raises Mismatch unless a live model agrees. `inputs` is None for rows from a file."""

    def state(self) -> object:
        """Stays equal as long as `check` would say the same of the same rows."""
        return ()

    def fallback(self, reason: str, background: Any, options: Options) -> Model | None:
        """Another route to the user's own object, for the rows of a Mismatch."""
        return None
