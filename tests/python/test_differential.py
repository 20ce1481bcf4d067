"""Random models and tables, on which every prediction must be the model's own library's.

Each seed draws one case, and takes it live and through each file, in Python and by the command.
pytest runs a few seeds. A long run needs only the libraries, and goes on where its log ends:

    python tests/python/test_differential.py --minutes 30 --log build/differential.jsonl
    python tests/python/test_differential.py --seeds 1234:1235
"""

import argparse
import collections
import json
import re
import subprocess
import sys
import tempfile
import time
import warnings
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import lightgbm as lgb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import sklearn
import xgboost as xgb
from sklearn import (
    compose,
    ensemble,
    frozen,
    impute,
    linear_model,
    model_selection,
    multiclass,
    multioutput,
    pipeline,
    preprocessing,
    tree,
)

import shapwise

COMMAND = Path(__file__).parents[2] / "build" / "shapwise"
N_TRAINING, N_NEW = 160, 40

# What may be refused, and where. Anything else that is not the library's prediction is a fault.
LABELS_IN_DOUBT = "LightGBM does not record whether the labels"
READ_OTHERWISE = "its library reads a cell of the row in another way"
GARBLED_LABELS = "before 3.4, XGBoost garbles labels"
NOT_STORED = "cannot be stored: (in float32|its categories are times|.* a column is constant)"


def release(library):
    return tuple(map(int, library.__version__.split(".")[:2]))


class Dice:
    def __init__(self, *seed):
        self.random = np.random.default_rng(seed)

    def pick(self, *choices):
        return choices[self.random.integers(len(choices))]

    def chance(self, probability):
        return self.random.random() < probability

    def shuffled(self, items):
        return [items[i] for i in self.random.permutation(len(items))]


# Tables. A column's maker turns levels from 0 to 3, some of them gaps, into cells.

WORDS = [
    ["own", "rent", "other", "free"],
    ["Zürich", "Genève", "Bern", "Łódź"],
    ["東京", "大阪", "서울", "🙂"],
    ["a", "A", "b b", "b,b"],
    ["None", "NA", 'say "no"', "null"],
    ["1", "2", "3+", "01"],
]
OTHER_LABELS = [
    [12, 24, 36, 48],
    [1, 2, 3, 4],
    [0, 1, 2, 3],
    [-1, 70, 5, 2**40],
    [0.5, 1.0, 2.25, 0.1],
]
NAMES = ["age", "net pay", "größe", "年齢", "x.1", "Rate", "debt ", " term", "n_kids", "2020"]


def with_gaps(cells, gaps, dtype, gap=None):
    return pd.Series([gap if g else cell for cell, g in zip(cells, gaps, strict=True)], dtype=dtype)


def real_column(dice, levels, gaps):
    cells = (levels + dice.random.normal(size=len(levels)) - 1) * dice.pick(1, 1, 1e-4, 1e9)
    cells[dice.random.random(len(cells)) < 0.1] = 0
    dtype = dice.pick("float64", "float64", "float32", "Float64", "Float32", "double[pyarrow]")
    return with_gaps(cells.astype("float32" if "32" in dtype else float), gaps, dtype)


def whole_column(dice, levels, gaps):
    dtype = dice.pick("int64", "int8", "uint8", "int32", "Int64", "UInt8", "int64[pyarrow]")
    cells = levels + (dice.pick(0, 0, 2**24, 1_700_000_000) if "64" in dtype else 0)
    return with_gaps(cells, gaps & (dtype[0] in "IU" or "arrow" in dtype), dtype)


def flag_column(dice, levels, gaps):
    dtype = dice.pick("bool", "boolean", "bool[pyarrow]", "int64")
    return with_gaps(levels > 1, gaps & (dtype not in ("bool", "int64")), dtype)


def constant_column(dice, levels, gaps):
    return pd.Series(np.full(len(levels), dice.pick(0.0, 3.0)))


def categories(dice, labels, levels, gaps):
    used = dice.pick(len(labels), len(labels), max(len(labels) - 1, 2))
    codes = np.where(gaps, -1, levels % used)
    return pd.Series(pd.Categorical.from_codes(codes, labels, ordered=dice.chance(0.3)))


def category_column(dice, levels, gaps):
    labels = dice.pick(*WORDS, *OTHER_LABELS, [False, True], [b"Basel", b"Bern", b"Chur"])
    return categories(dice, dice.shuffled(labels) if dice.chance(0.5) else labels, levels, gaps)


def interval_column(dice, levels, gaps):
    return categories(dice, pd.IntervalIndex.from_breaks([0, 18, 30.5, 50, 99]), levels, gaps)


def text_column(dice, levels, gaps):
    cells = np.array(dice.pick(*WORDS), object)[levels]
    dtype = dice.pick(object, object, "str", "string", "string[pyarrow]")
    if dtype == "str" and release(pd) < (3, 0):
        dtype = object
    return with_gaps(cells, gaps, dtype, dice.pick(None, np.nan))


def date_column(dice, levels, gaps):
    days = pd.date_range("2024-02-28", periods=4, tz=dice.pick(None, "Asia/Kolkata"))
    return pd.Series(days[levels]).mask(gaps)


NUMBERS = [real_column, real_column, whole_column, flag_column, constant_column]
CATEGORIES = [category_column] * 4
OTHERS = [text_column, text_column, text_column, interval_column, date_column]


def draw_table(dice, makers):
    """A frame, and a signal that depends on its cells and on its gaps."""
    count = N_TRAINING + N_NEW
    signal = dice.random.normal(0, 0.3, count)
    columns = {}
    for name in dice.shuffled(NAMES)[: dice.pick(2, 3, 4, 6)]:
        levels = dice.random.integers(0, 4, count)
        gaps = dice.random.random(count) < dice.pick(0, 0, 0.15)
        if dice.chance(0.1):
            gaps[:N_TRAINING] = False
        columns[name] = dice.pick(*makers)(dice, levels, gaps)
        signal += dice.random.normal(size=5)[np.where(gaps, 4, levels)]
    return pd.DataFrame(columns), (signal - np.median(signal)) / signal.std()


def is_category(column):
    return isinstance(column.dtype, pd.CategoricalDtype)


def is_number(column):
    return pd.api.types.is_numeric_dtype(column.dtype)


def draw_target(dice, kind, signal, labelled=True):
    if kind in ("two", "three"):
        codes = np.digitize(signal, [0] if kind == "two" else [-0.5, 0.5])
        names = dice.pick([0, 1, 2], ["ja", "nein", "später"], [-1.0, 1.0, 5.0])
        return np.array(names)[codes] if labelled else codes
    return {
        "real": signal * dice.pick(1, 1e5),
        "positive": np.exp(signal),
        "share": 1 / (1 + np.exp(-signal)),
        "pair": np.c_[signal, signal**2],
        "flags": np.c_[signal > 0, signal > 0.5].astype(int),
    }[kind]


# Models


@dataclass
class Case:
    model: object
    rows: object
    """New rows, as the library takes them."""
    predict: object
    """The library's scores for rows, in a column for each output or for the last ones."""
    outputs: list | None = None
    """The names that the live model's outputs must end with."""
    scale: str | None = None
    files: dict = field(default_factory=dict)
    """By name, the function that saves each."""
    file_options: dict = field(default_factory=dict)
    """What the library's files do not record."""
    background: object = None
    tolerance: float = 1e-9
    has_steps: bool = False


def as_array(dice, frame, chance=0.2):
    if all(is_number(frame[name]) for name in frame) and dice.chance(chance):
        return frame.to_numpy(dice.pick("float64", "float32"), na_value=np.nan)
    return frame


def names_of(model):
    return [str(label) for label in model.classes_]


def logistic(truth, margin):
    p = 1 / (1 + np.exp(-margin))
    return p - truth, p * (1 - p)


XGBOOST_OBJECTIVES = {
    "real": ["reg:squarederror", "reg:absoluteerror", "reg:pseudohubererror"],
    "positive": ["reg:tweedie", "reg:gamma", "count:poisson", "survival:cox"],
    "share": ["reg:logistic"],
    "pair": ["reg:squarederror"],
    "flags": ["binary:logistic"],
    "two": ["binary:logistic", "binary:logitraw", "binary:hinge", "reg:logistic"],
    "three": ["multi:softprob", "multi:softmax"],
}


def draw_xgboost(dice):
    frame, signal = draw_table(dice, NUMBERS + dice.pick([], CATEGORIES, CATEGORIES))
    rows, kind = as_array(dice, frame), dice.pick(*XGBOOST_OBJECTIVES)
    y = draw_target(dice, kind, signal, labelled=False)
    objective = dice.pick(*XGBOOST_OBJECTIVES[kind])
    settings = {"objective": objective, "n_estimators": 6, "max_depth": 3, "n_jobs": 1}
    settings |= dice.pick(
        {},
        {},
        {"booster": "dart", "rate_drop": 0.3},
        {"num_parallel_tree": 2, "subsample": 0.8},
        {"max_cat_to_onehot": 1},
        {"missing": -999.0 if any(is_category(frame[name]) for name in frame) else 0.0},
        {"multi_strategy": "multi_output_tree"},
        {"base_score": dice.pick(1e-8, 0.3)} if kind == "two" else {},
    )
    fitting = {}
    if dice.chance(0.3) and objective != "binary:hinge":
        settings["early_stopping_rounds"] = 2
        fitting = {"eval_set": [(rows[:N_TRAINING], y[:N_TRAINING][::-1])], "verbose": False}
    estimator = xgb.XGBClassifier if kind in ("two", "three", "flags") else xgb.XGBRegressor
    model = estimator(enable_categorical=True, **settings)
    model.fit(rows[:N_TRAINING], y[:N_TRAINING], **fitting)

    margin = objective in ("binary:logitraw", "binary:hinge", "multi:softmax") or dice.chance(0.3)
    saver = dice.pick(model, model.get_booster())
    return Case(
        model if "missing" in settings else dice.pick(model, model, model.get_booster()),
        rows[N_TRAINING:],
        lambda rows: xgb.XGBModel.predict(model, rows, output_margin=margin),
        ["1"] if kind == "two" else None,
        "raw" if margin else None,
        {"model.json": saver.save_model, "model.ubj": saver.save_model},
        {"missing": str(settings["missing"])} if "missing" in settings else {},
        rows[:8] if "multi_strategy" in settings else None,
        tolerance=1e-5,
    )


LIGHTGBM_OBJECTIVES = {
    "real": ["regression", "l1", "huber", "quantile"],
    "positive": ["tweedie", "gamma", "poisson"],
    "share": ["cross_entropy", "cross_entropy_lambda"],
    "two": ["binary", "binary", "cross_entropy", logistic],
    "three": ["multiclass", "multiclassova"],
}


def draw_lightgbm(dice):
    frame, signal = draw_table(dice, NUMBERS + dice.pick([], CATEGORIES, CATEGORIES))
    rows, kind = as_array(dice, frame), dice.pick(*LIGHTGBM_OBJECTIVES)
    y = draw_target(dice, kind, signal)
    objective = dice.pick(*LIGHTGBM_OBJECTIVES[kind])
    settings = {"objective": objective, "n_estimators": 6, "num_leaves": 6, "n_jobs": 1}
    settings |= {"min_child_samples": 5, "min_data_per_group": 5, "verbose": -1}
    settings |= dice.pick(
        {},
        {},
        {"boosting_type": "dart"},
        {"boosting_type": "rf", "subsample": 0.7, "subsample_freq": 1},
        {"zero_as_missing": True},
        {"use_missing": False},
        {"sigmoid": 0.7},
        {"reg_sqrt": True} if objective == "regression" else {},
    )
    fitting = {}
    if dice.chance(0.3):
        settings["early_stopping_round"] = 2
        fitting["eval_set"] = [(rows[:N_TRAINING], y[:N_TRAINING][::-1])]
    if rows is frame and dice.chance(0.3):
        codes = [n for n in frame if is_category(frame[n]) or frame[n].dtype in ("int8", "uint8")]
        fitting["categorical_feature"] = [name for name in codes if dice.chance(0.6)]
    is_classifier = kind in ("two", "three")
    model = (lgb.LGBMClassifier if is_classifier else lgb.LGBMRegressor)(**settings)
    model.fit(rows[:N_TRAINING], y[:N_TRAINING], **fitting)

    live = dice.pick(model, model, model.booster_)
    return Case(
        live,
        rows[N_TRAINING:],
        model.booster_.predict,
        names_of(model)[kind == "two" :] if is_classifier and live is model else None,
        files={"model.txt": model.booster_.save_model},
    )


def draw_trees(dice, kind):
    is_classifier = kind in ("two", "three", "flags")
    name = dice.pick("DecisionTree", "RandomForest", "ExtraTrees", "GradientBoosting")
    if name == "GradientBoosting" and kind in ("pair", "flags"):
        name = "RandomForest"
    settings = {"max_depth": 4, "random_state": 0}
    if name != "DecisionTree":
        settings["n_estimators"] = 4
    if name == "GradientBoosting" and kind == "two":
        settings["loss"] = dice.pick("log_loss", "exponential")
    module = tree if name == "DecisionTree" else ensemble
    return getattr(module, name + ("Classifier" if is_classifier else "Regressor"))(**settings)


def scikit_learn_case(model, kind, rows, y):
    model.fit(rows[:N_TRAINING], y[:N_TRAINING])

    def predict(rows):
        scores = getattr(model, "predict_proba", model.predict)(rows)
        return np.hstack(scores) if isinstance(scores, list) else scores

    outputs = names_of(model) if kind in ("two", "three") else None
    return Case(model, rows[N_TRAINING:], predict, outputs)


def draw_forest(dice):
    kind = dice.pick("real", "pair", "two", "three", "flags")
    model = draw_trees(dice, kind)
    takes_categories = "categorical_features" in model.get_params() and dice.chance(0.5)
    frame, signal = draw_table(dice, NUMBERS + (CATEGORIES if takes_categories else []))
    if takes_categories:
        model.set_params(categorical_features="from_dtype")
    return scikit_learn_case(model, kind, as_array(dice, frame), draw_target(dice, kind, signal))


def draw_histogram(dice):
    frame, signal = draw_table(dice, NUMBERS + dice.pick([], CATEGORIES, CATEGORIES + OTHERS))
    rows, kind = as_array(dice, frame), dice.pick("real", "positive", "two", "three")
    chosen = [not is_number(frame[name]) or frame[name].dtype == "int8" for name in frame]
    settings = {"max_iter": 5, "max_leaf_nodes": 6, "min_samples_leaf": 5, "random_state": 0}
    settings |= {"categorical_features": chosen, "early_stopping": dice.chance(0.3)}
    if kind in ("two", "three"):
        model = ensemble.HistGradientBoostingClassifier(**settings)
    else:
        loss = dice.pick("poisson", "gamma") if kind == "positive" else "squared_error"
        model = ensemble.HistGradientBoostingRegressor(loss=loss, **settings)
    return scikit_learn_case(model, kind, rows, draw_target(dice, kind, signal))


def draw_linear(dice, kind):
    if kind in ("real", "pair"):
        return dice.pick(linear_model.Ridge(), linear_model.ElasticNet(0.1))
    if kind == "positive":
        return dice.pick(linear_model.PoissonRegressor(), linear_model.TweedieRegressor(power=1.5))
    return linear_model.LogisticRegression(max_iter=10)


def draw_last(dice, kind):
    """A model of any library, maybe inside others."""
    small, is_real = {"n_estimators": 4, "n_jobs": 1}, kind in ("real", "pair", "positive")
    plain = {"pair": "real", "flags": "two"}.get(kind, kind)
    bagging = ensemble.BaggingRegressor if is_real else ensemble.BaggingClassifier
    model = dice.pick(
        draw_trees(dice, plain),
        (xgb.XGBRegressor if is_real else xgb.XGBClassifier)(max_depth=3, **small),
        (lgb.LGBMRegressor if is_real else lgb.LGBMClassifier)(max_depth=3, verbose=-1, **small),
        draw_linear(dice, plain),
        draw_linear(dice, plain),
        bagging(max_features=0.8, bootstrap_features=dice.chance(0.5), random_state=0, **small),
        *([] if is_real else [ensemble.AdaBoostClassifier(n_estimators=4, random_state=0)]),
    )
    return maybe_held(dice, model, plain)


def maybe_held(dice, model, kind):
    holders = [partial(model_selection.GridSearchCV, param_grid=[{}], cv=2)]
    if kind == "two":
        holders += [multiclass.OneVsRestClassifier, model_selection.FixedThresholdClassifier]
    return maybe_held(dice, dice.pick(*holders)(model), kind) if dice.chance(0.25) else model


def one_each(dice, model, kind):
    if kind == "flags":
        return dice.pick(multioutput.MultiOutputClassifier, multiclass.OneVsRestClassifier)(model)
    return multioutput.MultiOutputRegressor(model) if kind == "pair" else model


def made_of_others(dice, model, kind, rows, signal):
    uses_xgboost = "XGB" in repr([model, model.get_params()])
    case = scikit_learn_case(model, kind, rows, draw_target(dice, kind, signal, not uses_xgboost))
    case.model = frozen.FrozenEstimator(model) if dice.chance(0.1) else model
    case.background = rows[:8]
    in_float32 = uses_xgboost or "32" in str(pd.DataFrame(rows).dtypes.tolist())
    case.tolerance = 1e-5 if in_float32 else 1e-9
    return case


def draw_wrapped(dice):
    frame, signal = draw_table(dice, NUMBERS)
    kind = dice.pick("real", "positive", "pair", "two", "three", "flags")
    model = maybe_held(dice, one_each(dice, draw_last(dice, kind), kind), kind)
    return made_of_others(dice, model, kind, as_array(dice, frame), signal)


def draw_isolation(dice):
    rows = as_array(dice, draw_table(dice, NUMBERS)[0])
    model = ensemble.IsolationForest(n_estimators=4, max_samples=2 ** dice.pick(1, 3, 7))
    model.set_params(max_features=dice.pick(1.0, 0.6), bootstrap=dice.chance(0.3), random_state=0)
    model.fit(rows[:N_TRAINING])
    n = model.max_samples_
    usual = 1 if n == 2 else 2 * (np.log(n - 1) + np.euler_gamma) - 2 * (n - 1) / n
    return Case(model, rows[N_TRAINING:], lambda rows: -usual * np.log2(-model.score_samples(rows)))


def draw_pipeline(dice):
    frame, signal = draw_table(dice, NUMBERS + CATEGORIES[:2] + OTHERS)
    kind = dice.pick("real", "real", "two", "two", "three", "three", "pair", "flags")
    numbers = pipeline.make_pipeline(
        impute.SimpleImputer(strategy=dice.pick("mean", "median"), add_indicator=dice.chance(0.3)),
        dice.pick(
            preprocessing.StandardScaler(),
            preprocessing.StandardScaler(),
            preprocessing.MinMaxScaler(),
            preprocessing.RobustScaler(),
            preprocessing.KBinsDiscretizer(4),
            preprocessing.SplineTransformer(3),
            preprocessing.QuantileTransformer(n_quantiles=20),
            preprocessing.FunctionTransformer(np.arcsinh),
        ),
    )
    labels = dice.pick(
        preprocessing.OneHotEncoder(handle_unknown="ignore"),
        preprocessing.OneHotEncoder(handle_unknown="ignore", sparse_output=False),
        preprocessing.OneHotEncoder(handle_unknown="infrequent_if_exist", max_categories=3),
        preprocessing.OrdinalEncoder(
            handle_unknown="use_encoded_value", unknown_value=-1, encoded_missing_value=-2
        ),
    )
    kept = dice.shuffled(list(frame))[dice.chance(0.3) :]
    columns = compose.make_column_transformer(
        (numbers, [name for name in kept if is_number(frame[name])]),
        (labels, [name for name in kept if not is_number(frame[name])]),
    )
    last = draw_last(dice, kind)
    model = dice.pick(
        pipeline.make_pipeline(columns, one_each(dice, last, kind)),
        one_each(dice, pipeline.make_pipeline(columns, last), kind),
    )
    case = made_of_others(dice, maybe_held(dice, model, kind), kind, frame, signal)
    case.has_steps = True
    return case


def with_other_categories(dice, frame):
    """The same labels under other codes, or a label that training did not have."""
    frame = frame.copy()
    for name in filter(lambda name: is_category(frame[name]), frame):
        labels = list(frame[name].cat.categories)
        if isinstance(labels[0], str) and dice.chance(0.3):
            frame[name] = frame[name].cat.rename_categories({labels[0]: "unheard of"})
        else:
            frame[name] = frame[name].cat.reorder_categories(dice.shuffled(labels))
    return frame


def recodes_labels(case):
    """XGBoost does so from 3.1, and rightly for labels of bytes or beyond ASCII from 3.4."""
    if not isinstance(case.model, xgb.XGBModel | xgb.Booster):
        return True
    return release(xgb) >= (3, 4) or (release(xgb) >= (3, 1) and not has_fragile_labels(case.rows))


def has_fragile_labels(frame):
    columns = [frame[name] for name in frame if is_category(frame[name])]
    labels = [label for column in columns for label in column.cat.categories]
    return any(isinstance(label, bytes) or not str(label).isascii() for label in labels)


def in_other_frames(frame):
    """By name, the same cells as polars and pyarrow hold them, where they can."""
    try:
        table = pa.Table.from_pandas(frame, preserve_index=False)
        kinds = [getattr(kind, "value_type", kind) for kind in table.schema.types]
    except pa.ArrowException:
        return {}
    if any(isinstance(kind, pa.ExtensionType) for kind in kinds):  # such as pandas' intervals
        return {}
    labels = [kind.value_type for kind in table.schema.types if pa.types.is_dictionary(kind)]
    has_words = all(pa.types.is_string(kind) or pa.types.is_large_string(kind) for kind in labels)
    return {"pyarrow": table} | ({"polars": pl.from_arrow(table)} if has_words else {})


def draw_case(seed):
    """Draws again for as long as the library itself refuses the table."""
    families = [draw_xgboost, draw_lightgbm, draw_histogram, draw_pipeline]
    families += [draw_xgboost, draw_lightgbm, draw_forest, draw_pipeline, draw_wrapped]
    family = draw_isolation if seed % 28 == 27 else families[seed % 9]
    for attempt in range(100):
        dice = Dice(seed, attempt)
        try:
            case = family(dice)
            if isinstance(case.rows, pd.DataFrame) and recodes_labels(case) and dice.chance(0.3):
                case.rows = with_other_categories(dice, case.rows)
            if np.isfinite(case.predict(case.rows)).all():
                return dice, case
        except (ValueError, TypeError, lgb.basic.LightGBMError) as error:
            refusal = error
    raise AssertionError(f"the library takes no table of {family.__name__}") from refusal


# Comparing


def compare(case, ours, rows):
    theirs = np.asarray(case.predict(rows), float).reshape(len(rows), -1)
    ours = np.asarray(ours, float).reshape(len(rows), -1)
    assert ours.shape[1] == theirs.shape[1] or (ours.shape[1], theirs.shape[1]) == (2, 1)
    np.testing.assert_allclose(
        ours[:, -theirs.shape[1] :], theirs, rtol=0, atol=case.tolerance * np.abs(theirs).max()
    )


def check_scores(case, model, given, **options):
    """Raw scores are what explanations add up to, and responses what `predict` gives."""
    explainer = shapwise.Explainer(model, case.background, target="all", **options)
    compare(
        case, explainer(given).predictions if case.scale else explainer.predict(given), case.rows
    )
    return explainer


def check_live(case, given):
    explainer = check_scores(case, case.model, given)
    if case.outputs:
        assert list(explainer.outputs)[-len(case.outputs) :] == case.outputs
    result = explainer(given[:2])
    totals = result.values.sum(axis=1) + result.base_values
    size = np.abs(result.values).max() + np.abs(result.base_values).max()
    np.testing.assert_allclose(
        totals, result.predictions, rtol=0, atol=1e-4 * size, equal_nan=False
    )


def check_other_frame(case, given, kind):
    """scikit-learn reads some of their gaps and dates otherwise than pandas'. It is the judge."""
    rows = in_other_frames(case.rows)[kind]
    excuses = []
    if type(case.model).__module__.startswith("sklearn"):
        try:
            if not np.array_equal(case.predict(rows), case.predict(case.rows)):
                case, excuses = replace(case, rows=rows), [READ_OTHERWISE]
        except (ValueError, TypeError) as refusal:
            excuses = [str(refusal), READ_OTHERWISE]
    try:
        check_live(case, given)
    except (ValueError, TypeError) as refusal:
        if any(excuse in str(refusal) for excuse in excuses):
            return "refused: the library reads that frame otherwise"
        raise
    return "right"


def check_file(case, given, path, options):
    check_scores(case, path, given, **options)


def check_plain(case, given, path, options):
    """A label means the same in a column of any dtype."""
    labelled = [name for name in given if is_category(given[name])]
    plain = given.astype(dict.fromkeys(labelled, object))
    plain[labelled] = plain[labelled].where(given[labelled].notna(), np.nan)
    check_scores(case, path, plain, **options)


def as_in_a_file(frame):
    """In text, None is a gap like any other."""
    frame = frame.copy()
    for name in frame:
        if frame[name].dtype == object:
            frame[name] = frame[name].where(frame[name].notna(), np.nan)
    return frame


def write_csv(given, path):
    frame = pd.DataFrame(given).copy()
    for name in frame:
        if is_category(frame[name]) and isinstance(frame[name].cat.categories[0], bytes):
            frame[name] = frame[name].cat.rename_categories(bytes.decode)
        elif str(frame[name].dtype).lower() == "float32":
            frame[name] = frame[name].astype("Float64")  # with all its digits
    if isinstance(given, np.ndarray):
        frame = frame.add_prefix("x")
    frame.assign(id=range(len(frame))).to_csv(path, index=False)  # so that no line is blank


def check_command(case, given, path, options):
    write_csv(given, path.with_name("rows.csv"))
    words = ["predict", "--model", path, "--input", path.with_name("rows.csv"), "--keep", "id"]
    for name, value in (options | {"scale": case.scale}).items():
        words += [f"--{name.replace('_', '-')}", value] if value else []
    done = subprocess.run([COMMAND, *words], capture_output=True, encoding="utf-8", check=False)
    if done.returncode:
        raise ValueError(done.stderr + done.stdout[:300])
    ours = [list(json.loads(line)["outputs"].values()) for line in done.stdout.splitlines()]
    is_frame = isinstance(case.rows, pd.DataFrame)
    compare(case, ours, as_in_a_file(case.rows) if is_frame else case.rows)


def check_or_settle(check, case, given, path, options):
    """Returns what became of it. A refusal must be a listed one, and its remedy must work."""
    try:
        check(case, given, path, options)
        return "right"
    except ValueError as refusal:
        if LABELS_IN_DOUBT in str(refusal) and path.suffix == ".txt":
            names = ",".join(name for name in case.rows if is_category(case.rows[name]))
            check(case, given, path, options | {"category_columns": names})
            return "right, once its category columns were named"
        garbled = release(xgb) < (3, 4) and path.suffix in (".json", ".ubj")
        if GARBLED_LABELS in str(refusal) and garbled and has_fragile_labels(case.rows):
            return "refused: garbled labels"
        raise


def as_a_user_gives_it(dice, frame):
    """The same cells in another order of columns, or beside others."""
    if dice.chance(0.5):
        frame = frame[dice.shuffled(list(frame))]
    if dice.chance(0.2):
        frame = frame.set_axis(dice.random.permutation(len(frame))).assign(spare="x")
    return frame


def has_none(frame):
    """scikit-learn tells None from NaN, and other frames have only one kind of gap."""
    return any(frame[name].dtype == object and frame[name].isna().any() for name in frame)


def routes(dice, case, folder):
    """Yields each route's name, and a function that tries it."""
    given, is_frame = case.rows, isinstance(case.rows, pd.DataFrame)
    if is_frame:
        given = as_a_user_gives_it(dice, given)
    yield "live", lambda: check_live(case, given) or "right"
    is_portable = is_frame and recodes_labels(case) and not has_none(given)
    others = in_other_frames(given) if is_portable else {}
    for kind, other in others.items():
        yield f"live from {kind}", partial(check_other_frame, case, other, kind)

    def through(check, name, save, options, given=given):
        try:
            save(folder / name)
        except TypeError as refusal:
            if case.has_steps and re.search(NOT_STORED, str(refusal)):
                return "refused: a step that cannot be stored"
            raise
        return check_or_settle(check, case, given, folder / name, options)

    files = [(name, save, case.file_options) for name, save in case.files.items()]
    files += [("saved", lambda path: shapwise.save_model(case.model, path, case.rows), {})]
    has_labels = not (case.files.keys() & {"model.json"} and release(xgb) < (3, 1))
    for file in files:
        yield f"{file[0]} in Python", lambda file=file: through(check_file, *file)
        for kind, other in others.items() if has_labels and file is files[0] else ():
            yield f"{file[0]} from {kind}", partial(through, check_file, *file, given=other)
        if is_frame and has_labels and file is files[0]:
            yield f"{file[0]} with plain labels", lambda file=file: through(check_plain, *file)
        if has_labels or not is_frame or not any(is_category(given[name]) for name in given):
            yield f"{file[0]} by the command", lambda file=file: through(check_command, *file)


def run_seed(seed):
    """Returns the case in a line, and each route's outcome. A fault's starts with FAULT."""
    with warnings.catch_warnings(), tempfile.TemporaryDirectory() as folder:
        warnings.simplefilter("ignore")
        dice, case = draw_case(seed)
        outcomes = {}
        for name, attempt in routes(dice, case, Path(folder)):
            try:
                outcomes[name] = attempt()
            except Exception as error:
                outcomes[name] = "FAULT " + re.sub(r"\s+", " ", f"{error!r}")[:500]
    dtypes = dict(pd.DataFrame(case.rows).dtypes)
    types = {name: getattr(kind, "categories", kind) for name, kind in dtypes.items()}
    shown = {
        name: list(kind) if isinstance(kind, pd.Index) else kind for name, kind in types.items()
    }
    return {"seed": seed, "case": f"{type(case.model).__name__} {shown}", "outcomes": outcomes}


def faults_of(report):
    return {name: said for name, said in report["outcomes"].items() if said.startswith("FAULT")}


def tally(reports):
    outcomes = (said for report in reports for said in report["outcomes"].values())
    return collections.Counter("FAULT" if said.startswith("FAULT") else said for said in outcomes)


def test_every_prediction_is_the_librarys():
    reports = [run_seed(seed) for seed in range(72)]
    assert not [(r["seed"], r["case"], faults_of(r)) for r in reports if faults_of(r)]
    counts = tally(reports)
    assert counts["right"] > 0.85 * counts.total()


def main():
    global COMMAND
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", default="0:1000000000", help="FIRST:END")
    parser.add_argument("--minutes", type=float, default=float("inf"))
    parser.add_argument("--log", type=Path, help="a line for each seed; those in it are skipped")
    parser.add_argument("--command", type=Path, default=COMMAND)
    arguments = parser.parse_args()
    COMMAND, log = arguments.command, arguments.log

    lines = log.read_text().splitlines() if log and log.exists() else []
    reports = [json.loads(line) for line in lines]
    done, end = {report["seed"] for report in reports}, time.monotonic() + 60 * arguments.minutes
    for seed in range(*map(int, arguments.seeds.split(":"))):
        if time.monotonic() > end:
            break
        if seed in done:
            continue
        reports.append(run_seed(seed))
        if faults := faults_of(reports[-1]):
            print(f"seed {seed}: {reports[-1]['case']}")
            print(*(f"  {name}: {said}" for name, said in faults.items()), sep="\n", flush=True)
        if log:
            with log.open("a") as file:
                print(json.dumps(reports[-1]), file=file)
    print(*(f"{library.__name__} {library.__version__}" for library in (xgb, lgb, sklearn, pd)))
    print(f"{len(reports)} seeds:", dict(tally(reports)))
    return tally(reports)["FAULT"] > 0


if __name__ == "__main__":
    sys.exit(main())
