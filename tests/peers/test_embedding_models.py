"""Similarities and heads on embeddings, against sentence-transformers and SetFit: real models by
name, and tiny live objects on each route."""

import json
import pickle
import subprocess

import numpy as np
import pytest
import torch
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer import modules
from sklearn.linear_model import LogisticRegression

import shapwise
from tests.peers import embedding_peer as peer
from tests.peers.task_peers import BASELINES

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
REAL = {
    MINILM: ("", ""),
    "sentence-transformers/all-mpnet-base-v2": ("", ""),
    "intfloat/e5-small-v2": ("query: ", "passage: "),
}
ROW = {
    "text": "Who lives in Berlin?",
    "text_pair": "the actor Wolfgang lives in Berlin and never sleeps",
    "words": ["the actor", "never"],
}
PAIR = ("the dog is not sad", "a child walks in the park")
TEXTS = ["a fun film", "the dog is great", "not good", "a sad plot", "the park", "a child walks"]
LABELS = ["up", "up", "down", "down", "flat", "flat"]


@pytest.fixture(scope="module", params=REAL)
def real(request):
    return request.param, SentenceTransformer(request.param, device="cpu")


@pytest.mark.parametrize("baseline", BASELINES)
def test_real_models_under_each_baseline(real, baseline, checkpoint):
    name, model = real
    options, filler = dict(zip(("prompt", "pair_prompt"), REAL[name], strict=True)), None
    if baseline == "random":
        options["corpus"] = [peer.DONOR]
    if baseline == "conditional":
        if "mpnet" in name:
            pytest.skip("no native language model has its vocabulary")
        filler = checkpoint("distilbert/distilbert-base-uncased")
        options |= {"language_model": filler, "candidates": 1}
    [line] = shapwise.Explainer(name, baseline=baseline, **options).interactions(ROW).lines
    expected = peer.game(model, ROW, REAL[name], baseline, filler)
    np.testing.assert_allclose(peer.coalitions(line), expected, rtol=0, atol=1e-4)
    assert (line["method"]["route"], line["method"]["task"]) == ("native", "similarity")


def test_real_live_models_run_natively_on_long_texts(real):
    _, model = real
    pair = ("São Paulo — naïve 東京", "Who lives in Berlin? " * 110)
    explainer = shapwise.Explainer(model, route="native")
    expected = model.similarity(model.encode(pair[0]), model.encode(pair[1]))
    np.testing.assert_allclose(explainer.predict(pair), expected, rtol=0, atol=1e-4)


def test_crossing_stays_in_f32():
    pair = (ROW["text_pair"] + " at night", "low fares to Rome are on offer all through spring")
    [line] = shapwise.Explainer(MINILM, hold="none")(pair).lines
    assert (line["method"]["estimator"], line["method"]["precision"]) == ("crossed", "f32")


def test_a_real_head_from_python_and_from_the_command(build, tmp_path):
    model = SentenceTransformer(MINILM, device="cpu")
    head = LogisticRegression().fit(model.encode(TEXTS), LABELS)
    shapwise.save_model(head, tmp_path / "head.safetensors")
    command = [build / "shapwise", "explain", "--model", MINILM, "--format", "jsonl"]
    command += [
        "--head",
        tmp_path / "head.safetensors",
        "--text",
        "great fun",
        "--baseline",
        "delete",
    ]
    lines = [json.loads(subprocess.check_output(command))]
    for given in (MINILM, model):
        lines += shapwise.Explainer(given, head=head, baseline="delete")("great fun").lines
    chances = head.predict_proba(model.encode(["", "great fun"]))[:, -1]
    for line in lines:
        assert (line["output"], line["method"]["task"]) == ("up", "embedding-head")
        assert line["method"]["route"] == "native"
        np.testing.assert_allclose([line["base"], line["prediction"]], chances, rtol=0, atol=1e-4)


@pytest.fixture
def tiny(checkpoints):
    def make(*later, base="bert", **settings):
        torch.manual_seed(0)
        first = modules.Transformer(str(checkpoints / base), model_kwargs={"dtype": torch.float32})
        later = later or [modules.Pooling(24), modules.Dense(24, 12)]
        return SentenceTransformer(modules=[first, *later], device="cpu", **settings)

    return make


@pytest.mark.parametrize("route", ["native", "torch"])
@pytest.mark.parametrize("baseline", ["pad", "delete", "mask"])
@pytest.mark.parametrize("measure", ["cosine", "euclidean"])
def test_live_models_on_each_route(tiny, route, baseline, measure):
    model = tiny(prompts={"query": "who: "}, similarity_fn_name=measure, truncate_dim=9)
    row = {"text": PAIR[0], "text_pair": PAIR[1], "words": ["child walks", "park"]}
    explainer = shapwise.Explainer(model, route=route, baseline=baseline, prompt="query")
    [line] = pickle.loads(pickle.dumps(explainer)).interactions(row).lines
    expected = peer.game(model, row, ("who: ", ""), baseline)
    np.testing.assert_allclose(peer.coalitions(line), expected, rtol=0, atol=1e-5)
    assert (line["method"]["route"], line["output"]) == (route, measure)


def test_each_route_crosses_the_same_sides(tiny):
    model = tiny(base="roberta")
    native, by_torch = (
        shapwise.Explainer(model, route=route, hold="none")(PAIR) for route in ("native", "torch")
    )
    np.testing.assert_allclose(by_torch.values[0], native.values[0], rtol=0, atol=1e-5)
    assert by_torch.lines[0]["method"]["calls"] == 2**5 + 2**6


def similarity(model, first, second):
    return model.similarity(model.encode(first), model.encode(second)).item()


def test_other_modules_go_through_torch(tiny, tmp_path):
    model = tiny(modules.Pooling(24), modules.LayerNorm(24))
    model.save(str(tmp_path), create_model_card=False)
    for given in (model, tmp_path):
        [line] = shapwise.Explainer(given, baseline="delete")(PAIR).lines
        assert line["method"]["route"] == "torch"
        expected = [similarity(model, PAIR[0], ""), similarity(model, *PAIR)]
        np.testing.assert_allclose([line["base"], line["prediction"]], expected, atol=1e-5)


def test_a_model_with_its_own_code_is_called_on_strings(tiny):
    model = tiny()
    stock = model.encode
    model.encode = lambda texts, **settings: stock(texts, **settings) + 1
    [line] = shapwise.Explainer(model)(PAIR).lines
    assert line["method"]["route"] == "function"
    assert line["prediction"] == pytest.approx(similarity(model, *PAIR), abs=1e-5)


def test_a_model_that_is_trained_on_is_followed(tiny):
    model = tiny()
    explainer = shapwise.Explainer(model)
    before = explainer(PAIR).lines[0]["prediction"]
    with torch.no_grad():
        model[2].linear.bias += 1
    after = explainer(PAIR).lines[0]["prediction"]
    assert after == pytest.approx(similarity(model, *PAIR), abs=1e-5)
    assert after != pytest.approx(before, abs=1e-3)


@pytest.mark.parametrize("normalizes", [False, True])
@pytest.mark.parametrize("kind", ["strings", "numbers", "torch", "multi-label"])
def test_setfit_models(tiny, kind, normalizes):
    from setfit import SetFitHead, SetFitModel
    from sklearn.multiclass import OneVsRestClassifier

    body, names = tiny(), ["up", "down", "flat"]
    rows = body.encode(TEXTS, normalize_embeddings=normalizes)
    numbers = [names.index(label) for label in LABELS]
    head = {
        "strings": lambda: LogisticRegression().fit(rows, LABELS),
        "numbers": lambda: LogisticRegression().fit(rows, numbers),
        "torch": lambda: SetFitHead(12, 3, device="cpu"),
        "multi-label": lambda: OneVsRestClassifier(LogisticRegression()).fit(
            rows, np.eye(3, dtype=int)[numbers]
        ),
    }[kind]()
    strategy = "one-vs-rest" if kind == "multi-label" else None
    model = SetFitModel(body, head, strategy, normalizes, labels=names)
    result = shapwise.Explainer(model, target="all")("great film")
    none, first, second, both = model.predict_proba(
        ["", "great", "film", "great film"], as_numpy=True
    )
    assert [line["output"] for line in result.lines] == (
        sorted(names) if kind == "strings" else names
    )
    np.testing.assert_allclose(result.predictions.ravel(), both, rtol=0, atol=1e-5)
    assert result.lines[0]["method"]["route"] == "native"
    deleted = shapwise.Explainer(model, target="all", baseline="delete")("great film")
    np.testing.assert_allclose(deleted.values[0][0], (first - none + both - second) / 2, atol=1e-5)


def test_a_saved_setfit_model_runs_with_its_head_saved_beside_it(tiny, tmp_path):
    from setfit import SetFitModel

    body = tiny()
    head = LogisticRegression().fit(body.encode(TEXTS, normalize_embeddings=True), LABELS)
    model = SetFitModel(body, head, normalize_embeddings=True)
    model.save_pretrained(tmp_path)
    shapwise.save_model(head, tmp_path / "head.safetensors")
    with pytest.raises(ValueError, match=r"SetFit model.*pickle"):
        shapwise.Explainer(tmp_path)
    found = shapwise.Explainer(tmp_path, head=tmp_path / "head.safetensors").predict(TEXTS)
    np.testing.assert_allclose(found, model.predict_proba(TEXTS, as_numpy=True), atol=1e-5)
