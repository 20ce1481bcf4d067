"""Runs the chosen studies that have no summary yet."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from reproduce import summaries
from reproduce.cache import Cache
from reproduce.study import Lab, Study


@dataclass(frozen=True)
class Runner:
    lab: Lab
    folder: Path  # of the summaries

    def lab_for(self, study: Study) -> Lab:
        pieces = Cache(self.lab.pieces.root / study.name)
        return replace(self.lab, pieces=pieces, models=Cache(self.lab.models.root))

    def is_done(self, study: Study) -> bool:
        """A summary of other settings does not count."""
        summary = summaries.read(self.folder).get(study.name, {})
        return bool(summary.get("settings") == repr(study))

    def forget(self, study: Study) -> None:
        """Drops its summary and its pieces. Trained models stay."""
        (self.folder / f"{study.name}.json").unlink(missing_ok=True)
        self.lab_for(study).pieces.clear()

    def print_plan(self, studies: Sequence[Study]) -> None:
        """A model's training counts once, and not at all if it is in the cache."""
        counted: dict[object, float] = {}
        print(f"{'Minutes on two AVX2 cores:':28}{'alone':>8}{'in all':>8}")
        for study in studies:
            parts = {
                k: s for k, s in study.estimate(self.lab).items() if not self.lab.models.has(k)
            }
            counted |= parts
            print(
                f"{study.name:28}{sum(parts.values()) / 60:8.0f}{sum(counted.values()) / 60:8.0f}"
            )

    def run(self, study: Study) -> None:
        lab = self.lab_for(study)
        summaries.write(self.folder, study, lab, study.run(lab))
