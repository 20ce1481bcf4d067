"""A live tree model judges shapwise's copy of it, on every row."""

import pickle

import lightgbm
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xgboost
from sklearn.compose import make_column_transformer
from sklearn.ensemble import GradientBoostingRegressor, HistGradientBoostingRegressor
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeRegressor

import shapwise
from shapwise import _routes
from shapwise._trees.live import LiveTrees

random = np.random.default_rng(3)
ROWS = pd.DataFrame(random.normal(size=(120, 3)), columns=["age", "pay", "debt"])
TARGET = ROWS.age + ROWS.pay * ROWS.debt
TOWNS = random.choice(["Ayr", "Bude", "Crewe"], 120)


def booster(target=TARGET > 0):
    return xgboost.XGBClassifier(n_estimators=8, max_depth=3, n_jobs=1).fit(ROWS, target)


def test_a_refit_is_noticed_on_every_way_in(tmp_path):
    model = booster()
    ROWS.to_csv(tmp_path / "rows.csv", index=False)
    plain, marked = shapwise.Explainer(model), shapwise.Explainer(model, missing=-1)
    best, pair = shapwise.Explainer(model, iterations="all"), shapwise.Explainer([booster(), model])
    trained = shapwise.train(model, ROWS, epochs=1)
    calls = [plain, plain.predict, plain.interactions, marked, best, pair, trained]
    calls += [lambda rows: list(plain.iter(rows)), lambda rows: plain(tmp_path / "rows.csv")]
    for call in calls:
        call(ROWS)
    model.fit(ROWS, ROWS.debt > 0)
    for call in calls:
        with pytest.raises(ValueError, match=r"row 0: XGBClassifier predicts .* has changed"):
            call(ROWS)


def test_a_pickle_keeps_its_judge():
    model, copy = pickle.loads(pickle.dumps((model := booster(), shapwise.Explainer(model))))
    model.fit(ROWS, ROWS.debt > 0)
    with pytest.raises(ValueError, match="has changed"):
        copy(ROWS)


@pytest.fixture
def misread(monkeypatch):
    """Makes shapwise misread every age above 50, and gives rows that have two such."""
    honest = LiveTrees.cells

    def cells(self, table, options):
        read = honest(self, table, options)
        read.numbers[read.numbers[:, 0] > 50, 0] = -50
        return read

    monkeypatch.setattr(LiveTrees, "cells", cells)
    rows = pd.concat([ROWS] * 3, ignore_index=True)
    rows.loc[[300, 302], "age"] = 99
    return rows


def test_one_wrong_leaf_is_found_behind_a_saturated_probability(misread, monkeypatch):
    monkeypatch.setattr(_routes, "_CELLS_A_BATCH", 1)
    model = xgboost.XGBClassifier(n_estimators=2, max_depth=2, base_score=1e-6, learning_rate=1e-3)
    model.set_params(min_child_weight=0, max_delta_step=1).fit(ROWS, TARGET > 0)
    assert model.predict_proba(misread)[:, 1].max() < 1e-5
    with pytest.raises(ValueError, match=r"row 300: .* reads a cell"):
        shapwise.Explainer(model)(misread)


def test_only_a_row_that_differs_takes_the_function_route(misread):
    model, rows = booster(), misread[299:304]
    explainer = shapwise.Explainer(model, ROWS[:6])
    result = explainer(rows)
    margins = model.predict(rows, output_margin=True)
    np.testing.assert_allclose(result.predictions, margins, atol=1e-5)
    assert [row.method.get("route") for row in result] == [None, "function"] * 2 + [None]
    assert {(row.scale, *row.outputs) for row in result} == {("log-odds", "1")}
    assert "reads a cell" in result[1].method["route_reason"]
    assert [line["index"] for line in result.lines] == list(range(5))
    np.testing.assert_allclose(result.values, explainer(rows.clip(upper=49)).values, atol=1e-5)
    for row in range(5):
        np.testing.assert_array_equal(explainer(rows[row : row + 1]).values[0], result.values[row])


def test_a_background_that_differs_sends_every_row_to_the_function(misread):
    model, background = booster(), misread[299:304]
    result = shapwise.Explainer(model, background)(ROWS[:2])
    assert [row.method["route"] for row in result] == ["function"] * 2
    base = model.predict(background, output_margin=True).mean()
    np.testing.assert_allclose(result.base_values, base, atol=1e-5)


def test_a_pipeline_whose_steps_were_refitted_is_explained_as_it_is_now():
    model = make_pipeline(StandardScaler(), DecisionTreeRegressor(max_depth=3, random_state=0))
    explainer = shapwise.Explainer(model.fit(ROWS, TARGET), ROWS[:9])
    result = explainer(ROWS[:3])
    model.fit(2 * ROWS, TARGET)
    changed = explainer(ROWS[:3])
    np.testing.assert_allclose(changed.predictions, model.predict(ROWS[:3]))
    np.testing.assert_allclose(changed.base_values, model.predict(ROWS[:9]).mean())
    assert "has changed" in changed[0].method["route_reason"]
    assert "route" not in result[0].method


def test_a_row_that_the_library_refuses_is_named():
    model = GradientBoostingRegressor(n_estimators=3).fit(ROWS, TARGET)
    rows = ROWS.copy()
    rows.loc[77, "pay"] = np.nan
    with pytest.raises(ValueError, match=r"row 77: .* refuses this row.*NaN"):
        shapwise.Explainer(model, ROWS[:5])(rows)


def test_the_users_rows_stay_as_they_are():
    model = make_pipeline(StandardScaler(copy=False), DecisionTreeRegressor())
    cells = ROWS.to_numpy(copy=True)
    shapwise.Explainer(model.fit(cells.copy(), TARGET), cells)(cells)
    np.testing.assert_array_equal(cells, ROWS)


def test_none_is_a_category_where_the_library_learnt_it():
    rows = ROWS.assign(town=pd.Series(np.where(TOWNS == "Ayr", None, TOWNS), dtype=object))
    model = HistGradientBoostingRegressor(max_iter=5, categorical_features=["town"])
    model.fit(rows, 5 * (TOWNS == "Ayr") + 2 * (TOWNS == "Bude"))
    np.testing.assert_allclose(shapwise.Explainer(model)(rows).predictions, model.predict(rows))


def test_the_first_frame_shows_which_column_has_the_labels():
    size = pd.cut(ROWS.age, [-9, -0.5, 0.5, 9], labels=["s", "m", "l"])
    rows = pd.DataFrame({"size": size, "pets": random.integers(0, 3, 120)})
    model = lightgbm.LGBMRegressor(n_estimators=4, n_jobs=1, verbose=-1)
    model.fit(rows, size.cat.codes + rows.pets)
    assert shapwise.train(model, rows, epochs=1).info["categories"]["size"] == ["s", "m", "l"]
    result = pickle.loads(pickle.dumps(shapwise.Explainer(model)))(rows)
    np.testing.assert_allclose(
        result.values, model.predict(rows, pred_contrib=True)[:, :2], atol=1e-5
    )


@pytest.mark.parametrize(
    "wrap",
    [
        pl.from_pandas,
        lambda rows: pl.from_pandas(rows).lazy(),
        pa.Table.from_pandas,
        pa.RecordBatch.from_pandas,
        lambda rows: iter(rows.to_numpy()),
        lambda rows: (row for _, row in rows.iterrows()),
        lambda rows: rows.itertuples(),
        lambda rows: iter([rows[:2], rows[2:]]),
        lambda rows: rows.to_records(),
        lambda rows: rows.to_dict("list"),
        lambda rows: rows.astype(str),
    ],
)
def test_rows_may_come_in_many_forms(wrap):
    explainer = shapwise.Explainer(booster())
    np.testing.assert_array_equal(explainer(wrap(ROWS[:5])).values, explainer(ROWS[:5]).values)


@pytest.mark.parametrize("wrap", [xgboost.DMatrix, lightgbm.Dataset])
def test_a_librarys_own_matrix_is_refused_with_the_remedy(wrap):
    with pytest.raises(TypeError, match=f"{wrap.__name__} .* made from"):
        shapwise.Explainer(booster())(wrap(ROWS))
    with pytest.raises(TypeError, match=f"{wrap.__name__} .* made from"):
        shapwise.Explainer(booster(), wrap(ROWS))


@pytest.mark.parametrize("last", [SVR(), Ridge(), DecisionTreeRegressor(random_state=0)])
def test_a_pipeline_names_unseen_labels_and_marks_what_it_drops(last):
    rows = ROWS.assign(town=TOWNS)
    steps = (OneHotEncoder(handle_unknown="ignore"), ["town"]), ("passthrough", ["age", "pay"])
    model = make_pipeline(make_column_transformer(*steps), last).fit(rows, TARGET)
    with pytest.warns(UserWarning, match='not seen "Bdue" in town.*"Bude"'):
        result = shapwise.Explainer(model, rows[:20])(rows[:1].assign(town="Bdue"))
    debt, town = result.lines[0]["features"][2:]
    assert (debt["value"], debt["unused"], debt.get("se", 0), town["data"]) == (0, True, 0, "Bdue")


def test_batches_change_nothing(monkeypatch, tmp_path):
    rows = pd.concat([ROWS] * 5, ignore_index=True).assign(id=range(600))
    rows.to_csv(tmp_path / "rows.csv", index=False)
    shares = []
    explainer = shapwise.Explainer(booster(), keep="id", progress=lambda _, x: shares.append(x))
    whole = explainer(rows).lines
    monkeypatch.setattr(_routes, "_CELLS_A_BATCH", 1)
    shares.clear()
    assert explainer(rows).lines == whole
    assert shares == sorted(shares)
    assert 256 / 600 in shares
    np.testing.assert_array_equal(explainer(tmp_path / "rows.csv").values, explainer(rows).values)


def test_kept_cells_are_exact():
    ids = pd.Index([2**63 - 1, 2**53 + 1], name="id")
    rows = ROWS[:2].assign(seen=pd.to_datetime(["2024-02-29 01:02:03.004", None])).set_index(ids)
    kept = [row.keep for row in shapwise.Explainer(booster(), keep=["id", "pay", "seen"])(rows)]
    assert kept == [
        {"id": ids[0], "pay": ROWS.pay[0], "seen": "2024-02-29 01:02:03.004000"},
        {"id": ids[1], "pay": ROWS.pay[1], "seen": None},
    ]


@pytest.mark.parametrize(
    "model",
    [
        xgboost.XGBRegressor(n_estimators=3, n_jobs=1),
        lightgbm.LGBMRegressor(n_estimators=3, n_jobs=1, verbose=-1),
        HistGradientBoostingRegressor(max_iter=3),
        DecisionTreeRegressor(max_depth=3),
    ],
)
def test_a_large_background_is_judged_once_while_the_model_stays(model, monkeypatch):
    honest, counts = LiveTrees.raw_scores, []
    monkeypatch.setattr(
        LiveTrees, "raw_scores", lambda self, rows: counts.append(len(rows)) or honest(self, rows)
    )
    explainer = shapwise.Explainer(model.fit(ROWS, TARGET), pd.concat([ROWS] * 3))
    explainer(ROWS[:1])
    assert counts == [360, 1]
    explainer(ROWS[:1])  # a library may note things in the model when it first predicts
    counts.clear()
    explainer(ROWS[:1])
    assert counts == [1]


def test_a_change_that_only_one_background_row_meets_is_caught():
    model, background = DecisionTreeRegressor().fit(ROWS, TARGET), pd.concat([ROWS] * 3)
    explainer = shapwise.Explainer(model, background)
    explainer(ROWS[:1])
    model.tree_.value[model.apply(ROWS[77:78])] += 120
    np.testing.assert_allclose(explainer(ROWS[:1]).base_values, TARGET.mean() + 1)


def test_columns_of_several_levels_match_as_xgboost_stores_them():
    rows = ROWS.set_axis(pd.MultiIndex.from_tuples([("a", "x"), ("a", 2), ("b", "x")]), axis=1)
    model = xgboost.XGBRegressor(n_estimators=3, n_jobs=1).fit(rows, TARGET)
    result = shapwise.Explainer(model)(rows.iloc[:, ::-1])
    np.testing.assert_allclose(result.predictions, model.predict(rows), atol=1e-5)


def test_the_boosters_of_a_cross_validation_are_refused_with_the_remedy():
    with pytest.raises(TypeError, match=r"give its \.boosters"):
        shapwise.Explainer(lightgbm.CVBooster(), ROWS)


def test_a_files_row_that_differs_takes_the_function_route(monkeypatch, tmp_path):
    rows = ROWS[:40].assign(town=pd.Categorical(TOWNS[:40]))
    model = xgboost.XGBRegressor(n_estimators=4, enable_categorical=True, n_jobs=1)
    model.fit(rows, TARGET[:40] + rows.town.cat.codes)
    honest = LiveTrees._agree
    doubted = model.predict(rows[6:7])[0]
    monkeypatch.setattr(
        LiveTrees, "_agree", lambda self, a, b: honest(self, a, b) & (b[:, 0] != doubted)
    )
    given = rows[5:8].assign(id=["a", "b", "c"])
    given.to_csv(tmp_path / "rows.csv", index=False)
    explainer = shapwise.Explainer(model, rows[:3], keep="id")
    result = explainer(tmp_path / "rows.csv")
    found = [(row.index, row.keep["id"], row.method.get("route")) for row in result]
    assert found == [(0, "a", None), (1, "b", "function"), (2, "c", None)]
    np.testing.assert_allclose(result.values, explainer(given).values, atol=1e-6)

    backwards = rows[:3].assign(town=rows.town.cat.reorder_categories(["Crewe", "Bude", "Ayr"]))
    with pytest.raises(ValueError, match="row 1: XGBRegressor predicts"):
        shapwise.Explainer(model, backwards)(tmp_path / "rows.csv")


def test_a_model_without_names_reads_columns_in_the_backgrounds_order():
    model = DecisionTreeRegressor(max_depth=4).fit(ROWS.to_numpy(), TARGET)
    explainer = shapwise.Explainer(model, ROWS[:9], keep="id")
    rows = ROWS[:5].assign(id=range(5))
    for shuffled in (rows[["debt", "id", "age", "pay"]], pl.from_pandas(rows.iloc[:, ::-1])):
        result = explainer(shuffled)
        np.testing.assert_allclose(result.predictions, model.predict(ROWS[:5].to_numpy()))
        np.testing.assert_array_equal(result.values, explainer(rows).values)
