"""Every tensor lies where the model does. The meta device shows that without a GPU: it holds no
numbers, so it also refuses a step that would wait for one before the scores are fetched."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from shapwise._text import device
from shapwise._text.language import LanguageScorer
from shapwise._text.live import LiveModel
from shapwise._text.torch_route import Torch
from tests.gpu.test_language import MESSAGES, RESPONSE, TOKENIZER, tiny
from tests.peers.tiny_texts import tiny_model, tiny_tokenizer


class OneDevice(TorchDispatchMode):
    """Stricter than a GPU, which would take indices from the CPU, and wait to copy them."""

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        tensors = [t for t in tree_leaves((args, kwargs)) if torch.is_tensor(t) and t.ndim]
        assert len({tensor.device for tensor in tensors}) <= 1, function
        if function is torch.ops.aten._local_scalar_dense.default and args[0].dtype == torch.bool:
            return False  # transformers asks whether a mask is all ones
        return function(*args, **kwargs or {})


@pytest.fixture
def fetched(monkeypatch):
    """Called once a scorer is made, it gives a list of the parts of each later download."""
    calls = []

    def download(parts):
        calls.append(parts)
        assert all(part.is_meta for part in parts)
        return np.zeros(torch.cat(parts).shape)

    return lambda: monkeypatch.setattr(device, "download", download) or calls


@pytest.mark.parametrize("kind", ["llama", "bloom", "t5"])
def test_a_language_models_batches(kind, fetched):
    model = tiny(kind, "cpu", attn_implementation="eager")
    scorer = LanguageScorer(model, TOKENIZER)
    scorer._forcing.batches.room, calls = 100, fetched()
    model.to("meta")
    with OneDevice():
        scorer(MESSAGES, RESPONSE)
    assert len(calls) == 1 < len(calls[0])


def test_a_classifiers_batches(fetched):
    model = tiny_model(attn_implementation="eager")
    scorer = Torch(LiveModel(SimpleNamespace(model=model, tokenizer=tiny_tokenizer())), 64)
    calls = fetched()
    model.to("meta")
    with OneDevice():
        scorer.score([np.array([[2, 0, 0], [6, n, 0], [3, n + 2, 0]]) for n in (1, 1, 4)])
    assert [len(part) for call in calls for part in call] == [2, 1]
