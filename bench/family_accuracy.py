"""Error and coverage of a family's explanations in int8, against enumeration in f32.

    python -m bench.family_accuracy FAMILY WORDS TEXTS SEEDS [PRECISION]

It takes the first texts with that many words from SST-2's dev set, or for DeBERTa from SNLI's.
"""

import csv
import os
import sys
import zlib
from pathlib import Path

import numpy as np

import shapwise
from bench.family_models import classifier

CACHE = Path("build/bench-cache")


def short_rows(family: str, n_words: int) -> list[tuple[str, ...]]:
    name = "snli" if family == "DeBERTa" else "sst2"
    with Path(os.environ["SHAPWISE_DATA"], "text", name, "dev.tsv").open() as file:
        table = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    rows = [tuple(row[k].rstrip(" .") for k in ("text", "text_pair") if k in row) for row in table]
    words = {row: " ".join(row).split() for row in rows}
    return [row for row, own in words.items() if len(own) == n_words and "".join(own).isalpha()]


def enumerated(family: str, row: str | tuple[str, ...]) -> np.ndarray:
    path = CACHE / f"exact-{family}-{zlib.crc32(str(row).encode())}.npy"
    if not path.exists():
        exact = shapwise.Explainer(classifier(family, CACHE), estimator="exact", precision="f32")
        np.save(path, exact([row])[0].values)
    return np.asarray(np.load(path))


def main() -> None:
    family, precision = sys.argv[1], sys.argv[5] if len(sys.argv) > 5 else "int8"
    n_words, n_texts, n_seeds = map(int, sys.argv[2:5])
    explainer = shapwise.Explainer(classifier(family, CACHE), precision=precision)
    runs = []
    for sides in short_rows(family, n_words)[:n_texts]:
        row = sides if len(sides) > 1 else sides[0]
        truth = enumerated(family, row)
        for seed in range(n_seeds):
            found = explainer([row], seed=seed)[0]
            covered = (found.low <= truth) & (truth <= found.high)
            error = np.linalg.norm(found.values - truth) / np.linalg.norm(truth)
            rounds = found.method["precision"] != "f32"
            runs.append([error, covered.mean(), covered[np.abs(truth).argmax()], rounds])
        error, share, largest, rounded = np.mean(runs, 0)
        print(
            f"{len(runs)} runs: error {error:.3f}, covered {share:.1%}, largest {largest:.0%},"
            f" rounded {rounded:.0%}",
            flush=True,
        )


if __name__ == "__main__":
    main()
