"""Reason codes: one definition, in the command, in frames and in a row."""

import csv
import io
import json

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

import shapwise

WORDING = {"income": "Income too low", "credit_score": '=HYPERLINK("x"), or a low score'}


@pytest.fixture
def model(examples):
    return examples / "loans-xgboost.json"


@pytest.fixture
def explain(command, model, examples):
    def run(*words):
        return command("explain", "--model", model, "--input", examples / "loans.csv", *words)

    return run


def stored(tmp_path, values, half_widths=None, **members):
    lines = []
    for index, row in enumerate(values):
        features = [{"name": f"x{j}", "value": value} for j, value in enumerate(row)]
        line = {"index": index, "output": "y", "prediction": sum(row), "base": 0}
        if half_widths is not None:
            line["interval"] = {"kind": "sampling", "level": 0.95}
            for feature, half in zip(features, half_widths[index], strict=True):
                feature |= {"low": feature["value"] - half, "high": feature["value"] + half}
        lines.append(json.dumps(line | {"features": features} | members))
    (tmp_path / "r.jsonl").write_text("\n".join(lines))
    return shapwise.load(tmp_path / "r.jsonl")


def lists(frame):
    return [
        [name for name in row if isinstance(name, str)]
        for row in frame.filter(like="reason_").values
    ]


@pytest.mark.parametrize("by", ["magnitude", "positive", "negative"])
def test_every_view_gives_the_sorted_values(explain, command, model, examples, tmp_path, by):
    result = shapwise.Explainer(model)(examples / "loans.csv")
    strength = {"magnitude": np.abs, "positive": np.positive, "negative": np.negative}[by](
        result.values
    )
    order = np.argsort(-strength, axis=1, kind="stable")[:, :3]
    expected = [
        [result.feature_names[j] for j in row if own[j] > 0]
        for row, own in zip(order, strength, strict=True)
    ]
    frame = result.reasons(3, by)
    assert lists(frame) == expected
    assert [[reason.name for reason in row.top(3, by)] for row in result] == expected
    has = frame["reason_1"].notna().to_numpy()
    firsts = np.flatnonzero(has), order[has, 0]
    np.testing.assert_array_equal(frame["value_1"][has], result.values[firsts])
    assert (
        frame["data_1"][has].fillna(-1).tolist()
        == pd.Series(result.data[firsts]).fillna(-1).tolist()
    )
    assert not frame["could_change"].any()

    asked = ["--reasons", 3, "--reasons-by", by]
    text = explain(*asked, "--format", "csv").stdout
    table = pd.read_csv(io.StringIO(text), index_col="index")
    assert list(table) == list(frame)
    assert lists(table) == expected
    np.testing.assert_allclose(table.filter(like="value_"), frame.filter(like="value_"), 1e-12)
    lines = [json.loads(line) for line in explain(*asked).stdout.splitlines()]
    assert [[reason["name"] for reason in line["reasons"]] for line in lines] == expected
    result.save(tmp_path / "r.jsonl")
    assert (
        command("report", "--input", tmp_path / "r.jsonl", *asked, "--format", "csv").stdout == text
    )


@pytest.mark.parametrize(
    ("values", "half_widths", "count", "by", "doubt"),
    [
        ([3, 2, 1], [0.3, 0.3, 0.3], 2, "positive", False),
        ([3, 2, 1], [0.45, 0.45, 0.45], 2, "positive", True),  # apart one by one, not all at once
        ([3, 2, 1.9], [0.1, 0.1, 0.1], 1, "positive", False),
        ([3, 2, 1.9], [0.1, 0.1, 0.1], 2, "positive", True),  # another could take its place
        ([3, -0.05, -2], [0.1, 0.1, 0.1], 2, "positive", True),  # the list could grow
        ([3, 0.05, -2], [0.1, 0.1, 0.1], 2, "positive", True),  # or shrink
        ([3, -1, -2], [0.1, 0.1, 0.1], 2, "positive", False),
        ([3, -2.9, 0], [0.1, 0.1, 0], 1, "magnitude", True),
        ([2, 2, 0], [0, 0, 0], 3, "magnitude", False),
    ],
)
def test_the_flag(tmp_path, values, half_widths, count, by, doubt):
    frame = stored(tmp_path, [values], [half_widths]).reasons(count, by)
    assert frame["could_change"].tolist() == [doubt]


@pytest.mark.parametrize(
    ("values", "correlation", "by", "doubt"),
    [
        ([3, 2.3], 0, "positive", False),  # the intervals meet, but the lead's stays above 0
        ([3, 2.3], -0.9, "positive", True),
        ([3, 2.6], 0.7, "positive", False),
        ([3, 2.8], 1, "positive", True),  # an estimate of 1 is not taken at its word
        ([3, -2.6], 0.7, "magnitude", True),  # a shared error moves their sizes apart
        ([3, -2.6], -0.7, "magnitude", False),
        ([3, 2.3], "none", "positive", True),  # what is no correlation is passed over
        ([3, 2.3], 7, "positive", True),
    ],
)
def test_the_flag_follows_the_errors_correlation(tmp_path, values, correlation, by, doubt):
    known = {"features": [1, 0], "values": [correlation]}
    interval = {"kind": "sampling", "level": 0.95, "correlations": known}
    result = stored(tmp_path, [values], [[0.4, 0.4]], interval=interval)
    assert result.reasons(1, by)["could_change"].tolist() == [doubt]
    assert result.interval == {"kind": "sampling", "level": 0.95}


def test_settle_stops_each_row_once_its_strongest_are_in_order(tmp_path):
    def model(x):
        return np.tanh(x[:, 1:] @ np.geomspace(2, 0.02, 15)) + 0 * x[:, 0]

    random = np.random.default_rng(0)
    rows, background = random.normal(size=(30, 16)), random.normal(size=(2, 16))
    exact = shapwise.Explainer(model, background, estimator="exact")(rows)
    result = shapwise.Explainer(model, background, estimator="permutation", settle=2)(rows)
    result.save(tmp_path / "r.jsonl")
    frame = shapwise.load(tmp_path / "r.jsonl").reasons(2)
    settled = np.array([not any("not settled" in note for note in row.notes) for row in result])
    calls = np.array([row.method["calls"] for row in result])
    right = np.all(np.equal(lists(frame), lists(exact.reasons(2))), axis=1)
    assert settled.sum() >= 20
    assert not frame["could_change"][settled].any()
    assert right[settled].mean() >= 0.95
    assert np.median(calls) < result[0].method["budget"] / 8
    assert result[0].method["settle"] == 2


def test_sampled_values_without_intervals_are_never_called_safe(tmp_path):
    result = stored(tmp_path, [[3, 1]], method={"estimator": "permutation"})
    assert result.reasons()["could_change"].isna().all()
    assert [reason.could_swap for reason in result[0].top()] == [None, None]


def test_a_list_called_safe_is_seldom_wrong(tmp_path):
    """The hardest case: a lucky one among many equals stands out."""
    random = np.random.default_rng(0)
    truth = np.append(np.full(30, 9.99), 10.0)
    errors = np.append(np.ones(30), 1e-3) * np.ones((400, 1))
    errors[200:] *= 1e-3
    values = truth + errors * random.normal(size=errors.shape)
    frame = stored(tmp_path, values.tolist(), (norm.ppf(0.975) * errors).tolist()).reasons(1)
    safe, wrong = ~frame["could_change"].to_numpy(bool), frame["reason_1"].to_numpy() != "x30"
    assert wrong[:200].mean() > 0.9
    assert (safe & wrong).mean() < 0.01
    assert safe[200:].mean() > 0.9


@pytest.mark.parametrize(
    "content",
    [
        "feature,wording\nincome,Income too low\n"
        'credit_score,"=HYPERLINK(""x""), or a low score"\n',
        "\ufeffReason codes\r\n\r\nCode;Feature;Wording\r\n7;Income ;Income too low\r\n"
        '8;Credit Score;"=HYPERLINK(""x""), or a low score"\r\n',
        json.dumps(WORDING, indent=2),
    ],
)
def test_wording_from_a_file_stays_text(explain, model, loans, tmp_path, content):
    (tmp_path / "w").write_bytes(content.encode())
    run = explain("--reasons", 1, "--wording", tmp_path / "w", "--format", "csv")
    said = {row["reason_1"]: row["wording_1"] for row in csv.DictReader(io.StringIO(run.stdout))}
    assert (said["income"], said["amount"]) == ("Income too low", "")
    assert said["credit_score"] == "'" + WORDING["credit_score"]
    result = shapwise.Explainer(model)(loans)
    frame = result.reasons(2, wording=tmp_path / "w")
    pd.testing.assert_frame_equal(frame, result.reasons(2, wording=WORDING))
    assert frame["wording_2"].equals(frame["reason_2"].map(WORDING))
    with pytest.raises(ValueError, match="overwrite"):
        result.save(tmp_path / "w", format="csv", reasons=2)


def test_a_group_has_wording_and_no_cell(model, loans):
    result = shapwise.Explainer(model, groups={"means": ["income", "amount"]})(loans)
    frame = result.reasons(1, wording={"means": "Loan too large"}).query("reason_1 == 'means'")
    assert set(frame["wording_1"]) == {"Loan too large"}
    assert frame["data_1"].isna().all()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--reasons", "0"], "whole number"),
        (["--reasons-by", "positive"], "--reasons 4"),
        (["--reasons", "2", "--summary"], "no summary"),
        (["--reasons", "2", "--format", "html"], "no page"),
        (["--reasons", "2", "--wording", '{"incme": "Low"}'], '"incme", which is no feature'),
        (["--reasons", "2", "--wording", '{"income": "a", "Income": "b"}'], "two texts"),
        (["--reasons", "2", "--wording", '{"income": 3}'], "must be texts"),
        (["--reasons", "2", "--wording", "{}"], "the wording is empty"),
        (["--layout", "wide"], "is for Parquet"),
    ],
)
def test_refusals(explain, words, message):
    run = explain(*words)
    assert (run.returncode > 0, run.stdout) == (True, "")
    assert message in run.stderr


def test_bad_rows_keep_their_place_and_kept_names_do_not_clash(command, model, loans, tmp_path):
    rows = loans.head(3).astype({"income": object}).rename(columns={"id": "value_1"})
    rows.loc[[0, 2], "income"] = "a lot"
    rows.to_csv(tmp_path / "rows.csv", index=False)
    words = ["explain", "--model", model, "--input", tmp_path / "rows.csv", "--keep", "value_1"]
    run = command(*words, "--reasons", 9, "--format", "csv")
    table = pd.read_csv(io.StringIO(run.stdout))
    assert run.returncode == 1
    assert table["keep_value_1"].tolist() == rows["value_1"].tolist()
    assert (
        table["error"].notna().tolist() == table["reason_1"].isna().tolist() == [True, False, True]
    )
    shown = command(*words, "--reasons", 2, "--format", "pretty").stdout
    assert shown.count("Error:") == 2
    assert f"1  {table['reason_1'][1]}" in shown
