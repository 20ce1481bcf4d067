"""Exact tree values against the libraries' own, and against their definitions."""

import itertools
import math

import lightgbm
import numpy as np
import pytest
import xgboost
from scipy import stats
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

import shapwise


@pytest.fixture(scope="module")
def table():
    """Six columns with missing cells, the last a category; and a target in which they interact."""
    random = np.random.default_rng(0)
    x = random.normal(size=(600, 6))
    x[:, 5] = random.integers(0, 40, len(x))
    y = x[:, 0] * x[:, 1] + np.abs(x[:, 2]) + (x[:, 5] % 3 == 0) + random.normal(size=len(x)) / 4
    x[random.random(x.shape) < 0.05] = np.nan
    return x, y


def labels(y, n_classes):
    """The target itself for one "class", otherwise its quantile."""
    return y if n_classes == 1 else np.argsort(np.argsort(y)) * n_classes // len(y)


def assert_close(ours, theirs):
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-5 * np.abs(theirs).max())


def assert_contributions(model, x, theirs, n_classes):
    """`theirs` holds each output's values and then its base, for each row."""
    result = shapwise.Explainer(model, **({"target": "all"} if n_classes > 2 else {}))(x)
    theirs = theirs.reshape(len(x), -1, x.shape[1] + 1).transpose(0, 2, 1)
    assert_close(result.values.reshape(theirs[:, :-1].shape), theirs[:, :-1])
    bases = result.base_values.reshape(len(x), -1)
    np.testing.assert_allclose(bases, theirs[:, -1], atol=1e-5 * np.abs(theirs).max())


def train_xgboost(x, y, **settings):
    types = ["q"] * 5 + ["c"]
    rows = xgboost.DMatrix(x, y, feature_types=types, enable_categorical=True, nthread=1)
    return xgboost.train({"max_depth": 7, "nthread": 1, **settings}, rows, 12), rows


@pytest.mark.parametrize(
    ("n_classes", "settings"),
    [
        (1, {}),
        (1, {"booster": "dart", "rate_drop": 0.3}),
        (2, {"objective": "binary:logistic"}),
        (3, {"objective": "multi:softprob", "num_class": 3}),
    ],
)
def test_values_are_xgboosts(table, n_classes, settings):
    x, y = table
    model, rows = train_xgboost(x, labels(y, n_classes), **settings)
    assert_contributions(model, x, model.predict(rows, pred_contribs=True), n_classes)


def test_pairs_are_xgboosts(table):
    x, y = table
    model, rows = train_xgboost(x, y)
    halves = model.predict(rows.slice(range(50)), pred_interactions=True)[:, :-1, :-1]
    ours = shapwise.Explainer(model).interactions(x[:50]).interaction_values
    pairs = (slice(None), *np.triu_indices(6, 1))
    assert_close(ours[pairs], 2 * halves[pairs])


@pytest.mark.parametrize(
    ("n_classes", "settings"),
    [
        (1, {"objective": "regression"}),
        (2, {"objective": "binary"}),
        (3, {"objective": "multiclass", "num_class": 3}),
    ],
)
def test_values_are_lightgbms(table, n_classes, settings):
    x, y = table
    settings = {"min_data_in_leaf": 5, "min_data_per_group": 5, "verbose": -1, **settings}
    rows = lightgbm.Dataset(x, labels(y, n_classes), categorical_feature=[5])
    model = lightgbm.train({"num_threads": 1, **settings}, rows, 10)
    theirs = model.predict(x[:200], pred_contrib=True, num_threads=1)
    assert_contributions(model, x[:200], theirs, n_classes)


def values_by_definition(predict, row, background, players):
    n = len(players)
    values = np.zeros(n)
    for present in itertools.product([False, True], repeat=n):
        columns = [column for player in itertools.compress(players, present) for column in player]
        mixed = background.copy()
        mixed[:, columns] = row[columns]
        worth, size = predict(mixed).mean(), sum(present)
        for i in range(n):
            values[i] += (worth if present[i] else -worth) / n / math.comb(n - 1, size - present[i])
    return values


def test_groups_against_a_whole_background(table):
    x, y = table
    forest = RandomForestRegressor(4, random_state=0).fit(x, y)
    result = shapwise.Explainer(forest, x, groups={"first": [0, 1, 4]})(x[:2])
    for row, values in zip(x[:2], result.values, strict=True):
        players = [[0, 1, 4], [2], [3], [5]]
        assert_close(values, values_by_definition(forest.predict, row, x, players))


def test_a_boosted_probability_is_sampled(table):
    x, y = table
    model = xgboost.XGBClassifier(n_estimators=10, n_jobs=1).fit(x, labels(y, 2))
    result = shapwise.Explainer(model, x, scale="probability")(x[:1])
    players = [[column] for column in range(6)]
    truth = values_by_definition(lambda rows: model.predict_proba(rows)[:, 1], x[0], x, players)
    assert result.interval["kind"] == "sampling"
    assert np.all(np.abs(result.values[0] - truth) < 4 * result.se[0])
    assert result.se.max() < 0.03


def test_a_forests_interval_is_its_trees_spread(table):
    x, y = table
    forest = RandomForestClassifier(8, random_state=0).fit(x, labels(y, 3))
    trees = np.array([shapwise.Explainer(t, target="all")(x[:9]).values for t in forest])
    result = shapwise.Explainer(forest, target="all")(x[:9])
    assert result.interval["kind"] == "ensemble"
    assert_close(result.values, trees.mean(axis=0))
    assert_close(result.high, trees.mean(axis=0) + stats.t.ppf(0.975, 7) * stats.sem(trees))


@pytest.mark.parametrize("n_background", [0, 20])
def test_values_add_up_on_a_very_deep_forest(n_background):
    random = np.random.default_rng(1)
    x = random.random((1000, 100)) * (random.random((1000, 100)) < 0.05)
    y = random.normal(size=len(x))
    forest = RandomForestRegressor(3, bootstrap=False, max_features=0.5, random_state=0).fit(x, y)
    assert max(tree.get_depth() for tree in forest) > 150
    result = shapwise.Explainer(forest, x[-n_background:] if n_background else None)(x)
    total = result.base_values + result.values.sum(axis=1)
    np.testing.assert_allclose(total, forest.predict(x), rtol=0, atol=1e-4)


@pytest.mark.parametrize(("unit", "offset"), [(1e-60, 0), (1e60, 0), (1, 1e9)])
def test_values_follow_the_leaves_unit(table, unit, offset):
    x, y = table
    forest = RandomForestRegressor(3, max_depth=8, random_state=0).fit(x, y)
    plain = shapwise.Explainer(forest)(x[:20]).values
    for tree in forest:
        tree.tree_.value[:] = tree.tree_.value * unit + offset
    assert_close(shapwise.Explainer(forest)(x[:20]).values, plain * unit)


@pytest.mark.parametrize("width", [130, 700])
def test_top_pairs_of_a_wide_table_are_those_of_its_narrow_core(width):
    """Wide tables take other paths: pairs go to the rows directly, and rows go in slices."""
    x = np.random.default_rng(0).normal(size=(200, 6))
    y = x[:, 0] * x[:, 1] + x[:, 2] * x[:, 5]
    wide = np.c_[np.zeros((200, width - 6)), x]
    rows = [
        shapwise.Explainer(
            lightgbm.LGBMRegressor(
                boosting_type="rf", subsample=0.8, subsample_freq=1, n_estimators=4, verbose=-1
            ).fit(table, y),
            top_pairs=3,
        ).interactions(table[:20])
        for table in (x, wide)
    ]
    for narrow, found in zip(*rows, strict=True):
        assert_close(found.values[-6:], narrow.values)
        for ours, theirs in zip(found.lines[0]["pairs"], narrow.lines[0]["pairs"], strict=True):
            shifted = {end: theirs[end] + width - 6 for end in ("from", "to")}
            assert ours == pytest.approx(theirs | shifted, abs=1e-12)
