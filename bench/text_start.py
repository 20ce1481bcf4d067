"""From a new process to its first prediction, with the model on disk, against transformers."""

import functools
import os
import subprocess
import sys

from bench.harness import Bench, checkpoint
from bench.texts import MODEL, SENTENCE

# The model's own classes import sooner than a pipeline does.
TRANSFORMERS = """
import sys, torch
from transformers import AutoTokenizer, DistilBertForSequenceClassification as Model
folder, text = sys.argv[1:]
tokens = AutoTokenizer.from_pretrained(folder)(text, return_tensors="pt")
with torch.inference_mode():
    print(Model.from_pretrained(folder)(**tokens).logits.softmax(dim=1))
"""
PACKAGE = "import sys, shapwise; print(shapwise.Explainer(sys.argv[1]).predict(sys.argv[2]))"


def run(bench: Bench) -> None:
    folder = checkpoint(MODEL)
    environment = os.environ | {"PYTHONPYCACHEPREFIX": str(bench.cache / "bytecode")}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    commands = [
        [bench.build / "shapwise", "predict", "--model", folder, "--text", SENTENCE],
        [sys.executable, "-c", PACKAGE, folder, SENTENCE],
        [sys.executable, "-c", TRANSFORMERS, folder, SENTENCE],
    ]
    starts = [
        functools.partial(subprocess.run, command, env=environment, check=True, capture_output=True)
        for command in commands
    ]
    for start in starts:
        start()  # reads the files into memory, and compiles the modules
    command, package, theirs = bench.race(*starts)
    bench.speedup("Start to first prediction: the command", command, "transformers", theirs, 10)
    bench.speedup("Start to first prediction: Python", package, "transformers", theirs, 10)
