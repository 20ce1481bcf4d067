"""Audits of models: what they estimate, what they cost, and how they judge predictions."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import shapwise

TEXT = "plot is fun but confusing is it"


@pytest.fixture
def model(checkpoints):
    return checkpoints / "distilbert"


@pytest.mark.parametrize("terms", [None, ["is", "fun but"]])
@pytest.mark.parametrize("corpus", [None, ["it is it is it is it", "but but plot fun fun fun is"]])
def test_an_audits_values_are_the_shapley_values_on_average(model, terms, corpus):
    game = {"baseline": "random", "corpus": corpus} if corpus else {}
    settings = {"scale": "log-odds", "target": "POSITIVE", "estimator": "exact"}
    exact = shapwise.Explainer(model, **game, **settings)(TEXT)[0].values
    if terms:
        exact = np.append(exact[[1, 2, 3, 5]], exact[[0, 4, 6]].sum())

    # Each copy takes a walk of its own.
    rows = shapwise.Explainer(model, **game).audit([TEXT] * 300, terms=terms)
    values = np.array(rows.rows.values)
    assert (abs(values.mean(0) - exact) < 3.5 * stats.sem(values)).all()
    assert abs(exact).max() > 7 * stats.sem(values).max()
    np.testing.assert_allclose(values.sum(1), rows.rows.predictions - rows.rows.base_values)


def test_a_budget_buys_more_walks(model):
    settings = {"scale": "log-odds", "target": "POSITIVE"}
    exact = shapwise.Explainer(model, estimator="exact", **settings)(TEXT)[0].values
    row = shapwise.Explainer(model, budget=20_000).audit(TEXT).rows[0]
    assert 19_990 < row.method["calls"] <= 20_000
    np.testing.assert_allclose(row.values, exact, atol=0.05 * abs(exact).max())
    with pytest.raises(ValueError, match="budget=8 or more"):
        shapwise.Explainer(model, budget=7).audit(TEXT)


def test_a_text_costs_a_call_a_word_and_none_without_a_term():
    seen = []

    def score(texts):
        seen.extend(texts)
        return np.array([2.0 * ("gem" in text) + 0.01 * len(text) for text in texts])

    explainer = shapwise.Explainer(score)
    long = " ".join(f"w{i}" for i in range(300))
    assert explainer.audit([long]).rows[0].method["calls"] == 301
    seen.clear()
    audit = explainer.audit([f"{long} gem", "nothing of note"], terms=["GEM"])
    assert [row.method["calls"] for row in audit.rows] == [pytest.approx(20, abs=4), 0]
    assert set(seen) & {"nothing", "of", "note", "nothing of", "of note"} == set()
    assert audit[0]["features"][0]["mean"] == pytest.approx(2.04, abs=0.011)


def test_terms_are_spelt_as_the_tokenizer_does(model, tmp_path):
    (tmp_path / "terms.txt").write_bytes("\ufeff# a comment\r\n\r\nFún\r\nplot is\r\n".encode())
    audit = shapwise.Explainer(model).audit([TEXT, "FUN"], terms=tmp_path / "terms.txt")
    assert {f["name"]: f["rows"] for f in audit[0]["features"]} == {"Fún": 2, "plot is": 1}
    audit.rows.save(tmp_path / "rows.jsonl")
    assert shapwise.load(tmp_path / "rows.jsonl").summary().lines == audit.lines


@pytest.mark.parametrize("option", ["terms", "groups"])
def test_a_nul_does_not_cut_a_list_short(model, examples, tmp_path, option):
    (tmp_path / "list").write_bytes(b'{"a": ["income"]}\n\0plot\n')
    with pytest.raises(ValueError, match="has a NUL character"):
        if option == "terms":
            shapwise.Explainer(model).audit(TEXT, terms=tmp_path / "list")
        else:
            shapwise.Explainer(examples / "loans-xgboost.json", groups=tmp_path / "list")


def test_the_command_audits_as_python_does(model, command, tmp_path):
    rows = pd.DataFrame({"text": [TEXT, "fun", "is it", "plot"] * 2, "source": list("aaaabbbb")})
    rows["gold"] = ["positive", "NEGATIVE", "1", "0", "1", "1", "0", "0"]
    rows.to_csv(tmp_path / "rows.csv", index=False)
    words = ["--model", model, "--input", tmp_path / "rows.csv", "--by=source", "--truth=gold"]
    explainer = shapwise.Explainer(model)
    audit = explainer.audit(rows, by="source", truth="gold")
    assert command.lines("audit", *words) == audit.lines
    assert {(one["output"], one["scale"]) for one in audit} == {("POSITIVE", "log-odds")}
    right = explainer.predict(rows).argmax(1) == [1, 0, 1, 0, 1, 1, 0, 0]
    assert [one["correct"] for one in audit.rows.lines] == list(right)
    assert explainer("fun")[0].scale == "probability"


def test_a_tables_predictions_are_judged_among_all_classes():
    from sklearn.ensemble import RandomForestClassifier

    generator = np.random.default_rng(0)
    rows = pd.DataFrame(generator.normal(size=(200, 2)), columns=["x", "y"])
    gold = generator.choice(list("abc"), 200)
    forest = RandomForestClassifier(5, max_depth=3, random_state=0).fit(rows, gold)
    audit = shapwise.Explainer(forest).audit(rows.assign(gold=gold), truth="gold")
    right = forest.predict(rows) == gold
    found = {(one["output"], one["correct"]): one["rows"] for one in audit}
    assert found == {(k, ok): (right == ok).sum() for k in "abc" for ok in (True, False)}
    labels = ["d", None, *gold[2:]]
    with pytest.warns(UserWarning, match='true label "d" is no class'):
        audit = shapwise.Explainer(forest, target="a").audit(rows.assign(gold=labels), truth="gold")
    assert [one["rows"] for one in audit if "rows" in one and "correct" not in one] == [1]


@pytest.mark.parametrize(
    "name, options, truth, message",
    [
        ("distilbert", {"estimator": "proxy"}, None, "leave out estimator="),
        ("distilbert", {"precision": "int8"}, None, "leave out precision="),
        ("roberta-multi-label", {}, "gold", "separate questions"),
        ("bert-one-output", {"activation": "none"}, "gold", "gives no class"),
    ],
)
def test_what_an_audit_cannot_honour_is_refused(checkpoints, name, options, truth, message):
    with pytest.raises(ValueError, match=message):
        shapwise.Explainer(checkpoints / name, **options).audit(
            {"text": "fun", "gold": 1}, truth=truth
        )
