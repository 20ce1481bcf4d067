"""What a study is, and what it works with."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from bench.harness import MissingData, checkpoint
from reproduce.cache import Cache

ROOT = Path(__file__).parents[1]

Summary = dict[str, Any]
Summaries = Mapping[str, Summary]  # by study; one that has not been run is absent


@dataclass(frozen=True)
class Lab:
    data_folder: Path
    pieces: Cache  # one study's
    models: Cache  # trained models, which studies share
    threads: int
    precision: str = "f32"  # of the text explanations; they are always judged in f32
    rankings: Path | None = None  # a language model's rankings of words
    stand_ins: Mapping[str, Path] = field(default_factory=dict)  # local folders for hub names

    def data(self, name: str) -> Path:
        """A file of the data folder, such as "text/sst2/test.tsv"."""
        if not (self.data_folder / name).exists():
            raise MissingData(name)
        return self.data_folder / name

    def checkpoint(self, name: str) -> Path:
        return self.stand_ins.get(name) or checkpoint(name)


class Study(Protocol):
    """A frozen dataclass, whose fields are all of its settings."""

    @property
    def name(self) -> str: ...

    def estimate(self, lab: Lab) -> dict[object, float]:
        """Seconds on two AVX2 cores, by part. A shared model's part is its key in the cache."""

    def run(self, lab: Lab) -> Summary:
        """The findings, without any text or row of a data set."""
