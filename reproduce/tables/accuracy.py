"""Tables 1 and 2, and Figure 3: each route against enumeration on the surrogate."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import r2_score

from reproduce.figures import Figure, Floats, mean_of
from reproduce.study import Lab, Summary
from reproduce.tables.data import SEED
from reproduce.tables.routes import Route, Training, Workshop, as_route

RESAMPLES = 500
SURROGATE_CALLS_A_SECOND = 50_000  # of the paper's preset
PAPER_ROWS_A_SECOND = 15  # of its training: some 200 epochs of all its networks
DEFAULT_TRAINING_SECONDS = 25


def row_scores(found: Floats, truth: Floats) -> dict[str, Floats]:
    midpoints, half_widths = found - truth
    return {
        "l2_midpoint": np.linalg.norm(midpoints, axis=1),
        "l1_midpoint": np.linalg.norm(midpoints, 1, axis=1),
        "l2_half_width": np.linalg.norm(half_widths, axis=1),
        "l1_half_width": np.linalg.norm(half_widths, 1, axis=1),
        "half_width": found[1].mean(axis=1),
        "excess_half_width": half_widths.mean(axis=1),
    }


def _means(scores: dict[str, Floats]) -> dict[str, Figure]:
    return {name: mean_of(values) for name, values in scores.items()}


def _global_errors(found: Floats, truth: Floats) -> Floats:
    """The L2 error of the mean midpoints: for the rows themselves, then for each resample."""
    misses = found[0] - truth[0]
    picks = np.random.default_rng(SEED).integers(len(misses), size=(RESAMPLES, len(misses)))
    means = np.vstack([misses.mean(axis=0), misses[picks].mean(axis=1)])
    return np.asarray(np.linalg.norm(means, axis=1))


def _bootstrapped(values: Floats, n: int) -> Figure:
    return Figure(float(values[0]), float(values[1:].std(ddof=1)), n)


def _compare(found: Floats, learned: Floats, truth: Floats) -> Summary:
    """A route's scores, and by how much they exceed those of the paper's explainer."""
    own, theirs = row_scores(found, truth), row_scores(learned, truth)
    overall, n = _global_errors(found, truth), found.shape[1]
    excess = _means({name: own[name] - theirs[name] for name in ("l2_midpoint", "l2_half_width")})
    excess["global_error"] = _bootstrapped(overall - _global_errors(learned, truth), n)
    return _means(own) | {
        "global_error": _bootstrapped(overall, n),
        "over_explainer": excess,
        "global_values": found.mean(axis=1).tolist(),
    }


@dataclass(frozen=True)
class Accuracy:
    name: str
    table: str
    rows: int = 100  # that each route explains
    draws: int = 1000  # of Monte Carlo, for each feature
    paper_rows: int | None = None  # for training the paper's preset, in place of all
    epochs: int | None = None
    default_rows: int = 2000  # at most, held out, for judging the default preset

    @property
    def paper(self) -> Training:
        return Training(self.table, "paper", self.paper_rows, self.epochs)

    @property
    def default(self) -> Training:
        return Training(self.table, "default", epochs=self.epochs)

    def trainings(self, lab: Lab) -> dict[object, float]:
        n_rows = len(Workshop(lab, self.table).rows_for(self.paper))
        return {self.paper: n_rows / PAPER_ROWS_A_SECOND, self.default: DEFAULT_TRAINING_SECONDS}

    def estimate(self, lab: Lab) -> dict[object, float]:
        n = Workshop(lab, self.table).split.train.shape[1]
        calls = self.rows * 2 * (2**n + self.draws * n)
        return self.trainings(lab) | {self.name: calls / SURROGATE_CALLS_A_SECOND}

    def _play(self, lab: Lab, name: object, route: Route, rows: pd.DataFrame) -> Floats:
        key = (self, name, list(rows.index))
        return np.array(lab.pieces.piece(key, lambda: route(rows).tolist()))

    def _judge(self, shop: Workshop, training: Training, rows: pd.DataFrame) -> Summary:
        """An explainer, on rows that neither it nor the forest has seen."""
        explainer = shop.explainer(training)
        truth = self._play(shop.lab, training, shop.truth(training), rows)
        bars = shop.explainer(training, interval="learned")(rows)
        covered = ((bars.low <= truth[0]) & (truth[0] <= bars.high)).mean(axis=0)
        return _means(row_scores(as_route(explainer)(rows), truth)) | {
            "norm": mean_of(np.linalg.norm(truth[0], axis=1)),
            "r2": float(r2_score(shop.forest.predict_proba(rows)[:, 1], bars.predictions)),
            "learned_coverage": covered.tolist(),
            "learned_half_widths": ((bars.high - bars.low)[0] / 2).tolist(),
            "training": explainer.info["training"],
            "core_seconds": shop.lab.models.core_seconds[shop.lab.models.path(training)],
        }

    def run(self, lab: Lab) -> Summary:
        shop = Workshop(lab, self.table)
        split = shop.split
        rows = shop.learned_rows(self.paper)[: self.rows]  # as in the authors' code
        routes = {"truth": shop.truth(self.paper), "paper": as_route(shop.explainer(self.paper))}
        routes |= shop.rivals(self.paper, self.draws)
        found = {name: self._play(lab, name, route, rows) for name, route in routes.items()}
        for midpoints, _ in found.values():  # each row is explained for its own label
            midpoints[split.train_labels[rows.index] == 0] *= -1
        scores: dict[str, Any] = {
            name: _compare(values, found["paper"], found["truth"]) for name, values in found.items()
        }
        own_truth = self._play(lab, self.default, shop.truth(self.default), rows)
        default = as_route(shop.explainer(self.default))(rows)
        scores["default"] = _means(row_scores(default, own_truth))
        return {
            "table": self.table,
            "features": list(rows.columns),
            "forest_accuracy": mean_of(shop.forest.predict(split.test) == split.test_labels),
            "routes": scores,
            "held_out": {
                "paper": self._judge(shop, self.paper, split.test[: self.rows]),
                "default": self._judge(shop, self.default, split.test[: self.default_rows]),
            },
        }
