"""scikit-learn's linear and generalised linear models."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._tables import plain
from ._common import Floats, by_output, is_stock
from ._format import Saved, Tree
from ._sklearn import describe, library_of

_CLASSES = (
    "BaseSGDRegressor",
    "LinearClassifierMixin",
    "LinearModel",
    "NuSVC",
    "NuSVR",
    "SVC",
    "SVR",
    "_GeneralizedLinearRegressor",
)


def _accepts(model: Any) -> bool:
    """libsvm's classes vote in pairs, and its probabilities are calibrated."""
    if not hasattr(model, "kernel"):
        return True
    is_plain = len(getattr(model, "classes_", ())) <= 2 and not hasattr(model, "predict_proba")
    return model.kernel == "linear" and is_plain


def _link(model: Any) -> str:
    """Several classes of an SGDClassifier have probabilities that no link of ours gives."""
    if type(getattr(getattr(model, "_base_loss", None), "link", None)).__name__ == "LogLink":
        return "exp"
    is_logistic = is_stock(model, "sklearn", ["LogisticRegression", "LinearDiscriminantAnalysis"])
    if len(getattr(model, "classes_", ())) == 2 and not _has_several_labels(model):
        return "sigmoid" if is_logistic or getattr(model, "loss", "") == "log_loss" else "identity"
    return "softmax" if is_logistic else "identity"


def _has_several_labels(model: Any) -> bool:
    """As a RidgeClassifier's rows may."""
    return getattr(getattr(model, "_label_binarizer", None), "y_type_", "").startswith("multilabel")


def _save(model: Any) -> Saved:
    weights = np.asarray(plain(model.coef_), float).reshape(-1, model.n_features_in_)
    count = len(weights)
    facts: dict[str, Any] = {"link": _link(model), "precision": "float64"}
    if not hasattr(model, "classes_"):
        facts["outputs"] = list(map(str, range(count))) if count > 1 else ["output"]
    elif count > 1:
        facts |= {"two_classes": False, "classes": not _has_several_labels(model)}
    leaf, none = np.full(1, -1), np.zeros(1, int)
    intercept = np.broadcast_to(np.ravel(model.intercept_), (1, count))
    tree = Tree(leaf, leaf, none, none, none, np.ones(1), intercept)
    saved = Saved.of_trees(describe(model, {}, **facts), np.zeros(count), [tree])
    return saved.changed(linear_columns=np.arange(weights.shape[1]), linear_weights=weights)


def _raw_scores(model: Any, rows: Any) -> Floats:
    if hasattr(model, "classes_"):
        return by_output(model.decision_function(rows), two_classes=True)
    responses = by_output(model.predict(rows))
    return np.log(responses) if _link(model) == "exp" else responses


LIBRARY = library_of(_CLASSES, _save, _raw_scores, _accepts)
