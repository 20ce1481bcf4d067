"""A text model that Python tokenises and scores, while the library plays the game."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np

from .._records import Floats, Numbers

INSERTED = -1  # the side of [CLS] and its like
UNCUT = -1


def check_precision(options: Mapping[str, Any], own: str) -> None:
    """A model that Python runs keeps its own arithmetic."""
    if options.get("precision") not in (None, "auto", own):
        raise ValueError("precision= is for the native route, which this model does not take")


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
