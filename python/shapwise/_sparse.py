"""The records of wide sparse rows, in memory that follows their entries and not their width."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np

from . import _native
from ._records import Floats, Numbers, Records, Texts
from ._tables import is_sparse

WIDE = 1000  # columns
_CELLS_A_BATCH = 1 << 19
_OF_FEATURES = {"n_features", "names", "values", "se", "low", "high", "reversed", "start", "data"}
_OF_FEATURES |= {"labels", "feature_details"}


def records_of(batches: Iterable[_native.Results], inputs: Any) -> Records:
    if is_sparse(inputs) and inputs.shape[-1] >= WIDE:
        return SparseRecords(batches)
    return Records(batches)


class SparseRecords(Records):
    """Holds each record as its differences from the first of its output, and lends it out whole:
    summaries, files and views see what they would see of dense rows."""

    def __init__(self, batches: Iterable[_native.Results]) -> None:
        self._typical: dict[str, Records] = {}
        self.width = 0
        self._thin = Records(map(self._thinned, batches))
        self.count = self._thin.count
        self.members = self._thin.members - {"start"} | {"names", "n_features"}

    def _thinned(self, batch: _native.Results) -> _native.Results:
        outputs: dict[str, int] = {}
        codes = np.frombuffer(_native.gather(batch, "output", outputs))
        if new := outputs.keys() - self._typical.keys():
            whole = Records([batch])
            self.width = int(whole.integers("n_features").max())
            for output in new:
                first = np.flatnonzero(codes == outputs[output])[:1]
                self._typical[output] = Records([whole.select(first)])
        return _native.thin(batch, self._lend_typical())

    def _lend_typical(self) -> tuple[_native.Results, ...]:
        return tuple(one.select(np.zeros(1, np.int64)) for one in self._typical.values())

    @cached_property
    def _step(self) -> int:
        return 1 + _CELLS_A_BATCH // (1 + self.width)

    def select(self, numbers: Numbers, respelt: bool = False) -> _native.Results:
        return _native.fill(self._thin.select(numbers, respelt), self._lend_typical())

    def floats(self, member: str, numbers: Numbers | None = None) -> Floats:
        return Records.floats(self if member in _OF_FEATURES else self._thin, member, numbers)

    def texts(self, member: str, numbers: Numbers | None = None) -> Texts:
        return Records.texts(self if member in _OF_FEATURES else self._thin, member, numbers)

    def field(self, member: str, numbers: Numbers | None = None) -> Floats | None:
        return self.floats(member, numbers) if member in self.members else None

    def without_zeros(self, numbers: Numbers) -> Records:
        """Only the features that have a value or an interval."""
        return Records(map(_native.drop_zeros, self._batches(numbers)))

    def matrix(self, member: str, numbers: Numbers) -> Any:
        """CSR rows, of the values, the intervals or the cells. A bad row is empty, and so is a
        missing cell, since some models read every absent one so."""
        from scipy import sparse

        parts = [sparse.csr_matrix((0, self.width))]
        for batch in self._batches(numbers):
            sizes, joined = (
                np.frombuffer(_native.gather(batch, name, {})) for name in ("n_features", member)
            )
            places = np.flatnonzero(np.abs(joined) > 0)
            starts = places.searchsorted(np.append(0, np.cumsum(sizes)))
            entries = joined[places], places % max(self.width, 1), starts
            parts.append(sparse.csr_matrix(entries, (len(sizes), self.width)))
        return sparse.vstack(parts, "csr")
