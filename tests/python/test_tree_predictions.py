"""Predictions equal each library's own, wherever a reader could slip."""

import json
import pickle
import re

import lightgbm as lgb
import numpy as np
import pandas as pd
import pytest
import sklearn
import xgboost as xgb
from scipy import sparse, special
from sklearn import ensemble, tree
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression

import shapwise
from shapwise import _trees

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::FutureWarning")

CODES = [0, 1, 5, 31, 32, 63, 64, 299]
ODD_CODES = [2, 33, 300, 2**24, 1e12, -1, -0.5, 31.5, np.nan]
CODE_COLUMN = 3


def release(library):
    return tuple(map(int, library.__version__.split(".")[:2]))


def needs(library, *first):
    return pytest.mark.skipif(release(library) < first, reason=f"{library.__name__} is too old")


def make_rows(missing=True):
    """Three columns of numbers, one of them often zero, and one of codes."""
    random = np.random.default_rng(0)
    rows = np.c_[random.normal(size=(400, 3)), random.choice(CODES, 400)]
    rows[random.random(400) < 0.4, 1] = 0
    signal = rows[:, 0] + np.sign(rows[:, 1]) * rows[:, 2] + 2 * np.isin(rows[:, 3], [0, 32, 299])
    if missing:
        gaps = random.random(rows.shape) < [0.15, 0.1, 0, 0.1]
        rows[gaps] = np.nan
        signal += 2 * gaps[:, 0] - gaps[:, 3]
    return rows, signal - np.median(signal)


TARGETS = {
    "real": lambda y: y,
    "positive": lambda y: np.exp(y / 3),
    "share": lambda y: 1 / (1 + np.exp(-y)),
    "binary": lambda y: (y > 0.5).astype(int),
    "three": lambda y: np.digitize(y, [-1, 0.5]),
    "pair": lambda y: np.c_[y, y**2],
    "flags": lambda y: np.c_[y > 0, y > 1].astype(int),
    "tasks": lambda y: np.c_[y > 0, np.digitize(y, [-1, 0.5])].astype(int),
    "constant": np.zeros_like,
}


def thresholds_of(model):
    """(column, threshold) of every number split, from the library's own account."""
    if isinstance(model, xgb.XGBModel):
        return thresholds_of(model.get_booster())
    if isinstance(model, xgb.Booster):
        trees = json.loads(model.save_raw("json"))["learner"]["gradient_booster"]
        return [
            (column, np.float32(threshold))
            for t in trees.get("gbtree", trees)["model"]["trees"]
            for column, threshold in zip(t["split_indices"], t["split_conditions"], strict=True)
        ]
    if isinstance(model, lgb.LGBMModel):
        lines = re.findall(
            "^(?:split_feature|threshold)=(.*)", model.booster_.model_to_string(), re.M
        )
        columns, thresholds = " ".join(lines[::2]).split(), " ".join(lines[1::2]).split()
        return list(zip(map(int, columns), map(float, thresholds), strict=True))
    if hasattr(model, "_predictors"):
        nodes = np.concatenate([p.nodes for stage in model._predictors for p in stage])
        return [(column, t) for t in nodes["num_threshold"] for column in range(3)]
    trees = [member.tree_ for member in np.ravel(getattr(model, "estimators_", [model]))]
    return [
        pair for t in trees for pair in zip(t.feature, t.threshold, strict=True) if pair[0] >= 0
    ]


def probes(model, rows):
    """The rows, then some of them with one cell moved to where a split could go either way."""
    cells = {(column, tiny) for column in range(3) for tiny in (0, 1e-36, -1e-36, 2e-35, -2e-35)}
    for column, threshold in thresholds_of(model):
        if column < CODE_COLUMN and abs(threshold) < 1e30:
            for near in (np.float64(threshold), np.float32(threshold)):
                around = [near, np.nextafter(near, near + 1), np.nextafter(near, near - 1)]
                cells |= {(column, float(cell)) for cell in around}
    cells = sorted(cells) + [(CODE_COLUMN, code) for code in CODES + ODD_CODES]
    cells += [(column, np.nan) for column in range(3)]

    moved = np.repeat(rows[None, :16], len(cells), axis=0)
    for block, (column, cell) in zip(moved, cells, strict=True):
        block[:, column] = cell
    everything = np.vstack([rows, *moved])
    return everything if np.isnan(rows).any() else everything[~np.isnan(everything).any(axis=1)]


def predict(model, rows, **options):
    return np.asarray(shapwise.Explainer(model, **options).predict(rows)).reshape(rows.shape[0], -1)


def xgboost_responses(model, rows):
    """For some objectives it predicts a label or a margin, where shapwise gives scores."""
    booster = model.get_booster() if isinstance(model, xgb.XGBModel) else model
    objective = json.loads(booster.save_config())["learner"]["objective"]["name"]
    margin = objective in ("multi:softmax", "binary:logitraw", "binary:hinge")
    if booster is model:
        matrix = xgb.DMatrix(rows, feature_types=model.feature_types, enable_categorical=True)
        scores = model.predict(matrix, output_margin=margin).astype(float)
    else:
        scores = xgb.XGBModel.predict(model, rows, output_margin=margin).astype(float)
    if objective == "multi:softmax":
        return special.softmax(scores, axis=1)
    if objective == "binary:hinge":
        return np.c_[-scores, scores]
    scores = special.expit(scores) if margin else scores
    is_binary = objective.startswith("binary:") and scores.ndim == 1
    return np.c_[1 - scores, scores] if is_binary else scores


def responses(model, rows):
    """The library's own, [rows, outputs]."""
    if isinstance(model, xgb.XGBModel | xgb.Booster):
        scores = xgboost_responses(model, rows)
    elif isinstance(model, lgb.LGBMModel | lgb.Booster):
        booster = getattr(model, "booster_", model)
        scores = booster.predict(rows)
        if "\nobjective=binary " in booster.model_to_string():
            scores = np.c_[1 - scores, scores]
    else:
        scores = getattr(model, "predict_proba", model.predict)(rows)
    return (np.hstack(scores) if isinstance(scores, list) else scores).reshape(rows.shape[0], -1)


def assert_agrees(model, rows):
    tolerance = 2e-6 if isinstance(model, xgb.XGBModel | xgb.Booster) else 1e-12
    expected = responses(model, rows)
    np.testing.assert_allclose(predict(model, rows), expected, rtol=tolerance, atol=tolerance)


def assert_raw_scores_agree(model, rows):
    explainer = shapwise.Explainer(model, rows[:1], scale="raw", target="all")
    np.testing.assert_allclose(
        explainer(rows).predictions.reshape(len(rows), -1),
        _trees.raw_scorer(model)(rows),
        atol=2e-6,
    )


def check(model, target, missing=True, **fitting):
    rows, signal = make_rows(missing)
    model.fit(rows, TARGETS[target](signal), **fitting)
    assert_agrees(model, probes(model, rows))
    assert_raw_scores_agree(model, rows[:5])


def cases(*entries):
    return pytest.mark.parametrize(
        ("kind", "target", "settings"),
        entries,
        ids=lambda value: getattr(value, "__name__", None) or str(value).replace("'", ""),
    )


XGB = {"n_estimators": 4, "max_depth": 3, "n_jobs": 1}
XGB_CODES = {"enable_categorical": True, "feature_types": ["q", "q", "q", "c"]}
VECTOR = {"multi_strategy": "multi_output_tree"}


@cases(
    *[
        (xgb.XGBRegressor, target, {"objective": name})
        for target, names in {
            "real": "reg:squarederror reg:absoluteerror reg:pseudohubererror",
            "positive": "reg:squaredlogerror reg:gamma reg:tweedie count:poisson survival:cox",
            "share": "reg:logistic",
        }.items()
        for name in names.split()
    ],
    (xgb.XGBRegressor, "real", {"objective": "reg:quantileerror", "quantile_alpha": 0.3}),
    (xgb.XGBRegressor, "real", {"tree_method": "exact", "gamma": 30}),
    (xgb.XGBRegressor, "real", {"booster": "dart", "rate_drop": 0.5, "one_drop": 1}),
    (xgb.XGBRegressor, "real", {"missing": 0}),
    (xgb.XGBRegressor, "real", XGB_CODES),
    (xgb.XGBRegressor, "real", {**XGB_CODES, "max_cat_to_onehot": 1000}),
    (xgb.XGBRegressor, "constant", {}),
    (xgb.XGBRegressor, "pair", {}),
    (xgb.XGBRegressor, "pair", VECTOR),
    (xgb.XGBRFRegressor, "real", {}),
    (xgb.XGBRFClassifier, "three", {}),
    (xgb.XGBClassifier, "binary", {}),
    (xgb.XGBClassifier, "binary", {"base_score": 1e-8}),
    (xgb.XGBClassifier, "binary", {"objective": "binary:logitraw"}),
    (xgb.XGBClassifier, "binary", {"objective": "binary:hinge"}),
    (xgb.XGBClassifier, "flags", {}),
    (xgb.XGBClassifier, "three", {"num_parallel_tree": 2, **XGB_CODES}),
    (xgb.XGBClassifier, "three", {"objective": "multi:softmax"}),
    (xgb.XGBClassifier, "three", VECTOR),
)
def test_xgboost(kind, target, settings):
    check(kind(**XGB, **settings), target)


@pytest.mark.parametrize("objective", ["rank:ndcg", "rank:map", "rank:pairwise"])
def test_xgboost_rankers(objective):
    check(xgb.XGBRanker(objective=objective, **XGB), "binary", qid=np.arange(400) // 20)


def test_xgboost_survival_booster():
    rows, signal = make_rows()
    days = np.exp(signal / 3)
    matrix = xgb.DMatrix(rows, label_lower_bound=days, label_upper_bound=days + 1)
    booster = xgb.train({"objective": "survival:aft", "max_depth": 3, "nthread": 1}, matrix, 3)
    assert_agrees(booster, probes(booster, rows))


LGB = {"n_estimators": 4, "num_leaves": 8, "min_data_per_group": 5, "n_jobs": 1, "verbose": -1}
BAGGED = {"boosting_type": "rf", "subsample": 0.5, "subsample_freq": 1}


def squared_error(truth, guess):
    return guess - truth, np.ones_like(guess)


@cases(
    *[
        (lgb.LGBMRegressor, target, {"objective": name})
        for target, names in {
            "real": "regression regression_l1 huber fair quantile",
            "positive": "mape poisson gamma tweedie",
            "share": "cross_entropy cross_entropy_lambda",
        }.items()
        for name in names.split()
    ],
    (lgb.LGBMRegressor, "real", {"reg_sqrt": True}),
    (lgb.LGBMRegressor, "real", {"zero_as_missing": True}),
    (lgb.LGBMRegressor, "real", {"use_missing": False}),
    (lgb.LGBMRegressor, "real", {"boosting_type": "dart", "drop_rate": 0.5, "skip_drop": 0}),
    (lgb.LGBMRegressor, "real", BAGGED),
    (lgb.LGBMRegressor, "constant", {}),
    (lgb.LGBMClassifier, "binary", {"sigmoid": 0.6}),
    (lgb.LGBMClassifier, "binary", BAGGED),
    (lgb.LGBMClassifier, "three", {}),
    (lgb.LGBMClassifier, "three", BAGGED),
    (lgb.LGBMClassifier, "three", {"objective": "multiclassova", "sigmoid": 2}),
)
def test_lightgbm(kind, target, settings):
    check(kind(**LGB, **settings), target, categorical_feature=[CODE_COLUMN])


def test_lightgbm_rankers_and_custom_objectives():
    check(lgb.LGBMRanker(**LGB), "three", group=[20] * 20)
    check(lgb.LGBMRanker(objective="rank_xendcg", **LGB), "three", group=[20] * 20)
    check(lgb.LGBMRegressor(objective=squared_error, **LGB), "real")


SMALL = {"n_estimators": 3, "max_depth": 4, "random_state": 0}
HISTOGRAM = {"max_iter": 3, "max_leaf_nodes": 8}
CATEGORIES = {"categorical_features": [CODE_COLUMN]}


@cases(
    (tree.DecisionTreeRegressor, "real", {}),
    (tree.DecisionTreeRegressor, "constant", {}),
    (tree.DecisionTreeClassifier, "three", {"max_depth": 5, "class_weight": "balanced"}),
    (tree.ExtraTreeClassifier, "binary", {"max_depth": 5}),
    (ensemble.RandomForestRegressor, "pair", SMALL),
    (ensemble.RandomForestClassifier, "binary", SMALL),
    (ensemble.RandomForestClassifier, "constant", SMALL),
    (ensemble.RandomForestClassifier, "tasks", SMALL),
    (ensemble.ExtraTreesClassifier, "three", SMALL),
    (ensemble.HistGradientBoostingRegressor, "real", {**HISTOGRAM, **CATEGORIES}),
    (ensemble.HistGradientBoostingRegressor, "positive", {**HISTOGRAM, "loss": "poisson"}),
    (ensemble.HistGradientBoostingRegressor, "positive", {**HISTOGRAM, "loss": "gamma"}),
    (ensemble.HistGradientBoostingClassifier, "binary", HISTOGRAM),
    (ensemble.HistGradientBoostingClassifier, "three", {**HISTOGRAM, **CATEGORIES}),
)
def test_scikit_learn(kind, target, settings):
    check(kind(**{"random_state": 0, **settings}), target)


@cases(
    (ensemble.GradientBoostingRegressor, "real", {}),
    (ensemble.GradientBoostingRegressor, "real", {"loss": "huber", "subsample": 0.5}),
    (ensemble.GradientBoostingRegressor, "real", {"loss": "quantile", "init": "zero"}),
    (ensemble.GradientBoostingClassifier, "binary", {}),
    (ensemble.GradientBoostingClassifier, "binary", {"loss": "exponential"}),
    (ensemble.GradientBoostingClassifier, "three", {}),
)
def test_scikit_learn_gradient_boosting(kind, target, settings):
    check(kind(n_estimators=3, random_state=0, **settings), target, missing=False)


def make_frame():
    random = np.random.default_rng(1)
    frame = pd.DataFrame(
        {
            "flag": random.integers(0, 2, 400),
            "size": pd.Categorical(random.choice(list("SML"), 400), list("SML"), ordered=True),
            "net pay": random.normal(size=400),
            "city": pd.Categorical(random.choice(["Oslo", "Rome", "Bern", "Zürich", None], 400)),
            "branch": pd.Categorical(random.choice([70, 5, 200], 400)),
        }
    )
    frame["branch"] = frame["branch"].cat.rename_categories(np.uint8([5, 70, 200]))
    signal = frame["net pay"] + 2 * frame["city"].isin(["Rome", "Zürich"]) + frame["flag"]
    return frame, signal - 2 * (frame["branch"] == 200) + frame["size"].cat.codes


@pytest.mark.parametrize(
    "model",
    [
        xgb.XGBRegressor(enable_categorical=True, **XGB),
        lgb.LGBMRegressor(**LGB),
        ensemble.HistGradientBoostingRegressor(**HISTOGRAM),
    ],
    ids=lambda model: type(model).__name__,
)
def test_labels_in_data_frames(model):
    check_labels(model)


@needs(sklearn, 1, 10)
def test_categories_in_scikit_learns_forests():
    check(ensemble.RandomForestClassifier(max_leaf_nodes=9, **SMALL, **CATEGORIES), "binary")
    check(ensemble.ExtraTreesRegressor(**SMALL, **CATEGORIES), "real")
    check_labels(ensemble.RandomForestRegressor(categorical_features="from_dtype", **SMALL))


def check_labels(model):
    frame, signal = make_frame()
    model.fit(frame, signal)
    assert_agrees(model, frame)

    recoded = frame.copy()
    for name in ("size", "city", "branch"):
        # A copy: XGBoost 3.2 ignores a view's strides, and reads past the numeric categories.
        backwards = frame[name].cat.categories[::-1].copy(deep=True)
        recoded[name] = frame[name].cat.reorder_categories(backwards)
    if isinstance(model, xgb.XGBModel) and release(xgb) < (3, 4):
        with pytest.raises(ValueError, match="garbles labels"):
            predict(model, recoded)
        recoded["city"] = frame["city"]
    np.testing.assert_array_equal(predict(model, recoded), predict(model, frame))

    if not isinstance(model, xgb.XGBModel):  # which refuses unseen labels
        unseen = frame.assign(city=frame["city"].cat.rename_categories({"Rome": "Lima"}))
        assert_agrees(model, unseen)


@pytest.mark.parametrize(
    ("labels", "declared"),
    [(list("SMLX"), []), ([12, 24, 36, 48], []), ([12, 24, 36, 48], ["stars"])],
)
def test_lightgbm_labels_that_fit_two_columns_must_be_settled(labels, declared, tmp_path):
    codes, stars = np.random.default_rng(0).integers(0, [[3], [4]], (2, 400))
    size = pd.Categorical.from_codes(codes, labels, ordered=True)
    frame, path = pd.DataFrame({"box size": size, "stars": stars}), tmp_path / "model.txt"
    model = lgb.LGBMRegressor(**LGB).fit(frame, codes + stars, categorical_feature=declared)
    model.booster_.save_model(path)

    with pytest.raises(ValueError, match=r"column box_size or stars.*category.columns"):
        shapwise.Explainer(path)
    with pytest.raises(ValueError, match="trained with 1 column"):
        shapwise.Explainer(path, category_columns=["box size", "stars"])
    named = predict(path, frame, category_columns="box size")
    np.testing.assert_allclose(named[:, 0], model.predict(frame), atol=1e-12)
    assert_agrees(model, frame[["box size", "stars"]])
    assert_agrees(model, np.c_[codes, stars].astype(float))


def test_lightgbm_labels_do_not_go_to_a_constant_neighbour(tmp_path):
    term = pd.Categorical([12, 24, 36, 48] * 100, ordered=True)
    frame = pd.DataFrame({"before": 0.0, "term": term, "after": 0.0})
    model = lgb.LGBMRegressor(**LGB).fit(frame, term.codes)
    model.booster_.save_model(tmp_path / "model.txt")
    assert_agrees(model, frame)
    with pytest.raises(ValueError, match="does not record"):
        shapwise.Explainer(tmp_path / "model.txt")


@needs(xgb, 3, 1)
def test_labels_that_an_old_xgboost_may_have_garbled_are_refused(tmp_path):
    frame, signal = make_frame()
    model = xgb.XGBRegressor(enable_categorical=True, **XGB).fit(frame, signal)
    document = json.loads(model.get_booster().save_raw("json")) | {"version": [3, 3, 0]}
    (tmp_path / "model.json").write_text(json.dumps(document))
    with pytest.raises(ValueError, match="beyond ASCII, as column city"):
        shapwise.Explainer(tmp_path / "model.json")


@pytest.mark.parametrize(
    "cells",
    [["own", "None", None, np.nan], [pd.NaT, *pd.date_range("2024-01-01", periods=3)]],
    ids=["None", "NaT"],
)
def test_some_gaps_are_categories_to_scikit_learn(cells):
    homes = pd.Series(cells * 50, dtype=object)
    frame = pd.DataFrame({"home": homes})
    model = ensemble.HistGradientBoostingRegressor(categorical_features=["home"], max_iter=5)
    model.fit(frame, np.arange(200) % 4)
    assert len(set(model.predict(frame))) == 4
    assert_agrees(model, frame)


def test_dates_are_categories_in_a_frame_and_in_its_file(command, tmp_path):
    days = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=4).repeat(50), "x": 0.5})
    model = ensemble.HistGradientBoostingRegressor(categorical_features=["day"], max_iter=5)
    model.fit(days, days["day"].dt.day)
    assert_agrees(model, days)
    shapwise.save_model(model, tmp_path / "saved")
    days.to_csv(tmp_path / "days.csv", index=False)
    lines = command.lines(
        "predict", "--model", tmp_path / "saved", "--input", tmp_path / "days.csv"
    )
    np.testing.assert_allclose([line["outputs"]["0"] for line in lines], model.predict(days))


@pytest.mark.parametrize(("member", "count"), [("num_feature", 4_000_000), ("num_target", 60_000)])
def test_a_small_file_cannot_declare_a_huge_model(member, count, tmp_path):
    model = xgb.XGBRegressor(**XGB).fit(*make_rows())
    document = json.loads(model.get_booster().save_raw("json"))
    document["learner"]["learner_model_param"][member] = str(count)
    (tmp_path / "model.json").write_text(json.dumps(document))
    with pytest.raises(ValueError, match=f"declares {count} "):
        shapwise.Explainer(tmp_path / "model.json")


@pytest.mark.parametrize(
    "model",
    [xgb.XGBRegressor(**XGB), lgb.LGBMRegressor(**LGB), ensemble.RandomForestRegressor(**SMALL)],
    ids=lambda model: type(model).__name__,
)
def test_an_absent_sparse_entry_means_what_the_library_says(model):
    rows, signal = make_rows()
    model.fit(rows, signal)
    assert_agrees(model, sparse.csr_matrix(np.nan_to_num(rows)))


def test_lightgbm_rounds_an_array_of_integers_to_float32():
    rows = 2**24 + np.arange(400)[:, None] % 8
    assert_agrees(lgb.LGBMRegressor(**LGB).fit(rows.astype(float), rows[:, 0] % 8), rows)


def test_a_model_that_stopped_early_ends_at_its_best_iteration(tmp_path):
    rows, signal = make_rows()
    noise = [(rows, -signal)]
    wrapper = xgb.XGBRegressor(early_stopping_rounds=2, **XGB)
    wrapper.fit(rows, signal, eval_set=noise, verbose=False)
    wrapper.save_model(tmp_path / "wrapper.json")
    wrapper.get_booster().save_model(tmp_path / "booster.json")
    best, every = wrapper.predict(rows), wrapper.get_booster().inplace_predict(rows)

    assert np.abs(best - every).max() > 0.1
    for model in (wrapper, wrapper.get_booster(), *tmp_path.glob("*.json")):
        np.testing.assert_allclose(predict(model, rows)[:, 0], best, atol=2e-6)
        np.testing.assert_allclose(predict(model, rows, iterations="all")[:, 0], every, atol=2e-6)

    parameters = {"early_stopping_round": 2, "verbose": -1, "num_threads": 1}
    data = [lgb.Dataset(rows, signal), lgb.Dataset(*noise[0])]
    booster = lgb.train(parameters, data[0], 9, valid_sets=data[1:], keep_training_booster=True)
    assert booster.best_iteration < booster.current_iteration()
    assert_agrees(booster, rows)


def explain_one(model, rows, tmp_path):
    shapwise.Explainer(model)(rows[:1]).save(tmp_path / "result.jsonl")
    return json.loads((tmp_path / "result.jsonl").read_text())


def test_a_live_model_its_file_and_its_saved_copy_have_one_identity(tmp_path):
    frame, signal = make_frame()
    frame = frame.drop(columns="size").assign(city=frame["city"].cat.rename_categories(ascii))
    labels = np.where(signal > 2, "late", "early")
    boosted = xgb.XGBClassifier(enable_categorical=True, **XGB).fit(frame, signal > 2)
    light = lgb.LGBMClassifier(**LGB).fit(frame, labels)
    boosted.save_model(tmp_path / "x.json")
    boosted.save_model(tmp_path / "x.ubj")
    light.booster_.save_model(tmp_path / "l.txt")
    shapwise.save_model(boosted, tmp_path / "x.safetensors")
    shapwise.save_model(light, tmp_path / "l.safetensors")

    def identities(*models):
        return {explain_one(model, frame, tmp_path)["method"]["model_id"] for model in models}

    assert len(identities(boosted, *tmp_path.glob("x.*"))) == 1
    assert len(identities(light, *tmp_path.glob("l.*"))) == 1
    assert len(identities(boosted, light)) == 2
    assert explain_one(tmp_path / "l.safetensors", frame, tmp_path)["output"] == "late"


def test_a_saved_copy_keeps_the_missing_marker(tmp_path):
    rows, signal = make_rows()
    marked = np.nan_to_num(rows, nan=-0.1)
    model = xgb.XGBRegressor(missing=-0.1, **XGB).fit(marked, signal)
    shapwise.save_model(model, tmp_path / "saved")
    np.testing.assert_allclose(
        predict(tmp_path / "saved", marked)[:, 0], model.predict(rows), atol=2e-6
    )


def test_only_a_stock_sum_of_trees_is_converted():
    class Renamed(ensemble.RandomForestRegressor):
        pass

    class Shifted(ensemble.RandomForestRegressor):
        def predict(self, rows):
            return super().predict(rows) + 1

    rows, signal = make_rows(missing=False)
    converted = _trees.convert(Renamed(**SMALL).fit(rows, signal))
    assert pickle.loads(pickle.dumps(converted)) == converted
    assert converted.name == "Renamed"
    for other in [
        Shifted(**SMALL),
        ensemble.AdaBoostRegressor(n_estimators=2),
        ensemble.GradientBoostingRegressor(init=LinearRegression(), **SMALL),
    ]:
        assert _trees.convert(other.fit(rows, signal)) is None


@pytest.mark.parametrize(
    "kind", [xgb.XGBRegressor, lgb.LGBMRegressor, ensemble.ExtraTreesRegressor]
)
def test_an_unfitted_model_says_so(kind):
    with pytest.raises(NotFittedError):
        _trees.convert(kind())


def assert_refused(model, words):
    with pytest.raises(ValueError, match=words):
        shapwise.Explainer(model.fit(*make_rows()))


def test_linear_models_are_refused():
    assert_refused(lgb.LGBMRegressor(linear_tree=True, **LGB), "linear leaves")
    assert_refused(xgb.XGBRegressor(booster="gblinear", n_estimators=2, n_jobs=1), "gblinear")


def test_several_quantiles_are_read_unless_xgboost_sorts_them():
    model = xgb.XGBRegressor(objective="reg:quantileerror", quantile_alpha=[0.49, 0.5], **XGB)
    if release(xgb) < (3, 4):
        check(model, "real")
    else:
        assert_refused(model, "into order")


@needs(xgb, 3, 3)
def test_one_expectile_is_read_and_several_are_refused():
    settings = {"objective": "reg:expectileerror", **XGB}
    check(xgb.XGBRegressor(expectile_alpha=0.3, **settings), "real")
    assert_refused(xgb.XGBRegressor(expectile_alpha=[0.2, 0.8], **settings), "into order")


@pytest.mark.parametrize(
    "labels",
    [
        pd.IntervalIndex.from_breaks([0, 18, 30.5, 99]),
        pd.date_range("2024-02-28", periods=3),
        [b"Basel", b"Bern", b"Chur"],
    ],
)
def test_a_booster_with_labels_that_lightgbm_cannot_write(labels):
    codes = np.arange(300) % 3
    frame = pd.DataFrame({"band": pd.Categorical.from_codes(codes, labels), "x": np.arange(300.0)})
    data = lgb.Dataset(frame, codes**2)
    booster = lgb.train({"verbose": -1, "num_threads": 1}, data, 3, keep_training_booster=True)
    rows = frame.assign(band=frame.band.cat.reorder_categories(labels[::-1]))

    np.testing.assert_allclose(shapwise.Explainer(booster)(rows).predictions, booster.predict(rows))
    assert booster.pandas_categorical == [list(labels)]


def test_a_lightgbm_that_stops_predicting_early_is_explained_as_it_predicts():
    rows, signal = make_rows()
    early = {"pred_early_stop": True, "pred_early_stop_freq": 1, "pred_early_stop_margin": 0.1}
    model = lgb.LGBMClassifier(**early, **LGB).fit(rows, signal > 0)
    theirs = model.predict_proba(rows[:5])[:, 1]

    assert not np.allclose(theirs, model.booster_.predict(rows[:5]))
    ours = shapwise.Explainer(model, rows[:2], target="True")(rows[:5]).predictions
    np.testing.assert_allclose(ours, theirs)
