"""Reason codes. The library chooses them, for the command and for every view here."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._cells import Cells
from ._frames import Flags, Lines, Origin, closing, heading, own_keep
from ._options import is_path, native_options
from ._records import Numbers, Records, Texts

By: TypeAlias = Literal["magnitude", "positive", "negative"]
Wording: TypeAlias = Mapping[str, str] | str | os.PathLike[str] | None

# One reason. `feature` is its position, and the next three count into the texts; -1 for none.
PACKED = np.dtype(
    [(name, np.int64) for name in ("feature", "name", "wording", "label", "could_swap")]
    + [("data", np.float64), ("value", np.float64)]
)


class Chosen(NamedTuple):
    table: NDArray[np.void]  # [records, reasons]
    texts: list[str]
    could_change: NDArray[np.int8]


class Reasons(NamedTuple):
    """The library's options. The wording is held as JSON, so that it can travel to workers."""

    reasons: int
    reasons_by: By
    wording: str | None

    @classmethod
    def of(cls, count: int, by: By, wording: Wording = None, encoding: Any = None) -> Reasons:
        if by not in ("magnitude", "positive", "negative"):
            raise ValueError(f"by cannot be {by!r}; choose magnitude, positive or negative")
        if hasattr(wording, "items"):  # such as a series
            wording = json.dumps({str(k): text for k, text in wording.items()})  # type: ignore[union-attr]
        elif not (wording is None or is_path(wording)):
            raise TypeError("give the wording as a dict from features to texts, or as a file")
        options = {"reasons": count, "wording": wording, "encoding": encoding}
        read = _native.values(_native.read_wording(native_options(options)))
        return cls(int(count), by, json.dumps(read[0]) if read else None)

    def choose(self, records: Records, numbers: Numbers) -> Chosen:
        table = np.empty((len(numbers), self.reasons), PACKED)
        could_change = np.empty(len(numbers), np.int8)
        settings, done = native_options(self._asdict()), 0
        codes: dict[str, int] = {}
        for batch in records._batches(numbers):
            some = slice(done, done + records._step)
            _native.choose_reasons(batch, settings, codes, table[some], could_change[some])
            done = some.stop
        return Chosen(table, list(codes), could_change)

    def lines(self, records: Records, numbers: Numbers, origin: Origin) -> Lines:
        """A line for each record, with the columns of the command's CSV."""
        table, texts, could_change = self.choose(records, numbers)
        columns = heading(records, numbers)
        for rank, ranked in enumerate(table.T, 1):
            name, wording, label = (
                ranked[m].astype(np.int32) for m in ("name", "wording", "label")
            )
            columns[f"reason_{rank}"] = Texts(name, texts)
            if self.wording is not None:
                columns[f"wording_{rank}"] = Texts(wording, texts)
            labels = texts if label.max(initial=-1) >= 0 else []
            columns[f"data_{rank}"] = Cells(ranked["data"].copy(), label, labels)
            columns[f"value_{rank}"] = ranked["value"].copy()
        columns["could_change"] = Flags(could_change)
        columns |= closing(records, numbers)
        rows = records.integers("index", numbers)
        return Lines(rows, columns, own_keep(records, numbers, origin))
