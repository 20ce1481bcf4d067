"""A table's cells as people read them: labels for categories and dates, and their order."""

from __future__ import annotations

import contextlib
import re
from collections import Counter
from datetime import UTC, datetime, tzinfo
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._records import Floats

FIRST_HASH = 2.0**60  # a label without a code has a hash, from here to twice this
_CELLS_A_STEP = 1 << 18
_NUMBER = r"(\d+(?:\.\d+)?(?:e[-+]?\d+)?)"


class Axis(NamedTuple):
    """Where a column's cells stand; NaN for a missing one."""

    places: Floats
    levels: list[str]  # for categories, the label at 0, 1, ...
    zone: tzinfo | None = None  # for dates, whose places are days since 1970


def _moment(label: str) -> datetime:
    if not re.match(r"\d{4}-\d\d-\d\d", label):
        raise ValueError(label)
    moment = datetime.fromisoformat(label)
    return moment.replace(tzinfo=moment.tzinfo or UTC)


def _natural(label: str) -> list[Any]:
    """Sorts "week 2" before "week 10", and "(-5, 0]" before "(0, 5]"."""
    parts = re.split(_NUMBER, label.casefold())
    key: list[Any] = []
    for text, number in zip(parts[::2], parts[1::2], strict=False):
        negative = re.search(r"[\s(\[]-$" if key else r"(^|[\s(\[])-$", text) is not None
        key += [text[:-1], -float(number)] if negative else [text, float(number)]
    return [*key, parts[-1]]


def _in_order(levels: list[str], codes: list[float]) -> list[int]:
    """By their codes if somebody chose that order, which the alphabet's is not; else as people
    would sort them."""
    order = sorted(range(len(levels)), key=lambda i: (_natural(levels[i]), levels[i]))
    uses = Counter(codes)  # labels that the model has not seen may share a code
    own = {i: code for i, code in enumerate(codes) if 0 <= code < FIRST_HASH and uses[code] == 1}
    coded = sorted(own, key=own.__getitem__)
    chosen = [levels[i] for i in coded]
    return order if chosen == sorted(chosen) else coded + [i for i in order if i not in own]


class Cells(NamedTuple):
    numbers: Floats  # beside a label, its category's code
    codes: NDArray[np.int32]  # the cell's position among the labels, or -1
    labels: list[str]

    def shown(self) -> np.ndarray[Any, Any]:
        if not self.labels:
            return self.numbers
        cells = np.array([*self.labels, None], object)[self.codes]
        step = 1 + _CELLS_A_STEP * len(cells) // max(cells.size, 1)
        for rows in (slice(first, first + step) for first in range(0, len(cells), step)):
            plain = self.codes[rows] < 0
            numbers, places = np.unique(self.numbers[rows][plain], return_inverse=True)
            cells[rows][plain] = numbers.astype(object)[places]  # equal cells share an object
        return cells

    def axis(self, column: Any) -> Axis:
        numbers, codes = self.numbers[:, column], self.codes[:, column]
        labelled = codes >= 0
        if not labelled.any():
            return Axis(numbers.copy(), [])
        used, firsts, inverse = np.unique(codes[labelled], return_index=True, return_inverse=True)
        levels, own = [self.labels[code] for code in used], numbers[labelled][firsts].tolist()
        places = np.full(len(numbers), np.nan)
        plain = ~labelled & ~np.isnan(numbers)
        if not plain.any():
            with contextlib.suppress(ValueError):
                moments = list(map(_moment, levels))
                places[labelled] = np.array([m.timestamp() / 86400 for m in moments])[inverse]
                return Axis(places, [], moments[0].tzinfo)
        strays, among = np.unique(numbers[plain], return_inverse=True)  # as in 1, 2, "3+"
        levels += [repr(number).removesuffix(".0") for number in strays.tolist()]
        order = _in_order(levels, own + [np.nan] * len(strays))
        ranks = np.argsort(order)
        places[labelled], places[plain] = ranks[inverse], ranks[len(used) + among]
        return Axis(places, [levels[i] for i in order])
