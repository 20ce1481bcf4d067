"""A linear model's exact values depend on a background only through its mean row."""

from __future__ import annotations

from typing import Any

import numpy as np

from .. import _tables as tables
from .._model import Model
from .._options import Options

# With any other option, the rows themselves may matter.
_HARMLESS = {"background_weights", "groups", "keep", "level", "model_name", "scale", "target"}
_HARMLESS |= {"threads", "top_pairs"}


def condensed(model: Model, background: Any, options: Options) -> tuple[Any, Options]:
    """Puts that row in the place of a sparse background, which the library would make dense."""
    given = {name for name, value in options.items() if value is not None}
    is_linear = model.facts.get("kind") == "linear" and model.width == len(model.facts["features"])
    if not (is_linear and tables.is_sparse(background) and given <= _HARMLESS):
        return background, options
    own_scales = (None, "raw", "log-odds") if len(model.facts["labels"]) == 2 else (None, "raw")
    rows, weights = tables.as_table(background), options.get("background_weights")
    weights = np.ones(rows.shape[0]) if weights is None else weights
    is_valid = np.shape(weights) == rows.shape[:1] and (weights >= 0).all() and weights.any()
    if options.get("scale") not in own_scales or not is_valid:
        return background, options
    mean = rows.T @ (weights / weights.sum())
    if not np.isfinite(mean).all():  # so that the library names the row
        return background, options
    return mean[None], {**options, "background_weights": None}
