"""Live tree models and linear models, and pipelines that end in them.

The library explains a copy of the model. The user's own object judges that copy on every row.
"""

from __future__ import annotations

import copy
import dataclasses
import hashlib
import math
import pickle
from abc import abstractmethod
from collections.abc import Callable
from functools import cached_property
from types import SimpleNamespace
from typing import Any

import numpy as np

from .. import _native, _trees
from .. import _tables as tables
from .._model import Mismatch, Model, warn
from .._options import Options, is_path, native_options
from .._records import Floats
from .._tables import as_pandas
from .._tabular import CellBatch, TableModel, encoded_labels, markers_of, without_missing
from .._tabular.function import FunctionModel
from . import pipeline, recipe, wrappers
from ._format import Saved, behind_sources
from .wrappers import NotExact


def _first_row(sample: Any) -> Any:
    if sample is None or is_path(sample):
        return None
    return tables.unwrapped(tables.take_rows(tables.as_table(sample), slice(1)))


def _first_refused(predict: Callable[[Any], Any], table: Any) -> int:
    low, high = 0, table.shape[0]
    while high - low > 1:
        middle = (low + high) // 2
        try:
            predict(tables.take_rows(table, slice(low, middle)))
            low = middle
        except Exception:
            high = middle
    return low


class _Live(TableModel):
    """It compares raw scores, since a saturated probability hides a wrong leaf."""

    iterations: str | None

    @abstractmethod
    def raw_scores(self, table: Any) -> Floats:
        """The user's own object's, [rows, outputs], for the model's columns."""

    @abstractmethod
    def reopened(self, sample: Any) -> _Live | None:
        """A copy of the object as it is now."""

    def as_read(self, rows: _native.Rows) -> Any:
        """The rows as they were read, in a form that the object takes; None if there is none."""
        return None

    def check(self, inputs: Any, rows: _native.Rows, options: Options) -> None:
        settings = native_options({"scale": "raw", "threads": options.get("threads")})
        ours = self.predict(rows, settings)[0]
        good = np.flatnonzero(~np.isnan(ours[:, 0]))
        if not len(good):
            return
        ours, theirs = ours[good], self._judge(inputs, rows, good, options)
        same = np.zeros(len(good), bool)
        if theirs.shape == ours.shape:
            same = self.agree(ours, theirs, rows, good)
        if not same.all():
            mismatch = Mismatch(good[~same].tolist(), self._cause(inputs))
            mismatch.detail = (
                f"{self.facts['model']} predicts the raw scores {theirs[same.argmin()]}, but "
                f"shapwise's copy of it gives {ours[same.argmin()]}: "
            )
            raise mismatch

    def state(self) -> object:
        digest = hashlib.sha256()
        try:
            pickle.dump(self.source, SimpleNamespace(write=digest.update), 5)
        except Exception:  # such as for an objective that is a lambda
            return object()
        return digest.digest()

    def agree(self, ours: Floats, theirs: Floats, rows: _native.Rows, chosen: Any) -> Any:
        """For each of the chosen rows, up to the rounding of the library's own sum."""
        same = self._agree(ours, theirs)
        if same.all() or "coefficients" not in self.facts:
            return same

        # Large terms may cancel. A model that was fitted in float32 may add them in it.
        columns, weights = self._linear
        unit = 2.0**-20 if (weights.astype(np.float32) == weights).all() else 2.0**-40
        cells = np.frombuffer(_native.unpack_rows(rows)[0]).reshape(-1, self.width)
        reach = np.abs(cells[np.ix_(chosen, columns)]) @ np.abs(weights.T) + self._sums[1] + 1
        return (np.abs(ours - theirs) <= unit * reach.max(axis=1, keepdims=True)).all(axis=1)

    def _agree(self, ours: Floats, theirs: Floats) -> Any:
        """XGBoost adds its leaves in float32."""
        gaps = np.abs(ours - theirs)
        unit = 2.0**-23 if self.facts["library"].lower() == "xgboost" else 2.0**-40
        if (gaps <= unit * np.abs(theirs)).all():
            return np.ones(len(gaps), bool)
        steps, reach = self._sums
        return (gaps <= unit * (4 + 2 * steps) * (np.abs(theirs) + reach)).all(axis=1)

    @cached_property
    def _linear(self) -> tuple[Any, Floats]:
        return Saved.of_model(self.handle).linear

    @cached_property
    def _sums(self) -> tuple[float, float]:
        """The root of the number of trees, and how far a partial sum may stray from the whole."""
        tensors = Saved.of_model(self.handle).tensors
        base, leaves = (np.abs(tensors[name]) for name in ("base", "leaf_values"))
        steps = math.sqrt(len(tensors["tree_nodes"]))
        return steps, base.max() + steps * leaves.max(initial=0)

    def _judge(self, inputs: Any, rows: _native.Rows, good: Any, options: Options) -> Any:
        """We read more kinds of rows than the libraries do, such as numbers that are text."""

        def of_good(table: Any) -> Any:
            return table if len(good) == table.shape[0] else tables.take_rows(table, good)

        table, refusal = None, None
        if inputs is not None:
            table = of_good(self.select(inputs, options))
            if marks := markers_of(options):
                kept = self.labels | dict.fromkeys(self.hashed, marks)
                own = [[m for m in marks if m not in kept.get(c, ())] for c in self.columns]
                table = tables.without_markers(table, own)
            try:
                return self.raw_scores(table)
            except Exception as error:
                refusal = error
        if (read := self.as_read(rows)) is not None:
            try:
                return self.raw_scores(table := of_good(read))
            except Exception as error:
                refusal = error
        if isinstance(refusal, MemoryError):
            raise refusal
        raise Mismatch(
            [good[_first_refused(self.raw_scores, table)]],
            f"{self.facts['model']} refuses this row, so it has no prediction: {refusal}",
        ) from refusal

    def _cause(self, inputs: Any) -> str:
        now = self.reopened(inputs)
        if now is None or now.facts["model_id"] != self.facts["model_id"]:
            into = f" (its id is now {now.facts['model_id'][:12]})" if now else ""
            return f"the model has changed since this Explainer was made{into}; make a new one"
        return (
            "its library reads a cell of the row in another way, most likely a category or a "
            "missing cell; with a background, such rows are explained by calling it"
        )

    def fallback(self, reason: str, background: Any, options: Options) -> Model | None:
        if background is None or is_path(background) or "refuses this row" in reason:
            return None
        now = self.reopened(background)
        if now is None or any(now.facts[key] != self.facts[key] for key in ("labels", "features")):
            return None
        why = f"shapwise's copy of the model predicts otherwise: {reason.split(';')[0]}"
        return FunctionModel(
            lambda table: now.raw_scores(tables.as_table(table)),
            self.select(tables.as_table(background), options),
            {**options, "model_name": self.facts["model"], "outputs": None},
            replaces=(now, why),
        )


class LiveTrees(_Live):
    def __init__(self, model: Any, sample: Any, options: Options) -> None:
        try:
            converted = wrappers.convert(model)
        except _trees.NeedsFrame:
            converted = None
        if converted is None or (converted.wants_frame and sample is not None):
            converted = wrappers.convert(model, as_pandas(_first_row(sample)))
        self.iterations = options.get("iterations")
        self._loading = {name: options.get(name) for name in ("iterations", "offset")}
        loading = converted.options | self._loading
        name = options.get("model_name") or converted.name
        super().__init__(_native.parse(name, converted.data, native_options(loading)), model)
        self.scorer = wrappers.raw_scorer(model, self.iterations)
        self._integers_as_float32 = converted.integers_as_float32
        stopped_early = converted.name == "xgboost.Booster" and self.facts.get("iterations")
        if stopped_early and not self.iterations:
            warn(
                "this Booster stopped early, so it is explained up to its best iteration, though "
                "its own predict uses all; choose with iterations='best' or 'all'"
            )

    def cells(self, table: Any, options: Options) -> CellBatch:
        cells = super().cells(table, options)
        is_array = tables.names_of(table) is None
        if self._integers_as_float32 and is_array and tables.plain(table[:0]).dtype.kind in "iu":
            cells.numbers[:] = cells.numbers.astype(np.float32)
        return cells

    def raw_scores(self, table: Any) -> Floats:
        more = {}
        if count := len(self.facts.get("offsets", ())):
            own = list(range(self.width - count))
            last = tables.plain(tables.take_columns(table, list(range(len(own), self.width))))
            offsets = [tables.numbers_of(tables.column_of(last, j)) for j in range(count)]
            table, more = tables.take_columns(table, own), {"offsets": np.column_stack(offsets)}
        rows = tables.plain(table) if tables.is_tensor(table) else tables.unwrapped(table)
        if tables.is_wrapped(table) and self.facts["library"].lower() == "lightgbm" and self.labels:
            rows = as_pandas(rows)  # it takes labels from no other frame, and prints its refusal
        return self.scorer(rows, **more)

    def reopened(self, sample: Any) -> _Live | None:
        try:
            return LiveTrees(self.source, sample, self._loading)
        except NotExact:
            return None

    def as_read(self, rows: _native.Rows) -> Any:
        data, carried = _native.unpack_rows(rows)
        cells = np.frombuffer(data).reshape(-1, self.width)
        if self.hashed:
            table = cells.astype(object)
            for row, j, label in carried:
                table[row, j] = label
            return table
        if self.facts["library"] != "scikit-learn" or not any(self.labels.values()):
            return cells
        table = cells.astype(object)
        for j, name in enumerate(self.columns):
            if labels := self.labels.get(name):
                found = [None if label == tables.NONE_LABEL else label for label in labels]
                codes = np.nan_to_num(cells[:, j], nan=-1).astype(int)
                table[:, j] = np.array([*found, np.nan], object)[codes]
        return table


def _shown(column: Any, j: int, cells: CellBatch) -> Floats:
    """A source column's numbers. Whatever is not one gets a label, and its category's code."""
    if tables.holds_numbers(column):
        return tables.numbers_of(column)
    found, positions = tables.distinct(column)
    codes = {category: code for code, category in enumerate(tables.categories_of(column) or ())}
    is_number = np.array([*(not codes and isinstance(c, int | float) for c in found), True])
    numbers = [
        cell if number else codes[cell] if codes else np.nan
        for cell, number in zip(found, is_number, strict=False)
    ]
    labelled = np.where(is_number[positions], -1, positions)
    cells.labels[j] = list(map(tables.text_of, found)), labelled
    return np.array([*numbers, np.nan], float)[positions]


class TreePipeline(_Live):
    """Column-wise steps and then a sum, explained exactly by the source columns.

    The library's rows hold the source cells, which results show, and then the transformed ones,
    which the model reads. Each transformed column belongs to the player of its source.
    """

    reads_files = False

    def __init__(self, model: Any, sample: Any, options: Options) -> None:
        if options.get("offset") is not None:
            raise ValueError("a pipeline gives its model no offsets; leave out offset=")
        self.parts = parts = pipeline.split(model)
        self._known = encoded_labels(wrappers.innermost(model))
        self.columns = names = parts.names or [f"x{j}" for j in range(parts.n_sources)]
        self.iterations = options.get("iterations")
        self._branches = [
            (
                dataclasses.replace(branch, steps=copy.deepcopy(branch.steps)),
                self._open(branch, sample),
            )
            for branch in parts.branches
        ]
        lasts = [(Saved.of_model(last.handle), branch.origins) for branch, last in self._branches]
        saved = wrappers.assemble(model, iter(behind_sources(names, lasts)))
        saved = saved.changed({"steps": parts.steps_id, "unnamed": parts.names is None})
        name = options.get("model_name") or wrappers.name_of(model)
        super().__init__(_native.parse(name, saved.to_bytes(), native_options({})), model)
        self.scorer = wrappers.raw_scorer(model, self.iterations)
        self.facts |= {"features": names, "categories": {}}
        self.columns, self.labels = names, {}

    def _open(self, branch: pipeline.Branch, sample: Any) -> LiveTrees:
        loading = {"iterations": self.iterations}
        try:
            return LiveTrees(branch.last, None, loading)
        except _trees.NeedsFrame:
            if (first := _first_row(sample)) is None:
                raise
            first = tables.copy_of(self.select(tables.as_table(first), {}))
            return LiveTrees(branch.last, branch.transform(first), loading)

    def select(self, table: Any, options: Options) -> Any:
        """The source columns, as the pipeline was fitted on them."""
        names, present = self.parts.names, tables.names_of(table)
        if names and present is not None:
            for name in names:
                if present.count(name) != 1:
                    fault = "lack" if name not in present else "repeat"
                    raise ValueError(f"the rows {fault} the column {name!r}; give it once")
            return tables.take_columns(table, [present.index(name) for name in names])
        if table.shape[1] != len(self.columns):
            raise ValueError(
                f"the pipeline takes {len(self.columns)} columns, but the rows have "
                f"{table.shape[1]}; give them as for fitting"
            )
        table = tables.plain(table) if tables.is_tensor(table) else table
        if names and not tables.is_sparse(table):
            return tables.frame(table, columns=names, dtype=table.dtype)
        return table

    def cells(self, table: Any, options: Options) -> CellBatch:
        count = table.shape[1]
        cells = CellBatch(np.zeros((table.shape[0], self.width)))
        if table.shape[0] == 0:  # which scikit-learn refuses to transform
            return cells
        table = without_missing(table, options)
        try:
            self._transform(table, np.arange(table.shape[0]), cells)
        except ValueError:
            if not (refused := self._refused_labels(table)):
                raise
            cells.errors = dict(refused)
            if len(good := np.setdiff1d(np.arange(table.shape[0]), list(refused))):
                self._transform(tables.take_rows(table, good), good, cells)
        table = tables.plain(table)
        if isinstance(table, np.ndarray) and tables.holds_numbers(table):
            cells.numbers[:, :count] = table
        else:
            for j in range(count):
                cells.numbers[:, j] = _shown(tables.column_of(table, j), j, cells)
        cells.note_unseen(table, self.columns, self._known)
        return cells

    def _transform(self, table: Any, rows: Any, cells: CellBatch) -> None:
        """Fills the transformed cells of these `rows` of the batch, which `table` holds."""
        start = table.shape[1]
        for branch, last in self._branches:
            transformed = tables.as_table(branch.transform(tables.copy_of(table)))
            read = last.cells(last.select(transformed, {}), {})
            cells.numbers[rows, start : start + last.width] = read.numbers
            cells.errors = {int(rows[i]): text for i, text in read.errors.items()} | cells.errors
            cells.unseen += read.unseen
            start += last.width

    def _refused_labels(self, table: Any) -> dict[int, str]:
        """The rows with a label that an encoder refuses. One row is tried for all whose new labels
        are in the same columns."""
        news: dict[int, dict[int, Any]] = {}
        for j, levels in self._known.items():
            found, positions = tables.distinct(tables.column_of(tables.plain(table), j))
            unseen = [i for i, cell in enumerate(found) if cell not in levels]
            for row in np.flatnonzero(np.isin(positions, unseen)).tolist():
                news.setdefault(row, {})[j] = found[positions[row]]
        fails = set()
        for columns, row in {tuple(new): row for row, new in news.items()}.items():
            try:
                for branch, _ in self._branches:
                    branch.transform(tables.copy_of(tables.take_rows(table, [row])))
            except ValueError:
                fails.add(columns)
        return {
            row: "the pipeline refuses "
            + " or ".join(f'"{tables.text_of(c)}" in {self.columns[j]}' for j, c in new.items())
            + "; give a label that it was fitted on"
            for row, new in news.items()
            if tuple(new) in fails
        }

    def raw_scores(self, table: Any) -> Floats:
        return self.scorer(tables.copy_of(table))

    def reopened(self, sample: Any) -> _Live | None:
        return open_pipeline(self.source, sample, {"iterations": self.iterations})

    def stored(self, rows: Any) -> _native.Model:
        """A model that follows the steps itself. It must predict `rows` as the pipeline does."""
        if self.hashed:
            raise TypeError(
                "a pipeline into CatBoost's categories cannot be saved; explain it live"
            )
        table = None if rows is None else self.select(tables.as_table(rows), {})
        saved = recipe.with_recipe(Saved.of_model(self.handle), self.parts, table)
        copied = TableModel(_native.parse("it", saved.to_bytes(), native_options({})), None)
        if table is not None and table.shape[0]:
            ours = copied.predict(copied.rows(table, {}), native_options({"scale": "raw"}))[0]
            theirs = self.raw_scores(table)
            same = self.agree(ours, theirs, self.rows(table, {}), np.arange(len(ours)))
            if not same.all():
                raise ValueError(
                    f"row {(row := same.argmin())}: the pipeline predicts the raw scores "
                    f"{theirs[row]}, but its stored steps give {ours[row]}; explain it live"
                )
        return copied.handle


def open_exact(model: Any, sample: Any, options: Options, steps: bool = False) -> _Live:
    """Raises NotExact for a model that has to be called. `steps` allows a pipeline."""
    if _trees.is_trees(model):
        return LiveTrees(model, sample, options)
    has_steps = wrappers.has_steps(model)
    if options.get("outputs") is not None or options.get("probabilities") is not None:
        raise NotExact
    if has_steps and not steps:
        pipeline.split(model)  # for its reason
        raise NotExact
    opened = (TreePipeline if has_steps else LiveTrees)(model, sample, options)
    wants_probability = options.get("scale") in ("probability", "log-odds", "response")
    if wants_probability and not opened.facts["probabilities"] and hasattr(model, "predict_proba"):
        raise NotExact("only its raw scores are a sum, and scale='raw' explains those exactly")
    return opened


def open_pipeline(model: Any, sample: Any, options: Options) -> _Live | None:
    """None unless `model` has column-wise steps that lead to trees or a linear model."""
    try:
        return open_exact(model, sample, options, True) if wrappers.has_steps(model) else None
    except NotExact:
        return None
