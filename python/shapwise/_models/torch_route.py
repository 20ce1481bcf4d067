"""A transformers classifier, run by PyTorch where it lies."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from .. import _native
from .._records import Floats, Numbers
from .base import TextModel
from .tokens import INSERTED, UNCUT, TokenScorer, check_precision

_MOST_TOKENS = 1 << 16
_TOKENS_A_BATCH = {"cpu": 1024}
_TOKENS_A_BATCH_ELSEWHERE = 16384
_ACCELERATOR_GAIN = 30  # a guess, which only widens the default budget


def _token_limit(config: Any, tokenizer: Any) -> int:
    positions = getattr(config, "max_position_embeddings", None) or _MOST_TOKENS
    if "roberta" in config.model_type or config.model_type in ("camembert", "mpnet"):
        positions -= config.pad_token_id + 1
    return int(min(tokenizer.model_max_length, positions, _MOST_TOKENS))


def activation_of(config: Any) -> str:
    if config.problem_type == "regression":
        return "none"
    several = config.num_labels > 1 and config.problem_type != "multi_label_classification"
    return "softmax" if several else "sigmoid"


class _Torch(TokenScorer):
    hidden_id: int | None = None  # by default, the first token's

    def __init__(self, model: Any, tokenizer: Any, most_tokens: int) -> None:
        self._model = model
        self._tokenizer = tokenizer
        self._most_tokens = most_tokens

    def _tokens(self, text: str, pair: str | None, **cut: Any) -> Numbers:
        # In lists, so that an empty second text still makes a pair.
        pairs = None if pair is None else [pair]
        found = self._tokenizer([text], pairs, padding=False, verbose=False, **cut).encodings[0]
        sides = [INSERTED if side is None else side for side in found.sequence_ids]
        offsets = np.reshape(found.offsets, (-1, 2))
        unknown = np.equal(found.ids, self._tokenizer.unk_token_id)
        return np.column_stack([found.ids, found.type_ids, sides, offsets, unknown]).astype(np.int64, "C")

    def encode(self, text: str, pair: str | None) -> tuple[Numbers, int, int]:
        tokens = whole = self._tokens(text, pair, truncation=False)
        cuts = [UNCUT, UNCUT]
        if len(whole) > self._most_tokens:
            tokens = self._tokens(text, pair, truncation=True, max_length=self._most_tokens)
            for side in (0, 1):
                read = tokens[tokens[:, 2] == side]
                if len(read) < (whole[:, 2] == side).sum():
                    cuts[side] = int(read[:, 4].max(initial=0))
        return tokens, cuts[0], cuts[1]

    def decode(self, ids: Numbers) -> str:
        return str(self._tokenizer.decode(ids.tolist()))

    def spell(self, word: str) -> str:
        normalizer = self._tokenizer.backend_tokenizer.normalizer
        return word if normalizer is None else str(normalizer.normalize_str(word)).strip()

    def score(self, sequences: list[Numbers]) -> Floats:
        import torch

        # A model without [CLS] has nothing to read once all words are gone.
        start = self._tokenizer.bos_token_id or self._tokenizer.eos_token_id or 0
        sequences = [s if len(s) else np.array([[start, 0, 0]]) for s in sequences]
        scores = np.empty((len(sequences), self._model.config.num_labels))
        training = [module for module in self._model.modules() if module.training]
        self._model.eval()
        try:
            with torch.inference_mode():
                for batch in self._batches(np.array([s[-1, 1] + 1 for s in sequences])):
                    inputs = self._inputs([sequences[i] for i in batch])
                    tensors = {
                        k: torch.from_numpy(v).to(self._model.device) for k, v in inputs.items()
                    }
                    scores[batch] = self._model(**tensors).logits.float().cpu().numpy()
        finally:
            for module in training:
                module.training = True
        return scores

    def _batches(self, lengths: Numbers) -> Iterator[Numbers]:
        """Longest first, so that a batch needs little padding."""
        room = _TOKENS_A_BATCH.get(self._model.device.type, _TOKENS_A_BATCH_ELSEWHERE)
        order = np.argsort(-lengths, kind="stable")
        while len(order):
            size = (
                1 if self._model.config.pad_token_id is None else max(room // lengths[order[0]], 1)
            )
            yield order[:size]
            order = order[size:]

    def _inputs(self, sequences: list[Numbers]) -> dict[str, Numbers]:
        """A gap in the positions gets a real token that nothing attends to: RoBERTa would not
        count a pad token, and later words would move."""
        shape = (len(sequences), max(sequence[-1, 1] for sequence in sequences) + 1)
        ids = np.full(shape, self._model.config.pad_token_id or 0)
        types, mask = np.zeros_like(ids), np.zeros_like(ids)
        for row, (own_ids, positions, own_types) in enumerate(s.T for s in sequences):
            ids[row, : positions[-1]] = self.hidden_id or own_ids[0]
            ids[row, positions], types[row, positions], mask[row, positions] = own_ids, own_types, 1
        inputs = {"input_ids": ids, "attention_mask": mask}
        if "token_type_ids" in self._tokenizer.model_input_names:
            inputs["token_type_ids"] = types
        return inputs


def _hides_tokens(model: Any, tokenizer: Any) -> bool:
    """Whether the attention mask alone keeps a token from the logits, tried on a short text.

    A decoder reads the hidden ids, or pools a last token that may be hidden.
    """
    if model.config.is_encoder_decoder or tokenizer.num_special_tokens_to_add() < 2:
        return False
    scorer = _Torch(model, tokenizer, _MOST_TOKENS)
    tokens = scorer.encode("a b c d", None)[0]
    shown = np.delete(np.column_stack([tokens[:, 0], np.arange(len(tokens)), tokens[:, 1]]), 2, 0)
    usual = scorer.score([shown])
    scorer.hidden_id = int(tokens[2, 0])
    return bool(np.allclose(usual, scorer.score([shown]), rtol=0, atol=1e-6))


def open_torch(
    model: Any, tokenizer: Any, name: str, source: Any, options: Mapping[str, Any]
) -> TextModel:
    if not tokenizer.is_fast or tokenizer.truncation_side != "right":
        raise ValueError(
            f"the tokenizer of {name} must give offsets and cut texts at their end; load a fast "
            "one, or explain a function from strings to scores"
        )
    config, limit = model.config, _token_limit(model.config, tokenizer)
    if (options.get("max_length") or 0) > limit:
        raise ValueError(f"the model reads at most {limit} tokens; lower max_length")
    limit = options.get("max_length") or limit
    gain = 1 if model.device.type == "cpu" else _ACCELERATOR_GAIN
    activation = options.get("activation")
    precision = str(model.dtype).replace("torch.", "").replace("float", "f")
    check_precision(options, precision)
    handle = _native.text_function(
        _Torch(model, tokenizer, limit),
        options.get("model_name") or name,
        getattr(config, "_commit_hash", None) if isinstance(source, str) else None,
        "torch",
        precision,
        tuple(config.id2label[k] for k in range(config.num_labels)),
        activation_of(config) if activation in (None, "auto") else activation,
        limit,
        -1 if tokenizer.mask_token_id is None else tokenizer.mask_token_id,
        _hides_tokens(model, tokenizer),
        2 * model.num_parameters(exclude_embeddings=True) / gain,
        False,
        None,
    )
    return TextModel(handle, source)
