"""Loss values against the definition, and their means."""

import io
import itertools
import math

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.compose import make_column_transformer
from sklearn.ensemble import GradientBoostingClassifier, RandomForestRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC

import shapwise

CHANCE = np.random.default_rng(0)
X = pd.DataFrame(CHANCE.normal(size=(300, 5)).round(2), columns=list("abcde"))
AMOUNT = (X.a * X.b + 2 * X.c + CHANCE.normal(size=300)).rename("y")
TWO = (AMOUNT > 0).astype(int)
THREE = pd.cut(AMOUNT, [-99, -1, 1, 99], labels=["low", "mid", "top"]).astype(str)
BACKGROUND = X[-7:]
MODELS = {
    "boosted": (GradientBoostingClassifier(n_estimators=15), TWO),
    "three classes": (GradientBoostingClassifier(n_estimators=5), THREE),
    "forest": (RandomForestRegressor(5, max_depth=4, random_state=0), AMOUNT),
    "linear": (make_pipeline(StandardScaler(), LogisticRegression()), THREE),
    "function": (KNeighborsRegressor(), AMOUNT),
}


def brute_force(model, row, label, background=BACKGROUND, weights=None):
    """The values, and the losses of no player and of all."""
    n = len(row)
    masks = np.array(list(itertools.product([False, True], repeat=n)))
    cells = np.where(masks[:, None], row.to_numpy(), background.to_numpy()).reshape(-1, n)
    mixed = pd.DataFrame(cells, columns=background.columns).astype(background.dtypes)
    classes = list(getattr(model, "classes_", ()))
    given = model.predict_proba(mixed)[:, classes.index(label)] if classes else model.predict(mixed)
    means = np.average(given.reshape(len(masks), -1), 1, weights)
    losses = -np.log(means) if classes else (means - label) ** 2
    values = np.zeros(n)
    for (number, mask), j in itertools.product(enumerate(masks), range(n)):
        if not mask[j]:
            gain = losses[number + 2 ** (n - 1 - j)] - losses[number]
            values[j] += gain / (n * math.comb(n - 1, mask.sum()))
    return values, losses[0], losses[-1]


@pytest.fixture(scope="module", params=MODELS)
def fitted(request):
    model, y = MODELS[request.param]
    return model.fit(X, y), y


@pytest.mark.parametrize("weights", [None, [3, 1, 0, 1, 0.5, 1, 2]])
def test_values_are_those_of_the_definition(fitted, weights):
    model, y = fitted
    rows = shapwise.Explainer(model, BACKGROUND, background_weights=weights).loss(X[:3], y[:3])
    assert rows.scale == ("squared-error" if y is AMOUNT else "log-loss")
    for i, row in enumerate(rows):
        values, base, loss = brute_force(model, X.iloc[i], y[i], weights=weights)
        np.testing.assert_allclose(row.values, values, atol=1e-6)
        np.testing.assert_allclose([row.base_values, row.predictions], [base, loss], atol=1e-6)


def test_an_audits_values_are_right_on_average(fitted):
    model, y = fitted
    exact, base, loss = brute_force(model, X.iloc[0], y[0])
    row = shapwise.Explainer(model, BACKGROUND, loss=True, samples=4000).audit(X[:1], truth=y[:1])
    np.testing.assert_allclose(row.rows.values[0], exact, atol=0.02 * abs(exact).max())
    np.testing.assert_allclose(np.sum(row.rows.values), loss - base, atol=1e-6)


@pytest.mark.parametrize("native", [True, False])
def test_sampled_values_have_intervals_that_hold(native):
    wide = pd.concat([X, X.add_prefix("next ").shift(1, fill_value=0)], axis=1)
    y = TWO ^ TWO.shift(1, fill_value=0)
    model = GradientBoostingClassifier(n_estimators=20, max_depth=4, random_state=0).fit(wide, y)
    given = model if native else model.predict_proba
    exact = shapwise.Explainer(model, wide[-4:], estimator="exact").loss(wide[:50], y[:50]).values
    rows = shapwise.Explainer(given, wide[-4:]).loss(wide[:50], y[:50])
    assert rows[0].method["estimator"] == ("permutation" if native else "regression")
    assert 0.91 <= np.mean((rows.low <= exact) & (exact <= rows.high), where=exact != 0) <= 0.99


def test_whole_walks_give_what_predictions_do():
    model = MODELS["three classes"][0].fit(X, THREE)
    options = {"estimator": "permutation", "samples": 8, "background_weights": X.a[-200:].abs()}
    ways = [
        shapwise.Explainer(given, X[-200:], **options).loss(X[:3], THREE[:3]).values
        for given in (model, model.predict_proba)
    ]
    np.testing.assert_allclose(*ways, atol=1e-9)


def test_an_audit_tests_the_means_and_finds_a_column_that_hurts():
    model = LinearRegression().fit(X, X.a + X.b)
    table = X.assign(y=X.a - X.b, half=X.index % 2)  # b has changed its meaning
    explainer = shapwise.Explainer(model, BACKGROUND)
    audit = explainer.audit(table, truth="y", loss=True)
    (line,) = audit
    assert (line["output"], line["scale"], line["rows"]) == ("y", "squared-error", 300)
    assert line["mean_prediction"] == pytest.approx(np.mean((2 * X.b) ** 2))
    assert [(f["name"], f["mean"] > 0) for f in line["features"][:2]] == [("b", True), ("a", False)]
    b, values = line["features"][0], np.array(audit.rows.values)[:, 1]
    assert b["flagged"] and b["margin"] == 0
    interval = stats.t.interval(0.95, 299, values.mean(), stats.sem(values))
    np.testing.assert_allclose([b["low"], b["high"]], interval)
    assert "SAGE" in repr(audit)
    halves = explainer.audit(table, truth=table.y.to_numpy(), loss=True, by="half")
    assert [(line["by"], line["rows"]) for line in halves] == [({"half": h}, 150) for h in (0, 1)]


def test_pairs_and_groups_share_out_the_same_loss():
    model = LinearRegression().fit(X, X.a + 2 * X.b)
    table, gaps = X.assign(y=AMOUNT)[:1], (X.iloc[0] - BACKGROUND.mean()) * model.coef_
    pairs = shapwise.Explainer(model, BACKGROUND, loss=True, truth="y").interactions(table)
    assert pairs.lines[0]["pairs"][0]["value"] == pytest.approx(2 * gaps.a * gaps.b)
    grouped = shapwise.Explainer(model, BACKGROUND, groups={"ab": ["a", "b"]}).loss(table, "y")
    assert grouped.values[0][0] == pytest.approx(np.sum(pairs.values[0][:2]))


def test_a_sure_and_wrong_answer_has_a_finite_loss():
    def sure(rows):
        return np.column_stack([rows.a < 9, rows.a >= 9]).astype(float)

    rows = shapwise.Explainer(sure, BACKGROUND, probabilities=True).loss(X[:2], [1, 0])
    np.testing.assert_allclose(rows.predictions, [-np.log(1e-12), 0])


def test_the_command_reads_a_stored_pipelines_raw_rows(command, installed, tmp_path):
    x = X[["a", "c"]].assign(kind=np.where(X.b > 0, "up", "down"))
    steps = make_column_transformer((OneHotEncoder(), ["kind"]), remainder="passthrough")
    model = make_pipeline(steps, GradientBoostingClassifier(n_estimators=10)).fit(x, THREE)
    shapwise.save_model(model, tmp_path / "model")
    x[-7:].to_csv(tmp_path / "background.csv", index=False)
    x.assign(y=THREE)[:6].to_csv(tmp_path / "rows.csv", index=False)
    x.assign(y=THREE)[:6].to_parquet(tmp_path / "rows.parquet")
    words = "--model", tmp_path / "model", "--background", tmp_path / "background.csv"
    words += "--loss", "--truth", "y", "--input"
    for i, line in enumerate(command.lines("explain", *words, tmp_path / "rows.csv")):
        exact = brute_force(model, x.iloc[i], THREE[i], x[-7:])[0]
        np.testing.assert_allclose([f["value"] for f in line["features"]], exact, atol=1e-6)
    audits = [installed.lines("audit", *words, tmp_path / f"rows.{e}") for e in ("csv", "parquet")]
    assert audits[0][0]["features"] == audits[1][0]["features"]


def test_true_amounts_are_read_in_their_files_notation(command, tmp_path):
    shapwise.save_model(LinearRegression().fit(X[["a"]], X.a), tmp_path / "model")
    (tmp_path / "rows.csv").write_text("a;y\n0,5;1.500\n0,5;2.500,5\n0,5;NA\n0,5;much\n")
    words = "--model", tmp_path / "model", "--background", tmp_path / "rows.csv", "--loss"
    run = command("explain", *words, "--truth", "y", "--input", tmp_path / "rows.csv")
    lines = pd.read_json(io.StringIO(run.stdout), lines=True)
    assert lines.prediction[:2].tolist() == pytest.approx([1499.5**2, 2500**2])
    assert "no true label" in lines.error[2] and '"much" is not a number' in lines.error[3]


def test_a_row_without_a_good_label_fails_alone():
    explainer = shapwise.Explainer(MODELS["linear"][0].fit(X, THREE), BACKGROUND)
    with pytest.warns(UserWarning, match="2 rows have no result"):
        rows = explainer.loss(X[:3], ["TOP", None, "huge"])
    assert rows[0].error is None
    assert "no true label" in rows[1].error and '"huge" is no class' in rows[2].error


@pytest.mark.parametrize(
    ("options", "truth", "message"),
    [
        ({"background": None}, TWO, "against a background"),
        ({"scale": "raw"}, TWO, "leave out scale="),
        ({"target": 1}, TWO, "leave out target="),
        ({}, None, "needs the true labels"),
        ({}, TWO[:5], "one label for each row"),
        ({}, "absent", "absent"),
        ({"model": LinearSVC()}, TWO, "no probabilities"),
    ],
)
def test_what_has_no_loss_is_refused(options, truth, message):
    options = {"model": MODELS["boosted"][0], "background": BACKGROUND, **options}
    options["model"].fit(X, TWO)
    with pytest.raises(ValueError, match=message):
        shapwise.Explainer(**options).loss(X, truth)
