"""A pipeline's column-wise steps as a recipe, which a saved model follows without scikit-learn.

Each transformed column becomes an expression of its source's cell, in the few operations of
src/trees/forest/recipe.c. An expression repeats its step's arithmetic, rounding included.
"""

from __future__ import annotations

import math
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from numbers import Real
from typing import Any

import numpy as np

from .. import _tables as tables
from . import pipeline
from ._common import label_of
from ._format import Saved
from .wrappers import is_a, steps_of

# In the order of their numbers in a file.
_EXACT = ("float32", "absolute", "floor", "ceil", "trunc", "rint", "sqrt")
_ROUGH: tuple[str, ...] = ("cbrt", "exp", "expm1", "log", "log1p", "log2", "log10")
_ROUGH += ("sin", "cos", "arctan", "tanh", "arcsinh", "normal")
_GENERAL = ("add", "multiply", "divide", "remainder", "clip", "replace", "require", "look up")
_KINDS = (*_GENERAL, "interpolate", "spline", *_EXACT, *_ROUGH)

_NAN, _INF, _HUGE = math.nan, math.inf, sys.float_info.max
_NUMPY_NUMBERS = {str(np.dtype(code)) for code in "?bBhHiIqQefd"}
_MOST_DEGREE = 15
_PROBES_AT_ONCE = 512


class _Refused(Exception):
    """Why a step cannot be stored."""


@dataclass(eq=False)
class _Source:
    """A column of the user's rows. Its cells are numbers, or the codes of `labels`."""

    position: int
    labels: dict[str, int] = field(default_factory=dict)
    is_number: bool = False


@dataclass(frozen=True, eq=False)
class _Operation:
    kind: str
    input: _Operation | _Source
    other: _Operation | _Source
    numbers: Sequence[float]


@dataclass(frozen=True)
class _Column:
    """A column at some stage. The form in which scikit-learn holds it decides its rounding."""

    source: _Source
    value: _Operation | _Source
    dtype: Any
    sparse: bool = False
    is_raw: bool = True  # it holds its source's cells still, though maybe imputed

    def then(self, kind: str, *numbers: float, other: _Column | None = None) -> _Column:
        """In float64, whatever the column's type."""
        if self.dtype == np.float32 and kind in _ROUGH:
            raise _Refused("in float32 its rounding depends on the processor; use float64 columns")
        return replace(self, value=_Operation(kind, self.value, (other or self).value, numbers))

    def rounded(self) -> _Column:
        return self.then("float32") if self.dtype == np.float32 else self

    def step(self, kind: str, *numbers: float) -> _Column:
        """As NumPy does it in place."""
        return self.then(kind, *numbers).rounded()

    def key(self, cell: Any) -> float:
        """What stands for a cell here."""
        if cell is not None and tables.is_missing(cell):
            return _NAN
        if isinstance(cell, Real | np.bool_):
            if abs(float(cell)) >= 2**53 and isinstance(cell, int | np.integer):
                raise _Refused("one of its categories is an integer beyond 2^53")
            self.as_numbers()
            return float(cell)
        if isinstance(cell, np.datetime64 | np.timedelta64):
            raise _Refused("its categories are times; make them strings")
        return self.code(label_of(cell))

    def code(self, label: str) -> float:
        if self.source.is_number or not self.is_raw:
            raise _Refused("it reads labels in a column that is also read as numbers")
        return self.source.labels.setdefault(label, len(self.source.labels))

    def as_numbers(self) -> _Column:
        if self.is_raw and self.source.labels:
            raise _Refused("it reads numbers in a column that is also read as labels")
        self.source.is_number |= self.is_raw
        return replace(self, is_raw=False)

    def as_floats(self) -> _Column:
        return replace(self.as_numbers(), dtype=np.float32 if self.dtype == np.float32 else float)

    def required(self, missing: bool = False) -> _Column:
        """Refuses an infinite cell, and a missing one unless that is allowed."""
        return self.then("require", -_HUGE, _HUGE, missing)

    def looked_up(self, table: dict[float, float], missing: float, other: float) -> _Column:
        keys = sorted(table)
        found = self.then("look up", missing, other, *keys, *map(table.__getitem__, keys))
        return replace(found, is_raw=False)

    def binned(self, edges: Sequence[float], values: Sequence[float]) -> _Column:
        """values[i], where i edges are at most the cell."""
        return self.then("spline", 0, -_HUGE, *edges, _HUGE, *values)


_Columns = list[_Column]
_Rule = Callable[[Any, _Column, int], _Columns]  # from a step's column j to what it makes of it


def _scaled(column: _Column, centres: Any, scales: Any, j: int, cast: Any = float) -> _Column:
    column = column.as_floats()
    if centres is not None:
        column = column.step("add", -float(cast(centres[j])))
    if scales is not None and column.sparse:
        return column.step("multiply", 1 / scales[j])
    return column if scales is None else column.step("divide", cast(scales[j]))


def _standard(step: Any, column: _Column, j: int) -> _Columns:
    cast = np.dtype(column.as_floats().dtype).type
    return [_scaled(column, step.mean_ if step.with_mean else None, step.scale_, j, cast)]


def _min_max(step: Any, column: _Column, j: int) -> _Columns:
    column = column.as_floats().step("multiply", step.scale_[j]).step("add", step.min_[j])
    return [column.step("clip", *step.feature_range) if step.clip else column]


def _max_abs(step: Any, column: _Column, j: int) -> _Columns:
    column = _scaled(column, None, step.scale_, j)
    return [column.then("clip", -1, 1) if step.clip else column]


def _binarized(step: Any, column: _Column, j: int) -> _Columns:
    threshold = np.result_type(column.as_floats().dtype, step.threshold).type(step.threshold)
    return [column.as_numbers().required().binned([math.nextafter(threshold, _INF)], [0, 1])]


def _box_cox(logarithm: _Column, power: float) -> _Column:
    if abs(power) < sys.float_info.epsilon:
        return logarithm
    return logarithm.then("multiply", power).then("expm1").then("divide", power)


def _powered(step: Any, column: _Column, j: int) -> _Columns:
    column, power = column.as_floats(), step.lambdas_[j]
    if step.method == "box-cox":
        column = _box_cox(column.then("require", math.ulp(0), _HUGE, True).then("log"), power)
    else:  # each side of Yeo-Johnson is 0 on the other
        above = _box_cox(column.then("clip", 0, _INF).then("log1p"), power)
        below = _box_cox(column.then("multiply", -1).then("clip", 0, _INF).then("log1p"), 2 - power)
        column = above.then("add", other=below.then("multiply", -1))
    return _standard(step._scaler, column, j) if step.standardize else [column]


def _ranked(step: Any, column: _Column, j: int) -> _Columns:
    """The mean of the interpolations from both ends, which differ where quantiles are equal."""
    from scipy.stats import norm

    if column.sparse:
        raise _Refused("it leaves out the zeros of sparse rows; give it dense ones")
    column, margin = column.as_floats().required(missing=True), 1e-7
    xs, ys = step.quantiles_[:, j], step.references_
    rising = column.then("interpolate", *xs, *ys)
    falling = column.then("multiply", -1).then("interpolate", *-xs[::-1], *-ys[::-1])
    share = rising.then("add", other=falling.then("multiply", -1)).step("multiply", 0.5)

    # At either end it is 0 or 1 outright.
    is_normal = step.output_distribution == "normal"
    low = xs[0] + margin if is_normal else xs[0]
    high = math.nextafter(xs[-1] - margin, _INF) if is_normal else xs[-1]
    low = math.nextafter(low, _INF) if low == xs[0] else low
    share = share.then("add", other=column.binned([high], [0, 1])).then("clip", 0, 1)
    share = share.then("multiply", other=column.binned([low], [0, 1]))
    if not is_normal:
        return [share]
    least = margin - np.spacing(1)
    return [share.then("normal").then("clip", *norm.ppf([least, 1 - least]))]


def _discretised(step: Any, column: _Column, j: int) -> _Columns:
    column = column.as_floats().required()
    column = replace(column, dtype=step.dtype or column.dtype, sparse=step.encode == "onehot")
    number = column.rounded().binned(step.bin_edges_[j][1:-1], range(step.n_bins_[j]))
    if step.encode == "ordinal":
        return [number]
    return [number.looked_up({own: 1}, 0, 0) for own in range(step.n_bins_[j])]


def _splines(step: Any, column: _Column, j: int) -> _Columns:
    curve, how = step.bsplines_[j], step.extrapolation
    low, high = curve.t[curve.k], curve.t[-curve.k - 1]
    if not (0 < curve.k <= _MOST_DEGREE and low < high) or (how == "linear" and curve.k == 1):
        raise _Refused("its degree is too low or too high, or a column is constant")
    cell = x = column.as_floats().required(missing=step.handle_missing == "zeros")
    if how == "error":
        x = x.then("require", low, high, True)
    elif how == "periodic":
        x = x.then("add", -low).then("remainder", high - low).then("add", low)
    elif how != "continue":
        x = x.then("clip", low, high)
    ends = {low: cell.then("clip", -_INF, low), high: cell.then("clip", high, _INF)}
    made = []
    for i in range(curve.c.shape[1] - (not step.include_bias)):
        own = x.then("spline", curve.k, *curve.t, *curve.c[:, i])
        for end, beyond in ends.items() if how == "linear" else ():
            own = own.then("add", other=beyond.then("add", -end).then("multiply", curve(end, 1)[i]))
        made.append(replace(own.step("replace", _NAN, 0), sparse=step.sparse_output))
    return made


def _applied(step: Any, column: _Column, j: int) -> _Columns:
    if step.func is None:
        return [column]
    name = step.func.__name__ if isinstance(step.func, np.ufunc) and not step.kw_args else None
    if name == "square":
        column = column.as_numbers()
        return [column.then("multiply", other=column).rounded()]
    if name == "negative":
        return [column.as_numbers().then("multiply", -1)]
    if name not in _KINDS[len(_GENERAL) :] or step.func is not getattr(np, name, None):
        raise _Refused(
            f"its function {getattr(step.func, '__name__', '')} is no ufunc that we know"
        )
    narrow = np.dtype(column.dtype).kind in "biu" and np.dtype(column.dtype).itemsize < 4
    if narrow or column.dtype == np.float16:
        raise _Refused(f"NumPy rounds its results for {column.dtype}; use float64 columns")
    return [column.as_floats().step(name)]


def _flag(column: _Column, marker: Any) -> _Column:
    key = column.key(marker)
    flag = column.looked_up({} if math.isnan(key) else {key: 1}, math.isnan(key), 0)
    return replace(flag, dtype=bool)


def _imputed(step: Any, columns: _Columns) -> _Columns:
    made = []
    for column, fill in zip(columns, step.statistics_, strict=True):
        if step.keep_empty_features or fill == fill:
            column = column.as_floats() if step.strategy in ("mean", "median") else column
            fill = np.array([fill], step.statistics_.dtype).astype(step._fill_dtype)[0]
            made.append(column.step("replace", column.key(step.missing_values), column.key(fill)))
    return _together(made + _flagged(step.indicator_, columns) if step.add_indicator else made)


def _flagged(step: Any, columns: _Columns) -> _Columns:
    return [_flag(columns[j], step.missing_values) for j in step.features_]


def _encodings(step: Any, j: int, cells: list[Any]) -> Iterator[Any]:
    """What an encoder makes of these cells in its column j. It raises if it refuses one."""
    origins = pipeline.trace([step], list(range(step.n_features_in_)))
    own = [at for at, origin in enumerate(origins) if origin == j]
    ordinary = np.array([known[0] for known in step.categories_], object)
    for first in range(0, len(cells), _PROBES_AT_ONCE):
        some = cells[first : first + _PROBES_AT_ONCE]
        rows = np.tile(ordinary, (len(some), 1))
        rows[:, j] = some
        with warnings.catch_warnings(action="ignore"):
            encoded = tables.column_of(tables.as_table(step.transform(rows)), own)
        yield from np.asarray(tables.plain(encoded), float)


def _encoded(step: Any, column: _Column, j: int) -> _Columns:
    """Any encoder is a table, which it fills in itself: unknown and rare categories included."""
    categories = list(step.categories_[j])
    if step.categories_[j].dtype == np.float32:
        column = column.then("float32")
    keys = [column.key(category) for category in categories]
    if len(set(keys)) < len(keys):
        raise _Refused("two of its categories are spelled alike, or both mean a missing cell")
    known = {key: cell for key, cell in zip(keys, categories, strict=True) if not math.isnan(key)}
    gap = next((cell for key, cell in zip(keys, categories, strict=True) if math.isnan(key)), _NAN)
    novel = "\0" if column.source.labels and column.is_raw else -_HUGE

    results = list(_sparsely(_encodings(step, j, list(known.values()))))
    places = []  # of a missing cell's results, and of an unknown one's
    for cell in (gap, novel):
        try:
            results += _sparsely(_encodings(step, j, [cell]))
            places.append(len(results) - 1.0)
        except ValueError:
            places.append(_NAN)
    place = column.looked_up({key: at for at, key in enumerate(known)}, *places).required()

    width = pipeline.trace([step], list(range(step.n_features_in_))).count(j)
    by_output: list[dict[float, float]] = [{} for _ in range(width)]
    for at, result in enumerate(results):
        for output, number in result.items():
            by_output[output][at] = number
    dtype, sparse = getattr(step, "dtype", float), getattr(step, "sparse_output", False)
    return [replace(place.looked_up(one, 0, 0), dtype=dtype, sparse=sparse) for one in by_output]


def _sparsely(rows: Iterator[Any]) -> Iterator[dict[int, float]]:
    return ({int(at): row[at] for at in np.flatnonzero(row)} for row in rows)


def _together(columns: _Columns) -> _Columns:
    """As one array holds them."""
    if not columns:
        return []
    dtype = np.result_type(*{np.dtype(column.dtype) for column in columns})
    sparse = any(column.sparse for column in columns)
    return [replace(column, dtype=dtype, sparse=sparse) for column in columns]


def _stacked(step: Any, parts: list[tuple[str, _Columns]]) -> _Columns:
    from sklearn.utils._set_output import _get_output_config

    weights = step.transformer_weights or {}
    made = [
        column.as_floats().step("multiply", np.result_type(column.dtype, 1.0).type(weights[name]))
        if name in weights
        else column
        for name, columns in parts
        for column in columns
    ]
    return _together(made) if _get_output_config("transform", step)["dense"] == "default" else made


def _side_by_side(step: Any, columns: _Columns) -> _Columns:
    inputs, spans = step._transformer_to_input_indices, step.output_indices_
    parts = [
        (name, _follow(steps_of(part), [columns[j] for j in inputs[name]]))
        for name, part, _ in step.transformers_
        if spans[name].stop > spans[name].start
    ]
    return [replace(column, sparse=step.sparse_output_) for column in _stacked(step, parts)]


def _union(step: Any, columns: _Columns) -> _Columns:
    kept = [(name, part) for name, part in step.transformer_list if part != "drop"]
    return _stacked(step, [(name, _follow(steps_of(part), columns)) for name, part in kept])


def _each(rule: _Rule, as_array: bool = True) -> Callable[[Any, _Columns], _Columns]:
    def follow(step: Any, columns: _Columns) -> _Columns:
        given = _together(columns) if as_array else columns
        return [made for j, column in enumerate(given) for made in rule(step, column, j)]

    return follow


_RULES: dict[str, Callable[[Any, _Columns], _Columns]] = {
    "Binarizer": _each(_binarized),
    "ColumnTransformer": _side_by_side,
    "FeatureUnion": _union,
    "FunctionTransformer": _each(_applied, as_array=False),
    "KBinsDiscretizer": _each(_discretised),
    "MaxAbsScaler": _each(_max_abs),
    "MinMaxScaler": _each(_min_max),
    "MissingIndicator": _flagged,
    "OneHotEncoder": _each(_encoded, as_array=False),
    "OrdinalEncoder": _each(_encoded, as_array=False),
    "PowerTransformer": _each(_powered),
    "QuantileTransformer": _each(_ranked),
    "RobustScaler": _each(lambda step, column, j: [_scaled(column, step.center_, step.scale_, j)]),
    "SelectorMixin": lambda step, columns: list(compress(_together(columns), step.get_support())),
    "SimpleImputer": lambda step, columns: _imputed(step, _together(columns)),
    "SplineTransformer": _each(_splines),
    "StandardScaler": _each(_standard),
    "TargetEncoder": _each(_encoded, as_array=False),
}


def _follow(steps: Sequence[Any], columns: _Columns) -> _Columns:
    for step in steps:
        rule = next((rule for name, rule in _RULES.items() if is_a(step, name)), None)
        try:
            if rule is None:
                raise _Refused("shapwise does not know its arithmetic")
            columns = rule(step, columns)
        except _Refused as refusal:
            raise TypeError(
                f"the step {type(step).__name__} cannot be stored: {refusal}. Explain the live "
                "pipeline, or apply the step to the file first"
            ) from None
    return columns


def _as_read(column: _Column, facts: dict[str, Any], absent: str) -> _Column:
    """The cell that the last model reads, of which `facts` describes the column."""
    if labels := facts.get("labels"):
        codes: dict[float, float] = {column.code(label): own for own, label in enumerate(labels)}
        return column.looked_up(
            codes, _NAN, _NAN if facts.get("unseen") is None else facts["unseen"]
        )
    column = column.as_numbers()
    return column.then("replace", 0, _NAN) if column.sparse and absent == "missing" else column


def _tensors(sources: Sequence[_Source], results: _Columns) -> dict[str, Any]:
    """Lists the operations that the results need, each once."""
    slots: dict[_Operation | _Source, int] = {source: j for j, source in enumerate(sources)}
    operations: list[int] = []
    numbers: list[float] = []

    def slot_of(value: _Operation | _Source) -> int:
        if isinstance(value, _Operation) and value not in slots:
            inputs = slot_of(value.input), slot_of(value.other)
            operations.extend((_KINDS.index(value.kind), *inputs, len(value.numbers)))
            numbers.extend(value.numbers)
            slots[value] = len(slots)
        return slots[value]

    return {
        "recipe_results": np.array([slot_of(column.value) for column in results]),
        "recipe_operations": np.array(operations, int),
        "recipe_numbers": np.array(numbers, float),
    }


def _as_given(source: _Source, table: Any) -> _Column:
    """scikit-learn widens pandas' own number types to float64."""
    if table is None:
        return _Column(source, source, float)
    sparse = tables.is_sparse(table)
    cells = table if sparse else tables.column_of(table, source.position)
    dtype = cells[:0].to_numpy().dtype if tables.is_wrapped(cells) else cells.dtype
    column = _Column(source, source, dtype if str(dtype) in _NUMPY_NUMBERS else object, sparse)
    is_single = str(dtype).lower() in ("float32", "float[pyarrow]")
    return column.then("float32") if is_single else column


def with_recipe(saved: Saved, parts: pipeline.Split, table: Any) -> Saved:
    """Adds its steps to a live pipeline's model, and drops the named columns that they drop.

    `table` shows the source columns' types. Without it, numbers are float64, as in a CSV file.
    """
    sources = [_Source(j) for j in range(parts.n_sources)]
    cells = [_as_given(source, table) for source in sources]
    made = [column for branch in parts.branches for column in _follow(branch.steps, cells)]
    named, derived = (
        saved.description["columns"][: len(cells)],
        saved.description["columns"][len(cells) :],
    )
    try:
        results = [
            _as_read(column, facts, saved.description["sparse_absent"])
            for column, facts in zip(made, derived, strict=True)
        ]
    except _Refused as refusal:
        raise TypeError(f"the pipeline's last step cannot be stored: {refusal}") from None

    read = {column.source for column in results}
    sources = [source for source in sources if source in read or parts.names is None]
    places = {source: j for j, source in enumerate(sources)}
    columns = [
        named[source.position]
        | ({"labels": list(source.labels), "unseen": len(source.labels)} if source.labels else {})
        for source in sources
    ]
    columns += [
        {key: fact for key, fact in facts.items() if key not in ("labels", "unseen")}
        | {"source": places[column.source]}
        for column, facts in zip(results, derived, strict=True)
    ]
    dropped = len(cells) - len(sources)
    saved = saved.moved(np.maximum(np.arange(len(cells) + len(made)) - dropped, 0), columns)
    return saved.changed({"sparse_absent": "zero", "steps": None}, **_tensors(sources, results))
