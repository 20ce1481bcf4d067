"""How time and memory grow with a text that is read in windows."""

import json
import subprocess
import time

from bench.harness import Bench, peak_megabytes
from bench.reviews import long_reviews
from bench.texts import MODEL

SHORT, LONG = 1250, 5000  # words


def measure(bench: Bench, words: list[str]) -> tuple[float, float]:
    """The command's seconds, loading included, and its peak."""
    options = ["--model", MODEL, "--threads", bench.threads, "--windows", "mean"]
    start = time.perf_counter()
    peak = peak_megabytes(
        [bench.build / "shapwise", "explain", *options, "--text", " ".join(words)]
    )
    seconds = time.perf_counter() - start
    bench.note(f"{len(words):,} words by windows, once", f"{seconds:.3g} s, {peak:.0f} MB")
    return seconds, peak


def run(bench: Bench) -> None:
    words = " ".join(long_reviews(bench)).split()
    (short, _), (long, peak) = measure(bench, words[:SHORT]), measure(bench, words[:LONG])
    bench.at_most(f"The time of {LONG / SHORT:g} times the words", long / short, LONG / SHORT, "x")
    info = json.loads(subprocess.check_output([bench.build / "shapwise", "info", "--model", MODEL]))
    limit = 1.5 * 4 * info["parameters"] / 1e6 + 200
    bench.at_most(f"The peak at {LONG:,} words", peak, limit, " MB")
