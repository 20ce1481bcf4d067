"""The Explainer."""

from __future__ import annotations

import copy
import os
import sys
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from . import _native, _writing
from . import _tables as tables
from ._audit import Audit, auditing, compare, kept_with_labels, with_truth
from ._composite import open_trained
from ._explanation import Explanation
from ._frames import Origin
from ._model import Model, warn
from ._open import open_model
from ._options import Use, is_path, native_options, refuse_others
from ._parquet import Source, source_of
from ._progress import Callback, Choice, reporting
from ._records import Floats, Records, Report
from ._routes import Route, batches
from ._row import Row
from ._sparse import records_of
from ._tabular import weights_apart
from ._trees import NeedsFrame
from ._trees.live import open_pipeline

_USES = Use.LOAD | Use.READ | Use.EXPLAIN | Use.INTERACTIONS | Use.DIAGNOSE
_ROWS_SAMPLED = 1000  # of a file, to show a live model's columns
_SOURCES = ("tokenizer", "language_model", "head")  # options that may name a folder


def _report_bad_rows(errors: dict[int, str], count: int) -> None:
    """Raises if none of `count` results is good, and warns if some are bad."""
    if errors:
        reason = "row {}: {}".format(*next(iter(errors.items())))
        if len(errors) == count:
            raise ValueError(reason)
        warn(f"{len(errors)} rows have no result; {reason}")


def explanation_of(records: Records, n_rows: int) -> Explanation:
    may_have_spans = {"text", "details"} <= records.members  # and so any number of records a row
    if "error" not in records.members and not may_have_spans:
        return Explanation(records, width=records.count // max(n_rows, 1))
    _report_bad_rows(records.errors(), records.count)
    return Explanation(records)


def settled(given: Any) -> Any:
    """Rows that can be read more than once."""
    if tables.is_instance(given, "polars", "LazyFrame"):
        return given.collect()
    if source := source_of(given, strings_are_texts=True):
        return source.head()
    return list(given) if isinstance(given, Iterator) else given


def _kept(given: Any) -> Any:
    """What a pickle may hold later, in any folder, whatever the caller does to the original."""
    if is_path(given):
        return settled(Path(given).absolute())
    given = settled(given)
    try:
        return copy.deepcopy(given.detach() if tables.is_tensor(given) else given)
    except Exception:  # such as a DMatrix, which is refused by name later
        return given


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

    _kept_cells: list[str] | None = None  # each row's, as JSON, where true labels came apart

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
        if options.get("loss"):
            options = with_truth(options, options.get("truth"))
        refuse_others(
            options | {"truth": None} if options.get("loss") else options, _USES, "Explainer"
        )
        self._background = _kept(background if corpus is None else corpus)
        if (weights := options.get("background_weights")) is not None:
            self._background, options["background_weights"] = weights_apart(
                self._background, weights
            )
        for name, value in options.items():
            is_file = name == "groups" and is_path(value) and not str(value).startswith("{")
            if is_file or isinstance(value, list | dict | Iterator):
                options[name] = _kept(value)
        self._progress = False if options.pop("quiet", False) else progress
        self._options = options
        self._settings = native_options(options)
        self._source = model
        self._trained: Any = Path(explainer).read_bytes() if is_path(explainer) else explainer
        if model is None and explainer is None:
            raise TypeError("give a model, or a trained explainer's file as explainer=")
        self._opening = threading.Lock()
        self._route: Route | None = None
        try:
            self._open(self._background, explainer)
        except NeedsFrame:
            if self._background is not None:
                raise

    def _open(self, sample: Any, trained: bytes | str | os.PathLike[str] | None) -> Route:
        """Opens the model once: at the start or, if only a frame shows its columns, at a call."""
        if self._route is not None:
            return self._route
        source, options, background = self._source, self._options, self._background
        with self._opening, reporting(self._progress) as report:
            model: Model | None = None if trained else open_pipeline(source, sample, options)
            if model is None and source is not None:
                model = open_model(source, sample, options, report)
            if trained is not None:
                if model is not None and model.needs_sample:  # it only shows a function's columns
                    background = None
                model = open_trained(trained, model)
            assert model is not None
            self._route = self._route or Route(model, background, options, report)
            return self._route

    @property
    def _model(self) -> Model:
        return self._open(None, self._trained).model

    @property
    def outputs(self) -> list[str]:
        """The model's labels, in the order of `predict`'s columns."""
        return list(self._model.facts["labels"])

    @property
    def info(self) -> dict[str, Any]:
        """What `shapwise info` says of the model."""
        return copy.deepcopy(self._model.facts)

    def __call__(self, inputs: Any) -> Explanation:
        """Explains a string, strings, pairs (tuples), an array, a data frame or a file's `Path`.

        A bad row gives a warning and no values; if all are bad, the first one's reason is raised.
        """
        return self._run(_native.EXPLAIN, inputs)

    def interactions(self, inputs: Any) -> Explanation:
        """The same, with each row's `pairs`."""
        return self._run(_native.INTERACTIONS, inputs)

    def diagnose(self, inputs: Any) -> Report:
        """Each word's commonest stand-ins, with their entropy and directional bias."""
        return Report(self._run(_native.DIAGNOSE, inputs)._records)

    def audit(
        self,
        inputs: Any,
        *,
        by: Any = None,
        truth: Any = None,
        loss: bool = False,
        terms: Any = None,
        fdr: float | None = None,
        margin: float | None = None,
    ) -> Audit:
        """Each word's or column's mean effect on one fixed output, tested, at little cost a text.

        `by` names columns to group by, and `truth` is the true labels or their column. With `loss`,
        the effects are on the loss. `terms` is a list of words and phrases, or a file of them.
        """
        inputs = settled(inputs)
        asked = {
            "by": by,
            "loss": loss or None,
            "terms": _kept(terms),
            "fdr": fdr,
            "margin": margin,
        }
        own = self._variant(inputs, auditing(self._options, asked), truth)
        return Audit(own(inputs), own._options)

    def loss(self, inputs: Any, truth: Any) -> Explanation:
        """How far each column moves each row's log loss or squared error, against the background.

        `truth` is the true labels, or their column. For means alone, `audit` is much faster.
        """
        inputs = settled(inputs)
        return self._variant(inputs, self._options | {"loss": True}, truth)(inputs)

    def drift(
        self,
        before: Any,
        after: Any,
        *,
        by: Any = None,
        truth: str | None = None,
        loss: bool = False,
        fdr: float | None = None,
        margin: float | None = None,
    ) -> Report:
        """Each column's part in the change of the mean prediction, or loss, between two tables."""
        if not isinstance(truth, str | None):
            raise TypeError("each table has its own true labels; give truth as their column's name")
        before, asked = settled(before), {"by": by, "loss": loss or None}
        own = self._variant(before, auditing(self._options, asked), truth)
        if own._model.takes_texts:
            raise ValueError("drift is for tables; for texts, audit() each set, and compare()")
        truth = None if own._options.get("loss") else truth
        tests = {"fdr": fdr, "margin": margin, "level": self._options.get("level")}
        return compare(own(before), own(after), drift=True, by=by, truth=truth, **tests)

    def _variant(self, inputs: Any, options: dict[str, Any], truth: Any) -> Explainer:
        """The same model with other options, for these inputs."""
        route, own = self._open(inputs, self._trained), object.__new__(Explainer)
        vars(own).update(vars(self))
        if isinstance(truth, str | None):
            own._options = with_truth(options, truth)
        else:
            name, own._kept_cells = kept_with_labels(inputs, options, truth)
            own._options = options | {"truth": name}
        with reporting(self._progress) as report:
            own._route = route.with_options(own._options, report)
        return own

    def iter(self, inputs: Any) -> Iterator[Row]:
        """Explains as it goes. `inputs` may be a generator, of rows or of chunks of them.

        A bad row comes with its `error` set.
        """
        return (row for batch in self._stream(inputs) for row in batch)

    def write(self, inputs: Any, path: str | os.PathLike[str], **options: Any) -> None:
        """Explains straight into a file, in flat memory. The options are `Explanation.save`'s."""
        options["format"] = _writing.format_of(path, options)
        watch = _writing.BadRows().report
        _writing.write_file(path, self._writer(_native.EXPLAIN, inputs, options, watch))

    def predict(self, inputs: Any) -> Floats:
        """The model's responses, [rows, outputs], on the `scale` if one was given."""
        errors: dict[int, str] = {}
        scores, cut = bytearray(), []
        with reporting(self._progress) as report:
            for route, rows, part in self._pieces(inputs, report, explains=False):
                data, results = route.model.predict(rows, self._settings, part)
                scores += data.tobytes()
                if route.model.takes_texts or np.isnan(data).any():
                    errors |= (records := Records([results])).errors()
                    noted = np.flatnonzero(records.integers("n_notes") * route.model.takes_texts)
                    cut += [Row(records, number) for number in noted[:, None]]
        table = np.frombuffer(scores).reshape(-1, len(self.outputs))
        _report_bad_rows(errors, len(table))
        if cut:
            warn(f"{len(cut)} texts were cut; row {cut[0].index}: {cut[0].notes[0]}")
        return table

    def save(self, path: str | os.PathLike[str]) -> None:
        """Saves a trained explainer, for `explainer=` and the command's `--explainer`."""
        if self._trained is None:
            raise ValueError("only a trained explainer has a file; see train() and save_model()")
        _native.write_file(os.fsencode(path), "shapwise-explainer", lambda to: to(self._trained))

    def __repr__(self) -> str:
        options = "".join(f", {name}={value!r}" for name, value in self._options.items())
        name = self._route.model.facts["model"] if self._route else type(self._source).__name__
        return f"Explainer({name!r}{options})"

    def __getstate__(self) -> dict[str, Any]:
        return {
            "model": _anywhere(self._route.model.source if self._route else self._source),
            "background": self._background,
            "explainer": self._trained,
            "progress": None if callable(self._progress) else self._progress,
            **self._options,
            **{name: _anywhere(self._options[name]) for name in _SOURCES if name in self._options},
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        Explainer.__init__(self, **state)

    def _pieces(
        self, inputs: Any, report: Callback | None, *, streams: bool = False, explains: bool = True
    ) -> Iterator[tuple[Route, _native.Rows, Callback | None]]:
        """The inputs in checked batches, each with its route and its part of the progress."""
        if self._route is None and isinstance(inputs, Iterator):
            raise ValueError("this model's categories only show in a data frame; give one first")
        source = None if self._route else source_of(inputs)
        route = self._open(source.head(_ROWS_SAMPLED) if source else inputs, self._trained)
        route = route.for_background() if explains else route
        done, start, texts = 0, 0.0, route.model.texts_a_batch if explains else sys.maxsize
        for batch, end in batches(route.model, inputs, self._options, streams, texts):
            part = report and _part(report, start, min(max(end, start), 1))
            for taken, rows in route.pieces(batch, done):
                first, done = done, done + _native.count_rows(rows)
                for row, cells in enumerate((self._kept_cells or [])[first:done]):
                    _native.set_keep(rows, row, cells)
                yield taken, rows, part
            if part and 0 <= end < 1:  # a batch may be too quick to report
                part("Explaining" if explains else "Predicting", 1)
            start = end if 0 <= end < 1 else 0.0

    def _opened(self, inputs: Any) -> tuple[Any, Origin]:
        """Parquet and Arrow as a Source, which finds its origin as it is read."""
        texts = self._route is not None and self._route.model.takes_texts
        source = source_of(inputs, texts) if self._route or is_path(inputs) else None
        return source or inputs, Origin.of(inputs, self._options.get("keep"), texts)

    def _writer(
        self, task: int | None, inputs: Any, options: dict[str, Any], watch: Any
    ) -> Callable[[_writing.Sink], object]:
        """Without a task, it predicts. `watch` wraps the batches of results."""
        inputs, origin = self._opened(inputs)
        return _writing.stream_writer(watch(self._results(task, inputs)), inputs, origin, options)

    def _results(self, task: int | None, inputs: Any) -> Iterator[_native.Results]:
        with reporting(self._progress) as report:
            pieces = self._pieces(inputs, report, streams=True, explains=task is not None)
            for route, rows, part in pieces:
                if task is None:
                    yield route.model.predict(rows, self._settings, part)[1]
                else:
                    yield from route.model.run(route.handle, task, rows, part)

    def _run(self, task: int, inputs: Any) -> Explanation:
        inputs, origin = self._opened(inputs)
        if isinstance(inputs, Source):
            inputs.holds_all = True
        counts = []

        def results(report: Callback | None) -> Iterator[_native.Results]:
            for route, rows, part in self._pieces(inputs, report):
                counts.append(_native.count_rows(rows))
                yield from route.model.run(route.handle, task, rows, part)

        with reporting(self._progress) as report:
            records = records_of(results(report), inputs)
        explanation = explanation_of(records, sum(counts))
        explanation._origin = inputs.origin() if isinstance(inputs, Source) else origin
        return explanation

    def _stream(self, inputs: Any) -> Iterator[Explanation]:
        for route, rows, _ in self._pieces(inputs, None, streams=True):
            with reporting(self._progress) as report:
                records = Records(route.model.run(route.handle, _native.EXPLAIN, rows, report))
            yield Explanation(records)


def _part(report: Callback, start: float, end: float) -> Callback:
    return lambda stage, fraction: report(stage, start + fraction * (end - start))
