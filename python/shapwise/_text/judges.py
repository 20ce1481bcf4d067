"""What transformers itself makes of a row, for the tasks that compute more than a text's logits.

Each judge gets the library's predictions for one row, and says whether they are the model's.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from .._records import Floats
from .live import LiveModel


class Case(NamedTuple):
    """A row, and the library's predictions for it: one for each span, with raw scores."""

    text: str
    pair: str | None
    spans: list[dict[str, int] | None]
    raw: Floats  # [spans, outputs]
    facts: Mapping[str, Any]
    room: float  # how far rounding may move a logit

    def agrees(self, ours: Any, theirs: Any) -> bool:
        """A probability moves by a share of itself when a logit moves by that amount."""
        return bool(np.allclose(ours, theirs, 2 * self.room, 1e-30))


def activated(logits: Floats, activation: str | None) -> Floats:
    if activation == "softmax":
        return np.asarray(np.exp(logits - np.logaddexp.reduce(logits)))
    return np.exp(-np.logaddexp(0, -logits)) if activation == "sigmoid" else logits


def _pipeline(live: LiveModel, kind: str) -> Any:
    """The user's own if it is of this kind, and otherwise the stock one around the model."""
    import transformers

    stock, model = getattr(transformers, kind), live.model
    if isinstance(live.holder, stock):
        return live.holder
    device = None if hasattr(model, "hf_device_map") else model.device
    return stock(model=model, tokenizer=live.tokenizer, device=device)


def _zero_shot(live: LiveModel, case: Case) -> bool:
    facts = case.facts
    answer = _pipeline(live, "ZeroShotClassificationPipeline")(
        case.text,
        candidate_labels=facts["label"],
        hypothesis_template=facts["template"],
        multi_label=facts["multi_label"],
    )
    theirs = dict(zip(answer["labels"], answer["scores"], strict=True))
    ours = activated(case.raw[0], facts["activation"])
    return case.agrees(ours, [theirs.get(label, np.nan) for label in facts["label"]])


def _entities(live: LiveModel, case: Case) -> bool:
    found = _pipeline(live, "TokenClassificationPipeline")(
        case.text, aggregation_strategy=case.facts["aggregation"], ignore_labels=["O"]
    )
    spans, labels = [span for span in case.spans if span], case.facts["labels"]
    return len(found) == len(spans) and all(
        case.text[span["start"] : span["end"]] == case.text[one["start"] : one["end"]].strip()
        and case.agrees(activated(raw, "sigmoid")[labels.index(one["entity_group"])], one["score"])
        for span, raw, one in zip(spans, case.raw, found, strict=False)
    )


def _answers(live: LiveModel, case: Case) -> bool:
    """transformers 5 has no pipeline for answers, so this is the definition, on its logits."""
    inputs = live.tokenizer(case.text, case.pair, truncation=True, return_tensors="pt")
    logits, tokens = live.logits(inputs)[0], inputs.encodings[0]
    context = np.flatnonzero([side == 1 for side in tokens.sequence_ids])
    rivals = np.r_[[0], context] if tokens.sequence_ids[0] is None else context
    starts, ends = (activated(column, "softmax")[-len(context) :] for column in logits[rivals].T)

    # Several tokens may share the characters at an edge of the span.
    span, offsets = case.spans[0] or {}, np.array(tokens.offsets)[context]
    first = (offsets[:, 0] <= span["start"]) & (np.r_[offsets[1:, 0], np.inf] >= span["start"])
    last = (offsets[:, 1] >= span["end"]) & (np.r_[0, offsets[:-1, 1]] <= span["end"])
    ours = activated(case.raw[0], "sigmoid")
    return any(case.agrees(ours, score) for score in np.outer(starts[first], ends[last]).flat)


JUDGES: dict[str, Callable[[LiveModel, Case], bool]] = {
    "zero-shot": _zero_shot,
    "entities": _entities,
    "answers": _answers,
}
