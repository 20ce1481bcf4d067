"""A real-sized classifier of each newer family, for the benchmarks and the peers' tests."""

from pathlib import Path
from typing import Any

import numpy as np

from bench import texts
from bench.harness import checkpoint

CROSS_ENCODERS = {
    "DeBERTa": "cross-encoder/nli-deberta-v3-small",
    "ELECTRA-base": "cross-encoder/ms-marco-electra-base",
}
BODIES = {
    "ModernBERT": "answerdotai/ModernBERT-base",
    "MPNet": "sentence-transformers/all-mpnet-base-v2",
}


def classifier(family: str, cache: Path) -> Path:
    if family in CROSS_ENCODERS:
        return checkpoint(CROSS_ENCODERS[family])
    folder = cache / family.lower()
    if not folder.exists():
        import torch

        torch.manual_seed(0)
        draft = folder.with_suffix(".draft")
        for part in _tuned(BODIES[family]) if family in BODIES else _random_electra():
            part.save_pretrained(draft)
        draft.rename(folder)
    return folder


def _tuned(name: str) -> tuple[Any, Any]:
    """Fits only the last layer, to the example corpus as DistilBERT labels it."""
    import torch
    import transformers as hf
    from sklearn.linear_model import LogisticRegression

    lines = texts.CORPUS.read_text().splitlines()
    teacher = hf.pipeline("text-classification", str(checkpoint(texts.MODEL)))
    labels = [answer["label"] for answer in teacher(lines, batch_size=16)]
    tokenizer = hf.AutoTokenizer.from_pretrained(checkpoint(name))
    names = {key: getattr(teacher.model.config, key) for key in ("id2label", "label2id")}
    model = hf.AutoModelForSequenceClassification.from_pretrained(checkpoint(name), **names)
    last, seen = getattr(model.classifier, "out_proj", model.classifier), []
    with torch.no_grad(), last.register_forward_pre_hook(lambda _, given: seen.append(given[0])):
        model(**tokenizer(lines, padding=True, return_tensors="pt"))
    inputs = seen[0].numpy()
    fit = LogisticRegression(alpha=inputs.var(axis=0).sum() / 100).fit(inputs, labels)
    halves = np.array([-0.5, 0.5], np.float32)
    last.weight.data = torch.tensor(halves[:, None] * fit.coef_).float()
    last.bias.data = torch.tensor(halves * fit.intercept_).float()
    return model, tokenizer


def _random_electra() -> tuple[Any, Any]:
    """ELECTRA-small's shape, which is the one with a projection."""
    import transformers as hf

    model = hf.ElectraForSequenceClassification(hf.ElectraConfig())
    return model, hf.BertTokenizer.from_pretrained(checkpoint(texts.MODEL))
