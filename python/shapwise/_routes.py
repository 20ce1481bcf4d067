"""From the user's inputs to checked batches of rows, each on a route that predicts them right."""

from __future__ import annotations

import itertools
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from . import _native
from . import _tables as tables
from ._model import Mismatch, Model
from ._options import Options, is_path, native_options
from ._parquet import source_of
from ._progress import Callback
from ._tables import as_pandas, is_frame
from ._tabular import set_weights
from ._tabular.means import condensed
from ._text.texts import as_texts

_CELLS_A_BATCH, _MOST_CELLS = 250_000, 2_000_000
_ROWS_JUDGED_ANEW = 200  # predicting more takes longer than seeing that the model is unchanged


class FromFile(NamedTuple):
    """Rows that the library has read."""

    rows: _native.Rows


def names_file(model: Model, inputs: Any) -> bool:
    """A path names a file, and so does a string, unless the model takes texts."""
    return isinstance(inputs, os.PathLike) or (isinstance(inputs, str) and not model.takes_texts)


def _read(model: Model, path: Any, options: Options, size: int) -> Iterator[tuple[Any, float]]:
    if not model.reads_files:
        raise ValueError("a pipeline takes a data frame or an array; read the file first")
    reader = _native.open_reader(model.handle, os.fsencode(path), native_options(options))
    for number in itertools.count():
        rows, share = _native.next_rows(reader, size)
        if number and not _native.count_rows(rows):
            return
        yield FromFile(rows), share


def _prepared(model: Model, batch: Any, options: Options) -> tuple[Any, _native.Rows]:
    """A batch as the model's `check` takes it."""
    if not isinstance(batch, FromFile):
        return batch, model.rows(batch, options)
    model.adopt(batch.rows)
    return None, batch.rows


def _whole(model: Model, inputs: Any, options: Options) -> tuple[Any, _native.Rows]:
    if source := source_of(inputs, model.takes_texts):
        inputs = source.head()
    elif names_file(model, inputs):
        inputs = next(_read(model, inputs, options, sys.maxsize))[0]
    elif not model.takes_texts:
        inputs = tables.as_table(inputs)
    return _prepared(model, inputs, options)


def checked_rows(model: Model, inputs: Any, options: Options) -> _native.Rows:
    """All of the inputs as one batch."""
    given, rows = _whole(model, inputs, options)
    model.check(given, rows, options)
    return rows


def _chunks(model: Model, inputs: Any, options: Options, streams: bool) -> Iterator[Any]:
    """The inputs as tables, or as lists or frames of texts."""
    if not model.takes_texts:
        if not (isinstance(inputs, Iterator) or (isinstance(inputs, list) and not inputs)):
            return iter([tables.as_table(inputs)])
        if streams:
            return map(tables.as_table, inputs)
        items = list(inputs) or [np.empty((0, len(model.facts["features"])))]
        return map(tables.as_table, items if tables.is_chunk(items[0]) else [items])
    inputs = as_pandas(inputs)
    if not streams or is_frame(inputs) or isinstance(inputs, str | Mapping | tuple):
        return iter([as_texts(inputs, options)])

    # In a list or an array, as in a call, a list is one row: a pair.
    holds_rows = isinstance(inputs, Sequence) or hasattr(inputs, "shape")

    def is_chunk(item: Any) -> bool:
        return not holds_rows and (isinstance(item, list) or getattr(item, "ndim", 0) > 0)

    return (
        as_texts(item, options) if is_frame(item) or is_chunk(item) else [item] for item in inputs
    )


def batches(
    model: Model, inputs: Any, options: Options, streams: bool, texts_a_batch: int
) -> Iterator[tuple[Any, float]]:
    """Batches of bounded size, each with the share of the input that is done after it."""
    most = 4096 if streams else 32768
    width = max(model.width, 1)
    least = min(256, 1 + _MOST_CELLS // width)
    size = texts_a_batch if model.takes_texts else max(least, min(most, _CELLS_A_BATCH // width))
    if source := source_of(inputs, model.takes_texts):
        yield from source.frames(model, options, size)
        return
    if names_file(model, inputs):
        yield from _read(model, inputs, options, size)
        return
    for chunk in _chunks(model, inputs, options, streams):
        count = chunk.shape[0] if hasattr(chunk, "shape") else len(chunk)
        if count <= size or (model.takes_texts and not streams):
            yield chunk, 1.0
        else:
            for first in range(0, count, size):
                yield tables.take_rows(chunk, slice(first, first + size)), (first + size) / count


def stand_ins_of(
    model: Model, given: Any, options: Options
) -> tuple[Any, _native.Rows | None, _native.Settings]:
    """A background or a corpus as a batch and its rows, or else among the options.

    Here a string always names a file.
    """
    if given is None or (is_path(given) and model.takes_texts):
        return None, None, native_options({**options, "corpus": given})
    reading = {name: value for name, value in options.items() if name != "keep"}
    batch, rows = _whole(model, given, reading)
    set_weights(rows, options)
    return batch, rows, native_options(options)


def _labels(model: Model) -> dict[str, list[str]]:
    return {name: labels for name, labels in model.facts.get("categories", {}).items() if labels}


class Route:
    """A model, and the library's explainer of it."""

    def __init__(
        self, model: Model, background: Any, options: Options, report: Callback | None
    ) -> None:
        self.model, self._background, self._options = model, background, options
        self._given, self._stand_ins, settings = stand_ins_of(
            model, *condensed(model, background, options)
        )
        self.handle = _native.explainer(model.handle, self._stand_ins, settings, report)
        self._fallbacks: dict[str, Route] = {}
        self._judged: object = None  # the model's state when it last agreed on the background

    def with_options(self, options: Options, report: Callback | None) -> Route:
        return Route(self.model, self._background, options, report)

    def _fallback(self, mismatch: Mismatch, where: str, first: int) -> Route:
        if mismatch.reason not in self._fallbacks:
            refusal = ValueError(where + mismatch.describe(first))
            try:
                model = self.model.fallback(mismatch.reason, self._background, self._options)
                route = Route(model, self._background, self._options, None) if model else None
            except (TypeError, ValueError) as error:
                raise refusal from error
            if route is None:
                raise refusal from mismatch.__cause__
            self._fallbacks[mismatch.reason] = route
        return self._fallbacks[mismatch.reason]

    def for_background(self) -> Route:
        """This route, unless a table model now disagrees on the background."""
        if self._stand_ins is None or self.model.takes_texts:
            return self
        is_small = _native.count_rows(self._stand_ins) <= _ROWS_JUDGED_ANEW
        state = object() if is_small else self.model.state()
        if state != self._judged:
            try:
                self.model.check(self._given, self._stand_ins, self._options)
            except Mismatch as mismatch:
                return self._fallback(mismatch, "the background's ", 0).for_background()
            self._judged = state
        return self

    def _as_background(self, batch: Any) -> Any:
        """A model without names reads by position, so shared names take the background's order."""
        if self.model.facts.get("named_features", True):
            return batch
        names, known = tables.names_of(batch), tables.names_of(self._given)
        if not names or not known:
            return batch
        ranks = {name: rank for rank, name in enumerate(known)}
        shared = [j for j, name in enumerate(names) if name in ranks]
        if len(ranks) < len(known) or len(set(names)) < len(names):
            return batch
        moved = dict(zip(shared, sorted(shared, key=lambda j: ranks[names[j]]), strict=True))
        return tables.take_columns(batch, [moved.get(j, j) for j in range(len(names))])

    def pieces(self, batch: Any, first: int) -> Iterator[tuple[Route, _native.Rows]]:
        """A batch's rows, numbered from `first`, in runs that each take one route.

        Only rows that differ leave this route, so that none depends on its neighbours.
        """
        given, rows = _prepared(self.model, self._as_background(batch), self._options)
        try:
            self.model.check(given, rows, self._options)
        except Mismatch as caught:
            mismatch = caught
        else:
            _native.renumber(rows, first)
            yield self, rows
            return
        other = self._fallback(mismatch, "", first)
        if given is None and _labels(other.model) != _labels(self.model):  # so the codes differ
            raise ValueError(mismatch.describe(first))
        differs = np.isin(np.arange(_native.count_rows(rows)), mismatch.rows)
        edges = [0, *(np.flatnonzero(np.diff(differs)) + 1).tolist(), len(differs)]
        for start, end in itertools.pairwise(edges):
            if given is None:
                run: Any = FromFile(_native.borrow_rows(rows, start, end - start))
            else:
                run = tables.take_rows(given, slice(start, end))
            yield from (other if differs[start] else self).pieces(run, first + start)
