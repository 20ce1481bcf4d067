"""Exact tree values for many rows of Census, from Python, set-up included."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import shap
import xgboost
from woodelf import WoodelfExplainer

import shapwise
from bench.harness import Bench, Timing
from bench.trees_data import ROWS, census, check_agreement, trained


def ours(model: Any, x: pd.DataFrame, threads: int, background: Any = None) -> Callable[[], Any]:
    options = {"threads": threads, "target": str(model.classes_[1])}
    return lambda: shapwise.Explainer(model, background, **options)(x).values


def race_checked(
    bench: Bench, own: Callable[[], Any], name: str, peer: Callable[[], Any]
) -> tuple[Timing, Timing]:
    """The peer may explain only the first rows. Its time is then scaled up to ours."""
    values: dict[str, Any] = {}
    own_time, peer_time = bench.race(
        lambda: values.update(ours=own()), lambda: values.update(theirs=peer())
    )
    n_rows, n_columns = values["ours"].shape
    theirs = np.asarray(values["theirs"])[:, :n_columns]
    check_agreement(name, values["ours"][: len(theirs)], theirs)
    return own_time, peer_time.scaled(n_rows / len(theirs))


def race_xgboost(bench: Bench, x: pd.DataFrame) -> None:
    model, rows = trained(bench, "xgboost"), 3000
    booster = model.get_booster()
    booster.set_param({"nthread": bench.threads})

    def theirs() -> Any:
        return booster.predict(xgboost.DMatrix(x[:rows]), pred_contribs=True)

    own, peer = race_checked(bench, ours(model, x, bench.threads), "XGBoost", theirs)
    work = f"XGBoost, 200 trees of depth 6, {ROWS:,} rows"
    bench.speedup(work, own, f"its pred_contribs (timed on {rows:,} rows)", peer, 25)


def race_xgboost_file(bench: Bench, x: pd.DataFrame) -> None:
    """Our time includes reading the file, and the peer's does not."""
    path, rows = bench.cache / "census-xgboost.ubj", 3000
    trained(bench, "xgboost").save_model(path)
    booster, cells = xgboost.Booster({"nthread": bench.threads}, model_file=path), x.to_numpy()

    def own() -> Any:
        return shapwise.Explainer(path, threads=bench.threads)(cells).values

    def theirs() -> Any:
        return booster.predict(xgboost.DMatrix(x[:rows]), pred_contribs=True)

    mine, peer = race_checked(bench, own, "XGBoost", theirs)
    work = f"The file of that model, {ROWS:,} rows"
    bench.speedup(work, mine, f"its pred_contribs (timed on {rows:,} rows)", peer, 120)


def race_lightgbm(bench: Bench, x: pd.DataFrame) -> None:
    model, rows = trained(bench, "lightgbm"), 500

    def theirs() -> Any:
        return model.booster_.predict(x[:rows], pred_contrib=True, num_threads=bench.threads)

    own, peer = race_checked(bench, ours(model, x, bench.threads), "LightGBM", theirs)
    work = f"LightGBM, 200 trees of 63 leaves, {ROWS:,} rows"
    bench.speedup(work, own, f"its pred_contrib (timed on {rows} rows)", peer, 30)


def race_forest(bench: Bench, x: pd.DataFrame) -> None:
    """shap has one thread, so we get one too. Its set-up is counted once, not scaled."""
    model, rows, share = trained(bench, "forest"), 3000, 4
    ready = shap.TreeExplainer(model)
    own, set_up, explaining = bench.race(
        ours(model, x[:rows], 1),
        lambda: shap.TreeExplainer(model),
        lambda: ready.shap_values(x[:share], check_additivity=False),
    )
    scaled = explaining.scaled(rows / share).seconds
    peer = Timing(tuple(a + b for a, b in zip(set_up.seconds, scaled, strict=True)))
    work = f"scikit-learn forest, 100 full-depth trees, {rows:,} rows, one thread"
    bench.speedup(work, own, f"shap (timed on {share} rows)", peer, 100)


def race_woodelf(bench: Bench, x: pd.DataFrame, background: Any) -> None:
    """Woodelf has one thread, so we get one too."""
    model = trained(bench, "xgboost")

    def theirs() -> Any:
        return WoodelfExplainer(model, background).shap_values(x, verbose=False)

    own, peer = race_checked(bench, ours(model, x, 1, background), "Woodelf", theirs)
    kind = "path-dependent" if background is None else f"{len(background):,} background rows"
    bench.speedup(f"The XGBoost model, {kind}, one thread", own, "Woodelf", peer, 10)


def run(bench: Bench) -> None:
    x, _ = census(bench)
    race_xgboost(bench, x)
    race_xgboost_file(bench, x)
    race_lightgbm(bench, x)
    race_forest(bench, x)
    for background in (None, x):
        race_woodelf(bench, x, background)
