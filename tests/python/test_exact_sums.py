"""Linear models, isolation forests, AdaBoost, bagging and wrappers, against brute force."""

import itertools
import math
import pickle

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier, LGBMRegressor
from scipy import sparse
from sklearn import ensemble, svm
from sklearn import linear_model as lm
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import RFE, SelectKBest
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    TunedThresholdClassifierCV,
)
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import MultiOutputClassifier, MultiOutputRegressor
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import KBinsDiscretizer, SplineTransformer, StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from xgboost import XGBClassifier

import shapwise

random = np.random.default_rng(0)
X = pd.DataFrame(random.normal(size=(90, 4)), columns=["a", "b", "c", "d"])
SIGNAL = (X.a + X.b * X.c + 0.5 * X.d + random.normal(0, 0.3, 90)).to_numpy()
TARGETS = {
    "real": SIGNAL,
    "positive": np.exp(SIGNAL / 2),
    "pair": np.c_[SIGNAL, SIGNAL**2],
    "two": np.where(SIGNAL > 0, "yes", "no"),
    "three": np.digitize(SIGNAL, [-0.5, 0.5]),
    "flags": np.c_[SIGNAL > 0, X.b > 0].astype(int),
    "mixed": np.c_[SIGNAL > 0, np.digitize(X.b, [-0.5, 0.5])],
}
BACKGROUND, ROWS = X[:7], X[80:83]


def brute_force(score, players=((0,), (1,), (2,), (3,))):
    """[rows, players, outputs], by the definition."""
    n, rows, background = len(players), ROWS.to_numpy(), BACKGROUND.to_numpy()
    masks = list(itertools.product([False, True], repeat=n))
    present = [np.isin(range(4), sum(itertools.compress(players, mask), ())) for mask in masks]
    mixed = np.where(np.array(present)[:, None, None], rows[:, None], background)
    scores = np.asarray(score(pd.DataFrame(mixed.reshape(-1, 4), columns=X.columns)), float)
    worth = dict(zip(masks, scores.reshape(*mixed.shape[:3], -1).mean(axis=2), strict=True))
    values = np.zeros((len(rows), n, worth[masks[0]].shape[1]))
    for mask, i in itertools.product(masks, range(n)):
        if not mask[i]:
            gain = worth[(*mask[:i], True, *mask[i + 1 :])] - worth[mask]
            values[:, i] += gain / n / math.comb(n - 1, sum(mask))
    return values


def values_of(model, **options):
    result = shapwise.Explainer(model, BACKGROUND, target="all", **options)(ROWS)
    method = result[0].method
    assert method["estimator"] == "exact"
    assert method["algorithm"] in ("linear", "failure-patterns")
    return np.reshape(result.values, (len(ROWS), len(result.feature_names), -1))


def response(model, rows):
    return model.predict(rows)


def logarithm(model, rows):
    return np.log(model.predict(rows))


def margin(model, rows):
    scores = model.decision_function(rows)
    return np.c_[-scores, scores] if scores.ndim == 1 else scores


def shares(model, rows):
    found = model.predict_proba(rows)
    return np.hstack(found) if isinstance(found, list) else found


def log_odds(model, rows):
    found = shares(model, rows).astype(float)
    return np.log(found / (1 - found))


def of_members(score):
    return lambda model, rows: np.c_[*(score(own, rows)[:, 1] for own in model.estimators_)]


def path_length(model, rows):
    harmonic = math.log(model.max_samples_ - 1) + np.euler_gamma
    usual = 2 * harmonic - 2 * (model.max_samples_ - 1) / model.max_samples_
    return -np.log2(-model.score_samples(rows)) * usual


def searched(model):
    return GridSearchCV(model, [{}], cv=2)


def tree():
    return DecisionTreeClassifier(max_depth=3, random_state=0)


def forest():
    return ensemble.RandomForestClassifier(10, max_depth=3, random_state=0)


def scaled(model):
    return make_pipeline(StandardScaler(), model)


LOGISTIC, FEW = lm.LogisticRegression, {"n_estimators": 4, "random_state": 0}
LIGHT = FEW | {"min_child_samples": 5, "n_jobs": 1, "verbose": -1}
CASES = {
    "least squares": (lm.LinearRegression(fit_intercept=False), "real", response),
    "ridge of two targets": (lm.Ridge(), "pair", response),
    "lasso": (lm.Lasso(0.3), "real", response),
    "Bayesian": (lm.BayesianRidge(), "real", response),
    "SGD": (lm.SGDRegressor(random_state=0), "real", response),
    "Poisson": (lm.PoissonRegressor(), "positive", logarithm),
    "gamma": (lm.GammaRegressor(), "positive", logarithm),
    "Tweedie without a link": (lm.TweedieRegressor(), "real", response),
    "logistic": (LOGISTIC(), "two", log_odds),
    "multinomial": (LOGISTIC(), "three", margin),
    "SGD of classes": (lm.SGDClassifier("log_loss", random_state=0), "three", margin),
    "ridge of labels": (lm.RidgeClassifier(), "flags", margin),
    "linear SVM": (svm.LinearSVC(), "three", margin),
    "libsvm": (svm.SVC(kernel="linear"), "two", margin),
    "libsvm regression": (svm.SVR(kernel="linear"), "real", response),
    "LDA": (LinearDiscriminantAnalysis(), "two", log_odds),
    "scorecard": (make_pipeline(KBinsDiscretizer(3), LOGISTIC()), "two", log_odds),
    "additive": (make_pipeline(SplineTransformer(), lm.PoissonRegressor()), "positive", logarithm),
    "isolation": (ensemble.IsolationForest(**FEW), "real", path_length),
    "isolation of some": (ensemble.IsolationForest(max_features=2, **FEW), "real", path_length),
    "AdaBoost": (ensemble.AdaBoostClassifier(tree(), **FEW), "two", log_odds),
    "AdaBoost of three": (
        ensemble.AdaBoostClassifier(tree(), **FEW),
        "three",
        lambda model, rows: margin(model, rows) / 2,
    ),
    "bagging": (ensemble.BaggingClassifier(max_features=3, **FEW), "three", shares),
    "bagging with repeats": (
        ensemble.BaggingRegressor(bootstrap_features=True, **FEW),
        "real",
        response,
    ),
    "bagged lines": (
        ensemble.BaggingRegressor(lm.Ridge(), bootstrap_features=True, **FEW),
        "real",
        response,
    ),
    "bagged boosters": (ensemble.BaggingRegressor(LGBMRegressor(**LIGHT), **FEW), "real", response),
    "search": (searched(LGBMClassifier(**LIGHT)), "two", log_odds),
    "search of steps": (searched(scaled(forest())), "three", shares),
    "steps of a search": (scaled(searched(LOGISTIC())), "two", log_odds),
    "elimination": (RFE(LOGISTIC()), "two", log_odds),
    "tuner": (TunedThresholdClassifierCV(searched(scaled(tree())), cv=2), "two", shares),
    "one against rest": (OneVsRestClassifier(LOGISTIC()), "three", margin),
    "one against one other": (OneVsRestClassifier(forest()), "two", shares),
    "labels": (OneVsRestClassifier(forest()), "flags", shares),
    "XGBoost against rest": (
        OneVsRestClassifier(XGBClassifier(n_jobs=1, **FEW)),
        "three",
        of_members(log_odds),
    ),
    "steps against rest": (
        scaled(OneVsRestClassifier(make_pipeline(SelectKBest(k=2), searched(LOGISTIC())))),
        "three",
        margin,
    ),
    "targets": (MultiOutputRegressor(DecisionTreeRegressor(max_depth=3)), "pair", response),
    "targets with steps": (searched(MultiOutputRegressor(scaled(lm.Ridge()))), "pair", response),
    "targets' classes": (MultiOutputClassifier(forest()), "mixed", shares),
    "targets' log-odds": (MultiOutputClassifier(LOGISTIC()), "flags", log_odds),
}


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
@pytest.mark.parametrize("name", CASES)
def test_values_are_brute_forces_live_and_from_a_file(name, tmp_path):
    model, target, score = CASES[name]
    model.fit(X, TARGETS[target])
    expected = brute_force(lambda rows: score(model, rows))
    shapwise.save_model(model, tmp_path / "model", X)
    for given in (model, FrozenEstimator(model)):
        np.testing.assert_allclose(values_of(given), expected, rtol=0, atol=1e-6)

    result = shapwise.Explainer(tmp_path / "model", BACKGROUND, target="all")(ROWS)
    kept = X.columns.isin(result.feature_names)
    np.testing.assert_allclose(values_of(tmp_path / "model"), expected[:, kept], rtol=0, atol=1e-6)
    assert not expected[:, ~kept].round(12).any()

    for given in (model, tmp_path / "model"):
        explainer = shapwise.Explainer(given, BACKGROUND)
        if explainer.info["probabilities"]:
            np.testing.assert_allclose(explainer.predict(X), shares(model, X), rtol=0, atol=1e-6)
        elif score is logarithm:
            np.testing.assert_allclose(explainer.predict(X)[:, 0], model.predict(X))


def test_groups_pairs_and_ensembles_of_linear_models():
    models = [lm.Lasso(alpha).fit(X, SIGNAL) for alpha in (0.2, 0.3)]
    expected = brute_force(models[0].predict, [(0, 3), (1,), (2,)])
    np.testing.assert_allclose(values_of(models[0], groups={"g": ["a", "d"]}), expected, atol=1e-12)

    result = shapwise.Explainer(models[0], BACKGROUND).interactions(ROWS)
    assert not np.nan_to_num(result.interaction_values).any()
    unused = [feature.get("unused", False) for feature in result[0].lines[0]["features"]]
    assert unused == list(models[0].coef_ == 0) != [False] * 4

    mean = brute_force(lambda rows: np.mean([model.predict(rows) for model in models], axis=0))
    np.testing.assert_allclose(shapwise.Explainer(models, BACKGROUND)(ROWS).values, mean[..., 0])


def test_a_linear_models_probability_is_sampled_natively():
    model = LOGISTIC().fit(X, TARGETS["two"])
    result = shapwise.Explainer(model, BACKGROUND, scale="probability", estimator="exact")(ROWS)
    np.testing.assert_allclose(result.values, brute_force(model.predict_proba)[..., 1], atol=1e-9)
    assert result[0].method["model_id"]


def test_a_probability_that_no_link_gives_comes_from_the_model():
    model = OneVsRestClassifier(LOGISTIC()).fit(X, TARGETS["three"])
    result = shapwise.Explainer(model, BACKGROUND, scale="probability", target="all")(ROWS)
    np.testing.assert_allclose(result.values, brute_force(model.predict_proba), atol=1e-9)
    assert "scale='raw'" in result[0].method["route_reason"]


def test_a_linear_model_needs_a_background_and_every_cell():
    model, gap = lm.Ridge().fit(X, SIGNAL), ROWS.assign(b=[1, np.nan, np.inf])
    with pytest.raises(ValueError, match=r"is linear.*needs a background"):
        shapwise.Explainer(model)
    with pytest.raises(ValueError, match='bad row, at index 1: column "b" is missing'):
        shapwise.Explainer(model, gap)
    with pytest.warns(UserWarning, match='2 rows have no result; row 1: column "b" is missing'):
        assert "is infinite" in shapwise.Explainer(model, BACKGROUND)(gap).errors[2]


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_rounding_of_large_terms_is_no_disagreement(dtype):
    rows = X.add([1e4, 0, -1e4, 0]).astype(dtype)
    model = lm.LinearRegression().fit(rows, SIGNAL.astype(dtype))
    result = shapwise.Explainer(model, rows)(rows)
    assert {row.method["algorithm"] for row in result} == {"linear"}


@pytest.mark.parametrize("wrap", [lambda model: model, searched, scaled, OneVsRestClassifier])
def test_a_refit_is_noticed(wrap):
    model = wrap(LOGISTIC()).fit(X, TARGETS["three"])
    explainer = pickle.loads(pickle.dumps(shapwise.Explainer(model, BACKGROUND, target="all")))
    model = explainer._model.source.fit(X[:50], TARGETS["three"][:50])
    result = explainer(ROWS)
    assert "has changed" in result[0].method["route_reason"]
    np.testing.assert_allclose(result.values, brute_force(model.decision_function), atol=1e-9)


def test_wide_sparse_rows():
    rows = sparse.random(60, 30_000, density=0.001, format="csr", random_state=0)
    model = LOGISTIC().fit(rows, np.arange(60) % 2).sparsify()
    result = shapwise.Explainer(model, rows)(rows[:3])
    expected = model.coef_.toarray() * (rows[:3].toarray() - np.asarray(rows.mean(axis=0)))
    np.testing.assert_allclose(sparse.csr_array(result.values).toarray(), expected, atol=1e-12)
    assert result[0].method["background"]["rows"] == 1


def test_a_sparse_backgrounds_mean_is_weighted():
    model, weights = LOGISTIC().fit(X.to_numpy(), TARGETS["two"]), np.arange(len(BACKGROUND))
    found, expected = (
        shapwise.Explainer(model, rows, background_weights=weights)(ROWS.to_numpy()).values
        for rows in (sparse.csr_array(BACKGROUND), BACKGROUND.to_numpy())
    )
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-12)


def test_a_sparse_background_stays_whole_for_a_probability():
    model, rows = LOGISTIC().fit(X.to_numpy(), TARGETS["two"]), sparse.csr_array(BACKGROUND)
    result = shapwise.Explainer(model, rows, scale="probability", estimator="exact")(ROWS)
    expected = brute_force(lambda frame: model.predict_proba(frame.to_numpy()))
    np.testing.assert_allclose(result.values, expected[..., 1], atol=1e-9)


@pytest.mark.parametrize(
    "tuner",
    [
        TunedThresholdClassifierCV(scaled(LOGISTIC()), scoring="f1_macro", cv=2),
        FixedThresholdClassifier(forest(), threshold=0.7),
        FixedThresholdClassifier(
            ensemble.RandomForestClassifier(10, random_state=0), threshold=0.3
        ),
        FixedThresholdClassifier(LGBMClassifier(**LIGHT), threshold=0.6, pos_label="no"),
        FixedThresholdClassifier(svm.LinearSVC(), threshold=-0.4),
        FixedThresholdClassifier(
            ensemble.GradientBoostingClassifier(loss="exponential", **FEW),
            threshold=0.2,
            response_method="decision_function",
        ),
    ],
)
def test_the_predicted_class_follows_a_tuned_threshold(tuner, tmp_path):
    expected = list(tuner.fit(X, TARGETS["two"]).predict(X))
    assert expected != list(tuner.estimator_.predict(X))
    shapwise.save_model(tuner, tmp_path / "model")
    for given in (tuner, FrozenEstimator(tuner), tmp_path / "model"):
        assert (
            list(shapwise.Explainer(given, BACKGROUND, target="predicted")(X).outputs) == expected
        )


def test_a_threshold_is_not_ignored_where_the_model_is_called():
    tuner = FixedThresholdClassifier(KNeighborsClassifier(), threshold=0.9).fit(X, TARGETS["two"])
    with pytest.raises(ValueError, match="without its threshold"):
        shapwise.Explainer(tuner, BACKGROUND, target="predicted")


@pytest.mark.parametrize(
    ("model", "target", "reason"),
    [
        (ensemble.AdaBoostRegressor(**FEW), "real", "weighted median"),
        (ensemble.AdaBoostClassifier(LOGISTIC(), **FEW), "two", "not plain decision trees"),
        (ensemble.BaggingClassifier(LOGISTIC(), **FEW), "two", "averages its members' responses"),
        (searched(CalibratedClassifierCV(tree(), cv=2)), "two", "calibrated_classifiers_"),
        (TransformedTargetRegressor(func=np.log, inverse_func=np.exp), "positive", "regressor_"),
        (make_pipeline(PCA(), lm.Ridge()), "real", "PCA may mix columns"),
    ],
)
def test_what_is_no_sum_is_explained_as_it_predicts(model, target, reason, tmp_path):
    model.fit(X, TARGETS[target])
    result = shapwise.Explainer(model, BACKGROUND)(ROWS)
    expected = brute_force(getattr(model, "predict_proba", model.predict))[..., -1]
    np.testing.assert_allclose(result.values, expected, atol=1e-9)
    assert reason in result[0].method["route_reason"]
    with pytest.raises(TypeError, match=f"cannot be saved: .*{reason}"):
        shapwise.save_model(model, tmp_path / "model")


def test_the_inner_scores_of_a_calibrated_model_are_exact():
    model = CalibratedClassifierCV(svm.LinearSVC(), cv=2).fit(X, TARGETS["two"])
    inner = [c.estimator for c in model.calibrated_classifiers_]
    mean = brute_force(lambda rows: np.mean([m.decision_function(rows) for m in inner], axis=0))
    np.testing.assert_allclose(shapwise.Explainer(inner, BACKGROUND)(ROWS).values, mean[..., 0])
