"""Responses explained through a function, against Shapley's formula on the same function."""

import itertools
import json
import math
import pickle
import re

import numpy as np
import pandas as pd
import pytest

import shapwise

SOURCES = [
    "Anna lives in Rome.",
    "Ben sells bread. He is tall.",
    "Rome is Anna's home.",
    "Carl plays chess.",
    "Some say Paris.",
]
ROW = {
    "context": SOURCES,
    "query": "Who? {context}",
    "response": "In Rome. Ben plays chess, naïvely.",
}


def chance(token, prompt):
    """Either source tells of Rome, and Paris is a rival. Chess needs two sources."""
    evidence = {
        "Rome.": 4 * ("Rome" in prompt) - ("Paris" in prompt),
        "chess,": 5 * ("Ben" in prompt and "chess" in prompt),
    }
    return 1 / (1 + math.exp(2 - evidence.get(token.strip(), 3) + len(prompt) % 7 / 100))


def model(prompts, response):
    tokens = re.findall(r"\s*\S+", response)
    return [[(token, math.log(chance(token, p))) for token in tokens] for p in prompts]


def explainer(function=model, **options):
    return shapwise.Explainer(function, task="generation", progress=False, **options)


def recorded(seen):
    return lambda prompts, response: seen.extend(prompts) or model(prompts, response)


def by_definition(sources, part):
    def worth(kept):
        prompt = "\n\n".join(sources[i] for i in sorted(kept)) + "\n\n" + ROW["query"]
        return sum(math.log(chance(token, prompt)) for token in part.split())

    n, values = len(sources), np.zeros(len(sources))
    for size in range(n):
        for kept in itertools.combinations(range(n), size):
            for i in set(range(n)) - set(kept):
                values[i] += (worth((*kept, i)) - worth(kept)) / n / math.comb(n - 1, size)
    return values, worth(()), worth(range(n))


def test_each_sentence_is_an_output_of_the_same_calls():
    seen = []
    row = explainer(recorded(seen))(ROW)[0]
    assert row.outputs == ["In Rome.", "Ben plays chess, naïvely."]
    assert row.feature_names == SOURCES
    assert len(seen) == len(set(seen)) == row.method["calls"] == 32
    for line in row.lines:
        values, base, prediction = by_definition(SOURCES, line["output"])
        assert [f["value"] for f in line["features"]] == pytest.approx(values, abs=1e-12)
        assert (line["base"], line["prediction"]) == pytest.approx((base, prediction), abs=1e-12)
        span = line["response_span"]
        assert line["response"][span["start"] : span["end"]] == line["output"]
        assert (line["query"], line["scale"]) == (ROW["query"], "log-probability")
        assert (line["method"]["task"], line["method"]["unit"]) == ("generation", "source")


@pytest.mark.parametrize("span", ["chess", (19, 24), {"start": 19, "end": 24}])
def test_a_span_takes_the_tokens_that_it_touches(span):
    row = explainer()({**ROW, "span": span})[0]
    assert row.outputs == ["chess"]
    assert row.values == pytest.approx(by_definition(SOURCES, "chess,")[0], abs=1e-12)
    assert explainer(span="chess")(ROW)[0].values == pytest.approx(row.values)


def test_equal_sentences_stay_apart():
    assert explainer()({**ROW, "response": "Yes. Yes."})[0].outputs == ["Yes.", "Yes. (2)"]


def test_pairs_show_redundant_and_joint_sources():
    row = explainer().interactions(ROW)[0]
    redundant, joint = (row.for_output(name).pairs[0] for name in row.outputs)
    assert (redundant.source, redundant.target) == (0, 2) and redundant.value < -1
    assert (joint.source, joint.target) == (1, 3) and joint.value > 1


def test_the_template_and_the_query_stay_in_every_prompt():
    seen = []
    sources = ["a {query}\n\n\n  b", "\u200bc\u00ad 好好。\u200b", "😀\r\nd \x1b"]
    template = '{"q": "{query}"} <{context}>'
    row = explainer(recorded(seen), template=template)({**ROW, "context": sources})[0]
    kept = ("\n\n".join(c) for k in range(4) for c in itertools.combinations(sources, k))
    assert sorted(seen) == sorted(f'{{"q": "Who? {{context}}"}} <{text}>' for text in kept)
    assert row.method["template"] == template


def test_a_plain_text_is_played_by_its_sentences_and_closes_up():
    seen = []
    text = " One. Two.\n  Three.\n"
    row = explainer(recorded(seen), template="{context}")({**ROW, "context": text, "query": ""})[0]
    assert row.feature_names == ["One.", "Two.", "Three."]
    assert seen[0] == text
    assert {"", "Two.", " One.\n  Three.\n", "  Three.\n"} < set(seen)


def test_sources_open_into_sentences_and_words():
    assert explainer(unit="sentence")(ROW)[0].feature_names[1:3] == [
        "Ben sells bread.",
        "He is tall.",
    ]
    long = {**ROW, "span": "Rome", "context": [f"Shop {i} sells hats." for i in range(30)]}
    long["context"][17] = SOURCES[0]
    row = explainer(unit="word")(long)[0]
    assert row.top(1)[0].name == "Rome"
    assert SOURCES[0] in max(row.sections, key=lambda section: section.value).text
    assert row.method["calls"] < 2 * 150  # of words and marks


def test_many_sources_take_few_calls():
    sources = [*SOURCES, *(f"Shop {i} sells hats." for i in range(7))]
    exact = {name: by_definition(sources, name) for name in explainer()(ROW)[0].outputs}
    held = []
    for seed in range(8):
        seen = []
        row = explainer(recorded(seen), budget=36, seed=seed)({**ROW, "context": sources})[0]
        assert (row.method["estimator"], len(set(seen))) == ("sparse", 36)
        for name, strongest in zip(exact, ({0, 2}, {1, 3}), strict=True):
            own, (values, base, prediction) = row.for_output(name), exact[name]
            assert set(np.argsort(own.values)[-2:]) == strongest
            assert own.values.sum() == pytest.approx(prediction - base, abs=1e-8)
            held.append((own.low <= values) & (values <= own.high))
    assert np.mean(held) >= 0.92
    with pytest.raises(ValueError, match=r"too small for 12 players.*budget=24"):
        explainer(budget=20)({**ROW, "context": sources})


@pytest.mark.parametrize("n_redundant", [1, 2, 3, 5])
def test_worths_that_tie_keep_the_estimate_sane(n_redundant):
    def any_will_do(prompts, response):
        return [[(response, -0.1 if "Rome" in prompt else -3.0)] for prompt in prompts]

    sources = [f"{'Rome' if i < n_redundant else 'Fact'} {i}." for i in range(20)]
    exact = np.where(np.arange(20) < n_redundant, 2.9 / n_redundant, 0)
    for seed in range(4):
        row = explainer(any_will_do, seed=seed)(
            {"context": sources, "query": "", "response": "Yes"}
        )
        assert row[0].values == pytest.approx(exact, abs=exact[0] / 2)
        assert np.mean((row[0].low <= exact) & (exact <= row[0].high)) >= 0.9


def test_a_budget_too_small_to_tell_says_so():
    def erratic(prompts, response):
        return [
            [(response, -np.random.default_rng(list(p.encode())).exponential())] for p in prompts
        ]

    row = explainer(erratic, budget=24)({**ROW, "span": "In", "context": list("abcdefghijkl")})[0]
    assert "too wide to rank" in row.notes[0]


@pytest.mark.parametrize(
    "respell",
    [
        lambda token, p: [(token.strip(), p)],
        lambda token, p: [(" ", p / 2), (token.strip(), p / 2)],
        lambda token, p: [(bytes([byte]), p / len(token.encode())) for byte in token.encode()],
    ],
)
def test_engines_may_spell_tokens_their_own_way(respell):
    def other(prompts, response):
        return [[q for pair in one for q in respell(*pair)] for one in model(prompts, response)]

    assert explainer(other)(ROW)[0].values == pytest.approx(explainer()(ROW)[0].values, abs=1e-12)


def test_certain_and_all_but_impossible_responses_keep_their_scores():
    def extreme(prompts, response):
        return [[(response, 0.0 if "Carl" in prompt else -5000.0)] for prompt in prompts]

    row = explainer(extreme)({**ROW, "response": "Yes"})[0]
    assert row.values == pytest.approx([0, 0, 0, 5000, 0], abs=1e-9)


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (lambda r: [("Yes", -1.0)], "not the response"),
        (lambda r: [(r, 0.5)], "natural logarithm"),
        (lambda r: [-1.0, -2.0], "pairs"),
        (lambda r: [(17, -2.0)], "as text or bytes"),
        (lambda r: [(r, math.nan)], "finite|not a number"),
        (lambda r: [(r, -math.inf)], "finite"),
    ],
)
def test_a_wrong_answer_is_named(answer, message):
    with pytest.raises(ValueError, match=message):
        explainer(lambda prompts, r: [answer(r) for _ in prompts])({**ROW, "response": "No"})


def test_a_token_of_two_sentences_leaves_none_unscored():
    with pytest.raises(ValueError, match="no token of its own"):
        explainer(lambda prompts, r: [[(r, -1.0)] for _ in prompts])(ROW)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"context": None}, 'a "context" and a "query"'),
        ({"context": ["a", " "]}, "source 1 is empty"),
        ({"context": ["a", 5]}, "source 1: 5 is not a text"),
        ({"query": "\ud800"}, "the query: it is not valid Unicode"),
        ({"response": None}, "a function only scores"),
        ({"response": " "}, "the response is empty"),
        ({"span": "Oslo"}, "nowhere"),
        ({"span": "e"}, "several times"),
        ({"span": (3, 99)}, "past the response"),
        ({"span": (3, 3)}, "below its end"),
    ],
)
def test_a_bad_row_spares_the_others(change, message):
    with pytest.warns(UserWarning, match="1 rows have no result"):
        results = explainer()([{**ROW, **change}, ROW])
    assert list(results.errors) == [0] and message in results.errors[0]
    assert len(results.lines) == 3


@pytest.mark.parametrize("key", ["responce", "Responses", "spans"])
def test_a_misspelt_key_is_refused(key):
    row = {"context": SOURCES, "query": "Who?", "response_id": 7, key: "In Rome."}
    if key == "spans":
        row["response"] = "In Rome."
    with pytest.raises(ValueError, match=f'has "{key.lower()}" but no'):
        explainer()(row)


@pytest.mark.parametrize(
    "options",
    [
        {"baseline": "random"},
        {"target": "all"},
        {"max_length": 50},
        {"unit": "token"},
        {"tokenizer": "gpt2"},
        {"precision": "int8"},
        {"template": "{query}"},
    ],
)
def test_options_that_would_do_nothing_are_refused(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        explainer(**options)


def test_rows_come_from_frames_and_results_go_to_files(tmp_path):
    frame = pd.DataFrame([{**ROW, "id": 7}, {**ROW, "context": [], "id": 8}])
    results = pickle.loads(pickle.dumps(explainer(keep="id")))(frame)
    results.save(tmp_path / "r.jsonl")
    lines = [json.loads(line) for line in (tmp_path / "r.jsonl").read_text().splitlines()]
    assert [(line["keep"]["id"], len(line["features"])) for line in lines] == [(7, 5)] * 2 + [
        (8, 0)
    ] * 2
    assert shapwise.load(tmp_path / "r.jsonl").lines == results.lines


def test_the_terminal_brackets_each_sentence_above_its_sources():
    shown = repr(explainer()(ROW)[0])
    assert "Response: ⟦In Rome.⟧ Ben plays" in shown and "⟦Ben plays chess, naïvely.⟧" in shown
    assert re.search(r"\[4\] Some say Paris\. +-0\.", shown)
