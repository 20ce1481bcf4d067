"""What a new process costs, with the model on disk: against transformers, and a warm explainer."""

import functools
import os
import shutil
import subprocess
import sys

import shapwise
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


def compare_with_warm(bench: Bench) -> None:
    """A plain folder has no commit, so its weights are hashed to identify it."""
    warm = shapwise.Explainer(MODEL, threads=bench.threads)
    warm("a warm start")
    folder = bench.cache / "plain-folder"
    if not folder.exists():
        shutil.copytree(checkpoint(MODEL), folder)
    explain = [
        bench.build / "shapwise",
        "explain",
        f"--threads={bench.threads}",
        "--text",
        SENTENCE,
    ]
    sources = {"by name": MODEL, "from a folder": folder}
    commands = [
        functools.partial(
            subprocess.run, [*explain, "--model", own], check=True, capture_output=True
        )
        for own in sources.values()
    ]
    *colds, loaded = bench.race(*commands, lambda: warm(SENTENCE))
    for source, cold in zip(sources, colds, strict=True):
        work = f"The command on a sentence, {source}: {cold} against {loaded} warm"
        bench.at_most(work, cold.median / loaded.median, 1.2, "x")


def compare_with_transformers(bench: Bench) -> None:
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


def run(bench: Bench) -> None:
    compare_with_transformers(bench)
    compare_with_warm(bench)
