"""Drift: the features' parts in the change of the mean prediction."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.linear_model import LinearRegression

import shapwise

WEIGHTS = pd.Series({"a": 2.0, "b": -1.0, "c": 0.5})


def table(seed, size=200, shift=0):
    cells = np.random.default_rng(seed).integers(0, 2, (size, 3))
    return pd.DataFrame(cells + np.array([0, shift, 0]), columns=WEIGHTS.index)


@pytest.fixture(scope="module")
def linear():
    return shapwise.Explainer(LinearRegression().fit(table(0), table(0) @ WEIGHTS), table(0, 5))


def test_a_linear_models_drift_is_each_weight_times_its_columns_change(linear):
    before, after = table(1), table(2, 150, shift=1)
    report = linear.drift(before, after)
    found = report.to_frame().set_index("feature")
    assert found.index[found.flagged].tolist() == ["b"] and len(found) == 3
    for name, weight in WEIGHTS.items():
        welch = stats.ttest_ind(weight * after[name], weight * before[name], equal_var=False)
        assert found.change[name] == pytest.approx(
            weight * (after[name].mean() - before[name].mean())
        )
        assert found.loc[name, ["low", "high"]].tolist() == pytest.approx(
            welch.confidence_interval()
        )
    whole, welch = (
        report[0]["drift"],
        stats.ttest_ind(after @ WEIGHTS, before @ WEIGHTS, equal_var=False),
    )
    assert whole["change"] == pytest.approx(found.change.sum())
    assert [whole["low"], whole["high"]] == pytest.approx(welch.confidence_interval())
    assert f"a change of {whole['change']:+.3g}" in " ".join(repr(report).split())


def test_rows_that_are_equal_by_chance_are_not_paired(linear):
    reports = [linear.drift(table(seed), table(seed + 100)) for seed in range(100)]
    features = [feature for report in reports for feature in report[0]["features"]]
    assert 0.92 <= np.mean([f["low"] <= 0 <= f["high"] for f in features]) <= 0.98


def test_the_drift_of_a_loss_finds_a_column_that_changed_its_meaning(linear):
    before, after = table(1), table(2)
    before["y"], after["y"] = before @ WEIGHTS, after @ WEIGHTS + 2 * after.b
    (line,) = linear.drift(before, after, truth="y", loss=True)
    assert line["features"][0]["name"] == "b"
    assert line["drift"]["change"] == pytest.approx(np.mean((2 * after.b) ** 2))
    base = line["mean_base"] - line["versus"]["mean_base"]
    assert base + sum(f["change"] for f in line["features"]) == pytest.approx(
        line["drift"]["change"]
    )
    assert f"{base:+.3g} is the base's" in line["notes"][0]


def test_the_command_gives_the_same_from_tables_and_from_results(installed, examples, tmp_path):
    loans, model = pd.read_csv(examples / "loans.csv"), examples / "loans-xgboost.json"
    sides = {"may": loans[loans.credit_score > 650], "june": loans[loans.credit_score <= 650]}
    explainer = shapwise.Explainer(model)
    for name, rows in sides.items():
        rows.to_csv(tmp_path / f"{name}.csv", index=False)
        rows.to_parquet(tmp_path / f"{name}.parquet", index=False)
        explainer(rows).save(tmp_path / f"{name}.jsonl")
    (expected,) = explainer.drift(*sides.values())
    assert expected["features"][0]["name"] == "credit_score"
    odds = [shapwise.Explainer(model, scale="log-odds").predict(x)[:, 1] for x in sides.values()]
    changes = [feature["change"] for feature in expected["features"]]
    assert sum(changes) == pytest.approx(odds[1].mean() - odds[0].mean())
    for words, may, june in (
        (("drift", "--model", model), "may.csv", "june.csv"),
        (("drift", "--model", model), "may.parquet", "june.csv"),
        (("compare", "--drift"), "may.jsonl", "june.jsonl"),
    ):
        (line,) = installed.lines(*words, "--input", tmp_path / may, tmp_path / june)
        assert (line["features"], line["drift"]) == (expected["features"], expected["drift"])


def test_what_does_not_add_up_is_refused(linear, command, checkpoints):
    other = shapwise.Explainer(LinearRegression().fit(table(0), table(0).a), table(0, 5))
    with pytest.raises(ValueError, match="their model_id is"):
        shapwise.compare(linear(table(1)), other(table(2)), drift=True)
    words = shapwise.Explainer(checkpoints / "distilbert")
    with pytest.raises(ValueError, match="drift is for tables"):
        words.drift(["fun"], ["plot"])
    with pytest.raises(ValueError, match="two tables' values"):
        shapwise.compare(words("fun"), words("plot"), drift=True)
    assert "drift needs two tables" in command("drift", "--model", "m", "--input", "a").stderr
