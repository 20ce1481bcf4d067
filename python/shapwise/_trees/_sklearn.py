"""scikit-learn's trees, forests and gradient boosting, from version 1.4."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from . import _format
from ._common import Converted, Floats, Library, by_output, with_first_class
from ._sklearn_trees import Categories, categories_of, histogram_tree, plain_tree

_CLASSES = (
    "DecisionTreeClassifier",
    "DecisionTreeRegressor",
    "ForestClassifier",
    "ForestRegressor",
    "BaseGradientBoosting",
    "BaseHistGradientBoosting",
)

# For each link of a boosted model's loss: ours, and the factor between their raw scores.
_LINKS = {
    "IdentityLink": ("identity", 1),
    "LogLink": ("exp", 1),
    "LogitLink": ("sigmoid", 1),
    "HalfLogitLink": ("sigmoid", 2),
    "MultinomialLogit": ("softmax", 1),
}


def _is_boosted(model: Any) -> bool:
    return hasattr(model, "_loss")


def _is_histogram(model: Any) -> bool:
    return hasattr(model, "_predictors")


def _starts_from_a_constant(model: Any) -> bool:
    start = getattr(model, "init_", "zero")
    is_dummy = type(start).__module__ == "sklearn.dummy"
    return isinstance(start, str) or (is_dummy and start.strategy != "stratified")


def _categories_survive_float32(model: Any) -> bool:
    return all(
        len(np.unique(items.cells.astype(np.float32))) == len(items.cells)
        for items in categories_of(model).values()
    )


def _labels_are_distinct(model: Any) -> bool:
    lists = [items.labels for items in categories_of(model).values() if items.labels]
    return all(len(set(labels)) == len(labels) for labels in lists)


def _accepts(model: Any) -> bool:
    if not _labels_are_distinct(model):
        return False
    if not _is_boosted(model):
        return _categories_survive_float32(model)
    link = getattr(model._loss, "link", None)
    return type(link).__name__ in _LINKS and _starts_from_a_constant(model)


def _outputs(model: Any) -> list[str]:
    count = getattr(model, "n_outputs_", 1)
    if not hasattr(model, "classes_"):
        return [str(target) for target in range(count)]
    if count == 1:
        return [str(label) for label in model.classes_]
    return [f"{target}:{label}" for target in range(count) for label in model.classes_[target]]


def _has_two_classes(model: Any) -> bool:
    return getattr(model, "n_outputs_", 1) == 1 and len(getattr(model, "classes_", ())) == 2


def _describe(model: Any, categories: dict[int, Categories], **facts: Any) -> dict[str, Any]:
    names = getattr(model, "feature_names_in_", None)
    columns: list[dict[str, Any]] = [
        {"name": f"x{i}" if names is None else str(names[i])} for i in range(model.n_features_in_)
    ]
    for column, items in categories.items():
        if items.labels is not None:
            columns[column] |= {"categorical": True, "labels": items.labels}
        if items.gap is not None:
            columns[column]["unseen"] = len(items.cells)
    return {
        "library": "scikit-learn",
        "outputs": _outputs(model),
        "two_classes": _has_two_classes(model),
        "precision": "float64" if _is_histogram(model) else "float32",
        "codes": "exact",
        "sparse_absent": "zero",
        "unnamed": names is None,
        "columns": columns,
        **facts,
    }


def _leaves(nodes: Any) -> Floats:
    """[leaves, targets, classes]"""
    values: Floats = nodes.value[nodes.children_left == -1]
    return values


def _class_shares(model: Any, leaves: Floats) -> Floats:
    totals = leaves @ np.ones(leaves.shape[2])
    shares = leaves / np.where(totals == 0, 1, totals)[:, :, None]
    if _has_two_classes(model):
        return shares[:, 0, 1:]
    counts = np.atleast_1d(model.n_classes_)
    return np.hstack([shares[:, target, :count] for target, count in enumerate(counts)])


def _write_forest(model: Any) -> bytes:
    estimators = getattr(model, "estimators_", [model])
    is_classifier = hasattr(model, "classes_")
    categories = categories_of(model)

    def trees() -> Iterator[_format.Tree]:
        for estimator in estimators:
            leaves = _leaves(estimator.tree_)
            values = _class_shares(model, leaves) if is_classifier else leaves[:, :, 0]
            yield plain_tree(estimator.tree_, values / len(estimators), 0, categories)

    link = "probability" if is_classifier else "identity"
    base = np.zeros(1 if _has_two_classes(model) else len(_outputs(model)))
    description = _describe(model, categories, link=link, members=len(estimators))
    return _format.write(description, base, trees())


def _write_boosted(model: Any) -> bytes:
    link, factor = _LINKS[type(model._loss.link).__name__]
    scale = factor * model.learning_rate
    base = factor * model._raw_predict_init(np.zeros((1, model.n_features_in_)))[0]
    categories = categories_of(model)
    trees = (
        plain_tree(stage.tree_, scale * _leaves(stage.tree_)[:, :, 0], score, categories)
        for stages in model.estimators_
        for score, stage in enumerate(stages)
    )
    return _format.write(_describe(model, categories, link=link), base, trees)


def _write_histogram(model: Any) -> bytes:
    link, factor = _LINKS[type(model._loss.link).__name__]
    categories = categories_of(model)

    # Its trees see the category columns first.
    is_number = [column not in categories for column in range(model.n_features_in_)]
    columns = np.argsort(is_number, kind="stable")

    def trees() -> Iterator[_format.Tree]:
        for predictors in model._predictors:
            for score, predictor in enumerate(predictors):
                tree = histogram_tree(predictor, score, columns, categories)
                tree.values = factor * tree.values
                yield tree

    base = factor * np.ravel(model._baseline_prediction)
    return _format.write(_describe(model, categories, link=link), base, trees())


def _convert(model: Any, rows: Any) -> Converted:
    from sklearn.utils.validation import check_is_fitted

    check_is_fitted(model)
    if _is_histogram(model):
        data = _write_histogram(model)
    else:
        data = _write_boosted(model) if _is_boosted(model) else _write_forest(model)
    return Converted(data, type(model).__name__)


def _raw_scores(model: Any, rows: Any) -> Floats:
    link, factor = _LINKS[type(model._loss.link).__name__]
    if hasattr(model, "classes_"):
        return with_first_class(factor * by_output(model.decision_function(rows)), raw=True)
    responses = by_output(model.predict(rows))
    return np.log(responses) if link == "exp" else responses


def _scores(model: Any, rows: Any, iterations: str | None, raw: bool) -> Floats:
    if raw and _is_boosted(model):
        return _raw_scores(model, rows)
    if not hasattr(model, "classes_"):
        return by_output(model.predict(rows))
    shares = model.predict_proba(rows)
    return by_output(np.hstack(shares) if isinstance(shares, list) else shares)


LIBRARY = Library("sklearn", _CLASSES, _convert, _scores, _accepts)
