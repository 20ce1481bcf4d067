"""Any estimator, or a function of table rows."""

from __future__ import annotations

import re
import sys
import threading
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from .. import _native
from .._inputs import mixing, tables
from .._inputs.frames import is_instance
from .._options import is_path, native_options
from .._records import Floats
from .._trees import pipeline
from . import scores
from .base import Mismatch, Model
from .table import Cells, TableModel, markers_of

_ROWS_PROBED = 16


def _as_fitted(estimator: Any, sample: Any) -> Any:
    """The sample with the columns that the estimator was fitted on, in that order."""
    fitted = None
    for name in ("feature_names_in_", "feature_names_", "feature_names", "feature_name"):
        fitted = getattr(estimator, name, None) if fitted is None else fitted
    fitted = fitted() if callable(fitted) else fitted
    if fitted is None or tables.is_sparse(sample):
        return sample
    fitted, names = list(map(str, fitted)), tables.names_of(sample)
    if names is None:
        made_up = all(re.fullmatch(r"Column_\d+", name) for name in fitted)
        if made_up or len(fitted) != sample.shape[1] or "pandas" not in sys.modules:
            return sample
        return sys.modules["pandas"].DataFrame(tables.plain(sample), columns=fitted).infer_objects()
    places = {re.sub(r"\s", "_", name): j for j, name in enumerate(names)}  # as LightGBM spells
    places |= {name: j for j, name in enumerate(names)}
    if not set(fitted) <= set(places) or len(set(names)) < len(names):
        return sample
    return tables.take_columns(sample, [places[name] for name in fitted])


def _refuse_training(model: Any) -> None:
    for layer in model.modules() if is_instance(model, "torch.nn", "Module") else ():
        if layer.training and re.search("Dropout|BatchNorm", type(layer).__name__):
            raise ValueError(
                f"{type(layer).__name__} is in training mode, where it gives no one prediction; "
                "call eval() on the model"
            )


class _Caller:
    """Calls the user's function with the rows that the library's keys stand for."""

    def __init__(self, function: Callable[[Any], Any], width: int, shape: tuple[int, ...]) -> None:
        self._function, self._width, self._shape = function, width, shape

        # `build` gives the tables for this thread's batch, with their rows' positions.
        self.batch = threading.local()

    def score(self, table: Any) -> Floats:
        answer = scores.as_scores(self._function(table), table.shape[0])
        if answer.shape[1:] != self._shape:
            raise ValueError(f"the function gave {self._shape} for a row, then {answer.shape[1:]}")
        return answer

    def __call__(self, raw: bytearray) -> Floats:
        keys = np.frombuffer(raw).reshape(-1, self._width)
        answer = np.empty((len(keys), *self._shape))
        for rows, table in self.batch.build(keys):
            answer[rows] = self.score(self.batch.contain(table))
        return answer


class FunctionModel(TableModel):
    """`stored` imposes the labels' codes. `replaces` is a model whose raw scores it gives."""

    needs_sample = True

    def __init__(
        self,
        model: Any,
        sample: Any,
        options: Mapping[str, Any],
        *,
        stored: Mapping[str, list[str]] | None = None,
        replaces: tuple[Model, str] | None = None,
    ) -> None:
        function = scores.function_of(model)
        name = options.get("model_name") or scores.name_of(model)
        if sample is None or is_path(sample):
            raise ValueError(
                f"{name} is explained by calling it, which needs a background: an array or data "
                "frame of rows that stand in for absent cells"
            )
        estimator = getattr(function, "__self__", model)
        _refuse_training(estimator)
        sample = _as_fitted(estimator, tables.as_table(sample))
        if 0 in sample.shape:
            raise ValueError("the background is empty; give it at least one row and column")
        self.given = model, sample, options
        self._sample = sample
        sample = tables.without_markers(sample, [markers_of(options)] * sample.shape[1])
        self._dense = tables.plain(sample)
        self._known = scores.encoded_labels(estimator)
        width, names = sample.shape[1], tables.names_of(sample)
        if replaces:
            names = replaces[0].facts["features"] if replaces[0].facts["named_features"] else None
        self._is_plain = self._are_keys(self._dense) and not any((stored or {}).values())
        self._own = [
            mixing.Column(tables.column_of(self._dense, j), (stored or {}).get(column) or None)
            for j, column in enumerate(names or (f"x{j}" for j in range(width)))
        ]

        probe = tables.copy_of(tables.take_rows(sample, slice(_ROWS_PROBED)))
        function, answer, outputs = scores.probe(function, probe, options)
        self._caller = _Caller(function, width, answer.shape[1:])
        handle = _native.table_function(
            name,
            tuple(names) if names else None,
            tuple(tuple(map(tables.text_of, column.levels)) for column in self._own),
            outputs.names,
            answer.shape[1] if answer.ndim == 3 else 1,
            outputs.probabilities,
            outputs.relation,
            np.isin(np.arange(width), pipeline.unread(estimator)).tobytes(),
            replaces[0].handle if replaces else None,
            replaces[1] if replaces else None,
            self._caller,
        )
        super().__init__(handle, model)

    @staticmethod
    def _are_keys(table: Any) -> bool:
        """Whether an array's cells are their own keys, so that a cast gives them back."""
        if not isinstance(table, np.ndarray) or not tables.holds_numbers(table):
            return False
        return table.itemsize <= 8 and (table.dtype.kind == "f" or not tables.has_huge(table))

    def cells(self, table: Any, options: Mapping[str, Any]) -> Cells:
        if tables.is_sparse(table) and (table.data == 0).any():
            raise ValueError(
                "the sparse rows store zeros, which the function would get as absent entries; "
                "call eliminate_zeros() if they mean the same, or give dense rows"
            )
        batch, markers = self._caller.batch, markers_of(options)
        batch.contain, batch.recoded = mixing.container(self._sample, table), False
        table = tables.plain(tables.without_markers(table, [markers] * table.shape[1]))
        if self._is_plain and self._are_keys(table):
            dtype = np.result_type(self._dense, table)
            batch.build = lambda keys: [(slice(None), keys.astype(dtype, copy=False))]
            cells = Cells(np.array(table, float, order="C"))
        else:
            cells = Cells(np.empty(table.shape))
            self._use([self._pool(j, table, options, cells) for j in range(table.shape[1])])
        cells.note_unseen(table, self.columns, self._known)
        return cells

    def _use(self, pools: list[mixing.Pool]) -> None:
        like = self._dense
        self._caller.batch.build = lambda keys: mixing.pooled_rows(like, pools, keys)

    def _pool(self, j: int, table: Any, options: Mapping[str, Any], cells: Cells) -> mixing.Pool:
        own, column = self._own[j], tables.column_of(table, j)
        if not own.is_like(column):
            loose = tables.cells_of(column)
            if tables.holds_numbers(own.cells) and any(isinstance(cell, str) for cell in loose):
                numbers = self.read(j, column, options, cells).tolist()
                loose = [
                    n if isinstance(c, str) else c for c, n in zip(loose, numbers, strict=True)
                ]
            column = own.like(loose)
        pool = mixing.Pool(own, column)
        cells.numbers[:, j] = pool.keys
        categories = tables.categories_of(column)
        self._caller.batch.recoded |= categories not in (None, tables.categories_of(pool.cells))
        if len(hashed := np.flatnonzero(pool.keys // mixing.FIRST_HASH == 1)):
            shown, positions = tables.cells_of(pool.cells), np.full(len(pool.keys), -1)
            positions[hashed] = range(len(hashed))
            labelled = [not isinstance(shown[row], float) for row in hashed]
            positions[hashed[~np.array(labelled)]] = -1
            cells.labels[j] = [tables.text_of(shown[row]) for row in hashed], positions
        return pool

    def adopt(self, rows: _native.Rows) -> None:
        data, labels = _native.unpack_rows(rows)
        keys = np.frombuffer(data).reshape(-1, self.width)
        lost = [(row, j, f'"{label}" is not in the background') for row, j, label in labels]
        pools = []
        for j, (own, column) in enumerate(zip(self._own, keys.T, strict=True)):
            loose = column.tolist()
            if own.levels:
                loose = [own.levels[int(code)] if code == code else np.nan for code in loose]
            elif "int" in str(own.cells.dtype).lower():
                huge: Iterable[int] = np.flatnonzero(np.abs(column) >= 2**53).tolist()
                lost += [(row, j, "this integer has too many digits") for row in huge]
            pools.append(mixing.Pool(own, own.like(loose), column))
        for row, j, fault in lost:
            remedy = "so the function cannot get it from a file; read the file into a data frame"
            _native.set_error(rows, row, f'column "{self.columns[j]}": {fault}, {remedy}')
        self._caller.batch.contain = mixing.container(self._sample, None)
        self._use(pools)

    def check(self, inputs: Any, rows: _native.Rows, options: Mapping[str, Any]) -> None:
        """Rows may have other categories than the background, unless the function reads codes."""
        if inputs is None or not vars(self._caller.batch).pop("recoded", False):
            return
        table = self.select(tables.as_table(inputs), options)
        table = tables.without_markers(table, [markers_of(options)] * self.width)
        try:
            theirs = self._caller.score(tables.copy_of(table))
        except Exception:  # then only the background's categories suit it
            return
        theirs = theirs.mean(axis=1) if theirs.ndim == 3 else theirs
        ours = self.predict(rows, native_options({"scale": "raw"}))[0]
        if differing := np.flatnonzero(
            (abs(ours - theirs) > 1e-5 * abs(theirs).max()).any(1)
        ).tolist():
            raise Mismatch(
                differing,
                "the function reads a column's category codes, and the rows and the background "
                "have different categories; give both the same categorical type",
            )
