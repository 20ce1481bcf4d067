"""What every benchmark shares: interleaved timing, peak memory, and the table of figures."""

import functools
import os
import platform
import statistics
import subprocess
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from huggingface_hub import snapshot_download

CHECKPOINT_FILES = ["config.json", "model.safetensors", "*token*.json", "vocab.*", "merges.txt"]


class MissingData(Exception):
    """The benchmark needs the data folder, which is not there."""


@functools.cache
def checkpoint(name: str) -> Path:
    """A hub model's local folder."""
    return Path(snapshot_download(name, allow_patterns=CHECKPOINT_FILES))


def processor() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = [line.split(":")[1].strip() for line in lines if line.startswith("model name")]
    return names[0] if names else platform.processor()


@dataclass(frozen=True)
class Timing:
    """The seconds of each repeat."""

    seconds: tuple[float, ...]

    @property
    def median(self) -> float:
        return statistics.median(self.seconds)

    def scaled(self, factor: float) -> "Timing":
        """The time of `factor` times the work, for a peer that was timed on a share of it."""
        return Timing(tuple(factor * s for s in self.seconds))

    def __str__(self) -> str:
        return f"{self.median:.3g} s ({min(self.seconds):.3g}-{max(self.seconds):.3g})"


@dataclass
class Bench:
    build: Path  # build / "shapwise" is the command; bench/X.c becomes build / "bin/bench_X"
    data_folder: Path
    threads: int
    repeats: int
    missed: list[str] = field(default_factory=list)

    @property
    def cache(self) -> Path:
        """A folder for what is slow to make: exported and trained models."""
        folder = self.build / "bench-cache"
        folder.mkdir(exist_ok=True)
        return folder

    def data(self, name: str) -> Path:
        """A file of the data folder, such as "tabular/census/train.csv"."""
        if not (self.data_folder / name).exists():
            raise MissingData(name)
        return self.data_folder / name

    def race(self, *contestants: Callable[[], object]) -> list[Timing]:
        """Times each call, taking turns so that a drifting machine treats all alike."""
        return self.race_reported(*(stopwatch(call) for call in contestants))

    def race_reported(self, *contestants: Callable[[], float]) -> list[Timing]:
        """The same, for calls that return their own seconds."""
        rounds = [[call() for call in contestants] for _ in range(self.repeats)]
        return [Timing(seconds) for seconds in zip(*rounds, strict=True)]

    def speedup(self, work: str, ours: Timing, peer: str, theirs: Timing, target: float) -> None:
        """Prints how many times faster we are, against the least that we aim for."""
        ratio = theirs.median / ours.median
        self._line(
            work,
            f"{ratio:.3g}x {peer}: {ours} against {theirs}",
            f"at least {target:g}x",
            ratio >= target,
        )

    def at_most(self, work: str, figure: float, limit: float, unit: str = "") -> None:
        self._line(work, f"{figure:.4g}{unit}", f"at most {limit:.4g}{unit}", figure <= limit)

    def at_least(self, work: str, figure: float, least: float, unit: str = "") -> None:
        self._line(work, f"{figure:.4g}{unit}", f"at least {least:.4g}{unit}", figure >= least)

    def note(self, work: str, figure: str) -> None:
        """Prints a figure that has no target."""
        print(f"| {work} | {figure} | |", flush=True)

    def _line(self, work: str, figure: str, target: str, met: bool) -> None:
        print(f"| {work} | {figure} | {target}{'' if met else ': MISSED'} |", flush=True)
        if not met:
            self.missed.append(work)


def stopwatch(call: Callable[[], object]) -> Callable[[], float]:
    def timed() -> float:
        start = time.perf_counter()
        call()
        return time.perf_counter() - start

    return timed


def peak_megabytes(command: Sequence[object]) -> float:
    """A command's peak resident memory. Its output is dropped.

    GNU time starts it, because a child of this large process would inherit our own peak.
    """
    timed = ["/usr/bin/time", "-f", "%M", *map(str, command)]
    with Path(os.devnull).open("w") as nowhere:
        run = subprocess.run(timed, stdout=nowhere, stderr=subprocess.PIPE, text=True, check=True)
    return int(run.stderr.split()[-1]) * 1024 / 1e6
