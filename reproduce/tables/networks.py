"""The paper preset's networks in NumPy, read from a file by docs/formats.md."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file
from scipy.special import softmax

from reproduce.figures import Floats


class Networks:
    """For two classes, and columns that are all varying numbers."""

    def __init__(self, path: Path) -> None:
        self.tensors = load_file(path)

    def _inputs(self, cells: Floats) -> Floats:
        _, _, low, high, centre, gain = self.tensors["inputs"].T
        return np.asarray((np.clip(cells, low, high) - centre) * gain)

    def _layers(self, network: str, inputs: Floats) -> list[Floats]:
        """What each layer gives, before its ReLU."""
        given: list[Floats] = []
        for i in range(sum(name.startswith(f"{network}.") for name in self.tensors) // 2):
            weight, bias = (self.tensors[f"{network}.{i}.{part}"] for part in ("weight", "bias"))
            flow = np.maximum(given[-1], 0) if given else inputs.astype(np.float32)
            given.append(flow @ weight + bias)
        return given

    def bounds(self, row: Floats, masks: NDArray[np.bool_]) -> Floats:
        """The surrogate's lower and upper bound for the second class, [masks, 2]."""
        logits = self._layers("surrogate", np.hstack([self._inputs(row) * masks, masks]))[-1]
        return np.asarray(softmax(logits.reshape(-1, 2, 2), axis=-1)[:, ::-1, 1], float)

    def live_units(self, rows: Floats) -> list[int]:
        """For each explainer, the units of its last hidden layer that some row turns on."""
        hidden = (self._layers(f"explainer.{e}", self._inputs(rows))[-2] for e in range(2))
        return [int((layer > 0).any(axis=0).sum()) for layer in hidden]
