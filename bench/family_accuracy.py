"""Error and coverage of a family's explanations in int8 and in f32, against enumeration in f32.

It takes the first texts with that many words from SST-2's dev set, or the first pairs from SNLI's.
The default takes int8 from 12 words on. Each line sums up the texts so far.
"""

import argparse
import csv
import os
import zlib
from collections import defaultdict
from pathlib import Path

import numpy as np

import shapwise
from bench.family_models import BODIES, CROSS_ENCODERS, classifier

CACHE = Path("build/bench-cache")


def short_rows(family: str, n_words: int) -> list[str | tuple[str, ...]]:
    name = "snli" if family in CROSS_ENCODERS else "sst2"
    with Path(os.environ["SHAPWISE_DATA"], "text", name, "dev.tsv").open() as file:
        table = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    rows = [tuple(row[k].rstrip(" .") for k in ("text", "text_pair") if k in row) for row in table]
    words = {row if len(row) > 1 else row[0]: " ".join(row).split() for row in rows}
    return [row for row, own in words.items() if len(own) == n_words and "".join(own).isalpha()]


def explainer(family: str, **options: object) -> shapwise.Explainer:
    return shapwise.Explainer(classifier(family, CACHE), hold="none", **options)


def enumerated(family: str, row: str | tuple[str, ...]) -> np.ndarray:
    path = CACHE / f"exact-{family}-{zlib.crc32(str(row).encode())}.npy"
    if not path.exists():
        np.save(path, explainer(family, estimator="exact")([row])[0].values)
    return np.asarray(np.load(path))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.family_accuracy", description=__doc__)
    parser.add_argument("family", choices=[*CROSS_ENCODERS, *BODIES])
    parser.add_argument("--words", type=int, default=12)
    parser.add_argument("--texts", type=int, default=3)
    parser.add_argument("--seeds", type=int, default=4)
    arguments = parser.parse_args()
    family, runs = arguments.family, defaultdict(list)

    print("| Texts | Precision | Error | At most | Covered |\n|---|---|---|---|---|")
    for count, row in enumerate(short_rows(family, arguments.words)[: arguments.texts], 1):
        truth = enumerated(family, row)
        for precision in ("int8", "f32"):
            for seed in range(arguments.seeds):
                found = explainer(family, precision=precision, seed=seed)([row])[0]
                error = np.linalg.norm(found.values - truth) / np.linalg.norm(truth)
                held = np.mean((found.low <= truth) & (truth <= found.high))
                runs[precision].append([error, held])
            errors, covered = np.transpose(runs[precision])
            figures = f"{errors.mean():.1%} | {errors.max():.1%} | {covered.mean():.1%}"
            print(f"| {count} | {precision} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
