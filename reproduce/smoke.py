"""What the smoke scale runs on: the project's own fixtures, laid out as the real data is.

The labels and ratings are arbitrary and the networks random, so its figures mean nothing.
"""

import itertools
import json
from pathlib import Path

import pandas as pd

from reproduce.cache import write_whole
from reproduce.study import ROOT
from reproduce.tables.data import FILES
from reproduce.texts import models

CHECKPOINTS = ROOT / "tests/fixtures/checkpoints"
STAND_INS = {
    models.BERT.name: CHECKPOINTS / "bert-lm",
    models.MINILM.name: CHECKPOINTS / "bert-lm",
    models.ROBERTA.name: CHECKPOINTS / "roberta-lm",
    models.DISTILBERT.name: CHECKPOINTS / "distilbert-lm",
    models.SENTIMENT.name: CHECKPOINTS / "distilbert",
    models.NLI.name: CHECKPOINTS / "roberta",
}
RANKINGS = "rankings.jsonl"

_SENTIMENTS = ("negative", "positive")
_LABELS = {
    "sst2": _SENTIMENTS,
    "yelp2": _SENTIMENTS,
    "snli": ("contradiction", "entailment", "neutral"),
    "snips": ("play", "book", "search"),
    "20ng": ("films", "music", "food", "parks"),
}
_RATED = {
    "text/human/sst2_rationales.jsonl": "sst2",
    "text/human/sst2_test_word_ratings.jsonl": "sst2",
    "text/human/esnli_test.jsonl": "snli",
    "text/human/yelp_hat.jsonl": "yelp2",
    RANKINGS: "sst2",
}


def _records(task: str) -> list[dict[str, str]]:
    lines = [line.split() for line in (ROOT / "examples/corpus.txt").read_text().splitlines()]
    cuts = (
        {"text": slice(3), "text_pair": slice(-2, None)} if task == "snli" else {"text": slice(5)}
    )
    return [
        {side: " ".join(words[cut]) + " ." for side, cut in cuts.items()} | {"label": label}
        for words, label in zip(lines, itertools.cycle(_LABELS[task]))
    ]


def _rated_line(record: dict[str, str], shift: int) -> str:
    words = f"{record['text']} {record.get('text_pair', '')}".split()
    scores = [(i + shift) % 3 / 2 for i in range(len(words))]
    return json.dumps({**record, "words": words, "scores": scores}) + "\n"


def make_data(folder: Path) -> None:
    for task, split in itertools.product(_LABELS, ("train", "dev", "test")):
        records = _records(task)
        lines = [list(records[0]), *(list(record.values()) for record in records)]
        table = "".join("\t".join(line) + "\n" for line in lines)
        write_whole(folder / f"text/{task}/{split}.tsv", table)
    for shift, (name, task) in enumerate(_RATED.items()):
        write_whole(folder / name, "".join(_rated_line(r, shift) for r in _records(task)))
    loans = pd.read_csv(ROOT / "examples/loans.csv")
    table = loans[["credit_score", "years_employed", "purpose", "defaulted"]].to_csv(index=False)
    for name in FILES.values():
        write_whole(folder / name, table)
