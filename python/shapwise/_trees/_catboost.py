"""CatBoost's models."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from .._tables import as_pandas
from ._common import Converted, Floats, Library, NotExact, by_output


def _convert(model: Any, rows: Any) -> Converted:
    if not model.is_fitted():
        raise ValueError(f"this {type(model).__name__} is not fitted; call fit first")
    refused = {"text": model.get_text_feature_indices()}
    refused["embedding"] = model.get_embedding_feature_indices()
    for kind, columns in refused.items():
        if columns:
            name = model.feature_names_[columns[0]]
            raise NotExact(f'its column "{name}" is CatBoost\'s {kind} feature')
    return Converted(bytes(model._serialize_model()), type(model).__name__)


def _margins(model: Any, rows: Any, offsets: Floats | None = None) -> Floats:
    import catboost

    # It makes an array read-only, and other frames than pandas' can crash it.
    rows = rows.view() if isinstance(rows, np.ndarray) else as_pandas(rows)
    scores = by_output(catboost.CatBoost.predict(model, rows, "RawFormulaVal"))
    unmet = np.isneginf(scores[0])  # classes that were declared, but never met in training
    scores = scores[:, ~unmet] + (0 if offsets is None else offsets)
    return by_output(scores, len(model.classes_) == 2)


def _scorer(model: Any, iterations: str | None) -> Callable[..., Floats]:
    return partial(_margins, model)


LIBRARY = Library("catboost", ("CatBoost",), _convert, _scorer)
