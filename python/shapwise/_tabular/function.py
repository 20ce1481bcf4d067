"""Any estimator, or a function of table rows."""

from __future__ import annotations

import math
import re
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from .. import _native
from .. import _scores as scores
from .. import _tables as tables
from .._cells import FIRST_HASH
from .._model import Mismatch, Model
from .._options import Options, is_path, native_options
from .._records import Floats
from .._tables import is_instance
from . import CellBatch, TableModel, encoded_labels, mixing, without_missing

_ROWS_PROBED = 16
_OTHER_CODES = (
    "the function reads a column's category codes, and the rows and the background have different "
    "categories; give both the same categorical type"
)
_OTHER_FORM = (
    "its library reads a cell of the row in another way than in the background's kind of data "
    "frame, most likely a gap, a date or a category; give both as the kind that it was fitted on"
)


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
        return tables.frame(tables.plain(sample), columns=fitted).infer_objects()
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


class _Batch(threading.local):
    """How this thread's keys become rows again."""

    pools: list[mixing.Pool] | None = None
    dtype: Any = None  # or else by a cast to this, where the cells are their own keys
    contain: Callable[[Any], Any] | None = None
    recoded = False  # whether a column's categories had to change


class _Caller:
    """Calls the user's function with the rows that the library's keys stand for."""

    def __init__(
        self, function: Any, sample: Any, columns: list[mixing.Column], options: Options
    ) -> None:
        probe = tables.copy_of(tables.take_rows(sample, slice(_ROWS_PROBED)))
        self._function, answer, self.outputs = scores.probe(function, probe, options)
        self.shape = answer.shape[1:]  # of one row's scores
        self._like, self._columns = tables.plain(tables.take_rows(sample, slice(0))), columns
        self._contain = mixing.container(sample, None)
        self._bounded = self.outputs.probabilities and options.get("probabilities") is None
        self.batch = _Batch()
        self._refuse_batch_mates(sample, answer)

    def _refuse_batch_mates(self, sample: Any, first: Floats) -> None:
        """Mixed rows share a call. Rounding by batch passes, and so does a random function."""

        def scores_of(rows: list[int]) -> Floats:
            return self.score(tables.copy_of(tables.take_rows(sample, rows)))

        known = np.nan_to_num(first, posinf=0, neginf=0).reshape(len(first), -1)
        order = np.argsort(known[:, -1]).tolist()
        room = 0.05 * np.ptp(known, axis=0).max() + 0.01 * np.abs(known).max()
        for rows in (order[:1] * 2, order[-1:] * 2, order[::-1]):
            other = scores_of(rows)
            alike = np.allclose(other, first[rows], 0, room, equal_nan=True)
            if not alike and np.array_equal(other, scores_of(rows), equal_nan=True):
                raise ValueError(
                    "the function's score for a row depends on the other rows of the call, or on "
                    "their order; make it score each row by itself, and answer in the order given"
                )

    def score(self, table: Any) -> Floats:
        shape = (table.shape[0], *self.shape)
        return scores.checked_scores(self._function(table), shape, self._bounded)

    def __call__(self, raw: bytearray) -> Floats:
        batch, keys = self.batch, np.frombuffer(raw).reshape(-1, len(self._columns))
        contain = batch.contain or self._contain
        if batch.dtype is not None:
            return self.score(contain(keys.astype(batch.dtype, copy=False)))

        # Rows that the library holds, from a file or a trained explainer, have no pools.
        pools = batch.pools or list(map(mixing.Column.pool_of, self._columns, keys.T))
        answer = np.empty((len(keys), *self.shape))
        for rows, table in mixing.pooled_rows(self._like, pools, keys):
            answer[rows] = self.score(contain(table))
        return answer


class FunctionModel(TableModel):
    """`unread` lists the columns that it surely ignores, and `stored` imposes the labels' codes.

    `replaces` is a model whose raw scores it gives, with the reason. Without one, `reason` may say
    why it has no exact route.
    """

    needs_sample = True

    def __init__(
        self,
        model: Any,
        sample: Any,
        options: Options,
        unread: Sequence[int] = (),
        *,
        stored: Mapping[str, list[str]] | None = None,
        replaces: tuple[Model, str] | None = None,
        reason: str | None = None,
    ) -> None:
        function = scores.function_of(model)
        name = options.get("model_name") or scores.name_of(model)
        if sample is None or is_path(sample):
            raise ValueError(
                f"{name} is explained by calling it, which needs a background: an array or data "
                "frame of rows that stand in for absent cells" + (f" ({reason})" if reason else "")
            )
        if options.get("offset") is not None and not replaces:
            raise ValueError(
                f"{name} is explained by calling it, so it takes no offset=; have a function add it"
            )
        estimator = getattr(function, "__self__", model)
        _refuse_training(estimator)
        sample = _as_fitted(estimator, tables.as_table(sample))
        if 0 in sample.shape:
            raise ValueError("the background is empty; give it at least one row and column")
        self.given = model, sample, options, unread
        self._sample = sample
        sample = without_missing(sample, options)
        self._dense = tables.plain(sample)
        self._known = encoded_labels(estimator)
        width, names = sample.shape[1], tables.names_of(sample)
        if replaces:
            names = replaces[0].facts["features"] if replaces[0].facts["named_features"] else None
        self._is_plain = self._are_keys(self._dense) and not any((stored or {}).values())
        self._own = [
            mixing.Column(tables.column_of(self._dense, j), (stored or {}).get(column) or None)
            for j, column in enumerate(names or (f"x{j}" for j in range(width)))
        ]

        self._caller = _Caller(function, sample, self._own, options)
        outputs, shape = self._caller.outputs, self._caller.shape
        handle = _native.table_function(
            name,
            tuple(names) if names else None,
            tuple(tables.text_of(level) for column in self._own for level in column.levels),
            np.array([len(column.levels) for column in self._own], np.uintp).tobytes(),
            outputs.names,
            max((1, *shape[:-1])),
            outputs.probabilities,
            outputs.relation == "separate",
            outputs.relation == "exclusive",
            np.isin(np.arange(width), unread).tobytes(),
            replaces[0].handle if replaces else None,
            replaces[1] if replaces else reason,
            (self._caller, 8 * width, math.prod(shape)),
        )
        super().__init__(handle, model)

    @staticmethod
    def _are_keys(table: Any) -> bool:
        """Whether an array's cells are their own keys, so that a cast gives them back."""
        if not isinstance(table, np.ndarray) or not tables.holds_numbers(table):
            return False
        return table.itemsize <= 8 and (table.dtype.kind == "f" or not tables.has_huge(table))

    def cells(self, table: Any, options: Options) -> CellBatch:
        if tables.is_sparse(table) and (table.data == 0).any():
            raise ValueError(
                "the sparse rows store zeros, which the function would get as absent entries; "
                "call eliminate_zeros() if they mean the same, or give dense rows"
            )
        batch = self._caller.batch
        vars(batch).clear()
        batch.contain = mixing.container(self._sample, table)
        table = tables.plain(without_missing(table, options))
        if self._is_plain and self._are_keys(table):
            batch.dtype = np.result_type(self._dense, table)
            cells = CellBatch(np.array(table, float, order="C"))
        else:
            cells = CellBatch(np.empty(table.shape))
            batch.pools = [self._pool(j, table, options, cells) for j in range(table.shape[1])]
        cells.note_unseen(table, self.columns, self._known)
        return cells

    def _pool(self, j: int, table: Any, options: Options, cells: CellBatch) -> mixing.Pool:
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
        if len(hashed := np.flatnonzero((pool.keys >= FIRST_HASH) & (pool.keys < 2 * FIRST_HASH))):
            shown = tables.cells_of(pool.cells)
            rows = [row for row in hashed if not isinstance(shown[row], float)]
            positions = np.full(len(shown), -1)
            positions[rows] = range(len(rows))
            cells.labels[j] = [tables.text_of(shown[row]) for row in rows], positions
        return pool

    def adopt(self, rows: _native.Rows) -> None:
        vars(self._caller.batch).clear()
        data, labels = _native.unpack_rows(rows)
        lost = [(row, j, f'"{label}" is not in the background') for row, j, label in labels]
        integers = [mixing.kind_of(own.cells) == "i" for own in self._own]
        huge = (np.abs(np.frombuffer(data).reshape(-1, self.width)) >= 2**53) & integers
        lost += [(row, j, "the integer is too long") for row, j in np.argwhere(huge).tolist()]
        for row, j, fault in lost:
            remedy = "so the function cannot get it from a file; read the file into a data frame"
            _native.set_error(rows, row, f'column "{self.columns[j]}": {fault}, {remedy}')

    def check(self, inputs: Any, rows: _native.Rows, options: Options) -> None:
        """Rows take the background's form and categories, which must not change their scores."""
        recoded = vars(self._caller.batch).pop("recoded", False)
        forms = {type(tables.unwrapped(t)) for t in (inputs, self._sample) if tables.names_of(t)}
        if inputs is None or not (recoded or len(forms) > 1):
            return
        table = without_missing(self.select(inputs, options), options)
        try:
            theirs = self._caller.score(tables.copy_of(table))
        except Exception:  # then only the background's form suits it
            return
        theirs = theirs.mean(axis=1) if theirs.ndim == 3 else theirs
        ours = self.predict(rows, native_options({"scale": "raw"}))[0]
        gaps = np.abs(ours - theirs).max(axis=1)
        if differing := np.flatnonzero(gaps > 1e-5 * np.abs(theirs).max()).tolist():
            raise Mismatch(differing, _OTHER_FORM if len(forms) > 1 else _OTHER_CODES)
