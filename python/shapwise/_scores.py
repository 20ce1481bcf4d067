"""Making sense of a user's function, and of what it returns."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from . import _tables as tables
from ._options import Options, listed
from ._records import Floats


def name_of(model: Any) -> str:
    return str(getattr(model, "__name__", type(model).__name__))


def function_of(model: Any) -> Callable[[Any], Any]:
    """An estimator's most telling method, or a function itself."""
    if isinstance(model, type):
        raise TypeError(f"{model.__name__} is a class; give a fitted instance of it")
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
    if tables.is_tensor(answer) or tables.is_sparse(answer):
        answer = tables.plain(answer.detach() if tables.is_tensor(answer) else answer)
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


def checked_scores(answer: Any, shape: tuple[int, ...], bounded: bool) -> Floats:
    """A later answer, which must be like the first. `bounded` is for probabilities."""
    scores = as_scores(answer, shape[0])
    if scores.shape != shape:
        raise ValueError(
            f"the function gave the shape {scores.shape} for {shape[0]} rows; it must give "
            f"{shape}, a score for each output"
        )
    if bounded and not _could_be_probabilities(scores):
        raise ValueError(
            "the function's scores were taken for probabilities, but some are not between 0 and 1; "
            "give probabilities=False"
        )
    return scores


def _classes(function: Any) -> list[Any]:
    """The classes of the estimator whose method this is, unless it scores pairs of them."""
    estimator = getattr(function, "__self__", None)
    classes = getattr(estimator, "classes_", None)
    by_pairs = getattr(estimator, "decision_function_shape", None) == "ovo"
    if classes is None or (by_pairs and name_of(function) == "decision_function"):
        return [] if classes is None or len(classes) > 2 else list(classes)
    return list(classes)


def _output_names(function: Any, answer: Any, count: int) -> Sequence[Any]:
    if tables.is_frame(answer) or tables.is_instance(answer, "polars", "DataFrame"):
        return list(answer.columns)
    classes = _classes(function) if name_of(function) != "predict" else []
    if classes and np.ndim(classes[0]):  # a list for each target
        classes = [f"{target}:{label}" for target, own in enumerate(classes) for label in own]
    if count == 1 and len(classes) == 2:
        return [classes[1]]
    return classes if len(classes) == count else range(count) if count > 1 else ["output"]


def _claims_probabilities(function: Any, scores: Floats) -> bool:
    regresses = hasattr(getattr(function, "__self__", None), "fit") and not _classes(function)
    margins = scores.shape[-1] == 1 and len(_classes(function)) == 2  # as from a custom objective
    by_name = name_of(function) == "predict_proba" and not margins
    return by_name or (_are_shares(scores) and not regresses)


def _could_be_probabilities(scores: Floats) -> bool:
    return not ((scores < -1e-4) | (scores > 1 + 1e-4)).any()


def _are_shares(scores: Floats) -> bool:
    rounded = (scores.astype(np.float32).view(np.uint32) & 0x1FFF == 0).all()  # to 16 bits
    return scores.shape[-1] > 1 and np.allclose(scores.sum(-1), 1, atol=1e-2 if rounded else 1e-4)


class Outputs(NamedTuple):
    names: tuple[str, ...]
    probabilities: bool
    relation: str | None  # "exclusive" for rival classes, "separate" for several targets


def _answer(function: Any, rows: Any) -> Any:
    """In the order of the rows: a pandas answer that was sorted or grouped has it in its index."""
    if not tables.is_frame(rows):
        return function(rows)
    places = np.arange(len(rows))
    answer = function(rows if np.array_equal(rows.index, places) else rows.reset_index(drop=True))
    indexed = tables.is_frame(answer) or tables.is_instance(answer, "pandas", "Series")
    if indexed and answer.index.dtype.kind == "i" and np.array_equal(np.sort(answer.index), places):
        return answer.sort_index()
    return answer


def probe(
    function: Any, rows: Any, options: Options
) -> tuple[Callable[[Any], Any], Floats, Outputs]:
    """Calls a function on a few rows. Gives it back as one whose answer is one array."""
    call = partial(_answer, function)
    answer, count = call(rows), len(rows) if isinstance(rows, list) else rows.shape[0]
    by_target = isinstance(answer, list) and all(np.shape(a)[:-1] == (count,) for a in answer)
    by_target = by_target and (len(answer) != count or name_of(function) == "predict_proba")
    answer = np.hstack(answer) if by_target else answer
    scores = as_scores(answer, count)
    width, probabilities = scores.shape[-1], options.get("probabilities")
    names = tuple(
        map(str, listed(options.get("outputs")) or _output_names(function, answer, width))
    )
    if len(names) != width:
        raise ValueError(f"outputs names {len(names)}, but the function gives {width}")
    if len(set(names)) < width:
        raise ValueError(f"the outputs {list(names)} share a name; give each its own in outputs=")
    if probabilities is None:
        probabilities = _claims_probabilities(function, scores) and _could_be_probabilities(scores)
    relation = None
    if probabilities and not _are_shares(scores) and len(names) > 1:
        relation = "separate"
    elif name_of(function) == "decision_function" and len(_classes(function)) == len(names):
        relation = "exclusive" if np.ndim(function.__self__.predict(rows)) == 1 else None
    joined = (lambda table: np.hstack(call(table))) if by_target else call
    return joined, scores, Outputs(names, bool(probabilities), relation)
