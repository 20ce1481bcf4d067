"""Error and coverage of the command's explanations, against values in f32 that are known.

    python -m bench.text_accuracy SET SEEDS [OPTION...]

SET is `sst2` or `nli`, the enumerated games of the tests, or a number of words in
text_reference.json. The options go to `shapwise explain`.
"""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np

from bench.make_text_reference import enumerate_game, enumerated_rows
from bench.texts import MODEL

NLI_MODEL = "cross-encoder/nli-MiniLM2-L6-H768"


def known_texts(name: str) -> list[dict[str, Any]]:
    if not name.isdigit():
        return [enumerate_game(row) for row in enumerated_rows() if row["game"].startswith(name)]
    texts = json.loads(Path(__file__).with_name("text_reference.json").read_text())["texts"]
    return [text for text in texts if len(text["words"]) == int(name)]


def explain(texts: list[dict[str, Any]], options: list[str]) -> list[dict[str, Any]]:
    rows = [{key: text[key] for key in ("text", "text_pair") if key in text} for text in texts]
    command = ["build/shapwise", "explain", "--input", "-", "--input-format", "jsonl", *options]
    lines = subprocess.check_output(command, input="\n".join(map(json.dumps, rows)), text=True)
    return [json.loads(line) for line in lines.splitlines()]


def compare(known: dict[str, Any], record: dict[str, Any]) -> list[float]:
    """The reference's own error is taken out of the distance, and added to the intervals."""
    truth, noise = np.array(known["values"]), np.array(known["se"])
    values, high = (np.array([f[key] for f in record["features"]]) for key in ("value", "high"))
    np.testing.assert_allclose(record["base"] + values.sum(), known["prediction"], atol=1e-4)
    squares = [np.sum(vector**2) - np.sum(noise**2) for vector in (values - truth, truth)]
    covered = np.abs(values - truth) <= np.hypot(high - values, 1.96 * noise)
    error = np.sqrt(max(squares[0], 0) / squares[1])
    rounds = record["method"]["precision"] != "f32"
    return [error, covered.mean(), covered[np.abs(truth).argmax()], rounds]


def main() -> None:
    name, seeds, *options = sys.argv[1:]
    texts, model = known_texts(name), NLI_MODEL if name == "nli" else MODEL
    runs = []
    for seed in range(int(seeds)):
        records = explain(texts, ["--model", model, "--seed", str(seed), *options])
        runs += [compare(*both) for both in zip(texts, records, strict=True)]
        error, covered, largest, rounds = np.mean(runs, 0)
        print(
            f"{len(runs)} runs: error {error:.3f}, covered {covered:.1%}, largest {largest:.0%},"
            f" rounded {rounds:.0%}",
            flush=True,
        )


if __name__ == "__main__":
    main()
