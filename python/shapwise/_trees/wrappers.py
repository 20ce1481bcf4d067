"""scikit-learn's models that are made of others, nested in any order.

Some only hold a model. Others have one for each class or target, or average several. A sum of sums
is a sum, so each of these becomes one saved model.
"""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from .. import _native, _trees
from .._options import Options, listed, native_options
from ._common import Converted, Floats, by_output, is_stock
from ._common import NotExact as NotExact
from ._format import Saved, joined
from ._sklearn import describe

_INNER = "for exact values of the inner score, explain"
_BEHIND = ", behind any steps of a pipeline that come before"
_REASONS = {
    "AdaBoostRegressor": "it predicts its members' weighted median, which is not a sum",
    "AdaBoostClassifier": "its members are not plain decision trees",
    "CalibratedClassifierCV": "calibration bends its score, so it is explained as it predicts; "
    f"{_INNER} each .estimator of its calibrated_classifiers_{_BEHIND}",
    "TransformedTargetRegressor": "its target is transformed, so it is explained as it predicts; "
    f"{_INNER} its regressor_{_BEHIND}",
}

# What the members of one model must agree on, to read the same cells.
_READING = ("library", "columns", "precision", "codes", "sparse_absent", "link")


def is_a(model: Any, *classes: str) -> bool:
    return is_stock(model, "sklearn", classes)


def _held(model: Any) -> Any:
    """The model whose scores this one passes on, if any."""
    if is_a(model, "BaseSearchCV"):
        return getattr(model, "best_estimator_", None)
    if is_a(model, "FrozenEstimator", "FixedThresholdClassifier"):
        return vars(model).get("estimator_", model.estimator)
    if is_a(model, "TunedThresholdClassifierCV"):
        return getattr(model, "estimator_", None)
    return None


def innermost(model: Any) -> Any:
    return model if (inner := _held(model)) is None else innermost(inner)


def steps_of(step: Any) -> list[Any]:
    """A pipeline's steps, with nested and frozen ones spread out, and idle ones left out."""
    if step is None or (isinstance(step, str) and step == "passthrough"):
        return []
    if is_a(step, "Pipeline"):
        return [inner for _, outer in step.steps for inner in steps_of(outer)]
    return steps_of(step.estimator) if is_a(step, "FrozenEstimator") else [step]


def _is_bagged(model: Any) -> bool:
    return is_a(model, "BaggingClassifier", "BaggingRegressor") and hasattr(model, "estimators_")


def _has_one_each(model: Any) -> bool:
    return is_a(model, "OneVsRestClassifier", "MultiOutputClassifier", "MultiOutputRegressor")


def _inside(model: Any) -> tuple[list[Any], list[Any]]:
    """The steps that a model puts its rows through, and the models that it then gives them to."""
    if (inner := _held(model)) is not None:
        return [], [inner]
    if is_a(model, "Pipeline"):
        steps = steps_of(model)
        return steps[:-1], steps[-1:]
    if is_a(model, "RFE") and hasattr(model, "estimator_"):
        return [model], [model.estimator_]
    return [], getattr(model, "estimators_", []) if _has_one_each(model) else []


def has_steps(model: Any) -> bool:
    steps, members = _inside(model)
    return bool(steps) or any(map(has_steps, members))


def branches(model: Any, before: tuple[Any, ...] = ()) -> Iterator[tuple[tuple[Any, ...], Any]]:
    """The largest parts that have no steps of their own, each after the steps that lead to it."""
    if not has_steps(model):
        yield before, model
        return
    steps, members = _inside(model)
    for member in members:
        yield from branches(member, (*before, *steps))


def name_of(model: Any) -> str:
    members = _inside(model)[1]
    return type(model).__name__ + (f"({name_of(members[0])})" if members else "")


def require_sum(model: Any) -> None:
    """Raises NotExact unless every model inside it is of a kind that we can copy."""
    if _is_bagged(model):
        if not all(map(_trees.is_sum, model.estimators_)):
            raise NotExact("its members are neither trees nor linear")
    elif members := _inside(model)[1]:
        for member in members:
            require_sum(member)
    elif not _trees.is_sum(model):
        raise NotExact(next((why for name, why in _REASONS.items() if is_a(model, name)), ""))


# ---- Several saved models as one ----


def _scored(part: Saved, first: int, count: int, share: float) -> Saved:
    """The model, times `share`, for its scores from `first` on among `count`."""
    tensors, (_, weights) = part.tensors, part.linear
    around = (first, count - first - len(weights))
    return part.changed(
        base=share * np.pad(tensors["base"], around),
        tree_score=tensors["tree_score"] + first,
        leaf_values=share * tensors["leaf_values"],
        linear_weights=share * np.pad(weights, (around, (0, 0))),
    )


def _with_both_classes(part: Saved) -> Saved:
    """Gives the first of two classes a score of its own."""
    if not part.description.get("two_classes"):
        return part
    tensors, (_, weights) = part.tensors, part.linear
    whole = part.description["link"] == "probability"
    return part.changed(
        base=np.append(whole - tensors["base"], tensors["base"]),
        tree_width=tensors["tree_width"] + 1,
        leaf_values=np.outer(tensors["leaf_values"], [-1, 1]).ravel(),
        linear_weights=np.vstack([-weights, weights]),
    )


def _total(parts: Sequence[Saved], description: dict[str, Any]) -> Saved:
    """The sum of models that have the same columns and scores."""
    first = parts[0]
    for part in parts:
        if any(part.description[key] != first.description[key] for key in _READING):
            raise NotExact("its members differ in their kind, or in how they read a column")
        if len(parts) > 1 and "lookup_shapes" in part.tensors:
            raise NotExact("its members have CatBoost's categories")
    lists = ("tree_", "node_", "leaf_", "set_", "lookup_")
    tensors = joined({k: v for k, v in p.tensors.items() if k.startswith(lists)} for p in parts)
    columns = np.unique(np.concatenate([part.linear[0] for part in parts]))
    weights = np.zeros((len(first.tensors["base"]), len(columns)))
    for own, added in (part.linear for part in parts):
        np.add.at(weights.T, np.searchsorted(columns, own), added.T)
    return Saved(first.description | {"members": 0} | description, tensors).changed(
        base=sum(part.tensors["base"] for part in parts),
        missing_marker=first.tensors["missing_marker"],
        linear_columns=columns,
        linear_weights=weights,
    )


def _side_by_side(model: Any, parts: list[Saved]) -> Saved:
    """One score for each class or target, or for each class of each target."""
    link, rivals = parts[0].description["link"], False
    if is_a(model, "OneVsRestClassifier"):
        outputs, rivals = list(map(str, model.classes_)), not model.multilabel_
        if not all(part.description.get("two_classes") for part in parts):
            raise NotExact("its members are not classifiers")
        if len(parts) == 1:
            return _total(parts, {"outputs": outputs})
    elif is_a(model, "MultiOutputClassifier"):
        parts = list(map(_with_both_classes, parts))
        outputs = [f"{t}:{label}" for t, own in enumerate(model.classes_) for label in own]
        links = {part.description["link"] for part in parts}
        link = link if len(links) == 1 and link != "softmax" else "identity"
    else:
        outputs = list(map(str, range(len(parts))))
    counts = [len(part.tensors["base"]) for part in parts]
    if sum(counts) != len(outputs):
        raise NotExact("its members do not give one score for each of its outputs")

    # Rival classes' probabilities are divided by their sum, which no link of ours does.
    facts = {"link": "identity" if rivals else link, "two_classes": False, "classes": rivals}
    placed = [
        _scored(part, first, len(outputs), 1).changed(facts)
        for part, first in zip(parts, np.cumsum([0, *counts]), strict=False)
    ]
    return _total(placed, {"outputs": outputs})


def _averaged(model: Any, parts: list[Saved]) -> Saved:
    """Bagging: each member has its own choice of columns."""
    is_classifier = hasattr(model, "classes_")
    own = describe(model, {})
    if not is_classifier and len(parts[0].tensors["base"]) > 1:
        own["outputs"] = parts[0].description["outputs"]
    elif not is_classifier:
        own["outputs"] = ["output"]
    placed = []
    for part, columns in zip(parts, model.estimators_features_, strict=True):
        facts = part.description
        if facts["link"] != ("probability" if is_classifier else "identity"):
            raise NotExact("it averages its members' responses, which are not sums")
        if len(facts["outputs"]) != len(own["outputs"]):
            raise NotExact("some of its members have not seen every class")
        if any(len(column) > 1 for column in facts["columns"]):
            raise NotExact("its members read categories")
        part = _scored(part, 0, len(part.tensors["base"]), 1 / len(parts))
        placed.append(part.moved(columns, own["columns"]))
    are_trees = all(
        len(p.tensors["tree_nodes"]) == 1 and not p.tensors["base"].any() for p in parts
    )
    kept = {key: own[key] for key in ("outputs", "unnamed")}
    return _total(placed, kept | {"members": len(parts) * are_trees})


def _with_cut(tuner: Any, saved: Saved) -> Saved:
    """Turns a tuner's threshold into the raw score from which the second class is predicted."""
    by_probability = tuner.response_method != "decision_function" and hasattr(
        tuner, "predict_proba"
    )
    if hasattr(tuner, "_curve_scorer"):
        cut, positive = tuner.best_threshold_, tuner._curve_scorer._get_pos_label()
    else:
        cut, positive = tuner.threshold, tuner.pos_label
    cut = 0.5 * by_probability if cut == "auto" else float(cut)
    link, is_first = saved.description["link"], positive == tuner.classes_[0]
    if by_probability and link not in ("sigmoid", "probability"):
        raise NotExact("its threshold is for a probability that is not a sum's")
    if by_probability and link == "sigmoid":
        cut = math.log(cut / (1 - cut)) if 0 < cut < 1 else math.copysign(1e300, cut - 0.5)
    elif not by_probability:  # our log-odds have these factors in them
        last = tuner
        while members := _inside(last)[1]:
            last = members[0]
        cut *= 2 if getattr(last, "loss", None) == "exponential" else getattr(last, "sigmoid", 1)

    # A forest's share of votes may equal the threshold, and be rounded to either side of it.
    cut -= 1e-12 * (1 + abs(cut))
    return saved.changed(cut=np.array([(link == "probability") - cut if is_first else cut]))


def _combined(model: Any, parts: list[Saved]) -> Saved:
    if _is_bagged(model):
        return _averaged(model, parts)
    if is_a(model, "BaseThresholdClassifier"):
        return _with_cut(model, parts[0])
    return _side_by_side(model, parts) if _has_one_each(model) else parts[0]


def assemble(model: Any, lasts: Iterator[Saved]) -> Saved:
    """The whole, from the saved models that its `branches` end in."""
    if not has_steps(model):
        return next(lasts)
    return _combined(model, [assemble(member, lasts) for member in _inside(model)[1]])


def convert(model: Any, rows: Any = None) -> Converted:
    """As `_trees.convert`, for any model without steps. It raises NotExact for what is no sum."""
    require_sum(model)
    if converted := _trees.convert(model, rows):
        return converted
    members = model.estimators_ if _is_bagged(model) else _inside(model)[1]
    parts = [convert(member, None if _is_bagged(model) else rows) for member in members]
    data = parts[0].data
    if _is_bagged(model) or _has_one_each(model) or is_a(model, "BaseThresholdClassifier"):
        data = _combined(model, list(map(_opened, parts))).to_bytes()
    options = parts[0].options if data is parts[0].data else {}
    return dataclasses.replace(parts[0], data=data, name=name_of(model), options=options)


def _opened(part: Converted) -> Saved:
    if part.data.startswith(b'{"__metadata__"', 8):
        return Saved.of_bytes(part.data)
    return Saved.of_model(_native.parse(part.name, part.data, native_options(part.options)))


def raw_scorer(model: Any, iterations: str | None = None) -> Callable[..., Floats]:
    """As `_trees.raw_scorer`. Each call finds the members anew, since a refit replaces them."""
    scorers: dict[int, tuple[Any, Callable[..., Floats]]] = {}

    def score(part: Any, rows: Any, **more: Any) -> Floats:
        if _is_bagged(part):
            return by_output(getattr(part, "predict_proba", part.predict)(rows))
        steps, members = _inside(part)
        if not members:
            if id(part) not in scorers:
                scorers[id(part)] = part, _trees.raw_scorer(part, iterations)
            return scorers[id(part)][1](rows, **more)
        for step in steps:
            rows = step.transform(rows)
        scores = [score(member, rows, **more) for member in members]
        against_rest = is_a(part, "OneVsRestClassifier") and len(members) > 1
        return np.hstack([own[:, 1:] if against_rest else own for own in scores])

    return partial(_trees.quietly, partial(score, model))


def refuse_predicted(model: Any, options: Options) -> None:
    """For a model that is explained by calling it, whose predicted class is its likeliest."""
    while "predicted" in listed(options.get("target")) and len(members := _inside(model)[1]) == 1:
        if is_a(model, "BaseThresholdClassifier"):
            raise ValueError(
                "this model is explained by its scores, without its threshold, so "
                "target='predicted' might not be its prediction; name a class"
            )
        model = members[0]
