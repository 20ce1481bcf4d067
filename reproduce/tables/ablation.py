"""Which of the differences between the paper and its authors' code decide the explainers' error."""

from dataclasses import asdict, dataclass
from functools import partial

import numpy as np
import torch

from reproduce.figures import Floats, mean_of
from reproduce.study import Lab, Summary
from reproduce.tables.accuracy import PAPER_ROWS_A_SECOND, row_scores
from reproduce.tables.authors_explainer import Learner, Recipe, all_masks, exact_values
from reproduce.tables.data import SEED
from reproduce.tables.routes import Training, Workshop
from reproduce.tables.surrogate import Surrogate

LEARNED_SHARE = 0.8  # of the forest's training rows; the others validate
SECONDS_A_RUN = 30


def _as_intervals(lower: Floats, upper: Floats) -> Floats:
    return np.array([(lower + upper) / 2, abs(upper - lower) / 2])


@dataclass(frozen=True)
class Ablation:
    trainings: tuple[Training, ...]  # their surrogates are the games
    recipes: tuple[Recipe, ...]
    rows: int = 100  # that are scored, of those learned from and of the new ones
    name: str = "ablation"

    def estimate(self, lab: Lab) -> dict[object, float]:
        parts: dict[object, float] = {
            each: len(Workshop(lab, each.table).rows_for(each)) / PAPER_ROWS_A_SECOND
            for each in self.trainings
        }
        return parts | {self.name: SECONDS_A_RUN * len(self.trainings) * len(self.recipes)}

    def _run_one(self, shop: Workshop, training: Training, recipe: Recipe) -> Summary:
        surrogate, n_train = Surrogate(shop.train(training)), len(shop.split.train)
        cells = np.vstack([shop.split.train, shop.split.test[: self.rows]])
        masks = all_masks(cells.shape[1]).astype(bool)
        worths = np.array([surrogate.bounds(row, masks) for row in cells])
        games = np.moveaxis(worths - worths[:, :1], 2, 0)
        n_learned = int(LEARNED_SHARE * n_train)
        torch.manual_seed(SEED)
        learners = [Learner(recipe, surrogate.inputs(cells), gains) for gains in games]
        epochs = [each.fit(n_learned, slice(n_learned, n_train)) for each in learners]
        found = [each.values(slice(None))[..., 1].detach().numpy() for each in learners]
        scores = row_scores(_as_intervals(*found), _as_intervals(*map(exact_values, games)))
        return {
            "table": training.table,
            "recipe": asdict(recipe),
            "epochs": epochs,
            "live_units": [each.live_units() for each in learners],
            "learned": {name: mean_of(each[: self.rows]) for name, each in scores.items()},
            "new": {name: mean_of(each[n_train:]) for name, each in scores.items()},
        }

    def run(self, lab: Lab) -> Summary:
        torch.set_num_threads(1)  # batches of 8 gain nothing from more
        torch.set_flush_denormal(True)  # the moments of dead units decay for ever
        runs = []
        for training in self.trainings:
            run_one = partial(self._run_one, Workshop(lab, training.table), training)
            runs += [
                lab.pieces.piece((training, recipe, self.rows), partial(run_one, recipe))
                for recipe in self.recipes
            ]
        return {"runs": runs}
