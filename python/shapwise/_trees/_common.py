"""What the converters share."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._tables import NONE_LABEL, is_frame, text_of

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


class NeedsFrame(ValueError):
    """Only a data frame like that of training can tell the model's categories."""


class NotExact(Exception):
    """The model is no sum that we know. The message may say why."""


@dataclass(frozen=True)
class Converted:
    """A tree model for shapwise_model_parse. The bytes hold its labels and missing marker too."""

    data: bytes = field(repr=False)
    name: str
    options: dict[str, str] = field(default_factory=dict)
    """For loading it."""
    integers_as_float32: bool = False
    """The library rounds an array of integers, though not a data frame, to float32."""
    wants_frame: bool = False
    """Its labels were given to columns by the library's defaults, and a frame would be surer."""


@dataclass(frozen=True)
class Library:
    """How to take one library's models."""

    package: str
    classes: Collection[str]
    convert: Callable[[Any, Any], Converted]
    """Of a model, and rows or None."""
    scorer: Callable[[Any, str | None], Callable[..., Floats]]
    """As `raw_scorer`. If the library has offsets, that also takes `offsets` [rows, scores]."""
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


def label_of(category: Any) -> str:
    """How a converted model spells a category."""
    return NONE_LABEL if category is None else text_of(category)


def categories_in(rows: Any, names: Sequence[str]) -> list[list[Any] | None] | None:
    """For each named column of a pandas frame, its categories if it has that dtype.

    Without those names, position decides. None if `rows` is no frame, or does not fit.
    """
    if not is_frame(rows):
        return None
    # LightGBM stores spaces as underscores.
    dtypes = {str(name).replace(" ", "_"): dtype for name, dtype in rows.dtypes.items()}
    found: list[Any] = [dtypes.get(name.replace(" ", "_")) for name in names]
    if any(dtype is None for dtype in found):
        found = list(rows.dtypes)
    if len(found) != len(names):
        return None
    return [list(dtype.categories) if hasattr(dtype, "categories") else None for dtype in found]


def by_output(scores: Any, two_classes: bool = False) -> Floats:
    """As [rows, outputs]. Of two classes, a lone margin is the second's."""
    table: Floats = np.asarray(scores, dtype=np.float64)
    table = table[:, None] if table.ndim == 1 else table
    return np.hstack([-table, table]) if two_classes and table.shape[1] == 1 else table
