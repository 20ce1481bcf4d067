"""Any estimator, function or game."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import shapwise


@pytest.fixture
def cells():
    return np.random.default_rng(1).normal(size=(30, 4))


def test_a_linear_model_gets_its_known_values(cells):
    model = LogisticRegression().fit(cells, np.where(cells[:, 0] > cells[:, 1], "yes", "no"))
    result = shapwise.Explainer(model, cells, scale="log-odds")(cells[:3])
    np.testing.assert_allclose(result.values, (cells[:3] - cells.mean(0)) * model.coef_, atol=1e-6)
    assert result.outputs == ["yes"] * 3


def test_a_frames_types_reach_the_function():
    background = pd.DataFrame(
        {
            "count": [1, 2, 3],
            "size": pd.Categorical(["s", "m", "l"], ["s", "m", "l"], ordered=True),
            "town": ["Ayr", "Bude", None],
            "rate": np.float32([0.1, 0.2, 0.3]),
            "open": [True, False, True],
            "since": pd.to_datetime(["2020-01-01", "2021-01-01", "2022-01-01"]),
            "maybe": pd.array([1, None, 3], "Int64"),
        }
    )

    def price(frame):
        assert frame.dtypes.equals(background.dtypes)
        town = frame.town.fillna("").str.len()
        return frame["count"] + 10 * (frame["size"] > "s") + town + frame.since.dt.year

    row = background.iloc[[0]].assign(town="Carlisle").astype(background.dtypes)
    result = shapwise.Explainer(price, background)(row)[0]
    np.testing.assert_allclose(result.values, [-1, -20 / 3, 8 - 7 / 3, 0, 0, -1, 0], atol=1e-9)
    assert result.data[:3] == [1, "s", "Carlisle"]


def test_a_fraction_is_not_cut_to_the_backgrounds_integers():
    explainer = shapwise.Explainer(lambda rows: rows[:, 0], np.array([[0, 0], [2, 0]]))
    np.testing.assert_allclose(explainer([1.5, 0]).values, [[0.5, 0]], atol=1e-12)


def test_batches_are_bounded():
    sizes = []
    background = np.random.default_rng(2).normal(size=(5000, 200))
    explainer = shapwise.Explainer(lambda r: sizes.append(r.size) or r[:, 0], background)
    explainer(background[0])
    assert sum(sizes) > 2**22 > max(sizes)


def test_the_functions_exception_comes_out_unchanged(cells):
    failure, armed = LookupError("mine"), []

    def function(rows):
        if armed:
            raise failure
        return rows[:, 0]

    explainer = shapwise.Explainer(function, cells)
    armed.append(True)
    with pytest.raises(LookupError) as caught:
        explainer(cells)
    assert caught.value is failure


@pytest.mark.parametrize(
    ("function", "message"),
    [(lambda r: r[:1, 0], "must give"), (lambda r: ["a"] * len(r), "must give numbers")],
)
def test_a_wrong_answer_is_named(cells, function, message):
    with pytest.raises(ValueError, match=message):
        shapwise.Explainer(function, cells)


def test_a_function_needs_a_background():
    with pytest.raises(ValueError, match="needs a background"):
        shapwise.Explainer(LogisticRegression().fit([[0], [1]], [0, 1]))
    with pytest.raises(TypeError) as caught:
        shapwise.Explainer(lambda rows: rows[:, 0])
    assert "needs a background" in caught.value.__notes__[0]


def test_the_glove_game():
    def gloves(masks):
        return masks[:, 0] & (masks[:, 1] | masks[:, 2])

    result = shapwise.shapley(gloves, 3, interactions=True)
    np.testing.assert_allclose(result.values, [[2 / 3, 1 / 6, 1 / 6]])
    np.testing.assert_allclose(result.interaction_values[0, 1, [0, 2]], [0.5, -0.5])


def test_a_trained_explainer_serves_without_its_model(examples, loans, tmp_path):
    model = examples / "loans-forest.safetensors"
    trained = shapwise.train(model, examples / "loans.csv", epochs=2)
    trained.save(tmp_path / "explainer.safetensors")
    alone = shapwise.Explainer(explainer=tmp_path / "explainer.safetensors")(loans)
    np.testing.assert_array_equal(alone.values, trained(loans).values)
    np.testing.assert_allclose(
        alone.base_values + alone.values.sum(1), alone.predictions, atol=1e-5
    )
    assert alone.interval["kind"] == "bounds"


@pytest.mark.parametrize("members", [1, 2])
def test_a_bad_row_never_reaches_the_function(cells, members):
    model = LogisticRegression().fit(cells, cells[:, :3].argmax(axis=1))  # it refuses NaN
    explainer = shapwise.Explainer([model] * members, cells[:2])
    rows = cells[:4].astype(object)
    rows[1, 0] = "torn"
    expected = model.predict_proba(cells[:4])
    expected[1] = np.nan
    with pytest.warns(UserWarning, match="row 1: .*torn"):
        np.testing.assert_allclose(explainer.predict(rows), expected)
    with pytest.warns(UserWarning, match="row 1: .*torn"):
        np.testing.assert_allclose(explainer(rows).predictions, expected.max(axis=1))
