"""How often an audit's intervals hold a word's true mean, and how many of its flags are false.

The population is one audit's rows, so each word's true mean is known. Corpora are drawn from it.
"""

import json
import random

import pandas as pd

import shapwise
from bench.harness import Bench
from bench.shortcut import planted, tuned

N_TEXTS, SIZES, N_CORPORA = 1000, (100, 1000), 20
FEWEST_IN_POPULATION = 15


def summary_of(bench: Bench, lines: list[str]) -> pd.DataFrame:
    path = bench.cache / "audit-corpus.jsonl"
    path.write_text("\n".join(lines))
    return shapwise.load(path).summary().to_frame().set_index("feature")


def measure(bench: Bench, lines: list[str]) -> None:
    truth, chance, found = summary_of(bench, lines), random.Random(0), []
    for size in SIZES * N_CORPORA:
        drawn = summary_of(bench, chance.choices(lines, k=size))
        true = truth.loc[drawn.index]
        drawn["holds"] = (drawn["low"] <= true["mean"]) & (true["mean"] <= drawn["high"])
        drawn["false"] = drawn["flagged"] & (true["mean"].abs() <= true["margin"])
        found.append(drawn[true["rows"] >= FEWEST_IN_POPULATION].assign(corpus=len(found)))
    words = pd.concat(found)
    for least, most in (2, 4), (5, 14), (15, 49), (50, N_TEXTS):
        holds = words["holds"][words["rows"].between(least, most)]
        work = f"An audit's 95% intervals that hold the mean, from {least} to {most:,} texts"
        bench.note(work, f"{100 * holds.mean():.1f}% of {len(holds):,}")
    counts = words.groupby("corpus")[["false", "flagged"]].sum()
    rate = (counts["false"] / counts["flagged"].clip(lower=1)).mean()
    bench.at_most(f"False among an audit's {counts['flagged'].sum()} flags", 100 * rate, 5, "%")


def run(bench: Bench) -> None:
    texts = [text.sides[0] for text in planted(bench, "test", N_TEXTS)]
    audit = shapwise.Explainer(tuned(bench), threads=bench.threads, progress=False).audit(texts)
    measure(bench, list(map(json.dumps, audit.rows.lines)))
