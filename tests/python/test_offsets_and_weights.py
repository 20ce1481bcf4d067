"""Offsets, and weights of background rows, on every route."""

import json
import pickle
import subprocess
from pathlib import Path

import lightgbm as lgb
import numpy as np
import pandas as pd
import polars as pl
import pytest
import xgboost as xgb
from sklearn import ensemble, linear_model, pipeline, preprocessing

import shapwise

COMMAND = Path(__file__).parents[2] / "build" / "shapwise"
RANDOM = np.random.default_rng(0)
ROWS = pd.DataFrame(RANDOM.normal(size=(300, 4)), columns=list("abcd"))
SIGNAL = ROWS.a * ROWS.b + ROWS.c - ROWS.d**2 + 1
MARGINS = pd.DataFrame(RANDOM.normal(size=(300, 3)), columns=["m0", "m1", "m2"])
COUNTS = np.array([3, 0, 1, 9, 2, 1])
SMALL = {"n_estimators": 8, "max_depth": 3, "n_jobs": 1}


def command(*words):
    done = subprocess.run([COMMAND, *map(str, words)], capture_output=True, text=True, check=False)
    if done.returncode:
        raise ValueError(done.stderr + done.stdout)
    return [json.loads(line) for line in done.stdout.splitlines()]


def values_of(lines):
    return np.array([[feature["value"] for feature in line["features"]] for line in lines])


# Offsets


def poisson_xgboost():
    model = xgb.XGBRegressor(objective="count:poisson", **SMALL)
    model.fit(ROWS, np.exp(SIGNAL / 2), base_margin=MARGINS.m0)
    return model, ["m0"], model.predict(ROWS, base_margin=MARGINS.m0)


def softmax_xgboost():
    model = xgb.XGBClassifier(**SMALL).fit(ROWS, np.digitize(SIGNAL, [-1, 1]), base_margin=MARGINS)
    return model.get_booster(), list(MARGINS), model.predict_proba(ROWS, base_margin=MARGINS)


def sloped_lightgbm():
    model = lgb.LGBMClassifier(sigmoid=0.5, verbose=-1, **SMALL)
    model.fit(ROWS, SIGNAL > 0, init_score=MARGINS.m0)
    scores = model.predict(ROWS, raw_score=True) + MARGINS.m0
    return model, ["m0"], 1 / (1 + np.exp(-0.5 * scores))


@pytest.mark.parametrize("fit", [poisson_xgboost, softmax_xgboost, sloped_lightgbm])
def test_values_with_offsets_add_up_to_the_librarys_prediction(fit):
    model, names, responses = fit()
    rows, responses = MARGINS.join(ROWS), np.reshape(responses, (300, -1))
    explainer = shapwise.Explainer(model, offset=names, target="all")
    np.testing.assert_allclose(explainer.predict(rows)[:, -len(names) :], responses, rtol=1e-5)

    # Without a background, an offset's value is all that it adds.
    own, plain = explainer(rows[:9]), shapwise.Explainer(model, target="all")(ROWS[:9])
    slope = 0.5 if fit is sloped_lightgbm else 1
    values = own.values.reshape(9, 4 + len(names), -1)
    assert own[0].feature_names[4:] == names
    np.testing.assert_array_equal(values[:, :4], plain.values.reshape(9, 4, -1))
    np.testing.assert_allclose(values[:, -1, -1], slope * rows[names[-1]][:9])

    exact, enumerated = (
        shapwise.Explainer(model, rows[9:14], offset=names, estimator=name)(rows[:3])
        for name in ("exact", "regression")
    )
    np.testing.assert_allclose(exact.values, enumerated.values, atol=1e-6)


def test_an_offset_is_found_by_name_beside_unnamed_columns(tmp_path):
    model = xgb.XGBRegressor(**SMALL).fit(ROWS.to_numpy(), SIGNAL, base_margin=MARGINS.m0)
    model.save_model(tmp_path / "model.json")
    shapwise.save_model(model, tmp_path / "saved", offset="m0")
    assert b'"format_version": "2"' in (tmp_path / "saved").read_bytes()  # or it would be dropped
    rows = ROWS[["a", "b"]].assign(m0=MARGINS.m0).join(ROWS[["c", "d"]])[:5]
    rows.to_csv(tmp_path / "rows.csv", index=False)
    expected = model.predict(ROWS[:5].to_numpy(), base_margin=MARGINS.m0[:5])
    words = ["explain", "--input", tmp_path / "rows.csv", "--model"]
    for lines in (
        command(*words, tmp_path / "model.json", "--offset", "m0"),
        command(*words, tmp_path / "saved"),
    ):
        np.testing.assert_allclose([line["prediction"] for line in lines], expected, atol=1e-6)
    explainer = shapwise.Explainer(model, offset="m0")
    for given in (rows, pl.from_pandas(rows), rows[[*"abcd", "m0"]].to_numpy()):
        np.testing.assert_array_equal(explainer(given).values, values_of(lines))
    with pytest.raises(ValueError, match='no column "m1" for --offset'):
        command(*words, tmp_path / "model.json", "--offset", "m1")
    with pytest.raises(ValueError, match='"m0" is missing'):
        explainer(rows.assign(m0=np.nan))


@pytest.mark.parametrize(
    ("model", "offset", "words"),
    [
        (xgb.XGBRegressor(**SMALL), ["m0", "m1"], "1 raw score, but"),
        (xgb.XGBRegressor(**SMALL), "a", 'a column "a" already'),
        (ensemble.RandomForestRegressor(2), "m0", "is for boosted models"),
        (ensemble.AdaBoostRegressor(n_estimators=2), "m0", "takes no offset"),
    ],
)
def test_offsets_that_mean_nothing_are_refused(model, offset, words):
    with pytest.raises(ValueError, match=words):
        shapwise.Explainer(model.fit(ROWS, SIGNAL), ROWS.join(MARGINS), offset=offset)


# Weights


@pytest.fixture(scope="module")
def boosted():
    return xgb.XGBClassifier(**SMALL).fit(ROWS, SIGNAL > 0)


def routes(boosted):
    forest = ensemble.RandomForestClassifier(4, random_state=0).fit(ROWS, SIGNAL > 0)
    linear = pipeline.make_pipeline(preprocessing.StandardScaler(), linear_model.Ridge())
    other = xgb.XGBClassifier(subsample=0.5, **SMALL).fit(ROWS, SIGNAL > 0)
    yield boosted, {}
    yield boosted, {"scale": "probability"}
    yield boosted, {"index": "asymmetric", "samples": 100}
    yield forest, {}
    yield forest, {"interval": "bounds"}
    yield linear.fit(ROWS, SIGNAL), {}
    yield [boosted, other], {}
    yield lambda rows: np.tanh(rows.a * rows.b) + rows.c * rows.d, {}


def test_weights_equal_repeated_rows(boosted):
    background, rows = ROWS[:6], ROWS[10:13]
    repeated = background.loc[background.index.repeat(COUNTS)]
    for model, options in routes(boosted):
        ours = shapwise.Explainer(model, background, background_weights=COUNTS / 7, **options)
        theirs = shapwise.Explainer(model, repeated, **options)
        task = "__call__" if "interval" in options else "interactions"
        for one, other in zip(getattr(ours, task)(rows), getattr(theirs, task)(rows), strict=True):
            pairs = [{(p.source, p.target): p.value for p in row.pairs} for row in (one, other)]
            assert one.base_values == pytest.approx(other.base_values, abs=1e-9), options
            assert one.values == pytest.approx(other.values, abs=1e-6), options
            assert pairs[0] == pytest.approx(pairs[1], abs=1e-6), options


def test_weights_come_from_a_column_of_a_frame_or_a_file(boosted, tmp_path):
    background = ROWS[:6].assign(w=COUNTS)
    expected = shapwise.Explainer(boosted, ROWS[:6], background_weights=COUNTS)(ROWS[:6]).values
    background.to_csv(path := tmp_path / "rows.csv", index=False)
    background.to_json(tmp_path / "rows.jsonl", orient="records", lines=True, double_precision=15)
    for given in (background, pl.from_pandas(background), path, tmp_path / "rows.jsonl"):
        explainer = shapwise.Explainer(boosted, given, background_weights="w")
        result = pickle.loads(pickle.dumps(explainer))(background)
        np.testing.assert_array_equal(result.values, expected)
    boosted.save_model(tmp_path / "model.json")
    words = ["explain", "--model", tmp_path / "model.json", "--input", path]
    lines = command(*words, "--background", path, "--background-weights", "w")
    np.testing.assert_array_equal(values_of(lines), expected)
    assert lines[0]["method"]["background"]["weights"].startswith("sha256:")
    with pytest.raises(ValueError, match='no column "v"'):
        command(*words, "--background", path, "--background-weights", "v")
    with pytest.raises(ValueError, match="give --background"):
        command(*words, "--background-weights", "w")


@pytest.mark.parametrize(
    ("weights", "words"),
    [
        ([1, -1, 1], "index 1 is negative"),
        ([1, 1, None], "index 2 is missing"),
        ([np.inf, 1, 1], "infinite"),
        ([0, 0, 0], "are 0"),
        ([1, 2], "one weight for each row"),
        (["a", "b", "c"], "must be numbers"),
        ("w", 'one column "w"'),
    ],
)
def test_bad_weights_are_refused(boosted, weights, words):
    with pytest.raises(ValueError, match=words):
        shapwise.Explainer(boosted, ROWS[:3], background_weights=weights)


@pytest.mark.parametrize("count", [1, 30, 700])
@pytest.mark.parametrize("weighted", [False, True])
def test_sampled_probabilities_are_unbiased_and_their_intervals_hold(count, weighted):
    """Whole walks at the default budget, both ways and, for the most rows, one way."""
    random = np.random.default_rng(count)
    rows = random.normal(size=(800, 7))
    model = xgb.XGBClassifier(**SMALL | {"n_estimators": 20})
    model.fit(rows, rows[:, :4].sum(axis=1) + rows[:, 4:].prod(axis=1) > 0)
    options = {"scale": "probability", "threads": 1}
    options["background_weights"] = random.lognormal(size=count) if weighted else None
    truth = shapwise.Explainer(model, rows[:count], estimator="exact", **options)(rows[-100:])
    ours = shapwise.Explainer(model, rows[:count], estimator="permutation", **options)
    result = ours(rows[-100:])
    np.testing.assert_allclose(result.values.sum(axis=1), truth.values.sum(axis=1), atol=1e-9)
    assert (
        np.mean((result.low - 1e-12 <= truth.values) & (truth.values <= result.high + 1e-12)) > 0.92
    )
    errors = result.values - truth.values
    assert (np.abs(errors.sum(axis=0)) < 4 * np.sqrt((result.se**2).sum(axis=0))).all()
