"""Coalitions a second: against ONNX Runtime and OpenVINO, and against the processor's limit."""

import itertools
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from bench import openvino_peer, texts
from bench.harness import Bench, checkpoint
from bench.native_encoder import processor_limit, run_encoder
from bench.onnx_peer import fastest_classifier, graphs

TOKENS_A_RUN = {"DistilBERT": 9216, "BERT-base": 4608}  # some seconds of work
PEER_SHARE = 3  # its time is proportional to the count, so it gets a third of the coalitions
TARGETS = {("pad", "f32"): 2.5, ("pad", "int8"): 5, ("random", "f32"): 1.3, ("random", "int8"): 1.3}
PAD_TARGET_WITH_VNNI = 4
SHARES_OF_LIMIT = {"f32": 75, "int8": 80}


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


def quantised_for_openvino(bench: Bench, folder: Path) -> Path:
    exported = graphs(bench, folder, "f32")[0]
    path, sample = exported.with_name("openvino-int8.xml"), exported.with_name("sample.npz")
    if not path.exists():
        present = draw_coalitions(64, 24).astype(np.int64)
        np.savez(
            sample, input_ids=np.tile(texts.ids_of(24), (len(present), 1)), attention_mask=present
        )
        python = bench.build / "nncf/bin/python"
        subprocess.run(
            [python, "-P", openvino_peer.__file__, exported, sample, path],
            check=True,
            capture_output=True,
        )
    return path


def fastest_peers(bench: Bench, folder: Path, ids: np.ndarray, precision: str) -> list[Any]:
    peers = [fastest_classifier(bench, folder, ids, precision)]
    if precision == "int8":
        path = quantised_for_openvino(bench, folder)
        settings = itertools.product(texts.BATCH_TOKENS[:2], {1, bench.threads})
        classifiers = (
            openvino_peer.OpenVinoClassifier(
                path, (tokens // len(ids), len(ids)), streams, bench.threads
            )
            for tokens, streams in settings
        )
        peers.append(texts.fastest(classifiers, ids))
    return peers


def compare(bench: Bench, name: str, folder: Path, n_tokens: int, precision: str) -> None:
    count, sentence = TOKENS_A_RUN[name] // n_tokens, texts.ids_of(n_tokens)
    present, ids = draw_coalitions(count, n_tokens), np.tile(sentence, (count, 1))
    replaced = np.where(present, ids, draw_donors(count, n_tokens))[: count // 2]
    inputs = {"pad": (ids, present), "random": (replaced, np.ones_like(replaced))}
    peers = fastest_peers(bench, folder, sentence, precision)
    answers: dict[str, dict[str, Any]] = {}

    def ours(baseline: str) -> Callable[[], float]:
        def seconds_a_coalition() -> float:
            answer = answers[baseline] = run_encoder(bench, folder, precision, *inputs[baseline])
            return float(answer["seconds"]) / len(answer["logits"])

        return seconds_a_coalition

    def theirs(peer: Any) -> Callable[[], float]:
        """An attention mask saves it nothing, so this one time serves both baselines."""
        rows = np.arange(max(count // PEER_SHARE // peer.batch_size, 1) * peer.batch_size) % count

        def seconds_a_coalition() -> float:
            start = time.perf_counter()
            answers[str(peer)] = {"logits": peer(ids[rows], present[rows].astype(np.int64))[:count]}
            return (time.perf_counter() - start) / len(rows)

        return seconds_a_coalition

    pad, random, *their_times, limit = bench.race_reported(
        ours("pad"), ours("random"), *map(theirs, peers), lambda: processor_limit(bench, precision)
    )
    shared = slice(min(len(answer["logits"]) for answer in answers.values()))
    logits = {name: answers[name]["logits"][shared] for name in ("pad", *map(str, peers))}
    if precision == "f32":
        np.testing.assert_allclose(*logits.values(), rtol=0, atol=1e-3)

    engine = answers["pad"]["kernels"]
    ranked = sorted(zip(their_times, map(str, peers), strict=True), key=lambda own: own[0].median)
    for baseline, our_time in zip(inputs, (pad, random), strict=True):
        work = f"A coalition: {name}, {n_tokens} tokens, {baseline}, {precision}"
        target = TARGETS[baseline, precision]
        target = min(target, PAD_TARGET_WITH_VNNI) if "vnni" in engine else target
        bench.speedup(work, our_time, ranked[0][1], ranked[0][0], target)
    for their_time, peer in ranked[1:]:
        bench.note(f"The slower peer, {peer}", str(their_time))

    speed, most = answers["pad"]["operations"] / count / pad.median, max(limit.seconds)
    work = f"Under pad ({engine}): {speed / 1e9:.0f} of the limit's {most / 1e9:.0f} GOPS"
    bench.at_least(work, round(100 * speed / most), SHARES_OF_LIMIT[precision], "%")
    if precision == "int8":
        exact = run_encoder(bench, folder, "f32", ids[shared], present[shared])["logits"]
        errors = (f"{np.abs(own - exact).mean():.3f} ({who})" for who, own in logits.items())
        bench.note("The logits' mean distance from f32", ", ".join(errors))


def compare_products(bench: Bench) -> None:
    command = [bench.build / "bin/bench_products", str(bench.threads)]
    speed, limit = bench.race_reported(
        lambda: float(subprocess.check_output(command)), lambda: processor_limit(bench, "int8")
    )
    most = max(limit.seconds)
    work = f"BERT's int8 products alone: {speed.median / 1e9:.0f} of {most / 1e9:.0f} GOPS"
    bench.at_least(work, round(100 * speed.median / most), SHARES_OF_LIMIT["int8"], "%")


def run(bench: Bench) -> None:
    models = {"DistilBERT": checkpoint(texts.MODEL), "BERT-base": texts.bert_base(bench)}
    for precision, name, n_tokens in itertools.product(("f32", "int8"), models, (24, 128)):
        compare(bench, name, models[name], n_tokens, precision)
    compare_products(bench)
