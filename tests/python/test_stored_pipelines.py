"""Pipelines that `save_model` stores with their steps, against the live ones."""

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from sklearn import preprocessing as prep
from sklearn.compose import ColumnTransformer, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.feature_selection import VarianceThreshold
from sklearn.impute import MissingIndicator, SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline, make_union
from xgboost import XGBClassifier

import shapwise

pytestmark = pytest.mark.filterwarnings(
    "ignore:Skipping features", "ignore:The model has not seen", "ignore:Found unknown categories"
)

random = np.random.default_rng(0)
CITIES = ["Oslo", "Rome", "Bern", "Łódź", "NA"]
FRAME = pd.DataFrame(
    {
        "age": random.integers(20, 70, 150).astype(float),
        "city": random.choice(CITIES, 150, p=[0.5, 0.3, 0.1, 0.05, 0.05]),
        "pay": np.where(random.random(150) < 0.2, np.nan, random.normal(size=150).round(2)),
        "job": pd.Series(random.choice(["cook", "nurse"], 150)).mask(random.random(150) < 0.2),
        "debt": random.lognormal(size=150),
        "term": random.choice([12, 24, 36], 150),
        "empty": np.nan,
    }
)
LABELS = (FRAME.age + 20 * (FRAME.city == "Oslo") + 9 * FRAME.pay.fillna(2) > 55).astype(int)
ODD = FRAME[:4].assign(
    age=[1, 20, 69, 200.5], city=["Pisa", np.nan, "NA", "oslo"], term=[48, np.nan, 12, 0]
)
ROWS = pd.concat([FRAME, ODD], ignore_index=True)
WHOLE, GAPPY, WORDS = ["age", "debt"], ["pay", "age"], ["city", "job", "term"]


def imputed(*steps):
    return make_pipeline(*steps, SimpleImputer())


def spline(**settings):
    return prep.SplineTransformer(**settings), WHOLE


def ufunc(function):
    return prep.FunctionTransformer(function), WHOLE


# These must repeat scikit-learn's arithmetic to the bit.
EXACT = {
    "imputer": (SimpleImputer(strategy="median", add_indicator=True), [*GAPPY, "empty"]),
    "marker": (SimpleImputer(missing_values=20, strategy="constant", fill_value=-1), WHOLE),
    "standard": (imputed(prep.StandardScaler()), GAPPY),
    "min-max": (prep.MinMaxScaler((0.1, 0.7), clip=True), WHOLE),
    "max-abs": (prep.MaxAbsScaler(), WHOLE),
    "robust": (prep.RobustScaler(with_centering=False), WHOLE),
    "binarizer": (prep.Binarizer(threshold=30), WHOLE),
    "quantiles": (imputed(prep.QuantileTransformer(n_quantiles=100)), GAPPY),
    "bins": (prep.KBinsDiscretizer([3, 5]), WHOLE),
    "bin numbers": (prep.KBinsDiscretizer(7, encode="ordinal", dtype=np.float32), WHOLE),
    "splines": spline(include_bias=False),
    "periodic": spline(extrapolation="periodic"),
    "continued": spline(extrapolation="continue", degree=2, knots="quantile"),
    "gappy splines": (prep.SplineTransformer(handle_missing="zeros"), GAPPY),
    "square": ufunc(np.square),
    "root": ufunc(np.sqrt),
    "one-hot": (prep.OneHotEncoder(handle_unknown="ignore", drop="first"), WORDS),
    "rare": (prep.OneHotEncoder(handle_unknown="infrequent_if_exist", min_frequency=12), WORDS),
    "ordinal": (
        imputed(prep.OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)),
        WORDS,
    ),
    "target": (prep.TargetEncoder(), WORDS),
    "filled words": (
        make_pipeline(
            SimpleImputer(strategy="constant", fill_value="gap", add_indicator=True),
            prep.OneHotEncoder(handle_unknown="ignore"),
            prep.StandardScaler(with_mean=False),
        ),
        ["city", "job"],
    ),
    "union": (make_union(MissingIndicator(), SimpleImputer(), "drop"), GAPPY),
    "selector": (make_pipeline(SimpleImputer(), VarianceThreshold(50)), GAPPY),
    "weights": (
        ColumnTransformer([("w", "passthrough", [0])], transformer_weights={"w": 0.3}),
        WHOLE,
    ),
}
UFUNCS = """abs floor ceil trunc rint cbrt exp expm1 log log1p log2 log10 sin cos arctan tanh
arcsinh negative"""
ROUGH = {
    "linear splines": spline(extrapolation="linear"),
    "Yeo-Johnson": (imputed(prep.PowerTransformer()), GAPPY),
    "Box-Cox": (prep.PowerTransformer("box-cox"), WHOLE),
    "normal": (prep.QuantileTransformer(n_quantiles=100, output_distribution="normal"), WHOLE),
    **{name: ufunc(getattr(np, name)) for name in UFUNCS.split()},
}


def check_each_column(steps, frame, rows, path, tolerance):
    """Behind them is a model whose outputs are its inputs."""
    front = make_column_transformer(steps).fit(frame, LABELS)
    cells = front.transform(rows)
    cells = np.asarray(cells.toarray() if hasattr(cells, "toarray") else cells, float)
    last = LinearRegression().fit(cells, cells)
    last.coef_, last.intercept_ = np.eye(cells.shape[1]), np.zeros(cells.shape[1])
    shapwise.save_model(make_pipeline(front, last), path, frame[:0])
    ours = shapwise.Explainer(path, frame[:1]).predict(rows)
    np.testing.assert_allclose(ours, cells, rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize("name", EXACT | ROUGH)
def test_each_derived_column_is_scikit_learns(name, tmp_path):
    check_each_column((EXACT | ROUGH)[name], FRAME, ROWS, tmp_path / "m", 1e-11 * (name in ROUGH))


@pytest.mark.parametrize("name", EXACT)
def test_and_in_float32(name, tmp_path):
    single = dict.fromkeys(["age", "pay", "debt", "empty"], "float32")
    check_each_column(EXACT[name], FRAME.astype(single), ROWS.astype(single), tmp_path / "m", 0)


def loan_pipeline(last, sparse=False):
    front = make_column_transformer(
        (make_pipeline(SimpleImputer(add_indicator=True), prep.StandardScaler()), GAPPY),
        (prep.OneHotEncoder(handle_unknown="ignore"), WORDS),
        sparse_threshold=float(sparse),
    )
    return make_pipeline(front, last).fit(FRAME, LABELS)


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
@pytest.mark.parametrize(
    ("last", "sparse", "scale"),
    [
        (LogisticRegression(), True, "log-odds"),
        (LogisticRegression(), False, "probability"),
        (RandomForestClassifier(5, random_state=0), False, "probability"),
        (HistGradientBoostingClassifier(max_iter=5), False, "log-odds"),
        (XGBClassifier(n_estimators=5, n_jobs=1), True, "log-odds"),
        (LGBMClassifier(n_estimators=5, n_jobs=1, verbose=-1), True, "log-odds"),
    ],
)
def test_the_command_explains_a_raw_file_as_python_does(command, last, sparse, scale, tmp_path):
    model, rows, background = loan_pipeline(last, sparse), ROWS[-12:], FRAME[:9]
    shapwise.save_model(model, tmp_path / "model")
    rows.assign(id=range(12)).iloc[:, ::-1].to_csv(tmp_path / "rows.csv", index=False)
    background.to_csv(tmp_path / "background.csv", index=False)
    lines = command.lines(
        *("explain", "--model", tmp_path / "model", "--input", tmp_path / "rows.csv"),
        *("--background", tmp_path / "background.csv", "--keep=id", "--scale", scale),
    )
    live = shapwise.Explainer(model, background, scale=scale)(rows)
    names = [feature["name"] for feature in lines[0]["features"]]
    assert names == ["age", "city", "pay", "job", "term"]
    values = [[feature["value"] for feature in line["features"]] for line in lines]
    np.testing.assert_allclose(values, live.values[:, FRAME.columns.isin(names)], atol=1e-12)
    np.testing.assert_allclose([line["prediction"] for line in lines], live.predictions, atol=1e-12)
    assert [feature["data"] for feature in lines[8]["features"]][:2] == [1, "Pisa"]
    assert 'has not seen "Pisa" in city' in lines[8]["notes"][0]


def test_categories_pass_through_to_trees_that_read_them(tmp_path):
    frame = FRAME.astype({"city": "category"})
    front = make_column_transformer((prep.StandardScaler(), ["age"]), ("passthrough", ["city"]))
    last = HistGradientBoostingClassifier(max_iter=5, min_samples_leaf=3)
    model = make_pipeline(front.set_output(transform="pandas"), last).fit(frame, LABELS)
    shapwise.save_model(model, tmp_path / "model", frame)
    expected = model.predict_proba(ROWS.astype({"city": "category"}))
    np.testing.assert_allclose(shapwise.Explainer(tmp_path / "model").predict(ROWS), expected)


def test_pipelines_with_different_steps_form_an_ensemble(tmp_path):
    paths, models = [tmp_path / "a", tmp_path / "b"], []
    for path, step in zip(paths, [prep.KBinsDiscretizer(), prep.StandardScaler()], strict=True):
        models.append(make_pipeline(step, LinearRegression()).fit(FRAME[WHOLE], LABELS))
        shapwise.save_model(models[-1], path)
    each = [shapwise.Explainer(model, FRAME)(ODD).values for model in models]
    np.testing.assert_allclose(shapwise.Explainer(paths, FRAME)(ODD).values, np.mean(each, axis=0))


def test_a_row_that_the_pipeline_refuses_is_a_bad_row(tmp_path):
    front = make_column_transformer(
        (prep.OneHotEncoder(), ["city"]), (prep.KBinsDiscretizer(), [0])
    )
    model = make_pipeline(front, RandomForestClassifier(2)).fit(FRAME, LABELS)
    shapwise.save_model(model, tmp_path / "model")
    rows = FRAME[:4].assign(city=["Oslo", "Pisa", np.nan, "Oslo"], age=[30, 30, 30, np.inf])
    with pytest.warns(UserWarning, match="3 rows have no result"):
        errors = shapwise.Explainer(tmp_path / "model")(rows).errors
    assert [errors[row].split(";")[0] for row in (1, 2, 3)] == [
        'column "city": the pipeline refuses a label that it was not fitted on',
        'column "city": the pipeline refuses a missing cell',
        'column "age": the pipeline refuses this number',
    ]
    with pytest.warns(UserWarning, match="3 rows have no result"):
        assert np.isnan(shapwise.Explainer(tmp_path / "model").predict(rows)[1:]).all()
    with pytest.raises(ValueError, match="background has a bad row, at index 1"):
        shapwise.Explainer(tmp_path / "model", rows)


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ((CountVectorizer(), "city"), "step CountVectorizer cannot be stored"),
        ((prep.FunctionTransformer(lambda x: x + 1), ["age"]), "FunctionTransformer.*<lambda>"),
        ((prep.FunctionTransformer(np.log), ["debt"]), "FunctionTransformer.*float32"),
        ((prep.Normalizer(), WHOLE), "Normalizer may mix columns"),
    ],
)
def test_a_step_that_cannot_be_stored_is_named(steps, message, tmp_path):
    frame = FRAME.astype({"debt": "float32"})
    model = make_pipeline(make_column_transformer(steps), LinearRegression()).fit(frame, LABELS)
    with pytest.raises(TypeError, match=message):
        shapwise.save_model(model, tmp_path / "model", frame)
    assert not list(tmp_path.iterdir())


def test_rows_judge_the_stored_steps(tmp_path):
    model = loan_pipeline(LogisticRegression())
    scaler = model[0].transformers_[0][1][1]
    scaler.with_std = False  # so that it no longer uses its own scale_
    with pytest.raises(ValueError, match=r"row 0: .* its stored steps give"):
        shapwise.save_model(model, tmp_path / "model", FRAME)


def test_a_label_that_a_live_encoder_refuses_spoils_only_its_row():
    steps = make_column_transformer(
        (prep.OneHotEncoder(), ["city"]), (prep.OneHotEncoder(handle_unknown="ignore"), ["term"])
    )
    model = make_pipeline(steps, LogisticRegression()).fit(FRAME, LABELS)
    rows = FRAME[:4].assign(city=["Oslo", "oslo", "Rome", "Pisa"], term=[12, 12, 48, 24])
    with pytest.warns(UserWarning, match="no result"):
        result = shapwise.Explainer(model, FRAME[:9])(rows)
    assert list(result.errors) == [1, 3] and '"oslo" in city' in result.errors[1]
    np.testing.assert_allclose(result.predictions[::2], model.decision_function(rows[::2]))


def test_a_series_whose_index_has_another_order_is_refused():
    rows, model = FRAME[["age", "debt"]], LogisticRegression().fit(FRAME[["age", "debt"]], LABELS)
    with pytest.raises(ValueError, match="another order"):
        shapwise.Explainer(model, rows[:9]).loss(rows, LABELS[::-1])
    with pytest.raises(ValueError, match="another order"):
        shapwise.Explainer(model, rows, background_weights=rows.debt[::-1])
