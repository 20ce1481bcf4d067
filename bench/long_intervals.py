"""Error and coverage on longer texts, under models that did not tune the proxy.

    python -m bench.long_intervals NAME SEEDS

A reference is the proxy's own estimate with about 150 calls a word and another seed, in int8 as the
default is, so this tests the sampling alone. Its own error counts against the default. It is made
if long_references.json lacks it.
"""

import json
import sys
from pathlib import Path

import numpy as np

from bench.text_accuracy import explain

STORE = Path(__file__).with_name("long_references.json")
CASES = {  # the model, the reference's budget, and the row
    "toxic-31": (
        "unitary/toxic-bert",
        4650,
        {
            "text": "I have read your changes to the page twice now, and only an idiot could think"
            " that they help, so please stop wasting our time with this rubbish."
        },
    ),
    "deberta-30": (
        "cross-encoder/nli-deberta-v3-small",
        4500,
        {
            "text": "An old man in a grey coat is feeding pigeons on a bench while two children"
            " watch from the path.",
            "text_pair": "A man is sitting alone in his kitchen.",
        },
    ),
    "e5-77": (
        "intfloat/e5-small-v2",
        12000,
        {
            "text": "how to fix a flat tyre",
            "text_pair": "We had ridden for three hours when my back wheel began to drag. A thorn"
            " had gone through the rubber, so we turned the bicycle over beside a gate, took out"
            " the tube and found the hole by holding it in a puddle. The patch needed five minutes"
            " to dry. Then we pumped it up, ate the last of the sandwiches and went on slowly"
            " towards the coast before dark.",
        },
    ),
}


def numbers(name: str, key: str, options: list[str]) -> np.ndarray:
    """[2][outputs][words]: the values, and the features' `key`."""
    model, _, row = CASES[name]
    records = explain([row], ["--model", model, *options])
    return np.array([[[f[k] for f in r["features"]] for r in records] for k in ("value", key)])


def reference(name: str) -> np.ndarray:
    if name not in json.loads(STORE.read_text()):
        options = ["--budget", str(CASES[name][1]), "--seed", "1000", "--precision", "int8"]
        values, se = numbers(name, "se", options).tolist()
        made = {"values": values, "se": se}
        short = json.loads(json.dumps(made), parse_float=lambda x: float(f"{float(x):.4g}"))
        STORE.write_text(json.dumps(json.loads(STORE.read_text()) | {name: short}) + "\n")
    return np.array(json.loads(STORE.read_text())[name]["values"])


def main() -> None:
    name, seeds = sys.argv[1:]
    truth, runs = reference(name), []
    largest = np.abs(truth) == np.abs(truth).max(axis=1, keepdims=True)
    for seed in range(int(seeds)):
        values, high = numbers(name, "high", ["--seed", str(seed)])
        errors = np.linalg.norm(values - truth, axis=1) / np.linalg.norm(truth, axis=1)
        held = np.abs(values - truth) <= high - values
        runs.append([errors.mean(), held.mean(), held[largest].mean()])
        error, covered, top = np.mean(runs, 0)
        print(
            f"{len(runs)} runs: error {error:.3f}, covered {covered:.1%}, largest {top:.0%}",
            flush=True,
        )


if __name__ == "__main__":
    main()
