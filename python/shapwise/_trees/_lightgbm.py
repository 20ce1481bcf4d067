"""LightGBM's boosters, and their scikit-learn wrappers."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np

from .. import _native
from .._options import native_options
from ._common import Converted, Floats, Library, NeedsFrame, by_output, categories_in, label_of

_LABELS = "\npandas_categorical:"


def _is_wrapper(model: Any) -> bool:
    return not hasattr(model, "model_to_string")


def _booster(model: Any) -> Any:
    return model.booster_ if _is_wrapper(model) else model


def _accepts(model: Any) -> bool:
    """A wrapper with pred_early_stop leaves out trees, and others for each row."""
    return not (_is_wrapper(model) and model.get_params().get("pred_early_stop"))


def _text(booster: Any, iterations: int | None = None) -> str:
    """Its file. LightGBM cannot write labels such as intervals, so a stand-in has them spelled."""
    import lightgbm

    plain = str | int | float | np.integer | np.floating | np.bool_
    lists = booster.pandas_categorical and [
        [label if isinstance(label, plain) else label_of(label) for label in labels]
        for labels in booster.pandas_categorical
    ]
    stand_in: Any = SimpleNamespace(**vars(booster) | {"pandas_categorical": lists})
    return str(lightgbm.Booster.model_to_string(stand_in, iterations))


def _category_columns(booster: Any, rows: Any) -> list[str]:
    """LightGBM gives its lists of labels to a frame's category columns, in order."""
    names = booster.feature_name()
    found = categories_in(rows, names) or [None] * len(names)
    columns = [name for name, items in zip(names, found, strict=True) if items is not None]
    return columns if len(columns) == len(booster.pandas_categorical) else []


def _doubt(booster: Any, options: dict[str, str]) -> str | None:
    """Why the reader cannot give the lists of labels to columns, if it cannot."""
    try:
        first_trees = _text(booster, 1).encode()
        _native.parse("the model", first_trees, native_options(options))
    except ValueError as refusal:
        if re.search("category.columns", str(refusal)):
            return str(refusal).rpartition(";")[0]
    return None


def _convert(model: Any, rows: Any) -> Converted:
    booster = _booster(model)
    text = _text(booster)  # up to the best iteration, as predictions are
    options = {}
    if booster.pandas_categorical:
        if columns := _category_columns(booster, rows):
            options = {"category_columns": ",".join(columns)}
        if options and _doubt(booster, options):  # so the frame is not like that of training
            options = {}
        if not options and (doubt := _doubt(booster, {})):
            if rows is None or hasattr(rows, "columns"):
                raise NeedsFrame(f"{doubt}; give a pandas frame with the dtypes of training")
            text = text.rpartition(_LABELS)[0] + f"{_LABELS}null\n"
    if _is_wrapper(model):
        outputs = [str(label) for label in getattr(model, "classes_", ["0"])]
        text += f"\noutputs:{json.dumps(outputs)}\n"
    return Converted(
        text.encode(),
        type(model).__name__ if _is_wrapper(model) else "lightgbm.Booster",
        options,
        integers_as_float32=True,
        wants_frame=bool(booster.pandas_categorical) and not options,
    )


def _margins(
    model: Any, factor: float, two_classes: bool, rows: Any, offsets: Floats | None = None
) -> Floats:
    """LightGBM leaves it to its user to add an init_score to the predictions."""
    scores = by_output(_booster(model).predict(rows, raw_score=True))
    return factor * by_output(scores if offsets is None else scores + offsets, two_classes)


def _scorer(model: Any, iterations: str | None) -> Callable[..., Floats]:
    # The parameters may spell the objective in several ways, or lack it.
    booster = _booster(model)
    header = _text(booster, 1).partition("\nfeature_names=")[0]
    factor = float(slope[1]) if (slope := re.search(r" sigmoid:(\S+)", header)) else 1
    if "\naverage_output" in header:
        best = booster.best_iteration
        factor /= best if best > 0 else booster.current_iteration()
    return partial(_margins, model, factor, "\nobjective=binary " in header)


LIBRARY = Library("lightgbm", ("Booster", "LGBMModel"), _convert, _scorer, _accepts)
