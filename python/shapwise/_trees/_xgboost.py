"""XGBoost's boosters, and their scikit-learn wrappers."""

from __future__ import annotations

import json
import math
import struct
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ._common import Converted, Floats, Library, NeedsFrame, by_output, categories_in, label_of


def _is_wrapper(model: Any) -> bool:
    return hasattr(model, "get_booster")


def _booster(model: Any) -> Any:
    return model.get_booster() if _is_wrapper(model) else model


def _ubjson(value: Any) -> bytes:
    if value is None:
        return b"Z"
    if isinstance(value, list):
        return b"[" + b"".join(map(_ubjson, value)) + b"]"
    if isinstance(value, str):
        return b"SL" + struct.pack(">q", len(value.encode())) + value.encode()
    return b"D" + struct.pack(">d", value)


def _bytes_of(stored: dict[str, list[int]]) -> bytes:
    return bytes(byte % 256 for byte in stored["values"]) if stored.get("offsets") else b""


def _is_stored_as(categories: list[Any], stored: dict[str, list[int]]) -> bool:
    """Before 3.4, XGBoost measures a pandas label as it is, but cuts the UTF-8 of its str()."""
    texts = [str(category).encode() for category in categories]
    lengths = [len(item) for item in categories if isinstance(item, str | bytes)]
    sizes = np.diff(stored["offsets"]).tolist()
    return sizes in (lengths, list(map(len, texts))) and b"".join(texts).startswith(
        _bytes_of(stored)
    )


def _repaired_labels(booster: Any, rows: Any) -> list[list[str] | None]:
    """For each column whose stored labels may be garbled, the true ones, from the frame."""
    import xgboost

    labels: list[list[str] | None] = [None] * booster.num_features()
    release = tuple(map(int, xgboost.__version__.split(".")[:2]))
    if not (3, 1) <= release < (3, 4) or "c" not in (booster.feature_types or ()):
        return labels
    text = booster.save_raw("json").decode()
    cats, _ = json.JSONDecoder().raw_decode(text.partition('"cats":')[2])
    names = booster.feature_names or [f"x{j}" for j in range(len(labels))]
    found = categories_in(rows, names) or [None] * len(names)
    for j, stored in enumerate(cats["enc"]):
        kept = _bytes_of(stored)
        if kept.isascii() and not kept.startswith((b"b'", b'b"')):
            continue
        if _is_stored_as(given := found[j] or [], stored):
            labels[j] = [label_of(category) for category in given]
        elif rows is not None and not hasattr(rows, "columns"):
            labels[j] = []
        else:
            raise NeedsFrame(
                f"before 3.4, XGBoost garbles labels of bytes or beyond ASCII, as column "
                f"{names[j]!r} has; give a pandas frame in which it has the categories of training"
            )
    return labels


def _convert(model: Any, rows: Any) -> Converted:
    booster = _booster(model)
    members: dict[str, Any] = {"labels": _repaired_labels(booster, rows)}
    marker = getattr(model, "missing", None)
    if marker is not None and not math.isnan(marker):
        members["missing"] = marker
    if hasattr(model, "predict_proba"):
        members["classifier"] = True
    added = b"".join(_ubjson(key)[1:] + _ubjson(value) for key, value in members.items())
    return Converted(
        bytes(booster.save_raw("ubj")[:-1] + added + b"}"),
        type(model).__name__ if _is_wrapper(model) else "xgboost.Booster",
    )


def _margins(
    model: Any, iterations: str | None, two_classes: bool, rows: Any, offsets: Floats | None = None
) -> Floats:
    import xgboost

    booster = _booster(model)
    best = None if iterations == "all" else booster.attr("best_iteration")
    options: dict[str, Any] = {"output_margin": True, "validate_features": False}
    if best is not None:
        options["iteration_range"] = (0, int(best) + 1)
    elif iterations == "all":
        options["iteration_range"] = (0, booster.num_boosted_rounds())
    if _is_wrapper(model):
        # A classifier's own predict would turn the margins into labels.
        margins = xgboost.XGBModel.predict(model, rows, base_margin=offsets, **options)
        return by_output(margins, two_classes)
    types = None if hasattr(rows, "columns") else booster.feature_types
    matrix = xgboost.DMatrix(
        rows, base_margin=offsets, feature_types=types, enable_categorical=True
    )
    return by_output(model.predict(matrix, **options), two_classes)


def _scorer(model: Any, iterations: str | None) -> Callable[..., Floats]:
    objective = json.loads(_booster(model).save_config())["learner"]["objective"]["name"]
    return partial(_margins, model, iterations, objective.startswith("binary:"))


LIBRARY = Library("xgboost", ("Booster", "XGBModel"), _convert, _scorer)
