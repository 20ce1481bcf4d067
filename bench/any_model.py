"""A model known only by its predictions: the time to reach the error of shap's default."""

import warnings
from collections.abc import Callable

import numpy as np
import pandas as pd
import shap
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import scale

import shapwise
from bench.harness import Bench

Floats = NDArray[np.float64]

TABLES = ["tabular/census/train.csv", "tabular/wdbc.csv"]
TRAINING_ROWS, BACKGROUND_ROWS, EXPLAINED_ROWS = 3000, 100, 10
SEEDS = range(3)
BUDGETS = range(2000, 50001, 1000)
# Enumerates 14 features with every background row. At 30, it only samples far more.
REFERENCE_BUDGET = 1_700_000


def fitted(table: pd.DataFrame) -> tuple[MLPClassifier, Floats]:
    """scikit-learn's default network, on standardised columns with categories as codes."""
    columns = [
        cells if pd.api.types.is_numeric_dtype(cells) else pd.factorize(cells)[0]
        for _, cells in table.iloc[:, :-1].items()
    ]
    rows = scale(np.column_stack(columns).astype(float))
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return MLPClassifier(random_state=0).fit(rows, table.iloc[:, -1]), rows


def mean_error(explain: Callable[[int], Floats], truth: Floats) -> float:
    """The L2 distance from the truth over its norm, averaged over rows and seeds."""
    distances = [np.linalg.norm(explain(seed) - truth, axis=1) for seed in SEEDS]
    return float(np.mean(distances / np.linalg.norm(truth, axis=1)))


def compare(bench: Bench, model: MLPClassifier, background: Floats, rows: Floats) -> None:
    def ours(seed: int, **options: int) -> Floats:
        explainer = shapwise.Explainer(
            model, background, seed=seed, threads=bench.threads, progress=False, **options
        )
        return np.asarray(explainer(rows).values)

    def theirs(seed: int) -> Floats:
        explainer = shap.Explainer(model.predict_proba, background, seed=seed)
        return np.asarray(explainer(rows, silent=True).values[..., 1])

    work = f"MLP, {rows.shape[1]} features, {len(rows)} rows"
    truth = ours(len(SEEDS), budget=REFERENCE_BUDGET)
    aim = mean_error(theirs, truth)  # this also compiles shap's loops
    for budget in BUDGETS:
        error = mean_error(lambda seed, budget=budget: ours(seed, budget=budget), truth)
        if error <= aim:
            break
    bench.at_most(f"{work}: error at {budget} calls a row, against shap's default", error, aim)
    matched, default, peer = bench.race(
        lambda: ours(0, budget=budget), lambda: ours(0), lambda: theirs(0)
    )
    bench.speedup(f"{work}: time to that error", matched, "shap", peer, 5)
    bench.note(f"{work}: our default", f"error {mean_error(ours, truth):.3g} in {default}")


def run(bench: Bench) -> None:
    for name in TABLES:
        model, rows = fitted(pd.read_csv(bench.data(name), nrows=TRAINING_ROWS))
        rows = np.random.default_rng(0).permutation(rows)
        compare(bench, model, rows[:BACKGROUND_ROWS], rows[-EXPLAINED_ROWS:])
