"""Live tree models and linear models, as bytes that the C library reads.

No library is imported here before the caller has shown one of its models.
"""

from __future__ import annotations

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

from . import _catboost, _lightgbm, _linear, _sklearn, _xgboost
from ._common import Converted, Floats, Library, NeedsFrame, is_stock

__all__ = ["Converted", "NeedsFrame", "convert", "is_sum", "is_trees", "quietly", "raw_scorer"]

# To add a library, write a module like these, and list it.
_LIBRARIES = (_xgboost.LIBRARY, _lightgbm.LIBRARY, _catboost.LIBRARY, _sklearn.LIBRARY)

# These may also be explained by calling them, as options may demand.
_OTHER_SUMS = (_linear.LIBRARY, _sklearn.ISOLATION, _sklearn.ADABOOST)


def _library_of(model: Any) -> Library | None:
    for library in _LIBRARIES + _OTHER_SUMS:
        if is_stock(model, library.package, library.classes) and library.accepts(model):
            return library
    return None


def is_sum(model: Any) -> bool:
    """Whether `convert` takes the model: a sum of parts that predicts as its library does."""
    return _library_of(model) is not None


def is_trees(model: Any) -> bool:
    return _library_of(model) in _LIBRARIES


def convert(model: Any, rows: Any = None) -> Converted | None:
    """The model as it is now, or None if it is no such sum. An unfitted model raises.

    Where the model leaves its categories' labels in doubt, a pandas frame of `rows` settles them,
    and an array, which holds codes, does without. Otherwise that raises NeedsFrame.
    """
    library = _library_of(model)
    return library.convert(model, rows) if library else None


def quietly(score: Callable[..., Floats], rows: Any, **more: Any) -> Floats:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "X (has|does not have valid) feature names")
        return score(rows, **more)


def raw_scorer(model: Any, iterations: str | None = None) -> Callable[..., Floats]:
    """From rows as the library takes them to its own raw scores [rows, outputs], on our scale.

    It calls the model as it is then, but reads the objective now.
    """
    library = _library_of(model)
    if library is None:
        raise TypeError(f"{type(model).__name__} is not a tree model")
    return partial(quietly, library.scorer(model, iterations))
