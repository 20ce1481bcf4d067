"""A live CatBoost model's values for Census, against its own ShapValues, set-up included."""

from typing import Any

import catboost
import pandas as pd

import shapwise
from bench.harness import Bench
from bench.trees import race_checked
from bench.trees_data import ROWS, census

WORK = f"CatBoost, 500 trees of depth 6, {ROWS:,} rows"


def trained(bench: Bench, name: str, x: pd.DataFrame, y: pd.Series) -> Any:
    path = bench.cache / f"census-catboost-{name}.cbm"
    if not path.exists():
        model = catboost.CatBoostClassifier(
            500, depth=6, thread_count=bench.threads, verbose=0, allow_writing_files=False
        )
        model.fit(x, y, cat_features=list(x.select_dtypes("category"))).save_model(path)
    return catboost.CatBoostClassifier().load_model(path)


def race(bench: Bench, name: str, x: pd.DataFrame, y: pd.Series) -> None:
    model = trained(bench, name, x, y)

    def ours() -> Any:
        return shapwise.Explainer(model, threads=bench.threads)(x).values

    def theirs() -> Any:
        pool = catboost.Pool(x, cat_features=model.get_cat_feature_indices())
        return model.get_feature_importance(pool, type="ShapValues", thread_count=bench.threads)

    own, peer = race_checked(bench, ours, "CatBoost", theirs)
    bench.speedup(f"{WORK}, with {name}", own, "its ShapValues", peer, 10)


def run(bench: Bench) -> None:
    numbers, y = census(bench)
    table = pd.read_csv(bench.data("tabular/census/train.csv"), nrows=ROWS)[list(numbers)]
    labels = table.select_dtypes(exclude="number").fillna("?").astype("category")
    race(bench, "numbers", numbers, y)
    race(bench, "categories", table.assign(**labels), y)
