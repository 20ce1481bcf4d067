"""Trained explainers of one table's forest, and the other routes to their interval values."""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import shapwise
from reproduce.figures import Floats
from reproduce.study import Lab
from reproduce.tables.authors_kernel import kernel_shap
from reproduce.tables.data import FILES, SEED, Split, read_split
from reproduce.tables.surrogate import Surrogate

KERNEL_CALLS = 128
FILE = "explainer.safetensors"

# From rows to [2, rows, features]: the positive class's midpoints, and their half-widths.
Route = Callable[[pd.DataFrame], Floats]


@dataclass(frozen=True)
class Training:
    table: str
    preset: str
    rows: int | None = None  # in place of all the forest's training rows; its test rows follow
    epochs: int | None = None  # in place of the preset's
    bounds: bool = True  # otherwise plain FastSHAP, of the forest's mean


def as_route(explainer: shapwise.Explainer) -> Route:
    def route(rows: pd.DataFrame) -> Floats:
        found = explainer(rows)
        return np.array([found.values, (found.high - found.low) / 2])

    return route


def training_order(count: int) -> list[int]:
    """How training shuffles its rows. A model of row numbers sees that, and need not be learned."""
    orders: list[list[int]] = []

    def note(numbers: Floats) -> Floats:
        if len(numbers) < count:
            return numbers[:, 0]
        orders.append(numbers[:count, 0].astype(int).tolist())
        raise InterruptedError

    with contextlib.suppress(InterruptedError):
        shapwise.train(note, np.arange(count, dtype=float)[:, None], preset="paper", seed=SEED)
    return orders[0]


@dataclass
class Workshop:
    lab: Lab
    table: str

    @cached_property
    def split(self) -> Split:
        return read_split(self.lab.data(FILES[self.table]))

    @cached_property
    def forest(self) -> Any:
        return self.split.forest()

    def rows_for(self, training: Training) -> pd.DataFrame:
        split = self.split
        return pd.concat([split.train, split.test])[: training.rows or len(split.train)]

    def train(self, training: Training) -> Path:
        def fill(folder: Path) -> None:
            shapwise.train(
                self.forest if training.bounds else self.forest.predict_proba,
                self.rows_for(training),
                folder / FILE,
                preset=training.preset,
                epochs=training.epochs,
                seed=SEED,
                threads=self.lab.threads,
                resume=True,
            )

        return self.lab.models.folder(training, fill) / FILE

    def explainer(self, training: Training, **options: Any) -> shapwise.Explainer:
        path = self.train(training)
        return shapwise.Explainer(
            explainer=path, target=1, threads=self.lab.threads, progress=False, **options
        )

    def learned_rows(self, training: Training) -> pd.DataFrame:
        """The rows that the networks learned from, and did not hold out."""
        rows, report = self.rows_for(training), self.explainer(training).info["training"]
        held_out = report["calibration_rows"] + report["validation_rows"]
        learned = rows.iloc[np.sort(training_order(len(rows))[held_out:])]
        if not np.allclose(Surrogate(self.train(training)).inputs(learned.to_numpy()).mean(0), 0):
            raise AssertionError("these are not the rows on which the inputs were centred")
        return learned

    def truth(self, training: Training) -> Route:
        budget = 2 ** self.split.train.shape[1]
        return as_route(self.explainer(training, estimator="exact", budget=budget))

    def on_forest(self, forest: Any, budget: int) -> Route:
        """Monte Carlo on the forest's own bounds, with absent cells from the training rows."""
        options: dict[str, Any] = {"estimator": "permutation", "interval": "bounds", "target": 1}
        options |= {"budget": budget, "threads": self.lab.threads, "progress": False}
        return as_route(shapwise.Explainer(forest, self.split.train, **options))

    def authors_kernel(self, training: Training) -> Route:
        surrogate = Surrogate(self.train(training))

        def route(rows: pd.DataFrame) -> Floats:
            random = np.random.default_rng(SEED)
            ends = [kernel_shap(surrogate, row, KERNEL_CALLS, random) for row in rows.to_numpy()]
            lower, upper = np.stack(ends, axis=1)
            return np.array([(lower + upper) / 2, abs(upper - lower) / 2])

        return route

    def rivals(self, training: Training, draws: int) -> dict[str, Route]:
        """The paper's baselines. Monte Carlo makes `draws` calls a feature."""
        budget = draws * self.split.train.shape[1]

        def on_surrogate(estimator: str, calls: int) -> Route:
            return as_route(self.explainer(training, estimator=estimator, budget=calls))

        return {
            "authors-kernel": self.authors_kernel(training),
            "kernel": on_surrogate("kernel", KERNEL_CALLS),
            "unbiased-kernel": on_surrogate("unbiased-kernel", budget),
            "forest-monte-carlo": self.on_forest(self.forest, budget),
            "monte-carlo": on_surrogate("permutation", budget),
        }
