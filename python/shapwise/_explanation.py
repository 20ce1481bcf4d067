"""The explanations of many rows."""

from __future__ import annotations

import itertools
import os
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, overload

import numpy as np

from . import _frames, _writing
from ._cells import Cells
from ._frames import UNLIKE, Layout, Library, Origin
from ._reasons import By, Reasons, Wording
from ._records import Floats, Numbers, Records, Report
from ._row import Row
from ._sparse import SparseRecords

_ROWS_PRINTED = 5
_ITEMS_A_STEP = 1 << 18


def _group_by_row(records: Records) -> Numbers:
    """Record numbers, [rows, outputs]. A bad row repeats its one record, and each explained span
    of a text counts as a row."""
    outputs = records.texts("output").codes
    bad = np.zeros(records.count, bool)
    bad[records.bad] = True
    new = np.diff(records.integers("index"), prepend=-1) != 0
    new[1:] |= bad[1:] | bad[:-1] | (np.diff(records.texts("text").codes) != 0)
    if "details" in records.members:
        spans = [(details or {}).get("span") for details in records.texts("details").tolist()]
        new[1:] |= np.array([a != b for a, b in itertools.pairwise(spans)], bool)
    if not new.all():  # two runs of one row each have the same index
        new |= outputs == outputs[new][np.cumsum(new) - 1]
    firsts = np.flatnonzero(new)
    good = ~bad[firsts]
    widths = np.diff(firsts, append=records.count)[good]
    if len(widths) and (widths == widths[0]).all():
        grid = firsts[:, None] + good[:, None] * np.arange(widths[0])
        labels = outputs[grid[good]]
        if (labels == labels[0]).all() and len(set(labels[0])) == widths[0]:
            return np.asarray(grid)
    return np.arange(records.count)[:, None]  # as in files joined by hand: each line stands alone


class Explanation:
    """Arrays are rows by features, with a last axis of outputs only if there are several.

    For texts, whose lengths differ, each is a list with an array for each row. A bad row has NaN
    or an empty array, and its reason in `errors`. Index it for a `Row`, or slice it.
    Wide sparse rows give CSR matrices, in a list if there are several outputs.
    """

    _origin = Origin()

    def __init__(self, records: Records, grid: Numbers | None = None, width: int = 0) -> None:
        self._records = records
        self._width = width  # if not 0: all records, no bad row, and this many outputs for each
        if grid is not None:
            self._grid = grid
        self._is_sparse = isinstance(records, SparseRecords)

    def _part(self, grid: Numbers) -> Explanation:
        part = Explanation(self._records, grid)
        part._origin, part._is_sparse = self._origin, self._is_sparse
        return part

    @cached_property
    def _grid(self) -> Numbers:
        if self._width:
            return np.arange(self._records.count).reshape(-1, self._width)
        return _group_by_row(self._records)

    @property
    def _n_outputs(self) -> int:
        return self._width or int(self._grid.shape[1])

    @cached_property
    def _numbers(self) -> Numbers:
        if self._grid.shape[1] == 1 or not len(self._records.bad):
            return self._grid.ravel()
        return np.asarray(self._grid[np.diff(self._grid, axis=1, prepend=-1) != 0])

    @property
    def _each(self) -> Numbers | None:
        """A record for each row and output."""
        return None if self._width else self._grid.ravel()

    def __len__(self) -> int:
        return self._records.count // self._width if self._width else len(self._grid)

    def __iter__(self) -> Iterator[Row]:
        return (self[row] for row in range(len(self)))

    @overload
    def __getitem__(self, key: int) -> Row: ...
    @overload
    def __getitem__(self, key: slice | list[int] | np.ndarray[Any, Any]) -> Explanation: ...
    def __getitem__(self, key: Any) -> Row | Explanation:
        if key is None or isinstance(key, tuple | str):
            raise TypeError("index rows only; use .values[...] or .for_output() for the rest")
        grid = self._grid[key]
        if grid.ndim == 1:
            return Row(self._records, np.unique(grid))
        return self._part(grid)

    @property
    def lines(self) -> list[dict[str, Any]]:
        """The rows as a result file holds them: a dict for each row and output."""
        return self._records.lines(self._numbers)

    @property
    def index(self) -> Any:
        """Each row's label in a pandas input's index; for other inputs, its number."""
        rows, labels = self._records.integers("index", self._grid[:, 0]), self._origin.labels
        return rows if labels is None else labels.take(rows)

    @property
    def is_text(self) -> bool:
        return "text" in self._records.members

    @cached_property
    def values(self) -> Any:
        return self._by_feature("values")

    @cached_property
    def se(self) -> Any:
        """Standard errors; None where the method gives none."""
        return self._by_feature("se")

    @cached_property
    def low(self) -> Any:
        """The intervals' lower ends; None without intervals."""
        return self._by_feature("low")

    @cached_property
    def high(self) -> Any:
        return self._by_feature("high")

    @cached_property
    def data(self) -> Any:
        """A table's cells, rows by features, as objects if any is a label; None for texts."""
        if self._is_sparse:
            return self._matrices("data", self._grid[:, :1])
        cells = self._cells()
        return None if cells is None else cells.shown()

    @cached_property
    def base_values(self) -> Floats:
        return self._by_row("base")

    @cached_property
    def predictions(self) -> Floats:
        return self._by_row("prediction")

    @cached_property
    def feature_names(self) -> list[Any]:
        """A table's columns, or each text's list of words."""
        if self.is_text:
            return [row.feature_names for row in self]
        return self._first_good.feature_names if self._first_good else []

    @cached_property
    def outputs(self) -> list[Any]:
        """The label explained for each row or, with several targets, the last axis's labels."""
        if self._n_outputs == 1:
            return self._records.texts("output", self._each).tolist()
        return self._first_good.outputs if self._first_good else []

    @property
    def scale(self) -> str | None:
        return self._first_good.scale if self._first_good else None

    @property
    def interval(self) -> dict[str, Any] | None:
        """The intervals' kind and level."""
        return self._first_good.interval if self._first_good else None

    @property
    def errors(self) -> dict[int, str]:
        """Why each bad row has no values, by its index in the input."""
        return self._records.errors(self._numbers)

    @cached_property
    def interaction_values(self) -> Any:
        """Each row's pairs as [from, to], whole in both places for a symmetric index.

        The diagonal, and pairs that `top_pairs` left out, are NaN.
        """
        if self.is_text:
            return [self[row : row + 1]._pair_matrices()[0] for row in range(len(self))]
        return self._pair_matrices()

    def for_output(self, label: object) -> Explanation:
        """The rows that explain this output, and that output alone."""
        codes, labels = self._records.texts("output", self._each)
        wanted = np.array([*(name == str(label) for name in labels), False])
        found = wanted[codes].reshape(self._grid.shape)
        if not found.any():
            raise KeyError(f"no row explains {label!r}; these results explain {labels}")
        rows = np.flatnonzero(found.any(axis=1))
        return self._part(self._grid[rows, found[rows].argmax(axis=1), None])

    def summary(
        self,
        *,
        by: Any = None,
        truth: str | None = None,
        terms: Any = None,
        fdr: float | None = None,
        margin: float | None = None,
        level: float | None = None,
    ) -> Report:
        """Each feature's or word's mean and mean absolute value over the rows, for each output.

        `by` and `truth` name kept columns; the rest is as for `Explainer.audit`.
        """
        asked = dict(by=by, truth=truth, terms=terms, fdr=fdr, margin=margin, level=level)
        return Report(self._records, self._numbers, summary=True, **asked)._checked()

    def reasons(
        self,
        count: int = 4,
        by: By = "magnitude",
        wording: Wording = None,
        *,
        library: Library = "pandas",
    ) -> Any:
        """Reason codes, as `Row.top` gives them: a data frame with a line for each row and output.

        `wording` is a dict from features or groups to texts, or a file of them.
        """
        lines = Reasons.of(count, by, wording).lines(self._records, self._numbers, self._origin)
        return _frames.to_library(lines, self._origin, library)

    def to_frame(self, layout: Layout = "long", library: Library = "pandas") -> Any:
        """A data frame with a line for each row, output and feature; or, "wide", with a column for
        each feature. It keeps a pandas input's index."""
        records, numbers = self._records, self._numbers
        if layout == "wide":
            lines = _frames.wide_lines(records, numbers, self._origin)
        elif layout == "long":
            if self._is_sparse and isinstance(records, SparseRecords):
                records, numbers = records.without_zeros(numbers), np.arange(len(numbers))
            lines = _frames.long_lines(records, numbers, self._origin, library != "pandas")
        else:
            raise ValueError(f"layout cannot be {layout!r}; choose long or wide")
        return _frames.to_library(lines, self._origin, library)

    def to_dense(self) -> Explanation:
        """The same, with arrays where wide sparse rows give matrices."""
        if not self._is_sparse:
            return self
        dense = self._part(self._grid)
        dense._is_sparse = False
        return dense

    def to_shap(self) -> Any:
        """A `shap.Explanation`, for shap's plots. All rows must explain the same outputs."""
        import shap

        if self._is_sparse:
            return self.to_dense().to_shap()
        self._refuse_mixture()
        join = _ragged if self.is_text else lambda array: array
        data: Any = tuple(map(_spaced_words, self)) if self.is_text else None
        shown = None
        if (cells := self._cells()) is not None:  # shap places and colours by `data`
            data = cells.numbers.copy()
            for j in np.flatnonzero((cells.codes >= 0).any(axis=0)):
                data[:, j] = cells.axis(j).places
            shown = cells.shown() if cells.labels else None
        several = self.base_values.ndim == 2
        return shap.Explanation(
            join(self.values),
            base_values=self.base_values,
            data=data,
            display_data=shown,
            feature_names=self.feature_names,
            output_names=self.outputs if several else None,
            lower_bounds=join(self.low),
            upper_bounds=join(self.high),
        )

    def save(self, path: str | os.PathLike[str], **options: Any) -> None:
        """Writes JSON Lines, which `load` reads, or what the extension names: .csv, .html,
        .parquet or .arrow. It takes the command's options for writing, such as `reasons=4`."""
        options["format"] = form = _writing.format_of(path, options)
        if _writing.is_columnar(form) or options.get("reasons") is not None:
            _writing.write_file(path, self._writer(options))
        else:
            self._records.save(self._numbers, path, **options)

    def _writer(self, options: dict[str, Any]) -> Callable[[_writing.Sink], object]:
        records, numbers = self._records, self._numbers
        if not _writing.is_columnar(options["format"]):
            return _writing.text_writer(records._batches(numbers), options)
        parts = np.split(numbers, range(records._step, len(numbers), records._step))
        return _writing.table_writer(((records, part, self._origin) for part in parts), options)

    def __repr__(self) -> str:
        shown = self._records.pretty(self[:_ROWS_PRINTED]._numbers)
        more = len(self) - _ROWS_PRINTED
        return f"{shown}\n\n... and {more} more rows" if more > 0 else shown

    def _repr_html_(self) -> str:
        return self[0]._repr_html_() if len(self) == 1 else self._records.frame(self._numbers, 720)

    @cached_property
    def _first_good(self) -> Row | None:
        return next((row for row in self if not row.error), None)

    def _outputs_last(self, array: Any) -> Any:
        return array[:, 0] if self._n_outputs == 1 else np.moveaxis(array, 1, -1)

    def _by_row(self, member: str) -> Floats:
        joined = self._records.floats(member, self._each)
        return np.asarray(self._outputs_last(joined.reshape(-1, self._n_outputs)))

    @cached_property
    def _filled(self) -> tuple[np.ndarray[Any, Any] | None, int]:
        """Which rows of a table have features (None if all do), and how many they have."""
        if self._width:
            return None, int(self._records.floats("n_features", np.zeros(1, np.int64))[0])
        sizes = self._records.integers("n_features", self._each).reshape(self._grid.shape)
        size = int(sizes.max(initial=0))
        good = np.asarray(sizes.any(axis=1))
        if (sizes[good] != size).any():
            raise ValueError(UNLIKE)
        if size:
            names = self._records.texts("names", self._each).codes.reshape(-1, size)
            if (names != names[0]).any():
                raise ValueError(UNLIKE)
        return None if good.all() else good, size

    def _rectangle(self, joined: Any, n_outputs: int, gap: float) -> Any:
        """A table's joined member as [rows, outputs, features]. It may reuse `joined`."""
        good, size = (None, -1) if self._width else self._filled
        if good is None:
            return joined.reshape(len(self), n_outputs, size)
        array = np.full((len(self), n_outputs, size), gap, joined.dtype)
        array[good] = joined.reshape(good.sum(), n_outputs, size)
        return array

    def _matrices(self, member: str, grid: Numbers) -> Any:
        records = self._records
        if member not in records.members or not isinstance(records, SparseRecords):
            return None
        matrices = [records.matrix(member, numbers) for numbers in grid.T]
        return matrices if len(matrices) > 1 else matrices[0]

    def _by_feature(self, member: str) -> Any:
        if self._is_sparse:
            return self._matrices(member, self._grid)
        joined = self._records.field(member, self._each)
        if joined is None:
            return None
        width = self._n_outputs
        if not self.is_text:
            return self._outputs_last(self._rectangle(joined, width, np.nan))
        ends = np.cumsum(self._records.integers("n_features", self._each))[width - 1 :: width]
        rows = np.split(joined, ends)[:-1]
        return rows if width == 1 else [row.reshape(width, -1).T for row in rows]

    def _cells(self) -> Cells | None:
        firsts = self._each if self._n_outputs == 1 else self._grid[:, 0]
        numbers = None if self.is_text else self._records.field("data", firsts)
        if numbers is None:
            return None
        numbers = self._rectangle(numbers, 1, np.nan)[:, 0]
        if "labels" not in self._records.members:
            return Cells(numbers, np.broadcast_to(np.int32(-1), numbers.shape), [])
        codes, labels = self._records.texts("labels", firsts)
        return Cells(numbers, self._rectangle(codes, 1, -1)[:, 0], labels)

    def _pair_matrices(self) -> Floats:
        records, size = self._records, self._filled[1]
        if size > 1 and "pair_values" not in records.members:
            raise ValueError("these results hold no pairs; call explainer.interactions()")
        matrices = np.full((self._grid.size, size, size), np.nan)
        step = 1 + _ITEMS_A_STEP // (1 + size * size)
        for first in range(0, len(matrices), step):
            numbers = self._grid.ravel()[first : first + step]
            owners = np.repeat(np.arange(len(numbers)), records.integers("n_pairs", numbers))
            source, target = (records.integers(end, numbers) for end in ("pair_from", "pair_to"))
            values = records.floats("pair_values", numbers)
            codes, methods = records.texts("method", numbers)
            symmetric = [method.get("index") != "asymmetric" for method in methods]
            both = np.array([*symmetric, True])[codes][owners]
            matrices[first + owners, source, target] = values
            matrices[first + owners[both], target[both], source[both]] = values[both]
        return np.asarray(self._outputs_last(matrices.reshape(*self._grid.shape, size, size)))

    def _refuse_mixture(self) -> None:
        """For what would pool the rows: values of different outputs or scales do not compare."""
        outputs = self._records.texts("output", self._each).distinct
        if len(outputs) > self._n_outputs:
            raise ValueError(
                f"these rows explain different outputs, {sorted(outputs)}, whose values must not "
                f"be mixed; take each with for_output(), or explain all rows with one target="
            )
        if len(scales := self._records.texts("scale", self._each).distinct) > 1:
            raise ValueError(f"these results mix the scales {scales}; take each run by itself")


def _spaced_words(row: Row) -> np.ndarray[Any, Any]:
    """The words with the space that follows each, since shap draws a text by joining them."""
    start, end = (row._records.floats(member, row._numbers[:1]) for member in ("start", "end"))
    touches = np.append(start[1:] == end[:-1], False)
    words = [word if touches[i] else f"{word} " for i, word in enumerate(row.feature_names)]
    return np.array(words, object)


def _ragged(arrays: list[Any] | None) -> Any:
    if arrays is None:
        return None
    if len({len(array) for array in arrays}) == 1:
        return np.array(arrays)
    return np.fromiter(arrays, object, len(arrays))


def load(path: str | os.PathLike[str]) -> Explanation:
    """Reads explanations that `save` or the command wrote as JSON Lines.

    `Report.load` reads the other kinds of result.
    """
    return Explanation(Records.load(path))
