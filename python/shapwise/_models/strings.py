"""A function from strings to scores. Its tokens are the characters."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from .. import _native
from .._records import Floats, Numbers
from .base import TextModel
from .scores import as_scores, function_of, interpret, name_of
from .tokens import INSERTED, UNCUT, TokenScorer, check_precision

_MOST_TOKENS = 1 << 16
_OPERATIONS_PER_CHARACTER = 2e7  # as for a small transformer: we cannot know
_PROBE = ["This is a text.", "So is this."]

# An id is a code point with these flags, or the boundary that opens each side.
_CODE_POINT = (1 << 21) - 1
_OPENS_WORD = 1 << 21
_LEADS_TEXT = 1 << 22
_BOUNDARY = 1 << 23


def _ids_of(text: str) -> Numbers:
    ids = np.frombuffer(text.encode("utf-32-le"), "<u4").astype(np.int64)
    letters = np.array([character.isalnum() for character in text], bool)
    ids[letters & np.diff(letters, prepend=False)] |= _OPENS_WORD
    ids[:1] |= _LEADS_TEXT
    return ids


def _text_of(ids: Numbers) -> str:
    """Words that a deletion brings together get a space; the whole text comes back as it was."""
    text = (ids & _CODE_POINT).astype("<u4").tobytes().decode("utf-32-le")
    for at in np.flatnonzero(ids & _OPENS_WORD)[::-1]:
        if at and text[at - 1].isalnum():
            text = f"{text[:at]} {text[at:]}"
    return text if len(ids) and ids[0] & _LEADS_TEXT else text.lstrip()


class _Strings(TokenScorer):
    def __init__(self, function: Callable[[Any], Any], most_tokens: int) -> None:
        self._function = function
        self._most_tokens = most_tokens

    def encode(self, text: str, pair: str | None) -> tuple[Numbers, int, int]:
        sides = [text] if pair is None else [text, pair]
        room = self._most_tokens // len(sides) - 1
        parts, cuts = [], [UNCUT, UNCUT]
        for side, whole in enumerate(sides):
            ids = _ids_of(whole[:room])
            places, sameness = np.arange(len(ids)), np.full(len(ids), side)
            parts += [[[_BOUNDARY, side, INSERTED, 0, 0, 0]]]
            parts += [np.column_stack([ids, sameness, sameness, places, places + 1, 0 * ids]).tolist()]
            cuts[side] = room if len(whole) > room else UNCUT
        return np.array([token for part in parts for token in part], np.int64), cuts[0], cuts[1]

    def score(self, sequences: list[Numbers]) -> Floats:
        inputs = []
        for ids in (sequence[:, 0] for sequence in sequences):
            sides = [
                _text_of(part[1:]) for part in np.split(ids, np.flatnonzero(ids == _BOUNDARY)[1:])
            ]
            inputs.append(sides[0] if len(sides) == 1 else tuple(sides))
        return as_scores(self._function(inputs), len(inputs))

    def decode(self, ids: Numbers) -> str:
        return _text_of(ids)

    def spell(self, word: str) -> str:
        return word


def open_strings(model: Any, options: Mapping[str, Any]) -> TextModel:
    """The function gets a list of strings, or of (text, pair) tuples."""
    check_precision(options, "f32")
    function = function_of(model)
    outputs, probabilities = options.get("outputs"), options.get("probabilities")
    if outputs is None or probabilities is None:
        try:
            answer = function(list(_PROBE))
        except Exception as error:
            error.add_note(
                "shapwise tried this function on two texts, to learn its outputs. A function of "
                "table rows needs a background; one of text pairs, outputs= and probabilities=."
            )
            raise
        outputs, probabilities = interpret(function, answer, len(_PROBE), options)
    most_tokens = options.get("max_length") or _MOST_TOKENS
    handle = _native.text_function(
        _Strings(function, most_tokens),
        options.get("model_name") or name_of(model),
        None,
        "function",
        None,
        tuple(map(str, outputs)),
        options.get("activation") or ("applied" if probabilities else "none"),
        most_tokens,
        -1,
        False,
        _OPERATIONS_PER_CHARACTER,
        False,
        None,
    )
    return TextModel(handle, model)
