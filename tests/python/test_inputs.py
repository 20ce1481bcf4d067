"""Files as people save them, and odd texts, through the package and the command."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeRegressor

import shapwise

SAVINGS = {
    "marked": lambda text: text.encode("utf-8-sig"),
    "wide": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "titled": lambda text: ("Export für März\n\n" + text).replace("\n", "\r").encode(),
}

ODD_TEXTS = [
    "",
    " \n",
    "fun",
    "?!...",
    "👩‍👩‍👧 👍🏽 🇫🇷",
    "cafe\u0301 n\u0303o \u0301a",
    "İstanbul ﬁne ½",
    "这部电影很好看。",
    "הסרט \u202bמצוין\u202c, الفيلم جيد",
    "fun [SEP] but <mask> [MASK]</s>",
    "é" * 200 + " fun",
    "fun " * 100_000,
]


@pytest.fixture(params=SAVINGS)
def saved(request, tmp_path):
    def save(name, text):
        (tmp_path / name).write_bytes(SAVINGS[request.param](text))
        return tmp_path / name

    return save


def test_a_spreadsheets_table_equals_the_frame(examples, loans, saved):
    model, rows = examples / "loans-forest.safetensors", loans.head(8)
    sheet = rows.rename(columns=lambda name: f" {name.upper()}").to_csv(sep=";", decimal=",")
    path = saved("rows.csv", sheet)
    expected = shapwise.Explainer(model, rows)(rows)
    assert np.array_equal(shapwise.Explainer(model, path)(path).values, expected.values)


def test_saved_texts_equal_the_list(checkpoints, saved):
    model, texts = checkpoints / "distilbert", ['"Fun" at the café', "plot; so-so, 5 €"]
    path = saved("rows.tsv", "\tText \n" + "".join(f"{i}\t{t}\n" for i, t in enumerate(texts)))
    found = shapwise.Explainer(model, path, baseline="random")(path)
    expected = shapwise.Explainer(model, texts, baseline="random")(texts)
    assert [list(row.values) for row in found] == [list(row.values) for row in expected]


def test_saved_results_load(command, checkpoints, saved):
    lines = command("explain", "--model", checkpoints / "distilbert", "--text", "a fun café").stdout
    features = json.loads(lines)["features"]
    (row,) = shapwise.load(saved("results.jsonl", lines))
    assert list(row.feature_names) == ["a", "fun", "café"]
    assert list(row.values) == [feature["value"] for feature in features]


def test_another_encoding_is_refused_until_named(checkpoints, tmp_path):
    model, path = checkpoints / "distilbert", tmp_path / "texts.txt"
    path.write_bytes("хороший фильм".encode("cp1251"))
    with pytest.raises(ValueError, match="encoding"):
        shapwise.Explainer(model)(path)
    (row,) = shapwise.Explainer(model, encoding="cp1251")(path)
    assert list(row.feature_names) == ["хороший", "фильм"]


@pytest.mark.filterwarnings("ignore:The model has not seen")
@pytest.mark.parametrize("as_file", [False, True])
def test_a_misspelt_label_in_the_background_gets_a_note(examples, loans, tmp_path, as_file):
    model, background = examples / "loans-xgboost.json", loans.head(5).copy()
    assert shapwise.Explainer(model, background)(loans[:1])[0].notes == []
    background.loc[3, "purpose"] = "debt."
    background.to_csv(tmp_path / "background.csv")
    explainer = shapwise.Explainer(model, tmp_path / "background.csv" if as_file else background)
    first, second = explainer(loans[:2])
    assert first.notes == second.notes
    assert 'not seen "debt." in purpose of the background' in first.notes[0]


def test_a_text_that_the_reference_spells_otherwise_gets_a_note(command, checkpoints, tmp_path):
    def write(name, *texts):
        lines = [{"text": text, "words": text.split(), "scores": [1, 2]} for text in texts]
        (tmp_path / name).write_text("\n".join(map(json.dumps, lines)))
        return tmp_path / name

    words = ["--model", checkpoints / "distilbert", "--input", write("a", "so fun", "fun café")]
    same = command.lines("evaluate", *words, "--reference", tmp_path / "a")
    other = command.lines("evaluate", *words, "--reference", write("b", "so fun", "fun cafe\u0301"))
    assert "notes" not in same[-1]
    assert "rates only 1 of the 2 texts" in other[-1]["notes"][0]


@pytest.mark.parametrize("unit", ["word", "token", "sentence"])
@pytest.mark.parametrize("name", ["distilbert", "roberta"])
def test_names_and_offsets_point_into_any_text(command, checkpoints, name, unit):
    rows = "".join(json.dumps({"text": text}) + "\n" for text in ODD_TEXTS)
    words = ["--input", "-", "--unit", unit, "--baseline", "mask", "--max-length", 40]
    lines = command.lines("explain", "--model", checkpoints / name, *words, stdin=rows)
    for text, line in zip(ODD_TEXTS, lines, strict=True):
        assert line["text"] == text
        passed, skipped = 0, ""
        for feature in line["features"]:
            assert passed <= feature["start"] < feature["end"]
            assert text[feature["start"] : feature["end"]] == feature["name"]
            skipped += text[passed : feature["start"]]
            passed = feature["end"]
        skipped += text[passed : line.get("truncated_at")]
        assert not any(character.isalnum() for character in skipped)
        total = line["base"] + sum(feature["value"] for feature in line["features"])
        assert total == pytest.approx(line["prediction"], abs=1e-6)


@pytest.mark.parametrize("form", [np.asarray, pd.DataFrame, sparse.csr_matrix])
@pytest.mark.parametrize("as_pipeline", [False, True])
def test_a_marker_is_missing_in_float32_too(form, as_pipeline):
    cells = np.array([[-200], [-50], [1], [np.nan]], np.float32)
    model = DecisionTreeRegressor().fit(cells, [0, 1, 2, 3])
    if as_pipeline:
        model = make_pipeline(SimpleImputer(), DecisionTreeRegressor()).fit(cells, [0, 1, 2, 3])
    rows = form(np.array([[-999.9], [1]], np.float32))
    result = shapwise.Explainer(model, missing=-999.9)(rows)
    assert result.predictions.tolist() == [3, 2]
