"""The paper preset's surrogate in NumPy, read from a file by docs/formats.md."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file
from scipy.special import softmax

from reproduce.figures import Floats


class Surrogate:
    """For two classes, and columns that are all varying numbers."""

    def __init__(self, path: Path) -> None:
        self.tensors = load_file(path)

    def inputs(self, cells: Floats) -> Floats:
        _, _, low, high, centre, gain = self.tensors["inputs"].T
        return np.asarray((np.clip(cells, low, high) - centre) * gain)

    def bounds(self, row: Floats, masks: NDArray[np.bool_]) -> Floats:
        """The lower and the upper bound for the second class, [masks, 2]."""
        flow = np.hstack([self.inputs(row) * masks, masks]).astype(np.float32)
        for i in range(sum(name.startswith("surrogate.") for name in self.tensors) // 2):
            weight, bias = (self.tensors[f"surrogate.{i}.{part}"] for part in ("weight", "bias"))
            flow = (np.maximum(flow, 0) if i else flow) @ weight + bias
        return np.asarray(softmax(flow.reshape(-1, 2, 2), axis=-1)[:, ::-1, 1], float)
