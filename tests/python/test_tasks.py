"""Reranking, zero-shot labels, entities and answers, on tiny checkpoints.

tasks.json holds transformers' scores; make_tasks.py beside it says how they came about.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import shapwise

CHECKPOINTS = Path(__file__).parents[1] / "fixtures" / "checkpoints"
EXPECTED = json.loads((CHECKPOINTS / "tasks.json").read_text())
TAGGER, READER, NLI = (CHECKPOINTS / n for n in ("bert-entities", "roberta-answers", "roberta"))
RANKER = CHECKPOINTS / "bert-one-output"
TEXT = EXPECTED["texts"][0]
PAIR = ("who is sad", "the dog is not sad")
TASKS = {
    "reranking": (RANKER, {"task": "reranking"}, PAIR),
    "zero-shot": (NLI, {"labels": ["fun", "sad"]}, PAIR[1]),
    "entities": (TAGGER, {"span": "dog"}, PAIR[1]),
    "answers": (READER, {"span": "dog"}, PAIR),
}


def coalitions(line):
    """Two players' values and their interaction give back all four scores of their game."""
    base, half = line["base"], line["pairs"][0]["value"] / 2
    return [base, *(base + one["value"] - half for one in line["features"]), line["prediction"]]


def edited(source, folder, **settings):
    shutil.copytree(source, folder, dirs_exist_ok=True)
    config = json.loads((folder / "config.json").read_text()) | settings
    (folder / "config.json").write_text(
        json.dumps({k: v for k, v in config.items() if v is not None})
    )
    return folder


@pytest.mark.parametrize("baseline", ["pad", "delete", "mask", "random", "conditional"])
@pytest.mark.parametrize("game", EXPECTED["games"], ids=lambda game: game["model"])
def test_scores_are_those_of_transformers(game, baseline):
    needs = {
        "random": {"corpus": [EXPECTED["donor"]]},
        "conditional": {"language_model": CHECKPOINTS / game["language_model"], "candidates": 1},
    }
    options = {"target": "all", **game["options"], **needs.get(baseline, {})}
    explainer = shapwise.Explainer(CHECKPOINTS / game["model"], baseline=baseline, **options)
    expected = np.array(game["scores"][baseline])
    found = [coalitions(line) for line in explainer.interactions(game["row"]).lines]
    np.testing.assert_allclose(found, expected, rtol=1e-4, atol=2e-7)
    np.testing.assert_allclose(explainer.predict(game["row"])[0], expected[:, -1], 1e-4, 2e-7)


@pytest.mark.parametrize("aggregation", EXPECTED["entities"])
def test_entities_are_those_of_the_pipeline(aggregation):
    result = shapwise.Explainer(TAGGER, aggregation=aggregation)(EXPECTED["texts"])
    expected = [[i, *one] for i, row in enumerate(EXPECTED["entities"][aggregation]) for one in row]
    lines = [line for line in result.lines if "span" in line]
    found = [[line["index"], line["output"], *line["span"].values()] for line in lines]
    assert found == [one[:-1] for one in expected]
    np.testing.assert_allclose([x["prediction"] for x in lines], [x[-1] for x in expected], 1e-4)
    for line in lines:  # no word that an entity touches plays
        spans = [other["span"] for other in lines if other["index"] == line["index"]]
        assert not any(
            one["start"] < span["end"] and one["end"] > span["start"]
            for one in line["features"]
            for span in spans
        )


@pytest.mark.parametrize("target", ["predicted", "all"])
def test_each_entity_is_a_row_of_the_explanation(target, tmp_path):
    counts = [max(len(row), 1) for row in EXPECTED["entities"]["simple"]]
    result = shapwise.Explainer(TAGGER, target=target)(EXPECTED["texts"])
    result.save(tmp_path / "found.jsonl")
    for one in (result, shapwise.load(tmp_path / "found.jsonl")):
        assert [row.index for row in one] == np.repeat(range(len(counts)), counts).tolist()
        assert one.predictions.shape == ((sum(counts), 3) if target == "all" else (sum(counts),))
        sums = np.array([values.sum(0) for values in one.values])
        np.testing.assert_allclose(one.base_values + sums, one.predictions, atol=1e-9)


def test_a_text_without_entities_says_so(tmp_path):
    model = edited(TAGGER, tmp_path, id2label=dict.fromkeys("01234", "O"))
    [line] = shapwise.Explainer(model)(TEXT).lines
    assert (line["output"], line["features"], "span" in line) == ("O", [], False)
    assert "finds no entity" in line["notes"][0]


def test_every_way_to_name_a_span_gives_the_same(command, tmp_path):
    expected = shapwise.Explainer(TAGGER, span="park")(TEXT).lines
    [span] = [line["span"] for line in expected]
    assert TEXT[span["start"] : span["end"]] == "park"
    explainer = shapwise.Explainer(TAGGER, span="actor")  # a row's own goes first
    for given in ("park", span, tuple(span.values())):
        assert explainer({"text": TEXT, "span": given}).lines == expected
    assert explainer(pd.DataFrame([{"text": TEXT, "span": "park"}])).lines == expected
    (tmp_path / "rows.csv").write_text(f"text,span\n{TEXT},park\n")
    (tmp_path / "rows.jsonl").write_text(json.dumps({"text": TEXT, "span": span}))
    for name in ("rows.csv", "rows.jsonl"):
        assert command.lines("explain", "--model", TAGGER, "--input", tmp_path / name) == expected


def test_a_span_is_explained_wherever_it_stands_as_whole_words():
    text = "é a cat is a cast, a"
    lines = shapwise.Explainer(TAGGER, span="a")(text).lines
    assert [line["span"]["start"] for line in lines] == [2, 11, 19]
    with pytest.raises(ValueError, match="several entities"):
        shapwise.Explainer(TAGGER, span="a").predict(text)


@pytest.mark.parametrize(
    ("span", "message"),
    [
        ("zebra", "does not stand in the text"),
        ((3, 4), "does not read the span"),
        ((0, 99), "beyond the text"),
        ((4, 4), "start that is below its end"),
        (7, "span cannot be 7"),
        ("sleeps", "does not read the span"),
    ],
)
def test_a_bad_span_spoils_only_its_row(span, message):
    rows = [{"text": TEXT, "span": span}, {"text": TEXT, "span": "actor"}]
    with pytest.warns(UserWarning, match=message):
        assert list(shapwise.Explainer(TAGGER, max_length=8)(rows).errors) == [0]


def test_other_tasks_ignore_a_column_of_spans(command):
    row = {"text": "plot is fun", "span": 3}
    flags = ["--model", NLI, "--input", "-", "--input-format", "jsonl"]
    assert (
        command.lines("explain", *flags, stdin=json.dumps(row))
        == shapwise.Explainer(NLI)(row).lines
    )


def test_the_answer_is_the_likeliest_span():
    explainer = shapwise.Explainer(READER)
    [line] = explainer(PAIR).lines
    words = PAIR[1].split()
    phrases = {" ".join(words[a:b]) for b in range(len(words) + 1) for a in range(b)}
    rows = [{"text": PAIR[0], "text_pair": PAIR[1], "span": phrase} for phrase in phrases]
    assert line["prediction"] == pytest.approx(explainer.predict(rows).max())
    assert line["span"]["side"] == 1


@pytest.mark.parametrize("hold", ["first", "second"])
def test_a_held_side_stays_present(hold):
    model, played = CHECKPOINTS / "bert", int(hold == "first")
    [line] = shapwise.Explainer(model, hold=hold)(PAIR).lines
    own = {"text": PAIR[0], "text_pair": PAIR[1], "words": PAIR[played].split()}
    assert line["held"] == ("text_pair", "text")[played]
    assert [one.get("side", 0) for one in line["features"]] == [played] * len(own["words"])
    if hold == "first":  # the row's own words leave the rest present too
        assert line["features"] == shapwise.Explainer(model)(own).lines[0]["features"]
    with pytest.raises(ValueError, match="needs a pair"):
        shapwise.Explainer(model, hold=hold)("plot is fun")


def test_a_cross_encoder_with_one_score_holds_its_query(tmp_path):
    model = edited(
        RANKER, tmp_path, sentence_transformers={"version": "5"}, problem_type="regression"
    )
    [line] = shapwise.Explainer(model)(PAIR).lines
    assert (line["method"]["task"], line["held"], line["scale"]) == (
        "reranking",
        "text",
        "probability",
    )
    assert "held" not in shapwise.Explainer(model, hold="none")(PAIR).lines[0]


@pytest.mark.parametrize("task", TASKS)
def test_each_task_can_be_described_diagnosed_and_evaluated(task):
    model, options, row = TASKS[task]
    explainer = shapwise.Explainer(model, baseline="mask", **options)
    result = explainer(row)
    assert explainer.info["task"] == result.lines[0]["method"]["task"] == task
    [diagnosis] = explainer.diagnose(row)
    assert diagnosis["prediction"] == pytest.approx(np.log(result.predictions[0]))
    assert diagnosis.get("span") == result.lines[0].get("span")

    # To remove every player is to leave the base.
    loading = {name: value for name, value in options.items() if name != "span"}
    scores = shapwise.evaluate(model, result, top=100, remove="mask", **loading)
    drop = result.predictions[0] - result.base_values[0]
    assert scores[0]["comprehensiveness"] == pytest.approx(drop)


def test_tables_of_results_say_which_entity_is_explained(tmp_path):
    result = shapwise.Explainer(TAGGER, span="dog")("the dog is not a dog")
    result.save(tmp_path / "r.csv")
    for frame in result.to_frame(), pd.read_csv(tmp_path / "r.csv"):
        spans = frame[["span_start", "span_end"]].drop_duplicates()
        assert spans.to_numpy().tolist() == [[4, 7], [17, 20]]


def test_a_printed_prediction_names_its_entity(command):
    words = "--span", "dog", "--text", "the dog is sad", "--format", "pretty"
    assert "⟦dog⟧ the dog" in command("predict", "--model", TAGGER, *words).stdout


def test_labels_in_one_string_are_split_as_the_pipeline_does():
    assert shapwise.Explainer(NLI, labels="fun, sad").outputs == ["fun", "sad"]
    assert shapwise.Explainer(NLI, label="fun, sad").outputs == ["fun, sad"]


def test_a_reranker_needs_a_pair():
    with pytest.raises(ValueError, match="a query and a passage"):
        shapwise.Explainer(RANKER, task="reranking")(PAIR[0])


def test_ensembles_of_zero_shot_models_give_their_mean():
    model, options, row = TASKS["zero-shot"]
    one, both = (shapwise.Explainer(m, **options)(row) for m in (model, [model, model]))
    np.testing.assert_allclose(both.values[0], one.values[0])


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (TAGGER, {"task": "answers"}, "is a model for entities, not for answers"),
        (READER, {"labels": ["a"]}, "is a model for answers, not for zero-shot"),
        (NLI, {"task": "reranking"}, "a reranker gives one"),
        (NLI, {"task": "zero-shot"}, "needs classes"),
        (NLI, {"labels": ["a", "a"]}, "comes twice"),
        (NLI, {"labels": ["a"], "template": "about {0}"}, "one {} for the label"),
        (NLI, {"labels": ["fun " * 200]}, "does not fit"),
        (NLI, {"labels": ["a"], "activation": "none"}, "its own probability"),
        (NLI, {"template": "about {}"}, "serves only the task zero-shot"),
        (NLI, {"aggregation": "max"}, "serves only the task entities"),
        (NLI, {"span": "a"}, "names an entity or an answer"),
        (CHECKPOINTS / "bert", {"labels": ["a"]}, 'no label "entailment"'),
        (CHECKPOINTS / "bert-lm", {}, "is a masked language model"),
        (TAGGER, {"baseline": "random", "corpus": ["a"], "reweight": "greedy"}, "means nothing"),
        ([TAGGER, TAGGER], {}, "they have no mean"),
    ],
)
def test_wrong_tasks_and_options_are_refused(model, options, message):
    with pytest.raises(ValueError, match=message):
        shapwise.Explainer(model, **options)


def test_another_task_is_refused_by_name_without_its_weights(tmp_path):
    config = {"model_type": "bart", "architectures": ["BartForConditionalGeneration"]}
    (tmp_path / "config.json").write_text(json.dumps(config))
    with pytest.raises(ValueError, match="a model for summarising"):
        shapwise.Explainer(tmp_path)


@pytest.mark.parametrize(
    ("task", "row", "message"),
    [
        ("zero-shot", PAIR, "takes single texts"),
        ("entities", PAIR, "found in single texts"),
        ("answers", "who", "needs a question and a context"),
    ],
)
def test_a_row_of_the_wrong_shape_is_refused(task, row, message):
    model, options, _ = TASKS[task]
    with pytest.raises(ValueError, match=message):
        shapwise.Explainer(model, **options)(row)
