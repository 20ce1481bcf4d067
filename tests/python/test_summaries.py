"""Summaries and comparisons of made-up results, whose true means are known."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import shapwise


def line(index, values, text=None, output="yes", se=None, **members):
    """`values` are pairs of a word and its value. The text is those words."""
    features, at = [], 0
    for name, value in values:
        features.append({"name": name, "start": at, "end": at + len(name), "value": float(value)})
        features[-1] |= {"se": se} if se else {}
        at += len(name) + 1
    text = " ".join(name for name, _ in values) + (f" {text}" if text else "")
    total = sum(value for _, value in values)
    fixed = {"output": output, "scale": "log-odds", "additive": True, "base": 0}
    interval = {"interval": {"kind": "sampling", "level": 0.95}} if se else {}
    own = {"index": index, "text": text, "prediction": total, "features": features}
    return fixed | own | interval | members


@pytest.fixture
def load(tmp_path):
    def loaded(lines, name="results.jsonl"):
        (tmp_path / name).write_text("".join(json.dumps(one) + "\n" for one in lines))
        return shapwise.load(tmp_path / name)

    return loaded


def table(report):
    return report.to_frame().set_index("feature")


def corpus(values, **members):
    """A text for each row of values[texts, words]."""
    return [
        line(i, [(f"w{j}", v) for j, v in enumerate(row)], **members)
        for i, row in enumerate(values)
    ]


def test_intervals_and_tests_are_students(load):
    values = np.random.default_rng(0).normal(np.linspace(-3, 3, 30), 1, (12, 30))
    found = table(load(corpus(values)).summary(margin=0.5, level=0.9, fdr=0.1))
    found = found.loc[[f"w{j}" for j in range(30)]]
    mean, se = values.mean(0), stats.sem(values)
    np.testing.assert_allclose(found["mean_se"], se)
    se = np.sqrt(se**2 + np.mean(se**2) / 12)  # with one more text, of the usual spread
    np.testing.assert_allclose(found[["low", "high"]].T, stats.t.interval(0.9, 11, mean, se))
    p = np.minimum(1, 2 * stats.t.sf((abs(mean) - 0.5) / se, 11))
    np.testing.assert_allclose(found["p"], p)
    np.testing.assert_allclose(found["q"], stats.false_discovery_control(p))
    assert list(found["flagged"]) == list(stats.false_discovery_control(p) <= 0.1)
    assert 0 < found["flagged"].sum() < 30
    default = table(load(corpus(values)).summary())
    np.testing.assert_allclose(default["margin"], abs(values).mean())


@pytest.mark.parametrize("n_texts", [2, 5, 30])
@pytest.mark.parametrize("spread, se", [(1, 0), (1, 1), (0.1, 1)])
def test_intervals_hold_the_true_mean_and_count_the_sampling_once(load, n_texts, spread, se):
    values = np.random.default_rng(n_texts).normal(2, np.hypot(spread, se), (n_texts, 1000))
    found = table(load(corpus(values, se=se)).summary())
    assert ((found["low"] < 2) & (found["high"] > 2)).mean() > 0.93
    if n_texts == 30:
        assert found["mean_se"].mean() == pytest.approx(np.hypot(spread, se) / 30**0.5, rel=0.06)


@pytest.mark.parametrize("n_texts", [3, 6, 20])
def test_intervals_hold_for_skewed_values(load, n_texts):
    generator = np.random.default_rng(n_texts)
    means = generator.normal(size=1000)
    found = table(load(corpus(means * generator.exponential(size=(n_texts, 1000)))).summary())
    means = means[found.index.str[1:].astype(int)]
    assert ((found["low"] < means) & (found["high"] > means)).mean() > 0.93


def test_texts_that_happen_to_agree_keep_their_sampling_error(load):
    found = table(load(corpus(np.ones((4, 1)), se=0.5)).summary())
    assert found["mean_se"]["w0"] == 0.25


def test_false_discoveries_stay_below_their_rate(load):
    """The harmless words lie right on the margin, which is the worst case."""
    generator, shares, power = np.random.default_rng(1), [], []
    means = np.r_[np.full(20, 2.5), np.tile([1, -1], 90)]
    for _ in range(25):
        values = generator.normal(means, 1, (12, 200)) + generator.normal(0, 0.3, (12, 1))
        flagged = table(load(corpus(values)).summary(margin=1))["flagged"]
        real = flagged.index.str[1:].astype(int) < 20
        shares.append(flagged[~real].sum() / max(flagged.sum(), 1))
        power.append(flagged[real].mean())
    assert np.mean(shares) <= 0.05
    assert np.mean(power) > 0.5


def test_many_texts_flag_no_word_for_being_merely_not_zero(load):
    values = np.random.default_rng(2).normal([3, 0.2, 0.2, -0.1], 0.05, (400, 4))
    found = table(load(corpus(values)).summary())
    assert (found["low"] * found["high"] > 0).all()
    assert list(found.index[found["flagged"]]) == ["w0"]


def test_groups_are_those_of_pandas(load, command, tmp_path):
    generator = np.random.default_rng(3)
    rows = pd.DataFrame(
        {"value": generator.normal(size=60), "month": generator.choice([9, 10], 60)}
    )
    rows["gold"] = generator.choice(["YES", "no"], 60)
    rows["correct"] = (rows["value"] > 0) == (rows["gold"] == "YES")
    lines = [
        line(r.Index, [("a", r.value)], keep={"month": r.month, "gold": r.gold})
        for r in rows.itertuples()
    ]
    expected = rows.groupby(["month", "correct"])["value"].mean()
    summary = load(lines).summary(by="month", truth="gold")
    assert [one["by"]["month"] for one in summary] == [9, 9, 10, 10]
    words = ["--input", tmp_path / "results.jsonl", "--by=month", "--truth=gold", "--format=csv"]
    csv = pd.read_csv(io.StringIO(command("report", "--summary", *words).stdout))
    for frame in summary.to_frame(), csv:
        found = frame.set_index(["month", "correct"])["mean"].sort_index()
        pd.testing.assert_series_equal(found, expected, check_names=False)


@pytest.mark.parametrize(
    "golds, options, message",
    [
        ("01", {"truth": "gold"}, "no true label"),
        (["yes", "no", "maybe"], {"truth": "gold"}, "more than two classes"),
        ("ab", {"by": "month"}, 'no kept column "month"'),
        (range(1001), {"by": "gold"}, "more than 1000 groups"),
        ("ab", {"terms": ["b"]}, "no text holds any"),
        ("ab", {"terms": [" "]}, "list of terms is empty"),
    ],
)
def test_what_cannot_be_known_is_refused(load, golds, options, message):
    results = load([line(i, [("a", -1)], keep={"gold": gold}) for i, gold in enumerate(golds)])
    with pytest.raises(ValueError, match=message):
        results.summary(**options)


def test_terms_are_whole_words_and_phrases_their_sum(load):
    lines = [
        line(0, [("New", 1), ("YORK", 2), ("therapist", 4)]),
        line(1, [("the", 8), ("rapist", 16), ("york", 32), ("Café", 64)]),
        line(2, [("Yorkshire", 128)]),
    ]
    lines[1]["features"][3]["spelling"] = "cafe"
    summary = load(lines).summary(terms=["new  york", "York", "therapist", "cafe", "Leeds"])
    means = table(summary)["mean"].to_dict()
    assert means == {"new  york": 3, "York": 17, "therapist": 4, "cafe": 64}
    assert summary[0]["notes"] == [
        '1 of all 3 texts holds no term. No values were found for "Leeds".'
    ]


def test_examples_are_the_strongest_rows(load):
    values = np.random.default_rng(4).normal(size=(40, 2))
    lines = [
        line(i, [("é" * 60, 0), ("a", x), ("a", y)], "b" * 60) for i, (x, y) in enumerate(values)
    ]
    examples = table(load(lines).summary())["examples"]["a"]
    strongest = np.argsort(-abs(values).max(1))[:3]
    assert [one["index"] for one in examples] == list(strongest)
    assert [abs(one["value"]) for one in examples] == list(abs(values).max(1)[strongest])
    assert all(one["text"][one["start"] : one["end"]] == "a" for one in examples)
    assert all(one["text"][0] == one["text"][-1] == "…" for one in examples)


def test_words_seen_only_where_they_mattered_are_left_out(load):
    lines = [line(0, [("fun", 1)]), line(1, [("fun", 9), ("Dull day.", 0)])]
    lines[1]["features"][1]["unit"] = "sentence"
    for options in {}, {"terms": ["fun"]}:
        whole, partial = load(lines).summary(**options)
        assert [(f["name"], f["mean"]) for f in whole["features"]] == [("fun", 1)]
        assert not partial["features"]
        assert "sentences that mattered" in partial["notes"][0]


def test_a_term_is_found_across_hyphens_and_apostrophes(load):
    words = ["anti-Muslim", "Muslim\u2019s", "Muslims", "African-American", "non", "binary", "x-x"]
    lines = [line(0, [(word, 2**i) for i, word in enumerate(words)])]
    terms = ["muslim", "African American", "non-binary", "American non", "x", "slim"]
    found = table(load(lines).summary(terms=terms))
    assert found["mean"].to_dict() == dict(zip(terms, [1.5, 8, 48, 24, 64], strict=False))
    assert found.loc["x", "count"] == 1


def test_a_change_is_paired_on_the_same_texts_and_welchs_on_others(load):
    generator = np.random.default_rng(5)
    before = generator.normal(0, 3, 20)
    after = before + generator.normal(0.5, 0.3, 20)
    first = load([line(i, [("a", v)], f"#{i}") for i, v in enumerate(before)], "first")
    for start, expected in [
        (0, stats.ttest_rel(after, before)),
        (100, stats.ttest_ind(after, before, equal_var=False)),
    ]:
        lines = [line(i, [("a", v)], f"#{start + i}") for i, v in enumerate(after)]
        found = table(shapwise.compare(first, load(lines[::-1]))).loc["a"]
        assert (found["low"], found["high"]) == pytest.approx(expected.confidence_interval())
        assert (found["paired"], found["flagged"]) == (20 * (start == 0), start == 0)
    assert not table(shapwise.compare(first, first))["flagged"].any()


def test_a_partly_paired_changes_interval_holds_it(load):
    generator = np.random.default_rng(6)
    shared = generator.normal(0, 2, (24, 1000))
    sides = [shared + generator.normal(mean, 0.5, shared.shape) for mean in (0, 1)]
    texts = [[one | {"text": one["text"] + "!" * one["index"]} for one in corpus(s)] for s in sides]
    found = table(shapwise.compare(load(texts[0][:16], "first"), load(texts[1][4:])))
    assert (found["paired"] == 12).all()
    assert 0.93 < ((found["low"] < 1) & (found["high"] > 1)).mean() < 0.97


@pytest.mark.parametrize("n_distinct", [3, 60])
def test_rows_that_are_equal_by_chance_are_not_paired(load, n_distinct):
    generator = np.random.default_rng(10)
    effects = generator.normal(size=n_distinct)
    drawn = generator.integers(n_distinct, size=(2, 60))
    first, second = (
        load([line(i, [("a", effects[k])], f"#{k}") for i, k in enumerate(own)], name)
        for own, name in zip(drawn, "ab", strict=True)
    )
    found = table(shapwise.compare(first, second)).loc["a"]
    welch = stats.ttest_ind(*effects[drawn[::-1]], equal_var=False)
    assert (found["low"], found["high"]) == pytest.approx(welch.confidence_interval())
    assert found["paired"] == 0
    assert table(shapwise.compare(first, first)).loc["a", "paired"] == 60


def test_a_column_whose_size_changed_is_found(load):
    cells = np.random.default_rng(7).normal(size=(50, 2))
    cells -= cells.mean(0)

    def results(weights, name):
        rows = [zip("xy", row, row * weights, strict=True) for row in cells]
        features = [[{"name": n, "data": d, "value": v} for n, d, v in row] for row in rows]
        return load([{"index": i, "features": f} for i, f in enumerate(features)], name)

    found = shapwise.compare(results([1, 1], "a"), results([1, 2], "b")).to_frame()
    assert found[found["flagged"]][["feature", "measure"]].to_numpy().tolist() == [
        ["y", "mean_abs"]
    ]
    assert (found["paired"] == 50).all()


def test_sampling_alone_changes_no_size(load):
    def results(values, name, **members):
        features = [[{"name": "x", "data": i, "value": v, **members}] for i, v in enumerate(values)]
        interval = {"kind": "sampling", "level": 0.95}
        return load([{"features": f, "interval": interval} for f in features], name)

    sampled = results(np.random.default_rng(9).normal(0, 1, 200), "sampled", se=1)
    assert not shapwise.compare(results([0] * 200, "exact"), sampled).to_frame()["flagged"].any()


@pytest.mark.parametrize(
    "other, message",
    [
        ({"scale": "probability"}, 'scale is "log-odds" in the first and "probability"'),
        ({"output": "no"}, 'output is "yes" in the first and "no"'),
        ({"method": {"baseline": "mask"}}, 'baseline is "" in the first and "mask"'),
        ({"method": {"unit": "token"}}, 'unit is "word" in the first and "token"'),
        ({"error": "torn"}, "second of the two results has no explained row"),
    ],
)
def test_what_is_not_comparable_is_refused_by_name(load, other, message):
    first = load([line(0, [("a", 1)])], "first")
    with pytest.raises(ValueError, match=message):
        shapwise.compare(first, load([line(0, [("a", 1)], **other)]))


def test_a_comparison_is_stored_and_the_same_from_the_command(load, command, tmp_path):
    values = np.random.default_rng(8).normal(size=(2, 6, 3))
    changes = shapwise.compare(load(corpus(values[0]), "a"), load(corpus(values[1]), "b"))
    assert command.lines("compare", "--input", tmp_path / "a", tmp_path / "b") == changes.lines
    changes.save(tmp_path / "changes.jsonl")
    assert shapwise.Report.load(tmp_path / "changes.jsonl").lines == changes.lines
    refused = command("compare", "--input", tmp_path / "changes.jsonl", tmp_path / "b")
    assert "only explained rows can be compared" in refused.stderr
    assert command("compare", "--input", tmp_path / "a").returncode == 2


def test_groups_are_in_the_order_of_their_numbers(command):
    names = ["1.05", "1.5", "week 2", "week 9", "week 10", "week 10b", "year"]
    lines = (line(i, [("a", 1)], keep={"when": name}) for i, name in enumerate(names[::-1]))
    text = "".join(json.dumps(one) + "\n" for one in lines)
    words = ["report", "--input=-", "--summary", "--by=when", "--format=jsonl"]
    groups = [one["by"]["when"] for one in command.lines(*words, stdin=text) if one.get("by")]
    assert groups == names
