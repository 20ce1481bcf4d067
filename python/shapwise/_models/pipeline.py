"""A scikit-learn pipeline that ends in trees, explained exactly by its source columns.

The library's rows hold the source cells, which results show, and then the transformed ones,
which the trees test. Each transformed column belongs to the player of its source.
"""

from __future__ import annotations

import dataclasses
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from .. import _native
from .._inputs import tables
from .._inputs.frames import is_frame
from .._options import listed, native_options
from .._records import Floats
from .._trees import pipeline
from .._trees._format import with_sources
from .base import Model
from .table import Labels, labelled_rows
from .trees import LiveTrees


def _saved(handle: _native.Model) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "trees")
        _native.save(handle, str(path))
        return path.read_bytes()


def _without_markers(table: Any, markers: list[str]) -> Any:
    def spellings(dtype: Any) -> list[Any]:
        return [*markers, *tables.marker_numbers(markers, dtype)]

    if is_frame(table):
        return table.mask(table.apply(lambda column: column.isin(spellings(column.dtype))))
    if tables.is_sparse(table):
        table = table.copy()
        table.data = _without_markers(table.data, markers)
        return table
    marked = np.isin(table.astype(object), np.array(spellings(table.dtype), object))
    return np.where(marked, np.nan, table)


def _source_cells(table: Any) -> tuple[Floats, Labels]:
    """The numbers, and as labels whatever is not one."""
    if tables.is_sparse(table):
        return tables.densify(table, 0.0), {}
    cells = np.full(table.shape, np.nan)
    labels: Labels = {}
    for j in range(table.shape[1]):
        column = tables.column_of(table, j)
        if tables.holds_numbers(column):
            cells[:, j] = tables.numbers_of(column, str(j))[0]
            continue
        distinct, positions = tables.distinct(column)
        numbers = [cell if isinstance(cell, int | float) else np.nan for cell in distinct]
        cells[:, j] = np.array([*numbers, np.nan])[positions]
        for row in np.flatnonzero(np.isnan(cells[:, j]) & (positions >= 0)).tolist():
            labels[row, j] = str(distinct[positions[row]])
    return cells, labels


class TreePipeline(Model):
    def __init__(self, parts: pipeline.Split, options: Mapping[str, Any]) -> None:
        self._trees = LiveTrees(parts.trees, options.get("iterations"))
        self._parts = dataclasses.replace(parts, trees=self._trees.source)
        names = parts.names or [f"x{j}" for j in range(parts.n_sources)]
        data = with_sources(_saved(self._trees.handle), names, parts.origins, parts.steps_id)
        name = options.get("model_name") or f"Pipeline({self._trees.source.name})"
        super().__init__(_native.parse(name, data, native_options({})), self._parts)
        self.facts |= {"features": names, "named_features": bool(parts.names), "categories": {}}

    def rows(self, inputs: Any, options: Mapping[str, Any]) -> _native.Rows:
        given = tables.as_table(inputs)
        table = self._select(given)
        if table.shape[0] == 0:  # which scikit-learn refuses to transform
            return _native.cell_rows(np.empty((0, table.shape[1] + len(self._parts.origins))))
        if markers := listed(options.get("missing")):
            table = _without_markers(table, [str(marker) for marker in markers])
        transformed = tables.as_table(self._parts.transform(table.copy()))
        self._trees.check(transformed, {})

        cells, labels = _source_cells(table)
        tested, notes = self._trees.cells(transformed, [])
        for (row, j), note in notes.items():
            if isinstance(note, ValueError):
                labels[row, cells.shape[1] + j] = note
        return labelled_rows(np.hstack([cells, tested]), labels, given, options)

    def _select(self, table: Any) -> Any:
        """The source columns, as the pipeline was fitted on them."""
        names, count = self._parts.names, self._parts.n_sources
        if names and is_frame(table):
            present = [str(name) for name in table.columns]
            for name in names:
                if present.count(name) != 1:
                    fault = "lack" if name not in present else "repeat"
                    raise ValueError(f"the rows {fault} the column {name!r}; give it once")
            return table.iloc[:, [present.index(name) for name in names]]
        if table.shape[1] != count:
            raise ValueError(
                f"the pipeline takes {count} columns, but the rows have {table.shape[1]}; give "
                "them as for fitting"
            )
        if names and not tables.is_sparse(table):
            import pandas as pd

            return pd.DataFrame(table, columns=names).infer_objects()
        return table


def open_pipeline(model: Any, options: Mapping[str, Any]) -> TreePipeline | None:
    """None unless `model` is a pipeline of column-wise steps that ends in trees."""
    parts = model if isinstance(model, pipeline.Split) else pipeline.split(model)
    return TreePipeline(parts, options) if parts else None
