"""A scikit-learn pipeline of column-wise steps that ends in trees.

Each transformed column then depends on one source column alone. So hiding a source column is
hiding its group of transformed columns, and the trees' exact values by group are the pipeline's.
"""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import is_trees
from ._common import is_stock

# For each column at some stage, the source column that it comes from.
Origins = list[int]


@dataclass(frozen=True)
class Split:
    """A fitted pipeline, taken apart. It shares the pipeline's steps, and pickles as they do."""

    steps: tuple[Any, ...]
    trees: Any
    """The last step, which `convert` takes."""
    names: list[str] | None
    """The source columns', if it was fitted on a data frame."""
    n_sources: int
    origins: Origins
    """For each of the trees' columns."""
    steps_id: str
    """Taken once, so that it stays the same in a pickle."""

    def transform(self, rows: Any) -> Any:
        """What the pipeline gives its trees: an array, a data frame or sparse rows."""
        for step in self.steps:
            rows = step.transform(rows)
        return rows


class _MixesColumns(Exception):
    """A step mixes columns, or may for all we know."""


def _is(step: Any, *classes: str) -> bool:
    return is_stock(step, "sklearn", classes)


def _steps(step: Any) -> list[Any]:
    """A pipeline's steps, with nested ones spread out and idle ones left out."""
    if step is None or (isinstance(step, str) and step == "passthrough"):
        return []
    if _is(step, "Pipeline"):
        return [inner for _, outer in step.steps for inner in _steps(outer)]
    return [step]


def _pick(origins: Origins, columns: Any) -> Origins:
    return [origins[column] for column in columns]


def _repeat(origins: Origins, counts: Any) -> Origins:
    return [int(origin) for origin in np.repeat(origins, counts)]


def _evenly(step: Any, origins: Origins) -> Origins:
    return _repeat(origins, len(step.get_feature_names_out()) // len(origins))


def _binned(step: Any, origins: Origins) -> Origins:
    return origins if step.encode == "ordinal" else _repeat(origins, step.n_bins_)


def _imputed(step: Any, origins: Origins) -> Origins:
    """A column that was always missing has no statistic, and is dropped."""
    kept = [
        origin
        for origin, statistic in zip(origins, step.statistics_, strict=True)
        if step.keep_empty_features or statistic == statistic
    ]
    return kept + (_pick(origins, step.indicator_.features_) if step.add_indicator else [])


def _function(step: Any, origins: Origins) -> Origins:
    is_elementwise = isinstance(step.func, np.ufunc) and step.func.signature is None
    if step.func is None or (is_elementwise and not step.kw_args):
        return origins
    raise _MixesColumns


def _side_by_side(step: Any, origins: Origins) -> Origins:
    result: Origins = []
    for name, part, _ in step.transformers_:
        span = step.output_indices_[name]
        width = span.stop - span.start
        inputs = _pick(origins, step._transformer_to_input_indices[name])
        if len(set(inputs)) == 1:  # whatever it does, such as counting words, it has one source
            result += inputs[:1] * width
        elif width > 0:
            result += _trace(_steps(part), inputs)
    return result


def _union(step: Any, origins: Origins) -> Origins:
    parts = [
        part for _, part in step.transformer_list if not (isinstance(part, str) and part == "drop")
    ]
    return [origin for part in parts for origin in _trace(_steps(part), origins)]


_ONE_TO_ONE = (
    "Binarizer",
    "MaxAbsScaler",
    "MinMaxScaler",
    "OrdinalEncoder",
    "PowerTransformer",
    "QuantileTransformer",
    "RobustScaler",
    "StandardScaler",
)

_RULES: dict[str, Callable[[Any, Origins], Origins]] = {
    **dict.fromkeys(_ONE_TO_ONE, lambda step, origins: origins),
    "ColumnTransformer": _side_by_side,
    "FeatureUnion": _union,
    "FunctionTransformer": _function,
    "KBinsDiscretizer": _binned,
    "MissingIndicator": lambda step, origins: _pick(origins, step.features_),
    "OneHotEncoder": lambda step, origins: _repeat(origins, step._n_features_outs),
    "SelectorMixin": lambda step, origins: _pick(origins, step.get_support(indices=True)),
    "SimpleImputer": _imputed,
    "SplineTransformer": _evenly,
    "TargetEncoder": _evenly,
}


def _trace(steps: Sequence[Any], origins: Origins) -> Origins:
    for step in steps:
        rule = next((rule for name, rule in _RULES.items() if _is(step, name)), None)
        if rule is None:
            raise _MixesColumns
        origins = rule(step, origins)
    return origins


def _inputs_of(step: Any, origins: Origins) -> Origins:
    """What a step that mixes columns may read."""
    if not _is(step, "ColumnTransformer"):
        return origins
    spans = step.output_indices_
    return [
        origins[column]
        for name, columns in step._transformer_to_input_indices.items()
        if spans[name].stop > spans[name].start
        for column in columns
    ]


def unread(model: Any) -> list[int]:
    """The source columns that a fitted pipeline surely drops, whatever it ends in."""
    if _is(model, "BaseSearchCV"):
        return unread(getattr(model, "best_estimator_", None))
    steps = _steps(model) if _is(model, "Pipeline") else []
    sources = list(range(getattr(steps[0], "n_features_in_", 0))) if steps else []
    origins = sources
    for step in steps[:-1] if sources else ():
        try:
            origins = _trace([step], origins)
        except _MixesColumns:
            origins = _inputs_of(step, origins)
            break
    return sorted(set(sources) - set(origins))


def _pieces(value: Any, outer: tuple[int, ...]) -> Iterator[str]:
    """`outer` has the objects that hold this one, which ends a cycle."""
    yield type(value).__name__
    if value is None or isinstance(value, str | bytes | int | float | slice | range):
        yield str(value)
    elif hasattr(value, "__name__"):  # a function or a class
        yield str(value.__name__)
    elif isinstance(value, set | frozenset):
        yield from sorted(map(_fingerprint, value))
    elif hasattr(value, "tolist"):
        yield from _pieces(np.asarray(value).tolist(), outer)
    elif isinstance(value, list | tuple) and id(value) not in outer:
        yield str(len(value))
        for item in value:
            yield from _pieces(item, (*outer, id(value)))
    elif id(value) not in outer:
        members = value if isinstance(value, Mapping) else getattr(value, "__dict__", {})
        if hasattr(value, "get_params"):  # an estimator's private members are caches and addresses
            members = {name: item for name, item in members.items() if not name.startswith("_")}
        for name in sorted(members, key=str):
            yield from _pieces([name, members[name]], (*outer, id(value)))


def _fingerprint(value: Any) -> str:
    """Unlike a pickle's hash, it depends on content alone. Of a function it covers the name."""
    return hashlib.sha256("\0".join(_pieces(value, ())).encode(errors="replace")).hexdigest()


def split(model: Any) -> Split | None:
    """None unless `model` is a pipeline of known column-wise steps that ends in trees."""
    steps = _steps(model) if _is(model, "Pipeline") else []
    if not steps or not is_trees(steps[-1]):
        return None

    from sklearn.utils.validation import check_is_fitted

    check_is_fitted(steps[-1])
    n_sources = getattr(steps[0], "n_features_in_", 0)
    try:
        origins = _trace(steps[:-1], list(range(n_sources))) if n_sources else []
    except _MixesColumns:
        return None
    if len(origins) != steps[-1].n_features_in_:
        return None

    known = getattr(steps[0], "feature_names_in_", None)
    names = None if known is None else [str(name) for name in known]
    return Split(tuple(steps[:-1]), steps[-1], names, n_sources, origins, _fingerprint(steps[:-1]))
