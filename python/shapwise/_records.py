"""The library's records, each one line of a result file; and Report, which shows them as lines."""

from __future__ import annotations

import html
import os
from collections.abc import Iterable, Iterator
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._options import native_options

Floats: TypeAlias = NDArray[np.float64]
Numbers: TypeAlias = NDArray[np.int64]

_FORMATS = {".csv": "csv", ".html": "html", ".htm": "html", ".txt": "pretty"}
_FORMATS |= {
    f".{name}": name for name in ("tsv", "parquet", "arrow", "xlsx")
}  # the library refuses
_FORMATS |= {".pq": "parquet", ".feather": "arrow"}
_BYTES_A_BATCH, _BYTES_A_RECORD = 1 << 21, 300
_MOST_COPIED = 1 << 22  # numbers


class Texts(NamedTuple):
    """Many texts or dicts, as positions among the distinct ones; -1 for none."""

    codes: NDArray[np.int32]
    distinct: list[Any]

    def tolist(self) -> list[Any]:
        return list(np.array([*self.distinct, None], object)[self.codes])


class Records:
    """Holds the records packed, in little more memory than their numbers take.

    A `member` is one of `shapwise_record`. Methods that take `numbers` work on those records, in
    that order; None means all.
    """

    def __init__(self, batches: Iterable[_native.Results], path: bytes | None = None) -> None:
        """Packs each batch before it takes the next; or else a file's."""
        self._columns = {name: bytearray(8) for name in ("values", "se", "low", "high", "data")}
        parts = _native.load_results(path, native_options({}), self._columns) if path else []
        parts += (_native.pack(batch, self._columns) for batch in batches)
        self._blocks = tuple(part[0] for part in parts)
        self._counts = [part[1] for part in parts]
        self._n_features = sum(part[2] for part in parts)
        self.count = sum(self._counts)
        self.members: set[str] = set().union(*(part[3] for part in parts))

    @cached_property
    def _firsts(self) -> Numbers:
        return np.cumsum([0, *self._counts])

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Records:
        Path(path).stat()  # for Python's own kinds of OSError
        return cls([], bytes(Path(path).absolute()))

    def select(self, numbers: Numbers, respelt: bool = False) -> _native.Results:
        """People read options as Python spells them, but files keep the command's spelling."""
        chosen = np.empty((len(numbers), 2), np.int64)
        chosen[:, 0] = self._firsts.searchsorted(numbers, "right") - 1
        chosen[:, 1] = numbers - self._firsts[chosen[:, 0]]
        if len(numbers) and not (numbers.min() >= 0 and numbers.max() < self.count):
            raise IndexError(f"there are only {self.count} records")
        return _native.unpack(self._blocks, self._columns, chosen, respelt)

    @cached_property
    def _step(self) -> int:
        """The records that are unpacked at a time."""
        size = sum(map(len, [*self._blocks, *self._columns.values()]))
        return 1 + _BYTES_A_BATCH // (size // max(self.count, 1) + _BYTES_A_RECORD)

    def _batches(self, numbers: Numbers | None, respelt: bool = False) -> Iterator[_native.Results]:
        count = self.count if numbers is None else len(numbers)
        for first in range(0, count, self._step):
            last = min(first + self._step, count)
            some = np.arange(first, last) if numbers is None else numbers[first:last]
            yield self.select(some, respelt)

    def floats(self, member: str, numbers: Numbers | None = None) -> Floats:
        """The member of each record, with arrays joined; NaN where a record lacks it."""
        joined = bytearray()
        for batch in self._batches(numbers):
            joined += _native.gather(batch, member, {})
        return np.frombuffer(joined)

    def integers(self, member: str, numbers: Numbers | None = None) -> Numbers:
        return self.floats(member, numbers).astype(np.int64)

    def texts(self, member: str, numbers: Numbers | None = None) -> Texts:
        """A member such as "method" gives dicts."""
        known: dict[Any, int] = {}
        joined = bytearray()
        for batch in self._batches(numbers, member in ("error", "notes")):
            codes = np.frombuffer(_native.gather(batch, member, known))
            joined += np.fmax(codes, -1).astype(np.int32).data
        packed = isinstance(next(iter(known), None), bytes)
        distinct = _native.values(b"".join(known)) if packed else list(known)
        return Texts(np.frombuffer(joined, np.int32), distinct)

    def field(self, member: str, numbers: Numbers | None = None) -> Floats | None:
        """As `floats` for a member of the features; None if no feature has it.

        A large one is a read-only view, where a copy would double the memory.
        """
        if member not in self.members and "n_features" in self.members:
            return None
        held = np.frombuffer(memoryview(self._columns[member]).toreadonly(), offset=8)
        if numbers is None and len(held) == self._n_features:
            return held if len(held) > _MOST_COPIED else held.copy()
        return self.floats(member, numbers)

    @cached_property
    def bad(self) -> Numbers:
        """The numbers of the bad rows' records."""
        if "error" not in self.members:
            return np.empty(0, np.int64)
        return np.flatnonzero(self.texts("error").codes >= 0)

    def errors(self, numbers: Numbers | None = None) -> dict[int, str]:
        """Why each bad row has no result, by its index."""
        bad = self.bad if numbers is None else numbers[np.isin(numbers, self.bad)]
        rows = self.integers("index", bad).tolist()
        return dict(zip(rows, self.texts("error", bad).tolist(), strict=True))

    def render(self, numbers: Numbers, as_values: bool = False, **options: Any) -> bytes:
        pieces: list[bytes] = []
        batches = self._batches(numbers, not as_values)
        _native.write(batches, native_options(options), pieces.append, as_values)
        return b"".join(pieces)

    def lines(self, numbers: Numbers, **options: Any) -> list[dict[str, Any]]:
        return _native.values(self.render(numbers, True, **options))

    def pretty(self, numbers: Numbers) -> str:
        return self.render(numbers, format="pretty").decode().rstrip("\n")

    def frame(self, numbers: Numbers, height: int, **options: Any) -> str:
        """The HTML page, shut in a frame so that it and a notebook leave each other alone."""
        page = html.escape(self.render(numbers, format="html", **options).decode())
        return (
            f'<iframe title="shapwise explanation" sandbox="allow-scripts" srcdoc="{page}" '
            f'style="width: 100%; height: {height}px; border: 0"></iframe>'
        )

    def save(self, numbers: Numbers, path: str | os.PathLike[str], **options: Any) -> None:
        options.setdefault("format", _FORMATS.get(Path(path).suffix.lower(), "jsonl"))
        write = partial(_native.write, self._batches(numbers), native_options(options))
        replaces = "shapwise/1" if options["format"] == "jsonl" else None
        _native.write_file(os.fsencode(path), replaces, write)


def _entries(line: dict[str, Any]) -> list[dict[str, Any]]:
    if line.get("kind") not in ("summary", "comparison"):
        return [line]
    first = {key: line[key] for key in ("output", "scale", "correct") if key in line}
    rest = {
        key: line[key] for key in line if key not in ("format", "kind", "features", "rows", "by")
    }
    rest["all_rows"] = line.get("rows")
    entries = [
        first | {"feature" if key == "name" else key: v for key, v in feature.items()} | rest
        for feature in line.get("features") or [{}]
    ]
    by = {f"keep.{k}" if k in entries[0] else k: cell for k, cell in line.get("by", {}).items()}
    return [by | entry for entry in entries]


class Report:
    """A diagnosis, an evaluation or a summary: the lines that the command would write, each a dict.

    It prints as the terminal view.
    """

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

    def _checked(self) -> Report:
        """Raises now what the first look at it would."""
        len(self)
        return self

    def __len__(self) -> int:
        return len(self.lines)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return iter(self.lines)

    def __getitem__(self, number: int) -> dict[str, Any]:
        return self.lines[number]

    def __repr__(self) -> str:
        return self._records.render(self._numbers, format="pretty", **self._options).decode()

    def _repr_html_(self) -> str | None:
        summary = self._options.get("summary")
        return self._records.frame(self._numbers, 720, **self._options) if summary else None

    def to_frame(self) -> Any:
        """A pandas data frame, with a row for each line; in a summary, for each feature or word."""
        import pandas as pd

        return pd.json_normalize([entry for line in self.lines for entry in _entries(line)])

    def save(self, path: str | os.PathLike[str], **options: Any) -> None:
        """Writes the format that the extension names, or else JSON Lines."""
        self._records.save(self._numbers, path, **self._options, **options)


def without_correlations(interval: dict[str, Any]) -> dict[str, Any]:
    """What a row's `interval` says of the run. The errors' correlations are that row's alone."""
    return {key: value for key, value in interval.items() if key != "correlations"}
