"""DeBERTa, ModernBERT, MPNet and ELECTRA: coalitions a second against ONNX Runtime, and the default
explanation against shap's.
"""

import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import shap
import torch
import transformers

import shapwise
from bench import texts
from bench.encoder import draw_coalitions
from bench.family_models import classifier
from bench.harness import Bench
from bench.native_encoder import run_encoder
from bench.onnx_peer import OnnxClassifier, fastest_classifier

FAMILIES = ("DeBERTa", "ModernBERT", "MPNet", "ELECTRA")
LENGTHS = (24, 128)
OUR_TOKENS = 3072
PEER_TOKENS = 768  # its time is proportional to the count, so it gets a share of the coalitions
SHAP_CALLS = 50  # the same, for a share of its default's calls


def ids_of(folder: Path, n_tokens: int) -> np.ndarray:
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    text = texts.text_of(2 * n_tokens)
    return np.array(tokenizer(text, truncation=True, max_length=n_tokens)["input_ids"])


def compare_coalitions(
    bench: Bench, family: str, precision: str, peer: OnnxClassifier, sentence: np.ndarray
) -> None:
    folder, n_tokens = classifier(family, bench.cache), len(sentence)
    present = draw_coalitions(OUR_TOKENS // n_tokens, n_tokens)
    ids = np.tile(sentence, (len(present), 1))
    shared = slice(max(PEER_TOKENS // n_tokens // peer.batch_size, 1) * peer.batch_size)
    logits = {}

    def ours() -> float:
        answer = run_encoder(bench, folder, precision, ids, present)
        logits["ours"] = answer["logits"][shared]
        return float(answer["seconds"]) / len(ids)

    def theirs() -> float:
        start = time.perf_counter()
        logits["theirs"] = peer(ids[shared], present[shared].astype(np.int64))
        return (time.perf_counter() - start) / len(ids[shared])

    peer(ids[: peer.batch_size], np.ones_like(ids[: peer.batch_size]))  # allocates its buffers
    our_time, their_time = bench.race_reported(ours, theirs)
    if precision == "f32":
        np.testing.assert_allclose(logits["ours"], logits["theirs"], rtol=0, atol=1e-3)
    work = f"A coalition: {family}, {n_tokens} tokens, pad, {precision}"
    bench.speedup(work, our_time, str(peer), their_time, target=2)


def compare_with_onnx(bench: Bench, family: str, precision: str) -> None:
    """The peer's graph, and its tokens a batch, are chosen at the first length."""
    folder = classifier(family, bench.cache)
    sentences = [ids_of(folder, n_tokens) for n_tokens in LENGTHS]
    best = fastest_classifier(bench, folder, sentences[0], precision, texts.BATCH_TOKENS[:2])
    for sentence in sentences:
        peer = replace(best, batch_size=round(best.batch_size * LENGTHS[0] / len(sentence)))
        compare_coalitions(bench, family, precision, peer, sentence)


def calls_of_shap(masker: shap.maskers.Text, **options: int) -> int:
    """How many texts it scores for the sentence. They all have one length."""
    scored: list[str] = []

    def count(masked: np.ndarray) -> np.ndarray:
        scored.extend(masked)
        return np.random.default_rng(len(scored)).random(len(masked))

    shap.Explainer(count, masker)([texts.SENTENCE], silent=True, **options)
    return len(scored)


def compare_with_shap(bench: Bench, family: str) -> None:
    """Both have their model loaded, and have explained a word before."""
    folder = str(classifier(family, bench.cache))
    theirs = shap.Explainer(transformers.pipeline("text-classification", folder, top_k=None))
    ours = shapwise.Explainer(folder, threads=bench.threads)
    theirs(["warm"], silent=True)
    ours("warm")
    ran = []
    our_time, their_time = bench.race(
        lambda: ran.append(ours(texts.SENTENCE)[0].method["precision"]),
        lambda: theirs([texts.SENTENCE], silent=True, max_evals=SHAP_CALLS),
    )
    calls, timed = calls_of_shap(theirs.masker), calls_of_shap(theirs.masker, max_evals=SHAP_CALLS)
    peer = f"shap's default ({timed} of its {calls} calls timed)"
    work = f"{family}, the default explanation of a sentence, which took {ran[0]}"
    bench.speedup(work, our_time, peer, their_time.scaled(calls / timed), target=15)


def run(bench: Bench) -> None:
    torch.set_num_threads(bench.threads)
    for family in FAMILIES:
        for precision in ("f32", "int8"):
            compare_with_onnx(bench, family, precision)
        compare_with_shap(bench, family)
