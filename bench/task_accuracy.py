"""Error and coverage of each task's default explanation, against enumeration.

Ten short inputs of public data for each task, under `pad` and in f32. The games are enumerated
once, which takes minutes, and replayed for each seed.
"""

import csv
import json
import re
import subprocess
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bench.harness import Bench

PLAYERS, GAMES, SEEDS = 9, 10, 40

Row = dict[str, str]


class Task(NamedTuple):
    model: str
    data: str
    row: Callable[[Row], Row | None]  # from a line of the data
    options: tuple[str, ...] = ()


def with_a_name(line: Row) -> Row | None:
    text = line["text"]
    fits = PLAYERS < len(text.split()) <= PLAYERS + 4 and re.search(r" [A-Z][a-z]", text)
    return {"text": text} if fits else None


def as_context(line: Row) -> Row | None:
    fits = len(line["text_pair"].split()) < PLAYERS - 1
    return {"text": "Who is there?", "text_pair": line["text_pair"]} if fits else None


TASKS = {
    "reranking": Task(
        "cross-encoder/ms-marco-MiniLM-L6-v2",
        "text/snli/dev.tsv",
        lambda line: {"text": line["text_pair"], "text_pair": line["text"]},
    ),
    "zero-shot": Task(
        "cross-encoder/nli-MiniLM2-L6-H768",
        "text/snips/test.tsv",
        lambda line: {"text": line["text"]},
        ("label", "music", "label", "travel", "template", "About {}"),
    ),
    "entities": Task("dslim/bert-base-NER", "text/sst2/dev.tsv", with_a_name),
    "answers": Task("distilbert-base-cased-distilled-squad", "text/snli/dev.tsv", as_context),
}


def measure(bench: Bench, name: str, task: Task) -> None:
    folder = bench.cache / "tasks"
    folder.mkdir(exist_ok=True)
    with bench.data(task.data).open() as file:
        lines = csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
        firsts = {line["text"]: line for line in reversed(list(lines))}  # SNLI repeats premises
    rows = filter(None, map(task.row, reversed(firsts.values())))
    (folder / f"{name}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    words = [task.model, folder / f"{name}.jsonl", PLAYERS, GAMES, SEEDS, folder / name]
    words += ["precision", "f32", "threads", bench.threads, *task.options]
    output = subprocess.check_output([bench.build / "bin/bench_task_games", *map(str, words)])
    runs = np.array([line.split() for line in output.decode().splitlines()])
    calls, error, covered = runs[:, 2:].astype(float).mean(0)
    how = f"{'/'.join(sorted(set(runs[:, 1])))}, {calls:.0f} of {2**PLAYERS} coalitions"
    bench.note(f"{name}: relative error ({how})", f"{error:.3f}")
    bench.at_least(f"{name}: 95% intervals that hold", 100 * covered, 92, "%")
    bench.at_most(f"{name}: 95% intervals that hold", 100 * covered, 99, "%")


def run(bench: Bench) -> None:
    for name, task in TASKS.items():
        measure(bench, name, task)
