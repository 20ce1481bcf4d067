"""What is explained, and what it is called, where the user does not say."""

import json

import lightgbm as lgb
import numpy as np
import pytest
import xgboost as xgb
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

import shapwise

XGB = {"n_estimators": 4, "max_depth": 3, "n_jobs": 1}
LGB = {"n_estimators": 4, "num_leaves": 5, "n_jobs": 1, "verbose": -1}
FOREST = {"n_estimators": 5, "max_depth": 4, "random_state": 0}

ROWS = np.random.default_rng(0).normal(size=(200, 4))
SIGNAL = ROWS[:, 0] + ROWS[:, 2] * ROWS[:, 3]
FLAGS = np.c_[SIGNAL > 0, ROWS[:, 2] > 0].astype(int)
THREE = np.digitize(SIGNAL, [-0.5, 0.5])


def outputs_by_row(explainer):
    return [list(row.outputs) for row in explainer(ROWS[:12])]


def logistic(truth, margin):
    p = 1 / (1 + np.exp(-margin))
    return p - truth, p * (1 - p)


@pytest.mark.parametrize(
    ("model", "y", "outputs"),
    [
        (RandomForestRegressor(**FOREST), ROWS[:, :2], ["0", "1"]),
        (RandomForestClassifier(**FOREST), FLAGS, ["0:0", "0:1", "1:0", "1:1"]),
        (xgb.XGBClassifier(**XGB), FLAGS, ["0", "1"]),
    ],
)
def test_separate_targets_are_all_explained(model, y, outputs, tmp_path):
    shapwise.save_model(model.fit(ROWS, y), tmp_path / "saved")
    for explainer in (
        shapwise.Explainer(model),
        shapwise.Explainer(tmp_path / "saved"),
        shapwise.Explainer([model, model]),
        shapwise.train(model, ROWS, epochs=1),
    ):
        assert outputs_by_row(explainer) == [outputs] * 12


@pytest.mark.parametrize(
    "model", [RandomForestClassifier(**FOREST), lgb.LGBMClassifier(objective="ova", **LGB)]
)
def test_of_rival_classes_the_predicted_one_is_explained(model, tmp_path):
    shapwise.save_model(model.fit(ROWS, THREE), tmp_path / "saved")
    predicted = [[str(label)] for label in model.predict(ROWS[:12])]
    for source in (model, tmp_path / "saved", [model, model]):
        assert outputs_by_row(shapwise.Explainer(source)) == predicted


@pytest.mark.parametrize(("kind", "label"), [(float, "1.0"), (bool, "True")])
def test_a_target_finds_the_class_that_equals_it(kind, label):
    model = RandomForestClassifier(**FOREST).fit(ROWS, FLAGS[:, 0].astype(kind))
    assert outputs_by_row(shapwise.Explainer(model, target=1)) == [[label]] * 12


@pytest.mark.parametrize(("objective", "in_file"), [("cross_entropy", "1"), (logistic, "score")])
def test_a_lone_score_is_named_for_the_second_class(objective, in_file, tmp_path):
    model = lgb.LGBMClassifier(objective=objective, **LGB)
    model.fit(ROWS, np.where(SIGNAL > 0, "yes", "no")).booster_.save_model(tmp_path / "model")
    assert list(shapwise.Explainer(model).outputs) == ["yes"]
    assert list(shapwise.Explainer(tmp_path / "model").outputs) == [in_file]


@pytest.mark.parametrize("asked", ["probability", "response"])
@pytest.mark.parametrize(
    ("objective", "called"),
    [
        ("reg:tweedie", "response"),
        ("reg:squarederror", "response"),
        ("reg:logistic", "probability"),
    ],
)
def test_only_a_probability_is_called_one(objective, called, asked):
    model = xgb.XGBRegressor(objective=objective, **XGB).fit(ROWS, FLAGS[:, 0])
    result = shapwise.Explainer(model, ROWS[:5], scale=asked)(ROWS[:2])
    assert result.scale == called
    np.testing.assert_allclose(result.predictions, model.predict(ROWS[:2]), atol=1e-6)


def blind_forest(unread, seed=0):
    """It never splits on those columns, which were constant in training."""
    seen = ROWS.copy()
    seen[:, unread] = 0
    return RandomForestClassifier(**FOREST | {"random_state": seed}).fit(seen, FLAGS[:, 0])


def marked(row):
    return [feature.get("unused", False) for feature in row.lines[0]["features"]]


def assert_second_is_unused(result):
    assert all(marked(row) == [False, True, False, False] for row in result)
    for numbers in (result.values, result.low, result.high):
        assert not numbers[:, 1].any()
    totals = result.values.sum(axis=1) + result.base_values
    np.testing.assert_allclose(totals, result.predictions, atol=1e-5)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"estimator": "kernel", "budget": 100},
        {"estimator": "permutation", "budget": 100},
        {"interval": "bounds", "estimator": "kernel", "budget": 100},
    ],
    ids=str,
)
@pytest.mark.parametrize("model", [blind_forest(1), [blind_forest(1), blind_forest([1, 2], 1)]])
def test_an_unread_column_has_exactly_zero(model, options):
    assert_second_is_unused(shapwise.Explainer(model, ROWS[:20], **options)(ROWS[:3]))


@pytest.mark.parametrize("unread", [[1], [0, 1, 3], [0, 1, 2, 3]])
def test_sampled_pairs_keep_their_places_around_unread_columns(unread):
    model, one = blind_forest(unread), ROWS[20:21]
    exact = shapwise.Explainer(model, one).interactions(ROWS[:3])
    sampled = shapwise.Explainer(model, one, estimator="proxy").interactions(ROWS[:3])
    np.testing.assert_allclose(sampled.interaction_values, exact.interaction_values, atol=1e-6)
    assert not np.nan_to_num(sampled.interaction_values[:, unread]).any()


def test_an_unread_column_has_zero_beside_directed_pairs():
    explainer = shapwise.Explainer(blind_forest(1), ROWS[:50], index="asymmetric", budget=500)
    assert_second_is_unused(explainer.interactions(ROWS[:3]))


def test_a_group_is_unused_only_if_all_its_columns_are():
    groups = {"idle": [0, 1], "mixed": [2, 3]}
    row = shapwise.Explainer(blind_forest([0, 1, 2]), groups=groups)(ROWS[:1])[0]
    assert marked(row) == [True, False]
    assert row.lines[0]["features"][0]["columns"] == ["x0", "x1"]


TWINS = ROWS[:, [0, 0, 2, 3]]  # the unread column tells all about the first


@pytest.mark.parametrize("options", [{}, {"interval": "learned"}, {"estimator": "exact"}], ids=str)
def test_a_trained_explainer_gives_an_unread_column_zero(options, tmp_path):
    shapwise.train(blind_forest(1), TWINS, tmp_path / "file", epochs=1)
    assert_second_is_unused(shapwise.Explainer(explainer=tmp_path / "file", **options)(TWINS[:5]))


def test_the_model_tells_an_explainer_that_was_trained_without_knowing(tmp_path):
    forest, path = blind_forest(1), tmp_path / "file"
    shapwise.train(forest.predict_proba, TWINS, path, epochs=2, probabilities=True)
    alone = shapwise.Explainer(explainer=path)(TWINS[:5])
    told = shapwise.Explainer(forest, explainer=path)(TWINS[:5])
    assert np.abs(alone.values[:, 1]).max() > 0.05
    assert_second_is_unused(told)
    np.testing.assert_array_equal(told.predictions, alone.predictions)
    assert any("train it again" in note for note in told[0].notes)


def test_a_surrogate_says_on_which_rows_it_is_far_from_the_model():
    forest = RandomForestClassifier(10, random_state=0).fit(ROWS, FLAGS[:, 0])
    result = shapwise.train(forest, ROWS, epochs=1)(ROWS)
    far = np.abs(result.predictions - forest.predict_proba(ROWS)[:, 1]) > 0.1
    assert 0 < far.sum() < len(far)
    assert [any("far from" in note for note in row.notes) for row in result] == far.tolist()


def test_info_says_what_xgboosts_files_lack(command, examples):
    done = command("info", "--model", examples / "loans-xgboost.json", "--format", "jsonl")
    assert "base_margin" in json.loads(done.stdout)["notes"][0]
