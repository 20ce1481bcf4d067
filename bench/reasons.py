"""How often a list of reasons is wrong, if it is called safe and if it is not. Needs no clock."""

import numpy as np

import shapwise
from bench.harness import Bench
from bench.parquet import model_file
from bench.trees_data import census

ROWS, BACKGROUND, SEEDS = 250, 20, 2
BUDGETS = (512, 4096)


def run(bench: Bench) -> None:
    """The truth is the exact tree values; the sampler sees the same model as a black box."""
    table = census(bench)[0]
    rows, background = table[-ROWS:], table[:BACKGROUND]
    model = model_file(bench, 30, 6)
    exact = shapwise.Explainer(model, background, threads=bench.threads)(rows)
    for budget in BUDGETS:
        safe, wrong = [], []
        for seed in range(SEEDS):
            options = {"estimator": "permutation", "budget": budget, "seed": seed}
            sampled = shapwise.Explainer(model, background, threads=bench.threads, **options)(rows)
            for count, by in [(1, "magnitude"), (4, "positive"), (4, "negative"), (4, "magnitude")]:
                found, true = (result.reasons(count, by) for result in (sampled, exact))
                names = [frame.filter(like="reason_").fillna("") for frame in (found, true)]
                wrong += (names[0] != names[1]).any(axis=1).tolist()
                safe += (~found["could_change"]).tolist()
        is_safe, is_wrong = np.array(safe), np.array(wrong)
        work = f"Budget {budget}: wrong, of {is_safe.sum()} lists called safe"
        bench.at_most(work, 100 * is_wrong[is_safe].mean(), 5, "%")
        bench.note(f"Of the other {(~is_safe).sum()}", f"{is_wrong[~is_safe].mean():.1%}")
