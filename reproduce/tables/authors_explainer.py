"""The explainers as the authors' code trains them, in PyTorch, so that each setting can be varied.

Nothing here is shared with shapwise's own training. The game is a table of all coalitions.
"""

import copy
import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from reproduce.figures import Floats

BATCH, PATIENCE = 8, 10
COALITIONS, CHECKS = 8, 128  # for a row that is learned from, and one that validates


@dataclass(frozen=True)
class Recipe:
    """The defaults are the authors' code's."""

    width: int = 512
    leaky: bool = True
    epochs: int = 400


def all_masks(n: int) -> Floats:
    """Coalition i holds the features whose bits i has."""
    return np.asarray(np.arange(2**n)[:, None] >> np.arange(n) & 1, float)


def exact_values(gains: Floats) -> Floats:
    """From [rows, coalitions] to [rows, features]."""
    n = round(math.log2(gains.shape[1]))
    masks = all_masks(n)
    others = masks.sum(axis=1, keepdims=True) - masks
    weights = np.array([1 / (n * math.comb(n - 1, size)) for size in range(n)])
    return np.asarray(gains @ ((2 * masks - 1) * weights[others.astype(int)]))


class Learner:
    """An explainer of one bound. Like the authors', it has outputs for both classes."""

    def __init__(self, recipe: Recipe, inputs: Floats, gains: Floats) -> None:
        self.recipe, self.n = recipe, inputs.shape[1]
        self.inputs, self.gains, self.masks = (
            torch.tensor(each, dtype=torch.float32) for each in (inputs, gains, all_masks(self.n))
        )
        sizes = self.masks.sum(1)[1:-1]
        alike = torch.tensor([math.comb(self.n, int(size)) for size in sizes])
        self.chances = 1 / (alike * sizes * (self.n - sizes))
        self.signs = torch.tensor([-1.0, 1.0])
        activation = nn.LeakyReLU if recipe.leaky else nn.ReLU
        self.network = nn.Sequential(
            nn.Linear(self.n, recipe.width),
            activation(),
            nn.Linear(recipe.width, recipe.width),
            activation(),
            nn.Linear(recipe.width, 2 * self.n),
        )

    def _draw(self, rows: slice, count: int) -> tuple[Tensor, Tensor]:
        """Pairs of coalitions for each row: their masks, and both classes' gains."""
        gains = self.gains[rows]
        half = 1 + torch.multinomial(self.chances.expand(len(gains), -1), count // 2, True)
        drawn = torch.cat([half, len(self.masks) - 1 - half], 1)
        return self.masks[drawn], gains.gather(1, drawn)[..., None] * self.signs

    def values(self, rows: slice) -> Tensor:
        """[rows, features, classes], which add up."""
        outputs = self.network(self.inputs[rows]).view(-1, self.n, 2)
        gaps = self.gains[rows, -1:] * self.signs - outputs.sum(1)
        return torch.add(outputs, gaps[:, None] / self.n)

    def live_units(self) -> int:
        """The units of the last hidden layer whose sum is above zero for some row."""
        return int((self.network[:-2](self.inputs) > 0).any(0).sum())

    def _loss(self, rows: slice, masks: Tensor, gains: Tensor) -> Tensor:
        return self.n * nn.functional.mse_loss(masks @ self.values(rows), gains)

    def fit(self, n_learned: int, validation: slice) -> int:
        """Takes the first rows in their order, and keeps the best weights. Returns the epochs."""
        optimiser = torch.optim.AdamW(
            self.network.parameters(), 1e-2, weight_decay=0.05, fused=True
        )
        schedule = torch.optim.lr_scheduler.ReduceLROnPlateau(
            optimiser, factor=0.5, patience=PATIENCE, min_lr=1e-5
        )
        checks = self._draw(validation, CHECKS)
        best_loss, best_epoch, best = math.inf, 0, self.network
        for epoch in range(1, self.recipe.epochs + 1):
            masks, gains = self._draw(slice(n_learned), COALITIONS)
            for first in range(0, n_learned - BATCH + 1, BATCH):
                rows = slice(first, first + BATCH)
                optimiser.zero_grad()
                torch.autograd.backward(self._loss(rows, masks[rows], gains[rows]))
                optimiser.step()
            with torch.no_grad():
                loss = float(self._loss(validation, *checks))
            schedule.step(loss)
            if loss < best_loss:
                best_loss, best_epoch, best = loss, epoch, copy.deepcopy(self.network)
            elif epoch - best_epoch == 2 * PATIENCE:
                break
        self.network = best
        return epoch
