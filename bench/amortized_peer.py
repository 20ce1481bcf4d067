"""Interval FastSHAP in PyTorch, written for speed: fused AdamW, masks drawn in advance, and one
pass of the surrogate for both explainers."""

import time
from itertools import pairwise
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

BATCH, COALITIONS = 8, 8
WARM_UP = 10


def perceptron(sizes: list[int], activation: type[nn.Module] = nn.ReLU) -> nn.Sequential:
    layers = [layer for a, b in pairwise(sizes) for layer in (nn.Linear(a, b), activation())]
    return nn.Sequential(*layers[:-1])


def masks_of(sizes: Tensor, n: int) -> Tensor:
    return (torch.rand(*sizes.shape, n).argsort(-1) < sizes[..., None]).float()


def worths(surrogate: nn.Module, rows: Tensor, masks: Tensor) -> Tensor:
    """[..., vector, class]"""
    return surrogate(torch.cat([rows * masks, masks], -1)).unflatten(-1, (2, 2)).softmax(-1)


def normalised(outputs: Tensor, totals: Tensor) -> Tensor:
    return outputs + ((totals - outputs.sum(-1)) / outputs.shape[-1])[..., None]


class PaperTrainer:
    """The paper's networks, on standardised rows and their crossed vectors."""

    def __init__(self, rows: Tensor, vectors: Tensor) -> None:
        self.n = rows.shape[1]
        self.rows, self.vectors = rows, vectors
        self.surrogate = perceptron([2 * self.n, 512, 512, 512, 4])
        sizes = [self.n, 512, 512, 2 * self.n]
        self.explainers = nn.ModuleList(perceptron(sizes, nn.LeakyReLU) for _ in "12")

    def surrogate_step_seconds(self, steps: int) -> float:
        optimiser = torch.optim.AdamW(self.surrogate.parameters(), 1e-4, fused=True)
        picks = torch.randint(len(self.rows), (WARM_UP + steps, BATCH))
        masks = masks_of(torch.randint(self.n + 1, picks.shape), self.n)
        inputs = torch.cat([self.rows[picks] * masks, masks], -1)
        for step, (batch, targets) in enumerate(zip(inputs, self.vectors[picks], strict=True)):
            if step == WARM_UP:
                start = time.perf_counter()
            logs = self.surrogate(batch).view(BATCH, 2, 2).log_softmax(-1)
            optimiser.zero_grad()
            nn.functional.kl_div(logs, targets, reduction="batchmean").backward()
            optimiser.step()
        return (time.perf_counter() - start) / steps

    def explainer_step_seconds(self, steps: int) -> float:
        optimiser = torch.optim.AdamW(
            self.explainers.parameters(), 1e-2, weight_decay=0.05, fused=True
        )
        batches = self.rows[torch.randint(len(self.rows), (WARM_UP + steps, BATCH))]
        base = worths(self.surrogate, self.rows[0], torch.zeros(self.n)).detach()
        for step, (rows, masks) in enumerate(zip(batches, self._coalitions(steps), strict=True)):
            if step == WARM_UP:
                start = time.perf_counter()
            with torch.no_grad():
                gains = worths(self.surrogate, rows[:, None], masks).flatten(2) - base.flatten()
            outputs = torch.cat([net(rows) for net in self.explainers], 1).view(BATCH, 4, self.n)
            sums = masks[:, :-1] @ normalised(outputs, gains[:, -1]).transpose(1, 2)
            optimiser.zero_grad()
            (2 * self.n * nn.functional.mse_loss(sums, gains[:, :-1])).backward()
            optimiser.step()
        return (time.perf_counter() - start) / steps

    def _coalitions(self, steps: int) -> Tensor:
        """[step, row, coalition, column]: pairs, and then the full coalition."""
        shape = (WARM_UP + steps, BATCH, COALITIONS // 2)
        sizes = torch.arange(1, self.n)
        drawn = torch.distributions.Categorical(1 / (sizes * (self.n - sizes))).sample(shape)
        half = masks_of(sizes[drawn], self.n)
        return torch.cat([half, 1 - half, torch.ones(*shape[:2], 1, self.n)], 2)


class Server:
    """Networks of the shapes in a two-class ensemble's file, on rows without missing cells."""

    def __init__(self, path: Path, activation: type[nn.Module]) -> None:
        tensors = load_file(path)

        def network(name: str) -> nn.Module:
            shapes = [
                t.shape for k, t in sorted(tensors.items()) if k.startswith(name) and t.ndim == 2
            ]
            return perceptron([shapes[0][0], *(shape[1] for shape in shapes)], activation)

        columns, _, self.low, self.high, self.centre, self.gain = (
            tensors["inputs"].float().T.contiguous()
        )
        self.columns = columns.long()
        self.surrogate = network("surrogate")
        self.explainers = [
            network(f"explainer.{e}") for e in "01" if f"explainer.{e}.0.bias" in tensors
        ]
        self.base = torch.full((4,), 0.5)

    @torch.inference_mode()
    def __call__(self, cells: object) -> object:
        rows = torch.as_tensor(cells, dtype=torch.float32)
        inputs = (rows[:, self.columns].clamp(self.low, self.high) - self.centre) * self.gain
        logits = self.surrogate(torch.cat([inputs, torch.ones_like(rows)], 1))
        totals = logits.view(-1, 2, 2).softmax(-1).view(-1, 4) - self.base
        outputs = torch.cat([net(inputs) for net in self.explainers], 1).view(len(rows), 4, -1)
        return normalised(outputs, totals)[:, 1::2].numpy()
