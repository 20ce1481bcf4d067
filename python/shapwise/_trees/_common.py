"""What the converters share."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

# A subclass that defines one of these may predict something other than its trees do.
_PREDICTING = frozenset(
    {
        "predict",
        "predict_proba",
        "decision_function",
        "inplace_predict",
        "transform",
        "_raw_predict",
        "_raw_predict_init",
        "_validate_X_predict",
        "_preprocess_X",
    }
)


@dataclass(frozen=True)
class Converted:
    """A tree model for shapwise_model_parse. The bytes hold its labels and missing marker too."""

    data: bytes = field(repr=False)
    name: str
    options: dict[str, str] = field(default_factory=dict)
    """For loading it."""
    integers_as_float32: bool = False
    """The library rounds an array of integers, though not a data frame, to float32."""


@dataclass(frozen=True)
class Library:
    """How to take one library's models."""

    package: str
    classes: Collection[str]
    convert: Callable[[Any], Converted]
    responses: Callable[[Any, Any], Floats]
    accepts: Callable[[Any], bool] = lambda model: True


def is_stock(model: Any, package: str, classes: Collection[str]) -> bool:
    """Whether `model` is of one of the package's classes, and predicts with their own code."""
    if not _PREDICTING.isdisjoint(getattr(model, "__dict__", ())):
        return False
    for ancestor in type(model).__mro__:
        if ancestor.__module__.partition(".")[0] != package:
            if not _PREDICTING.isdisjoint(vars(ancestor)):
                return False
        elif ancestor.__name__ in classes:
            return True
    return False


def by_output(scores: Any) -> Floats:
    """[rows] or [rows, outputs] as [rows, outputs]."""
    table: Floats = np.asarray(scores, dtype=np.float64)
    return table[:, None] if table.ndim == 1 else table


def with_first_class(second: Floats) -> Floats:
    """Both classes' probabilities, if there is just the second's."""
    return np.hstack([1 - second, second]) if second.shape[1] == 1 else second
