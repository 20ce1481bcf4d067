"""Any estimator, function or game."""

import itertools
import pickle
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import lightgbm
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.multioutput import MultiOutputClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder
from sklearn.svm import SVR, LinearSVC

import shapwise
from shapwise._partitions import Shipment


@pytest.fixture
def cells():
    return np.random.default_rng(1).normal(size=(30, 4))


def test_a_linear_model_gets_its_known_values(cells):
    model = LogisticRegression().fit(cells, np.where(cells[:, 0] > cells[:, 1], "yes", "no"))
    result = shapwise.Explainer(model.predict_proba, cells, scale="log-odds")(cells[:3])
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
        shapwise.Explainer(SVR().fit([[0], [1]], [0, 1]))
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
    explainer = shapwise.Explainer([model.predict_proba] * members, cells[:2])
    rows = cells[:4].astype(object)
    rows[1, 0] = "torn"
    expected = model.predict_proba(cells[:4])
    expected[1] = np.nan
    with pytest.warns(UserWarning, match="row 1: .*torn"):
        np.testing.assert_allclose(explainer.predict(rows), expected)
    with pytest.warns(UserWarning, match="row 1: .*torn"):
        np.testing.assert_allclose(explainer(rows).predictions, expected.max(axis=1))


def mixtures_seen(background, rows, as_tuples, **options):
    """Each row that a function gets, with its cells spelt by repr."""
    seen = set()

    def function(table):
        assert type(table) is type(background)
        seen.update(tuple(map(repr, row)) for row in as_tuples(table))
        return np.zeros(table.shape[0])

    explainer = shapwise.Explainer(function, background, **options)
    seen.clear()
    explainer(rows)
    return seen


def all_mixtures(background, rows, as_tuples):
    pairs = itertools.product(as_tuples(background), as_tuples(rows))
    return {
        tuple(map(repr, mixed))
        for pair in pairs
        for mixed in itertools.product(*zip(*pair, strict=True))
    }


def pandas_tuples(frame):
    return list(zip(*(frame[name].to_list() for name in frame), strict=True))


def dates(*texts, **options):
    return pd.Series([pd.Timestamp(text, **options) for text in texts])


def objects(*cells):
    return pd.Series(cells, dtype=object)


COLUMNS = {
    "missing": (objects("a", None, np.nan), objects(pd.NA, None)),
    "mixed": (objects(1, "1", True), objects(1.5, False)),
    "float64": (pd.Series(np.float32([0.1, 2, 3])), pd.Series([0.1, 1e9 + 0.5])),
    "int8": (pd.Series(np.int8([1, 2, 3])), pd.Series([300, -70000])),
    "huge": (pd.Series([1, 2, 3]), pd.Series([2**62 + 1, 2**62 + 2])),
    "huge beside floats": (pd.Series([0.5, 1.5, 2.5]), pd.Series([2**62 + 1, 7])),
    "unsigned": (pd.Series([-1, 2, 3]), pd.Series(np.uint64([2**64 - 1, 2**63]))),
    "bools": (pd.Series([0, 1, 2]), pd.Series([True, False])),
    "zones": (dates("2020", "2021", "2022", tz="UTC"), dates("2020", "2023", tz="Asia/Tokyo")),
    "units": (
        dates("2020", "2021", "NaT").dt.as_unit("s"),
        dates("2020-01-01 00:00:00.001", "2023"),
    ),
    "decimals": (objects(*map(Decimal, ["1.10", "1.1", "2"])), objects(Decimal("0.3"), None)),
    "intervals": (pd.Series(pd.interval_range(0, 3)), pd.Series(pd.interval_range(5, 7))),
    "periods": (
        pd.Series(pd.period_range("2020", periods=3)),
        pd.Series([pd.Period("2020-05-01")] * 2),
    ),
    "categories": (
        pd.Series(["a", "b", None], dtype="category"),
        pd.Series(["c", "a"], dtype="category"),
    ),
    "nullable": (
        pd.Series([1, None, 2**60 + 1], dtype="Int64"),
        pd.Series([None, 5], dtype="Int64"),
    ),
    "arrow": (
        pd.Series(["a", None, "c"], dtype="string[pyarrow]"),
        pd.Series([None, "é"], dtype="string[pyarrow]"),
    ),
    "lists": (objects([1], [1, 2], []), objects([3], {"a": 1})),
}


@pytest.mark.parametrize("name", COLUMNS)
def test_masked_rows_are_made_of_the_users_own_cells(name):
    background = pd.DataFrame({"cell": COLUMNS[name][0], "other": [1.0, 2.0, 3.0]})
    rows = pd.DataFrame({"cell": COLUMNS[name][1], "other": [4.0, 5.0]})
    seen = mixtures_seen(background, rows, pandas_tuples)
    assert seen == all_mixtures(background, rows, pandas_tuples)


@pytest.mark.parametrize("library", ["polars", "pyarrow"])
def test_other_frames_stay_what_they_are(library):
    frame = pl.DataFrame(
        {
            "rate": [0.5, None, np.nan, 2.0],
            "id": [2**60 + 1, None, 3, 2**60 + 2],
            "size": pl.Series(["s", "l", None, "m"], dtype=pl.Enum(["s", "m", "l"])),
            "town": pl.Series(["Ayr", "Bude", "Ayr", None], dtype=pl.Categorical),
            "when": pl.Series([1, 2, None, 4]).cast(pl.Datetime("ms", "Asia/Tokyo")),
            "open": [True, None, False, True],
        }
    )
    table = frame if library == "polars" else frame.to_arrow()

    def as_tuples(given):
        assert given.schema == table.schema
        return pl.DataFrame(given).rows()

    seen = mixtures_seen(table[:2], table[2:], as_tuples)
    assert seen == all_mixtures(table[:2], table[2:], as_tuples)


@pytest.mark.parametrize(
    ("background", "rows"),
    [
        (np.float32([[0.1, 2]]), np.array([[0.1, 1e9 + 0.5]])),
        (np.int8([[1, 2]]), np.array([[300, 2**62 + 1]])),
        (np.array([["a", "b"]]), np.array([["longer", "c"]])),
        (np.array([[None, 1.5]]), np.array([["a", None]])),
        (np.array([[True, False]]), np.array([[False, True]])),
    ],
)
def test_arrays_keep_their_cells(background, rows):
    seen = mixtures_seen(background, rows, np.ndarray.tolist)
    assert seen == all_mixtures(background, rows, np.ndarray.tolist)


def test_sparse_rows_stay_sparse():
    matrix = scipy.sparse.csr_array(np.float32([[0, 1], [2, 0]]))
    seen = mixtures_seen(matrix[:1], matrix[1:], lambda table: table.toarray().tolist())
    assert seen == set(itertools.product(["0.0", "2.0"], ["0.0", "1.0"]))


@pytest.mark.parametrize("wrap", [pd.DataFrame, pl.DataFrame, pa.table])
def test_loose_rows_take_the_backgrounds_form(wrap, tmp_path):
    background = wrap({"count": [1, 2], "rate": [0.5, -9.0], "town": ["Ayr", "Bude"]})

    def function(table):
        assert type(table) is type(background)
        frame = table if isinstance(table, pd.DataFrame) else table.to_pandas()
        assert frame["count"].dtype == np.int64
        return frame["count"] + 10 * frame.rate.isna() + 100 * frame.town.str.len()

    explainer = shapwise.Explainer(function, background, missing=-9)
    (tmp_path / "rows.csv").write_text("count,rate,town\n3,,Bude\n")
    row = {"town": "Bude", "rate": None, "count": 3}
    frames = pd.DataFrame([row]), pl.DataFrame([row]), pl.DataFrame([row | {"rate": -9.0}])
    for rows in [row, [3, -9, "Bude"], *frames, tmp_path / "rows.csv"]:
        np.testing.assert_allclose(explainer(rows).values, [[1.5, 5, 50]])


def test_dates_keep_their_own_units():
    background = pd.DataFrame({"when": np.array([2, 4], "datetime64[s]")})
    rows = pd.DataFrame({"when": np.array([10], "datetime64[ms]")})
    result = shapwise.Explainer(lambda frame: frame.when.astype("int64"), background)(rows)
    np.testing.assert_allclose([result.base_values, result.predictions], [[3], [10]])


def test_codes_that_differ_between_the_rows_and_the_background_are_refused():
    background = pd.DataFrame({"shop": pd.Categorical(["a", "b", "c"])})
    rows = pd.DataFrame({"shop": pd.Categorical(["c"])})
    by_label = shapwise.Explainer(lambda frame: frame.shop == "c", background)
    np.testing.assert_allclose(by_label(rows).values, [[2 / 3]])
    with pytest.raises(ValueError, match=r"row 0: .* same categorical type"):
        shapwise.Explainer(lambda frame: frame.shop.cat.codes, background)(rows)


def test_threads_and_neighbours_change_no_row():
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(48, 14))).assign(word=[f"w{i}" for i in range(48)])
    explainer = shapwise.Explainer(
        lambda frame: np.tanh(frame[0] * frame[1]) * frame.word.str.len(), table[:40], budget=200
    )
    with ThreadPoolExecutor(4) as pool:
        apart = list(pool.map(lambda row: explainer(table[row : row + 1]).values[0], range(40, 48)))
    np.testing.assert_array_equal(apart, explainer(table[40:]).values)


def test_an_estimator_gets_its_columns_as_it_was_fitted(cells):
    rows = pd.DataFrame(cells, columns=["a b", "c", "d", "e"])
    trees = lightgbm.LGBMRegressor(n_estimators=3, min_child_samples=3, n_jobs=1, verbose=-1)
    search = GridSearchCV(trees, {"num_leaves": [4]}, cv=2).fit(rows, cells[:, 0])
    backwards = rows.iloc[:, ::-1].assign(extra=1)
    for model, background in [(search, backwards), (search.predict, backwards)]:
        result = shapwise.Explainer(model, background)(backwards[:3])
        np.testing.assert_allclose(result.predictions, search.predict(rows[:3]))
    linear = LinearRegression().fit(rows, cells[:, 0])
    np.testing.assert_allclose(
        shapwise.Explainer(linear.predict, cells)(backwards).predictions, cells[:, 0]
    )


@pytest.mark.parametrize("estimator", ["permutation", "regression"])
def test_the_base_is_the_whole_backgrounds_mean_and_intervals_cover(estimator):
    background = np.random.default_rng(4).normal(size=(400, 6))

    def score(x):
        return np.tanh(x[:, 0] + x[:, 1]) + x[:, 2] * x[:, 3] + 0.3 * x[:, 4] * (x[:, 5] > 0)

    rows = background[:60]
    exact = shapwise.Explainer(score, background, estimator="exact")(rows).values
    result = shapwise.Explainer(score, background, estimator=estimator, budget=400)(rows)
    np.testing.assert_allclose(result.base_values, score(background).mean(), atol=1e-12)
    np.testing.assert_allclose(result.base_values + result.values.sum(axis=1), score(rows))
    assert 0.93 <= ((result.low <= exact) & (exact <= result.high)).mean() < 1


def test_scores_that_only_began_as_probabilities_are_refused():
    explainer = shapwise.Explainer(lambda x: np.c_[x[:, 0], 1 - x[:, 0]], np.array([[0.2], [0.7]]))
    assert explainer([0.5]).scale == "probability"
    with pytest.raises(ValueError, match="probabilities=False"):
        explainer([3.0])


def test_a_trained_explainer_keeps_its_codes_whatever_sample_shows_the_columns(tmp_path):
    rows = pd.DataFrame({"town": ["Crewe", "Ayr", "Bude"] * 40, "size": np.arange(120.0)})

    def price(frame):
        return frame.town.str.len() + frame["size"] / 100

    trained = shapwise.train(price, rows, tmp_path / "explainer", epochs=1)
    again = shapwise.Explainer(price, rows[:1], explainer=tmp_path / "explainer")
    assert again(rows[:3]).lines == trained(rows[:3]).lines
    np.testing.assert_allclose(
        [line["model_prediction"] for line in again(rows[:3]).lines], price(rows[:3])
    )


def test_outputs_are_named_and_scaled_for_what_they_are(cells):
    answers = cells[:, :2] > 0
    both = MultiOutputClassifier(LogisticRegression()).fit(cells, answers)
    result = shapwise.Explainer(both.predict_proba, cells)(cells[:2])
    assert result.outputs == ["0:False", "0:True", "1:False", "1:True"]
    np.testing.assert_allclose(result.predictions, np.hstack(both.predict_proba(cells[:2])))

    share = 0.5 + cells[:, 0] / 10
    shares = LinearRegression().fit(cells, np.c_[share, 1 - share])
    result = shapwise.Explainer(shares.predict, cells)(cells[:2])
    assert (result.outputs, result.scale) == (["0", "1"], "raw")

    margin = LinearSVC().fit(cells, np.where(answers[:, 0], "yes", "no"))
    result = shapwise.Explainer(margin.decision_function, cells)(cells[:1])
    assert (result.outputs, result.scale) == (["yes"], "raw")
    margins = LinearSVC().fit(cells, np.array(list("abc"))[cells[:, :3].argmax(axis=1)])
    for model in (margins, margins.decision_function):
        assert shapwise.Explainer(model, cells)(cells).outputs == list(margins.predict(cells))


@pytest.mark.parametrize("dtype", [pl.Datetime("ns"), pl.Datetime("ns", "UTC"), pl.Duration("ns")])
def test_nanoseconds_of_polars_stay_apart(dtype):
    frame = pl.DataFrame({"when": pl.Series([1, 1000, None, 8]).cast(dtype)})
    ticks = shapwise.Explainer(lambda t: t["when"].cast(pl.Int64).fill_null(1), frame[:3])
    result = ticks(frame[3:])
    np.testing.assert_allclose([result.base_values, result.predictions], [[334], [8]])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("library", [pd, pl])
def test_an_infinite_cell_is_no_cause_for_a_warning(library):
    frame = library.DataFrame({"rate": [1.0, np.inf]})
    result = shapwise.Explainer(lambda t: t["rate"] > 5, frame)(frame[1:])
    np.testing.assert_allclose(result.values, [[0.5]])


def test_options_are_taken_as_people_write_them(cells):
    rows, names = pd.DataFrame(cells, columns=list("abcd")), ["a"]
    options = {"keep": names, "missing": iter([-1]), "outputs": "price", "budget": 1e3}
    explainer = shapwise.Explainer(lambda t: t.a.fillna(7), rows, **options)
    names.append("b")
    explainer.info["labels"].append("spoilt")
    row = explainer(rows[:1].assign(a=-1))[0]
    assert (row.keep, row.outputs, row.predictions) == ({"a": -1}, ["price"], 7)
    assert explainer.predict([]).shape == (0, 1)
    with pytest.raises(ValueError, match="give a dict"):
        shapwise.Explainer(lambda t: t.a, rows, groups=[["a", "b"], ["c"]])
    with pytest.raises(ValueError, match="share a name"):
        shapwise.Explainer(lambda t: t[["a", "a"]], rows)


def test_a_worker_gets_the_model_as_it_is_at_each_job(cells):
    rows, model = pd.DataFrame(cells), LinearRegression().fit(cells, cells[:, 0])
    explainer = shapwise.Explainer(model.predict, cells[:2])
    for column in (0, 1):
        model.fit(cells, cells[:, column])
        shipped = pickle.loads(pickle.dumps(Shipment(explainer, list(rows), None, 1)))
        np.testing.assert_allclose(shipped.explain(rows)[1]["prediction"], cells[:, column])


@pytest.mark.parametrize(
    "double",
    [
        lambda frame: 2 * frame.sort_values("x").x,
        lambda frame: frame.groupby("k").x.apply(lambda x: 2 * x).droplevel(0),
        lambda frame: pd.Series(2 * frame.x.to_numpy()),
    ],
)
def test_a_pandas_answer_is_read_by_its_index(double):
    frame = pd.DataFrame({"x": [3.0, -1, 7, 2], "k": [2, 1, 2, 0]}, index=[2, 0, 3, 1])
    result = shapwise.Explainer(double, frame)(frame)
    np.testing.assert_allclose(result.values[:, 0], 2 * (frame.x - frame.x.mean()), atol=1e-9)
    np.testing.assert_allclose(result.values[:, 1], 0, atol=1e-9)


@pytest.mark.parametrize("count", [2, 3, 30])
def test_a_score_must_not_depend_on_its_batch(cells, count):
    for function in (lambda x: x[:, 0] - x[:, 0].mean(), lambda x: np.sort(x[:, 0])):
        with pytest.raises(ValueError, match="depends on the other rows"):
            shapwise.Explainer(function, cells[:count])
    noise = np.random.default_rng(0)
    assert shapwise.Explainer(lambda x: noise.normal(size=len(x)), cells[:count]).outputs


def test_rows_of_another_frame_library_are_refused_where_that_changes_their_score():
    """scikit-learn reads pandas' gap in a column of strings as missing, and polars' as unseen."""
    rows = pd.DataFrame({"term": pd.array(["long", None, "short", None], "str")})
    encoder = OrdinalEncoder(
        handle_unknown="use_encoded_value", unknown_value=-1, encoded_missing_value=-2
    )
    model = make_pipeline(encoder, Ridge()).fit(rows, [1, 5, 2, 5])
    others = pl.from_pandas(rows)
    assert model.predict(others)[1] != model.predict(rows)[1]

    explainer = shapwise.Explainer(model.predict, rows)
    np.testing.assert_allclose(explainer(others[:1]).predictions, model.predict(others[:1]))
    with pytest.raises(ValueError, match=r"row 1: .* kind of data frame"):
        explainer(others)
