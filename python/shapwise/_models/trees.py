"""A live model of XGBoost, LightGBM or scikit-learn."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np

from .. import _native, _trees
from .._inputs import tables
from .._inputs.frames import is_frame
from .._options import native_options
from .._records import Field, Floats, Records
from .table import TableModel

_ROWS_CHECKED = 8
_TOLERANCE = 1e-4  # of the outputs' scale: XGBoost adds in float32


class LiveTrees(TableModel):
    def __init__(self, model: Any, iterations: str | None, name: str | None = None) -> None:
        converted = model if isinstance(model, _trees.Converted) else _trees.convert(model)
        assert converted is not None
        options = {**converted.options, **({"iterations": iterations} if iterations else {})}
        handle = _native.parse(name or converted.name, converted.data, native_options(options))
        super().__init__(handle, converted)
        self._unchecked = None if model is converted or iterations else model

    def adjust(self, cells: Floats, table: Any) -> Floats:
        if self.source.integers_as_float32 and not is_frame(table) and table.dtype.kind in "iu":
            return cells.astype(np.float32).astype(float)
        return cells

    def check(self, inputs: Any, options: Mapping[str, Any]) -> None:
        """Compares predictions on a few of the first rows that come."""
        live = self._unchecked
        if live is None:
            return
        table = self.select(tables.as_table(inputs))
        picked = np.unique(np.linspace(0, table.shape[0] - 1, _ROWS_CHECKED).astype(int))
        if table.shape[0] == 0 or options.get("missing") is not None:
            return  # the library would read a marker as a number
        sample = tables.take_rows(table, picked)
        try:
            theirs = _trees.reference(live, sample)
        except Exception as refusal:  # we read more kinds of rows than the libraries do
            message = f"{self.source.name} refuses these rows, so they went unchecked: {refusal}"
            warnings.warn(message, stacklevel=4)
        else:
            self._compare(sample, picked, theirs)
        self._unchecked = None

    def _compare(self, sample: Any, picked: np.ndarray[Any, Any], theirs: Floats) -> None:
        records = Records(
            _native.predict(self.handle, self.rows(sample, {}), native_options({}), None)
        )
        scores = records.field(Field.VALUES)
        if scores is None:
            return
        tolerance = _TOLERANCE * (1 if self.facts["probabilities"] else np.abs(theirs).max())
        for i, row in enumerate(picked):
            ours = scores[records.starts[i] : records.starts[i + 1]]
            if len(ours) and not np.allclose(ours, theirs[i], rtol=0, atol=tolerance):
                raise ValueError(
                    f"row {row}: {self.source.name} predicts {theirs[i]}, but shapwise's copy of "
                    f"it gives {ours}. If the model has changed, make a new Explainer; otherwise "
                    "explain its predict function against a background, and report this."
                )
