"""Our encoder alone, through the program that the peer tests use."""

import json
import subprocess
from pathlib import Path
from typing import Any

import numpy as np

from bench.harness import Bench


def run_encoder(
    bench: Bench, folder: Path, precision: str, ids: np.ndarray, attended: np.ndarray
) -> dict[str, Any]:
    """Scores arrays of sequences by tokens. The answer's members are in tests/peers/encoder.c."""
    sequences = [
        [[int(row[i]), int(i), 0] for i in np.flatnonzero(seen)]
        for row, seen in zip(ids, attended, strict=True)
    ]
    command = [bench.build / "bin/peers_encoder", folder, str(bench.threads), precision]
    request = json.dumps({"sequences": sequences})
    answer: dict[str, Any] = json.loads(subprocess.check_output(command, input=request, text=True))
    answer["logits"] = np.reshape(answer["logits"], (len(ids), -1))
    return answer


def processor_limit(bench: Bench, precision: str) -> float:
    """Operations a second, when the threads do nothing but multiply and add."""
    command = [bench.build / "bin/bench_limit", str(bench.threads), precision]
    return float(subprocess.check_output(command))
