"""The papers' experiments: the smoke scale, the committed pages, and their parts' arithmetic."""

import itertools
import json
import random
import re

import numpy as np
import pytest
import shap
import torch
import transformers

import shapwise
from reproduce import pages, smoke, summaries
from reproduce.__main__ import all_studies, main
from reproduce.cache import Cache
from reproduce.figures import (
    Figure,
    Verdict,
    agreed,
    is_gain,
    is_within,
    jackknife,
    mean_of,
    spread_of,
)
from reproduce.study import Lab
from reproduce.tables.authors_explainer import Learner, Recipe, all_masks, exact_values
from reproduce.tables.authors_kernel import kernel_shap
from reproduce.tables.routes import Workshop
from reproduce.tables.surrogate import Surrogate
from reproduce.texts import seeds, shap_default, tuning
from reproduce.texts.choices import PRECISION_PAIRS, fastest_precision
from reproduce.texts.claims import is_like_the_papers
from reproduce.texts.data import Text, prepare, read_rated, read_split
from reproduce.texts.findings import difference, mean
from reproduce.texts.gradients import IntegratedGradients
from reproduce.texts.judge import FAITHFULNESS
from reproduce.texts.methods import Shapley
from reproduce.texts.tuning import bucketed, fine_tune

STUDIES = {study.name: study for study in all_studies("smoke")}
BERT, DISTILBERT = smoke.CHECKPOINTS / "bert", smoke.CHECKPOINTS / "distilbert"


def run_smoke(folder, *arguments):
    main(["--scale", "smoke", "--output", str(folder), *arguments])
    return summaries.read(folder / "summaries")


@pytest.fixture(scope="module")
def output(tmp_path_factory):
    folder = tmp_path_factory.mktemp("smoke")
    run_smoke(folder)
    return folder


@pytest.fixture(scope="module")
def found(output):
    return summaries.read(output / "summaries")


def lab_of(output):
    return Lab(output / "data", Cache(output / "pieces"), Cache(output / "models"), threads=1)


def test_the_smoke_scale_runs_every_study_and_judges_every_claim(output, found):
    assert set(found) == set(STUDIES)
    for page in pages.PAGES:
        text = (output / "pages" / page).read_text()
        generated = "".join(re.findall(r"<!-- generated.*?<!-- end -->", text, re.DOTALL))
        assert "not run" not in generated.lower() and not re.search(r"\bnan\b", generated)
        pictures = re.findall(r"\((images/.*?)\)", text)
        assert pictures and all((output / "pages" / path).exists() for path in pictures)


def test_summaries_hold_no_text_of_the_data(output, found):
    texts = read_split(lab_of(output), "sst2", "test")
    assert not any(text.sides[0] in json.dumps(found) for text in texts)


def test_a_study_is_skipped_resumed_or_run_again(output, found, tmp_path, monkeypatch):
    monkeypatch.setattr(pages, "renew", lambda *_: None)
    opened, open_ranker = [], Shapley.open
    monkeypatch.setattr(Shapley, "open", lambda *a: opened.append(a[3]) or open_ranker(*a))
    first = run_smoke(tmp_path, "yelp")["yelp"]
    assert opened == ["pad", "random", "conditional"]
    assert first["lenses"] == found["yelp"]["lenses"]

    summary = tmp_path / "summaries/yelp.json"
    summary.write_text(json.dumps({"settings": first["settings"]}))
    assert "lenses" not in run_smoke(tmp_path, "yelp")["yelp"]

    summary.write_text(json.dumps({"settings": "of another scale"}))
    pieces = (tmp_path / "pieces/yelp").iterdir()
    next(piece for piece in pieces if '"lines": {"pad"' in piece.read_text()).unlink()
    assert run_smoke(tmp_path, "yelp")["yelp"]["lenses"] == first["lenses"]
    assert opened[3:] == ["pad"]

    run_smoke(tmp_path, "yelp", "--again")
    assert opened[4:] == opened[:3]


@pytest.mark.parametrize("arguments", [["nothing"], ["--again"], ["--again", "--plan", "yelp"]])
def test_a_doubtful_command_is_refused(arguments, tmp_path):
    with pytest.raises(SystemExit):
        run_smoke(tmp_path, *arguments)
    assert not any(tmp_path.iterdir())


def test_a_comparison_equals_explaining_and_evaluating_directly(output, found):
    summary = found["yelp"]
    rows = [text.row for text in read_split(lab_of(output), "yelp2", "test")[:3]]
    corpus = [text.row for text in read_split(lab_of(output), "yelp2", "train")]
    options = {"pad": {}, "random-uw": {"corpus": corpus, "samples": 2, "reweight": "entropy"}}
    explained = {
        name: shapwise.Explainer(
            DISTILBERT, baseline=name.removesuffix("-uw"), precision=summary["precision"], **own
        )(rows)
        for name, own in options.items()
    }
    direct = shapwise.evaluate(DISTILBERT, explained, remove="delete", top=20, precision="f32")[1]
    for metric in FAITHFULNESS:
        own = mean(summary, "delete", "random-uw", metric)
        gap = difference(summary, "delete", "random-uw", "pad", metric)
        expected = [direct[metric + suffix] for suffix in ("", "_se", "_diff", "_diff_se")]
        assert [*own[:2], *gap[:2]] == pytest.approx(expected, rel=1e-4)


def test_the_pages_are_what_the_committed_summaries_give():
    committed = summaries.read(summaries.COMMITTED)
    settings = {study.name: repr(study) for study in all_studies("small")}
    assert committed and all(settings[name] == own["settings"] for name, own in committed.items())
    for page in pages.PAGES:
        text, pictures = pages.render(page, "small", committed)
        assert text == (pages.FOLDER / page).read_text(), "run: make reproduce REPRODUCE=--pages"
        assert all((pages.FOLDER / picture.path).exists() for picture in pictures)


@pytest.mark.parametrize("scale", ["small", "paper"])
def test_without_summaries_nothing_has_a_verdict(scale, output):
    for page in pages.PAGES:
        claims = pages.PAGES[page].blocks(scale, {})["claims"].splitlines()[2:]
        assert claims and all(line.endswith("|  | not run |") for line in claims)
    assert all(min(study.estimate(lab_of(output)).values()) > 0 for study in all_studies(scale))


def test_the_jackknife_of_a_mean_is_its_usual_error():
    values = np.random.default_rng(0).random(20)
    (found,) = jackknife(lambda sums: [sums[0] / sums[1]], [(value, 1) for value in values])
    assert found == pytest.approx(mean_of(values))


def test_scores_are_compared_without_their_noise():
    chance, shape = np.random.default_rng(0), (400, 5, 12)  # texts, runs, words
    signal, other = chance.normal(size=(2, 400, 1, 12))
    noise = chance.normal(size=shape)  # both scores have it, as they share their calls
    shift = 9 * chance.normal(size=(400, 5, 1))  # changes no ranking
    found = seeds.without_noise(signal + noise, 0.6 * signal + 0.8 * other + 2 * noise + shift)
    expected = {"plain_noise": 1 / 6, "noise": 4 / 9, "slope": 0.6, "correlation": 0.6}
    for name, figure in found.items():
        assert abs(figure.mean - expected[name]) < 3 * figure.se < 0.06


def test_the_ceiling_is_set_against_the_mean_of_the_runs(output, found):
    summary = found["sst2-bert"]
    rows = [text.row for text in read_split(lab_of(output), "sst2", "test")[:3]]
    model = STUDIES["sst2-bert"].model.folder(lab_of(output))
    explained = {"any": shapwise.Explainer(model)(rows)}
    ceiling = shapwise.evaluate(model, explained, top=20, precision="f32")[-1]
    reached = mean(summary, "pad", "random", "comprehensiveness").mean
    gain = Figure(*summary["reweighting"]["random"]["gain_of_ceiling"]).mean
    assert ceiling["yardstick"] == "ceiling"
    assert gain == pytest.approx(ceiling["comprehensiveness"] - reached, rel=1e-3)


def test_verdicts():
    def gain(value):
        return Figure(value, 0.01, 100)

    assert is_gain(gain(0.03), published=0.2) == Verdict.REPRODUCED
    assert is_gain(gain(0.01)) == is_gain(gain(0.01), published=0.02) == Verdict.UNDECIDED
    assert is_gain(gain(-0.03)) == is_gain(gain(0.01), published=0.2) == Verdict.NOT_REPRODUCED
    assert is_gain(Figure(0.03, 0.01, 3)) == Verdict.UNDECIDED
    within = [is_within(gain(value), 0.45, 0.65) for value in (0.5, 0.64, 0.7)]
    assert within == [Verdict.REPRODUCED, Verdict.UNDECIDED, Verdict.NOT_REPRODUCED]
    assert [agreed(within[:2]), agreed(within[1:]), agreed(within)] == [*within[::2], within[1]]


def test_the_interval_of_five_runs_spread_holds_the_true_one():
    samples = np.random.default_rng(0).normal(size=(1000, 5))
    low, high = np.transpose([spread_of(runs).interval() for runs in samples])
    assert [np.mean(low > 1), np.mean(high < 1)] == pytest.approx([0.025, 0.025], abs=0.015)


def test_a_published_gain_binds_only_a_like_study():
    alike = {"task": "sst2", "words": 16, "model": {"title": "BERT-base"}}
    changes = [{"words": 7}, {"task": "snli"}, {"model": {"title": "MiniLM"}}]
    assert is_like_the_papers(alike)
    assert not any(is_like_the_papers(alike | change) for change in changes)


@pytest.mark.parametrize(("shift", "precision"), [(0.02, "int8"), (0.04, "f32"), (-0.04, "f32")])
def test_a_precision_that_changes_a_metric_is_not_used(shift, precision):
    same = {metric: {"all": [0, 0.01, 30]} for metric in FAITHFULNESS}
    differences = {f"{fast} - {exact}": same for fast, exact in PRECISION_PAIRS.items()}
    differences["pad - pad-f32"] = same | {"sufficiency": {"all": [shift, 0.01, 30]}}
    summary = {"lenses": {"pad": {"differences": differences}}}
    assert fastest_precision({"precision": summary}) == precision


def test_texts_lose_their_last_punctuation_and_keep_their_ratings(tmp_path):
    pair = {"text": "a dog, running !", "text_pair": "it runs.", "label": "entailment"}
    assert prepare(pair, range(6)) == Text(
        ("a dog, running", "it runs"), "entailment", (0, 1, 2, 4, 5)
    )
    assert prepare({"text": "wonderful ...", "label": "positive"}) is None
    rated = {"text": "fun but dull", "label": "negative", "scores": [1, 0, 1]}
    lines = [
        rated | {"ratings": [2, 0, -2]},
        rated | {"sst2_split": "train"},
        rated | {"scores": [0, 0, 0]},
    ]
    (tmp_path / "rated").write_text("\n".join(map(json.dumps, lines)))
    assert [text.ratings for text in read_rated(tmp_path / "rated")] == [(-2, 0, 2)]


def test_the_prepared_sets_have_table_2s_sizes(data, tmp_path):
    lab = Lab(data, Cache(tmp_path), Cache(tmp_path), threads=1)
    sizes = {("sst2", "train"): 6899, ("sst2", "test"): 1819, ("snips", "test"): 700}
    assert {key: len(read_split(lab, *key)) for key in sizes} == pytest.approx(sizes, rel=0.001)


def test_batches_cover_each_text_once_with_little_padding():
    lengths = random.Random(0).choices(range(5, 50), k=1001)
    batches = bucketed(lengths, 8, random.Random(1))
    assert sorted(itertools.chain(*batches)) == list(range(len(lengths)))
    padded = sum(len(batch) * max(lengths[i] for i in batch) for batch in batches)
    assert padded < 1.05 * sum(lengths)


def test_fine_tuning_learns_a_rule(tmp_path):
    kinds = {"good": "positive", "bad": "negative"}
    nouns = ["film", "plot", "cast", "music"]
    texts = [Text((f"a {word} {noun}",), label) for word, label in kinds.items() for noun in nouns]
    settings = {"epochs": 30, "batch_size": 8, "rate": 0.01, "max_length": 16, "threads": 1}
    fine_tune(smoke.CHECKPOINTS / "bert-lm", texts, tmp_path, masked=False, **settings)
    tuned = shapwise.Explainer(tmp_path)
    scores = tuned.predict([text.row for text in texts])
    assert all(scores[i, tuned.outputs.index(text.label)] > 0.8 for i, text in enumerate(texts))


@pytest.mark.parametrize("masked", [False, True])
def test_an_interrupted_tuning_resumes_to_the_same_weights(masked, tmp_path, monkeypatch):
    smoke.make_data(tmp_path / "data")
    texts = read_split(lab_of(tmp_path), "sst2", "train")[:16]
    settings = {"epochs": 3, "batch_size": 8, "rate": 1e-3, "max_length": 16, "threads": 1}
    saves, save = [], tuning._save

    def tune(name):
        (tmp_path / name).mkdir(exist_ok=True)
        fine_tune(smoke.CHECKPOINTS / "bert-lm", texts, tmp_path / name, masked=masked, **settings)
        return (tmp_path / name / "model.safetensors").read_bytes()

    def save_and_stop_once(model, optimizer, epochs_done, path):
        save(model, optimizer, epochs_done, path)
        saves.append(epochs_done)
        if len(saves) == 1:
            raise KeyboardInterrupt

    whole = tune("whole")
    monkeypatch.setattr(tuning, "_save", save_and_stop_once)
    with pytest.raises(KeyboardInterrupt):
        tune("resumed")
    assert tune("resumed") == whole and saves == [1, 2, 3]


def test_shaps_default_has_the_values_of_a_pipeline():
    pipeline = transformers.pipeline("text-classification", str(BERT), top_k=None)
    theirs = shap.Explainer(pipeline)(["dogs walk, slowly"], silent=True)[0]
    (ours,) = shap_default.explain(BERT, ["dogs walk, slowly"])
    values = theirs[:, ours["output"]].values
    assert list(theirs.data[1:-1]) == ["dog", "s ", "walk", ", ", "slow", "ly"]
    assert ours["scores"] == pytest.approx(values[1:-1].reshape(3, 2).sum(axis=1), abs=1e-5)


def test_shaps_default_keeps_a_pair_apart():
    classifier, seen = shapwise.Explainer(smoke.CHECKPOINTS / "roberta"), []
    explainer = shap_default.ShapDefault(smoke.CHECKPOINTS / "roberta", classifier)
    predict = classifier.predict
    classifier.predict = lambda rows: seen.extend(rows) or predict(rows)
    line = explainer(Text(("a man walks", "the dog"), "neutral"))
    assert ("a man walks", "the dog") in seen and all(len(row) == 2 for row in seen)
    assert len(line["scores"]) == 5 and all(line["scores"])


def test_integrated_gradients_add_up_over_a_pair():
    explainer = IntegratedGradients(BERT, torch.get_num_threads())
    line = explainer(Text(("dogs walk", "a film"), "neutral"))
    classifier = shapwise.Explainer(BERT)
    scores = classifier.predict([("dogs walk", "a film"), ("[PAD][PAD][PAD]", "[PAD][PAD]")])
    whole, blank = scores[:, classifier.outputs.index(line["output"])]
    assert sum(line["scores"]) == pytest.approx(whole - blank, abs=1e-4) and all(line["scores"])


def test_the_authors_explainer_learns_a_game_with_known_values():
    rows, masks = np.random.default_rng(0).normal(size=(80, 3)), all_masks(3)
    gains = rows @ masks.T + masks[:, 0] * masks[:, 1]
    assert exact_values(gains) == pytest.approx(rows + np.array([0.5, 0.5, 0]))
    torch.manual_seed(0)
    learner = Learner(Recipe(32, epochs=60), rows, gains)
    learner.fit(64, slice(64, 80))
    found = learner.values(slice(64)).detach().numpy()
    assert np.abs(found[..., 1] - exact_values(gains[:64])).mean() < 0.1
    learner.network[2].bias.data = torch.where(torch.arange(32) < 3, 1e6, -1e6)
    assert learner.live_units() == 3


def test_the_authors_kernel_converges_on_enumeration(output):
    shop, training = Workshop(lab_of(output), "MONK-1"), STUDIES["monk"].paper
    row = shop.split.test[:1]
    exact = shop.explainer(training, estimator="exact")(row).lines[0]["features"]
    ends = [[f["low"], f["high"]][:: -1 if f.get("reversed") else 1] for f in exact]
    surrogate = Surrogate(shop.train(training))
    found = kernel_shap(surrogate, row.to_numpy()[0], 4000, np.random.default_rng(0))
    assert np.abs(found.T - ends).max() < 0.03 * np.abs(ends).max()
