"""Writing results as they come: text by the library, and Parquet and Arrow by pyarrow."""

from __future__ import annotations

import io
import json
import os
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from . import _native
from ._frames import Lines, Origin, long_lines, to_arrow, wide_lines
from ._model import warn
from ._options import Options, native_options
from ._parquet import Source, need_pyarrow
from ._reasons import Reasons
from ._records import _FORMATS, Numbers, Records, without_correlations
from ._sparse import WIDE, SparseRecords, records_of

Sink: TypeAlias = Callable[[bytes], object]
Batch: TypeAlias = tuple[Records, Numbers, Origin]

MOST_SAID = 10
_GROUP_BYTES, _GROUP_ROWS = 1 << 24, 1 << 17
_OPTIONS = ("format", "layout", "reasons", "reasons_by", "wording", "encoding")


def format_of(path: Any, options: Options) -> str:
    return str(options.get("format") or _FORMATS.get(Path(path).suffix.lower(), "jsonl"))


def is_columnar(form: str) -> bool:
    return form in ("parquet", "arrow")


def _reasons_of(options: Options) -> Reasons | None:
    count, by, wording = (options.get(name) for name in ("reasons", "reasons_by", "wording"))
    if count is None and by is None and wording is None:
        return None
    return Reasons.of(count, by or "magnitude", wording, options.get("encoding"))  # type: ignore[arg-type]


def write_file(path: Any, fill: Callable[[Sink], object]) -> None:
    _native.write_file(os.fsencode(path), None, fill)


def text_writer(results: Iterator[_native.Results], options: Options) -> Callable[[Sink], object]:
    reasons = _reasons_of(options)
    settings = native_options({**options, **(reasons._asdict() if reasons else {})})
    return partial(_native.write, results, settings)


def table_writer(batches: Iterable[Batch], options: Options) -> Callable[[Sink], object]:
    need_pyarrow()
    native_options({name: value for name, value in options.items() if name != "wording"})
    for name, value in options.items():
        if name not in _OPTIONS and value:
            raise ValueError(f"Parquet and Arrow have no use for {name}=; write CSV or JSON Lines")
    reasons = _reasons_of(options)
    if reasons and options.get("layout") == "long":
        raise ValueError("reasons have a line for each row; leave out layout=")
    return partial(_write, _tables(batches, reasons, options.get("layout")), options["format"])


class BadRows:
    """Counts the bad rows of a stream as it passes."""

    def __init__(self) -> None:
        self.count = self.records = 0
        self.first: list[str] = []

    def watch(self, batches: Iterator[_native.Results]) -> Iterator[_native.Results]:
        for batch in batches:
            reasons: dict[str, int] = {}
            codes = np.frombuffer(_native.gather(batch, "error", reasons))
            bad = np.flatnonzero(codes >= 0)
            for number in bad[: MOST_SAID - len(self.first)]:
                row = np.frombuffer(_native.gather(batch, "index", {}))[number]
                self.first.append(f"row {row:.0f}: {list(reasons)[int(codes[number])]}")
            self.count, self.records = self.count + len(bad), self.records + len(codes)
            yield batch

    def report(self, batches: Iterator[_native.Results]) -> Iterator[_native.Results]:
        """As a call does, it warns at the end, or fails if no row was good."""
        yield from self.watch(batches)
        if self.count and self.count == self.records:
            raise ValueError(_native.respell(self.first[0]))
        if self.count:
            warn(f"{self.count} rows have no result; {_native.respell(self.first[0])}")


def stream_writer(
    results: Iterator[_native.Results], inputs: Any, origin: Origin, options: Options
) -> Callable[[Sink], object]:
    """For results that are computed as they are taken. A Source knows each batch's origin."""
    columnar = is_columnar(options["format"])
    if isinstance(inputs, Source):
        inputs.carries = columnar
    if not columnar:
        return text_writer(results, options)

    def batches() -> Iterator[Batch]:
        for batch in results:
            records = records_of([batch], inputs)
            own = inputs.origin() if isinstance(inputs, Source) else origin
            yield records, np.arange(records.count), own

    return table_writer(batches(), options)


def _lines(batch: Batch, reasons: Reasons | None, layout: str | None) -> Lines:
    records, numbers, origin = batch
    if reasons:
        return reasons.lines(records, numbers, origin)
    if layout == "wide":
        return wide_lines(records, numbers, origin)
    if isinstance(records, SparseRecords):
        records, numbers = records.without_zeros(numbers), np.arange(len(numbers))
    return long_lines(records, numbers, origin, complete=True)


def _what_ran(records: Records, first: Numbers, reasons: Reasons | None) -> str:
    ran: dict[str, Any] = {"version": _native.VERSION}
    for line in records.lines(first):
        ran |= {name: line[name] for name in ("scale", "interval", "method") if name in line}
    if ran.get("interval"):
        ran["interval"] = without_correlations(ran["interval"])
    if reasons:
        ran |= reasons._asdict() | {"wording": json.loads(reasons.wording or "null")}
    return json.dumps(ran)


def _tables(batches: Iterable[Batch], reasons: Reasons | None, layout: str | None) -> Iterator[Any]:
    """All of one schema. The first good row decides it, so bad rows wait for that."""
    waiting: list[Batch] = []
    schema = None
    for batch in batches:
        records, numbers, _ = batch
        if "pair_values" in records.members:
            raise ValueError("Parquet and Arrow hold no pairs; write CSV or JSON Lines")
        waiting.append(batch)
        if schema is None and len(first := numbers[~np.isin(numbers, records.bad)][:1]):
            narrow = "text" not in records.members and records.floats("n_features", first) < WIDE
            layout = layout or ("wide" if narrow or "output" not in records.members else "long")
            schema = to_arrow(_lines(batch, reasons, layout), batch[2]).schema
            schema = schema.with_metadata({"shapwise": _what_ran(records, first, reasons)})
        while schema is not None and waiting:
            yield _fitted(waiting.pop(0), reasons, layout, schema)
    if schema is None:
        for batch in waiting or [(Records([]), np.empty(0, np.int64), Origin())]:
            schema = schema or to_arrow(_lines(batch, reasons, layout), batch[2]).schema
            ran = _what_ran(batch[0], batch[1][:0], reasons)
            yield _fitted(batch, reasons, layout, schema.with_metadata({"shapwise": ran}))


def _fitted(batch: Batch, reasons: Reasons | None, layout: str | None, schema: Any) -> Any:
    pa = need_pyarrow()
    table = to_arrow(_lines(batch, reasons, layout), batch[2])
    names = set(table.column_names)
    if extra := [n for n in sorted(names - set(schema.names)) if table[n].null_count < len(table)]:
        if not all(name.endswith(("_se", "_low", "_high")) for name in extra):
            raise ValueError(f'later rows need the column "{extra[0]}"; write JSON Lines')
        table = _with_widths_noted(table, extra)
    columns = []
    for field in schema:
        column = table[field.name] if field.name in names else None
        if column is None or (column.type != field.type and column.null_count == len(column)):
            column = pa.nulls(len(table), field.type)
        elif column.type != field.type and not pa.types.is_string(field.type):
            raise ValueError(f'the kept column "{field.name}" changes its type; give it one')
        columns.append(column.cast(field.type))
    return pa.table(columns, schema=schema)


def _with_widths_noted(table: Any, names: list[str]) -> Any:
    """A live model may be called for a few rows, after exact ones have set the columns."""
    lows = [name for name in names if name.endswith("_low")]
    spans = [table[f"{n[:-3]}high"].to_numpy() - table[n].to_numpy() for n in lows]
    widths, notes = np.fmax.reduce(spans) / 2, table["notes"].to_pylist()
    for row in np.flatnonzero(widths > 0).tolist():
        said = f"These values are sampled; the widest interval is ±{widths[row]:.2g}."
        notes[row] = f"{notes[row]} {said}" if notes[row] else said
    return table.drop_columns("notes").append_column("notes", need_pyarrow().array(notes, "string"))


class _File(io.RawIOBase):
    """pyarrow ends a file also after a failure, which in a pipe would make a part look whole."""

    def __init__(self, sink: Sink) -> None:
        self.sink = sink

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self.sink(bytes(data))
        return len(data)


def _groups(tables: Iterator[Any]) -> Iterator[Any]:
    held, size, count = [], 0, 0
    for table in tables:
        held.append(table)
        size, count = size + table.nbytes, count + len(table)
        if size >= _GROUP_BYTES or count >= _GROUP_ROWS:
            yield need_pyarrow().concat_tables(held)
            held, size, count = [], 0, 0
    if held:
        yield need_pyarrow().concat_tables(held)


def _write(tables: Iterator[Any], form: str, sink: Sink) -> None:
    pa, file = need_pyarrow(), _File(sink)
    groups = _groups(tables)
    group = next(groups)
    if form == "parquet":
        from pyarrow import parquet

        coded = [field.name for field in group.schema if not pa.types.is_floating(field.type)]
        writer = parquet.ParquetWriter(file, group.schema, use_dictionary=coded)
    else:
        growing = pa.ipc.IpcWriteOptions(emit_dictionary_deltas=True)
        writer = pa.ipc.new_file(file, group.schema, options=growing)
    with writer:
        try:
            last = group.slice(0, 0)
            while group is not None:
                if form == "arrow":  # whose dictionaries may only grow
                    group = pa.concat_tables([last, group]).unify_dictionaries().slice(len(last))
                    last = group.slice(max(len(group) - 1, 0))
                writer.write_table(group)
                group = next(groups, None)
        except BaseException:
            file.sink = len
            raise
