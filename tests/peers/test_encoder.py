"""The encoder's logits against transformers', on real checkpoints."""

import json
import math
import subprocess

import numpy as np
import pytest
import torch
from transformers import AutoModelForMaskedLM, AutoModelForSequenceClassification, AutoTokenizer

TEXTS = [
    ("The plot is fun but confusing, and the cast never quite makes you care how it ends.",),
    ("",),
    ("A man naps in a café 😀.", "Somebody is asleep."),
    ("RoBERTa does not count a <pad> that the text spells out, nor <pad> two.",),
]
LONGEST = ("It was the best of films, it was the worst of films. " * 50,)


def tokens_of(encoding):
    ids = encoding["input_ids"][0].tolist()
    types = encoding.get("token_type_ids", torch.zeros(1, len(ids), dtype=int))[0].tolist()
    return list(zip(ids, range(len(ids)), types, strict=True))


def run_encoder(build, folder, precision, **request):
    answer = subprocess.check_output(
        [build / "bin/peers_encoder", folder, "2", precision], input=json.dumps(request), text=True
    )
    return np.array(json.loads(answer)["logits"])


def our_logits(build, folder, encodings, **request):
    return run_encoder(build, folder, "f32", sequences=list(map(tokens_of, encodings)), **request)


def their_logits(model, encoding):
    typed = hasattr(model.config, "type_vocab_size")
    inputs = {name: row for name, row in encoding.items() if typed or name != "token_type_ids"}
    with torch.inference_mode():
        return model(**inputs).logits[0].numpy()


def assert_close(ours, theirs):
    print(f"largest difference {np.abs(ours - theirs.ravel()).max():.1e}")
    np.testing.assert_allclose(ours, theirs.ravel(), rtol=0, atol=1e-3)


@pytest.mark.parametrize(
    "name",
    [
        "distilbert/distilbert-base-uncased-finetuned-sst-2-english",
        "cross-encoder/nli-MiniLM2-L6-H768",
        "cross-encoder/ms-marco-MiniLM-L6-v2",
    ],
)
def test_classifier(name, build, checkpoint):
    folder = checkpoint(name)
    tokenizer = AutoTokenizer.from_pretrained(folder)
    model = AutoModelForSequenceClassification.from_pretrained(folder, dtype=torch.float32)
    encodings = [
        tokenizer(*[[side] for side in text], truncation=True, max_length=512, return_tensors="pt")
        for text in [*TEXTS, LONGEST]
    ]

    assert encodings[-1]["input_ids"].shape == (1, 512)
    theirs = np.array([their_logits(model, encoding) for encoding in encodings])
    assert_close(our_logits(build, folder, encodings), theirs)


@pytest.mark.parametrize(
    "name",
    [
        "distilbert/distilbert-base-uncased",
        "google-bert/bert-base-uncased",
        "FacebookAI/roberta-base",
    ],
)
def test_language_model(name, build, checkpoint):
    folder = checkpoint(name)
    tokenizer = AutoTokenizer.from_pretrained(folder)
    model = AutoModelForMaskedLM.from_pretrained(folder, dtype=torch.float32)
    texts = ["The plot is _ but _.", "The plot is fun but _, and the cast is dull."]
    encodings = [
        tokenizer(text.replace("_", tokenizer.mask_token), return_tensors="pt") for text in texts
    ]
    ids = np.concatenate([encoding["input_ids"][0] for encoding in encodings])
    places = np.flatnonzero(ids == tokenizer.mask_token_id).tolist()

    assert len(places) == 3
    theirs = np.concatenate([their_logits(model, encoding) for encoding in encodings])[places]
    assert_close(our_logits(build, folder, encodings, places=places), theirs)


@pytest.mark.parametrize(
    ("name", "texts"),
    [
        (
            "distilbert/distilbert-base-uncased-finetuned-sst-2-english",
            [
                ("Fun, but never quite moving",),
                ("Not as dull as it sounds",),
                ("A warm and funny film.",),
            ],
        ),
        (
            "cross-encoder/nli-MiniLM2-L6-H768",
            [("A man naps", "Somebody is awake"), ("Two dogs run", "Animals are moving")],
        ),
    ],
)
def test_rounding_barely_moves_shapley_values(name, texts, build, checkpoint):
    """Exact values of five spans of each text, for the probability of its predicted label."""
    n = 5
    coalitions = (np.arange(2**n)[:, None] >> np.arange(n) & 1).astype(bool)
    by_size = np.array([1 / (n * math.comb(n - 1, size)) for size in range(n)])
    weights = np.where(coalitions, 1, -1) * by_size[coalitions.sum(1, keepdims=True) - coalitions]
    folder = checkpoint(name)
    tokenizer = AutoTokenizer.from_pretrained(folder)
    sequences = []
    for text in texts:
        tokens = np.array(tokens_of(tokenizer(*[[side] for side in text], return_tensors="pt")))
        special = np.isin(tokens[:, 0], tokenizer.all_special_ids)
        spans = (np.cumsum(~special) - 1) * n // np.sum(~special)
        sequences += [tokens[special | present[spans]].tolist() for present in coalitions]

    def values(precision):
        logits = run_encoder(build, folder, precision, sequences=sequences)
        scores = torch.tensor(logits).reshape(len(texts), 2**n, -1).softmax(2).numpy()
        return np.array([rows[:, rows[-1].argmax()] @ weights for rows in scores])

    exact = values("f32")
    for precision, tolerance in [("bf16", 0.02), ("int8", 0.08)]:
        error = np.linalg.norm(values(precision) - exact) / np.linalg.norm(exact)
        print(f"{precision} moves the values by {error:.1%} of their norm")
        assert 0 < error < tolerance
