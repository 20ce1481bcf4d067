"""scikit-learn's trees, forests and boosting, from version 1.4."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._common import Converted, Floats, Library, by_output, is_stock, label_of
from ._format import Saved, Tree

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

# Values of Tree.split_kind, from scikit-learn 1.10.
_SPLIT_BITSET, _SPLIT_HASH = 1, 2

_PANDAS_GAPS = ("NaTType", "NAType")


@dataclass(frozen=True)
class _Categories:
    """One column's known categories, by scikit-learn's code."""

    cells: Floats
    """What our rows hold: the category, rounded as cells are, if all are numbers, else its code."""
    labels: list[str] | None
    gap: int | None = None
    """The code of pandas' NaT or NA, which are missing cells to us but a category to it."""

    @staticmethod
    def of(categories: NDArray[Any], precision: str) -> _Categories:
        known = categories.tolist()
        if categories.dtype.kind in "mM":  # spelled as the cells of the frame that they came from
            import pandas as pd

            known = list(pd.Index(categories).dropna())  # here NaT equals no category
        if known and isinstance(known[-1], Real) and math.isnan(known[-1]):  # always the last
            known.pop()
        if all(isinstance(item, Real) and not isinstance(item, bool) for item in known):
            return _Categories(np.array(known, dtype=precision).astype(np.float64), None)
        gaps = [code for code, item in enumerate(known) if type(item).__name__ in _PANDAS_GAPS]
        codes = np.arange(len(known), dtype=np.float64)
        return _Categories(codes, list(map(label_of, known)), gaps[0] if gaps else None)


_Columns = dict[int, _Categories]
_Flags = NDArray[np.bool_]


def _categories_of(model: Any) -> _Columns:
    """The model's category columns."""
    mask = getattr(model, "is_categorical_", None)
    if mask is None:
        return {}
    lists = model._preprocessor.transformers_[0][1].categories_
    found = [_Categories.of(items, _precision(model)) for items in lists]
    return dict(zip(np.flatnonzero(mask).tolist(), found, strict=True))


def _in_bitset(words: NDArray[np.uint32], count: int) -> _Flags:
    codes = np.arange(count)
    return np.asarray((words[codes // 32] >> (codes % 32)) & 1, dtype=np.bool_)


def _hashes_left(seed: np.uint32, count: int) -> _Flags:
    """Extra trees route a category by a bit of its hash (Wellons' lowbias32)."""
    mixed = np.arange(count, dtype=np.uint32) ^ seed
    mixed = (mixed ^ (mixed >> 16)) * np.uint32(0x7FEB352D)
    mixed = (mixed ^ (mixed >> 15)) * np.uint32(0x846CA68B)
    return np.asarray((mixed ^ (mixed >> 16)) & 1, dtype=np.bool_)


def _give_sets(tree: Tree, goes_left: dict[int, _Flags], categories: _Columns) -> None:
    """An unknown category goes where a missing one does, so a set must hold the other side."""
    if not goes_left:
        return
    tree.left, tree.right = tree.left.copy(), tree.right.copy()
    tree.missing_left = tree.missing_left.copy()
    for node, members in goes_left.items():
        if tree.missing_left[node]:
            tree.left[node], tree.right[node] = tree.right[node], tree.left[node]
            tree.missing_left[node], members = False, ~members
        known = categories[tree.column[node]]
        tree.sets[node] = known.cells[members]
        if known.gap is not None:
            tree.missing_left[node] = members[known.gap]


def _plain_sets(nodes: Any, categories: _Columns) -> dict[int, _Flags]:
    kinds = getattr(nodes, "split_kind", np.zeros(nodes.node_count))
    sets = {}
    for node in np.flatnonzero((kinds > 0) & (nodes.children_left != -1)).tolist():
        words, count = nodes._left_cat_bitset[node], len(categories[nodes.feature[node]].cells)
        if kinds[node] == _SPLIT_BITSET:
            sets[node] = _in_bitset(words, count)
        elif kinds[node] == _SPLIT_HASH:
            sets[node] = _hashes_left(words[0], count)
        else:
            raise ValueError("this scikit-learn has a new kind of split; upgrade shapwise")
    return sets


def _plain_tree(nodes: Any, values: Floats, score: int, categories: _Columns) -> Tree:
    """From an estimator's `tree_`, and its leaves' values."""
    tree = Tree(
        left=nodes.children_left,
        right=nodes.children_right,
        column=nodes.feature,
        threshold=nodes.threshold,
        missing_left=getattr(nodes, "missing_go_to_left", np.zeros(nodes.node_count, np.uint8)),
        cover=nodes.weighted_n_node_samples,
        values=values,
        score=score,
    )
    _give_sets(tree, _plain_sets(nodes, categories), categories)
    return tree


def _histogram_tree(
    predictor: Any, factor: int, score: int, categories: _Columns, n_columns: int
) -> Tree:
    """From one of `_predictors`, which see the category columns first."""
    columns = np.argsort([column not in categories for column in range(n_columns)], kind="stable")
    nodes = predictor.nodes
    is_leaf = nodes["is_leaf"] != 0
    tree = Tree(
        left=np.where(is_leaf, -1, nodes["left"].astype(np.int64)),
        right=np.where(is_leaf, -1, nodes["right"].astype(np.int64)),
        column=columns[nodes["feature_idx"]],
        threshold=nodes["num_threshold"],
        missing_left=nodes["missing_go_to_left"],
        cover=nodes["count"],
        values=factor * nodes["value"][is_leaf, None],
        score=score,
    )
    goes_left = {}
    for node in np.flatnonzero((nodes["is_categorical"] != 0) & ~is_leaf).tolist():
        words = predictor.raw_left_cat_bitsets[nodes["bitset_idx"][node]]
        goes_left[node] = _in_bitset(words, len(categories[tree.column[node]].cells))
    _give_sets(tree, goes_left, categories)
    return tree


def _is_boosted(model: Any) -> bool:
    return hasattr(model, "_loss")


def _is_histogram(model: Any) -> bool:
    return hasattr(model, "_predictors")


def _precision(model: Any) -> str:
    return "float64" if _is_histogram(model) else "float32"


def _accepts(model: Any) -> bool:
    for known in _categories_of(model).values():
        if len(set(known.labels or known.cells)) < len(known.cells):  # we could not tell them apart
            return False
    if not _is_boosted(model):
        return True
    start = getattr(model, "init_", "zero")
    is_dummy = type(start).__module__ == "sklearn.dummy"
    is_constant = isinstance(start, str) or (is_dummy and start.strategy != "stratified")
    return is_constant and type(getattr(model._loss, "link", None)).__name__ in _LINKS


def _outputs(model: Any) -> list[str]:
    count = getattr(model, "n_outputs_", 1)
    if not hasattr(model, "classes_"):
        return [str(target) for target in range(count)]
    if count == 1:
        return [str(label) for label in model.classes_]
    return [f"{target}:{label}" for target in range(count) for label in model.classes_[target]]


def _has_two_classes(model: Any) -> bool:
    return getattr(model, "n_outputs_", 1) == 1 and len(getattr(model, "classes_", ())) == 2


def describe(model: Any, categories: _Columns, **facts: Any) -> dict[str, Any]:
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
        "precision": _precision(model),
        "codes": "exact",
        "sparse_absent": "zero",
        "unnamed": names is None,
        "columns": columns,
        **facts,
    }


def _leaves(nodes: Any) -> Any:
    """[leaves, targets, classes]"""
    return nodes.value[nodes.children_left == -1]


def _class_shares(model: Any, leaves: Floats) -> Floats:
    totals = leaves @ np.ones(leaves.shape[2])
    shares = leaves / np.where(totals == 0, 1, totals)[:, :, None]
    if _has_two_classes(model):
        return shares[:, 0, 1:]
    counts = np.atleast_1d(model.n_classes_)
    return np.hstack([shares[:, target, :count] for target, count in enumerate(counts)])


def _forest(model: Any) -> Saved:
    estimators = getattr(model, "estimators_", [model])
    is_classifier = hasattr(model, "classes_")
    categories = _categories_of(model)

    def trees() -> Iterator[Tree]:
        for estimator in estimators:
            leaves = _leaves(estimator.tree_)
            values = _class_shares(model, leaves) if is_classifier else leaves[:, :, 0]
            yield _plain_tree(estimator.tree_, values / len(estimators), 0, categories)

    link = "probability" if is_classifier else "identity"
    base = np.zeros(1 if _has_two_classes(model) else len(_outputs(model)))
    description = describe(model, categories, link=link, members=len(estimators))
    return Saved.of_trees(description, base, trees())


def _boosted(model: Any) -> Saved:
    link, factor = _LINKS[type(model._loss.link).__name__]
    categories, n_columns = _categories_of(model), model.n_features_in_
    if _is_histogram(model):
        base = np.ravel(model._baseline_prediction)
        trees = (
            _histogram_tree(predictor, factor, score, categories, n_columns)
            for predictors in model._predictors
            for score, predictor in enumerate(predictors)
        )
    else:
        base = model._raw_predict_init(np.zeros((1, n_columns)))[0]
        scale = factor * model.learning_rate
        trees = (
            _plain_tree(stage.tree_, scale * _leaves(stage.tree_)[:, :, 0], score, categories)
            for stages in model.estimators_
            for score, stage in enumerate(stages)
        )
    return Saved.of_trees(describe(model, categories, link=link), factor * base, trees)


def _trees(model: Any) -> Saved:
    return _boosted(model) if _is_boosted(model) else _forest(model)


def _raw_scores(model: Any, rows: Any) -> Floats:
    link, factor = _LINKS[type(model._loss.link).__name__] if _is_boosted(model) else (None, 1)
    if not hasattr(model, "classes_"):
        responses = by_output(model.predict(rows))
        return np.log(responses) if link == "exp" else responses
    if link:
        return factor * by_output(model.decision_function(rows), two_classes=True)
    shares = model.predict_proba(rows)
    return by_output(np.hstack(shares) if isinstance(shares, list) else shares)


def _expected_length(rows: Any) -> Any:
    """Of a path that isolates one of so many rows."""
    from sklearn.ensemble._iforest import _average_path_length

    return _average_path_length(np.atleast_1d(rows))


def _isolation_forest(model: Any) -> Saved:
    """A row's mean path length, on which its anomaly score alone depends."""
    count = len(model.estimators_)
    most = max(estimator.tree_.n_node_samples[0] for estimator in model.estimators_)
    expected = _expected_length(np.arange(most + 1))

    def trees() -> Iterator[Tree]:
        for estimator, columns in zip(model.estimators_, model.estimators_features_, strict=True):
            nodes = estimator.tree_
            lengths = nodes.compute_node_depths() - 1 + expected[nodes.n_node_samples]
            tree = _plain_tree(nodes, lengths[nodes.children_left == -1, None] / count, 0, {})
            if len(columns) < model.n_features_in_:
                tree.column = columns[np.maximum(tree.column, 0)]
            yield tree

    description = describe(model, {}, link="identity", members=count, outputs=["path_length"])
    return Saved.of_trees(description, [0], trees())


def _path_lengths(model: Any, rows: Any) -> Floats:
    return by_output(-np.log2(-model.score_samples(rows)) * _expected_length(model.max_samples_))


def _adaboost(model: Any) -> Saved:
    """Each tree votes for one class and against the others. The scores are its softmax's."""
    rivals = model.n_classes_ - 1
    shares = model.estimator_weights_ / model.estimator_weights_.sum() / rivals

    def trees() -> Iterator[Tree]:
        for estimator, share in zip(model.estimators_, shares, strict=False):  # it may stop early
            chosen = estimator.classes_[_leaves(estimator.tree_)[:, 0].argmax(axis=1)]
            votes = np.where(chosen[:, None] == model.classes_, share, -share / rivals)
            yield _plain_tree(estimator.tree_, 2 * votes[:, 1:] if rivals == 1 else votes, 0, {})

    description = describe(model, {}, link="sigmoid" if rivals == 1 else "softmax")
    return Saved.of_trees(description, np.zeros(1 if rivals == 1 else rivals + 1), trees())


def _votes(model: Any, rows: Any) -> Floats:
    return by_output(model.decision_function(rows) / (model.n_classes_ - 1), two_classes=True)


def _boosts_trees(model: Any) -> bool:
    return getattr(model, "n_classes_", 2) > 1 and all(
        is_stock(tree, "sklearn", ["DecisionTreeClassifier"]) and not _categories_of(tree)
        for tree in getattr(model, "estimators_", ())
    )


def library_of(
    classes: Collection[str],
    save: Callable[[Any], Saved],
    score: Callable[[Any, Any], Floats],
    accepts: Callable[[Any], bool] = lambda model: True,
) -> Library:
    """For some of scikit-learn's classes."""

    def convert(model: Any, rows: Any) -> Converted:
        from sklearn.utils.validation import check_is_fitted

        check_is_fitted(model)
        return Converted(save(model).to_bytes(), type(model).__name__)

    return Library("sklearn", classes, convert, lambda model, _: partial(score, model), accepts)


LIBRARY = library_of(_CLASSES, _trees, _raw_scores, _accepts)
ISOLATION = library_of(["IsolationForest"], _isolation_forest, _path_lengths)
ADABOOST = library_of(["AdaBoostClassifier"], _adaboost, _votes, _boosts_trees)
