"""Sampled probabilities of boosted models: whole walks, against predicting each step of them."""

import subprocess
from functools import partial

from bench.harness import Bench
from bench.trees_data import census, explain_command

ROWS = 200
MODELS = {
    "xgboost": "XGBoost, 200 trees of depth 6",
    "lightgbm": "LightGBM, 200 trees of 63 leaves",
}


def seconds_to_unit_error(command: list[object]) -> float:
    """Both samplers' variance falls as one over their time."""
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=True)
    seconds, variance = map(float, done.stdout.split())
    return seconds * variance


def run(bench: Bench) -> None:
    x, _ = census(bench)
    x[-ROWS:].to_csv(rows := bench.cache / "probabilities-rows.csv", index=False)
    for name, model in MODELS.items():
        path = explain_command(bench, name, 1)[-1]
        for count in (100, 10_000):
            x[:count].to_csv(
                background := bench.cache / "probabilities-background.csv", index=False
            )
            command = [bench.build / "bin/bench_walks", path, background, rows]
            walks, plain = bench.race_reported(
                partial(seconds_to_unit_error, command),
                partial(seconds_to_unit_error, [*command, "plain"]),
            )
            work = f"Probabilities of {model}, {count:,} background rows, one thread"
            bench.at_least(
                f"{work}: less time to the same error", plain.median / walks.median, 5, "x"
            )
