"""transformers models through PyTorch and natively, and other libraries' estimators."""

import itertools
import math
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
import transformers as hf

import shapwise

ROOT = Path(__file__).parents[2]
TINY = ROOT / "tests" / "fixtures" / "checkpoints"
PLOT = "plot is fun but confusing"
SMALL = {
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "hidden_size": 16,
    "intermediate_size": 32,
}


def assert_agree(ours, theirs):
    assert ours.feature_names == theirs.feature_names
    for field in ["values", "low", "high", "base_values", "predictions"]:
        np.testing.assert_allclose(getattr(ours, field), getattr(theirs, field), atol=1e-3)


def test_the_routes_agree_on_a_real_model():
    pipeline = hf.pipeline(model="cross-encoder/ms-marco-MiniLM-L6-v2", task="text-classification")
    pair = ("how far is the moon?", "It is 384,000 km away.")
    routes = [{"precision": "f32"}, {"route": "torch"}]
    rows = [
        shapwise.Explainer(pipeline, **r, hold="none", budget=120, seed=5)(pair)[0] for r in routes
    ]
    assert [row.method["route"] for row in rows] == ["native", "torch"]
    assert rows[0].method["model"] == "cross-encoder/ms-marco-MiniLM-L6-v2"
    assert rows[0].method["estimator"] == "proxy"
    assert_agree(*rows)


@pytest.mark.parametrize("baseline", ["pad", "mask", "delete", "random"])
@pytest.mark.parametrize("name", ["bert", "distilbert", "roberta"])
def test_the_routes_agree_for_each_family_and_baseline(name, baseline):
    corpus = [("fun is fun but", "the plot is")] * 2 if baseline == "random" else None
    options = {"baseline": baseline, "corpus": corpus, "max_length": 11, "target": "all"}
    pair = (PLOT + " " + PLOT, "the plot")
    rows = [
        shapwise.Explainer(TINY / name, route=r, **options)(pair)[0] for r in ["native", "torch"]
    ]
    assert rows[0].lines[0]["truncated_at"] == rows[1].lines[0]["truncated_at"]
    assert_agree(*rows)


def brute_force(value, n):
    weights = [1 / (n * math.comb(n - 1, size)) for size in range(n)]
    worth = {mask: value(mask) for mask in itertools.product([0, 1], repeat=n)}
    return [
        sum(
            weights[sum(m)] * (worth[(*m[:i], 1, *m[i + 1 :])] - worth[m])
            for m in worth
            if not m[i]
        )
        for i in range(n)
    ]


def other_architecture(kind, tokenizer):
    ids = {"vocab_size": len(tokenizer), "pad_token_id": tokenizer.pad_token_id}
    ends = {"bos_token_id": tokenizer.cls_token_id, "eos_token_id": tokenizer.sep_token_id}
    config = {
        "deberta": lambda: hf.DebertaV2Config(
            **ids, **SMALL, pooler_hidden_size=16, relative_attention=True
        ),
        "modernbert": lambda: hf.ModernBertConfig(**ids, **ends, **SMALL),
        "bart": lambda: hf.BartConfig(
            **ids,
            **ends,
            d_model=16,
            encoder_layers=1,
            decoder_layers=1,
            encoder_attention_heads=2,
            decoder_attention_heads=2,
            encoder_ffn_dim=32,
            decoder_ffn_dim=32,
        ),
    }[kind]()
    torch.manual_seed(0)
    model = hf.AutoModelForSequenceClassification.from_config(config)
    for weight in model.parameters():
        torch.nn.init.normal_(weight, std=0.4)
    return model


@pytest.mark.parametrize(
    ("kind", "baseline"), [("deberta", "pad"), ("modernbert", "pad"), ("bart", "delete")]
)
@pytest.mark.parametrize("route", ["auto", "torch"])
def test_other_architectures_match_brute_force(kind, baseline, route, tmp_path):
    tokenizer = hf.AutoTokenizer.from_pretrained(TINY / "distilbert")
    tokenizer.model_input_names = ["input_ids", "attention_mask"]
    model = other_architecture(kind, tokenizer)
    options = {"scale": "raw", "target": "LABEL_0"}
    row = shapwise.Explainer(model, tokenizer=tokenizer, **options, route=route)("plot is fun")[0]
    assert row.method["route"] == ("torch" if kind == "bart" or route == "torch" else "native")
    assert row.method["baseline"] == baseline
    assert model.training  # as we left it
    ids = tokenizer("plot is fun", return_tensors="pt").input_ids

    def logit(mask):
        kept = torch.tensor([[1, *mask, 1]])
        given = (ids, kept) if baseline == "pad" else (ids[kept == 1][None], None)
        return model.eval()(given[0], attention_mask=given[1]).logits[0, 0].item()

    assert np.abs(row.values).max() > 1e-3
    np.testing.assert_allclose(row.values, brute_force(logit, 3), atol=1e-5)
    model.save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    by_path = pickle.loads(pickle.dumps(shapwise.Explainer(tmp_path, **options, route=route)))
    np.testing.assert_allclose(by_path("plot is fun").values[0], row.values, atol=1e-5)
    if kind == "bart":
        with pytest.raises(ValueError, match="natively"):
            shapwise.Explainer(model, tokenizer=tokenizer, route="native")
        with pytest.raises(ValueError, match="pad"):
            shapwise.Explainer(model, tokenizer=tokenizer, baseline="pad")


def test_a_model_changed_in_memory_is_the_one_explained():
    model = hf.AutoModelForSequenceClassification.from_pretrained(TINY / "distilbert")
    before = shapwise.Explainer(model, scale="raw").predict(PLOT)
    model.classifier.bias.data += 1
    np.testing.assert_allclose(
        shapwise.Explainer(model, scale="raw").predict(PLOT), before + 1, atol=1e-5
    )
    model.classifier.register_forward_hook(lambda module, inputs, logits: logits - 1)
    hooked = shapwise.Explainer(model, scale="raw")
    assert hooked.info["route"] == "torch"
    np.testing.assert_allclose(hooked.predict(PLOT), before, atol=1e-4)


def test_catboost_gets_its_frame():
    from catboost import CatBoostClassifier

    loans = pd.read_csv(ROOT / "examples" / "loans.csv")
    rows = loans[["income", "late_payments", "purpose"]].fillna({"purpose": "other"})
    model = CatBoostClassifier(20, cat_features=["purpose"], verbose=0, allow_writing_files=False)
    model.fit(rows, loans.defaulted)
    background = rows[1:6]

    def probability(mask):
        present = rows.columns[np.array(mask, bool)]
        return model.predict_proba(background.assign(**rows.iloc[0][present]))[:, 1].mean()

    row = shapwise.Explainer(model.predict_proba, background)(rows[:1])[0]
    np.testing.assert_allclose(row.values, brute_force(probability, 3), atol=1e-9)


def test_shaps_plots_take_our_results():
    import matplotlib.pyplot as plt
    import shap

    plt.switch_backend("agg")
    loans = pd.read_csv(ROOT / "examples" / "loans.csv").head(30)
    result = shapwise.Explainer(ROOT / "examples" / "loans-forest.safetensors")(loans)
    theirs = result.to_shap()
    np.testing.assert_array_equal(theirs[3].values, result[3].values)
    np.testing.assert_array_equal(theirs[:, "income"].values, result.values[:, 0])
    shap.plots.waterfall(theirs[0], show=False)
    shap.plots.beeswarm(theirs, show=False)
    for target in ["predicted", "all"]:
        texts = shapwise.Explainer(TINY / "distilbert", target=target)([PLOT, "fun, fun"]).to_shap()
        assert "".join(texts[1].data).strip() == "fun, fun"
        assert "confusing" in shap.plots.text(texts[0], display=False)


def test_a_multilingual_classifier_runs_natively():
    tokenizer = hf.AutoTokenizer.from_pretrained("FacebookAI/xlm-roberta-base")
    torch.manual_seed(0)
    config = hf.XLMRobertaConfig(vocab_size=len(tokenizer), initializer_range=0.4, **SMALL)
    model = hf.XLMRobertaForSequenceClassification(config)
    texts = ["Très bon film", "映画は長い", "فيلم ممتع", "Сюжет скучный!"]
    native, by_torch = (
        shapwise.Explainer(model, tokenizer=tokenizer, route=route)(texts)
        for route in ["native", "torch"]
    )
    for ours, theirs in zip(native, by_torch, strict=True):
        assert np.abs(ours.values).max() > 1e-3
        assert_agree(ours, theirs)
