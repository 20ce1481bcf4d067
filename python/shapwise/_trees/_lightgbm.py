"""LightGBM's boosters, and their scikit-learn wrappers."""

from __future__ import annotations

import json
from typing import Any

from ._common import Converted, Floats, Library, by_output, with_first_class


def _is_wrapper(model: Any) -> bool:
    return not hasattr(model, "model_to_string")


def _booster(model: Any) -> Any:
    return model.booster_ if _is_wrapper(model) else model


def _convert(model: Any) -> Converted:
    text = _booster(model).model_to_string()  # up to the best iteration, as predictions are
    if hasattr(model, "classes_"):
        text += f"\noutputs:{json.dumps([str(label) for label in model.classes_])}\n"
    return Converted(
        text.encode(),
        type(model).__name__ if _is_wrapper(model) else "lightgbm.Booster",
        integers_as_float32=True,
    )


def _responses(model: Any, rows: Any) -> Floats:
    booster = _booster(model)
    scores = by_output(booster.predict(rows))

    # The parameters may spell the objective in several ways, or lack it.
    is_binary = "\nobjective=binary " in booster.model_to_string(num_iteration=1)
    return with_first_class(scores) if is_binary else scores


LIBRARY = Library("lightgbm", ("Booster", "LGBMModel"), _convert, _responses)
