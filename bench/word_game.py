"""A text's game under `pad`, for the peers' estimators.

Their errors do not depend on who computes the game, so our encoder does, and remembers each worth.
`torch_seconds_a_call` gives what a call would cost them.
"""

import hashlib
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from bench import texts
from bench.harness import Bench, checkpoint
from bench.native_encoder import run_encoder
from bench.texts import BATCH_TOKENS

MOST_WORDS_ENUMERATED = 13


class WordGame:
    def __init__(self, bench: Bench, reference: dict[str, Any]) -> None:
        self.bench, self.n_words = bench, len(reference["words"])
        self.label = reference["output"]
        # The longer games would take a quarter of an hour in f32.
        self.precision = "f32" if self.enumerated else "int8"
        self.ids, self.owners = _tokens_and_owners(reference["text"], reference["words"])
        name = hashlib.sha256(f"{self.precision} {reference['text']}".encode()).hexdigest()[:16]
        self.store = bench.cache / f"game-{name}.npz"
        self.worths: dict[bytes, float] = {}
        if self.store.exists():
            with np.load(self.store) as stored:
                masks = map(np.ndarray.tobytes, stored["masks"])
                self.worths = dict(zip(masks, stored["worths"], strict=True))
        if self.enumerated:
            self(np.arange(2**self.n_words)[:, None] >> np.arange(self.n_words) & 1)

    @property
    def enumerated(self) -> bool:
        return self.n_words <= MOST_WORDS_ENUMERATED

    def attended(self, masks: np.ndarray) -> np.ndarray:
        return np.pad(masks[:, self.owners], [(0, 0), (1, 1)], constant_values=True)

    def __call__(self, coalitions: np.ndarray) -> np.ndarray:
        masks = np.atleast_2d(coalitions).astype(bool)
        new = {mask.tobytes(): mask for mask in masks if mask.tobytes() not in self.worths}
        if new:
            self.worths.update(zip(new, self._score(np.array(list(new.values()))), strict=True))
            known = np.frombuffer(b"".join(self.worths), bool).reshape(-1, self.n_words)
            np.savez(self.store, masks=known, worths=list(self.worths.values()))
        return np.array([self.worths[mask.tobytes()] for mask in masks])

    def _score(self, masks: np.ndarray) -> np.ndarray:
        ids, folder = np.tile(self.ids, (len(masks), 1)), checkpoint(texts.MODEL)
        answer = run_encoder(self.bench, folder, self.precision, ids, self.attended(masks))
        odds = np.exp(answer["logits"])
        probabilities: np.ndarray = odds[:, self.label] / odds.sum(axis=1)
        return probabilities


def _tokens_and_owners(text: str, words: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """The token ids, and the word of each token between the special two."""
    encoded, ends = texts.load_tokenizer().encode(text), [0]
    for word in words:
        ends.append(text.index(word, ends[-1]) + len(word))
    starts = [start for start, _ in encoded.offsets[1:-1]]
    return np.array(encoded.ids), np.searchsorted(ends[1:], starts, side="right")


def torch_seconds_a_call(bench: Bench, game: WordGame) -> Callable[[], float]:
    """A timer of the game on PyTorch, at its fastest batch size."""
    import torch
    from transformers import AutoModelForSequenceClassification

    torch.set_num_threads(bench.threads)
    model = AutoModelForSequenceClassification.from_pretrained(checkpoint(texts.MODEL))

    def seconds_a_call(batch_tokens: int) -> float:
        size, n_batches = batch_tokens // len(game.ids), BATCH_TOKENS[-1] // batch_tokens
        masks = np.random.default_rng(0).random((size, game.n_words)) < 0.5
        ids, attended = torch.tensor(game.ids).repeat(size, 1), torch.tensor(game.attended(masks))
        start = time.perf_counter()
        with torch.inference_mode():
            for _ in range(n_batches):
                model(ids, attention_mask=attended).logits.softmax(dim=1)
        return (time.perf_counter() - start) / (size * n_batches)

    seconds_a_call(BATCH_TOKENS[-1])
    fastest = min(BATCH_TOKENS, key=seconds_a_call)
    return lambda: seconds_a_call(fastest)
