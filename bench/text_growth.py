"""Peak memory against shap's, and how time and memory grow with words, rows and threads."""

import json
import os
import subprocess
import sys
import time

from bench.harness import Bench, checkpoint, peak_megabytes
from bench.texts import MODEL, SENTENCE, text_of

N_ROWS = 50
TENFOLD = ["--budget", 4000, "--precision", "int8"]

# It stops after two batches of calls, so the figure is at most that of its default.
SHAP = """
import sys, shap, transformers
pipeline = transformers.pipeline("text-classification", sys.argv[1], top_k=None)
shap.Explainer(pipeline)([sys.argv[2]], max_evals=20, silent=True)
"""


def explain_command(bench: Bench, threads: int) -> list[object]:
    return [bench.build / "shapwise", "explain", "--model", MODEL, "--threads", threads]


def measure(bench: Bench, work: str, command: list[object]) -> float:
    """Once, since the longest takes minutes. Gives the peak."""
    start = time.perf_counter()
    peak = peak_megabytes(command)
    bench.note(f"The command: {work}", f"{time.perf_counter() - start:.3g} s, {peak:.0f} MB")
    return peak


def measure_growth(bench: Bench) -> None:
    usual, cores = explain_command(bench, bench.threads), len(os.sched_getaffinity(0))
    commands = {
        "24 tokens": [*usual, "--text", SENTENCE],
        "240 tokens": [*usual, "--text", text_of(240)],
        "24 tokens, 4,000 calls in int8": [*usual, *TENFOLD, "--text", SENTENCE],
    }
    for n_rows in (N_ROWS, 10 * N_ROWS):
        rows = bench.cache / f"texts-{n_rows}.txt"
        rows.write_text("".join(f"dull scene {row}\n" for row in range(n_rows)))
        commands[f"{n_rows} rows of three words, exact in f32"] = [*usual, "--input", rows]
    for threads in sorted({1, 10 * bench.threads} - {bench.threads}):
        work = f"24 tokens, --threads {threads} on {cores} cores"
        commands[work] = [*explain_command(bench, threads), "--text", SENTENCE]
    peak = max(measure(bench, work, command) for work, command in commands.items())

    info = subprocess.check_output([bench.build / "shapwise", "info", "--model", MODEL])
    limit = 1.5 * 4 * json.loads(info)["parameters"] / 1e6 + 200
    bench.at_most("The largest of those peaks", peak, limit, " MB")


def compare_memory(bench: Bench) -> None:
    text = text_of(512)
    ours = measure(bench, "512 tokens", [*explain_command(bench, bench.threads), "--text", text])
    theirs = peak_megabytes([sys.executable, "-c", SHAP, checkpoint(MODEL), text])
    work = f"Peak memory at 512 tokens: {ours:.0f} MB over shap's {theirs:.0f} MB"
    bench.at_most(work, ours / theirs, 1 / 3, "x")


def run(bench: Bench) -> None:
    measure_growth(bench)
    compare_memory(bench)
