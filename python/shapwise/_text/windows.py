"""What a live model gives for a long text in windows, by its tokenizer's own `stride`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from .._records import Floats
from .live import LiveModel
from .torch_route import _TOKENIZER_SETTINGS


def joined_logits(live: LiveModel, text: str, pair: str | None, facts: Mapping[str, Any]) -> Floats:
    """`facts` describe our copy of the model. Call it while the model is `borrowed`."""
    import torch

    tokenizer = live.tokenizer
    settings = {k: v for k, v in live.settings.items() if k in _TOKENIZER_SETTINGS}
    sides = tokenizer(text, pair, verbose=False, **settings).sequence_ids()
    longer = "only_second" if sides.count(1) > sides.count(0) else "only_first"
    side, tokenizer.truncation_side = tokenizer.truncation_side, "right"
    try:
        windows = tokenizer(
            text,
            pair,
            truncation=longer,
            max_length=facts["max_length"],
            stride=facts["overlap"],
            return_overflowing_tokens=True,
            **settings,
        )
    finally:
        tokenizer.truncation_side = side
    names = [name for name in tokenizer.model_input_names if name in windows]
    logits = [
        live.logits({name: torch.tensor([windows[name][w]]) for name in names})[0]
        for w in range(len(windows["input_ids"]))
    ]
    return np.asarray((np.max if facts["windows"] == "max" else np.mean)(logits, axis=0))
