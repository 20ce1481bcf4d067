"""scikit-learn pipelines that end in trees, explained by their source columns."""

import pickle

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from sklearn import preprocessing as prep
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.feature_selection import VarianceThreshold
from sklearn.impute import KNNImputer, MissingIndicator, SimpleImputer
from sklearn.pipeline import Pipeline, make_pipeline, make_union
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

import shapwise
from shapwise._trees.pipeline import split
from shapwise._trees.wrappers import NotExact

pytestmark = pytest.mark.filterwarnings("ignore:Skipping features without any observed values")

random = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "empty": np.nan,
        "age": random.uniform(20, 70, 120),
        "city": random.choice(["Oslo", "Rome", "Bern", "Lima"], 120, p=[0.5, 0.4, 0.05, 0.05]),
        "pay": np.where(random.random(120) < 0.2, np.nan, random.lognormal(size=120)),
        "note": random.choice(["paid late", "paid early", "no word"], 120),
        "debt": random.lognormal(size=120),
    }
)
LABELS = random.integers(0, 3, 120)
NUMBERS, WHOLE = ["empty", "age", "pay", "debt"], ["age", "debt"]


def fitted(*steps, rows=FRAME):
    return make_pipeline(*steps, DecisionTreeClassifier(max_depth=3)).fit(rows, LABELS)


def transformed(parts, rows):
    cells = parts.branches[0].transform(rows)
    return cells.toarray() if hasattr(cells, "toarray") else np.asarray(cells, dtype=float)


COLUMN_WISE = {
    "imputer": [(make_pipeline(SimpleImputer(add_indicator=True), prep.StandardScaler()), NUMBERS)],
    "one-hot": [(prep.OneHotEncoder(drop="first", min_frequency=15), ["note", "city"])],
    "ordinal": [("passthrough", [5, 1]), (prep.OrdinalEncoder(), ["city", "note"])],
    "target": [(prep.TargetEncoder(), ["city", "note"])],
    "bins": [(prep.KBinsDiscretizer([3, 5], strategy="uniform"), WHOLE)],
    "splines": [(prep.SplineTransformer(), WHOLE), ("drop", ["city"])],
    "union": [(make_union(MissingIndicator(), SimpleImputer(), "drop"), NUMBERS)],
    "function": [(prep.FunctionTransformer(np.log1p), make_column_selector("age|debt"))],
    "one column": [
        (CountVectorizer(), "note"),
        (prep.PolynomialFeatures(3, include_bias=False), ["age"]),
    ],
    "selector": [(make_pipeline(SimpleImputer(), VarianceThreshold(50)), NUMBERS)],
    "nothing chosen": [(prep.MinMaxScaler(), WHOLE), (PCA(), [])],
}


@pytest.mark.parametrize("name", COLUMN_WISE)
def test_a_source_column_moves_its_own_group_and_no_other(name):
    model = fitted(make_column_transformer(*COLUMN_WISE[name]))
    parts = pickle.loads(pickle.dumps(split(model)))
    (branch,), before = parts.branches, transformed(parts, FRAME)

    assert parts.names == list(FRAME)
    for position, source in enumerate(parts.names):
        moved = 1.0 if source == "empty" else FRAME[source].to_numpy()[::-1]
        after = transformed(parts, FRAME.assign(**{source: moved}))
        np.testing.assert_array_equal(
            (after != before).any(axis=0), np.equal(branch.origins, position)
        )
    np.testing.assert_array_equal(
        branch.last.predict_proba(branch.transform(FRAME)), model.predict_proba(FRAME)
    )


def test_nested_and_idle_steps_and_a_remainder():
    rows = FRAME[["age", "pay", "debt"]].to_numpy()
    front = make_column_transformer((prep.RobustScaler(), [2]), remainder="passthrough")
    back = make_pipeline(SimpleImputer(add_indicator=True), DecisionTreeClassifier())
    parts = split(Pipeline([("a", front), ("b", "passthrough"), ("c", back)]).fit(rows, LABELS))
    assert (parts.names, parts.branches[0].origins) == (None, [2, 0, 1, 1])


class Centred(prep.StandardScaler):
    def transform(self, rows):
        return rows - np.mean(np.asarray(rows), axis=1, keepdims=True)


@pytest.mark.parametrize(
    "step",
    [
        PCA(),
        KNNImputer(),
        prep.Normalizer(),
        prep.PolynomialFeatures(),
        prep.FunctionTransformer(np.fliplr),
        Centred(),
        make_column_transformer((prep.Normalizer(), [0, 1])),
    ],
    ids=lambda step: type(step).__name__,
)
def test_a_step_that_mixes_columns_is_named(step):
    with pytest.raises(NotExact, match="may mix columns"):
        split(fitted(step, rows=FRAME[WHOLE]))


def test_a_pipeline_must_end_in_a_sum():
    with pytest.raises(NotExact):
        split(make_pipeline(prep.StandardScaler(), SVR()).fit(FRAME[WHOLE], LABELS))


def loan_pipeline(trees, sparse=False):
    front = make_column_transformer(
        (SimpleImputer(add_indicator=True), ["pay", "age"]),
        (prep.OneHotEncoder(handle_unknown="ignore", sparse_output=sparse), ["note", "city"]),
        sparse_threshold=float(sparse),
    )
    front.set_output(transform="default" if sparse else "pandas")
    return make_pipeline(front, trees).fit(FRAME, LABELS > 0)


def enumerated(function, background, rows, **options):
    """Values from every coalition of source columns, through the pipeline's own code."""
    return shapwise.Explainer(function, background, estimator="exact", **options)(rows).values


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize(
    ("trees", "scale"),
    [
        (RandomForestClassifier(5, max_depth=5, random_state=0), "probability"),
        (XGBClassifier(n_estimators=5, n_jobs=1), "log-odds"),
        (LGBMClassifier(n_estimators=5, min_child_samples=4, n_jobs=1, verbose=-1), "log-odds"),
    ],
    ids=["forest", "xgboost", "lightgbm"],
)
def test_values_are_those_of_the_whole_pipeline(trees, scale, sparse):
    model, background, rows = loan_pipeline(trees, sparse), FRAME[:10], FRAME[10:12]
    result = shapwise.Explainer(model, background)(rows)

    assert (result.feature_names, result.scale) == (list(FRAME), scale)
    assert (result.values != 0).any(axis=0).tolist() == [False, True, True, True, True, False]
    expected = enumerated(model.predict_proba, background, rows, scale=scale)
    np.testing.assert_allclose(result.values, expected, atol=1e-5)


@pytest.mark.filterwarnings("ignore:The model has not seen")
def test_results_show_source_cells_and_take_source_groups():
    model = loan_pipeline(RandomForestClassifier(5, random_state=0))
    rows = FRAME[:2].assign(city="Pisa", pay=[2.5, np.nan], id=[7, 8])
    explainer = shapwise.Explainer(model, keep="id")
    result = explainer(rows[rows.columns[::-1]])

    cells = [feature["data"] for feature in result[0].lines[0]["features"]]
    assert cells == [None, rows.age[0], "Pisa", 2.5, rows.note[0], rows.debt[0]]
    assert result[1].lines[0]["keep"] == {"id": 8}
    np.testing.assert_allclose(result.predictions, model.predict_proba(rows[list(FRAME)])[:, 1])

    for same in [
        pickle.loads(pickle.dumps(explainer))(rows),
        shapwise.Explainer(model)(rows[list(FRAME)].to_numpy()),
        shapwise.Explainer(model, missing=-1)(rows.fillna({"pay": -1})),
    ]:
        np.testing.assert_array_equal(same.values, result.values)

    groups = {"words": ["city", "note"]}
    grouped = shapwise.Explainer(model, FRAME[:10], groups=groups)(rows)
    assert grouped[0].lines[0]["features"][2]["columns"] == ["city", "note"]
    np.testing.assert_allclose(
        grouped.values, enumerated(model.predict_proba, FRAME[:10], rows, groups=groups), atol=1e-5
    )
    with pytest.raises(ValueError, match="lack the column 'pay'"):
        explainer(rows.drop(columns="pay"))


def test_the_id_covers_the_steps():
    """Doubled cells give the same trees behind another scaler, so other predictions."""
    cells = np.random.default_rng(0).normal(size=(40, 2))

    def explainer_for(table):
        steps = make_column_transformer((prep.StandardScaler(), [0, 1]))
        pipeline = make_pipeline(steps, DecisionTreeClassifier(random_state=0))
        return shapwise.Explainer(pipeline.fit(table, cells[:, 0] > 0.5))

    first, again, doubled = map(explainer_for, [cells, cells.copy(), 2 * cells])
    assert first.info["model_id"] == again.info["model_id"] != doubled.info["model_id"]
    assert pickle.loads(pickle.dumps(first)).info["model_id"] == first.info["model_id"]
