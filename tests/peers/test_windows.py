"""Windows on each route, against those that transformers' `stride` makes."""

import numpy as np
import pytest
import torch
import transformers as hf

import shapwise
from tests.peers.tiny_texts import saved, tiny_model, tiny_tokenizer

LONG = "The plot is fun, but the films was not great. The film is dull. " * 3
ROWS = {"only_first": [(LONG,), ("fun",), (LONG, "the plot")], "only_second": [("is fun", LONG)]}


def by_stride(model, tokenizer, row, truncation, join):
    settings = {"max_length": 16, "stride": 3, "padding": True, "return_tensors": "pt"}
    inputs = tokenizer(*row, truncation=truncation, return_overflowing_tokens=True, **settings)
    del inputs["overflow_to_sample_mapping"]
    with torch.no_grad():
        return join(model(**inputs).logits.numpy(), axis=0)


@pytest.mark.parametrize("join", [np.mean, np.max])
@pytest.mark.parametrize("kind", ["bert", "roberta"])
def test_every_route_joins_the_same_windows(kind, join, tmp_path):
    model, tokenizer = tiny_model(kind), tiny_tokenizer()
    pipeline = hf.pipeline("text-classification", model=model, tokenizer=tokenizer)
    rows = [row if len(row) > 1 else row[0] for group in ROWS.values() for row in group]
    expected = [
        by_stride(model, tokenizer, row, truncation, join)
        for truncation, group in ROWS.items()
        for row in group
    ]
    options = {"windows": join.__name__, "max_length": 16, "overlap": 3, "scale": "raw"}
    sources = [
        (saved(tmp_path, model, tokenizer), "native"),
        (pipeline, "native"),
        (pipeline, "torch"),
    ]
    explained = []
    for source, route in sources:
        explainer = shapwise.Explainer(source, route=route, budget=120, **options)
        np.testing.assert_allclose(explainer.predict(rows), expected, atol=1e-4)
        explained.append(explainer(LONG)[0])
        assert explained[-1].method["route"] == route
        np.testing.assert_allclose(explained[-1].values, explained[0].values, atol=1e-3)
    assert explained[0].sections


def test_an_edit_that_only_a_later_window_shows_is_noticed(monkeypatch):
    model, tokenizer = tiny_model(), tiny_tokenizer()
    options = {"tokenizer": tokenizer, "windows": "mean", "max_length": 16, "budget": 120}
    stock, rare = type(model).forward, tokenizer.convert_tokens_to_ids("great")

    def forward(self, input_ids, **inputs):
        output = stock(self, input_ids, **inputs)
        output.logits[:, 0] += (input_ids == rare).any(1)
        return output

    monkeypatch.setattr(type(model), "forward", forward)
    plain = "the plot is fun. " * 8
    result = shapwise.Explainer(model, **options)([plain, f"{plain} great"])
    assert [row.method["route"] for row in result] == ["native", "torch"]
