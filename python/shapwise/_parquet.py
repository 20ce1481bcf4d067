"""Parquet and Arrow as input: files, folders of parts, datasets and readers, a batch at a time."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from . import _native
from . import _tables as tables
from ._frames import Origin
from ._model import Model
from ._options import Options, is_path, listed

_MAGIC = {b"PAR1\x15": "parquet", b"ARROW1": "ipc", b"\xff\xff\xff\xff": "stream"}
_ROWS_READ = 8192
_BUFFER = 1 << 16  # bytes for each column, so that a row group is never read whole
_FEWEST_TEXTS = 256  # enough to show which column holds them


def need_pyarrow() -> Any:
    try:
        import pandas  # noqa: F401
        import pyarrow
    except ImportError as error:
        raise ImportError(
            f'Parquet and Arrow need {error.name}; pip install "shapwise[arrow]"'
        ) from None
    return pyarrow


def _format_of(path: Path) -> str | None:
    """By the first bytes. A pipe is left unread."""
    if not (path.is_file() and os.access(path, os.R_OK)):
        return None
    with path.open("rb") as file:
        start = file.read(6)
    return next((name for magic, name in _MAGIC.items() if start.startswith(magic)), None)


def source_of(inputs: Any, strings_are_texts: bool = False) -> Source | None:
    if isinstance(inputs, Source):
        return inputs
    if is_path(inputs) and not (strings_are_texts and isinstance(inputs, str)):
        path = Path(inputs)
        return Source(path) if os.path.isdir(path) or _format_of(path) else None  # noqa: PTH112
    streams = tables.is_instance(inputs, "pyarrow", "RecordBatchReader")
    is_dataset = tables.is_instance(inputs, "pyarrow.dataset", "Dataset")
    return Source(inputs) if streams or is_dataset else None


@contextmanager
def _reading(name: object) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise
    except (need_pyarrow().ArrowException, OSError) as error:
        kind = OSError if getattr(error, "errno", None) else ValueError
        raise kind(f"cannot read {name}; it may be damaged or unfinished: {error}") from error


def _index_of(schema: Any) -> list[Any]:
    """Each level of a stored pandas index: a column's name, or a dict that describes a range."""
    return list((schema.pandas_metadata or {}).get("index_columns", ()))


class _Part:
    """One file, and the columns that its folders' names stand for."""

    def __init__(self, path: Path, constants: dict[str, Any]) -> None:
        self.path, self.constants = path, constants
        self.ranges: dict[str, range] = {}
        with self._open() as file:
            self.schema = file.schema_arrow if hasattr(file, "schema_arrow") else file.schema
            if hasattr(file, "schema_arrow"):
                self._add_ranges(file.metadata.num_rows)
        _native.remember_file(bytes(path))

    def _add_ranges(self, n_rows: int) -> None:
        """pandas stores an index of evenly spaced integers, such as ids, in the metadata alone."""
        pa = need_pyarrow()
        for index in _index_of(self.schema):
            if isinstance(index, dict) and (name := index["name"]) is not None:
                labels = range(index["start"], index["stop"], index["step"])
                if len(labels) == n_rows and str(name) not in self.schema.names:
                    self.ranges[str(name)] = labels
                    self.schema = self.schema.append(pa.field(str(name), pa.int64()))

    @contextmanager
    def _open(self) -> Iterator[Any]:
        pa, kind = need_pyarrow(), _format_of(self.path)
        with _reading(self.path), pa.OSFile(os.fspath(self.path)) as file:
            if kind == "ipc":
                yield pa.ipc.open_file(file)
            elif kind == "stream":
                yield pa.ipc.open_stream(file)
            else:
                from pyarrow import parquet

                yield parquet.ParquetFile(file, buffer_size=_BUFFER, pre_buffer=False)

    def batches(self, names: list[str], size: int) -> Iterator[tuple[Any, float]]:
        """With the share of the file that is done after each."""
        with self._open() as file:
            if hasattr(file, "iter_batches"):
                own, done = [name for name in names if name in file.schema_arrow.names], 0
                for batch in file.iter_batches(size, columns=own, use_threads=False):
                    for name, labels in self.ranges.items():
                        some = labels[done : done + len(batch)]
                        cells = np.arange(some.start, some.stop, some.step)
                        batch = batch.append_column(name, need_pyarrow().array(cells))
                    done += len(batch)
                    yield batch, done / max(file.metadata.num_rows, 1)
            elif hasattr(file, "get_batch"):
                for number in range(file.num_record_batches):
                    yield file.get_batch(number), (number + 1) / file.num_record_batches
            else:
                yield from ((batch, -1.0) for batch in file)


def _parts_of(folder: Path) -> tuple[list[_Part], list[Any]]:
    """In the order of their numbers, so part 2 comes before part 10; and the folders' fields."""
    kind = next(filter(None, map(_format_of, folder.rglob("[!._]*"))), None)
    if kind not in ("parquet", "ipc"):
        raise IsADirectoryError(f"{folder} is a folder without Parquet or Arrow files; give a file")
    if any((folder / log).exists() for log in ("_delta_log", ".hoodie")):
        raise ValueError(
            f"{folder} is a Delta or Hudi table, whose files hold deleted rows too; export it, or "
            "give it as a pyarrow dataset"
        )
    need_pyarrow()
    from pyarrow import dataset

    def order(fragment: Any) -> list[Any]:
        return [int(s) if i % 2 else s for i, s in enumerate(re.split(r"(\d+)", fragment.path))]

    with _reading(folder):
        found = dataset.dataset(folder, format=kind, partitioning="hive")
        parts = [
            _Part(Path(one.path), dataset.get_partition_keys(one.partition_expression))
            for one in sorted(found.get_fragments(), key=order)
        ]
    return parts, [field for field in found.schema if field.name not in parts[0].schema.names]


class Source:
    """Gives pandas frames, as every kind of model takes them, and keeps columns aside in Arrow."""

    def __init__(self, given: Any) -> None:
        self._given = given
        self._parts: list[_Part] = []
        self._kept: list[Any] = []
        self._first = 0  # the row at which the kept tables start
        self.holds_all = False  # else only the latest frame's kept columns
        self.carries = False  # whether they reach the output from here, and not by the records
        if not isinstance(given, Path):
            self.schema = given.schema
        elif not given.is_dir():
            self._parts = [_Part(given, {})]
            self.schema = self._parts[0].schema
        else:
            self._parts, fields = _parts_of(given)
            self.schema = self._joined_schema(fields)
        described = self.schema.pandas_metadata or {}
        self._index = [level for level in _index_of(self.schema) if level in self.schema.names]
        self._index += self._parts[0].ranges if self._parts else []
        self._labels = [name for name in self._index if not name.startswith("__")]  # named levels
        self._keep: list[str] = []
        self._categorical = {
            column["field_name"]
            for column in described.get("columns", ())
            if column["pandas_type"] == "categorical"
        }

    def _joined_schema(self, fields: list[Any]) -> Any:
        pa, first = need_pyarrow(), self._parts[0]
        for part in self._parts:
            if odd := set(part.schema.names) ^ set(first.schema.names):
                raise ValueError(
                    f'{first.path} and {part.path} differ in the column "{min(odd)}"; give every '
                    "part the same columns"
                )
        schemas = [*(part.schema for part in self._parts), pa.schema(fields)]
        try:
            return pa.unify_schemas(schemas, promote_options="permissive")
        except pa.ArrowException as error:
            raise ValueError(f"the parts of {self._given} differ in a type: {error}") from None

    def _schema_of(self, names: list[str]) -> Any:
        fields = map(self.schema.field, names)
        return need_pyarrow().schema(f.with_type(tables.without_views(f.type)) for f in fields)

    def _batches(self, names: list[str], size: int) -> Iterator[tuple[Any, float]]:
        pa, schema = need_pyarrow(), self._schema_of(names)
        if not self._parts:
            is_dataset = hasattr(self._given, "to_batches")
            ahead = {"batch_readahead": 1, "fragment_readahead": 1}
            for batch in self._given.to_batches(names, **ahead) if is_dataset else self._given:
                yield pa.table(batch.select(names).columns, schema=schema), -1.0
        for number, part in enumerate(self._parts):
            for batch, share in part.batches(names, size):
                columns = [
                    batch[field.name]
                    if field.name in batch.schema.names
                    else pa.repeat(
                        pa.scalar(part.constants.get(field.name), field.type), len(batch)
                    )
                    for field in schema
                ]
                yield pa.table(columns, schema=schema), (number + share) / len(self._parts)

    def _tables(self, names: list[str], size: int) -> Iterator[tuple[Any, float]]:
        """Of `size` rows, whatever the row groups are. An empty input gives one without rows."""
        pa = need_pyarrow()
        held = [self._schema_of(names).empty_table()]
        count, given = 0, False
        for table, share in self._batches(names, min(size, _ROWS_READ)):
            held.append(table)
            count += len(table)
            while count >= size:
                whole = pa.concat_tables(held)
                held, count, given = [whole.slice(size)], count - size, True
                yield whole.slice(0, size), share
        if count or not given:
            yield pa.concat_tables(held), 1.0

    def _needed(self, model: Model | None, keep: list[str]) -> list[str]:
        """A model from a file reads its own columns alone. An index is no column of a frame."""
        names = self.schema.names
        if len(set(names)) < len(names):
            twice = next(name for name in names if names.count(name) > 1)
            raise ValueError(f'several columns are named "{twice}"; rename all but one')
        for name in keep:
            if name not in names:
                raise ValueError(f'there is no column "{name}" to keep; choose among {names}')
        facts = model.facts if model else {}
        if model and is_path(model.source) and facts.get("named_features"):
            found = np.frombuffer(_native.find_columns(model.handle, tuple(names)), np.uintp)
            return list(dict.fromkeys([*(names[j] for j in found), *keep]))
        wanted = {*keep, *facts.get("features", ())}
        return [name for name in names if name not in self._index or name in wanted]

    def _check_codes(self, frame: Any, facts: dict[str, Any], seen: dict[str, Any]) -> None:
        """A model without labels reads a category's place in the dictionary. Only pandas stores
        the order of training there; other writers list the labels as they meet them."""
        coded = {n.strip().lower() for n, known in facts.get("categories", {}).items() if not known}
        for name in frame if coded else ():
            levels = tables.categories_of(frame[name])
            is_read = name.strip().lower() in coded or not facts["named_features"]
            if is_read and (levels is not None or name in self._categorical):
                trusted = levels is not None and name in self._categorical
                if not trusted or seen.setdefault(name, levels) != levels:
                    raise ValueError(
                        f'the model reads categories by their codes, but those of "{name}" are not '
                        "stored in one known order; store the codes as plain integers"
                    )

    def frames(self, model: Model, options: Options, size: int) -> Iterator[tuple[Any, float]]:
        """Each with the share of the input that is done after it, or a negative number."""
        keep, seen = listed(options.get("keep")), {}  # type: ignore[var-annotated]
        size = max(size, _FEWEST_TEXTS) if model.takes_texts else size
        names, aside = self._needed(model, keep), list(dict.fromkeys([*keep, *self._labels]))
        self._keep = keep
        for table, share in self._tables(list(dict.fromkeys([*names, *aside])), size):
            if not self.holds_all and self._kept:
                self._first += len(self._kept.pop())
            if aside:
                self._kept.append(table.select(aside))
            frame = tables.arrow_to_pandas(table.select(names))
            if len(frame):
                self._check_codes(frame, model.facts, seen)
            frame.attrs[tables.CARRIED] = self.carries
            yield frame, share

    def head(self, size: int = sys.maxsize) -> Any:
        """The first rows, or all, as one frame."""
        return tables.arrow_to_pandas(next(self._tables(self._needed(None, []), size))[0])

    def origin(self) -> Origin:
        if not self._kept:
            return Origin()
        table = need_pyarrow().concat_tables(self._kept)
        if not (self._labels and self.holds_all):  # in a stream, the index stays in Arrow's types
            return Origin(None, {name: table[name] for name in table.column_names}, self._first)
        labels = tables.arrow_to_pandas(table.select(self._labels)).set_index(self._labels).index
        return Origin(labels, {name: table[name] for name in self._keep})
