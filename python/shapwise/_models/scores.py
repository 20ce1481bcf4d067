"""Making sense of a user's function, and of what it returns."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from .._inputs.frames import is_frame
from .._records import Floats


def name_of(model: Any) -> str:
    return str(getattr(model, "__name__", type(model).__name__))


def function_of(model: Any) -> Callable[[Any], Any]:
    """An estimator's most telling method, or a function itself."""
    for name in ("predict_proba", "decision_function", "predict", "__call__"):
        if hasattr(model, name):
            method: Callable[[Any], Any] = model if name == "__call__" else getattr(model, name)
            return method
    raise TypeError(
        f"{type(model).__name__} is not a model; give a name or path, a fitted estimator, or a "
        "function of rows"
    )


def as_scores(answer: Any, n_rows: int) -> Floats:
    """A function's answer as [rows, outputs] or [rows, members, outputs]."""
    answer = answer.detach().cpu() if hasattr(answer, "detach") else answer
    try:
        scores = np.ascontiguousarray(answer, float)
    except (TypeError, ValueError):
        raise ValueError("the function must give numbers; for classes, their scores") from None
    if not 1 <= scores.ndim <= 3 or len(scores) != n_rows:
        raise ValueError(
            f"the function gave the shape {scores.shape} for {n_rows} rows; it must give [rows], "
            "[rows, outputs] or [rows, members, outputs]"
        )
    return scores[:, None] if scores.ndim == 1 else scores


def _output_names(function: Any, answer: Any, count: int) -> Sequence[Any]:
    if is_frame(answer):
        return list(answer.columns)
    classes = getattr(getattr(function, "__self__", None), "classes_", None)
    classes = [] if classes is None else list(classes)
    if count == 1 and len(classes) == 2 and name_of(function) == "decision_function":
        return [classes[1]]
    return classes if len(classes) == count else range(count) if count > 1 else ["output"]


def interpret(
    function: Any, answer: Any, n_rows: int, options: Mapping[str, Any]
) -> tuple[tuple[str, ...], bool]:
    """The outputs' names, and whether they are probabilities: from the options, or one answer."""
    scores = as_scores(answer, n_rows)
    count = scores.shape[-1]
    outputs, probabilities = options.get("outputs"), options.get("probabilities")
    if outputs is None:
        outputs = _output_names(function, answer, count)
    if len(outputs) != count:
        raise ValueError(f"outputs names {len(outputs)}, but the function gives {count}")
    if probabilities is None:
        shares = count > 1 and (scores >= 0).all() and np.allclose(scores.sum(-1), 1, atol=1e-4)
        probabilities = shares or name_of(function) == "predict_proba"
    return tuple(map(str, outputs)), bool(probabilities)
