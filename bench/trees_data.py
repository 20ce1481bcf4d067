"""Census, and the tree models that the benchmarks explain."""

import pickle
from pathlib import Path
from typing import Any

import lightgbm
import numpy as np
import pandas as pd
import xgboost
from sklearn.ensemble import RandomForestClassifier

import shapwise
from bench.harness import Bench

ROWS = 30_000
MODELS = {
    "xgboost": xgboost.XGBClassifier(n_estimators=200, max_depth=6),
    "xgboost-2000": xgboost.XGBClassifier(n_estimators=2000, max_depth=6, learning_rate=0.03),
    "lightgbm": lightgbm.LGBMClassifier(n_estimators=200, num_leaves=63, verbose=-1),
    "forest": RandomForestClassifier(100),
    "small-forest": RandomForestClassifier(8),
}


def census(bench: Bench) -> tuple[pd.DataFrame, pd.Series]:
    """Categories become codes, which every peer takes."""
    table = pd.read_csv(bench.data("tabular/census/train.csv"), nrows=ROWS)
    target = table.pop("income") == ">50K"
    for name in table.select_dtypes(exclude="number"):
        table[name] = table[name].astype("category").cat.codes
    return table.astype(float), target


def trained(bench: Bench, name: str) -> Any:
    """Fits the model, or reads this benchmark's own earlier fit."""
    path = bench.cache / f"census-{name}.pickle"
    if not path.exists():
        model = MODELS[name].set_params(n_jobs=bench.threads, random_state=0)
        path.write_bytes(pickle.dumps(model.fit(*census(bench))))
    return pickle.loads(path.read_bytes())


def table_file(bench: Bench, x: pd.DataFrame, n_rows: int) -> Path:
    """Rows drawn from Census. Two columns are drawn apart, so that hardly any row repeats."""
    path = bench.cache / f"census-{n_rows}.csv"
    if not path.exists():
        random = np.random.default_rng(0)
        drawn = x.sample(n_rows, replace=True, random_state=random)
        for name in ("age", "fnlwgt"):
            drawn[name] = random.choice(x[name], n_rows)
        drawn.astype(int).to_csv(path, index=False)
    return path


def explain_command(bench: Bench, name: str, threads: int) -> list[object]:
    """Its last word is the model's file."""
    path = bench.cache / f"census-{name}.safetensors"
    shapwise.save_model(trained(bench, name), path)
    return [bench.build / "shapwise", "explain", "--threads", threads, "--model", path]


def check_agreement(peer: str, ours: Any, theirs: Any) -> None:
    """A race counts only if both sides give the same numbers. The peers add in float32."""
    gap = np.abs(ours - theirs).max() / np.abs(ours).max()
    if not gap < 1e-4:
        raise AssertionError(f"{peer} differs from shapwise by {gap:.2g} of the largest value")
