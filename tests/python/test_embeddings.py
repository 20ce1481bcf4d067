"""Similarities and heads on embeddings, on tiny checkpoints.

expected.json holds sentence-transformers' scores; make_embeddings.py beside it made them.
"""

import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LogisticRegression

import shapwise

FIXTURES = Path(__file__).parents[1] / "fixtures"
EXPECTED = json.loads((FIXTURES / "embeddings" / "expected.json").read_text())
MODELS, ROW = EXPECTED["models"], EXPECTED["row"]
PAIR = ("the dog is not sad", "a child walks in the park")


@pytest.fixture
def folder(tmp_path):
    def lay_out(name, file=None, **settings):
        for source in (f"checkpoints/{MODELS[name]['checkpoint']}", f"embeddings/{name}"):
            shutil.copytree(FIXTURES / source, tmp_path / name, dirs_exist_ok=True)
        if file:
            path = tmp_path / name / file
            known = json.loads(path.read_text()) if path.exists() else {}
            path.write_text(json.dumps(known | settings))
        return tmp_path / name

    return lay_out


def classifier(width):
    rows = np.random.default_rng(0).normal(size=(60, width))
    return LogisticRegression().fit(rows, np.array(["low", "mid", "high"])[rows[:, :3].argmax(1)])


@pytest.mark.filterwarnings("ignore:1 texts were cut")
@pytest.mark.parametrize("baseline", ["pad", "delete", "mask", "random", "conditional"])
@pytest.mark.parametrize("name", MODELS)
def test_scores_are_those_of_sentence_transformers(folder, name, baseline):
    model = MODELS[name]
    filler = {"language_model": FIXTURES / "checkpoints" / model["language_model"], "candidates": 1}
    needs = {"random": {"corpus": [EXPECTED["donor"]]}, "conditional": filler}.get(baseline, {})
    explainer = shapwise.Explainer(folder(name), baseline=baseline, **model["options"], **needs)
    none, first, second, both = model["games"][baseline]
    (line,) = explainer(ROW).lines
    values = [(first - none + both - second) / 2, (second - none + both - first) / 2]
    assert (line["held"], line["output"]) == ("text", model["measure"])
    np.testing.assert_allclose([line["base"], line["prediction"]], [none, both], 0, 2e-5)
    np.testing.assert_allclose([one["value"] for one in line["features"]], values, 0, 2e-5)
    np.testing.assert_allclose(explainer.predict(ROW), [[both]], 0, 2e-5)


@pytest.mark.parametrize("baseline", ["pad", "delete", "mask"])
@pytest.mark.parametrize("name", ["dense", "weighted"])
def test_crossing_enumerates_a_pair_by_its_sides(folder, name, baseline):
    options = {"hold": "none", "baseline": baseline, "estimator": "exact"}
    explainer = shapwise.Explainer(folder(name), **options, **MODELS[name]["options"])
    (crossed,), (plain,) = explainer(PAIR).lines, explainer.interactions(PAIR).lines
    assert (crossed["method"]["calls"], plain["method"]["calls"]) == (2**5 + 2**6, 2**11)
    assert [one["name"] for one in crossed["features"]] == " ".join(PAIR).split()
    assert crossed["base"] == pytest.approx(plain["base"], abs=1e-12)
    for ours, theirs in zip(crossed["features"], plain["features"], strict=True):
        assert (ours["value"], ours["se"]) == (pytest.approx(theirs["value"], abs=1e-12), 0)


def test_either_side_can_be_held(folder):
    first = shapwise.Explainer(folder("old-mean"))(PAIR)
    second = shapwise.Explainer(folder("old-mean"), hold="second")(PAIR[::-1])
    assert second.lines[0]["held"] == "text_pair"
    np.testing.assert_allclose(first.values[0], second.values[0], 0, 1e-12)


def test_each_side_is_cut_alone(folder):
    explainer, pair = shapwise.Explainer(folder("old-mean")), (ROW["text_pair"], "the dog")
    note = "The first text was cut after 30 characters, to fit 10 tokens"
    assert note in explainer(pair).lines[0]["notes"][0]
    with pytest.warns(UserWarning, match=note):
        explainer.predict(pair)


def test_the_command_names_each_task_and_agrees_with_python(command, folder, tmp_path):
    model, head = folder("old-mean"), tmp_path / "head.safetensors"
    shapwise.save_model(classifier(24), head)
    for task, words, options, row in (
        ("similarity", ["--text-pair", PAIR[1]], {}, PAIR),
        ("embedding-head", [], {"head": head}, PAIR[0]),
    ):
        loading = ["--model", model, *(["--head", head] if options else [])]
        assert task in command("info", *loading).stdout
        [line] = command.lines("explain", *loading, "--text", PAIR[0], *words)
        assert line["features"] == shapwise.Explainer(model, **options)(row).lines[0]["features"]


@pytest.mark.parametrize("options", [{}, {"hold": "none"}, {"head": classifier(24)}])
def test_each_task_can_be_evaluated(folder, options):
    model, row = folder("old-mean"), PAIR[0] if "head" in options else PAIR
    explainer = shapwise.Explainer(model, baseline="mask", **options)
    result = explainer(row)
    loading = {name: value for name, value in options.items() if name != "hold"}
    scores = shapwise.evaluate(model, result, top=100, remove="mask", **loading)
    drop = result.predictions[0] - result.base_values[0]
    assert scores[0]["comprehensiveness"] == pytest.approx(drop)


def test_only_a_head_can_be_diagnosed(folder):
    explainer = shapwise.Explainer(folder("old-mean"), head=classifier(24), baseline="mask")
    [diagnosis] = explainer.diagnose(PAIR[0])
    assert diagnosis["prediction"] == pytest.approx(np.log(explainer(PAIR[0]).predictions[0]))
    with pytest.raises(ValueError, match=r"needs a probability.*head="):
        shapwise.Explainer(folder("old-mean"), baseline="mask").diagnose(PAIR)


def test_reduced_precision_keeps_the_ends_and_widens_the_intervals(folder):
    pair = (PAIR[0], PAIR[1] + " and the dog is sad")  # too long to be enumerated, in f32
    full, reduced = (
        shapwise.Explainer(folder("first"), hold="none", precision=precision)(pair).lines[0]
        for precision in ("f32", "int8")
    )
    for key in ("base", "prediction"):
        assert reduced[key] == pytest.approx(full[key], abs=1e-6)
    for ours, truth in zip(reduced["features"], full["features"], strict=True):
        assert 0 < abs(ours["value"] - truth["value"]) < 4 * ours["se"]


def test_a_lone_text_fails_alone(folder):
    with pytest.warns(UserWarning, match="a similarity is of two texts"):
        scores = shapwise.Explainer(folder("first")).predict([PAIR[0], PAIR])
    assert np.isnan(scores[:, 0]).tolist() == [True, False]


@pytest.mark.parametrize("name", MODELS)
def test_a_head_gets_the_embeddings_of_sentence_transformers(folder, name):
    prompt = MODELS[name]["options"].get("prompt")
    explainer = shapwise.Explainer(folder(name), head=lambda rows: rows, prompt=prompt)
    np.testing.assert_allclose(
        explainer.predict(ROW["text"])[0], MODELS[name]["embedding"], 0, 1e-5
    )


def test_a_saved_head_equals_the_live_one(folder, tmp_path):
    rows = np.random.default_rng(0).normal(size=(60, 24)) / 5
    embedding = np.array([MODELS["old-mean"]["embedding"]])
    for head in (classifier(24), RandomForestRegressor(5, random_state=0).fit(rows, rows[:, 0])):
        path = tmp_path / f"{type(head).__name__}.safetensors"
        shapwise.save_model(head, path)
        explainer = pickle.loads(pickle.dumps(shapwise.Explainer(folder("old-mean"), head=head)))
        live, saved = (
            explainer(ROW["text"]),
            shapwise.Explainer(folder("old-mean"), head=path)(ROW["text"]),
        )
        theirs = getattr(head, "predict_proba", head.predict)(embedding).max()
        assert live.lines[0]["prediction"] == pytest.approx(theirs, abs=1e-5)
        assert saved.lines[0]["method"]["task"] == "embedding-head"
        np.testing.assert_allclose(live.values[0], saved.values[0], 0, 1e-6)


def test_a_head_must_fit(folder, tmp_path):
    shapwise.save_model(classifier(5), tmp_path / "head.safetensors")
    for head in (classifier(5), tmp_path / "head.safetensors"):
        with pytest.raises(ValueError, match=r"takes 5 columns, but the embeddings .*have 24"):
            shapwise.Explainer(folder("old-mean"), head=head)
    with pytest.raises(ValueError, match="gives no embeddings"):
        shapwise.Explainer(FIXTURES / "checkpoints" / "bert", head=classifier(24))
    with pytest.raises(ValueError, match="embedding of one text"):
        shapwise.Explainer(folder("old-mean"), head=classifier(24))(PAIR)


def test_a_setfit_folder_needs_its_head(folder):
    path = folder("weighted", "config_setfit.json", normalize_embeddings=True)
    with pytest.raises(ValueError, match=r"SetFit model.*pickle.*SetFitModel\.from_pretrained"):
        shapwise.Explainer(path)
    explainer = shapwise.Explainer(path, task="similarity", head=lambda rows: rows)
    assert np.linalg.norm(explainer.predict(PAIR[0])) == pytest.approx(1)


@pytest.mark.parametrize(
    ("file", "settings", "message"),
    [
        ("1_Pooling/config.json", {"pooling_mode": "median"}, 'pooling mode "median"'),
        ("1_Pooling/config.json", {"embedding_dimension": 23}, '"in_features"'),
        ("1_Pooling/config.json", {"include_prompt": "no"}, '"include_prompt"'),
        ("2_Dense/config.json", {"activation_function": "torch.nn.SiLU"}, "torch.nn.SiLU"),
        ("2_Dense/config.json", {"use_residual": True}, "use_residual"),
        ("2_Dense/config.json", {"module_input_name": "token_embeddings"}, "token_embeddings"),
        ("4_Dense/config.json", {"bias": True}, "no linear.bias"),
        ("sentence_bert_config.json", {"processing_kwargs": {"text": {}}}, "processing_kwargs"),
        ("sentence_bert_config.json", {"transformer_task": "fill-mask"}, "fill-mask"),
        ("config_sentence_transformers.json", {"similarity_fn_name": "maxsim"}, "maxsim"),
        ("config_sentence_transformers.json", {"default_prompt_name": "x"}, "default_prompt_name"),
        ("config_sentence_transformers.json", {"model_type": "SparseEncoder"}, "SparseEncoder"),
    ],
)
def test_other_settings_are_refused_by_name(folder, file, settings, message):
    with pytest.raises(ValueError, match=message):
        shapwise.Explainer(folder("dense", file, **settings), route="native")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"type": "sentence_transformers.models.LayerNorm"}, "LayerNorm"),
        ({"type": "mine.Dense"}, "mine.Dense"),
        ({"path": "../dense/2_Dense"}, '"path"'),
        ({"path": "1_Pooling"}, "embedding_dimension"),
    ],
)
def test_other_modules_are_refused_by_name(folder, change, message):
    path = folder("dense") / "modules.json"
    modules = json.loads(path.read_text())
    modules[2] |= change
    path.write_text(json.dumps(modules))
    with pytest.raises(ValueError, match=message):
        shapwise.Explainer(path.parent, route="native")


def test_a_mistyped_name_is_not_taken_for_a_prompt(folder):
    with pytest.raises(ValueError, match=r'no prompt named "qurey".*"query"'):
        shapwise.Explainer(folder("dense"), prompt="qurey")


def test_the_id_covers_the_modules(folder):
    def id_of(path):
        return shapwise.Explainer(path)(PAIR).lines[0]["method"]["model_id"]

    before = id_of(folder("first"))
    assert before != id_of(folder("first", "1_Pooling/config.json", pooling_mode="max"))
