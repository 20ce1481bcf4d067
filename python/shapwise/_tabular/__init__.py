"""Models of table rows: matching their columns by name, and reading their cells."""

from __future__ import annotations

import difflib
import math
from collections.abc import Mapping, Sequence
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from .. import _native
from .. import _tables as tables
from .._model import Model, warn
from .._options import Options, is_path, listed, native_options
from .._records import Floats
from .._tables import is_instance


def markers_of(options: Options) -> list[str]:
    return [str(marker) for marker in listed(options.get("missing"))]


def without_missing(table: Any, options: Options) -> Any:
    return tables.without_markers(table, [markers_of(options)] * table.shape[1])


def weights_apart(background: Any, weights: Any) -> tuple[Any, Any]:
    """A background without its column of weights, and those as an array. A file keeps its own."""
    if weights is None or (isinstance(weights, str) and is_path(background)):
        return background, weights
    if background is None:
        raise ValueError("background_weights= weighs the rows of a background; give one")
    tables.refuse_other_order(background, weights, "background_weights")
    if isinstance(weights, str):
        table = tables.as_table(background)
        names = tables.names_of(table) or []
        if names.count(weights) != 1:
            raise ValueError(
                f'the background needs one column "{weights}" for background_weights=; give it, '
                "or an array of weights"
            )
        others = [j for j, name in enumerate(names) if name != weights]
        background = tables.unwrapped(tables.take_columns(table, others))
        weights = tables.cells_of(tables.column_of(table, names.index(weights)))
    try:
        return background, np.array(weights, float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"the background's weights must be numbers: {error}") from None


def set_weights(rows: _native.Rows, options: Options) -> None:
    """Gives a background's rows the weights that `weights_apart` has made an array of."""
    if isinstance(weights := options.get("background_weights"), np.ndarray):
        if weights.shape != (count := _native.count_rows(rows),):
            raise ValueError(
                f"the background has {count} rows, but background_weights= has the shape "
                f"{weights.shape}; give one weight for each row"
            )
        _native.set_weights(rows, weights)


def _hashed_label(cell: Any) -> str:
    """CatBoost reads True as 1. It refuses floats, which a gap makes of a table's integers."""
    is_number = isinstance(cell, Real | Decimal | np.bool_) and math.isfinite(cell)
    return str(int(cell)) if is_number and cell == int(cell) else tables.text_of(cell)


def warn_unseen(notes: Sequence[str]) -> None:
    if notes:
        more = f" {len(notes) - 3} more labels are unseen." if len(notes) > 3 else ""
        warn(" ".join(notes[:3]) + more)


def encoded_labels(estimator: Any, columns: Sequence[int] | None = None) -> dict[int, list[Any]]:
    """The labels that a pipeline's encoders know, by the source column that they come from."""
    estimator = getattr(estimator, "best_estimator_", estimator)
    if is_instance(estimator, "sklearn.pipeline", "Pipeline"):
        imputed: list[Any] = []
        for _, step in estimator.steps:
            if type(step).__name__ != "SimpleImputer":
                return {j: own + imputed for j, own in encoded_labels(step, columns).items()}
            imputed += [] if tables.is_missing(step.missing_values) else [step.missing_values]
        return {}
    if is_instance(estimator, "sklearn.compose", "ColumnTransformer") and columns is None:
        inputs = getattr(estimator, "_transformer_to_input_indices", {})
        return {
            column: labels
            for name, part, _ in getattr(estimator, "transformers_", ())
            for column, labels in encoded_labels(part, inputs[name]).items()
        }
    known = [list(labels) for labels in getattr(estimator, "categories_", ())]
    columns = range(len(known)) if columns is None else columns
    return dict(zip(columns, known, strict=True)) if len(columns) == len(known) else {}


class CellBatch:
    """A batch of table rows, on its way into the library."""

    def __init__(self, numbers: Floats) -> None:
        self.numbers = numbers
        self.labels: dict[int, tuple[list[str], tables.Positions]] = {}  # as tables.distinct
        self.errors: dict[int, str] = {}  # each bad row's first bad cell
        self.unseen: list[str] = []  # a sentence for each label that is new to the model

    def note_unseen(self, table: Any, names: Sequence[str], known: Mapping[int, Any]) -> None:
        """For labels that an estimator's own encoders know, by column."""
        for j, levels in known.items():
            labels, seen = list(map(tables.text_of, levels)), set(levels)
            for cell in tables.distinct(tables.column_of(table, j))[0]:
                if cell not in seen:
                    text = tables.text_of(cell)
                    nearest = difflib.get_close_matches(text, labels, 1, 0)[0]
                    self.unseen.append(
                        f'The model has not seen "{text}" in {names[j]}; the nearest label that '
                        f'it knows is "{nearest}".'
                    )

    def to_rows(self, given: Any, options: Options) -> _native.Rows:
        """The library's rows, with what the options keep of `given`."""
        rows = _native.cell_rows(self.numbers)
        for j, (labels, positions) in self.labels.items():
            _native.set_labels(rows, j, tuple(labels), positions)
        for row, message in self.errors.items():
            _native.set_error(rows, row, message)
        if options.get("keep") is not None and len(self.numbers):
            tables.keep_columns(rows, given, options["keep"])
        warn_unseen(self.unseen)
        return rows


class TableModel(Model):
    def __init__(self, handle: _native.Model, source: Any) -> None:
        super().__init__(handle, source)
        self.columns: list[str] = self.facts["features"]
        self.labels: dict[str, list[str]] = self.facts["categories"]
        self.hashed: list[str] = self.facts.get("hashed", [])

    def rows(self, inputs: Any, options: Options) -> _native.Rows:
        given = tables.as_table(inputs)
        return self.cells(self.select(given, options), options).to_rows(given, options)

    def adopt(self, rows: _native.Rows) -> None:
        unseen = dict.fromkeys((j, label) for _, j, label in _native.unpack_rows(rows)[1])
        remarks = (
            _native.read_cells(self.handle, j, (label,), native_options({}))[1]
            for j, label in unseen
        )
        warn_unseen([message for some in remarks for _, bad, message in some if not bad])

    def select(self, table: Any, options: Options) -> Any:
        """The model's columns, in its order."""
        names = tables.names_of(table)
        if names is None:
            if table.shape[1] != len(self.columns):
                raise ValueError(
                    f"the model takes {len(self.columns)} columns, but the rows have "
                    f"{table.shape[1]}; give them in the model's order, or as a data frame"
                )
            return table
        if getattr(table.columns, "nlevels", 1) > 1:  # XGBoost joins the levels with spaces
            joined = [" ".join(map(str, levels)) for levels in table.columns]
            names = joined if set(self.columns) <= set(joined) else names
        spare = not self.facts["named_features"] and len(names) > len(self.columns)
        kept = list(map(str, listed(options.get("keep")))) if spare else []
        places = [j for j, name in enumerate(names) if name not in kept]
        found = _native.find_columns(self.handle, tuple(names[j] for j in places))
        return tables.take_columns(table, [places[j] for j in np.frombuffer(found, np.uintp)])

    def cells(self, table: Any, options: Options) -> CellBatch:
        """Reads the model's columns. An array of numbers holds categories as their codes."""
        table = tables.plain(table, np.nan if self.facts.get("sparse_absent") == "missing" else 0)
        as_codes = isinstance(table, np.ndarray) or not any(self.labels.values())
        if as_codes and not self.hashed and tables.all_plain_numbers(table):
            whole = table if isinstance(table, np.ndarray) else table.to_numpy(float)
            cells = CellBatch(np.array(whole, float, order="C"))
        else:
            cells = CellBatch(np.empty(table.shape))
            for j in range(table.shape[1]):
                cells.numbers[:, j] = self.read(j, tables.column_of(table, j), options, cells)
        markers = markers_of(options)
        for j, name in enumerate(self.columns if markers else ()):
            if not self.labels.get(name) and name not in self.hashed:
                cells.numbers[tables.marked(tables.column_of(table, j), markers), j] = np.nan
        return cells

    def read(self, j: int, column: Any, options: Options, cells: CellBatch) -> Floats:
        """Column j as numbers. Its labels and its bad cells go to `cells`."""
        if self.columns[j] in self.hashed:
            return self._read_hashed(j, column, cells)
        known = self.labels.get(self.columns[j])
        if not known and tables.holds_numbers(column):
            return tables.numbers_of(column)
        found, positions = tables.distinct(column)
        texts = list(map(tables.text_of, found))
        if known and tables.NONE_LABEL in known:  # which scikit-learn learns as a category
            positions[[cell is None for cell in tables.cells_of(column)]] = len(texts)
            texts.append(tables.NONE_LABEL)
        boosted = self.facts.get("library", "").lower() in ("xgboost", "lightgbm")
        if known == [] and boosted and (categories := tables.categories_of(column)) is not None:
            codes = {category: code for code, category in enumerate(categories)}  # as they do
            cells.labels[j] = texts, positions
            return np.array([*(codes[cell] for cell in found), np.nan])[positions]

        reading = {name: options.get(name) for name in ("missing", "decimal")}
        data, remarks = _native.read_cells(self.handle, j, tuple(texts), native_options(reading))
        numbers = np.append(np.frombuffer(data), np.nan)
        plain = {i for i, cell in enumerate(found) if isinstance(cell, Real | Decimal | np.bool_)}
        for i in () if known else plain:  # whatever the decimal mark of text is
            with np.errstate(over="ignore"):
                numbers[i] = np.longdouble(found[i] + 0)
        faults = {i: message for i, bad, message in remarks if bad and (known or i not in plain)}
        for row in np.flatnonzero(np.isin(positions, list(faults))).tolist():
            cells.errors.setdefault(row, faults[positions[row]])
        if unseen := {i: message for i, bad, message in remarks if not bad}:
            cells.unseen += unseen.values()
            cells.labels[j] = texts, np.where(np.isin(positions, list(unseen)), positions, -1)
        return np.asarray(numbers[positions])

    def _read_hashed(self, j: int, column: Any, cells: CellBatch) -> Floats:
        """The model has no labels to show, so each row carries its own."""
        found, positions = tables.distinct(column)
        texts = list(map(_hashed_label, found))
        data, remarks = _native.read_cells(self.handle, j, tuple(texts), native_options({}))
        cells.unseen += [message for _, _, message in remarks]
        cells.labels[j] = texts, positions
        for row in np.flatnonzero(positions < 0).tolist():
            cells.errors.setdefault(
                row,
                f'column "{self.columns[j]}": CatBoost has no missing category; give the label '
                "that stood for one in training",
            )
        return np.asarray(np.append(np.frombuffer(data), np.nan)[positions])
