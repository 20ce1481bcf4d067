"""Tiny random text models with random tokenizer settings, against their own libraries.

SHAPWISE_DRAWS sets how many are drawn.
"""

import os
import pickle
import random

import numpy as np
import pytest
import torch
import transformers as hf
from sentence_transformers import CrossEncoder

import shapwise
from tests.peers.tiny_texts import (
    ARCHITECTURES,
    PIECES,
    logits_of,
    saved,
    scores_of,
    tiny_model,
    tiny_tokenizer,
)

pytestmark = pytest.mark.filterwarnings("ignore:.* texts were cut")

WORDS = [*PIECES.split()[5:17], "plots", "The", "GREAT", "É", "splendid", "<new>", "[SEP]"]
NATIVE = ["bert", "deberta-v2", "bert", "modernbert", "mpnet", "bert", "electra"]
HEADS = [
    {"num_labels": 1},
    {"num_labels": 3},
    {"num_labels": 2, "problem_type": "regression"},
    {"num_labels": 3, "problem_type": "multi_label_classification"},
]
PIPELINE_SETTINGS = [
    {},
    {"max_length": 7},
    {"truncation": True},
    {"truncation": True, "max_length": 16, "padding": "max_length"},
    {"add_special_tokens": False},
    {"return_token_type_ids": False},
    {"function_to_apply": "none", "top_k": 1},
    {"function_to_apply": "sigmoid", "top_k": None},
]


def draw_tokenizer(draw):
    options = {
        "do_lower_case": False,
        "strip_accents": False,
        "truncation_side": "left",
        "padding_side": "left",
        "model_max_length": 9,
        "model_input_names": ["input_ids", "attention_mask"],
        "extra_special_tokens": ["<new>"],
        "split_special_tokens": True,
    }
    return tiny_tokenizer(**{name: value for name, value in options.items() if draw.random() < 0.3})


def draw_text(draw):
    return " ".join(draw.choices(WORDS, k=draw.randint(1, 9)))


def draw_case(draw, model, tokenizer, folder):
    """What to explain, its options, and the library's own scores of a row."""
    form = draw.choice(["model", "folder", "pipeline", "cross-encoder", "cross-encoder's folder"])
    if form == "pipeline":
        settings = draw.choice(PIPELINE_SETTINGS)
        pipeline = hf.pipeline("text-classification", model, tokenizer=tokenizer, **settings)
        return form, pipeline, {}, lambda row: scores_of(pipeline, row)
    if form == "model":
        model.to(draw.choice([torch.float32] * 3 + [torch.bfloat16] * (model.name == "bert")))
        options = {"tokenizer": tokenizer, "scale": "raw"}
        return form, model, options, lambda row: logits_of(model, tokenizer, row)
    name = saved(folder / "plain", model, tokenizer)
    if form == "folder":
        loaded = hf.AutoTokenizer.from_pretrained(name)
        return form, name, {"scale": "raw"}, lambda row: logits_of(model, loaded, row)
    activation = draw.choice([None, torch.nn.Identity(), torch.nn.Sigmoid(), torch.nn.Tanh()])
    encoder = CrossEncoder(name, activation_fn=activation, max_length=draw.choice([None, 11]))
    given = encoder if form == "cross-encoder" else saved(folder / "own", encoder)
    return form, given, {}, lambda row: encoder.predict([row])[0]


@pytest.mark.parametrize("seed", range(int(os.environ.get("SHAPWISE_DRAWS", "52"))))
def test_predictions_are_the_librarys(seed, tmp_path):
    draw = random.Random(seed)
    kinds = list(ARCHITECTURES) if seed % 2 else NATIVE
    kind = kinds[seed // 2 % len(kinds)]
    model, tokenizer = tiny_model(kind, seed=seed, **draw.choice(HEADS)), draw_tokenizer(draw)
    model.name = kind
    form, given, options, theirs = draw_case(draw, model, tokenizer, tmp_path)
    rows = [(draw_text(draw), draw_text(draw)) for _ in range(4)]
    rows += [] if "cross" in form else [draw_text(draw) for _ in range(4)]
    expected = np.reshape([theirs(row) for row in rows], (len(rows), -1))
    explainer = shapwise.Explainer(given, target="all", unit="sentence", **options)
    np.testing.assert_allclose(explainer.predict(rows), expected, atol=1e-4)
    explained = explainer(rows)
    np.testing.assert_allclose(explained.predictions.reshape(expected.shape), expected, atol=1e-4)
    assert explained[0].method["model_id"]
    alone = pickle.loads(pickle.dumps(explainer))(rows[-1:])[0]
    assert alone.method == explained[len(rows) - 1].method
    np.testing.assert_array_equal(alone.values, explained[len(rows) - 1].values)
