"""Explains a text and a table with the installed package and command, on any platform."""

import json
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import shapwise

ROOT = Path(__file__).parents[2]


def explain(folder):
    """Through copies whose names have accents."""
    model = shutil.copytree(ROOT / "tests/fixtures/checkpoints/distilbert", folder / "modèle")
    forest = shutil.copy(ROOT / "examples/loans-forest.safetensors", folder / "forêt.safetensors")
    table = folder / "prêts.csv"
    table.write_bytes(b"".join((ROOT / "examples/loans.csv").read_bytes().splitlines(True)[:4]))
    command = Path(sysconfig.get_path("scripts"), "shapwise")

    for source, flag, inputs in [(model, "--text", "café is fun"), (forest, "--input", table)]:
        result = shapwise.Explainer(source)(inputs)
        result.save(folder / "résultat.jsonl")
        words = [command, "explain", "--model", source, flag, inputs]
        lines = subprocess.run(words, check=True, stdout=subprocess.PIPE).stdout.splitlines()
        for row, line in zip(shapwise.load(folder / "résultat.jsonl"), lines, strict=True):
            assert abs(row.base_values + row.values.sum() - row.predictions) < 1e-5
            values = [feature["value"] for feature in json.loads(line)["features"]]
            assert row.values.any() and abs(row.values - values).max() < 1e-6


if __name__ == "__main__":
    assert Path(shapwise.__file__).is_relative_to(sys.prefix), shapwise.__file__
    with tempfile.TemporaryDirectory() as temporary:
        explain(Path(temporary))
