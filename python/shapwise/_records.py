"""The library's results: a list of records, each one line of a result file."""

from __future__ import annotations

import html
import io
import json
import os
import uuid
from collections.abc import Callable
from enum import IntEnum
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._options import native_options

Floats: TypeAlias = NDArray[np.float64]
Numbers: TypeAlias = NDArray[np.int64]

_FORMATS = {".csv": "csv", ".html": "html", ".htm": "html", ".txt": "pretty"}
_FORMATS |= {f".{name}": name for name in ("tsv", "parquet", "xlsx")}  # which the library refuses


class Field(IntEnum):
    PREDICTION, BASE, VALUES, SE, LOW, HIGH, DATA = range(7)


class Header(NamedTuple):
    row: int
    n_features: int
    output: str | None
    error: str | None
    text: str | None
    keep: str | None


class Records:
    """Methods that take `numbers` work on those records, in that order."""

    def __init__(self, handle: _native.Results) -> None:
        self.handle = handle
        self.count, self.n_errors, self.n_texts = _native.census(handle)
        self._fields: dict[Field, Floats | None] = {}

    @classmethod
    def parse(cls, lines: bytes) -> Records:
        return cls(_native.parse_results(lines, native_options({})))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Records:
        try:
            return cls.parse(Path(path).read_bytes())
        except ValueError as error:
            raise ValueError(f"{path}: {error}") from None

    def __reduce__(self) -> tuple[Any, ...]:
        return Records.parse, (self.render(np.arange(self.count), format="jsonl"),)

    def field(self, field: Field) -> Floats | None:
        """The field of all records, joined; None if none has it."""
        if field not in self._fields:
            joined = _native.gather(self.handle, field)
            self._fields[field] = None if joined is None else np.frombuffer(joined)
        return self._fields[field]

    def pair_matrices(self, grid: Numbers, size: int) -> Floats:
        """From records [rows, outputs] to [rows, from, to], with the outputs last if several."""
        matrices = np.full((*grid.shape, size, size), np.nan)
        _native.gather_pairs(self.handle, np.ascontiguousarray(grid, np.int64), size, matrices)
        return matrices[:, 0] if grid.shape[1] == 1 else np.moveaxis(matrices, 1, -1)

    @cached_property
    def headers(self) -> list[Header]:
        return list(map(Header._make, _native.headers(self.handle)))

    @cached_property
    def starts(self) -> Numbers:
        """Where each record's features begin in a joined field, and where the last one's end."""
        return np.cumsum([0] + [header.n_features for header in self.headers], dtype=np.int64)

    def write(self, numbers: Numbers, sink: Callable[[bytes], object], **options: Any) -> None:
        firsts = np.flatnonzero(np.diff(numbers, prepend=-2) != 1)
        runs = np.column_stack([numbers[firsts], np.diff(firsts, append=len(numbers))])
        _native.write(self.handle, runs.astype(np.int64, order="C"), native_options(options), sink)

    def render(self, numbers: Numbers, **options: Any) -> bytes:
        buffer = io.BytesIO()
        self.write(numbers, buffer.write, **options)
        return buffer.getvalue()

    def lines(self, numbers: Numbers, **options: Any) -> list[dict[str, Any]]:
        rendered = self.render(numbers, format="jsonl", **options)
        return [json.loads(line) for line in rendered.splitlines()]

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
        draft = path.with_name(f"{path.name}.{uuid.uuid4().hex}.tmp")  # spares an old file
        try:
            with draft.open("wb") as file:
                self.write(numbers, file.write, **options)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
