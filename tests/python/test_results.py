"""Results in Python: their arrays, frames and exports agree with their lines."""

import json
import pickle
import subprocess
import sys
import types
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import shapwise
from shapwise import _records, _routes

KINDS = Path(__file__).parents[1] / "fixtures" / "results" / "kinds.jsonl"


@pytest.fixture
def load(tmp_path):
    def from_lines(lines):
        (tmp_path / "made.jsonl").write_text("\n".join(map(json.dumps, lines)))
        return shapwise.load(tmp_path / "made.jsonl")

    return from_lines


def line(index, output="y", **members):
    features = [
        {"name": "size", "data": index / 4, "value": index + 0.5},
        {"name": "home", "data": ["rent", "own"][index % 2], "code": index % 2, "value": -index},
        {"name": "spare", "data": None, "value": 0, "unused": True},
    ]
    return {
        "format": "shapwise/1",
        "index": index,
        "output": output,
        "scale": "raw",
        "prediction": 1.5,
        "base": 1,
        "additive": True,
        "features": features,
        "interval": None,
    } | members


def test_every_kind_of_line_survives_loading_and_pickling():
    report = shapwise.Report.load(KINDS)
    assert pickle.loads(pickle.dumps(report)).lines == report.lines
    assert report.lines == list(map(json.loads, KINDS.read_text().splitlines()))


def test_a_long_file_keeps_its_rows_in_any_order(load):
    """The file is read in several batches, and one row's outputs may lie in two."""
    lines = [line(i, output, keep={"id": i}) for i in range(3000) for output in "abc"]
    lines[30:33] = [{"index": 10, "error": "torn"}]
    result = load(lines)
    expected = np.arange(3000) + 0.5
    expected[10] = np.nan
    assert result.lines == lines
    assert (result.outputs, result.errors) == (list("abc"), {10: "torn"})
    order = np.random.default_rng(0).permutation(3000)
    np.testing.assert_array_equal(result[order].values[:, 0, 2], expected[order])
    assert result[2999].keep == {"id": 2999}


def test_cells_are_labels_and_kept_integers_are_exact(load):
    ids = [2**63 - 1, None, 2**53 + 1]
    lines = [line(i, keep={"id": ids[i], "value": "mine"}) for i in range(3)]
    lines[1] = {"index": 1, "keep": lines[1]["keep"], "error": "torn"}
    result = load(lines)
    assert result.data[2, :2].tolist() == [0.5, "rent"]
    frame = result.to_frame()
    assert frame["index"].tolist() == [0, 0, 0, 1, 2, 2, 2]
    assert frame["id"].tolist() == [ids[i] for i in frame["index"]]
    assert frame["error"].notna().tolist() == [i == 1 for i in frame["index"]]
    assert frame["data"][4:6].tolist() == [0.5, "rent"]
    np.testing.assert_array_equal(frame["value"], [0.5, 0, 0, np.nan, 2.5, -2, 0])
    assert set(frame["keep.value"]) == {"mine"}
    assert frame["feature"][frame["unused"].notna()].tolist() == ["spare"] * 2


def test_a_value_of_zero_is_no_reason(load):
    row = line(1)
    row["features"] += [{"name": "rounding", "value": -5e-17}, {"name": "slight", "value": 1e-9}]
    assert [reason.name for reason in load([row])[0].top(9)] == ["size", "home", "slight"]


def test_to_shap_has_labels_and_never_mixes_outputs(load, monkeypatch):
    stand_in = types.SimpleNamespace(Explanation=lambda values, **members: members)
    monkeypatch.setitem(sys.modules, "shap", stand_in)
    result = load([line(0), line(1), line(2, "z")])
    with pytest.raises(ValueError, match=r"different outputs, \['y', 'z'\].*for_output"):
        result.to_shap()
    exported = result.for_output("y").to_shap()
    assert exported["display_data"][:, 1].tolist() == ["rent", "own"]
    assert exported["data"][:, :2].tolist() == [[0, 0], [0.25, 1]]
    with pytest.raises(ValueError, match="mix the scales"):
        load([line(0), line(1, scale="log-odds")]).to_shap()


def test_joined_files_share_no_axis_between_different_things(load):
    result = load([line(0, "a"), line(0, "b"), line(1, "b"), line(1, "a")])
    assert result.outputs == list("abba")
    swapped = line(1)
    swapped["features"].reverse()
    with pytest.raises(ValueError, match="different features"):
        _ = load([line(0), swapped]).values


def test_a_summarys_frame_has_a_row_for_each_feature(load):
    result = load([line(0), line(1), line(2, "z")])
    frame = result.summary().to_frame().set_index(["output", "feature"]).sort_index()
    expected = result.to_frame().groupby(["output", "feature"])["value"].mean()
    pd.testing.assert_series_equal(frame["mean"], expected, check_names=False)


def test_a_pickle_opens_in_another_process(load):
    result = load([line(i, keep={"id": [i, "é"]}) for i in range(3)])[1:]
    program = "import pickle, sys; print(ascii(pickle.load(sys.stdin.buffer).lines))"
    home = Path(shapwise.__file__).parents[1]
    words = [sys.executable, "-c", program]
    printed = subprocess.check_output(words, input=pickle.dumps(result), cwd=home)
    assert printed.decode().strip() == ascii(result.lines)


@pytest.mark.parametrize("outputs", ["a", "abc"])
def test_large_arrays_are_views_that_cannot_spoil_the_result(outputs, monkeypatch):
    rows = np.random.default_rng(0).normal(size=(600, 3))
    explainer = shapwise.Explainer(lambda t: t[:, : len(outputs)], rows[:1], outputs=list(outputs))
    small = explainer(rows)
    small.values[0] += 0
    expected = [small.values, small.se, small.low, small.high, small.data]
    monkeypatch.setattr(_records, "_MOST_COPIED", 10)
    monkeypatch.setattr(_routes, "_CELLS_A_BATCH", 1)
    large = explainer(rows)
    np.testing.assert_equal([large.values, large.se, large.low, large.high, large.data], expected)
    np.testing.assert_array_equal(large[::-1].values, expected[0][::-1])
    with pytest.raises(ValueError, match="read-only"):
        large.values[0] += 1


def test_people_read_pythons_spelling_and_files_keep_the_commands(load):
    lines = [line(0, notes=["Give --top-pairs 5."]), {"index": 1, "error": "raise --budget"}]
    result = load(lines)
    assert (result[0].notes, result.errors) == (["Give top_pairs=5."], {1: "raise budget="})
    assert "--" not in repr(result)
    assert result.lines == lines
    with pytest.raises(ValueError, match=r"^budget= cannot be"):
        shapwise.shapley(sum, 1, budget=-1)
