"""Reranking, zero-shot labels, entities and answers, against transformers: real models by name,
and tiny live objects on each route."""

import pickle

import numpy as np
import pytest
import torch
import transformers as hf

import shapwise
from tests.peers.task_peers import BASELINES, DONOR, PEERS
from tests.peers.tiny_texts import ENDS, saved, tiny_model, tiny_tokenizer

TEXT = "the actor Wolfgang lives in Berlin and never sleeps"
PAIR = {"text": "Who lives in Berlin", "text_pair": TEXT}
PLAYERS = ["the actor", "never"]
CASED, UNCASED = "google-bert/bert-base-cased", "google-bert/bert-base-uncased"
REAL = {
    "reranking": ("cross-encoder/ms-marco-MiniLM-L6-v2", UNCASED, {"activation": "none"}, PAIR),
    "zero-shot": (
        "cross-encoder/nli-MiniLM2-L6-H768",
        "FacebookAI/roberta-base",
        {"label": ["film", "world politics"]},
        {"text": TEXT},
    ),
    "entities": ("dslim/bert-base-NER", CASED, {}, {"text": TEXT, "span": "Wolfgang"}),
    "answers": ("distilbert-base-cased-distilled-squad", CASED, {}, PAIR | {"span": "Wolfgang"}),
}
NLI = {"id2label": {0: "entailment", 1: "neutral", 2: "contradiction"}}
NLI["label2id"] = {name: k for k, name in NLI["id2label"].items()}
TAGS = {"id2label": dict(enumerate(["O", "B-PER", "I-PER", "B-LOC", "S-LOC"]))}
LABELS = {"candidate_labels": ["fun", "a dull film"], "hypothesis_template": "the plot is {}."}
TINY = ["the films was not great, but fun", "The plots. é dull", "zebra"]


@pytest.fixture(scope="module", params=REAL)
def real(request, checkpoint):
    name, language_model, options, row = REAL[request.param]
    peer = PEERS[request.param](checkpoint(name), row, options, PLAYERS, checkpoint(language_model))
    return name, language_model, peer


@pytest.mark.parametrize("baseline", BASELINES)
def test_real_models_under_each_baseline(real, baseline):
    name, language_model, peer = real
    needs = {
        "random": {"corpus": [DONOR]},
        "conditional": {"language_model": language_model, "candidates": 1},
    }
    options = {"target": "all", **peer.options, **needs.get(baseline, {})}
    result = shapwise.Explainer(name, baseline=baseline, **options).interactions(
        peer.row | {"words": PLAYERS}
    )
    for line, expected in zip(result.lines, peer.game(baseline), strict=True):
        base, half = line["base"], line["pairs"][0]["value"] / 2
        found = [base, *(base + one["value"] - half for one in line["features"])]
        np.testing.assert_allclose([*found, line["prediction"]], expected, rtol=0, atol=1e-4)
        assert line["method"]["route"] == "native"


def entities_of(result):
    return [
        (line["output"], line["span"]["start"], line["span"]["end"], line["prediction"])
        for line in result.lines
        if "span" in line
    ]


def assert_same_entities(result, answers):
    expected = [
        (one["entity_group"], one["start"], one["end"], pytest.approx(one["score"], abs=1e-4))
        for answer in answers
        for one in answer
    ]
    assert entities_of(result) == expected
    assert expected


def test_the_real_pipeline_of_entities(checkpoint):
    pipeline = hf.pipeline("ner", checkpoint(REAL["entities"][0]))
    texts = ["Zbigniew O'Neill left São Paulo.", "it rains"]
    for aggregation in ("simple", "average"):
        explainer = shapwise.Explainer(REAL["entities"][0], aggregation=aggregation)
        assert_same_entities(explainer(texts), pipeline(texts, aggregation_strategy=aggregation))


@pytest.mark.parametrize("route", ["native", "torch"])
@pytest.mark.parametrize("aggregation", ["simple", "first", "average", "max"])
def test_live_pipelines_of_entities(route, aggregation):
    model = tiny_model(auto=hf.AutoModelForTokenClassification, **TAGS)
    pipeline = hf.pipeline(
        "ner", model, tokenizer=tiny_tokenizer(), aggregation_strategy=aggregation
    )
    result = shapwise.Explainer(pipeline, route=route)(TINY)
    assert_same_entities(result, pipeline(TINY))
    assert result.lines[0]["method"]["aggregation"] == aggregation


@pytest.mark.filterwarnings("ignore:Tokenizer does not support real words")
@pytest.mark.parametrize("route", ["native", "torch"])
def test_words_of_a_tokenizer_that_does_not_mark_them(route, checkpoints):
    tokenizer = hf.AutoTokenizer.from_pretrained(checkpoints / "roberta")
    model = tiny_model("roberta", hf.AutoModelForTokenClassification, **TAGS)
    model.resize_token_embeddings(len(tokenizer), mean_resizing=False).weight.data.normal_()
    pipeline = hf.pipeline("ner", model, tokenizer=tokenizer, aggregation_strategy="first")
    assert_same_entities(shapwise.Explainer(pipeline, route=route)(TINY), pipeline(TINY))


def scores_by_label(pipeline, text, **settings):
    answer = pipeline(text, **settings)
    scores = dict(zip(answer["labels"], answer["scores"], strict=True))
    return [scores[label] for label in settings.get("candidate_labels", LABELS["candidate_labels"])]


@pytest.mark.parametrize("route", ["native", "torch"])
@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize("settings", [{}, {"multi_label": True}, {"candidate_labels": ["fun"]}])
def test_live_zero_shot_pipelines_cut_only_the_premise(route, side, settings):
    tokenizer = tiny_tokenizer(model_max_length=16, truncation_side=side)
    pipeline = hf.pipeline(
        "zero-shot-classification", tiny_model(**NLI), tokenizer=tokenizer, **LABELS | settings
    )
    explainer = shapwise.Explainer(pipeline, route=route, target="all")
    for text in ("fun", TINY[0], TINY[0] * 3):
        expected = scores_by_label(pipeline, text, **settings)
        np.testing.assert_allclose(explainer(text).predictions.ravel(), expected, atol=1e-5)


def test_bart_goes_through_torch(tmp_path):
    sizes = {"d_model": 16, "encoder_ffn_dim": 16, "decoder_ffn_dim": 16, "init_std": 0.3}
    sizes |= {f"{p}_{k}": 2 for p in ("encoder", "decoder") for k in ("layers", "attention_heads")}
    torch.manual_seed(0)
    config = hf.BartConfig(vocab_size=24, pad_token_id=0, **sizes, **NLI, **ENDS)
    model = hf.BartForSequenceClassification(config).eval()
    tokenizer = tiny_tokenizer(model_input_names=["input_ids", "attention_mask"])
    pipeline = hf.pipeline("zero-shot-classification", model, tokenizer=tokenizer, **LABELS)
    options = {"labels": LABELS["candidate_labels"], "template": LABELS["hypothesis_template"]}
    for given in (saved(tmp_path, model, tokenizer), pipeline):
        result = shapwise.Explainer(given, target="all", **options)("great films")
        expected = np.array([scores_by_label(pipeline, t) for t in (" ", "great", "films")])
        whole = scores_by_label(pipeline, "great films")
        first = (expected[1] - expected[0] + whole - expected[2]) / 2
        np.testing.assert_allclose(result.values[0][0], first, atol=1e-5)
        assert result.lines[0]["method"]["route"] == "torch"


@pytest.mark.parametrize("baseline", ["pad", "delete", "mask"])
@pytest.mark.parametrize(
    ("auto", "settings", "options", "row"),
    [
        (hf.AutoModelForQuestionAnswering, {}, {}, ("the plot", TINY[0])),
        (hf.AutoModelForTokenClassification, TAGS, {"span": "not great"}, TINY[0]),
        (hf.AutoModelForSequenceClassification, NLI, {"labels": ["fun", "dull"]}, TINY[1]),
    ],
)
def test_both_routes_play_the_same_game(auto, settings, options, row, baseline):
    model = tiny_model(auto=auto, **settings)
    options = {"tokenizer": tiny_tokenizer(), "baseline": baseline, **options}
    native, by_torch = (shapwise.Explainer(model, route=r, **options) for r in ("native", "torch"))
    expected = native(row)
    np.testing.assert_allclose(by_torch(row).values[0], expected.values[0], atol=1e-5)
    assert pickle.loads(pickle.dumps(native))(row).lines == expected.lines


def test_other_families_of_answers_go_through_torch(tmp_path):
    model = tiny_model("albert", hf.AutoModelForQuestionAnswering)
    [line] = shapwise.Explainer(saved(tmp_path, model, tiny_tokenizer()))(
        ("the plot", TINY[0])
    ).lines
    assert (line["method"]["route"], line["method"]["task"]) == ("torch", "answers")


def test_a_pipeline_with_other_scores_is_refused():
    class Halved(hf.TokenClassificationPipeline):
        def postprocess(self, *outputs, **settings):
            found = super().postprocess(*outputs, **settings)
            return [one | {"score": one["score"] / 2} for one in found]

    model = tiny_model(auto=hf.AutoModelForTokenClassification, **TAGS)
    with pytest.raises(ValueError, match="pipeline gives other scores"):
        shapwise.Explainer(Halved(model=model, tokenizer=tiny_tokenizer()))(TINY)


def test_a_live_cross_encoder_holds_its_query(tmp_path):
    from sentence_transformers import CrossEncoder

    live = CrossEncoder(saved(tmp_path / "bare", tiny_model(num_labels=1), tiny_tokenizer()))
    live.save(str(tmp_path / "saved"))
    pair = ("the plot", TINY[0])
    for given in (live, tmp_path / "saved"):
        [line] = shapwise.Explainer(given)(pair).lines
        assert (line["method"]["task"], line["held"]) == ("reranking", "text")
        assert line["prediction"] == pytest.approx(live.predict([pair])[0], abs=1e-5)
        assert line["base"] == pytest.approx(
            shapwise.Explainer(given)(
                {"text": pair[0], "text_pair": pair[1], "words": [pair[1]]}
            ).base_values[0]
        )
