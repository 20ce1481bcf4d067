"""The library's results: a list of records, each one line of a result file."""

from __future__ import annotations

import html
import io
import os
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._files import writing
from ._options import native_options

Floats: TypeAlias = NDArray[np.float64]
Numbers: TypeAlias = NDArray[np.int64]

_FORMATS = {".csv": "csv", ".html": "html", ".htm": "html", ".txt": "pretty"}
_FORMATS |= {f".{name}": name for name in ("tsv", "parquet", "xlsx")}  # which the library refuses
_BYTES_A_BATCH, _BYTES_A_RECORD = 1 << 21, 300


class Texts(NamedTuple):
    """Many texts, as positions among the distinct ones; -1 for none."""

    codes: NDArray[np.int32]
    distinct: list[str]

    def tolist(self) -> list[Any]:
        return list(np.array([*self.distinct, None], object)[self.codes])


class Records:
    """Holds the records packed, in little more memory than their numbers take.

    A `member` is one of `shapwise_record`. Methods that take `numbers` work on those records, in
    that order; None means all.
    """

    def __init__(self, source: _native.Results | list[_native.Block]) -> None:
        self._parts = source if isinstance(source, list) else [_native.pack(source)]
        self._blocks = tuple(block for block, _, _ in self._parts)
        self._firsts = np.cumsum([0, *(count for _, count, _ in self._parts)])
        self.count = int(self._firsts[-1])
        self.members: set[str] = set().union(*(present for _, _, present in self._parts))

    @classmethod
    def join(cls, batches: Iterable[Records | _native.Results]) -> Records:
        """Packs each batch before it takes the next."""
        packed = (batch if isinstance(batch, Records) else cls(batch) for batch in batches)
        return cls([part for records in packed for part in records._parts])

    @classmethod
    def parse(cls, lines: bytes) -> Records:
        return cls(_native.parse_results(lines, native_options({})))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Records:
        Path(path).stat()  # for Python's own kinds of OSError
        return cls(_native.load_results(bytes(Path(path).absolute()), native_options({})))

    def __reduce__(self) -> tuple[Any, ...]:
        """Result lines, unlike blocks, open in every later version."""
        return Records.parse, (self.render(np.arange(self.count), format="jsonl"),)

    def select(self, numbers: Numbers) -> _native.Results:
        chosen = np.empty((len(numbers), 2), np.int64)
        chosen[:, 0] = self._firsts.searchsorted(numbers, "right") - 1
        chosen[:, 1] = numbers - self._firsts[chosen[:, 0]]
        if len(numbers) and not (numbers.min() >= 0 and numbers.max() < self.count):
            raise IndexError(f"there are only {self.count} records")
        return _native.unpack(self._blocks, chosen)

    @cached_property
    def _step(self) -> int:
        """The records that are unpacked at a time."""
        size = sum(map(len, self._blocks)) // max(self.count, 1) + _BYTES_A_RECORD
        return 1 + _BYTES_A_BATCH // size

    def _batches(self, numbers: Numbers | None) -> Iterator[_native.Results]:
        count = self.count if numbers is None else len(numbers)
        for first in range(0, count, self._step):
            last = min(first + self._step, count)
            yield self.select(np.arange(first, last) if numbers is None else numbers[first:last])

    def floats(self, member: str, numbers: Numbers | None = None) -> Floats:
        """The member of each record, with arrays joined; NaN where a record lacks it."""
        joined = bytearray()
        for batch in self._batches(numbers):
            joined += _native.gather(batch, member, {})
        return np.frombuffer(joined)

    def integers(self, member: str, numbers: Numbers | None = None) -> Numbers:
        return self.floats(member, numbers).astype(np.int64)

    def _codes(self, member: str, numbers: Numbers | None) -> tuple[NDArray[np.int32], list[Any]]:
        known: dict[Any, int] = {}
        joined = bytearray()
        for batch in self._batches(numbers):
            codes = np.frombuffer(_native.gather(batch, member, known))
            joined += np.fmax(codes, -1).astype(np.int32).data
        return np.frombuffer(joined, np.int32), list(known)

    def texts(self, member: str, numbers: Numbers | None = None) -> Texts:
        return Texts(*self._codes(member, numbers))

    def objects(
        self, member: str, numbers: Numbers | None = None
    ) -> tuple[NDArray[np.int32], list[dict[str, Any]]]:
        """As `texts`, for a member that holds values, such as "method"."""
        codes, distinct = self._codes(member, numbers)
        return codes, _native.values(b"".join(distinct))

    def field(self, member: str, numbers: Numbers | None = None) -> Floats | None:
        """As `floats` for a member of the features; None if no feature has it."""
        absent = member not in self.members and "n_features" in self.members
        return None if absent else self.floats(member, numbers)

    @cached_property
    def bad(self) -> Numbers:
        """The numbers of the bad rows' records."""
        if "error" not in self.members:
            return np.empty(0, np.int64)
        return np.flatnonzero(self.texts("error").codes >= 0)

    @property
    def n_errors(self) -> int:
        return len(self.bad)

    @property
    def errors(self) -> dict[int, str]:
        """Why each bad row has no result, by its index."""
        rows = self.integers("index", self.bad).tolist()
        return dict(zip(rows, self.texts("error", self.bad).tolist(), strict=True))

    @property
    def notes(self) -> dict[str, int]:
        """Each note, with the index of the first row that has it."""
        if "notes" not in self.members:
            return {}
        codes, notes = self.texts("notes")
        rows = np.repeat(self.integers("index"), self.integers("n_notes"))
        return dict(zip(notes, rows[np.unique(codes, return_index=True)[1]].tolist(), strict=True))

    def write(self, numbers: Numbers, sink: Callable[[bytes], object], **options: Any) -> None:
        _native.write(self._batches(numbers), native_options(options), sink)

    def render(self, numbers: Numbers, **options: Any) -> bytes:
        buffer = io.BytesIO()
        self.write(numbers, buffer.write, **options)
        return buffer.getvalue()

    def lines(self, numbers: Numbers, **options: Any) -> list[dict[str, Any]]:
        pieces: list[bytes] = []
        _native.write(self._batches(numbers), native_options(options), pieces.append, True)
        return _native.values(b"".join(pieces))

    def pretty(self, numbers: Numbers) -> str:
        return self.render(numbers, format="pretty").decode().rstrip("\n")

    def frame(self, numbers: Numbers, height: int) -> str:
        """The HTML page, shut in a frame so that it and a notebook leave each other alone."""
        page = html.escape(self.render(numbers, format="html").decode())
        return (
            f'<iframe title="shapwise explanation" sandbox="allow-scripts" srcdoc="{page}" '
            f'style="width: 100%; height: {height}px; border: 0"></iframe>'
        )

    def save(self, numbers: Numbers, path: str | os.PathLike[str], **options: Any) -> None:
        path = Path(path)
        options.setdefault("format", _FORMATS.get(path.suffix.lower(), "jsonl"))
        with writing(path, "shapwise/1" if options["format"] == "jsonl" else None) as write:
            self.write(numbers, write, **options)
