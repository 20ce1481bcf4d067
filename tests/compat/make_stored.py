"""Writes today's formats into stored/, under the versions that they carry. It replaces nothing.

PYTHONPATH=python build/peers/bin/python tests/compat/make_stored.py
"""

import hashlib
import json
import subprocess
from functools import partial
from pathlib import Path

import catboost
import numpy as np
import pandas as pd
import safetensors.numpy
from sklearn import preprocessing as prep
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import make_pipeline

import shapwise

FOREST, EXPLAINER, RESULTS = 1, 1, 1
STORED = Path(__file__).with_name("stored")
ROOT = Path(__file__).parents[2]


def command(*words, stdin=None):
    line = [ROOT / "build/shapwise", *words, "--quiet"]
    return subprocess.run(line, input=stdin, stdout=subprocess.PIPE, text=True, cwd=ROOT).stdout


def store(name, flag, save):
    """A file, and beside it what the command makes of it."""
    path = STORED / f"{name}.safetensors"
    if not path.exists():
        save(path)
        model = [flag, path.relative_to(ROOT)]
        lines = command("info", *model)
        rows = ["--input", STORED / "rows.csv"]
        tuned = ["--background", rows[1], "--target=predicted"] if "scorecard" in name else []
        lines += command("predict", *model, *rows) + command("explain", *model, *rows, *tuned)
        path.with_suffix(".expected").write_text(lines)


def make_pipelines(rows, labels):
    """Version 2: every general operation of a recipe, a linear term and a tuned threshold."""
    steps = make_column_transformer(
        (make_pipeline(SimpleImputer(), prep.PowerTransformer()), ["débit"]),
        (prep.SplineTransformer(3, 2, extrapolation="periodic"), ["age"]),
        (prep.QuantileTransformer(n_quantiles=4, output_distribution="normal"), ["age"]),
        (prep.OneHotEncoder(handle_unknown="ignore"), ["job"]),
    )
    for name, last in {
        "scorecard": FixedThresholdClassifier(LogisticRegression(), threshold=0.9),
        "pipeline": RandomForestClassifier(2, max_depth=3, random_state=0),
    }.items():
        model = make_pipeline(steps, last).fit(rows, labels)
        store(f"forest-2-{name}", "--model", partial(shapwise.save_model, model, rows=rows))


def make_catboost(rows, labels):
    """Version 2: hashed labels, statistics of one column and of two, and an offset."""
    settings = {"max_ctr_complexity": 2, "model_size_reg": 0, "allow_writing_files": False}
    model = catboost.CatBoostClassifier(8, depth=3, cat_features=["job"], verbose=0, **settings)
    model.fit(rows[["débit", "job"]], labels)
    store("forest-2-catboost", "--model", partial(shapwise.save_model, model, offset="age"))


def save_leaky(model, rows, path):
    """Version 2. The paper's networks take 4 MB, so only 16 units of each layer are kept."""
    shapwise.train(model, rows, path, epochs=1, preset="paper")
    with safetensors.safe_open(path, "np") as file:
        metadata = file.metadata() | {"checksum": "sha256:" + 64 * "0"}
    tensors = {
        name: tensor[tuple(slice(16 if size == 512 else None) for size in tensor.shape)].copy()
        for name, tensor in safetensors.numpy.load_file(path).items()
    }
    content = safetensors.numpy.save(tensors, metadata)
    path.write_bytes(content.replace(64 * b"0", hashlib.sha256(content).hexdigest().encode(), 1))


def make_models():
    random = np.random.default_rng(0)
    rows = pd.DataFrame(random.normal(size=(300, 2)).round(2), columns=["age", "débit"])
    rows["job"] = pd.Categorical(random.choice(["cook", "nurse", "pilot"], len(rows)))
    score = rows["age"] * (1 + rows["débit"]) + (rows["job"] == "nurse")
    rows.loc[::7, "débit"] = np.nan
    bagged = RandomForestClassifier(4, max_depth=3, random_state=0).fit(
        rows[["age", "débit"]], np.where(score > 0.3, "yes", "no")
    )
    boosted = HistGradientBoostingRegressor(max_iter=5, max_depth=3).fit(rows, score)
    store(f"forest-{FOREST}-bagged", "--model", lambda path: shapwise.save_model(bagged, path))
    store(f"forest-{FOREST}-boosted", "--model", lambda path: shapwise.save_model(boosted, path))
    make_pipelines(rows, score > 0.3)
    make_catboost(rows, (rows["job"] == "nurse") ^ (rows["débit"] > 0))
    store(
        f"explainer-{EXPLAINER}",
        "--explainer",
        lambda path: shapwise.train(bagged, rows, path, epochs=3),
    )
    store("explainer-2-leaky", "--explainer", partial(save_leaky, bagged, rows))


def make_results():
    """A line of each kind that the command writes."""
    text = ["--model", "tests/fixtures/checkpoints/bert"]
    plot = [*text, "--text", "plot is fun 😀"]
    bagged = ["--model", f"tests/compat/stored/forest-{FOREST}-bagged.safetensors"]
    row = [*bagged, "--input=-", "--keep=id"]
    rows = "id,age,débit\n007,0.5,\n"
    background = ["--background", STORED / "rows.csv"]
    explained = command("explain", *plot, "--text-pair", "the cast", "--target=all")
    return [
        explained,
        command("explain", *plot, "--max-length=4", "--baseline=mask"),
        command("interactions", *plot, "--index=asymmetric"),
        command("diagnose", *plot, "--baseline=random", "--corpus=examples/corpus.txt"),
        command("predict", *plot),
        command("evaluate", *text, "--input=-", "--top=50", stdin=explained),
        command("report", "--input=-", "--summary", "--format=jsonl", stdin=explained),
        command("explain", *row, stdin=rows + "torn\n"),
        command("explain", *row, "--groups", json.dumps({"both": ["age", "débit"]}), stdin=rows),
        command("explain", *row, *background, "--interval=bounds", stdin=rows),
        command("interactions", *row, stdin=rows),
        (STORED / f"forest-{FOREST}-boosted.expected").read_text(),
        (STORED / f"explainer-{EXPLAINER}.expected").read_text(),
    ]


make_models()
results = STORED / f"results-{RESULTS}.jsonl"
if not results.exists():
    parts = make_results()
    assert all(parts)
    results.write_text("".join(parts))
