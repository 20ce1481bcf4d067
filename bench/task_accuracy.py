"""Error and coverage of each task's default explanation, against enumeration.

Ten short inputs of public data for each task, under `pad` and in f32. The games are enumerated
once, which takes minutes, and replayed for each seed.
"""

import csv
import json
import re
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.linear_model import LogisticRegression

import shapwise
from bench.harness import Bench

PLAYERS, GAMES, SEEDS = 9, 10, 40
FEWER = 8  # players, for the larger models
ENCODER, HEAD = "sentence-transformers/all-MiniLM-L6-v2", "head.safetensors"

Row = dict[str, str]


class Task(NamedTuple):
    model: str
    data: str
    row: Callable[[Row], Row | None]  # from a line of the data
    options: tuple[str, ...] = ()
    players: int = PLAYERS


def with_a_name(line: Row) -> Row | None:
    text = line["text"]
    fits = FEWER < len(text.split()) <= FEWER + 4 and re.search(r" [A-Z][a-z]", text)
    return {"text": text} if fits else None


def as_context(line: Row) -> Row | None:
    fits = len(line["text_pair"].split()) < FEWER - 1
    return {"text": "Who is there?", "text_pair": line["text_pair"]} if fits else None


def premise_last(line: Row) -> Row:
    return {"text": line["text_pair"], "text_pair": line["text"]}


def evenly(line: Row) -> Row | None:
    """Neither side is so short that the default budget enumerates it."""
    row = premise_last(line)
    return row if {len(re.findall(r"\w+|\S", text)) for text in row.values()} == {10} else None


TASKS = {
    "similarity": Task(ENCODER, "text/snli/dev.tsv", premise_last),
    "similarity-crossed": Task(ENCODER, "text/snli/dev.tsv", evenly, ("hold", "none"), 20),
    "embedding-head": Task(
        ENCODER, "text/sst2/dev.tsv", lambda line: {"text": line["text"]}, ("head", HEAD)
    ),
    "reranking": Task("cross-encoder/ms-marco-MiniLM-L6-v2", "text/snli/dev.tsv", premise_last),
    "zero-shot": Task(
        "cross-encoder/nli-MiniLM2-L6-H768",
        "text/snips/test.tsv",
        lambda line: {"text": line["text"]},
        ("label", "music", "label", "travel", "template", "About {}"),
        FEWER,
    ),
    "entities": Task("dslim/bert-base-NER", "text/sst2/train.tsv", with_a_name, players=FEWER),
    "answers": Task(
        "distilbert-base-cased-distilled-squad", "text/snli/dev.tsv", as_context, players=FEWER
    ),
}


def lines_of(bench: Bench, name: str) -> list[Row]:
    with bench.data(name).open() as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def train_head(bench: Bench, path: Path) -> None:
    """A sentiment classifier on a few examples, as SetFit's is."""
    lines = lines_of(bench, "text/sst2/train.tsv")[:128]
    encoder = shapwise.Explainer(ENCODER, head=lambda rows: rows, threads=bench.threads)
    embeddings = encoder.predict([line["text"] for line in lines])
    head = LogisticRegression(alpha=1 / 30).fit(embeddings, [line["label"] for line in lines])
    shapwise.save_model(head, path)


def measure(bench: Bench, name: str, task: Task) -> None:
    folder = bench.cache.resolve() / "tasks"
    folder.mkdir(exist_ok=True)
    if HEAD in task.options and not (folder / HEAD).exists():
        train_head(bench, folder / HEAD)
    rows: dict[str, Row] = {}
    for line in lines_of(bench, task.data):
        if row := task.row(line):
            rows.setdefault(line["text"], row)  # SNLI repeats premises
    (folder / f"{name}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows.values()))
    words = [task.model, f"{name}.jsonl", task.players, GAMES, SEEDS, name]
    words += ["precision", "f32", "threads", bench.threads, *task.options]
    program = bench.build.resolve() / "bin/bench_task_games"
    output = subprocess.check_output([program, *map(str, words)], cwd=folder)
    runs = np.array([line.split() for line in output.decode().splitlines()])
    calls, error, covered = runs[:, 2:].astype(float).mean(0)
    how = f"{'/'.join(sorted(set(runs[:, 1])))}, {task.players} words, {calls:.0f} calls"
    bench.note(f"{name}: relative error ({how})", f"{error:.3f}")
    bench.at_least(f"{name}: 95% intervals that hold", 100 * covered, 92, "%")
    bench.at_most(f"{name}: 95% intervals that hold", 100 * covered, 99, "%")


def run(bench: Bench) -> None:
    for name, task in TASKS.items():
        measure(bench, name, task)
