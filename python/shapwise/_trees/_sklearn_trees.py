"""scikit-learn's two layouts of a tree, and its categories."""

from __future__ import annotations

import math
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._common import Floats, label_of
from ._format import Tree

# Values of Tree.split_kind, from scikit-learn 1.10.
_SPLIT_BITSET, _SPLIT_HASH = 1, 2

_PANDAS_GAPS = ("NaTType", "NAType")


@dataclass(frozen=True)
class Categories:
    """One column's known categories, by scikit-learn's code."""

    cells: Floats
    """What our rows hold: the category itself if all are numbers, else its code."""
    labels: list[str] | None
    gap: int | None = None
    """The code of pandas' NaT or NA, which are missing cells to us but a category to it."""

    @staticmethod
    def of(categories: NDArray[Any]) -> Categories:
        known = categories.tolist()
        if categories.dtype.kind in "mM":  # spelled as the cells of the frame that they came from
            import pandas as pd

            known = list(pd.Index(categories).dropna())  # here NaT equals no category
        if known and isinstance(known[-1], Real) and math.isnan(known[-1]):  # always the last
            known.pop()
        if all(isinstance(item, Real) and not isinstance(item, bool) for item in known):
            return Categories(np.array(known, dtype=np.float64), None)
        gaps = [code for code, item in enumerate(known) if type(item).__name__ in _PANDAS_GAPS]
        codes = np.arange(len(known), dtype=np.float64)
        return Categories(codes, list(map(label_of, known)), gaps[0] if gaps else None)


def categories_of(model: Any) -> dict[int, Categories]:
    """The model's category columns."""
    mask = getattr(model, "is_categorical_", None)
    if mask is None:
        return {}
    columns = np.flatnonzero(mask).tolist()
    lists = model._preprocessor.transformers_[0][1].categories_
    return {column: Categories.of(items) for column, items in zip(columns, lists, strict=True)}


def _in_bitset(words: NDArray[np.uint32], count: int) -> NDArray[np.bool_]:
    codes = np.arange(count)
    return np.asarray((words[codes // 32] >> (codes % 32)) & 1, dtype=np.bool_)


def _hashes_left(seed: np.uint32, count: int) -> NDArray[np.bool_]:
    """Extra trees route a category by a bit of its hash (Wellons' lowbias32)."""
    mixed = np.arange(count, dtype=np.uint32) ^ seed
    mixed = (mixed ^ (mixed >> 16)) * np.uint32(0x7FEB352D)
    mixed = (mixed ^ (mixed >> 15)) * np.uint32(0x846CA68B)
    return np.asarray((mixed ^ (mixed >> 16)) & 1, dtype=np.bool_)


def _give_sets(
    tree: Tree,
    goes_left: dict[int, NDArray[np.bool_]],
    known: dict[int, Floats],
    categories: dict[int, Categories],
) -> None:
    """An unknown category goes where a missing one does, so a set must hold the other side."""
    if not goes_left:
        return
    tree.left, tree.right = tree.left.copy(), tree.right.copy()
    tree.missing_left = tree.missing_left.copy()
    for node, members in goes_left.items():
        if tree.missing_left[node]:
            tree.left[node], tree.right[node] = tree.right[node], tree.left[node]
            tree.missing_left[node], members = False, ~members
        tree.sets[node] = known[tree.column[node]][members]
        if (gap := categories[tree.column[node]].gap) is not None:
            tree.missing_left[node] = members[gap]


def _plain_sets(nodes: Any, known: dict[int, Floats]) -> dict[int, NDArray[np.bool_]]:
    kinds = getattr(nodes, "split_kind", np.zeros(nodes.node_count))
    sets = {}
    for node in np.flatnonzero((kinds > 0) & (nodes.children_left != -1)).tolist():
        words, count = nodes._left_cat_bitset[node], len(known[nodes.feature[node]])
        if kinds[node] == _SPLIT_BITSET:
            sets[node] = _in_bitset(words, count)
        elif kinds[node] == _SPLIT_HASH:
            sets[node] = _hashes_left(words[0], count)
        else:
            raise ValueError("this scikit-learn has a new kind of split; upgrade shapwise")
    return sets


def plain_tree(nodes: Any, values: Floats, score: int, categories: dict[int, Categories]) -> Tree:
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
    # These trees round their cells to float32, and so ours do before they look in a set.
    known = {
        column: items.cells.astype(np.float32).astype(np.float64)
        for column, items in categories.items()
    }
    _give_sets(tree, _plain_sets(nodes, known), known, categories)
    return tree


def histogram_tree(
    predictor: Any, score: int, columns: NDArray[np.intp], categories: dict[int, Categories]
) -> Tree:
    """From one of `_predictors`, whose feature i is the model's column `columns[i]`."""
    nodes = predictor.nodes
    is_leaf = nodes["is_leaf"] != 0
    tree = Tree(
        left=np.where(is_leaf, -1, nodes["left"].astype(np.int64)),
        right=np.where(is_leaf, -1, nodes["right"].astype(np.int64)),
        column=columns[nodes["feature_idx"]],
        threshold=nodes["num_threshold"],
        missing_left=nodes["missing_go_to_left"],
        cover=nodes["count"],
        values=nodes["value"][is_leaf, None],
        score=score,
    )
    known = {column: items.cells for column, items in categories.items()}
    goes_left = {
        node: _in_bitset(
            predictor.raw_left_cat_bitsets[nodes["bitset_idx"][node]], len(known[tree.column[node]])
        )
        for node in np.flatnonzero((nodes["is_categorical"] != 0) & ~is_leaf).tolist()
    }
    _give_sets(tree, goes_left, known, categories)
    return tree
