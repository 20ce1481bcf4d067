"""The Explainer."""

from __future__ import annotations

import copy
import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from . import _native
from ._explanation import Explanation
from ._inputs import tables
from ._inputs.frames import as_pandas, is_frame
from ._models import Model, TreePipeline, open_model, open_pipeline, open_trained
from ._options import Use, is_path, native_options, refuse_others
from ._progress import Choice, Progress
from ._records import Field, Floats, Records
from ._report import Report
from ._row import Row

_TABLE_ROWS_A_BATCH = 4096
_USES = Use.LOAD | Use.READ | Use.EXPLAIN | Use.INTERACTIONS | Use.DIAGNOSE


def rows_of(model: Model, inputs: Any, options: Mapping[str, Any]) -> _native.Rows:
    """A path names a file, and so does a string, unless the model takes texts."""
    if isinstance(inputs, os.PathLike) or (isinstance(inputs, str) and not model.takes_texts):
        if isinstance(model, TreePipeline):
            raise ValueError("a pipeline takes a data frame or an array; read the file first")
        return _native.read_rows(model.handle, os.fspath(inputs), native_options(options))
    rows = model.rows(inputs, options)
    model.check(inputs, options)
    return rows


def stand_ins_of(
    model: Model, given: Any, options: Mapping[str, Any]
) -> tuple[_native.Rows | None, _native.Options]:
    """A background or a corpus, as rows or else as an option. Here a string always names a file."""
    if is_path(given) and not isinstance(model, TreePipeline):
        return None, native_options(
            {**options, "corpus" if model.takes_texts else "background": given}
        )
    reading = {name: value for name, value in options.items() if name != "keep"}
    return None if given is None else rows_of(model, given, reading), native_options(options)


def report_bad_rows(records: Records) -> Records:
    """Raises if no row has a result, and warns if some have none."""
    if records.n_errors:
        first = next(header for header in records.headers if header.error)
        reason = f"row {first.row}: {first.error}"
        if records.n_errors == records.count:
            raise ValueError(reason)
        warnings.warn(f"{records.n_errors} rows have no result; {reason}", stacklevel=4)
    return records


def explanation_of(records: Records, n_rows: int) -> Explanation:
    return Explanation(records, width=0 if records.n_errors else records.count // max(n_rows, 1))


def _kept(given: Any) -> Any:
    """What a pickle may hold later, in any folder, whatever the caller does to the original."""
    if is_path(given):
        return Path(given).absolute()
    return list(given) if isinstance(given, Iterator) else copy.deepcopy(given)


def _anywhere(source: Any) -> Any:
    """A model's source, with its local paths made absolute."""
    if isinstance(source, list):
        return [_anywhere(member) for member in source]
    return str(Path(source).absolute()) if is_path(source) and Path(source).exists() else source


class Explainer:
    """Explains a model's predictions. Threads may share one, and it can be pickled.

    Args:
        model: a hub name, a folder or a file; a fitted estimator; a function of rows; or a list
            of these, for an ensemble.
        background: the rows that stand in for absent cells, or a file of them. Without it, trees
            get path-dependent values. For a text model it is the corpus.
        explainer: a file from `train`. With it, `model` may be left out.
        progress: True, False, or a function of (stage, fraction). By default a bar shows on a
            terminal and in a notebook.
        **options: the command's options, with underscores: `target="all"`, `budget=500`, ...
    """

    def __init__(
        self,
        model: Any = None,
        background: Any = None,
        *,
        explainer: bytes | str | os.PathLike[str] | None = None,
        progress: Choice = None,
        **options: Any,
    ) -> None:
        corpus = options.pop("corpus", None)
        if corpus is not None and background is not None:
            raise ValueError("a text model's background is its corpus; give one of the two")
        refuse_others(options, _USES, "Explainer")
        self._background = _kept(background if corpus is None else corpus)
        if is_path(options.get("groups")) and not str(options["groups"]).startswith("{"):
            options["groups"] = _kept(options["groups"])
        self._progress = False if options.pop("quiet", False) else progress
        self._options = options
        self._settings = native_options(options)
        self._trained: Any
        with Progress(self._progress) as report:
            opened: Model | None = open_pipeline(model, options) if explainer is None else None
            if opened is None and model is not None:
                opened = open_model(model, background, options, report)
            if explainer is not None:
                self._model = open_trained(explainer, opened)
                self._trained = Path(explainer).read_bytes() if is_path(explainer) else explainer
            elif opened is not None:
                self._model, self._trained = opened, None
            else:
                raise TypeError("give a model, or a trained explainer's file as explainer=")
            # Beside a trained explainer, a background only shows a function's columns.
            only_shows = explainer is not None and opened is not None and opened.needs_sample
            given = None if only_shows else self._background
            stand_ins, settings = stand_ins_of(self._model, given, options)
            self._handle = _native.explainer(self._model.handle, stand_ins, settings, report)

    @property
    def outputs(self) -> list[str]:
        """The model's labels, in the order of `predict`'s columns."""
        return list(self._model.facts["labels"])

    @property
    def info(self) -> dict[str, Any]:
        """What `shapwise info` says of the model."""
        return dict(self._model.facts)

    def __call__(self, inputs: Any) -> Explanation:
        """Explains a string, strings, pairs (tuples), an array, a data frame or a file's `Path`.

        A bad row gives a warning and no values; if all are bad, the first one's reason is raised.
        """
        return explanation_of(*self._run(_native.EXPLAIN, inputs))

    def interactions(self, inputs: Any) -> Explanation:
        """The same, with each row's `pairs`."""
        return explanation_of(*self._run(_native.INTERACTIONS, inputs))

    def diagnose(self, inputs: Any) -> Report:
        """Each word's commonest stand-ins, with their entropy and directional bias."""
        return Report(self._run(_native.DIAGNOSE, inputs)[0])

    def iter(self, inputs: Any) -> Iterator[Row]:
        """Explains as it goes. `inputs` may be a generator, of rows or of chunks of them.

        A bad row comes with its `error` set.
        """
        return (row for batch in self._stream(inputs) for row in batch)

    def predict(self, inputs: Any) -> Floats:
        """The model's responses, [rows, outputs], on the `scale` if one was given."""
        return self._predict(rows_of(self._model, inputs, self._options))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Saves a trained explainer, for `explainer=` and the command's `--explainer`."""
        if self._trained is None:
            raise ValueError("only a trained explainer has a file; see train() and save_model()")
        Path(path).write_bytes(self._trained)

    def __repr__(self) -> str:
        options = "".join(f", {name}={value!r}" for name, value in self._options.items())
        return f"Explainer({self._model.facts['model']!r}{options})"

    def __getstate__(self) -> dict[str, Any]:
        return {
            "model": _anywhere(self._model.source),
            "background": self._background,
            "explainer": self._trained,
            "progress": None if callable(self._progress) else self._progress,
            **self._options,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        Explainer.__init__(self, **state)

    def _serve(self, task: int, rows: _native.Rows) -> Records:
        with Progress(self._progress) as report:
            return Records(_native.run(self._handle, task, rows, report))

    def _run(self, task: int, inputs: Any) -> tuple[Records, int]:
        rows = rows_of(self._model, inputs, self._options)
        return report_bad_rows(self._serve(task, rows)), _native.count_rows(rows)

    def _predict(self, rows: _native.Rows) -> Floats:
        with Progress(self._progress) as report:
            handle = _native.predict(self._model.handle, rows, self._settings, report)
        records = report_bad_rows(Records(handle))
        if self._model.takes_texts:
            lines = records.lines(np.arange(records.count))
            if cut := [line for line in lines if "notes" in line]:
                note = f"row {cut[0]['index']}: {cut[0]['notes'][0]}"
                warnings.warn(f"{len(cut)} texts were cut; {note}", stacklevel=3)
        scores = np.full((records.count, len(self.outputs)), np.nan)
        good = [not h.error for h in records.headers] if records.n_errors else slice(None)
        scores[good] = np.asarray(records.field(Field.VALUES)).reshape(-1, scores.shape[1])
        return scores

    def _stream(self, inputs: Any) -> Iterator[Explanation]:
        done = 0
        for batch in self._batches(as_pandas(inputs)):
            rows = rows_of(self._model, batch, self._options)
            _native.renumber(rows, done)
            done += _native.count_rows(rows)
            yield Explanation(self._serve(_native.EXPLAIN, rows))

    def _batches(self, inputs: Any) -> Iterator[Any]:
        if isinstance(inputs, str | os.PathLike | Mapping | tuple):
            yield inputs
        elif is_frame(inputs) or not (self._model.takes_texts or isinstance(inputs, Iterator)):
            table = tables.as_table(inputs)
            step = 1 if self._model.takes_texts else _TABLE_ROWS_A_BATCH
            for first in range(0, table.shape[0], step):
                yield tables.take_rows(table, slice(first, first + step))
        elif not self._model.takes_texts:
            yield from inputs
        else:
            # In a list or an array, as in a call, a list is one row: a pair.
            holds_rows = isinstance(inputs, Sequence) or hasattr(inputs, "shape")
            for item in inputs:
                is_chunk = isinstance(item, list) or getattr(item, "ndim", 0) > 0
                yield item if is_frame(item) or (is_chunk and not holds_rows) else [item]
