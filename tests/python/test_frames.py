"""Results as wide and long frames, with the input's index; and sparse values."""

import pickle
import tracemalloc

import lightgbm
import numpy as np
import pandas as pd
import polars as pl
import pytest
import xgboost
from scipy import sparse

import shapwise


@pytest.fixture
def explainer(examples):
    return shapwise.Explainer(examples / "loans-xgboost.json")


@pytest.mark.parametrize("index", ["id", ["id", "purpose"]])
def test_results_keep_the_index(explainer, loans, index):
    rows = loans.set_index(index, drop=False).iloc[::-2]
    result = explainer(rows)
    for index in (result.index, result.reasons().index, result.to_frame("wide").index):
        pd.testing.assert_index_equal(index, rows.index)
    assert result[3:5].reasons().index.equals(rows.index[3:5])
    assert result.to_frame().index.equals(rows.index.repeat(6))
    assert result.reasons(library="polars")["id"].to_list() == rows["id"].tolist()


@pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow"])
@pytest.mark.parametrize("given", [pd.DataFrame, pl.from_pandas])
def test_wide_and_long_hold_the_same_values(examples, loans, library, given):
    days = pd.date_range("2024-01-01", periods=len(loans), tz="UTC")
    rows = loans.assign(day=days, output=pd.array([None, *range(2**62, 2**62 + 59)], "Int64"))
    model = examples / "loans-forest.safetensors"
    result = shapwise.Explainer(model, keep=["day", "output"], target="all")(given(rows))
    wide, long = (result.to_frame(layout, library) for layout in ("wide", "long"))
    assert type(wide).__module__.startswith(library)
    for j, name in enumerate(result.feature_names):
        np.testing.assert_array_equal(wide[f"{name}_value"], result.values[:, j].ravel())
        np.testing.assert_array_equal(wide[f"{name}_low"], result.low[:, j].ravel())
    np.testing.assert_array_equal(long["value"], result.values.transpose(0, 2, 1).ravel())
    kept = wide["keep.output" if library == "pandas" else "keep_output"]
    cells = [c.to_pylist() if library == "pyarrow" else c.to_list() for c in (kept, wide["day"])]
    assert cells[0][2::2] == rows["output"][1:].tolist()
    assert cells[1][::2] == days.tolist()


def test_texts_have_no_wide_frame(checkpoints):
    texts = pd.Series(["plot is fun", "fun"], index=["a", "b"])
    result = shapwise.Explainer(checkpoints / "distilbert")(texts)
    assert result.to_frame().index.tolist() == ["a", "a", "a", "b"]
    assert result.reasons(1)["reason_1"]["b"] == "fun"
    with pytest.raises(ValueError, match="long"):
        result.to_frame("wide")


def sparse_problem(n_rows, n_columns, n_classes=2):
    random = np.random.default_rng(0)
    often = sparse.random(n_rows, 8, 0.4, random_state=random)
    seldom = sparse.random(n_rows, n_columns - 8, 10 / n_columns, random_state=random)
    return sparse.hstack([often, seldom], "csr"), often.getnnz(axis=1) % n_classes


@pytest.mark.parametrize(
    "model",
    [
        xgboost.XGBClassifier(n_estimators=4, max_depth=3, n_jobs=1),
        lightgbm.LGBMClassifier(n_estimators=4, verbose=-1, n_jobs=1),
    ],
)
def test_wide_sparse_rows_give_the_librarys_values_sparsely(model, tmp_path):
    rows, classes = sparse_problem(300, 1200, 3)
    model.fit(rows, classes)
    result = shapwise.Explainer(model, target="all")(rows)
    if isinstance(model, xgboost.XGBClassifier):
        theirs = model.get_booster().predict(xgboost.DMatrix(rows), pred_contribs=True)
    else:
        theirs = np.stack([m.toarray() for m in model.predict(rows, pred_contrib=True)], 1)
    for output, ours in enumerate(result.values):
        assert sparse.issparse(ours)
        np.testing.assert_allclose(ours.toarray(), theirs[:, output, :-1], atol=1e-6)
    assert result.values[0].toarray()[rows.toarray() == 0].any()  # absent cells have values
    assert (result.data != rows).nnz == 0
    np.testing.assert_array_equal(result.to_dense().values[..., 1], result.values[1].toarray())
    assert len(result.to_frame()) == sum(values.nnz for values in result.values)
    result[:20].save(tmp_path / "r.jsonl")
    dense = shapwise.load(tmp_path / "r.jsonl")
    np.testing.assert_array_equal(dense.values, result[:20].to_dense().values)
    pd.testing.assert_frame_equal(dense.reasons(), result[:20].reasons())
    assert dense.summary().lines == result[:20].summary().lines


def test_sparse_results_take_no_memory_for_absent_cells():
    rows, classes = sparse_problem(2000, 5000)
    explainer = shapwise.Explainer(
        xgboost.XGBClassifier(n_estimators=2, n_jobs=1).fit(rows, classes)
    )
    tracemalloc.start()
    result = explainer(rows)
    assert result.values.shape == rows.shape
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert (pickle.loads(pickle.dumps(result[:9])).values != result.values[:9]).nnz == 0
    assert held < 8 * 2000 * 5000 / 20
