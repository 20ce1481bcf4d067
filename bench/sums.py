"""Isolation forests and wide linear models from Python, with the check against the library on."""

from typing import Any

import numpy as np
import pandas as pd
import shap
from scipy import sparse
from sklearn.ensemble import IsolationForest
from sklearn.linear_model import LogisticRegression

import shapwise
from bench.harness import Bench, Timing
from bench.trees_data import census, check_agreement


def race_isolation(bench: Bench, x: pd.DataFrame, background: Any, share: int) -> None:
    """shap has one thread. Its set-up is counted once, not scaled."""
    model, values = IsolationForest(random_state=0).fit(x), {}
    ready = shap.TreeExplainer(model, background)

    def ours(threads: int) -> Any:
        explainer = lambda: shapwise.Explainer(model, background, threads=threads)  # noqa: E731
        return lambda: values.update(ours=explainer()(x).values)

    alone, together, set_up, explaining = bench.race(
        ours(1),
        ours(bench.threads),
        lambda: shap.TreeExplainer(model, background),
        lambda: values.update(theirs=ready.shap_values(x[:share], check_additivity=False)),
    )
    check_agreement("shap", values["ours"][:share], values["theirs"])
    scaled = explaining.scaled(len(x) / share).seconds
    peer = Timing(tuple(a + b for a, b in zip(set_up.seconds, scaled, strict=True)))
    kind = "path-dependent" if background is None else f"{len(background)} background rows"
    work = f"Isolation forest, 100 trees, {len(x):,} rows, {kind}"
    bench.speedup(work, together, f"shap (timed on {share:,} rows)", peer, 100)
    bench.note("The same on one thread", f"{peer.median / alone.median:.3g}x: {alone}")


def time_wide_linear(bench: Bench, n_rows: int = 10_000, n_columns: int = 50_000) -> None:
    random = np.random.default_rng(0)
    x = sparse.random(n_rows, n_columns, density=0.001, format="csr", rng=random)
    model, rows, values = LogisticRegression().fit(x, np.arange(n_rows) % 2), x[:500], {}
    means = np.asarray(x.mean(axis=0)).ravel(), None
    own, peer = bench.race(
        lambda: values.update(
            ours=shapwise.Explainer(model, x, threads=bench.threads)(rows).values
        ),
        lambda: values.update(theirs=shap.LinearExplainer(model, means).shap_values(rows)),
    )
    check_agreement("shap", values["ours"], values["theirs"])
    work = f"Logistic, {n_columns:,} sparse columns, 500 rows against {n_rows:,}"
    bench.note(work, f"{own}; shap, given the means: {peer}")


def run(bench: Bench) -> None:
    x, _ = census(bench)
    race_isolation(bench, x, None, 1000)
    race_isolation(bench, x, x[:100], 1000)
    time_wide_linear(bench)
