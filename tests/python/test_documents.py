"""Long texts: their two levels, their log-odds, and windows."""

import json
import re

import numpy as np
import pytest

import shapwise

N_SENTENCES, LENGTH, STRONG = 12, 8, (3, 9)
WORDS = [[f"w{s}x{k}" for k in range(LENGTH)] for s in range(N_SENTENCES)]
TEXT = " ".join(f"{' '.join(sentence)}." for sentence in WORDS)
REVIEW = "The plot is fun. The cast never ends, but actors love music. A dull film! " * 4


def draw_terms(seed):
    """Sets of words, and what each adds to the log-odds when it is whole."""
    random, flat = np.random.default_rng(seed), np.ravel(WORDS)
    terms = [({word}, random.normal(0, 0.05)) for word in flat]
    terms += [({WORDS[s][2]}, 2 * (-1) ** i) for i, s in enumerate(STRONG)]
    return terms + [(set(random.choice(flat, 3)), random.normal(0, 0.2)) for _ in range(40)]


def explain(terms, text=TEXT, **options):
    def model(texts):
        present = [set(re.findall(r"\w+", text)) for text in texts]
        odds = np.exp([sum(size for term, size in terms if term <= words) for words in present])
        return np.column_stack([1 / (1 + odds), odds / (1 + odds)])

    options = {"budget": 320, "target": "yes"} | options
    return shapwise.Explainer(model, outputs=["no", "yes"], **options)(text)[0].lines[0]


def exact_log_odds(terms, line):
    """The players that a term needs share it equally."""
    players = [set(re.findall(r"\w+", feature["name"])) for feature in line["features"]]
    needed = np.array([[bool(term & player) for player in players] for term, _ in terms])
    return np.array([size for _, size in terms]) @ (needed / needed.sum(1, keepdims=True))


def own_features(line, section):
    return line["features"][section["first"] :][: section["count"]]


def test_the_sentences_that_matter_open_into_words_and_both_levels_add_up():
    line = explain(draw_terms(0))
    sections = line["sections"]
    assert (line["method"]["unit"], line["scale"]) == ("levels", "probability")
    assert line["method"]["calls"] <= line["method"]["budget"] == 320
    assert [TEXT[s["start"] : s["end"]] for s in sections] == [f"{' '.join(s)}." for s in WORDS]
    for number in STRONG:
        assert [f["name"] for f in own_features(line, sections[number])] == [*WORDS[number], "."]
    assert {f["unit"] for f in line["features"] if " " in f["name"]} == {"sentence"}
    for on_scale in (lambda part: part, lambda part: part["log_odds"]):
        total = sum(on_scale(section)["value"] for section in sections)
        assert on_scale(line)["base"] + total == pytest.approx(on_scale(line)["prediction"])
        for section in sections:
            inside = sum(on_scale(feature)["value"] for feature in own_features(line, section))
            assert on_scale(section)["value"] == pytest.approx(inside)


def test_intervals_hold_the_exact_values_at_both_levels():
    words, sums = [], []
    for seed in range(30):
        terms = draw_terms(seed)
        line = explain(terms, seed=seed)
        exact = exact_log_odds(terms, line)
        for feature, value in zip(line["features"], exact, strict=True):
            words.append(feature["log_odds"]["low"] <= value <= feature["log_odds"]["high"])
        for section in (s for s in line["sections"] if s["count"] > 1):
            value = exact[section["first"] :][: section["count"]].sum()
            sums.append(section["log_odds"]["low"] <= value <= section["log_odds"]["high"])
    assert 0.92 <= np.mean(words) <= 0.99
    assert np.mean(sums) >= 0.9


def test_the_seed_and_the_baseline_do_not_choose_the_players():
    runs = [{}, {"seed": 1}, {"baseline": "random", "corpus": ["some other words"]}]
    names = [[f["name"] for f in explain(draw_terms(0), **run)["features"]] for run in runs]
    assert names[0] == names[1] == names[2]


def test_options_keep_their_meaning():
    terms = draw_terms(0)
    assert len(explain(terms, unit="word", budget=500)["features"]) == N_SENTENCES * (LENGTH + 1)
    chosen = explain(terms, scale="log-odds", interval="none")
    assert "log_odds" not in chosen
    assert set(chosen["sections"][0]) == {"start", "end", "unit", "value", "first", "count"}


def test_too_many_sentences_form_paragraphs_that_still_open():
    line = explain(draw_terms(0), budget=160, text=f"{TEXT} {'So on. ' * 8}")
    assert "paragraph" in {section["unit"] for section in line["sections"]}
    assert len(line["features"]) <= 20
    assert {WORDS[s][2] for s in STRONG} & {feature["name"] for feature in line["features"]}


def test_pairs_targets_interactions_and_ensembles(checkpoints):
    model, row = checkpoints / "bert", ("Is the plot fun?", REVIEW)
    lines = shapwise.Explainer(model, budget=240, target="all")(row)[0].lines
    assert [line["sections"][0]["side"] for line in lines] == [0] * len(lines)
    assert len({line["log_odds"]["prediction"] for line in lines}) == len(lines) > 1
    held = shapwise.Explainer(model, budget=240, hold="first")(row)[0].lines[0]
    assert (held["held"], {section["side"] for section in held["sections"]}) == ("text", {1})
    pairs = shapwise.Explainer(model, budget=240).interactions(REVIEW)[0].lines[0]
    mean = shapwise.Explainer([model, model], budget=240)(REVIEW)[0].lines[0]
    for line in (pairs, mean):
        assert (line["method"]["unit"], len(line["features"])) == ("sentence", 12)


def test_evaluate_ranks_by_words(checkpoints, tmp_path):
    explainer = shapwise.Explainer(checkpoints / "bert", budget=240)
    result = explainer(REVIEW)
    words, scores = [], []
    for feature in result[0].lines[0]["features"]:
        own = re.findall(r"\w+|\S", feature["name"])
        words, scores = words + own, scores + [feature["value"] / len(own)] * len(own)
    (tmp_path / "words").write_text(json.dumps({"text": REVIEW, "words": words, "scores": scores}))
    sets = {"words": tmp_path / "words", "levels": result}
    line = list(shapwise.evaluate(explainer, sets, per_row=True, ceiling=False))[1]
    assert line["words"] == len(words) > len(result.values[0])
    assert line["comprehensiveness_diff"] == line["sufficiency_diff"] == 0


@pytest.mark.parametrize(("join", "expected"), [("mean", 4 / 3), ("max", 3)])
def test_a_function_reads_windows_of_characters(join, expected):
    """Beside its opening token, a window has 10 characters: 0-10, 6-16 and 12-19."""
    seen = []

    def count(texts):
        seen.extend(texts)
        return np.array([text.count("a") for text in texts], float)

    options = {"windows": join, "max_length": 11, "overlap": 4, "outputs": ["a"]}
    explainer = shapwise.Explainer(count, probabilities=False, **options)
    assert explainer.predict(["aa b c a e f g h ij"])[0] == pytest.approx(expected)
    assert seen[-3:] == ["aa b c a e", "a e f g h", "g h ij"]


def test_windows_read_a_whole_text_and_leave_a_short_one_alone(checkpoints):
    model = checkpoints / "bert"
    cut = shapwise.Explainer(model, max_length=24)
    whole = shapwise.Explainer(model, max_length=24, windows="mean", budget=240)
    np.testing.assert_array_equal(whole.predict(["plot is fun"]), cut.predict(["plot is fun"]))
    line = whole(REVIEW)[0].lines[0]
    assert line["sections"][-1]["end"] == len(REVIEW.strip())
    assert line["prediction"] == pytest.approx(whole.predict([REVIEW]).max())
    assert [line["method"][key] for key in ("windows", "overlap", "max_length")] == ["mean", 6, 24]
    assert "truncated_at" not in line


def test_windows_that_cannot_move_on_are_refused(checkpoints):
    model = checkpoints / "bert"
    with pytest.raises(ValueError, match="is of windows"):
        shapwise.Explainer(model, overlap=0)
    with pytest.raises(ValueError, match="lower overlap"):
        shapwise.Explainer(model, windows="max", overlap=128)
    with pytest.raises(ValueError, match="reads its texts whole"):
        shapwise.Explainer(lambda texts: [len(text) for text in texts], windows="max")
    with pytest.warns(UserWarning, match="the pair's shorter text"):
        shapwise.Explainer(model, windows="max", max_length=24)([(REVIEW, REVIEW), "fun"])
