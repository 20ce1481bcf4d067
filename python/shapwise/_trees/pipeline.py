"""A scikit-learn pipeline of column-wise steps that ends in trees or a linear model.

Each transformed column then depends on one source column alone. So hiding a source column is
hiding its group of transformed columns, and the model's exact values by group are the pipeline's.
"""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import wrappers
from .wrappers import NotExact, is_a, steps_of

# For each column at some stage, the source column that it comes from.
Origins = list[int]


@dataclass(frozen=True)
class Branch:
    """Steps, and the model that they lead to. It shares them with the pipeline."""

    steps: tuple[Any, ...]
    last: Any
    origins: Origins
    """For each of that model's columns."""

    def transform(self, rows: Any) -> Any:
        """What the model gets: an array, a data frame or sparse rows."""
        for step in self.steps:
            rows = step.transform(rows)
        return rows


@dataclass(frozen=True)
class Split:
    """A fitted pipeline, taken apart."""

    branches: list[Branch]
    """Several, if each class or target has its own steps."""
    names: list[str] | None
    """The source columns', if it was fitted on a data frame."""
    n_sources: int
    steps_id: str
    """Taken once, so that it stays the same in a pickle."""


class _MixesColumns(NotExact):
    """A step mixes columns, or may for all we know."""

    def __init__(self, step: Any) -> None:
        super().__init__(f"its step {type(step).__name__} may mix columns")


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
    raise _MixesColumns(step)


def _side_by_side(step: Any, origins: Origins) -> Origins:
    result: Origins = []
    for name, part, _ in step.transformers_:
        span = step.output_indices_[name]
        width = span.stop - span.start
        inputs = _pick(origins, step._transformer_to_input_indices[name])
        if len(set(inputs)) == 1:  # whatever it does, such as counting words, it has one source
            result += inputs[:1] * width
        elif width > 0:
            result += trace(steps_of(part), inputs)
    return result


def _union(step: Any, origins: Origins) -> Origins:
    parts = [
        part for _, part in step.transformer_list if not (isinstance(part, str) and part == "drop")
    ]
    return [origin for part in parts for origin in trace(steps_of(part), origins)]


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


def trace(steps: Sequence[Any], origins: Origins) -> Origins:
    """From the origins of the columns before the steps to those after them."""
    for step in steps:
        rule = next((rule for name, rule in _RULES.items() if is_a(step, name)), None)
        if rule is None:
            raise _MixesColumns(step)
        origins = rule(step, origins)
    return origins


def _inputs_of(step: Any, origins: Origins) -> Origins:
    """What a step that mixes columns may read."""
    if not is_a(step, "ColumnTransformer"):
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
    steps = steps_of(wrappers.innermost(model))
    sources = list(range(getattr(steps[0], "n_features_in_", 0))) if len(steps) > 1 else []
    origins = sources
    for step in steps[:-1] if sources else ():
        try:
            origins = trace([step], origins)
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


def split(model: Any) -> Split:
    """Raises NotExact unless `model` has known column-wise steps that lead to sums."""
    from sklearn.utils.validation import check_is_fitted

    found = list(wrappers.branches(model))
    first = (*found[0][0], found[0][1])[0]
    n_sources, branches = getattr(first, "n_features_in_", 0), []
    for steps, last in found:
        wrappers.require_sum(last)
        check_is_fitted(last)
        origins = trace(steps, list(range(n_sources))) if n_sources else []
        if not origins or len(origins) != getattr(last, "n_features_in_", len(origins)):
            raise NotExact
        branches.append(Branch(steps, last, origins))
    known = getattr(first, "feature_names_in_", None)
    names = None if known is None else [str(name) for name in known]
    steps_id = _fingerprint([step for branch in branches for step in branch.steps])
    return Split(branches, names, n_sources, steps_id)
