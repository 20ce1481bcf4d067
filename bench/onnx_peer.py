"""A text classifier on ONNX Runtime in f32, at the fastest settings that we can find for it."""

import time
import warnings
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import onnxruntime

from bench.harness import Bench, checkpoint

BATCH_SIZES = (8, 32, 128)


@dataclass(frozen=True)
class OnnxClassifier:
    session: onnxruntime.InferenceSession
    graph: str
    batch_size: int = BATCH_SIZES[0]

    def __call__(self, ids: np.ndarray, attended: np.ndarray) -> np.ndarray:
        """The logits, for int64 arrays of sequences by tokens."""
        cuts = range(self.batch_size, len(ids), self.batch_size)
        batches = zip(np.split(ids, cuts), np.split(attended, cuts), strict=True)
        return np.concatenate(
            [self.session.run(None, {"input_ids": i, "attention_mask": a})[0] for i, a in batches]
        )

    def __str__(self) -> str:
        return f"ONNX Runtime ({self.graph} graph, batches of {self.batch_size})"


def fastest_classifier(bench: Bench, name: str, ids: np.ndarray) -> OnnxClassifier:
    """Tries each graph and batch size on copies of one sequence of token ids."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = bench.threads
    candidates = []
    for path in _graphs(bench, name):
        classifier = OnnxClassifier(onnxruntime.InferenceSession(path, options), path.stem)
        classifier(ids[None], np.ones_like(ids[None]))
        candidates += [replace(classifier, batch_size=size) for size in BATCH_SIZES]

    def seconds_a_sequence(classifier: OnnxClassifier) -> float:
        rows = np.tile(ids, (max(classifier.batch_size, 64), 1))
        start = time.perf_counter()
        classifier(rows, np.ones_like(rows))
        return (time.perf_counter() - start) / len(rows)

    return min(candidates, key=seconds_a_sequence)


def _graphs(bench: Bench, name: str) -> list[Path]:
    """The model as torch exports it, and as ONNX Runtime's optimiser for transformers fuses it."""
    folder = bench.cache / name.replace("/", "--")
    exported, fused = folder / "exported.onnx", folder / "fused.onnx"
    if not fused.exists():
        from onnxruntime.transformers.optimizer import optimize_model

        folder.mkdir(exist_ok=True)
        _export(name, exported)
        draft = fused.with_suffix(".draft")
        optimize_model(str(exported), opt_level=0).save_model_to_file(str(draft))
        draft.rename(fused)
    return [exported, fused]


def _export(name: str, path: Path) -> None:
    import torch
    from transformers import AutoModelForSequenceClassification

    # The default attention exports extra checks for NaN, which would slow the peer down.
    model = AutoModelForSequenceClassification.from_pretrained(
        checkpoint(name), attn_implementation="eager"
    )
    example = torch.tensor([[1, 1, 1], [1, 1, 0]])
    inputs = ["input_ids", "attention_mask"]
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            model,
            (example.clone(), example),
            path,
            input_names=inputs,
            dynamic_axes={name: {0: "sequence", 1: "token"} for name in inputs},
            dynamo=False,
        )
