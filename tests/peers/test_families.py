"""What real checkpoints do not show of DeBERTa, ModernBERT, MPNet and ELECTRA: other settings,
other heads and very long texts, on tiny random models.
"""

import random

import numpy as np
import pytest
import torch
import transformers as hf

import shapwise
from tests.peers.task_peers import PEERS
from tests.peers.test_encoder import run_encoder
from tests.peers.tiny_texts import logits_of, saved, tiny_model, tiny_tokenizer

FAMILIES = ["deberta-v2", "electra", "modernbert", "mpnet"]
CHOICES = {
    "deberta-v2": {
        "relative_attention": [True, True, False],
        "position_biased_input": [True, False],
        "pos_att_type": [None, ["c2p"], ["p2c"], "p2c|c2p"],
        "share_att_key": [True, False],
        "norm_rel_ebd": ["none", "layer_norm"],
        "position_buckets": [-1, 4, 7, 32],
        "max_relative_positions": [-1, 20, 65],
        "type_vocab_size": [0, 2],
    },
    "electra": {"embedding_size": [6, 16, 40], "hidden_act": ["gelu", "relu"]},
    "modernbert": {
        "local_attention": [1, 2, 9, 128],
        "global_attn_every_n_layers": [1, 3],
        "classifier_pooling": ["cls", "mean"],
        "hidden_activation": ["gelu", "gelu_pytorch_tanh"],
        "classifier_activation": ["gelu", "relu"],
        **{f"{part}_bias": [True, False] for part in ("norm", "attention", "mlp", "classifier")},
        "decoder_bias": [True, False],
    },
    "mpnet": {"hidden_act": ["gelu", "relu"]},
}


def masked_text(seed, length):
    """Ids without the pad token, and the positions that are seen."""
    generator = np.random.default_rng(seed)
    seen = np.flatnonzero(np.r_[True, generator.random(length - 1) < 0.6])
    return generator.integers(2, 24, length), seen


def logits_both_ways(build, folder, model, ids, seen, **request):
    attended = np.isin(np.arange(len(ids)), seen)
    with torch.no_grad():
        theirs = model(torch.tensor(ids)[None], torch.tensor(attended)[None].long()).logits[0]
    sequences = [[[int(ids[i]), int(i), 0] for i in seen]]
    return run_encoder(build, saved(folder, model), "f32", sequences=sequences, **request), theirs


@pytest.mark.parametrize("seed", range(24))
def test_any_settings(seed, build, tmp_path):
    kind, draw = [*FAMILIES, "deberta-v2", "modernbert"][seed % 6], random.Random(seed)
    settings = {key: draw.choice(values) for key, values in CHOICES[kind].items()}
    model = tiny_model(kind, seed=seed, **settings)
    ours, theirs = logits_both_ways(build, tmp_path, model, *masked_text(seed, 200))
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-4, err_msg=str(settings))


def test_modernbert_reads_8192_tokens(build, tmp_path):
    model = tiny_model("modernbert", classifier_pooling="mean")
    ours, theirs = logits_both_ways(build, tmp_path, model, *masked_text(0, 8192))
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-4)


@pytest.mark.parametrize(
    ("kind", "settings"), [("mpnet", {}), ("modernbert", {"decoder_bias": False})]
)
def test_language_models(kind, settings, build, tmp_path):
    model, (ids, seen) = tiny_model(kind, hf.AutoModelForMaskedLM, **settings), masked_text(0, 30)
    ours, theirs = logits_both_ways(build, tmp_path, model, ids, seen, places=[1, 5])
    np.testing.assert_allclose(ours, theirs[seen[[1, 5]]].ravel(), rtol=0, atol=1e-4)


@pytest.mark.parametrize("task", ["entities", "answers"])
@pytest.mark.parametrize("kind", FAMILIES)
def test_heads_on_tokens(kind, task, tmp_path):
    tags = {"id2label": {0: "O", 1: "B-PER", 2: "I-PER"}} if task == "entities" else {}
    model, tokenizer = tiny_model(kind, PEERS[task].auto, **tags), tiny_tokenizer()
    folder, text = saved(tmp_path, model, tokenizer), "the plot was not great but fun"
    row = {"text": text} if task == "entities" else {"text": "is the film dull", "text_pair": text}
    row, players = row | {"span": "great"}, ["the plot", "but"]
    expected = PEERS[task](folder, row, {}, players).game("pad")
    for given, options in [(folder, {}), (model, {"tokenizer": tokenizer})]:
        explainer = shapwise.Explainer(given, target="all", route="native", **options)
        lines = explainer(row | {"words": players}).lines
        ends = [[line["base"], line["prediction"]] for line in lines]
        np.testing.assert_allclose(ends, expected[:, [0, -1]], rtol=0, atol=1e-4)


@pytest.mark.parametrize("kind", FAMILIES)
def test_a_head_that_was_never_trained_is_refused(kind, tmp_path):
    base = saved(tmp_path / "base", tiny_model(kind, hf.AutoModel), tiny_tokenizer())
    fresh = hf.AutoModelForSequenceClassification.from_pretrained(base)
    for given in [fresh, saved(tmp_path / "fresh", fresh, tiny_tokenizer())]:
        with pytest.raises(ValueError, match="never trained"):
            shapwise.Explainer(given)


@pytest.mark.parametrize(("setting", "value"), [("conv_kernel_size", 3), ("embedding_size", 8)])
def test_a_variant_of_deberta_falls_back_to_torch(setting, value, tmp_path):
    model, tokenizer = tiny_model("deberta-v2", **{setting: value}), tiny_tokenizer()
    folder, text = saved(tmp_path, model, tokenizer), "the plot is fun"
    with pytest.raises(ValueError, match=setting):
        shapwise.Explainer(folder, route="native")
    found = shapwise.Explainer(folder, scale="raw", target="all")(text)
    assert found[0].method["route"] == "torch"
    expected = logits_of(model, tokenizer, text)
    np.testing.assert_allclose(found.predictions.ravel(), expected, rtol=0, atol=1e-4)
