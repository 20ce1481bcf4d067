"""Biased KernelSHAP as the authors' code runs it: unpaired, and with its own sets for each bound.

shapwise has no such estimator, so this plays the surrogate itself.
"""

import numpy as np
from numpy.typing import NDArray

from reproduce.figures import Floats
from reproduce.tables.surrogate import Surrogate


def _draw_masks(random: np.random.Generator, count: int, n: int) -> NDArray[np.bool_]:
    sizes = np.arange(1, n)
    weights = 1 / (sizes * (n - sizes))
    drawn = random.choice(sizes, (count, 1), p=weights / weights.sum())
    return np.asarray(random.permuted(np.arange(n) < drawn, axis=1))


def kernel_shap(
    surrogate: Surrogate, row: Floats, calls: int, random: np.random.Generator
) -> Floats:
    """The values of the lower and the upper game, [2, features]."""
    n = len(row)
    empty, full = surrogate.bounds(row, np.array([[False] * n, [True] * n]))
    ends = []
    for bound, total in enumerate(full - empty):
        masks = _draw_masks(random, calls, n)
        gains = surrogate.bounds(row, masks)[:, bound] - empty[bound]
        # The last feature takes what the others leave of the total.
        last = masks[:, -1].astype(float)
        others = np.linalg.lstsq(masks[:, :-1] - last[:, None], gains - last * total)[0]
        ends.append([*others, total - others.sum()])
    return np.array(ends)
