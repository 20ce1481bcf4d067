"""Reason codes. The library chooses them, for the command and for every view here."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from . import _native
from ._cells import Cells
from ._frames import Flags, Lines, Origin, closing, own_keep
from ._options import is_path, native_options
from ._records import Numbers, Records, Texts

By: TypeAlias = Literal["magnitude", "positive", "negative"]
Wording: TypeAlias = Mapping[str, str] | str | os.PathLike[str] | None

# The library fills arrays whose rows are these, and then the second group again for each rank.
_CODES = ("output", "scale", "could_change"), ("feature", "name", "wording", "label", "could_swap")
_NUMBERS = ("index", "prediction", "base"), ("data", "value")


def _named(array: Any, own: tuple[str, ...], ranked: tuple[str, ...]) -> dict[str, Any]:
    """A ranked member is [ranks, records]."""
    members = dict(zip(own, array, strict=False))
    return members | {name: array[len(own) + i :: len(ranked)] for i, name in enumerate(ranked)}


class Reasons(NamedTuple):
    """The library's options. The wording is held as JSON, so that it can travel to workers."""

    reasons: int
    reasons_by: By
    wording: str | None

    @classmethod
    def of(cls, count: int, by: By, wording: Wording = None, encoding: Any = None) -> Reasons:
        if by not in ("magnitude", "positive", "negative"):
            raise ValueError(f"by cannot be {by!r}; choose magnitude, positive or negative")
        if hasattr(wording, "columns"):
            raise TypeError(
                'give the wording as a dict, or as frame.set_index("feature")["wording"]'
            )
        if hasattr(wording, "items"):  # such as a series
            wording = json.dumps({str(k): text for k, text in wording.items()})  # type: ignore[union-attr]
        elif not (wording is None or is_path(wording)):
            raise TypeError("give the wording as a dict from features to texts, or as a file")
        options = {"reasons": count, "wording": wording, "encoding": encoding}
        read = _native.values(_native.read_wording(native_options(options)))
        return cls(int(count), by, json.dumps(read[0]) if read else None)

    def _choose(self, records: Records, numbers: Numbers) -> tuple[dict[str, Any], list[str]]:
        """Arrays by name, with -1 and NaN for gaps; and the texts that their codes stand for."""
        settings, size, count = native_options(self._asdict()), len(numbers), self.reasons
        codes = np.full((len(_CODES[0]) + count * len(_CODES[1]), size), -1, np.int32)
        floats = np.full((len(_NUMBERS[0]) + count * len(_NUMBERS[1]), size), np.nan)
        texts: dict[str, int] = {}
        for step, batch in enumerate(records._batches(numbers)):
            _native.choose_reasons(
                batch, settings, texts, codes, floats, step * records._step, size
            )
        return _named(codes, *_CODES) | _named(floats, *_NUMBERS), list(texts)

    def top(self, records: Records, number: Numbers) -> list[tuple[int, bool | None]]:
        """One record's reasons: each one's position, and whether it could swap."""
        chosen = self._choose(records, number)[0]
        pairs = zip(chosen["feature"][:, 0].tolist(), chosen["could_swap"][:, 0], strict=True)
        return [(i, None if doubt < 0 else bool(doubt)) for i, doubt in pairs if i >= 0]

    def lines(self, records: Records, numbers: Numbers, origin: Origin) -> Lines:
        """A line for each record, with the columns of the command's CSV."""
        chosen, texts = self._choose(records, numbers)
        columns = {
            "output": Texts(chosen["output"], texts),
            "prediction": chosen["prediction"],
            "base": chosen["base"],
            "scale": Texts(chosen["scale"], texts),
        }
        for k, label in enumerate(chosen["label"]):
            columns[f"reason_{k + 1}"] = Texts(chosen["name"][k], texts)
            if self.wording is not None:
                columns[f"wording_{k + 1}"] = Texts(chosen["wording"][k], texts)
            labels = texts if label.max(initial=-1) >= 0 else []
            columns[f"data_{k + 1}"] = Cells(chosen["data"][k], label, labels)
            columns[f"value_{k + 1}"] = chosen["value"][k]
        columns["could_change"] = Flags(chosen["could_change"])
        columns |= closing(records, numbers)
        rows = chosen["index"].astype(np.int64)
        return Lines(rows, columns, own_keep(records, numbers, origin))
