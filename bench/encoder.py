"""Coalitions a second, against ONNX Runtime, and as a share of the processor's limit."""

import itertools
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from bench import texts
from bench.harness import Bench, checkpoint
from bench.native_encoder import processor_limit, run_encoder
from bench.onnx_peer import fastest_classifier

TOKENS_A_RUN = {"DistilBERT": 9216, "BERT-base": 4608}  # some seconds of work
PEER_SHARE = 3  # its time is proportional to the count, so it gets a third of the coalitions
TARGETS = {("pad", "f32"): 2.5, ("pad", "int8"): 3, ("random", "f32"): 1.3, ("random", "int8"): 1.3}


def draw_coalitions(count: int, n_tokens: int) -> np.ndarray:
    """Which tokens are present. Each coalition comes with its complement, so half of them are."""
    random, n_players = np.random.default_rng(0), n_tokens - 2
    drawn: dict[bytes, np.ndarray] = {}
    while len(drawn) < count:
        present = random.permutation(n_players) < random.integers(1, n_players)
        drawn |= {mask.tobytes(): mask for mask in (present, ~present)}
    return np.pad(list(drawn.values()), [(0, 0), (1, 1)], constant_values=True)


def draw_donors(count: int, n_tokens: int) -> np.ndarray:
    corpus = texts.ids_of(1024)[1:-1]
    starts = np.random.default_rng(0).integers(len(corpus) - n_tokens, size=count)
    return corpus[starts[:, None] + np.arange(n_tokens)]


def compare(bench: Bench, name: str, folder: Path, n_tokens: int, precision: str) -> None:
    count, sentence = TOKENS_A_RUN[name] // n_tokens, texts.ids_of(n_tokens)
    present, ids = draw_coalitions(count, n_tokens), np.tile(sentence, (count, 1))
    replaced = np.where(present, ids, draw_donors(count, n_tokens))[: count // 2]
    inputs = {"pad": (ids, present), "random": (replaced, np.ones_like(replaced))}
    peer = fastest_classifier(bench, folder, sentence, precision)
    peer_count = max(count // PEER_SHARE // peer.batch_size, 1) * peer.batch_size
    answers: dict[str, dict[str, Any]] = {}

    def ours(baseline: str) -> Callable[[], float]:
        def seconds_a_coalition() -> float:
            answer = answers[baseline] = run_encoder(bench, folder, precision, *inputs[baseline])
            return float(answer["seconds"]) / len(answer["logits"])

        return seconds_a_coalition

    def theirs() -> float:
        """An attention mask saves it nothing, so this one time serves both baselines."""
        rows = np.arange(peer_count) % count
        start = time.perf_counter()
        answers["peer"] = {"logits": peer(ids[rows], present[rows].astype(np.int64))[:count]}
        return (time.perf_counter() - start) / peer_count

    *our_times, their_time, limit = bench.race_reported(
        ours("pad"), ours("random"), theirs, lambda: processor_limit(bench, precision)
    )
    their_logits = answers["peer"]["logits"]
    our_logits = answers["pad"]["logits"][: len(their_logits)]
    if precision == "f32":
        np.testing.assert_allclose(our_logits, their_logits, rtol=0, atol=1e-3)

    for baseline, our_time in zip(inputs, our_times, strict=True):
        work = f"A coalition: {name}, {n_tokens} tokens, {baseline}, {precision}"
        bench.speedup(work, our_time, str(peer), their_time, TARGETS[baseline, precision])

    answer, most = answers["pad"], max(limit.seconds)
    speed = answer["operations"] / count / our_times[0].median
    engine = answer["kernels"]
    work = f"Under pad ({engine}): {speed / 1e9:.0f} of the limit's {most / 1e9:.0f} GOPS"
    if precision == "f32":
        bench.at_least(work, round(100 * speed / most), 75, "%")
        return
    bench.note(work, f"{speed / most:.0%}")
    shared = slice(len(their_logits))
    exact = run_encoder(bench, folder, "f32", ids[shared], present[shared])["logits"]
    errors = (f"{np.abs(logits - exact).mean():.3f}" for logits in (our_logits, their_logits))
    bench.note("The logits' mean distance from f32", " against ".join(errors))


def run(bench: Bench) -> None:
    models = {"DistilBERT": checkpoint(texts.MODEL), "BERT-base": texts.bert_base(bench)}
    for precision, name, n_tokens in itertools.product(("f32", "int8"), models, (24, 128)):
        compare(bench, name, models[name], n_tokens, precision)
