"""The package on texts. The command is the reference: both must give the same lines."""

import json
import pickle
import shutil

import numpy as np
import pandas as pd
import pytest

import shapwise

PLOT = "plot is fun but confusing"
LONG = " ".join([PLOT] * 12)


@pytest.fixture
def model(checkpoints):
    return checkpoints / "distilbert"


def test_options_mean_what_they_do_to_the_command(command, model):
    result = shapwise.Explainer(model, baseline="mask", target="all", budget=300, seed=3)(LONG[:77])
    flags = ["--baseline=mask", "--target=all", "--budget=300", "--seed=3"]
    lines = command.lines("explain", "--model", model, "--text", LONG[:77], *flags)
    assert result[0].lines == lines
    assert result.outputs == ["NEGATIVE", "POSITIVE"]
    for field, key in [("values", "value"), ("low", "low"), ("high", "high"), ("se", "se")]:
        expected = [[feature[key] for feature in line["features"]] for line in lines]
        np.testing.assert_array_equal(getattr(result, field)[0].T, expected)
        np.testing.assert_array_equal(getattr(result[0], field).T, expected)
    np.testing.assert_array_equal(result.for_output("POSITIVE").values[0], result.values[0][:, 1])


def test_every_form_of_input_gives_the_same_rows(checkpoints):
    explainer = shapwise.Explainer(checkpoints / "bert")
    expected = explainer(("plot is fun", "but confusing"))[0].lines
    assert [f.get("side", 0) for f in expected[0]["features"]] == [0, 0, 0, 1, 1]
    row = {"text": "plot is fun", "text_pair": "but confusing"}
    for inputs in [[list(row.values())], row, pd.DataFrame([row]), np.array([list(row.values())])]:
        assert explainer(inputs)[0].lines == expected
    assert explainer(
        {"text": PLOT, "words": ["plot is", "fun", "but confusing"]}
    ).feature_names == [["plot is", "fun", "but confusing"]]


def test_bad_rows_warn_and_keep_their_place(model):
    explainer = shapwise.Explainer(model)
    with pytest.warns(UserWarning, match="3 rows have no result; row 1"):
        result = explainer([PLOT, None, "", "a\0b", "\ud800", "fun"])
    assert [len(values) for values in result.values] == [5, 0, 0, 0, 0, 1]
    assert list(result.errors) == [1, 3, 4]
    assert np.isnan(result.predictions).tolist() == [False, True, False, True, True, False]
    with pytest.raises(ValueError, match="row 0: None is not a text"):
        explainer([None])


def test_iter_explains_as_it_goes(model):
    taken = []
    texts = (taken.append(text) or text for text in ["fun", PLOT, "plot"])
    explainer = shapwise.Explainer(model)
    rows = explainer.iter(texts)
    assert (next(rows).index, taken) == (0, ["fun"])
    assert next(rows).lines == explainer(["fun", PLOT])[1].lines


def test_a_chunk_is_read_as_in_a_call(checkpoints):
    explainer = shapwise.Explainer(checkpoints / "bert")
    two = ["fun", "plot"]
    chunks = [two, tuple(two), np.array(two), pd.Series(two), "fun"]
    assert [len(row.values) for row in explainer.iter(iter(chunks))] == [1, 1, 2, 1, 1, 1, 1, 1]
    for pairs in [[two], np.array([two])]:
        assert [row.lines for row in explainer.iter(pairs)] == [explainer(pairs)[0].lines]


def test_columns_of_texts_may_have_any_name(checkpoints):
    def words(inputs, **options):
        return shapwise.Explainer(checkpoints / "bert", **options)(inputs).feature_names

    row = {"text": "fun", " Text Pair": "plot"}
    assert words(row) == words(pd.DataFrame([row])) == [["fun", "plot"]]
    assert words(pd.DataFrame(["fun"])) == [["fun"]]
    assert words(pd.DataFrame([["plot", "fun"]]), text_column=1, pair_column=0) == [["fun", "plot"]]
    assert words(pd.DataFrame([row]), text_column="text_pair") == [["plot"]]
    with pytest.raises(ValueError, match="2 columns are named 'text'"):
        words(pd.DataFrame([["plot", "fun"]], columns=["text", "text"]))
    with pytest.raises(ValueError, match=r"3\.5 is not a text"):
        words({"text": "fun", "text_pair": 3.5})


def test_results_survive_a_file_and_a_pickle(model, tmp_path):
    frame = pd.DataFrame({"review": [PLOT, "fun"], "id": [7, 8]})
    result = shapwise.Explainer(model, target="all", keep="id").interactions(frame)
    result.save(tmp_path / "r.jsonl")
    for copy in [shapwise.load(tmp_path / "r.jsonl"), pickle.loads(pickle.dumps(result))]:
        assert [row.lines for row in copy] == [row.lines for row in result]
    assert result.to_frame().groupby("id").size().to_dict() == {7: 10, 8: 2}
    assert result.interaction_values[0].shape == (5, 5, 2)


def test_a_corpus_may_be_a_list_or_a_file(model, examples):
    texts = (examples / "corpus.txt").read_text().splitlines()
    listed = shapwise.Explainer(model, corpus=texts, baseline="random", samples=8)
    filed = shapwise.Explainer(model, examples / "corpus.txt", baseline="random", samples=8)
    assert listed(PLOT)[0].lines == pickle.loads(pickle.dumps(filed))(PLOT)[0].lines
    assert [feature["name"] for feature in listed.diagnose(PLOT)[0]["features"]] == PLOT.split()


def test_evaluate_matches_the_command(command, model, tmp_path):
    path = tmp_path / "r.jsonl"
    explainer = shapwise.Explainer(model)
    result = explainer([PLOT, "fun is confusing"])
    result.save(path)
    expected = command.lines("evaluate", "--model", model, "--input", path, "--top", "20,40")
    assert shapwise.evaluate(explainer, {path: result}, top=[20, 40]).lines == expected


def test_an_ensemble_of_text_models_is_their_mean(checkpoints, tmp_path):
    other = tmp_path / "other"
    other.mkdir()
    for path in (checkpoints / "distilbert").iterdir():
        content = path.read_bytes()
        if path.name == "config.json":
            content = content.replace(b'"gelu"', b'"relu"')
        (other / path.name).write_bytes(content)
    members = [checkpoints / "distilbert", other]
    together = shapwise.Explainer(members)(PLOT)[0]
    apart = [shapwise.Explainer(m, target=together.outputs)(PLOT)[0].values for m in members]
    assert np.abs(apart[0] - apart[1]).max() > 1e-4
    np.testing.assert_allclose(together.values, np.mean(apart, axis=0), atol=1e-12)
    half = 12.706204736 * np.abs(apart[0] - apart[1]) / 2  # Student's t, one degree of freedom
    np.testing.assert_allclose(together.high - together.values, half, atol=1e-8)
    assert together.interval["kind"] == "ensemble"


def test_progress_rises_and_its_exception_comes_out(model):
    seen = []

    def watch(stage, fraction):
        seen.append(fraction)
        if fraction > seen[0]:
            raise ZeroDivisionError(stage)

    with pytest.raises(ZeroDivisionError, match="Explaining"):
        shapwise.Explainer(model, progress=watch)([LONG] * 100_000)
    assert seen == sorted(seen)
    assert 0 <= seen[0] < seen[-1] < 1


def test_a_wrong_option_is_named(model):
    with pytest.raises(ValueError, match='no option "bugdet"'):
        shapwise.Explainer(model, bugdet=3)


def test_dicts_and_frames_name_their_columns_alike(checkpoints):
    explainer = shapwise.Explainer(checkpoints / "bert", text_column="q", pair_column="a")
    rows = [{"text": "cast", "q": "plot", "a": "is fun"}, {"text": "cast", "q": "fun", "a": None}]
    for inputs in (rows, pd.DataFrame(rows), pd.DataFrame(rows).convert_dtypes()):
        assert explainer(inputs).feature_names == [["plot", "is", "fun"], ["fun"]]
    with pytest.raises(ValueError, match="no column or key 'a'"):
        explainer({"q": "plot", "text_pair": "is fun"})


def test_an_option_that_cannot_reach_the_model_is_refused(model):
    with pytest.raises(ValueError, match="precision= is for the native route"):
        shapwise.Explainer(lambda texts: list(map(len, texts)), precision="int8")
    explainer = shapwise.Explainer(model)
    with pytest.raises(ValueError, match="give max_length= to the Explainer"):
        shapwise.evaluate(explainer, explainer(PLOT), max_length=4)


def test_an_ensemble_takes_its_name_once(command, model):
    assert shapwise.Explainer([model, model], model_name="twins").info["model"] == "twins"
    words = ["--model", model, "--model", model, "--text", "fun"]
    assert (
        command.lines("explain", *words, "--model-name", "twins")[0]["method"]["model"] == "twins"
    )
    assert command.lines("explain", *words)[0]["method"]["model"] == f"{model} + {model}"


def test_words_carry_their_spelling_and_say_if_they_are_unknown(model):
    explainer = shapwise.Explainer(model)
    for row in [
        explainer("Plot is \N{SNOWMAN}")[0],
        explainer.interactions("Plot is \N{SNOWMAN}")[0],
    ]:
        marks = [(f.get("spelling"), f.get("unknown")) for f in row.lines[0]["features"]]
        assert marks == [("plot", None), (None, None), (None, True)]
        assert any('lacks "\N{SNOWMAN}"' in note for note in row.notes)
    assert not explainer(PLOT)[0].notes
    emoji = explainer("\N{HEAVY BLACK HEART}\N{VARIATION SELECTOR-16}")[0]  # the second is dropped
    assert [f.get("unknown") for f in emoji.lines[0]["features"]] == [True]


def with_files(source, folder, **files):
    shutil.copytree(source, folder)
    for name, members in files.items():
        path = folder / f"{name}.json"
        old = json.loads(path.read_text()) if path.exists() else None
        path.write_text(json.dumps(old | members if old else members))
    return folder


def test_a_cross_encoders_files_are_followed_or_refused(checkpoints, tmp_path):
    source, identity = checkpoints / "bert-one-output", "torch.nn.modules.linear.Identity"
    logit = shapwise.Explainer(source, scale="raw").predict(PLOT)
    forms = [
        {"config": {"sbert_ce_default_activation_function": identity}},
        {"config": {"sentence_transformers": {"activation_fn": identity}}},
        {"modules": [{}], "config_sentence_transformers": {"activation_fn": identity}},
    ]
    for number, files in enumerate(forms):
        folder = with_files(source, tmp_path / str(number), **files)
        assert shapwise.Explainer(folder).predict(PLOT) == logit
        assert shapwise.Explainer(folder, activation="sigmoid").info["probabilities"]
    short = with_files(
        source, tmp_path / "short", modules=[{}], sentence_bert_config={"max_seq_length": 9}
    )
    assert shapwise.Explainer(short).info["max_length"] == 9
    tanh = with_files(
        source,
        tmp_path / "tanh",
        config={"sentence_transformers": {"activation_fn": "torch.nn.Tanh"}},
    )
    with pytest.raises(ValueError, match="activation"):
        shapwise.Explainer(tanh, route="native")


def test_the_tokenizers_settings_are_part_of_the_model(checkpoints, tmp_path):
    source, pair = checkpoints / "bert", ("plot is fun", "but confusing")
    untyped = with_files(
        source, tmp_path / "a", tokenizer_config={"model_input_names": ["input_ids"]}
    )
    usual, other = shapwise.Explainer(source), shapwise.Explainer(untyped)
    assert usual.info["model_id"] != other.info["model_id"]
    assert (usual.predict(PLOT) == other.predict(PLOT)).all()
    assert (usual.predict(pair) != other.predict(pair)).all()
    left = with_files(source, tmp_path / "b", tokenizer_config={"truncation_side": "left"})
    with pytest.warns(UserWarning, match="first 12 characters were cut"):
        cut = shapwise.Explainer(left, max_length=5).predict("plot is fun but plot is")
    assert (cut == usual.predict("but plot is")).all()


def test_a_dict_may_hold_columns_and_other_things_are_refused(model):
    explainer = shapwise.Explainer(model)
    assert (
        explainer({"text": [PLOT, "fun"], "label": [0, 1]}).lines == explainer([PLOT, "fun"]).lines
    )
    with pytest.raises(ValueError, match="list of strings"):
        explainer({"text": PLOT, "words": PLOT})
    with pytest.raises(TypeError, match="give a string"):
        explainer(PLOT.encode())


def test_a_count_is_no_words_and_a_set_is_no_pair(model):
    explainer = shapwise.Explainer(model)
    assert explainer({"text": PLOT, "words": 5}).lines == explainer(PLOT).lines
    with pytest.raises(ValueError, match="not a text"):
        explainer([{"plot", "fun"}])
    with pytest.raises(ValueError, match="text_column"):
        explainer({"sentence": [PLOT], "label": [1]})


def test_an_adapter_beside_the_weights_is_not_passed_over(checkpoints, tmp_path):
    folder = with_files(checkpoints / "bert", tmp_path / "a", adapter_config={"peft_type": "LORA"})
    with pytest.raises(ValueError, match="merge_and_unload"):
        shapwise.Explainer(folder)
