"""The package on tables."""

import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import xgboost
from scipy import stats
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

import shapwise


@pytest.fixture(scope="module")
def rows():
    generator = np.random.default_rng(0)
    cells = generator.normal(size=(200, 4)) * (generator.random((200, 4)) < 0.6)
    return pd.DataFrame(cells, columns=list("abcd"))


@pytest.fixture(scope="module")
def forest(rows):
    labels = np.array(["low", "mid", "top"])[np.digitize(rows.a + rows.b * rows.c, [-0.3, 0.3])]
    return RandomForestClassifier(20, max_depth=5, random_state=0).fit(rows, labels)


@pytest.mark.filterwarnings("ignore:The model has not seen")
def test_a_frame_gives_what_its_file_gives(command, examples, loans, tmp_path):
    loans.loc[3, "purpose"] = "yacht"
    loans.to_csv(tmp_path / "rows.csv", index=False)
    model = examples / "loans-xgboost.json"
    lines = command.lines(
        "explain", "--model", model, "--input", tmp_path / "rows.csv", "--keep=id"
    )
    explainer = shapwise.Explainer(model, keep="id")
    for inputs in [loans, loans.iloc[:, ::-1], loans.convert_dtypes(), tmp_path / "rows.csv"]:
        assert [row.lines[0] for row in explainer(inputs)] == lines
    assert explainer(loans.iloc[0])[0].lines == explainer(loans.iloc[0].to_dict())[0].lines


def test_arrays_have_the_documented_shapes(forest, rows):
    result = shapwise.Explainer(forest, target="all")(rows)
    assert result.values.shape == result.low.shape == (200, 4, 3)
    assert (result.outputs, result.feature_names) == (["low", "mid", "top"], list("abcd"))
    np.testing.assert_array_equal(result.data, rows)
    total = result.base_values + result.values.sum(axis=1)
    np.testing.assert_allclose(total, forest.predict_proba(rows), atol=1e-5)
    np.testing.assert_array_equal(result[[9, 2]].values, result.values[[9, 2]])
    np.testing.assert_array_equal(result[-1].values, result.values[-1])
    np.testing.assert_array_equal(result.for_output("top").high, result.high[..., 2])
    predicted = shapwise.Explainer(forest)(rows)
    assert predicted.values.shape == (200, 4)
    assert (np.array(predicted.outputs) == forest.predict(rows)).mean() > 0.99  # but for ties


@pytest.mark.parametrize("suffix", ["jsonl", "csv"])
def test_threads_write_what_single_rows_write(forest, rows, tmp_path, suffix):
    """These are more numbers than the writer gives its threads at once."""
    many = pd.concat([rows] * 5, ignore_index=True).assign(id=range(1000))
    result = shapwise.Explainer(forest, target="all", keep="id").interactions(many)
    path, has_header = tmp_path / f"values.{suffix}", suffix == "csv"
    result.save(path, threads=3)
    lines = path.read_text().splitlines()[has_header:]
    each = len(lines) // len(many)
    assert len(lines) == len(many) * 3 * (10 if has_header else 1)
    for row in [*range(0, 1000, 31), 992, 999]:
        result[[row]].save(path, threads=1)
        assert path.read_text().splitlines()[has_header:] == lines[row * each : (row + 1) * each]


def test_pair_matrices_hold_the_pairs_of_the_lines(forest, rows):
    result = shapwise.Explainer(forest, target="all", top_pairs=4).interactions(rows)[[7, 2]]
    expected = np.full((2, 4, 4, 3), np.nan)
    for number, line in enumerate(result.lines):
        for pair in line["pairs"]:
            ends = [pair["from"], pair["to"]]
            expected[number // 3, ends, ends[::-1], number % 3] = pair["value"]
    np.testing.assert_array_equal(result.interaction_values, expected)
    with pytest.raises(ValueError, match="hold no pairs"):
        _ = shapwise.Explainer(forest)(rows).interaction_values


@pytest.mark.parametrize("as_function", [False, True])
def test_text_in_a_number_column_fails_only_its_row(forest, rows, as_function):
    model = (lambda table: forest.predict_proba(table)) if as_function else forest
    explainer = shapwise.Explainer(model, rows[:5], target="all")
    spoilt = rows[:6].astype(object)
    spoilt.loc[[1, 4], "b"], spoilt.loc[4, "d"] = "lots", "few"
    with pytest.warns(UserWarning, match='2 rows have no result; row 1: column "b": "lots" is not'):
        result = explainer(spoilt)
    assert list(result.errors) == [1, 4]
    assert '"lots"' in result.errors[4]
    good = [0, 2, 3, 5]
    np.testing.assert_array_equal(result.values[good], explainer(rows.iloc[good]).values)
    with pytest.raises(ValueError, match='background has a bad row, at index 1: column "b"'):
        shapwise.Explainer(forest, spoilt)


def test_an_absent_sparse_entry_means_what_the_library_says(rows):
    matrix, target = scipy.sparse.csr_matrix(rows), rows.a - rows.d
    for model in [xgboost.XGBRegressor(n_estimators=5), RandomForestRegressor(5)]:
        result = shapwise.Explainer(model.fit(matrix, target))(matrix.tocsc())
        np.testing.assert_allclose(result.predictions, model.predict(matrix), atol=1e-5)
        assert np.isnan(result.data).any() == isinstance(model, xgboost.XGBRegressor)


def test_a_live_model_that_disagrees_names_the_row(rows):
    model = RandomForestRegressor(3, random_state=0).fit(rows, rows.a)
    explainer = shapwise.Explainer(model)
    model.fit(rows, rows.a + 1)
    with pytest.raises(ValueError, match=r"row 0: .* predicts"):
        explainer(rows)


def test_bad_tables_are_named(forest, rows):
    explainer = shapwise.Explainer(forest)
    spoiled = rows.astype(object)
    spoiled.loc[7, "c"] = "many"
    for inputs, message in [
        (rows.drop(columns="b"), '"b"'),
        (pd.concat([rows, rows.a], axis=1), '"a"'),
        (spoiled[7:8], 'row 0: column "c": "many"'),
        (np.zeros((2, 5)), "takes 4 columns"),
    ]:
        with pytest.raises(ValueError, match=message):
            explainer(inputs)
    assert explainer(rows.head(0)).values.shape[0] == 0


def test_a_saved_or_pickled_model_gives_the_same_values(command, forest, rows, tmp_path):
    shapwise.save_model(forest, tmp_path / "forest.safetensors")
    rows.to_csv(tmp_path / "rows.csv", index=False)
    explainer = shapwise.Explainer(forest, rows, groups={"ab": ["a", "b"]})
    flags = ["--background", tmp_path / "rows.csv", "--groups", '{"ab": ["a", "b"]}']
    lines = command.lines(
        "explain", "--model", tmp_path / "forest.safetensors", "--input", flags[1], *flags
    )
    for copy in [explainer, pickle.loads(pickle.dumps(explainer))]:
        assert [row.lines[0]["features"] for row in copy.iter(rows)] == [
            line["features"] for line in lines
        ]


def test_several_models_get_a_t_interval(rows):
    models = [
        xgboost.XGBRegressor(n_estimators=5, subsample=0.5, random_state=seed).fit(rows, rows.a)
        for seed in range(4)
    ]
    apart = np.array([shapwise.Explainer(m).interactions(rows[:9]).values for m in models])
    result = shapwise.Explainer(models, level=0.9, top_pairs=2).interactions(rows[:9])
    np.testing.assert_allclose(result.values, apart.mean(axis=0), atol=1e-12)
    half = stats.t.ppf(0.95, 3) * stats.sem(apart)
    np.testing.assert_allclose(result.high - result.values, half, atol=1e-9)
    pairs = np.mean(
        [shapwise.Explainer(m).interactions(rows[:1]).interaction_values for m in models], 0
    )
    strongest = np.sort(np.abs(pairs[0][np.triu_indices(4, 1)]))[::-1][:2]
    np.testing.assert_allclose([abs(pair.value) for pair in result[0].pairs], strongest)


def test_top_flags_the_ranks_that_noise_could_swap(tmp_path):
    features = [("a", 5, 1), ("b", -3, 0.5), ("c", 2.8, 0.5), ("d", -0.5, 0.1)]
    line = {"format": "shapwise/1", "index": 0, "output": "y", "prediction": 4.3, "base": 0}
    line["features"] = [
        {"name": n, "value": v, "low": v - h, "high": v + h} for n, v, h in features
    ]
    line["interval"] = {"kind": "sampling", "level": 0.95}
    pd.DataFrame([line]).to_json(tmp_path / "r.jsonl", orient="records", lines=True)
    row = shapwise.load(tmp_path / "r.jsonl")[0]
    assert [(r.name, r.could_swap) for r in row.top(3)] == [("a", False), ("b", True), ("c", True)]
    assert [(r.name, r.could_swap) for r in row.top(by="negative")] == [("b", False), ("d", False)]


def test_the_summary_averages_over_rows(forest, rows):
    result = shapwise.Explainer(forest, target="top")(rows)
    (line,) = result.summary()
    summary = pd.DataFrame(line["features"]).set_index("name").loc[list("abcd")]
    np.testing.assert_allclose(summary["mean"], result.values.mean(axis=0), atol=1e-12)
    np.testing.assert_allclose(summary["mean_abs_se"], stats.sem(np.abs(result.values)))


def test_an_unseen_category_gets_a_note_and_a_warning(examples, loans, tmp_path):
    loans.loc[1, "purpose"] = "Dept"
    loans[:2].to_csv(tmp_path / "rows.csv", index=False)
    for inputs in [loans[:2], tmp_path / "rows.csv"]:
        with pytest.warns(UserWarning, match='not seen "Dept" in purpose.*"debt"') as caught:
            result = shapwise.Explainer(examples / "loans-xgboost.json")(inputs)
        assert [row.notes for row in result] == [[], [str(caught[0].message)]]
        assert caught[0].filename == __file__


def test_a_number_column_keeps_its_numbers_as_a_category(rows, tmp_path):
    xgboost.XGBRegressor(n_estimators=2).fit(rows, rows.a).save_model(tmp_path / "m.json")
    result = shapwise.Explainer(tmp_path / "m.json")(rows[:2].assign(a=pd.Categorical([5.0, -3.0])))
    assert result.data[:, 0].tolist() == [5, -3]


def test_sparse_rows_that_could_be_misread_are_refused(rows):
    matrix = scipy.sparse.csr_matrix(rows)
    models = [xgboost.XGBRegressor(n_estimators=2), RandomForestRegressor(2)]
    explainer = shapwise.Explainer([model.fit(matrix, rows.a) for model in models])
    expected = np.mean([model.predict(rows.to_numpy()) for model in models], axis=0)
    np.testing.assert_allclose(explainer(rows.to_numpy()).predictions, expected, atol=1e-5)
    with pytest.raises(ValueError, match="absent sparse entry"):
        explainer(matrix)
    function = shapwise.Explainer(models[0].predict, matrix[:5])
    matrix.data[0] = 0
    with pytest.raises(ValueError, match="store zeros"):
        function(matrix)


def test_a_pickle_holds_the_background_as_it_was(forest, rows):
    background = rows.copy()
    explainer = shapwise.Explainer(forest, background, groups={"ab": [0, 1]})
    background *= 50
    copy = pickle.loads(pickle.dumps(explainer))
    np.testing.assert_array_equal(copy(rows).values, explainer(rows).values)
    assert copy(rows).feature_names == ["ab", "c", "d"]


def test_options_that_would_be_ignored_are_refused(forest, rows):
    for name, value in [("epochs", 2), ("summary", True), ("format", "csv"), ("outputs", "abc")]:
        with pytest.raises(ValueError, match=f"{name}="):
            shapwise.Explainer(forest, **{name: value})
    with pytest.raises(ValueError, match="train has no use for target="):
        shapwise.train(forest, rows, target="low")


def test_an_ensemble_does_not_average_logarithms_with_counts(rows):
    counts = (rows.a * 3).abs().round()
    plain, poisson = (
        xgboost.XGBRegressor(n_estimators=3, objective=objective).fit(rows, counts)
        for objective in ("reg:squarederror", "count:poisson")
    )
    for members in ([plain, poisson], [[poisson, poisson], plain]):
        with pytest.raises(ValueError, match=r"raw scores of .* are of different kinds"):
            shapwise.Explainer(members)(rows[:2])
    result = shapwise.Explainer([plain, poisson], rows[:5], scale="probability")(rows[:2])
    mean = (plain.predict(rows[:2]) + poisson.predict(rows[:2])) / 2
    np.testing.assert_allclose(result.predictions, mean, rtol=1e-5)


def test_an_ensembles_row_has_each_members_own_method_and_notes():
    cells = np.random.default_rng(0).normal(size=(40, 14))
    exact = RandomForestRegressor(2, max_depth=2, random_state=0).fit(cells, cells[:, 0])
    members = [exact, lambda rows: rows[:, 0] * rows[:, 1:].prod(axis=1)]
    background, batch = np.zeros((1, 14)), [np.zeros(14), np.full(14, 1.5)]
    options = {"scale": "raw", "tolerance": 1e-6, "budget": 2000}
    together = shapwise.Explainer(members, background, **options)(batch)
    alone = shapwise.Explainer(members[1], background, **options)(batch)
    assert alone[0].method != alone[1].method
    assert [row.method["members"][1] for row in together] == [row.method for row in alone]
    assert alone[1].notes
    assert [row.notes for row in together] == [row.notes for row in alone]


def test_a_summary_keeps_functions_and_kinds_of_bounds_apart(forest, rows, tmp_path):
    explainers = [
        shapwise.Explainer(lambda cells: cells.a, rows[:1], model_name="once"),
        shapwise.Explainer(lambda cells: 2 * cells.a, rows[:1], model_name="twice"),
    ] + [
        shapwise.Explainer(forest, rows[:1], interval="bounds", prediction_interval=kind)
        for kind in ("t", "range")
    ]
    for i, explainer in enumerate(explainers):
        explainer(rows[1:2]).save(tmp_path / f"{i}.jsonl")
    (tmp_path / "all").write_text("".join(p.read_text() for p in sorted(tmp_path.iterdir())))
    assert [group["rows"] for group in shapwise.load(tmp_path / "all").summary()] == [1] * 4


def test_a_live_model_takes_the_name_that_it_is_given(forest, rows):
    assert shapwise.Explainer(forest, model_name="risk")(rows[:1])[0].method["model"] == "risk"
