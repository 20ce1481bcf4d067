"""Results that are tables of facts rather than values: diagnoses, evaluations, summaries."""

from __future__ import annotations

import os
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from ._records import Numbers, Records


def _entries(line: dict[str, Any]) -> list[dict[str, Any]]:
    if line.get("kind") != "summary":
        return [line]
    first = {key: line[key] for key in ("output", "scale") if key in line}
    rest = {key: line[key] for key in line if key not in ("format", "kind", "features", "rows")}
    rest["all_rows"] = line.get("rows")
    return [
        first | {"feature" if key == "name" else key: v for key, v in feature.items()} | rest
        for feature in line.get("features") or [{}]
    ]


class Report:
    """The lines that the command would write, each a dict. It prints as the terminal view."""

    def __init__(self, records: Records, numbers: Numbers | None = None, **options: Any) -> None:
        self._records = records
        self._numbers = np.arange(records.count) if numbers is None else numbers
        self._options = options

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Report:
        """Reads any JSON Lines that `save` or the command wrote."""
        return cls(Records.load(path))

    @cached_property
    def lines(self) -> list[dict[str, Any]]:
        return self._records.lines(self._numbers, **self._options)

    def __len__(self) -> int:
        return len(self.lines)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return iter(self.lines)

    def __getitem__(self, number: int) -> dict[str, Any]:
        return self.lines[number]

    def __repr__(self) -> str:
        return self._records.render(self._numbers, format="pretty", **self._options).decode()

    def to_frame(self) -> Any:
        """A pandas data frame, with a row for each line; in a summary, for each feature or word."""
        import pandas as pd

        return pd.json_normalize([entry for line in self.lines for entry in _entries(line)])

    def save(self, path: str | os.PathLike[str], **options: Any) -> None:
        """Writes the format that the extension names, or else JSON Lines."""
        self._records.save(self._numbers, path, **self._options, **options)
