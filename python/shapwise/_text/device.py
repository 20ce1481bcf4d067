"""Running a PyTorch model where it lies: the size of its batches, and their way there and back."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._records import Floats, Numbers


def is_accelerated(model: Any) -> bool:
    return bool(model.device.type != "cpu")


def precision_of(model: Any) -> str:
    return str(model.dtype).replace("torch.", "").replace("float", "f")


def epsilon(model: Any) -> float:
    """Of the coarsest type in which the model computes."""
    import torch

    kind, types = model.device.type, [model.dtype]
    if torch.amp.is_autocast_available(kind) and torch.is_autocast_enabled(kind):
        types.append(torch.get_autocast_dtype(kind))
    return float(max(torch.finfo(dtype).eps for dtype in types))


def upload(array: Numbers, device: Any) -> Any:
    """From pinned memory, a copy does not wait for the work that the device has queued."""
    import torch

    tensor = torch.from_numpy(np.ascontiguousarray(array))
    if device.type == "cuda":
        return tensor.pin_memory().to(device, non_blocking=True)
    return tensor.to(device)


def download(parts: list[Any]) -> Floats:
    """One copy for many batches, which is the only wait for the device."""
    import torch

    return np.asarray(torch.cat(parts).cpu().double().numpy())


def spread(sizes: Numbers) -> tuple[Numbers, Numbers]:
    """For runs that lie end to end: each item's run, and its place in that."""
    runs = np.repeat(np.arange(len(sizes)), sizes)
    return runs, np.arange(len(runs)) - (np.cumsum(sizes) - sizes)[runs]


def padded(sequences: Sequence[Numbers], device: Any) -> tuple[Any, Any]:
    """Ids and their attention mask, padded at the end with the id 0, which any model has."""
    import torch

    lengths = np.array([len(sequence) for sequence in sequences])
    rows, places, ids = upload(np.stack([*spread(lengths), np.concatenate(sequences)]), device)
    both = torch.zeros((2, len(lengths), lengths.max()), dtype=torch.int64, device=device)
    both[0, rows, places], both[1, rows, places] = ids, torch.ones_like(ids)
    return both[0], both[1]


def is_out_of_memory(error: BaseException) -> bool:
    """Only some of PyTorch's allocators raise its OutOfMemoryError."""
    import torch

    signs = ("out of memory", "can't allocate memory", "CUBLAS_STATUS_ALLOC_FAILED")
    return isinstance(error, torch.OutOfMemoryError | MemoryError) or (
        isinstance(error, RuntimeError) and any(sign in str(error) for sign in signs)
    )


class Batches:
    """Cuts work into batches of at most `room` tokens, and halves that when memory runs out."""

    def __init__(self, room: int) -> None:
        self.room = room

    def run(self, count: int, fit: Callable[[int], tuple[int, int]], forward: Any) -> list[Any]:
        """The results of `forward(first, end)`, for batches that cover `count` items in order.

        `fit(first)` gives the end of a batch that starts there, and its tokens.
        """
        parts, first = [], 0
        while first < count:
            end, tokens = fit(first)
            try:
                parts.append(forward(first, end))
                first = end
            except Exception as error:  # leaving this block frees the tensors of its traceback
                if end - first == 1 or not is_out_of_memory(error):
                    raise
                self.room = min(self.room, tokens) // 2
        return parts

    def by_length(
        self, lengths: Numbers, longest_mate: Numbers, forward: Callable[[Numbers], Any]
    ) -> tuple[Numbers, list[Any]]:
        """The items' order, shortest first, and `forward(items)` of each batch along it.

        An item is never padded past its `longest_mate`, which must rise with its length.
        """
        order = np.argsort(lengths, kind="stable")
        rising = lengths[order]

        def fit(first: int) -> tuple[int, int]:
            mates = rising[first : np.searchsorted(rising, longest_mate[order[first]], "right")]
            sizes = mates * np.arange(1, len(mates) + 1)
            count = max(int(np.searchsorted(sizes, self.room, "right")), 1)
            return first + count, int(sizes[count - 1])

        return order, self.run(len(order), fit, lambda first, end: forward(order[first:end]))
