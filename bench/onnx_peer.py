"""A text classifier on ONNX Runtime, at the fastest settings that we can find for it."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import onnxruntime

from bench.harness import Bench
from bench.texts import BATCH_TOKENS, fastest

GRAPHS = ("exported", "fused")


@dataclass(frozen=True)
class OnnxClassifier:
    session: onnxruntime.InferenceSession
    graph: str
    batch_size: int = 1

    def __call__(self, ids: np.ndarray, attended: np.ndarray) -> np.ndarray:
        """The logits, for int64 arrays of sequences by tokens."""
        cuts = range(self.batch_size, len(ids), self.batch_size)
        batches = zip(np.split(ids, cuts), np.split(attended, cuts), strict=True)
        return np.concatenate(
            [self.session.run(None, {"input_ids": i, "attention_mask": a})[0] for i, a in batches]
        )

    def __str__(self) -> str:
        return f"ONNX Runtime ({self.graph} graph, batches of {self.batch_size})"


def fastest_classifier(
    bench: Bench,
    folder: Path,
    ids: np.ndarray,
    precision: str,
    batch_tokens: Sequence[int] = BATCH_TOKENS,
) -> OnnxClassifier:
    """Tries each graph and batch size on copies of one sequence of token ids."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = bench.threads
    candidates = []
    for path in graphs(bench, folder, precision):
        classifier = OnnxClassifier(onnxruntime.InferenceSession(path, options), path.stem)
        classifier(ids[None], np.ones_like(ids[None]))
        candidates += [replace(classifier, batch_size=n // len(ids)) for n in batch_tokens]
    return fastest(candidates, ids)


def graphs(bench: Bench, source: Path, precision: str) -> list[Path]:
    """The model as torch exports it, and as ONNX Runtime's optimiser for transformers fuses it."""
    folder = bench.cache / f"onnx-{source.name}"
    if not folder.exists():
        from onnxruntime.transformers.fusion_options import FusionOptions
        from onnxruntime.transformers.optimizer import optimize_model
        from transformers import AutoConfig

        draft = folder.with_suffix(".draft")
        draft.mkdir(exist_ok=True)
        _export(source, draft / "exported-f32.onnx")
        config = AutoConfig.from_pretrained(source)
        sizes = {"num_heads": config.num_attention_heads, "hidden_size": config.hidden_size}
        options = FusionOptions("bert")
        options.use_raw_attention_mask()  # a coalition's mask has holes, unlike padding
        exported = str(draft / "exported-f32.onnx")
        fused = optimize_model(exported, opt_level=0, optimization_options=options, **sizes)
        fused.save_model_to_file(str(draft / "fused-f32.onnx"))
        for graph in GRAPHS:
            _quantise(draft / f"{graph}-f32.onnx", draft / f"{graph}-int8.onnx")
        draft.rename(folder)
    return [folder / f"{graph}-{precision}.onnx" for graph in GRAPHS]


def _quantise(source: Path, path: Path) -> None:
    """Dynamically, as its guide advises for transformers. Seven bits do not saturate on AVX2."""
    import onnx
    from onnxruntime.quantization import quantize_dynamic

    options = {"DefaultTensorType": onnx.TensorProto.FLOAT}
    quantize_dynamic(source, path, per_channel=True, reduce_range=True, extra_options=options)


def _export(source: Path, path: Path) -> None:
    import torch
    from transformers import AutoModelForSequenceClassification

    # The default attention exports extra checks for NaN, which would slow the peer down.
    model = AutoModelForSequenceClassification.from_pretrained(source, attn_implementation="eager")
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
