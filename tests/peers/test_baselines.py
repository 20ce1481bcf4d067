"""Logits under each baseline, through the command, against transformers on real models."""

import json
import subprocess
from functools import cached_property

import numpy as np
import pytest
import torch
from transformers import AutoModelForMaskedLM, AutoModelForSequenceClassification, AutoTokenizer

from bench import family_models
from bench.harness import checkpoint

# Each classifier, with the language model that the command should pick for it.
MODELS = {
    "distilbert/distilbert-base-uncased-finetuned-sst-2-english": (
        "distilbert/distilbert-base-uncased"
    ),
    "cross-encoder/nli-MiniLM2-L6-H768": "FacebookAI/roberta-base",
    "cross-encoder/ms-marco-MiniLM-L6-v2": "google-bert/bert-base-uncased",
    "cross-encoder/ms-marco-electra-base": "google-bert/bert-base-uncased",
    "DeBERTa": None,
    "ModernBERT": family_models.BODIES["ModernBERT"],
    "MPNet": None,
}
SINGLE = {"text": "The plot is unsubtle but the cast never gives up"}
PAIR = {"text": "The plot is unsubtle but fun", "text_pair": "Here the cast never gives up"}
PLAYERS = ["is unsubtle", "never"]
DONOR = "a quiet and heartwarming portrait of one stubborn father"


class Peer:
    def __init__(self, name, cache):
        self.language_name = MODELS[name]
        self.row = PAIR if name.startswith(("cross-encoder", "DeBERTa")) else SINGLE
        self.name = name if "/" in name else family_models.classifier(name, cache)
        self.folder = checkpoint(name) if "/" in name else self.name
        self.tokenizer = AutoTokenizer.from_pretrained(self.folder)
        self.model = AutoModelForSequenceClassification.from_pretrained(self.folder)

    def encode(self, row):
        return self.tokenizer(*row.values(), return_tensors="pt")

    def logits(self, inputs):
        with torch.no_grad():
            return self.model(**inputs).logits[0].numpy()

    def tokens_of(self, players):
        """Which of the row's tokens belong to these players."""
        encoded = self.encode(self.row)
        hidden = torch.zeros_like(encoded["input_ids"], dtype=torch.bool)
        for player in players:
            for side, text in enumerate(self.row.values()):
                start = text.find(player)
                for at in range(start, start + len(player)) if start >= 0 else ():
                    token = encoded.char_to_token(at, sequence_index=side)
                    if token is not None:
                        hidden[0, token] = True
        return hidden

    def pad(self, absent):
        return {**self.encode(self.row), "attention_mask": (~self.tokens_of(absent)).long()}

    def delete(self, absent):
        kept = ~self.tokens_of(absent)
        return {key: value[kept][None] for key, value in self.encode(self.row).items()}

    def mask(self, absent):
        inputs = self.encode(self.row)
        inputs["input_ids"][self.tokens_of(absent)] = self.tokenizer.mask_token_id
        return inputs

    def random(self, absent):
        row, donor = {}, DONOR.split()
        for key, text in self.row.items():
            words = text.split()
            gone = {word for player in absent if player in text for word in player.split()}
            row[key] = " ".join(donor[i] if w in gone else w for i, w in enumerate(words))
        return self.encode(row)

    def conditional(self, absent):
        inputs, masked = self.mask(absent), self.tokens_of(absent)
        if absent:
            with torch.no_grad():
                logits = self.language_model(**inputs).logits[masked]
            logits[:, self.tokenizer.all_special_ids] = -torch.inf
            inputs["input_ids"][masked] = logits.argmax(dim=1)
        return inputs

    @cached_property
    def language_model(self):
        return AutoModelForMaskedLM.from_pretrained(checkpoint(self.language_name))


@pytest.fixture(scope="module", params=MODELS)
def peer(request, build):
    return Peer(request.param, build / "bench-cache")


def records(build, command, peer, row, *options):
    arguments = [build / "shapwise", command, "--model", peer.name, "--input", "-", *options]
    output = subprocess.check_output(
        [*arguments, "--input-format", "jsonl"], input=json.dumps(row), text=True
    )
    return [json.loads(line) for line in output.splitlines()]


def coalitions(record):
    """Two players' values and their interaction give back all four scores of their game."""
    base, half = record["base"], record["pairs"][0]["value"] / 2
    first, second = (base + feature["value"] - half for feature in record["features"])
    return [base, first, second, record["prediction"]]


def test_whole_texts(build, peer):
    [record] = records(build, "predict", peer, peer.row, "--activation", "none")
    expected = peer.logits(peer.encode(peer.row))
    np.testing.assert_allclose(list(record["outputs"].values()), expected, rtol=0, atol=1e-4)


def test_a_text_past_every_window_and_bucket(build, peer):
    row = {"text": "It was the best of films, it was the worst of films. " * 20}
    row |= {"text_pair": "It is good."} if "text_pair" in peer.row else {}
    [record] = records(build, "predict", peer, row, "--activation", "none")
    expected = peer.logits(peer.encode(row))
    np.testing.assert_allclose(list(record["outputs"].values()), expected, rtol=0, atol=1e-4)


@pytest.mark.parametrize("baseline", ["pad", "delete", "mask", "random", "conditional"])
def test_coalitions(build, peer, baseline, tmp_path):
    if baseline == "conditional" and not peer.language_name:
        pytest.skip("no known language model has this vocabulary")
    (tmp_path / "donor.txt").write_text(DONOR + "\n")
    needs = {"random": ["--corpus", tmp_path / "donor.txt"], "conditional": ["--candidates", "1"]}
    options = ["--baseline", baseline, "--scale", "raw", "--target", "all", "--hold", "none"]
    row = {**peer.row, "words": PLAYERS}
    found = records(build, "interactions", peer, row, *options, *needs.get(baseline, []))

    absences = [PLAYERS, PLAYERS[1:], PLAYERS[:1], []]
    expected = np.transpose([peer.logits(getattr(peer, baseline)(gone)) for gone in absences])
    np.testing.assert_allclose([coalitions(r) for r in found], expected, rtol=0, atol=1e-4)
    if baseline == "conditional":
        assert found[0]["method"]["language_model"] == peer.language_name
