"""The default explanation of one sentence, against shap's default; and its peak memory."""

import json
import subprocess

import shap
import torch
import transformers

import shapwise
from bench.encoder import MODEL, SENTENCE
from bench.harness import Bench, checkpoint, peak_megabytes

N_ROWS = 500


def compare_with_shap(bench: Bench) -> None:
    """Both have their model loaded, and have explained a short text before."""
    torch.set_num_threads(bench.threads)
    pipeline = transformers.pipeline("text-classification", str(checkpoint(MODEL)), top_k=None)
    theirs = shap.Explainer(pipeline)
    ours = shapwise.Explainer(MODEL, threads=bench.threads)
    theirs(["a warm start"], silent=True)
    ours("a warm start")
    our_time, their_time = bench.race(
        lambda: ours(SENTENCE), lambda: theirs([SENTENCE], silent=True)
    )
    work = "DistilBERT, the default explanation of 24 tokens"
    bench.speedup(work, our_time, "shap's default", their_time, target=6)


def measure_memory(bench: Bench) -> None:
    command, model = bench.build / "shapwise", ["--model", MODEL, "--threads", str(bench.threads)]
    facts = json.loads(subprocess.check_output([command, "info", *model]))
    limit = 1.5 * 4 * facts["parameters"] / 1e6 + 200

    n_words = len(SENTENCE.replace(",", " ,").replace(".", " .").split())
    tenfold = ["--text", SENTENCE, "--budget", 10 * 24 * n_words]
    peak = peak_megabytes([command, "explain", *model, *tenfold])
    bench.at_most("Peak memory, at ten times the default budget", peak, limit, " MB")

    rows = bench.cache / "many-rows.txt"
    rows.write_text("".join(f"scene {row}\n" for row in range(N_ROWS)))
    peak = peak_megabytes([command, "explain", *model, "--input", rows])
    bench.at_most(f"Peak memory, over {N_ROWS} short rows", peak, limit, " MB")


def run(bench: Bench) -> None:
    compare_with_shap(bench)
    measure_memory(bench)
