"""A transformers classifier, run by PyTorch where it lies."""

from __future__ import annotations

from typing import Any

import numpy as np

from .. import _native
from .._options import Options
from .._records import Floats, Numbers
from .._scores import Outputs
from . import device
from .lanes import joined
from .live import LiveModel
from .scorer import INSERTED, UNCUT, TokenScorer

_ACCELERATOR_GAIN = 30  # a guess, which only widens the default budget
_MOST_PADDING, _LONGEST_PADDED = 32, 128  # some networks attend otherwise in long sequences
_TOKENIZER_SETTINGS = ("add_special_tokens", "split_special_tokens", "return_token_type_ids")
_PROBE = "the plot is fun, but not new"


def tolerance(model: Any) -> float:
    """How far rounding may move a logit, relative to the largest.

    An accelerator rounds differently for each size of batch, and is too slow without batches.
    """
    return max(4 * device.epsilon(model), 4e-3) if device.is_accelerated(model) else 2e-4


class Torch(TokenScorer):
    route = "torch"

    def __init__(self, live: LiveModel, most_tokens: int) -> None:
        model, tokenizer = live.model, live.tokenizer
        self._live, self.most_tokens = live, most_tokens
        self.task = None if live.head == "classification" else live.head
        self._settings = {k: v for k, v in live.settings.items() if k in _TOKENIZER_SETTINGS}
        with live.borrowed_tokenizer():
            self._inputs = set(tokenizer(_PROBE, verbose=False, **self._settings))
        self._hidden_id: int | None = None  # by default, the first token's
        self._batches, self._padding = device.Batches(0), 0
        self.precision = device.precision_of(model)
        self.mask_id = -1 if tokenizer.mask_token_id is None else tokenizer.mask_token_id
        self.cuts_start = tokenizer.truncation_side == "left"
        gain = _ACCELERATOR_GAIN if device.is_accelerated(model) else 1
        self.operations_per_token = 2 * model.num_parameters(exclude_embeddings=True) / gain
        self.hides_tokens = self._mask_hides_tokens()
        self._allow_batches()

    def _tokens(self, text: str, pair: str | None, **cut: Any) -> Numbers:
        tokenizer = self._live.tokenizer
        with self._live.borrowed_tokenizer():
            batch = tokenizer(text, pair, verbose=False, **self._settings, **cut)
        found = batch.encodings[0]
        ids = np.array(found.ids, np.int64)
        sides = [INSERTED if side is None else side for side in found.sequence_ids]
        types = batch.get("token_type_ids", 0 * ids)
        unknown = ids == tokenizer.unk_token_id
        config = self._live.model.config
        # The library makes a row with a negative number an error of that row alone.
        ids[ids >= getattr(config, "vocab_size", np.inf)] = -1
        types = np.where(np.less(types, getattr(config, "type_vocab_size", 0) or np.inf), types, -1)
        offsets = np.reshape(found.offsets, (-1, 2))
        return np.column_stack([ids, types, sides, offsets, unknown]).astype(np.int64, "C")

    def encode(self, text: str, pair: str | None) -> tuple[Numbers, int, int]:
        tokens = whole = self._tokens(text, pair)
        cuts = [UNCUT, UNCUT]
        if len(whole) > self.read_tokens:
            strategy = self._live.settings["truncation"] or True
            tokens = self._tokens(text, pair, truncation=strategy, max_length=self.read_tokens)
            if len(tokens) > self.read_tokens:
                raise ValueError(f"{self.read_tokens} tokens leave no room; raise max_length")
            for side in (0, 1):
                read = tokens[tokens[:, 2] == side]
                if len(read) < (whole[:, 2] == side).sum():
                    edge = (0, 3) if self.cuts_start else (-1, 4)
                    cuts[side] = int(read[edge]) if len(read) else 0
        return tokens, cuts[0], cuts[1]

    def decode(self, ids: Numbers) -> str:
        return str(self._live.tokenizer.decode(ids.tolist()))

    def spell(self, word: str) -> str:
        return self._live.spell(word)

    def score(self, sequences: list[Numbers]) -> Floats:
        return np.vstack(joined(self._score_each, sequences))

    def _score_each(self, sequences: list[Numbers]) -> list[Floats]:
        # A model without [CLS] has nothing to read once all words are gone.
        tokenizer = self._live.tokenizer
        starts = tokenizer.bos_token_id, tokenizer.cls_token_id, tokenizer.eos_token_id, 0
        start = next(token for token in starts if token is not None)
        read = [s if len(s) else np.array([[start, 0, 0]]) for s in sequences]
        lengths = np.array([s[-1, 1] + 1 for s in read])
        mates = np.maximum(lengths, np.minimum(lengths + self._padding, _LONGEST_PADDED))
        with self._live.borrowed():
            order, parts = self._batches.by_length(
                lengths, mates, lambda batch: self._logits([read[i] for i in batch])
            )
            logits = device.download(parts)
        if not self.task:
            return list(logits[np.argsort(order)])
        each = np.split(logits, np.cumsum([len(read[i]) for i in order[:-1]], dtype=int))
        return [each[k][: len(s)] for k, s in zip(np.argsort(order), sequences, strict=True)]

    def _logits(self, sequences: list[Numbers]) -> Any:
        """A row for each sequence, or for each of their tokens. They stay on the device."""
        import torch

        try:
            inputs, rows, positions = self._tensors(sequences)
            logits = self._live.forward(inputs).to(rows.device)
            return logits[rows, positions] if self.task else logits
        except Exception as error:
            if device.is_out_of_memory(error):
                raise
            if len(sequences) == 1:
                error.add_note(
                    f"shapwise ran the model on {self.decode(sequences[0][:, 0])!r:.200}. If it "
                    'cannot read so short a text, use baseline="mask" or "random".'
                )
                raise
        # Some networks refuse some batches: BART, one whose texts differ in their end tokens.
        return torch.cat([self._logits([sequence]) for sequence in sequences])

    def _tensors(self, sequences: list[Numbers]) -> tuple[dict[str, Any], Any, Any]:
        """The inputs, which are laid out on the device, and each token's row and position there.

        A gap in the positions gets a real token that nothing attends to: RoBERTa would not count
        a pad token, and later words would move.
        """
        import torch

        where, tokens = self._live.model.device, np.concatenate(sequences)
        owners, places = device.spread(np.array([len(sequence) for sequence in sequences]))
        fillers = tokens[places == 0, 0]
        if self._hidden_id is not None:
            fillers[:] = self._hidden_id
        rows, own_ids, positions, own_types = device.upload(np.vstack([owners, tokens.T]), where)
        ids = device.upload(fillers, where)[:, None].repeat(1, int(tokens[:, 1].max()) + 1)
        types, mask = torch.zeros_like(ids), torch.zeros_like(ids)
        ids[rows, positions], types[rows, positions] = own_ids, own_types
        mask[rows, positions] = torch.ones_like(own_ids)
        inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": types}
        return {k: v for k, v in inputs.items() if k in self._inputs}, rows, positions

    def _probe(self) -> tuple[Numbers, Numbers]:
        """A short text as a sequence, and which of its tokens are inserted."""
        tokens = self._tokens(
            _PROBE, None, truncation=True, max_length=max(min(self.most_tokens, 16), 4)
        )
        ids, types = tokens[:, :2].T
        if (ids < 0).any():
            raise ValueError(
                "the tokenizer gives ids that the model does not know; use the tokenizer that it "
                "was trained with"
            )
        return np.column_stack([ids, np.arange(len(ids)), types]), tokens[:, 2] == INSERTED

    def _allow_batches(self) -> None:
        """Unless batch mates move a score: by half precision, or by scales that they share.

        Only an accelerator, on which a small batch costs as much as a large one, pads.
        """
        model = self._live.model
        accelerated = device.is_accelerated(model)
        if not accelerated and device.epsilon(model) > np.finfo(np.float32).eps:
            return
        sequence, inserted = self._probe()
        mates = [sequence.copy() for _ in range(3)]
        mates[1][~inserted, 0], mates[2][~inserted, 0] = sequence[~inserted, 0][-1], sequence[0, 0]
        padding = _MOST_PADDING if accelerated and self.hides_tokens else 0
        if padding:
            mates.append(np.insert(sequence[inserted][:, ::2], 1, range(inserted.sum()), axis=1))
        alone = self.score(mates)
        largest = np.abs(alone).max()
        room = tolerance(model) * (max(largest, 1) if accelerated else largest / 10)
        self._batches.room = 16384 if accelerated else 1024
        for tried in dict.fromkeys((padding, 0)):
            self._padding = tried
            if np.abs(self.score(mates) - alone).max() <= room:
                return
        self._batches.room = 0

    def _mask_hides_tokens(self) -> bool:
        """Whether the attention mask alone keeps tokens from the logits, tried on a short text.

        A decoder pools a last token that may be hidden; a convolution reads hidden neighbours.
        """
        sequence, inserted = self._probe()
        if self._live.model.config.is_encoder_decoder or "attention_mask" not in self._inputs:
            return False
        if inserted.sum() < 2 or not inserted[-1] or inserted.all():
            return False
        shown = [sequence[inserted], sequence[inserted | (sequence[:, 1] % 2 == 0)]]
        usual = self.score(shown)
        self._hidden_id = int(sequence[~inserted, 0].max())
        try:
            return np.array_equal(usual, self.score(shown))
        finally:
            self._hidden_id = None


def open_torch(
    live: LiveModel, model_id: str | None, reason: str | None, options: Options
) -> _native.Model:
    outputs = Outputs(live.labels, False, "exclusive" if live.has_rival_classes else None)
    activation = options["activation"] or "none"  # a task may bring its own
    scorer = Torch(live, live.limit(options.get("max_length")))
    return scorer.open(outputs, model_id, reason, {**options, "activation": activation})
