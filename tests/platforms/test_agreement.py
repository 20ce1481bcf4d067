"""Two platforms give the same values, and open each other's files."""

import json
from pathlib import Path

import pytest

import shapwise

STORED = Path(__file__).parents[1] / "compat" / "stored"
TEXT = "plot is fun but confusing"

# As in tests/compat: a network's f32 outputs are no exact values.
TRAINED = 1e-5


@pytest.fixture
def rows(examples, tmp_path):
    lines = (examples / "loans.csv").read_text().splitlines(keepends=True)
    (tmp_path / "rows.csv").write_text("".join(lines[:61]))
    return tmp_path / "rows.csv"


@pytest.fixture(params=["native to foreign", "foreign to native"])
def writer(request, native, foreign):
    return native if request.param.startswith("native") else foreign


@pytest.mark.parametrize("model", ["loans-forest.safetensors", "loans-xgboost.json"])
@pytest.mark.parametrize("task", ["explain", "interactions"])
@pytest.mark.parametrize("background", [False, True])
def test_the_values_of_trees_agree(agreed, examples, rows, model, task, background):
    more = ["--background", rows] if background else []
    lines = agreed(task, "--model", examples / model, "--input", rows, *more)
    assert {line["method"]["estimator"] for line in lines} == {"exact"}


@pytest.mark.parametrize("model", ["bert", "deberta-v3", "distilbert", "modernbert", "roberta"])
def test_the_values_of_an_enumerated_text_agree(agreed, checkpoints, model):
    [line] = agreed("explain", "--model", checkpoints / model, "--text", TEXT)
    assert (line["method"]["estimator"], len(line["features"])) == ("exact", 5)


def test_a_real_model_predicts_the_same(agreed, sentiment):
    [line] = agreed("predict", "--model", sentiment, "--text", TEXT)
    assert 0.001 < line["outputs"]["POSITIVE"] < 0.999  # where a difference would show


@pytest.mark.parametrize("path", sorted(STORED.glob("forest-*.safetensors")), ids=lambda p: p.stem)
def test_a_saved_tree_model_opens(agreed, path, tmp_path):
    """Only the library saves one. The other platform's does so in its C tests."""
    shapwise.save_model(path, tmp_path / "saved")
    words = ["--input", STORED / "rows.csv", "--background", STORED / "rows.csv"]
    agreed("explain", "--model", tmp_path / "saved", *words)


def test_a_trained_explainer_opens(agreed, writer, examples, rows, tmp_path):
    model, path = examples / "loans-forest.safetensors", tmp_path / "explainer.safetensors"
    words = ["--input", rows, "--output", path, "--preset=paper", "--epochs=1"]  # the least work
    writer("train", "--model", model, *words)
    agreed("explain", "--explainer", path, "--model", model, "--input", rows, tolerance=TRAINED)


def test_results_open(native, foreign, writer, examples, checkpoints, rows, tmp_path):
    table, text = tmp_path / "table.jsonl", tmp_path / "text.jsonl"
    words = ["--model", examples / "loans-xgboost.json", "--input", rows, "--keep=id"]
    writer("explain", *words, "--output", table)
    writer("interactions", "--model", checkpoints / "bert", "--text", TEXT, "--output", text)
    for path in (table, text, STORED / "results-1.jsonl"):
        lines = [json.loads(line) for line in path.read_bytes().splitlines()]
        assert native.lines("report", "--input", path, "--format=jsonl") == lines
        for form in ("jsonl", "pretty"):
            words = ["report", "--input", path, "--format", form]
            assert foreign(*words) == native(*words)
    words = ["report", "--input", table, "--format=csv"]
    assert foreign(*words) == native(*words)
