"""Explanations of small random transformers, against their own plain passes."""

import itertools
import pickle

import numpy as np
import pytest
import torch
import transformers as hf

import shapwise
from tests.gpu.test_language import QUERY, RESPONSE, SOURCES, TOKENIZER, prompt_of, tiny

ROW = {"context": SOURCES, "query": QUERY, "response": RESPONSE}


def explainer(model, **options):
    return shapwise.Explainer(model, tokenizer=TOKENIZER, progress=False, **options)


def message_of(kept):
    return "\n\n".join(SOURCES[i].strip() for i in sorted(kept)) + f"\n\n{QUERY}"


@torch.inference_mode()
def worth(model, kept):
    """By the model's own loss, which is the mean over the response's tokens."""
    prompt = prompt_of(message_of(kept))
    labels = TOKENIZER(RESPONSE, add_special_tokens=False).input_ids
    count = len(labels)
    if not model.config.is_encoder_decoder:
        prompt, labels = prompt + labels, [-100] * len(prompt) + labels
    return -count * model(torch.tensor([prompt]), labels=torch.tensor([labels])).loss.item()


@pytest.mark.parametrize("kind", ["llama", "t5"])
def test_the_sentences_values_add_up_to_those_of_the_models_loss(kind):
    model = tiny(kind, "cpu")
    coalitions = [c for k in range(5) for c in itertools.combinations(range(4), k)]
    worths, gains = {frozenset(c): worth(model, c) for c in coalitions}, np.zeros(4)
    for order in itertools.permutations(range(4)):
        for k, source in enumerate(order):
            gains[source] += worths[frozenset(order[: k + 1])] - worths[frozenset(order[:k])]
    row = explainer(model)(ROW)[0]
    assert row.outputs == ["The baker keeps owls.", "No bees."]
    assert row.values.sum(axis=1) == pytest.approx(gains / 24, abs=1e-4)
    assert row.predictions.sum() == pytest.approx(worths[frozenset(range(4))], abs=1e-4)
    assert (row.method["route"], row.method["precision"]) == ("torch", "f32")


def test_without_a_response_the_model_gives_its_own():
    torch.manual_seed(0)
    model, prompt = tiny("llama", "cpu"), prompt_of(message_of(range(4)))
    made = model.generate(torch.tensor([prompt]), max_new_tokens=4, do_sample=False)[0]
    own = pickle.loads(pickle.dumps(explainer(model, max_new_tokens=4)))
    response = own({**ROW, "response": None}).lines[0]["response"]
    assert response == TOKENIZER.decode(made[len(prompt) :], skip_special_tokens=True)


def test_a_context_past_the_limit_is_a_bad_row():
    with pytest.warns(UserWarning, match="reads at most 64"):
        results = explainer(tiny("gpt2", "cpu"))([{**ROW, "context": SOURCES * 9}, ROW])
    assert list(results.errors) == [0]


def test_a_changed_model_is_not_explained_under_its_old_id():
    own = explainer(model := tiny("llama", "cpu"))
    next(model.parameters()).data += 1
    with pytest.raises(ValueError, match="changed after"):
        own(ROW)


def test_without_a_chat_template_a_response_is_not_glued_to_the_query(checkpoint):
    model = hf.AutoModelForCausalLM.from_pretrained(checkpoint("distilbert/distilgpt2"))
    own, row = shapwise.Explainer(model), {"context": ["A red boat."], "query": "Tom owns a red"}
    spaced = own(row | {"response": " boat now", "span": (1, 5)})[0]
    bare = own(row | {"response": "boat now", "span": (0, 4)})[0]
    assert (bare.outputs, bare.predictions) == (["boat"], spaced.predictions)


def test_a_response_that_the_model_cannot_spell_is_refused(checkpoint):
    model = hf.AutoModelForSeq2SeqLM.from_pretrained(checkpoint("google/flan-t5-small"))
    with pytest.raises(ValueError, match="no token for"):
        shapwise.Explainer(model)({"context": ["a"], "query": "b", "response": "in 北京"})
