"""Tree values against shap's on real data, and the coverage of ensemble intervals."""

import copy

import lightgbm
import numpy as np
import pandas as pd
import pytest
import shap
import xgboost
from sklearn import ensemble

import shapwise

MODELS = {
    "forest": lambda: ensemble.RandomForestClassifier(5, random_state=0),
    "extra trees": lambda: ensemble.ExtraTreesRegressor(3, random_state=0),
    "boosting": lambda: ensemble.GradientBoostingClassifier(n_estimators=20, random_state=0),
    "xgboost": lambda: xgboost.XGBClassifier(n_estimators=20, n_jobs=1),
    "lightgbm": lambda: lightgbm.LGBMRegressor(n_estimators=10, n_jobs=1, verbose=-1),
}


@pytest.fixture(scope="module")
def census(data):
    table = pd.read_csv(data / "tabular/census/train.csv", nrows=1500)
    y = (table.pop("income") == ">50K").to_numpy(int)
    codes = table.apply(lambda c: c if pd.api.types.is_numeric_dtype(c) else pd.factorize(c)[0])
    return codes.to_numpy(float), y


@pytest.fixture(scope="module", params=MODELS)
def model(request, census):
    return MODELS[request.param]().fit(*census)


def assert_close(ours, theirs):
    """shap gives a forest's two classes on a last axis."""
    theirs = theirs[..., 1] if theirs.ndim > ours.ndim else theirs
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-5 * np.abs(theirs).max())


def test_path_dependent_values(model, census):
    rows = census[0][:100]
    theirs = shap.TreeExplainer(model).shap_values(rows)
    assert_close(shapwise.Explainer(model)(rows).values, theirs)


def test_path_dependent_pairs(model, census):
    rows = census[0][:10]
    halves = shap.TreeExplainer(model).shap_interaction_values(rows)
    ours = shapwise.Explainer(model).interactions(rows).interaction_values
    pairs = (slice(None), *np.triu_indices(rows.shape[1], 1))
    assert_close(ours[pairs], 2 * halves[pairs])


def test_values_against_a_background(model, census):
    # shap rounds thresholds to float32 here, so the cells keep clear of the thresholds.
    rows, background = census[0][:40] + 0.25, census[0][-100:] + 0.25
    theirs = shap.TreeExplainer(model, background).shap_values(rows)
    assert_close(shapwise.Explainer(model, background)(rows).values, theirs)


def part_of(forest, first, count):
    part = copy.copy(forest)
    part.estimators_, part.n_estimators = forest.estimators_[first : first + count], count
    return part


def test_intervals_of_100_trees_cover_the_values_of_4000(data):
    table = pd.read_csv(data / "tabular/heart.csv", na_values="?").dropna().to_numpy(float)
    x, y = table[:, :-1], table[:, -1] > 0
    grown = ensemble.RandomForestClassifier(5000, random_state=0).fit(x[50:], y[50:])
    truth = shapwise.Explainer(part_of(grown, 0, 4000))(x[:50]).values
    others = [shapwise.Explainer(part_of(grown, t, 100))(x[:50]) for t in range(4000, 5000, 100)]
    coverage = np.mean([(result.low <= truth) & (truth <= result.high) for result in others])
    print(f"coverage {coverage:.4f}")
    assert 0.93 <= coverage <= 0.97
