"""A function from strings to scores."""

import numpy as np
import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline

import shapwise


@pytest.mark.parametrize("more", ["", " and a good film", " fun film, bad plot" * 8])
def test_a_bag_of_words_gets_its_coefficients(more):
    texts = ["good fun film", "dull bad film", "good plot", "bad plot"]
    model = make_pipeline(CountVectorizer(), LogisticRegression()).fit(texts, ["up", "down"] * 2)
    weights = dict(zip(model[0].get_feature_names_out(), model[1].coef_[0], strict=True))
    row = shapwise.Explainer(model, scale="log-odds", target="up")(
        "Good (fun), dull/bad plot" + more
    )[0]
    expected = [weights.get(word.lower(), 0) for word in row.feature_names]
    np.testing.assert_allclose(row.values, expected, atol=1e-9)
    assert (row.method["route"], row.method["baseline"]) == ("function", "delete")


def test_the_function_sees_the_whole_text_and_clean_deletions():
    seen = set()
    explainer = shapwise.Explainer(lambda texts: seen.update(texts) or [0.0] * len(texts))
    seen.clear()
    explainer(" né  (好吃")
    assert {" né  (好吃", " né 好吃", "(好", "吃", ""} <= seen
    assert len(seen) == 16


def test_pairs_arrive_as_tuples():
    def shared_words(pairs):
        return [len(set(a.split()) & set(b.split())) for a, b in pairs]

    explainer = shapwise.Explainer(shared_words, outputs=["shared"], probabilities=False)
    np.testing.assert_allclose(explainer(("a b", "b c")).values[0], [0, 0.5, 0.5, 0])


def test_donors_stand_in():
    def count(texts):
        return [text.split().count("good") for text in texts]

    explainer = shapwise.Explainer(count, corpus=["good bad", "bad bad"], baseline="random")
    np.testing.assert_allclose(explainer("good good").values[0], [0.5, 1])


@pytest.mark.parametrize("baseline", ["pad", "mask", "conditional"])
def test_other_baselines_are_refused(baseline):
    assert shapwise.Explainer(lambda texts: [0] * len(texts)).info["baselines"] == [
        "delete",
        "random",
    ]
    with pytest.raises(ValueError, match=baseline):
        shapwise.Explainer(lambda texts: [0] * len(texts), baseline=baseline)


def test_the_functions_exception_comes_out_unchanged():
    with pytest.raises(ZeroDivisionError):
        shapwise.Explainer(lambda texts: [1 / len(text) for text in texts])("one two")


@pytest.mark.parametrize("options", [{}, {"outputs": ["0", "1"], "probabilities": True}])
def test_labels_that_go_together_are_all_explained(options):
    texts, labels = (
        ["good fun", "bad dull", "good dull", "bad fun"],
        [[1, 1], [0, 0], [1, 0], [0, 1]],
    )
    model = make_pipeline(CountVectorizer(), OneVsRestClassifier(LogisticRegression()))
    result = shapwise.Explainer(model.fit(texts, labels), **options)("good fun")
    np.testing.assert_allclose(result.predictions, model.predict_proba(["good fun"]))


def test_a_function_takes_no_tokenizer():
    with pytest.raises(ValueError, match="leave out tokenizer="):
        shapwise.Explainer(lambda texts: [0] * len(texts), tokenizer="name")


def test_scores_that_only_began_as_probabilities_are_refused():
    def counts(texts):
        return [[0.5 + text.count("good"), 0.5 + text.count("bad")] for text in texts]

    with pytest.raises(ValueError, match="probabilities=False"):
        shapwise.Explainer(counts)("good good")
    row = shapwise.Explainer(counts, probabilities=False, target="0")("good good")[0]
    assert (row.scale, row.predictions) == ("raw", 2.5)


def test_a_function_of_pairs_never_gets_one_as_a_lone_string():
    explainer = shapwise.Explainer(
        lambda pairs: [len(pair[0]) for pair in pairs], outputs=["n"], probabilities=False
    )
    with pytest.warns(UserWarning, match="row 1: the second text is empty"):
        scores = explainer.predict([("abc", " "), ("abc", "")])
    np.testing.assert_array_equal(scores, [[3], [np.nan]])
