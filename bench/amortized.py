"""Training and serving Interval FastSHAP on Census, against PyTorch."""

import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from sklearn.ensemble import RandomForestClassifier

import shapwise
from bench.amortized_peer import BATCH, PaperTrainer, Server
from bench.harness import Bench, Timing
from reproduce.tables.data import FILES, read_split

STEPS = 288  # of each network; 2,800 rows give our driver as many
DRIVER_ROWS = 2800
FEWEST_EPOCHS = 21  # the paper's schedule cannot stop sooner
SINGLE_ROWS = 1000


class Study(NamedTuple):
    forest: RandomForestClassifier
    train: pd.DataFrame
    test: pd.DataFrame


def torch_trainer(study: Study) -> PaperTrainer:
    rows = study.train[:DRIVER_ROWS]
    votes = np.array([tree.predict_proba(rows.to_numpy())[:, 1] for tree in study.forest])
    half = 1.984 * votes.std(0, ddof=1) / np.sqrt(len(votes))
    ends = np.clip(votes.mean(0) + np.array([half, -half]), 0, 1).T
    return PaperTrainer(
        torch.tensor(((rows - rows.mean()) / rows.std()).to_numpy(), dtype=torch.float32),
        torch.tensor(np.stack([1 - ends, ends], -1), dtype=torch.float32),
    )


def race_paper_steps(bench: Bench, study: Study, output: Path) -> Timing:
    """Returns PyTorch's time for a step of the surrogate and one of the explainers."""
    model, rows = bench.cache / "amortized-forest.safetensors", bench.cache / "amortized-rows.csv"
    shapwise.save_model(study.forest, model)
    study.train[:DRIVER_ROWS].to_csv(rows, index=False)
    driver = [bench.build / "bin/bench_amortized_steps", model, rows, str(bench.threads), output]

    def ours() -> float:
        return sum(map(float, subprocess.check_output(driver).split()))

    def theirs() -> float:
        trainer = torch_trainer(study)
        return trainer.surrogate_step_seconds(STEPS) + trainer.explainer_step_seconds(STEPS)

    mine, peer = bench.race_reported(ours, theirs)
    work = f"Paper preset: a step of the surrogate and one of both explainers (mean of {STEPS})"
    bench.speedup(work, mine, "PyTorch", peer, 3)
    return peer


def train_once(bench: Bench, model: object, study: Study, output: Path) -> Timing:
    start = time.perf_counter()
    shapwise.train(model, study.train, output, threads=bench.threads)
    return Timing((time.perf_counter() - start,))


def one_by_one(explain: Callable[[object], object], cells: np.ndarray) -> Callable[[], None]:
    def run_all() -> None:
        for row in cells[:SINGLE_ROWS, None]:
            explain(row)

    return run_all


def serving(bench: Bench, path: Path, **options: object) -> Callable[[object], object]:
    explainer = shapwise.Explainer(explainer=path, threads=bench.threads, **options)
    return lambda cells: explainer(cells).values


def race_serving(bench: Bench, cells: np.ndarray, networks: str, path: Path) -> None:
    """GELU, a single operation in PyTorch, stands in for our smooth activation."""
    activation = torch.nn.ReLU if networks == "paper" else torch.nn.GELU
    both = serving(bench, path), Server(path, activation)
    torch.set_num_threads(1)  # its best for one row
    singles = bench.race(*(one_by_one(f, cells) for f in both))
    mine, peer = (timing.scaled(1 / SINGLE_ROWS) for timing in singles)
    bench.speedup(f"One row, {networks} networks on both sides", mine, "PyTorch", peer, 5)
    torch.set_num_threads(bench.threads)
    mine, peer = bench.race(*(lambda f=f: f(cells) for f in both))
    bench.speedup(
        f"{len(cells):,} rows, {networks} networks on both sides", mine, "PyTorch", peer, 1
    )


def price_intervals(bench: Bench, study: Study, bounds: Path, bounds_training: Timing) -> None:
    """As a function, the forest has no members, and gets plain FastSHAP."""
    plain, cells = bench.cache / "amortized-plain.safetensors", study.test.to_numpy()
    plain_training = train_once(bench, study.forest.predict_proba, study, plain)
    bench.note("Training with bounds, and plain", f"{bounds_training} and {plain_training}")
    servers = serving(bench, plain, interval="none"), serving(bench, plain), serving(bench, bounds)
    bare, *others = bench.race(*(lambda f=f: f(cells) for f in servers))
    for kind, timing in zip(["learned", "bounds"], others, strict=True):
        ratio = timing.median / bare.median
        bench.note(
            f"Serving `{kind}`, over plain FastSHAP", f"{ratio:.2f}x: {timing} against {bare}"
        )


def run(bench: Bench) -> None:
    torch.set_num_threads(bench.threads)
    split = read_split(bench.data(FILES["Census"]))
    study = Study(split.forest(), split.train, split.test)
    paper, default = (bench.cache / f"amortized-{n}.safetensors" for n in ("paper", "default"))
    step = race_paper_steps(bench, study, paper)
    training = train_once(bench, study.forest, study, default)
    steps = FEWEST_EPOCHS * 0.8 * len(study.train) / BATCH
    peer = f"PyTorch's steps, scaled to the paper's fewest epochs ({FEWEST_EPOCHS})"
    bench.speedup("Default preset: all of training, once", training, peer, step.scaled(steps), 4)
    race_serving(bench, study.test.to_numpy(), "default", default)
    race_serving(bench, study.test.to_numpy(), "paper", paper)
    price_intervals(bench, study, default, training)
