"""Exact tree values on Census: speed from Python, set-up included, and the command's memory."""

import pickle
from collections.abc import Callable
from pathlib import Path
from typing import Any

import lightgbm
import numpy as np
import pandas as pd
import shap
import xgboost
from sklearn.ensemble import RandomForestClassifier
from woodelf import WoodelfExplainer

import shapwise
from bench.harness import Bench, Timing, peak_megabytes

ROWS = 30_000
LARGE_BACKGROUND = 300_000


def census(bench: Bench) -> tuple[pd.DataFrame, pd.Series]:
    """Categories become codes, which every peer takes."""
    table = pd.read_csv(bench.data("tabular/census/train.csv"), nrows=ROWS)
    target = table.pop("income") == ">50K"
    for name in table.select_dtypes(exclude="number"):
        table[name] = table[name].astype("category").cat.codes
    return table.astype(float), target


def trained(bench: Bench, name: str, model: Any, x: pd.DataFrame, y: pd.Series) -> Any:
    """Fits the model, or reads this benchmark's own earlier fit."""
    path = bench.cache / f"census-{name}.pickle"
    if not path.exists():
        path.write_bytes(pickle.dumps(model.fit(x, y)))
    return pickle.loads(path.read_bytes())


def ours(bench: Bench, model: Any, x: pd.DataFrame, background: Any = None) -> Callable[[], Any]:
    options: dict[str, Any] = {"threads": bench.threads, "progress": False}
    return lambda: shapwise.Explainer(model, background, **options)(x).values


def race_share(bench: Bench, own: Callable[[], Any], peer: Callable[[], Any], rows: int) -> Any:
    """Our time for all rows, and the peer's for `rows` of them, scaled up."""
    own_time, peer_time = bench.race(own, peer)
    return own_time, peer_time.scaled(ROWS / rows)


def race_xgboost(bench: Bench, model: Any, x: pd.DataFrame) -> None:
    booster, rows = model.get_booster(), 3000
    booster.set_param({"nthread": bench.threads})

    def theirs() -> Any:
        return booster.predict(xgboost.DMatrix(x[:rows]), pred_contribs=True)

    own, peer = race_share(bench, ours(bench, model, x), theirs, rows)
    work = f"XGBoost, 200 trees of depth 6, {ROWS:,} rows"
    bench.speedup(work, own, f"its pred_contribs (timed on {rows:,} rows)", peer, 10)


def race_lightgbm(bench: Bench, model: Any, x: pd.DataFrame) -> None:
    rows = 500

    def theirs() -> Any:
        return model.booster_.predict(x[:rows], pred_contrib=True, num_threads=bench.threads)

    own, peer = race_share(bench, ours(bench, model, x), theirs, rows)
    work = f"LightGBM, 200 trees of 63 leaves, {ROWS:,} rows"
    bench.speedup(work, own, f"its pred_contrib (timed on {rows} rows)", peer, 30)


def race_forest(bench: Bench, model: Any, x: pd.DataFrame) -> None:
    """shap has one thread, so we get one too. Its set-up is counted once, not scaled."""
    rows, share = 3000, 8
    ready = shap.TreeExplainer(model)
    own, set_up, explaining = bench.race(
        lambda: shapwise.Explainer(model, threads=1, progress=False)(x[:rows]).values,
        lambda: shap.TreeExplainer(model),
        lambda: ready.shap_values(x[:share], check_additivity=False),
    )
    scaled = explaining.scaled(rows / share).seconds
    peer = Timing(tuple(a + b for a, b in zip(set_up.seconds, scaled, strict=True)))
    work = f"scikit-learn forest, 100 full-depth trees, {rows:,} rows, one thread"
    bench.speedup(work, own, f"shap (timed on {share} rows)", peer, 100)


def race_woodelf(bench: Bench, model: Any, x: pd.DataFrame, background: Any) -> None:
    """Woodelf has one thread, so we get one too."""
    own, peer = bench.race(
        lambda: shapwise.Explainer(model, background, threads=1, progress=False)(x).values,
        lambda: WoodelfExplainer(model, background).shap_values(x, verbose=False),
    )
    kind = "path-dependent" if background is None else f"{len(background):,} background rows"
    bench.speedup(f"The XGBoost model, {kind}, one thread", own, "Woodelf", peer, 4)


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


def explain_command(bench: Bench, model: Any, name: str) -> list[object]:
    path = bench.cache / f"census-{name}.safetensors"
    shapwise.save_model(model, path)
    return [bench.build / "shapwise", "explain", "--threads", bench.threads, "--model", path]


def measure_streaming(bench: Bench, model: Any, x: pd.DataFrame) -> None:
    command = explain_command(bench, model, "xgboost")
    few, many = (
        peak_megabytes([*command, "--input", table_file(bench, x, n)]) for n in (100_000, 1_000_000)
    )
    work = f"The command's memory: 1,000,000 rows ({many:.0f} MB) over 100,000 ({few:.0f} MB)"
    bench.at_most(work, many / few, 1.2, "x")


def measure_large_background(bench: Bench, model: Any, x: pd.DataFrame) -> None:
    """The model counts as its file's size, and the background as 8 bytes a cell."""
    command = explain_command(bench, model, "small-forest")
    inputs = Path(str(command[-1])).stat().st_size + LARGE_BACKGROUND * x.shape[1] * 8
    command += ["--background", table_file(bench, x, LARGE_BACKGROUND)]
    peak = peak_megabytes([*command, "--input", table_file(bench, x, 100)])
    work = f"Memory: {len(model)} full-depth trees against {LARGE_BACKGROUND:,} background rows"
    bench.at_most(work, peak, 2 * inputs / 1e6 + 500, " MB")


def run(bench: Bench) -> None:
    x, y = census(bench)
    jobs = {"n_jobs": bench.threads, "random_state": 0}
    models = {
        "xgboost": xgboost.XGBClassifier(n_estimators=200, max_depth=6, **jobs),
        "lightgbm": lightgbm.LGBMClassifier(n_estimators=200, num_leaves=63, verbose=-1, **jobs),
        "forest": RandomForestClassifier(100, **jobs),
        "small-forest": RandomForestClassifier(8, **jobs),
    }
    models = {name: trained(bench, name, model, x, y) for name, model in models.items()}
    race_xgboost(bench, models["xgboost"], x)
    race_lightgbm(bench, models["lightgbm"], x)
    race_forest(bench, models["forest"], x)
    for background in (None, x):
        race_woodelf(bench, models["xgboost"], x, background)
    measure_streaming(bench, models["xgboost"], x)
    measure_large_background(bench, models["small-forest"], x)
