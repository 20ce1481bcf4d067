"""A text model that Python tokenises and scores, while the library plays the game."""

from __future__ import annotations

from abc import ABC, abstractmethod

import numpy as np

from .. import _native
from .._model import facts_of
from .._options import Options, native_options
from .._records import Floats, Numbers
from .._scores import Outputs

MOST_TOKENS = 1 << 16
TOKEN_FIELDS = 6  # as `encode` lists them
INSERTED = -1  # the side of [CLS] and its like
UNCUT = -1


class TokenScorer(ABC):
    route = "function"
    task: str | None = None  # what its scores serve, unless that is classification
    measure: str | None = None  # if they are embeddings
    precision: str | None = None
    most_tokens = MOST_TOKENS  # of a sequence
    read_tokens = MOST_TOKENS  # of a text: more, if it is read in windows
    mask_id = -1
    hides_tokens = cuts_start = False
    operations_per_token = 2e7  # as for a small transformer, unless we know better

    def open(
        self, outputs: Outputs, model_id: str | None, reason: str | None, options: Options
    ) -> _native.Model:
        """The options hold the model's name and activation. It keeps its own arithmetic."""
        if options.get("precision") not in (None, "auto", self.precision or "f32"):
            raise ValueError(
                "precision= is for the native route, which this model does not take"
                f"{f': {reason}' if reason else ''}; leave it out"
            )
        self.read_tokens = self.most_tokens
        model = _native.text_function(
            self,
            options["model_name"],
            model_id,
            self.route,
            self.precision,
            outputs.names,
            options["activation"],
            self.most_tokens,
            self.mask_id,
            self.hides_tokens,
            self.operations_per_token,
            outputs.relation == "separate",
            outputs.relation == "exclusive" and options["activation"] == "none",
            self.cuts_start,
            reason,
            self.task,
            self.measure,
            native_options({**options, "activation": None}),
        )
        if "windows" in facts_of(model):
            self.read_tokens = MOST_TOKENS
        return model

    @abstractmethod
    def encode(self, text: str, pair: str | None) -> tuple[Numbers, int, int]:
        """The tokens as [id, type, side, start, end, unknown], and where each text was cut."""

    @abstractmethod
    def score(self, sequences: list[Numbers]) -> Floats:
        """[sequences, outputs], for sequences of [id, position, type].

        For entities and answers it is [all their tokens, outputs].
        """

    @abstractmethod
    def decode(self, ids: Numbers) -> str:
        """The ids' text, for display."""

    def spell(self, word: str) -> str:
        """The word as the tokenizer normalises it."""
        return word

    def score_bytes(self, tokens: bytes, starts: bytes) -> Floats:
        joined = np.frombuffer(tokens, np.int64).reshape(-1, 3)
        sequences = np.split(joined, np.frombuffer(starts, np.int64)[1:-1])
        return np.ascontiguousarray(self.score(sequences), float)

    def decode_bytes(self, ids: bytes) -> str:
        return self.decode(np.frombuffer(ids, np.int64)).strip()
