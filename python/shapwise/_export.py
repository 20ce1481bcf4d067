"""Explanations in other libraries' shapes."""

from __future__ import annotations

import itertools
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from ._explanation import Explanation

_ROW_KEYS = ("index", "output", "prediction", "base", "scale", "additive", "error")


def to_frame(lines: list[dict[str, Any]]) -> Any:
    import pandas as pd

    entries = []
    for line in lines:
        row = {k: line[k] for k in _ROW_KEYS if k in line}
        for feature in line.get("features") or [{}]:
            entry = row | {"feature" if k == "name" else k: v for k, v in feature.items()}
            kept = line.get("keep") or {}
            entries.append(entry | {f"keep.{k}" if k in entry else k: v for k, v in kept.items()})
    return pd.DataFrame(entries)


def _spaced_words(line: dict[str, Any]) -> np.ndarray[Any, Any]:
    """The words with the space that follows each, since shap draws a text by joining them."""
    features = line.get("features", [])
    words = [
        word["name"] + (" " if after is None or after.get("start") != word.get("end", -1) else "")
        for word, after in itertools.zip_longest(features, features[1:])
    ]
    return np.array(words, object)


def _ragged(arrays: list[Any] | None) -> Any:
    if arrays is None:
        return None
    if len({len(array) for array in arrays}) == 1:
        return np.array(arrays)
    return np.fromiter(arrays, object, len(arrays))


def to_shap(result: Explanation) -> Any:
    import shap

    join = _ragged if result.is_text else lambda array: array
    data = tuple(_spaced_words(row.lines[0]) for row in result) if result.is_text else result.data
    several = result.base_values.ndim == 2
    return shap.Explanation(
        join(result.values),
        base_values=result.base_values,
        data=data,
        feature_names=result.feature_names,
        output_names=result.outputs if several else None,
        lower_bounds=join(result.low),
        upper_bounds=join(result.high),
    )
