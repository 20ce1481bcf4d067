"""The data sets, prepared as the paper's Table 2 says."""

import json
import random
import string
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from reproduce.study import Lab

TITLES = {
    "sst2": "SST-2",
    "snips": "SNIPS",
    "snli": "SNLI",
    "yelp2": "Yelp",
    "20ng": "20 Newsgroups",
}
SIDES = ("text", "text_pair")
SEED = 0


@dataclass(frozen=True)
class Text:
    """Its words are what white space divides, for every method."""

    sides: tuple[str, ...]  # one, or a pair
    label: str
    ratings: tuple[float, ...] = ()  # of the words, as support for the label

    @property
    def words(self) -> list[str]:
        return " ".join(self.sides).split()

    @property
    def row(self) -> dict[str, Any]:
        return dict(zip(SIDES, self.sides, strict=False), words=self.words)


def prepare(record: dict[str, Any], ratings: Sequence[float] = ()) -> Text | None:
    """Drops the punctuation that ends each side. None for a text of fewer than two words."""
    sides, kept, first = [], list[float](), 0
    for given in filter(None, map(record.get, SIDES)):
        words = given.rstrip(string.punctuation + string.whitespace + "…").split()
        sides.append(" ".join(words))
        kept += ratings[first : first + len(words)]
        first += len(given.split())
    text = Text(tuple(sides), record["label"], tuple(kept))
    return text if all(sides) and len(text.words) > 1 else None


def _shuffled(texts: Sequence[Text | None]) -> list[Text]:
    kept = [text for text in texts if text]
    random.Random(SEED).shuffle(kept)
    return kept


@cache
def _read_table(path: Path) -> list[Text]:
    header, *lines = (line.split("\t") for line in path.read_text().rstrip("\n").split("\n"))
    return _shuffled([prepare(dict(zip(header, line, strict=True))) for line in lines])


def read_split(lab: Lab, task: str, split: str) -> list[Text]:
    """In a seeded random order, so that the first few are a sample."""
    return _read_table(lab.data(f"text/{task}/{split}.tsv"))


def _rated(record: dict[str, Any]) -> Text | None:
    ratings = record["scores"]
    if "ratings" in record:  # sentiment, from negative to positive
        ratings = [r if record["label"] == "positive" else -r for r in record["ratings"]]
    if len(ratings) != sum(len(record.get(side, "").split()) for side in SIDES):
        raise ValueError(f"give one score for each word of {record['text']!r}")
    text = prepare(record, ratings)
    return text if text and len(set(text.ratings)) > 1 else None


def read_rated(path: Path) -> list[Text]:
    """Without the texts whose words are all rated alike, or that may have trained a model."""
    records = [json.loads(line) for line in path.read_text().split("\n") if line.strip()]
    return _shuffled([_rated(r) for r in records if r.get("sst2_split", "test") in ("dev", "test")])
