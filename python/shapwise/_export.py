"""Explanations in other libraries' shapes."""

from __future__ import annotations


from typing import TYPE_CHECKING, Any

import numpy as np

from ._cells import Cells
from ._records import Numbers, Records, Texts

if TYPE_CHECKING:
    from ._explanation import Explanation
    from ._row import Row


def _column(cells: list[Any], codes: Any) -> Any:
    """cells[codes], where -1 is a gap. Integers stay exact beside gaps and fractions."""
    import pandas as pd

    cells = [*cells, None] if len(codes) and codes.min() < 0 else cells
    kinds = set(map(type, cells))
    exact = int in kinds and len(kinds) > 1
    exact = exact and any(isinstance(cell, int) and abs(cell) > 2**53 for cell in cells)
    return pd.Series(cells, dtype=object if exact else None).take(codes).reset_index(drop=True)


def _members(codes: Any, objects: list[dict[str, Any]]) -> dict[str, Any]:
    """A column for each member of these objects."""
    cells: dict[str, list[Any]] = {}
    for code, members in enumerate(objects):
        for name, cell in members.items():
            if name not in cells:
                cells[name] = [None] * len(objects)
            cells[name][code] = cell
    return {name: _column(column, codes) for name, column in cells.items()}


def to_frame(records: Records, numbers: Numbers) -> Any:
    """Builds a column at a time. A record without features, such as a bad row's, gets one line."""
    import pandas as pd

    sizes = records.integers("n_features", numbers)
    gaps, repeats = np.cumsum(sizes)[sizes == 0], np.maximum(sizes, 1)

    def of_rows(member: str) -> Texts:
        codes, distinct = records.texts(member, numbers)
        return Texts(np.repeat(codes, repeats), distinct)

    def of_features(member: str) -> Texts:
        codes, distinct = records.texts(member, numbers)
        return Texts(np.insert(codes, gaps, -1), distinct)

    def floats(member: str) -> Any:
        joined = records.floats(member, numbers)
        return np.insert(joined, gaps, np.nan) if len(gaps) else joined

    def strings(texts: Texts) -> Any:
        return _column(texts.distinct, texts.codes)

    has = records.members
    kept = {}
    if "keep" in has:
        codes, objects = records.objects("keep", numbers)
        kept = _members(np.repeat(codes, repeats), objects)
    columns = {
        "index": np.repeat(records.integers("index", numbers), repeats),
        "output": strings(of_rows("output")),
        "prediction": np.repeat(records.floats("prediction", numbers), repeats),
        "base": np.repeat(records.floats("base", numbers), repeats),
        "scale": strings(of_rows("scale")),
        "additive": np.repeat(records.floats("additive", numbers) != 0, repeats),
        "feature": strings(of_features("names")),
    }
    for member in ("start", "end", "side"):
        if member in has:
            places = floats(member)
            columns[member] = places if np.isnan(places).any() else places.astype(np.int64)
    if "data" in has:
        columns["data"] = floats("data")
    if "labels" in has:
        columns["data"] = Cells(columns["data"], *of_features("labels")).shown()
    columns["value"] = floats("values")
    columns |= {member: floats(member) for member in ("se", "low", "high") if member in has}
    if "reversed" in has:
        columns["reversed"] = floats("reversed") == 1
    if "feature_details" in has:
        codes, objects = records.objects("feature_details", numbers)
        details = _members(np.insert(codes, gaps, -1), objects)
        columns |= {name: column for name, column in details.items() if name not in columns}
    if "error" in has:
        columns["error"] = strings(of_rows("error"))
    columns |= {f"keep.{name}" if name in columns else name: cells for name, cells in kept.items()}
    return pd.DataFrame(columns, copy=False)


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


def to_shap(result: Explanation) -> Any:
    import shap

    result._refuse_mixture()
    join = _ragged if result.is_text else lambda array: array
    data: Any = tuple(map(_spaced_words, result)) if result.is_text else None
    shown = None
    if (cells := result._cells()) is not None:  # shap places and colours by `data`
        data = cells.numbers.copy()
        for j in np.flatnonzero((cells.codes >= 0).any(axis=0)):
            data[:, j] = cells.axis(j).places
        shown = cells.shown() if cells.labels else None
    several = result.base_values.ndim == 2
    return shap.Explanation(
        join(result.values),
        base_values=result.base_values,
        data=data,
        display_data=shown,
        feature_names=result.feature_names,
        output_names=result.outputs if several else None,
        lower_bounds=join(result.low),
        upper_bounds=join(result.high),
    )
