"""A text model that Python tokenises and scores, while the library plays the game."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np

from .._records import Floats, Numbers

MOST_TOKENS = 1 << 16
TOKEN_FIELDS = 6  # as `encode` lists them
INSERTED = -1  # the side of [CLS] and its like
UNCUT = -1


def check_precision(options: Mapping[str, Any], own: str, reason: str | None = None) -> None:
    """A model that Python runs keeps its own arithmetic."""
    if options.get("precision") not in (None, "auto", own):
        why = f": {reason}" if reason else ""
        raise ValueError(
            f"precision= is for the native route, which this model does not take{why}; leave it out"
        )


def spell_with(tokenizer: Any, word: str) -> str:
    """A word as a transformers tokenizer normalises it."""
    if not tokenizer.is_fast:
        return word.lower() if getattr(tokenizer, "do_lower_case", False) else word
    normalizer = tokenizer.backend_tokenizer.normalizer
    normal = word if normalizer is None else str(normalizer.normalize_str(word))
    return normal.replace("\N{LOWER ONE EIGHTH BLOCK}", " ").strip()  # SentencePiece's space


class TokenScorer(ABC):
    @abstractmethod
    def encode(self, text: str, pair: str | None) -> tuple[Numbers, int, int]:
        """The tokens as [id, type, side, start, end, unknown], and where each text was cut."""

    @abstractmethod
    def score(self, sequences: list[Numbers]) -> Floats:
        """[sequences, outputs], for sequences of [id, position, type]."""

    @abstractmethod
    def decode(self, ids: Numbers) -> str:
        """The ids' text, for display."""

    @abstractmethod
    def spell(self, word: str) -> str:
        """The word as the tokenizer normalises it."""

    def score_bytes(self, tokens: bytes, starts: bytes) -> Floats:
        joined = np.frombuffer(tokens, np.int64).reshape(-1, 3)
        sequences = np.split(joined, np.frombuffer(starts, np.int64)[1:-1])
        return np.ascontiguousarray(self.score(sequences), float)

    def decode_bytes(self, ids: bytes, most: int) -> bytes:
        return self.decode(np.frombuffer(ids, np.int64)).strip().encode()[:most]

    def spell_bytes(self, word: str, most: int) -> bytes:
        return self.spell(word).encode()[:most]
