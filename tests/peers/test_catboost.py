"""CatBoost against itself: its predictions, its ShapValues, and brute force over its predict.

The random cases take every route of tests/python/test_differential.py. To run more of them:

    python tests/peers/test_catboost.py FIRST END
"""

import itertools
import json
import math
import pickle
import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path

import catboost as cb
import numpy as np
import pandas as pd
import pytest
from sklearn import compose, multioutput, pipeline, preprocessing

import shapwise

sys.path.append(str(Path(__file__).parents[1] / "python"))
import test_differential as differential

QUIET = {"verbose": 0, "allow_writing_files": False, "thread_count": 1}
LOSSES = {
    "real": ["RMSE", "MAE", "Huber:delta=1", "MultiQuantile:alpha=0.2,0.8", "RMSEWithUncertainty"],
    "positive": ["Poisson", "Tweedie:variance_power=1.5", "Cox"],
    "pair": ["MultiRMSE"],
    "flags": ["MultiLogloss"],
    "two": ["Logloss", "Logloss", "MultiClass"],
    "three": ["MultiClass", "MultiClassOneVsAll"],
}
LOST = "of which CatBoost's JSON keeps only one"
STATISTICS = ["Borders:TargetBorderCount=3", "Buckets", "BinarizedTargetMeanValue", "Counter"]


def raw(model, rows):
    return model.predict(rows, prediction_type="RawFormulaVal").reshape(len(rows), -1)


def label_column(dice, levels, gaps):
    """CatBoost takes no gaps here, and no floats."""
    long = [("x" * size + "é") for size in (11, 27, 60, 140)]
    labels = dice.pick(*differential.WORDS, *differential.OTHER_LABELS[:4], long, [False, True])
    column = pd.Series(np.array(labels, object)[levels % len(labels)]).infer_objects()
    return column.astype("category" if dice.chance(0.4) else column.dtype).rename("label")


def number_column(dice, levels, gaps):
    cells = (levels + dice.random.normal(size=len(levels)) - 1) * dice.pick(1, 1e-4, 1e9)
    return pd.Series(np.where(gaps, np.nan, cells), dtype=dice.pick("float64", "float32"))


def draw_case(dice):
    makers = [number_column, *dice.pick([], [label_column], [label_column] * 2)]
    frame, signal = differential.draw_table(dice, makers)
    labelled = [name for name in frame if frame[name].dtype.kind != "f"]
    kind = dice.pick(*LOSSES)
    loss = dice.pick(*LOSSES[kind])
    settings = {"depth": dice.pick(1, 3, 4), "nan_mode": dice.pick("Min", "Max")}
    settings |= {
        "iterations": 8,
        "max_ctr_complexity": 3,
        "model_size_reg": 0,
        "cat_features": labelled,
    }
    settings |= dice.pick(
        {},
        {},
        {"grow_policy": "Depthwise", "min_data_in_leaf": 20},
        {"grow_policy": "Lossguide", "max_leaves": 6, "depth": 5},
        {"one_hot_max_size": 4},
        {"simple_ctr": STATISTICS, "combinations_ctr": STATISTICS} if kind == "real" else {},
    )
    is_classifier = kind in ("two", "three", "flags")
    estimator = cb.CatBoostClassifier if is_classifier else cb.CatBoostRegressor
    model = estimator(loss_function=loss, **settings, **QUIET)
    rows = frame if labelled else differential.as_array(dice, frame)
    count = differential.N_TRAINING
    model.fit(rows[:count], differential.draw_target(dice, kind, signal)[:count])
    if dice.chance(0.3):
        bias = np.atleast_1d(model.get_scale_and_bias()[1])
        model.set_scale_and_bias(0.7, (np.resize(bias, raw(model, rows).shape[1]) + 0.25).tolist())
    rows = rows[count:]
    if labelled and dice.chance(0.5):
        rows = differential.with_other_categories(dice, rows)
    as_raw = loss == "RMSEWithUncertainty"
    return differential.Case(
        model,
        rows,
        partial(raw, model) if as_raw else getattr(model, "predict_proba", model.predict),
        differential.names_of(model) if kind in ("two", "three") else None,
        "raw" if as_raw else None,
        {"model.cbm": model.save_model, "trees.json": partial(model.save_model, format="json")},
    )


def own_values(model, rows, kind="ShapValues"):
    pool = cb.Pool(rows, cat_features=model.get_cat_feature_indices())
    return model.get_feature_importance(pool, type=kind, thread_count=1)


def check_values(model, rows):
    """For RMSEWithUncertainty it explains only the mean."""
    theirs = own_values(model, rows).reshape(len(rows), -1, rows.shape[1] + 1)
    ours = shapwise.Explainer(model, target="all", scale="raw")(rows)
    values = ours.values.reshape(len(rows), rows.shape[1], -1).transpose(0, 2, 1)
    both = np.concatenate([values, ours.base_values.reshape(len(rows), -1, 1)], axis=2)
    both = both[:, -raw(model, rows).shape[1] :][:, : theirs.shape[1]]
    np.testing.assert_allclose(both, theirs, rtol=0, atol=1e-6 * np.abs(theirs).max())


@pytest.mark.parametrize("seed", range(24))
def test_random_models_are_catboosts_on_every_route(seed):
    dice = differential.Dice(seed)
    with warnings.catch_warnings(), tempfile.TemporaryDirectory() as folder:
        warnings.simplefilter("ignore")
        case = draw_case(dice)
        settings = case.model.get_all_params()
        for name, attempt in differential.routes(dice, case, Path(folder)):
            try:
                assert attempt() == "right", name
            except ValueError as refusal:
                if LOST not in str(refusal):
                    raise
                assert "json" in name and settings["loss_function"] in ("MultiRMSE", "MultiLogloss")
        case.model.set_scale_and_bias(1, case.model.get_scale_and_bias()[1])  # ShapValues has none
        if settings["grow_policy"] == "SymmetricTree":  # for others they miss the prediction
            check_values(case.model, case.rows)


@pytest.mark.parametrize(
    ("targets", "settings"),
    [
        (2, {"loss_function": "MultiRMSE"}),
        (1, {"simple_ctr": ["Borders:TargetBorderCount=3", "Borders"]}),
        (1, {"per_feature_ctr": ["0:Borders:TargetBorderCount=3:Prior=0.5,Borders:Prior=0.5"]}),
    ],
)
def test_json_that_lost_a_statistic_is_refused(targets, settings, tmp_path):
    random = np.random.default_rng(0)
    rows = pd.DataFrame({"town": random.integers(0, 9, 300)})
    y = random.normal(size=(9, targets))[rows.town].squeeze()
    model = cb.CatBoostRegressor(30, depth=3, cat_features=[0], **settings, **QUIET).fit(rows, y)
    model.save_model(tmp_path / "model.json", format="json")
    reread = cb.CatBoost().load_model(tmp_path / "model.json", format="json")
    assert not np.allclose(raw(reread, rows), raw(model, rows))
    with pytest.raises(ValueError, match=LOST):
        shapwise.Explainer(tmp_path / "model.json")
    model.save_model(tmp_path / "model.cbm")
    ours = shapwise.Explainer(tmp_path / "model.cbm").predict(rows)
    np.testing.assert_allclose(np.reshape(ours, (len(rows), -1)), raw(model, rows))


def expected_leaf(node, row, present):
    """A JSON tree's mean leaf, given the present columns, and its weight."""
    if "split" not in node:
        return np.array(node["value"]), node["weight"]
    (left, n_left), (right, n_right) = (
        expected_leaf(node[s], row, present) for s in ("left", "right")
    )
    column = node["split"]["float_feature_index"]
    share = (
        row[column] > node["split"]["border"] if present[column] else n_right / (n_left + n_right)
    )
    return left + share * (right - left), n_left + n_right


@pytest.mark.parametrize("policy", ["Depthwise", "Lossguide"])
def test_uneven_trees_equal_brute_force(policy, tmp_path):
    """CatBoost 1.2's ShapValues are no judge here: they do not add up to its predictions."""
    rows = np.random.default_rng(0).normal(size=(300, 4)).astype("float32")
    model = cb.CatBoostClassifier(5, depth=4, grow_policy=policy, min_data_in_leaf=30, **QUIET)
    model.fit(rows, np.digitize(rows[:, 0] * rows[:, 1] + rows[:, 2], [-0.5, 0.5]))
    model.save_model(tmp_path / "model.json", format="json")
    trees = json.loads((tmp_path / "model.json").read_text())["trees"]
    for row, ours in zip(
        rows, shapwise.Explainer(model, target=2, scale="raw")(rows[:4]), strict=False
    ):
        worths = {
            mask: sum(expected_leaf(tree, row, mask)[0][2] for tree in trees)
            for mask in itertools.product((0, 1), repeat=4)
        }
        np.testing.assert_allclose(ours.values, shapley(worths)[0], atol=1e-6)


@pytest.fixture(scope="module")
def fitted():
    """A model whose statistics combine labels with labels, a one-hot test and a border."""
    random = np.random.default_rng(0)
    rows = pd.DataFrame(
        {
            "size": np.where(random.random(900) < 0.1, np.nan, random.normal(size=900)),
            "town": random.choice(list("abcde"), 900),
            "plan": random.integers(0, 4, 900),
            "new": random.random(900) < 0.5,
            "age": random.normal(size=900),
        }
    )
    early = rows.town < "c"
    signal = early * (rows.plan % 2) + ~early * (rows["size"] > 0) + rows.new * (rows.plan > 1)
    model = cb.CatBoostClassifier(
        25,
        depth=4,
        max_ctr_complexity=3,
        model_size_reg=0,
        nan_mode="Max",
        cat_features=[1, 2, 3],
        **QUIET,
    )
    model.fit(rows, np.where(signal + random.normal(0, 0.4, 900) > 0.7, "yes", "no"))
    rows.loc[1, "town"] = "unheard of"
    return model, rows


def pairs_of(row):
    return [pair.value for pair in sorted(row.pairs, key=lambda pair: (pair.source, pair.target))]


def brute_force(score, row, background, groups):
    """The values and the pairs of `groups` of columns."""
    worths = {}
    for mask in itertools.product((0, 1), repeat=len(groups)):
        present = [name for group in itertools.compress(groups, mask) for name in group]
        worths[mask] = score(background.assign(**row[present])).mean()
    return shapley(worths)


def shapley(worths):
    """The values and the pairs of a game, from each mask's worth."""
    n = len(next(iter(worths)))

    def index(*players):
        total = 0
        for mask, worth in worths.items():
            inside = sum(mask[i] for i in players)
            ways = (n - len(players) + 1) * math.comb(n - len(players), sum(mask) - inside)
            total += (-1) ** (len(players) - inside) * worth / ways
        return total

    return [index(i) for i in range(n)], [index(*p) for p in itertools.combinations(range(n), 2)]


@pytest.mark.filterwarnings("ignore:The model has not seen")
@pytest.mark.parametrize(
    ("groups", "algorithm"),
    [
        ([["size"], ["town"], ["plan"], ["new"], ["age"]], "mixtures"),
        ([["size"], ["town", "new"], ["plan"], ["age"]], "mixtures"),
        ([["size", "town", "plan", "new", "age"]], "failure-patterns"),
    ],
)
def test_values_against_a_background_equal_brute_force(fitted, groups, algorithm):
    model, rows = fitted
    background, named = rows[10:22], {"+".join(group): group for group in groups}
    result = shapwise.Explainer(model, background, groups=named).interactions(rows[:3])
    for i, row in enumerate(result):
        values, pairs = brute_force(partial(raw, model), rows.iloc[i], background, groups)
        assert (row.method["algorithm"], row.outputs) == (algorithm, ["yes"])
        np.testing.assert_allclose(row.values, values, atol=1e-6)
        np.testing.assert_allclose(pairs_of(row), pairs, atol=1e-6)


def test_path_dependent_values_and_pairs_are_catboosts(fitted):
    model, rows = fitted[0], fitted[1][2:200]
    check_values(model, rows)
    theirs = own_values(model, rows[:5], "ShapInteractionValues")
    first, second = np.triu_indices(rows.shape[1], 1)
    for row, own in zip(shapwise.Explainer(model).interactions(rows[:5]), theirs, strict=True):
        np.testing.assert_allclose(pairs_of(row), 2 * own[first, second], atol=1e-6)


def test_labels_are_shown_and_new_or_missing_ones_named(fitted):
    model, rows = fitted
    explainer = pickle.loads(pickle.dumps(shapwise.Explainer(model)))
    with pytest.warns(UserWarning, match='has not seen "unheard of" in town'):
        seen, unseen = explainer(rows[:2])
    assert not seen.notes and "unheard of" in unseen.notes[0]
    assert seen.data[1:3] == [rows.town[0], str(rows.plan[0])]
    np.testing.assert_array_equal(explainer(rows[:1].to_numpy())[0].values, seen.values)
    with pytest.raises(ValueError, match='"town": CatBoost has no missing category'):
        explainer(rows[:1].assign(town=None))


def test_a_live_model_judges_a_files_rows(fitted, tmp_path):
    model, rows = fitted[0], fitted[1][2:9]
    rows.astype({"plan": float}).to_csv(tmp_path / "rows.csv", index=False)
    explainer = shapwise.Explainer(model)
    np.testing.assert_array_equal(explainer(tmp_path / "rows.csv").values, explainer(rows).values)
    changed = shapwise.Explainer(other := model.copy())
    other.shrink(5)
    with pytest.raises(ValueError, match="the model has changed"):
        changed(rows)


def test_a_baseline_is_a_term(fitted, tmp_path):
    model, rows = fitted[0], fitted[1][2:9].assign(prior=np.linspace(-1, 1, 7))
    pool = cb.Pool(rows.drop(columns="prior"), cat_features=[1, 2, 3], baseline=rows[["prior"]])
    shapwise.save_model(model, tmp_path / "saved", offset="prior")
    for explainer in (
        shapwise.Explainer(model, offset="prior"),
        shapwise.Explainer(tmp_path / "saved", rows),
    ):
        result = explainer(rows)
        np.testing.assert_allclose(result.values[:, -1], rows.prior, atol=1e-12)
        np.testing.assert_allclose(result.predictions, model.predict(pool, "RawFormulaVal"))


def test_classes_that_training_never_met_are_no_outputs(fitted):
    rows = fitted[1][["age"]]
    model = cb.CatBoostClassifier(3, class_names=list("zwyx"), loss_function="MultiClass", **QUIET)
    model.fit(rows, np.array(list("zyx"))[np.digitize(rows.age, [-1, 1])])
    explainer = shapwise.Explainer(model)
    assert explainer.outputs == list("zyx")
    np.testing.assert_allclose(explainer.predict(rows), model.predict_proba(rows)[:, [0, 2, 3]])


def test_pipelines_and_wrappers(fitted):
    rows = fitted[1][2:300]
    steps = compose.make_column_transformer(
        (preprocessing.StandardScaler(), ["age"]), ("passthrough", ["plan", "town"])
    )
    last = cb.CatBoostRegressor(9, depth=3, max_ctr_complexity=2, **QUIET)
    y = rows.age + (rows.town < "c") * rows.plan
    model = pipeline.make_pipeline(steps, last).fit(rows, y, catboostregressor__cat_features=[1, 2])
    row = shapwise.Explainer(model, rows[:5])(rows[7:8])[0]
    values = brute_force(model.predict, rows.iloc[7], rows[:5], [[name] for name in rows])[0]
    assert row.method["estimator"] == "exact" and "calls" not in row.method
    np.testing.assert_allclose(row.values, values, atol=1e-6)

    rows = rows[["age", "plan", "town"]]
    several = multioutput.MultiOutputRegressor(last)
    several.fit(rows, np.c_[y, -y], cat_features=[1, 2])
    reason = shapwise.Explainer(several, rows[:2])(rows[:1])[0].method["route_reason"]
    assert "CatBoost's categories" in reason


@pytest.mark.parametrize("kind", ["text", "embedding"])
def test_texts_and_embeddings_are_refused_by_name(kind, tmp_path):
    random = np.random.default_rng(0)
    texts = [" ".join(random.choice(["good", "bad", "fine"], 3)) for _ in range(60)]
    rows = pd.DataFrame({"x": range(60), "note": texts if kind == "text" else list(np.eye(60, 3))})
    model = cb.CatBoostClassifier(2, depth=2, **{f"{kind}_features": ["note"]}, **QUIET)
    model.fit(rows, ["good" in text for text in texts]).save_model(tmp_path / "model.cbm")
    for given in (model, tmp_path / "model.cbm"):
        with pytest.raises(ValueError, match=f'"note".? is CatBoost\'s {kind} feature'):
            shapwise.Explainer(given)


if __name__ == "__main__":
    for number in range(*map(int, sys.argv[1:])):
        try:
            test_random_models_are_catboosts_on_every_route(number)
        except Exception as error:
            print(f"seed {number}: {error!r:.400}", flush=True)
