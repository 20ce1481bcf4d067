"""The lines of the manual's table for people who come from shap, each run against shap."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import shap
from sklearn import ensemble, linear_model, svm

import shapwise

ROOT = Path(__file__).parents[2]
LOANS = pd.read_csv(ROOT / "examples/loans.csv").drop(columns="id").select_dtypes("number").dropna()
Y = LOANS.pop("defaulted")
SCALED = (LOANS - LOANS.mean()) / LOANS.std()
ROWS = {"data": SCALED[:20], "X": SCALED[-5:]}


def both_sides(explainer, **names):
    """Runs the table's line for one of shap's explainers, and gives its result and ours."""
    page = (ROOT / "docs/start.md").read_text()
    (line,) = re.findall(rf"^\| `(shap\.{explainer}\(.*?)` \| `(.*?)` \|", page, re.MULTILINE)
    return [eval(code, {"shap": shap, "shapwise": shapwise, **names}) for code in line]


def assert_same(theirs, ours):
    np.testing.assert_allclose(ours.values, theirs.values, rtol=0, atol=1e-6)
    np.testing.assert_allclose(ours.base_values, theirs.base_values, rtol=0, atol=1e-6)


@pytest.mark.parametrize(
    "model",
    [
        ensemble.GradientBoostingRegressor(n_estimators=10, random_state=0),
        ensemble.IsolationForest(n_estimators=10, random_state=0),
        ensemble.IsolationForest(n_estimators=10, max_features=3, random_state=0),
    ],
)
def test_tree(model):
    assert_same(*both_sides("TreeExplainer", model=model.fit(SCALED, Y), **ROWS))


@pytest.mark.parametrize(
    "model",
    [
        linear_model.LogisticRegression(),
        linear_model.Lasso(0.02),
        linear_model.PoissonRegressor(),
        svm.LinearSVC(),
    ],
)
def test_linear(model):
    assert_same(*both_sides("LinearExplainer", model=model.fit(SCALED, Y), **ROWS))


def test_kernel():
    """With so few columns, both play every coalition."""
    assert_same(*both_sides("KernelExplainer", f=svm.SVR().fit(SCALED, Y).predict, **ROWS))


def test_permutation():
    """shap's pairs of opposite orders are exact where at most two columns act together."""

    def f(rows):
        cells = np.asarray(rows)
        return cells[:, 0] * cells[:, 1] + np.sin(cells[:, 2] + cells[:, 3])

    assert_same(*both_sides("PermutationExplainer", f=f, **ROWS))


def test_partition():
    """Owen values are Shapley values where each word acts by itself."""
    weights = {"great": 2.0, "dull": -1.5, "plot": 0.25}

    def f(texts):
        found = (re.findall(r"\w+", text) for text in texts)
        return np.array([sum(weights.get(word, 0.0) for word in words) for words in found])

    theirs, ours = both_sides("PartitionExplainer", f=f, texts=["a great cast in a dull plot"])
    np.testing.assert_allclose(ours[0].values, theirs[0].values, rtol=0, atol=1e-6)
    assert np.count_nonzero(np.round(ours[0].values, 9)) == 3
