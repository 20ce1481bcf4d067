"""XGBoost's boosters, and their scikit-learn wrappers."""

from __future__ import annotations

import json
import math
import struct
from typing import Any

import numpy as np

from ._common import Converted, Floats, Library, by_output, with_first_class


def _is_wrapper(model: Any) -> bool:
    return hasattr(model, "get_booster")


def _booster(model: Any) -> Any:
    return model.get_booster() if _is_wrapper(model) else model


def _with_member(document: bytearray, key: bytes, number: float) -> bytearray:
    """A UBJSON object with one more member."""
    return document[:-1] + b"U" + bytes([len(key)]) + key + b"D" + struct.pack(">d", number) + b"}"


def _convert(model: Any) -> Converted:
    document = _booster(model).save_raw("ubj")
    marker = getattr(model, "missing", None)
    if marker is not None and not math.isnan(marker):
        document = _with_member(document, b"missing", marker)
    return Converted(
        bytes(document),
        type(model).__name__ if _is_wrapper(model) else "xgboost.Booster",
        {"iterations": "best" if _is_wrapper(model) else "all"},
    )


def _predict(model: Any, rows: Any, *, margin: bool) -> Floats:
    import xgboost

    options: dict[str, Any] = {"output_margin": margin, "validate_features": False}
    if _is_wrapper(model):
        # A classifier's own predict would turn the responses into labels.
        return by_output(xgboost.XGBModel.predict(model, rows, **options))
    return by_output(model.predict(xgboost.DMatrix(rows, enable_categorical=True), **options))


def _responses(model: Any, rows: Any) -> Floats:
    objective = json.loads(_booster(model).save_config())["learner"]["objective"]["name"]

    # For these XGBoost predicts a label or a margin, where shapwise gives a score for each class.
    gives_no_scores = objective in ("multi:softmax", "binary:logitraw", "binary:hinge")
    scores = _predict(model, rows, margin=gives_no_scores)
    if objective == "binary:hinge":
        return np.hstack([-scores, scores]) if scores.shape[1] == 1 else scores
    if objective == "multi:softmax":
        scores = np.exp(scores - np.logaddexp.reduce(scores, axis=1, keepdims=True))
    elif objective == "binary:logitraw":
        scores = np.exp(-np.logaddexp(0, -scores))
    return with_first_class(scores) if objective.startswith("binary:") else scores


LIBRARY = Library("xgboost", ("Booster", "XGBModel"), _convert, _responses)
