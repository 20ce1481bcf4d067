"""Trained explainers, from Python: a forest's, and the file against docs/formats.md."""

import hashlib
import json
import math
from itertools import count, takewhile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from sklearn.ensemble import RandomForestClassifier

import shapwise

VERSION_1 = Path(__file__).parents[1] / "fixtures/amortized/explainer-1.safetensors"


class Specified:
    """A two-class ensemble's default explainer, read as the documentation says."""

    def __init__(self, path):
        content = path.read_bytes()
        size = int.from_bytes(content[:8], "little")
        header, data = json.loads(content[8 : 8 + size]), content[8 + size :]
        digits = header.pop("__metadata__")["checksum"].removeprefix("sha256:")
        assert hashlib.sha256(content.replace(digits.encode(), b"0" * 64)).hexdigest() == digits
        types = {"F32": "<f4", "F64": "<f8"}
        self.tensors = {
            name: np.frombuffer(data[slice(*t["data_offsets"])], types[t["dtype"]]).reshape(
                t["shape"]
            )
            for name, t in header.items()
        }

    def network(self, name, x):
        for layer in takewhile(lambda n: f"{name}.{n}.bias" in self.tensors, count()):
            t = np.clip(x / 4 + 0.5, 0, 1)
            x = x * t * t * (3 - 2 * t) if layer else x
            x = x @ self.tensors[f"{name}.{layer}.weight"] + self.tensors[f"{name}.{layer}.bias"]
        return x

    def bounds(self, row):
        """The second class's values in the lower and the upper game."""
        column, kind, low, high, centre, gain = self.tensors["inputs"].T
        cells, varies = row[column.astype(int)], np.isin(range(len(row)), column)
        clamped = np.where(np.isnan(cells), centre, cells.clip(low, high))
        inputs = (
            np.choose(kind.astype(int), [clamped, cells == low, np.isnan(cells)]) - centre
        ) * gain
        whole = np.r_[inputs, varies]
        full, base = (
            softmax(self.network("surrogate", x).reshape(2, 2), 1) for x in (whole, 0 * whole)
        )
        values = self.network("explainer.0", inputs).reshape(2, 2, -1)
        values = (values - values.mean(1, keepdims=True)) * varies
        values += (full - base - values.sum(2))[..., None] * varies / varies.sum()
        return values[1, 1], values[0, 1]


def test_a_version_1_file_means_what_the_documentation_says():
    rows = np.array([[0.3, -1, 0.5, 1], [-1.2, np.nan, 2, 1], [0, 0.7, -0.4, 1]])
    specified = Specified(VERSION_1)
    bounds = shapwise.Explainer(explainer=VERSION_1)(rows)
    for row, found in zip(rows, bounds, strict=True):
        lower, upper = specified.bounds(row)
        np.testing.assert_allclose([found.low, found.high], np.sort([lower, upper], 0), atol=1e-5)
        flags = [feature.get("reversed", False) for feature in found.lines[0]["features"]]
        assert flags == list(lower > upper)
    learned = shapwise.Explainer(explainer=VERSION_1, interval="learned", level=0.9)(rows)
    errors = specified.tensors["errors"][1]
    bars = errors[:, math.ceil((errors.shape[1] + 1) * 0.9) - 1]
    np.testing.assert_allclose(learned.high[0] - learned.values[0], bars, atol=1e-12)


def test_the_paper_preset_outlives_a_spike_of_its_loss():
    """On these rows, its first epoch's is over a hundred times the untrained one."""
    rows = np.random.default_rng(0).normal(size=(300, 2)).round(2)
    rows[::7, 1] = np.nan
    forest = Path(__file__).parents[1] / "compat/stored/forest-1-bagged.safetensors"
    report = shapwise.train(forest, rows, preset="paper", epochs=8).info["training"]
    assert report["explainer_epochs"] == 8 and report["relative_error"] < 1


def test_a_forests_explainer_stands_alone_and_refuses_another_forest(tmp_path):
    rows = pd.DataFrame(np.random.default_rng(1).normal(size=(300, 3)), columns=["a", "b", "c"])
    labels = np.where(rows.a + rows.b / 2 > 0, "yes", "no")
    forest, other = (RandomForestClassifier(20, random_state=s).fit(rows, labels) for s in (0, 1))
    path = tmp_path / "explainer.safetensors"
    trained = shapwise.train(forest, rows, path, epochs=2)
    assert trained.info["training"]["surrogate_r2"] > 0.9
    assert trained.info["notes"] == []

    line = trained(rows[:1])[0].lines[0]
    assert (line["output"], line["explains"]) == ("yes", "surrogate")
    assert line["model_prediction"] == pytest.approx(forest.predict_proba(rows[:1])[0, 1])
    alone = shapwise.Explainer(explainer=path)(rows[["c", "b", "a"]][:1])[0].lines[0]
    assert alone["features"] == line["features"]
    assert "model_prediction" not in alone
    with pytest.raises(ValueError, match="trained on another model"):
        shapwise.Explainer(other, explainer=path)
