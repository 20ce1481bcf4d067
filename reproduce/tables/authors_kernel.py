"""Biased KernelSHAP as the authors' code runs it: unpaired, and with its own sets for each bound.

shapwise has no such estimator, so this plays the surrogate from its file, by
docs/explainer-format.md.
"""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file
from scipy.special import softmax

from reproduce.figures import Floats


class Surrogate:
    """Of the paper's preset, for two classes and columns that are all varying numbers."""

    def __init__(self, path: Path) -> None:
        tensors = load_file(path)
        _, _, self.low, self.high, self.centre, self.gain = tensors["inputs"].T
        depth = sum(name.startswith("surrogate.") for name in tensors) // 2
        self.layers = [
            (tensors[f"surrogate.{i}.weight"], tensors[f"surrogate.{i}.bias"]) for i in range(depth)
        ]

    def bounds(self, row: Floats, masks: NDArray[np.bool_]) -> Floats:
        """The second class's lower and upper bound, [masks, 2]."""
        cells = (np.clip(row, self.low, self.high) - self.centre) * self.gain
        flow = np.hstack([cells * masks, masks]).astype(np.float32)
        for i, (weight, bias) in enumerate(self.layers):
            flow = (np.maximum(flow, 0) if i else flow) @ weight + bias
        return np.asarray(softmax(flow.reshape(-1, 2, 2), axis=-1)[:, ::-1, 1], float)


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
