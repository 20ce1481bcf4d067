"""A text classifier on OpenVINO in int8, at the fastest settings that we can find for it.

NNCF quantises it, in an environment of its own, since it holds NumPy back. Run as a program, this
file does that: `SOURCE.onnx SAMPLE.npz TARGET.xml`.
"""

import sys
from pathlib import Path

import numpy as np

sys.modules["openvino_telemetry"] = None  # so that it reports nothing
import openvino  # noqa: E402


class OpenVinoClassifier:
    """Compiled for one shape. Each stream takes a batch at a time."""

    def __init__(self, path: Path, shape: tuple[int, int], streams: int, threads: int) -> None:
        core = openvino.Core()
        model = core.read_model(path)
        model.reshape({port.any_name: shape for port in model.inputs})
        settings = {"NUM_STREAMS": str(streams), "INFERENCE_NUM_THREADS": threads}
        self.queue = openvino.AsyncInferQueue(core.compile_model(model, "CPU", settings), streams)
        self.queue.set_callback(
            lambda done, logits: logits.append(done.get_output_tensor().data.copy())
        )
        self.rows, self.streams, self.batch_size = shape[0], streams, shape[0] * streams

    def __call__(self, ids: np.ndarray, attended: np.ndarray) -> np.ndarray:
        cuts = range(self.rows, len(ids), self.rows)
        batches = [
            (i, a, []) for i, a in zip(np.split(ids, cuts), np.split(attended, cuts), strict=True)
        ]
        for some_ids, mask, logits in batches:
            self.queue.start_async({"input_ids": some_ids, "attention_mask": mask}, logits)
        self.queue.wait_all()
        return np.concatenate([logits[0] for *_, logits in batches])

    def __str__(self) -> str:
        return f"OpenVINO ({self.streams} streams, batches of {self.rows})"


def quantise(source: str, sample: str, target: str) -> None:
    """After training and with calibration, as its guide advises for transformers."""
    import nncf

    arrays = dict(np.load(sample))
    rows = [
        {name: own[i : i + 1] for name, own in arrays.items()}
        for i in range(len(arrays["input_ids"]))
    ]
    model = nncf.quantize(
        openvino.Core().read_model(source),
        nncf.Dataset(rows),
        model_type=nncf.ModelType.TRANSFORMER,
        subset_size=len(rows),
    )
    openvino.save_model(model, target, compress_to_fp16=False)


if __name__ == "__main__":
    quantise(*sys.argv[1:])
