"""Classifiers as an accelerator runs them, against one sequence at a time on the CPU."""

import copy
import threading

import numpy as np
import pandas as pd
import pytest
import torch
import transformers as hf

import shapwise
from bench.random_models import DISTILBERT, random_model
from shapwise._text import device
from tests.peers.tiny_texts import logits_of, tiny_model, tiny_tokenizer

WORDS = "the plot film is was great dull fun not but"
TEXTS = [
    " ".join(np.random.default_rng(n).choice(WORDS.split(), size))
    for n, size in enumerate([3, 6, 1, 5, 7, 2, 4, 6, 3, 5, 4])
]


@pytest.fixture(autouse=True)
def accelerated(monkeypatch):
    """The CPU too pads and joins rows."""
    monkeypatch.setattr(device, "is_accelerated", lambda _: True)


def explainer_of(model, **options):
    return shapwise.Explainer(model, tokenizer=tiny_tokenizer(), route="torch", **options)


def plainly(model, texts, **options):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(device, "is_accelerated", lambda _: False)
        patch.setattr(device.Batches, "room", property(lambda _: 0, lambda *_: None), False)
        return explainer_of(copy.deepcopy(model).cpu(), **options)(texts)


def values_of(explanation):
    return np.concatenate([row.values for row in explanation])


def watch(model):
    """Each attention mask that the model gets from now on, with its thread."""
    seen = []

    def note(_, __, named):
        seen.append((named["attention_mask"].cpu(), threading.current_thread()))

    model.register_forward_pre_hook(note, with_kwargs=True)
    return seen


@pytest.mark.parametrize("baseline", ["delete", "mask", "pad"])
@pytest.mark.parametrize("kind", ["bert", "roberta", "deberta-v2", "modernbert"])
def test_joined_rows_have_their_own_values(kind, baseline, where):
    model = tiny_model(kind).to(where)
    ours = explainer_of(model, baseline=baseline)(TEXTS)
    assert [(row.index, row.text) for row in ours] == list(enumerate(TEXTS))
    assert {row.method["route"] for row in ours} == {"torch"}
    expected = values_of(plainly(model, TEXTS, baseline=baseline))
    np.testing.assert_allclose(values_of(ours), expected, rtol=0, atol=1e-5)


@pytest.mark.parametrize("kind", ["convbert", "fnet", "gpt2"])
def test_a_network_that_reads_its_padding_gets_none(kind, where):
    model = tiny_model(kind).to(where)
    seen = watch(model)
    explainer = explainer_of(model, baseline="delete")
    seen.clear()
    ours = values_of(explainer(TEXTS))
    assert all(mask.all() for mask, _ in seen)
    expected = values_of(plainly(model, TEXTS, baseline="delete"))
    np.testing.assert_allclose(ours, expected, rtol=0, atol=1e-5)


def test_scores_of_tokens_are_joined(where):
    labels = dict(enumerate(["O", "B-THING", "B-MOOD"]))
    model = tiny_model(auto=hf.AutoModelForTokenClassification, id2label=labels).to(where)
    rows = [{"text": text, "span": text.split()[-1]} for text in ["the plot is fun", "not dull"]]
    for baseline in ("pad", "delete"):
        ours = values_of(explainer_of(model, baseline=baseline)(rows))
        expected = values_of(plainly(model, rows, baseline=baseline))
        np.testing.assert_allclose(ours, expected, rtol=0, atol=1e-5)


def test_rows_share_batches_on_the_callers_thread_and_repeat(where, tmp_path):
    model, texts = tiny_model().to(where), [f"{text} . {text} , {WORDS}" for text in TEXTS]
    seen = watch(model)
    explainer = explainer_of(model, baseline="delete", budget=200)

    def batches(call):
        seen.clear()
        return call(), [mask.shape for mask, _ in seen if len(mask) > 1]

    alone, small = batches(lambda: [explainer(text)[0] for text in texts])
    first, large = batches(lambda: explainer(texts))
    assert {thread for _, thread in seen} == {threading.current_thread()}
    assert len(large) < len(small) / 2
    np.testing.assert_allclose(values_of(first), values_of(alone), rtol=0, atol=1e-4)
    again, same = batches(lambda: explainer(texts))
    assert same == large
    assert np.array_equal(values_of(again), values_of(first))
    frame = pd.DataFrame({"text": texts})
    _, written = batches(lambda: explainer.write(frame, tmp_path / "out.jsonl"))
    assert written == large
    assert [row.index for row in explainer.iter(frame)] == list(range(len(texts)))


def test_the_rounding_of_a_batch_changes_no_rows_route(where):
    model = tiny_model().to(where)
    explainer = shapwise.Explainer(model, tokenizer=tiny_tokenizer())
    model.classifier.forward = lambda x, own=model.classifier.forward: own(x) + (len(x) > 1)
    assert {row.method["route"] for row in explainer(TEXTS)} == {"torch"}


def test_a_bad_row_spoils_no_other(where):
    explainer = explainer_of(tiny_model().to(where))
    with pytest.warns(UserWarning, match="row 1"):
        rows = list(explainer([TEXTS[0], 7, TEXTS[1]]))
    assert rows[1].error
    np.testing.assert_allclose(rows[2].values, explainer(TEXTS[1])[0].values, rtol=0, atol=1e-5)


@pytest.mark.parametrize("where_from", ["model", "progress"])
def test_an_interrupt_ends_every_lane(where_from, where):
    model, armed = tiny_model().to(where), []

    def interrupt(source):
        lanes = [thread for thread in threading.enumerate() if thread.name.startswith("shapwise")]
        if armed and lanes and source == where_from:
            raise KeyboardInterrupt

    model.register_forward_pre_hook(lambda *_: interrupt("model"))
    explainer = explainer_of(model, progress=lambda *_: interrupt("progress"))
    threads, expected = threading.active_count(), values_of(explainer(TEXTS))
    armed.append(True)
    with pytest.raises(KeyboardInterrupt):
        explainer(TEXTS)
    assert threading.active_count() == threads
    armed.clear()
    assert np.array_equal(values_of(explainer(TEXTS)), expected)


def test_batches_halve_until_they_fit(where):
    model, failures = tiny_model().to(where), []
    expected = values_of(plainly(model, TEXTS))
    seen = watch(model)

    def run_out(_, given):
        if given[0].numel() > 100:
            failures.append(given[0].shape)
            torch.empty(1 << 46, dtype=torch.uint8, device=where)  # the allocator's own error

    model.get_input_embeddings().register_forward_pre_hook(run_out)
    np.testing.assert_allclose(values_of(explainer_of(model)(TEXTS)), expected, rtol=0, atol=1e-5)
    assert 0 < len(failures) < 8
    assert 25 < max(mask.numel() for mask, _ in seen[-20:]) <= 100


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
def test_a_real_shape_keeps_its_dtype_and_its_batches(dtype, where):
    model = random_model(hf.AutoModelForSequenceClassification, where, dtype, **DISTILBERT)
    seen, text = watch(model), "the plot is fun"
    row = explainer_of(model, scale="raw", target="LABEL_0")(text)[0]
    assert row.method["precision"] == str(dtype).replace("torch.", "").replace("float", "f")
    assert max(len(mask) for mask, _ in seen) > 8
    whole = logits_of(copy.deepcopy(model).cpu(), tiny_tokenizer(), text)[0]
    room = max(4 * torch.finfo(dtype).eps, 1e-4)
    assert row.base_values + row.values.sum() == pytest.approx(whole, abs=room)
