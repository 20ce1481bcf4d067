"""How often the intervals of a row's loss values, of their means, and of drift hold the truth."""

from typing import Any

import numpy as np
import pandas as pd

import shapwise
from bench.harness import Bench
from bench.trees_data import census, trained

N_ENUMERATED, SMALL_BACKGROUND = 60, 20
N_POPULATION, SIZES, N_TABLES = 5000, (100, 1000), 100


def report(bench: Bench, work: str, holds: Any) -> None:
    bench.note(f"95% intervals that hold {work}", f"{100 * np.mean(holds):.1f}% of {len(holds):,}")


def holding(report: Any, truth: pd.Series) -> list[bool]:
    return [f["low"] <= truth[f["name"]] <= f["high"] for f in report[0]["features"]]


def run(bench: Bench) -> None:
    x, y = census(bench)
    model = trained(bench, "xgboost")

    def explainer(**options: Any) -> shapwise.Explainer:
        settings = {"threads": bench.threads, "progress": False, **options}
        return shapwise.Explainer(model, x[-SMALL_BACKGROUND:], **settings)

    rows = x[:N_ENUMERATED], y[:N_ENUMERATED]
    exact = np.array(explainer(estimator="exact", loss=True).loss(*rows).values)
    drawn = [explainer(seed=seed).loss(*rows) for seed in range(3)]
    holds = [(row.low <= exact + 1e-9) & (exact - 1e-9 <= row.high) for row in drawn]
    report(bench, "a row's enumerated loss value", np.ravel([h[exact != 0] for h in holds]))
    error = np.linalg.norm([row.values - exact for row in drawn]) / np.linalg.norm([exact] * 3)
    bench.note("The relative error of a row's loss values", f"{100 * error:.1f}%")

    # Tables are drawn from a population of explained rows, whose means are therefore known.
    chance = np.random.default_rng(0)
    losses = explainer().audit(x[:N_POPULATION], truth=y[:N_POPULATION], loss=True).rows
    values = explainer()(x[:N_POPULATION])
    older = np.flatnonzero(x["age"][:N_POPULATION] > 30)
    means = pd.Series(np.mean(losses.values, 0), x.columns)
    changes = pd.Series(np.mean(values.values[older], 0) - np.mean(values.values, 0), x.columns)
    for size in SIZES:
        of_means, of_changes = [], []
        for _ in range(N_TABLES):
            before, after = chance.choice(N_POPULATION, size), chance.choice(older, size)
            of_means += holding(losses[before].summary(), means)
            drift = shapwise.compare(values[before], values[after], drift=True)
            of_changes += holding(drift, changes)
        report(bench, f"a mean loss value, from {size:,} rows", of_means)
        report(bench, f"a feature's drift, from {size:,} rows each", of_changes)
