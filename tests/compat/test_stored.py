"""What users have stored opens whole, with the same numbers."""

import json
from pathlib import Path

import pytest

import shapwise

STORED = Path(__file__).with_name("stored")
MODELS = sorted(STORED.glob("*.safetensors"))
RESULTS = sorted(STORED.glob("results-*.jsonl"))

# These describe the program that ran, and not the file.
OF_THE_RUN = {"version", "kernels", "threads", "model", "algorithm", "notes"}


def read_lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def options_for(path):
    """A scorecard is linear, and has a tuned threshold."""
    tuned = ["--background", STORED / "rows.csv", "--target=predicted"]
    return tuned if "scorecard" in path.name else []


def assert_holds(now, then, tolerance):
    """All that was there is there still. There may be more."""
    if isinstance(then, dict):
        for key in then.keys() - OF_THE_RUN:
            assert_holds(now[key], then[key], tolerance)
    elif isinstance(then, list):
        for new, old in zip(now, then, strict=True):
            assert_holds(new, old, tolerance)
    else:
        assert now == pytest.approx(then, abs=tolerance)


@pytest.mark.parametrize("path", MODELS, ids=lambda path: path.stem)
def test_a_model_gives_the_numbers_that_it_gave(command, path):
    trained = path.name.startswith("explainer")
    model = ["--explainer" if trained else "--model", path]
    rows, expected = ["--input", STORED / "rows.csv"], read_lines(path.with_suffix(".expected"))
    lines = command.lines("info", *model) + command.lines("predict", *model, *rows)
    # Networks and the trees' values are computed in f32, whose last digits depend on the kernels.
    assert_holds(lines, expected[: len(lines)], 1e-5 if trained else 1e-12)
    explained = command.lines("explain", *model, *rows, *options_for(path))
    assert_holds(explained, expected[len(lines) :], 1e-5 if trained else 1e-6)


@pytest.mark.parametrize("path", sorted(STORED.glob("forest-*.safetensors")), ids=lambda p: p.stem)
def test_a_forest_is_the_same_when_saved_again(command, path, tmp_path):
    copy = tmp_path / "copy"
    shapwise.save_model(path, copy)
    words = ["explain", "--input", STORED / "rows.csv", *options_for(path)]
    words += ["--model-name=forest", "--model"]
    assert command.lines(*words, copy) == command.lines(*words, path)


@pytest.mark.parametrize("path", RESULTS, ids=lambda path: path.stem)
def test_results_lose_nothing_when_loaded_and_saved(command, path, tmp_path):
    lines = read_lines(path)
    assert command.lines("report", "--input", path, "--format=jsonl") == lines
    assert shapwise.Report.load(path).lines == lines
    shapwise.load(path).save(tmp_path / "copy.jsonl")
    assert read_lines(tmp_path / "copy.jsonl") == lines


@pytest.mark.parametrize("path", RESULTS, ids=lambda path: path.stem)
def test_explanations_give_their_stored_numbers(path, tmp_path):
    explained = [line for line in read_lines(path) if "base" in line and "kind" not in line]
    assert len(explained) > 10
    for line in explained:
        (tmp_path / "one.jsonl").write_text(json.dumps(line))
        result = shapwise.load(tmp_path / "one.jsonl")
        assert list(result.values[0]) == [feature["value"] for feature in line["features"]]
        assert (result.base_values[0], result.outputs[0]) == (line["base"], line["output"])
        assert len(result[0].pairs) == len(line.get("pairs", []))


def with_additions(value, key=None):
    """As a later release might write it: each object that may grow has a new member."""
    if isinstance(value, list):
        return [with_additions(item) for item in value]
    if not isinstance(value, dict) or key == "outputs":
        return value
    return {k: with_additions(v, k) for k, v in value.items()} | {"later": [0.1, {"é": None}]}


def test_members_from_a_later_release_are_kept(command):
    lines = [with_additions(line) for line in read_lines(RESULTS[-1])]
    text = "".join(json.dumps(line) + "\n" for line in lines)
    assert command.lines("report", "--input=-", "--format=jsonl", stdin=text) == lines


def test_a_bad_row_hides_no_later_line_of_its_number(tmp_path):
    good = next(line for line in read_lines(RESULTS[-1]) if "keep" in line)
    lines = [{"index": good["index"], "error": "torn"}, good]
    (tmp_path / "joined.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    assert shapwise.load(tmp_path / "joined.jsonl").lines == lines


def test_each_format_that_is_written_today_has_a_stored_file(command, tmp_path):
    def version_of(path):
        content = path.read_bytes()
        header = json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])
        return header["__metadata__"]["format"], header["__metadata__"]["format_version"]

    forest, rows = STORED / "forest-1-bagged.safetensors", [[i, i % 7] for i in range(100)]
    shapwise.save_model(forest, tmp_path / "forest")
    shapwise.train(forest, rows, tmp_path / "explainer", epochs=1)
    shapwise.train(forest, rows, tmp_path / "paper", epochs=1, preset="paper")
    shapwise.save_model(STORED / "forest-2-scorecard.safetensors", tmp_path / "scorecard")
    assert version_of(tmp_path / "forest")[1] == "1"  # which older releases read too
    assert version_of(tmp_path / "explainer")[1] == "1"
    written = {version_of(tmp_path / n) for n in ("forest", "explainer", "paper", "scorecard")}
    assert len(written) == 4 and written <= {version_of(path) for path in MODELS}
    line = shapwise.Explainer(forest)(rows[0]).lines[0]
    assert line["format"] in {read_lines(path)[0]["format"] for path in RESULTS}
