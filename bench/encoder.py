"""The encoder alone: one sentence's coalitions under the `pad` baseline, against ONNX Runtime."""

import json
import subprocess
import time
from typing import Any

import numpy as np
from tokenizers import BertWordPieceTokenizer

from bench.harness import Bench, checkpoint
from bench.onnx_peer import fastest_classifier

MODEL = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
SENTENCE = (
    "The plot is fun but confusing, and the cast never quite makes you care how it will all "
    "end now."
)
N_TOKENS = 24
N_COALITIONS = 384


def draw_coalitions() -> np.ndarray:
    """Which tokens are present. As in the estimators, each coalition comes with its complement."""
    random = np.random.default_rng(0)
    n_players = N_TOKENS - 2
    drawn: dict[bytes, np.ndarray] = {}
    while len(drawn) < N_COALITIONS:
        present = random.permutation(n_players) < random.integers(1, n_players)
        drawn |= {mask.tobytes(): mask for mask in (present, ~present)}
    return np.pad(list(drawn.values()), [(0, 0), (1, 1)], constant_values=True)


def run_encoder(bench: Bench, ids: np.ndarray, coalitions: np.ndarray) -> dict[str, Any]:
    sequences = [[[int(ids[i]), int(i), 0] for i in np.flatnonzero(row)] for row in coalitions]
    command = [bench.build / "bin/peers_encoder", checkpoint(MODEL), str(bench.threads)]
    request = json.dumps({"sequences": sequences})
    answer: dict[str, Any] = json.loads(subprocess.check_output(command, input=request, text=True))
    return answer


def run(bench: Bench) -> None:
    tokenizer = BertWordPieceTokenizer(str(checkpoint(MODEL) / "vocab.txt"))
    ids = np.array(tokenizer.encode(SENTENCE).ids)
    coalitions = draw_coalitions()
    peer = fastest_classifier(bench, MODEL, ids)
    answers, peer_logits, limits = [], [], []

    def ours() -> float:
        answers.append(run_encoder(bench, ids, coalitions))
        limit_command = [bench.build / "bin/bench_limit", str(bench.threads)]
        limits.append(float(subprocess.check_output(limit_command)))
        return float(answers[-1]["seconds"])

    def theirs() -> float:
        start = time.perf_counter()
        peer_logits.append(peer(np.tile(ids, (N_COALITIONS, 1)), coalitions.astype(np.int64)))
        return time.perf_counter() - start

    our_time, their_time = bench.race_reported(ours, theirs)
    answer = answers[0]
    np.testing.assert_allclose(answer["logits"], peer_logits[0].ravel(), rtol=0, atol=1e-3)

    work = f"DistilBERT, {N_COALITIONS} coalitions of {N_TOKENS} tokens"
    bench.speedup(work, our_time, str(peer), their_time, target=2)
    rates = [f"{N_COALITIONS / timing.median:.0f}" for timing in (our_time, their_time)]
    bench.note("The same, in coalitions a second", " against ".join(rates))
    engine = "oneDNN" if answer["onednn"] else "own kernels"
    speed, limit = answer["operations"] / our_time.median, max(limits)
    share = f", {speed / limit:.0%} of the processor's {limit / 1e9:.0f}" if limit else ""
    bench.note(
        f"The encoder's arithmetic ({answer['isa']}, {engine})", f"{speed / 1e9:.0f} GFLOPS{share}"
    )
    bench.note("Loading DistilBERT", f"{np.median([a['load_seconds'] for a in answers]):.2f} s")
