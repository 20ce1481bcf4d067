"""A script written against release 0.1. Run it in a folder where it may write."""

import importlib.util
import pickle
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from numpy.testing import assert_allclose
from sklearn.tree import DecisionTreeRegressor

import shapwise

ROOT = Path(__file__).parents[3]
STORED = ROOT / "tests/compat/stored"
BERT = ROOT / "tests/fixtures/checkpoints/bert"
FOREST = STORED / "forest-1-bagged.safetensors"

assert shapwise.info()["version"] == shapwise.__version__
assert all(importlib.util.find_spec(f"shapwise.{name}") for name in ("dask", "spark"))

# A bare game.
game = shapwise.shapley(
    game=lambda masks: masks[:, 0] + 4.0 * (masks[:, 1] & masks[:, 2]),
    n_players=3,
    interactions=True,
    progress=False,
    estimator="exact",
)
assert_allclose(game.values, [[1, 2, 2]])
assert_allclose(game.interaction_values[0, 1], [0, np.nan, 4], atol=1e-9)
pair = game[0].pairs[0]
assert isinstance(pair, shapwise.Pair)
assert (pair.source, pair.target, len(pair.names)) == (1, 2, 2)
assert_allclose([pair.low, pair.value, pair.high], 4)

# A function of rows.
frame = pd.DataFrame({"a": [1.0, 2.0], "b": [3.0, -5.0]})
explainer = shapwise.Explainer(
    model=lambda rows: 2 * rows["a"] + rows["b"],
    background=frame[:1] * 0,
    outputs=["pay"],
    probabilities=False,
    progress=lambda stage, fraction: None,
)
result = explainer(frame)
assert isinstance(result, shapwise.Explanation)
assert_allclose([result.values, result.low, result.high], [[[2, 3], [4, -5]]] * 3)
assert_allclose(result.se, 0)
assert_allclose(result.data, frame)
assert_allclose([result.base_values, result.predictions], [[0, 0], [5, -1]])
assert_allclose(explainer.predict(frame), [[5], [-1]])
assert (result.feature_names, result.outputs, explainer.outputs) == (
    ["a", "b"],
    ["pay"] * 2,
    ["pay"],
)
assert (result.is_text, result.errors, len(result), len(result[:1])) == (False, {}, 2, 1)
assert (result.interval["kind"], result.interval["level"]) == ("sampling", 0.95)
assert [row.index for row in explainer.iter(frame)] == [row.index for row in result] == [0, 1]
assert {"index", "feature", "value", "low", "high"} <= set(result.to_frame().columns)
assert callable(result.to_shap)

row = result[1]
assert isinstance(row, shapwise.Row)
assert_allclose([row.values, row.low, row.high, row.se], [[4, -5]] * 3 + [[0, 0]])
assert_allclose([row.base_values, row.predictions], [0, -1])
assert (row.feature_names, row.data, row.outputs) == (["a", "b"], [2, -5], ["pay"])
assert (row.error, row.text, row.keep, row.notes, row.additive) == (None, None, {}, [], True)
assert (row.scale, row.interval, row.lines) == (result.scale, result.interval, result.lines[1:])
(reason,) = row.top(count=4, by="negative")
assert isinstance(reason, shapwise.Reason)
assert (reason.name, reason.data, reason.could_swap) == ("b", -5, False)
assert_allclose([reason.low, reason.value, reason.high], -5)

# A live tree model, and its file.
tree = DecisionTreeRegressor().fit(frame, [0, 1])
shapwise.save_model(model=tree, path="tree.safetensors")
for model in (tree, "tree.safetensors", [tree, tree]):
    assert_allclose(shapwise.Explainer(model)(frame).values.sum(axis=1), [-0.5, 0.5])

# A stored forest, with several outputs.
rows = pd.read_csv(STORED / "rows.csv")
forest = shapwise.Explainer(FOREST, target="all", keep=["id"], level=0.9, threads=2)
both = pickle.loads(pickle.dumps(forest))(STORED / "rows.csv")
assert (both.values.shape, both.outputs, both[2].keep) == ((3, 2, 2), ["no", "yes"], {"id": "c"})
assert_allclose(both.base_values + both.values.sum(axis=1), forest.predict(rows))
assert_allclose(both.for_output("yes").values[0], both[0].for_output("yes").values)
assert both[0].method["model_id"] == forest.info["model_id"]
for name in ("r.jsonl", "r.csv", "r.html"):
    both.save(name)
assert shapwise.load(path="r.jsonl").lines == both.lines
summary = both.summary()
assert isinstance(summary, shapwise.Report)
assert [line["output"] for line in summary] == ["no", "yes"]
grouped = shapwise.Explainer(FOREST, rows, groups={"all": ["age", "débit"]})(rows)
assert grouped.feature_names == ["all"]

# A trained explainer.
sample = np.random.default_rng(0).normal(size=(100, 2))
trained = shapwise.train(model=FOREST, rows=sample, output="first", progress=False, epochs=1)
trained.save(path="second")
again = shapwise.Explainer(explainer="second")
assert_allclose(again(sample).values, trained(sample).values)
assert "surrogate_r2" in str(trained.info)

# Texts.
counted = shapwise.Explainer(lambda texts: [text.count("a") for text in texts])
assert_allclose(counted("a banana split").values[0], [1, 3, 0], atol=1e-9)
bert = shapwise.Explainer(BERT, route="native", baseline="mask", max_length=32, seed=1)
texts = bert(["plot is fun", ("plot is fun", "cast"), {"text": "is fun", "words": ["is fun"]}])
assert texts.feature_names == [["plot", "is", "fun"], ["plot", "is", "fun", "cast"], ["is fun"]]
assert (texts.is_text, texts[1].text, texts[1].text_pair) == (True, "plot is fun", "cast")
assert_allclose(texts.base_values + [v.sum() for v in texts.values], texts.predictions, atol=1e-6)
assert "plot" in repr(texts[0])
assert shapwise.Explainer(BERT, precision="int8")("is fun")[0].method["precision"] == "int8"
donors = shapwise.Explainer(BERT, corpus=["the cast", "never"], baseline="random")
assert donors.diagnose("plot is fun")[0]["kind"] == "diagnosis"
scores = shapwise.evaluate(model=bert, results={"mask": texts}, top=[20, 50], progress=False)
scores.save(path="scores.jsonl")
assert shapwise.Report.load(path="scores.jsonl").lines == scores.lines
assert len(scores.to_frame()) == len(scores)
assert {"file", "top", "log_odds", "comprehensiveness", "sufficiency"} <= scores[0].keys()

# Plots.
pairs = bert.interactions("plot is fun")[0]
for draw in [
    lambda ax: shapwise.plots.bar(both, max_display=5, output="yes", ax=ax),
    lambda ax: shapwise.plots.waterfall(row, max_display=5, ax=ax),
    lambda ax: shapwise.plots.beeswarm(result, max_display=5, ax=ax),
    lambda ax: shapwise.plots.dependence(result, feature="a", color="b", ax=ax),
    lambda ax: shapwise.plots.words(texts[:1], max_display=5, min_count=1, ax=ax),
    lambda ax: shapwise.plots.heatmap(pairs, max_display=5, ax=ax),
    lambda ax: shapwise.plots.graph(pairs, max_display=5, ax=ax),
    lambda ax: shapwise.plots.faithfulness(scores, metric="sufficiency", remove="pad", ax=ax),
]:
    figure, axes = plt.subplots()
    assert draw(axes) is axes
    plt.close(figure)
