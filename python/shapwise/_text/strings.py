"""A function from strings to scores. Its tokens are the characters."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from .. import _native
from .._options import Options
from .._records import Floats, Numbers
from .._scores import Outputs, checked_scores, function_of, name_of, probe
from .live import LiveModel
from .scorer import INSERTED, MOST_TOKENS, UNCUT, TokenScorer
from .texts import TextModel

_PROBE = ("This is a text.", "So is this.")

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


class Strings(TokenScorer):
    bounded = False  # whether its scores must be probabilities

    def __init__(self, function: Callable[[Any], Any], n_outputs: int) -> None:
        self._function, self._n_outputs = function, n_outputs

    def unknown(self, text: str) -> Numbers:
        """For each character, whether it is outside the vocabulary."""
        return np.zeros(len(text), np.int64)

    def encode(self, text: str, pair: str | None) -> tuple[Numbers, int, int]:
        sides = [text] if pair is None else [text, pair]
        room = self.read_tokens // len(sides) - 1
        parts, cuts = [], [UNCUT, UNCUT]
        for side, whole in enumerate(sides):
            read, at = whole[:room], np.arange(min(len(whole), room))
            fields = np.broadcast_arrays(_ids_of(read), side, side, at, at + 1, self.unknown(read))
            parts += [np.array([_BOUNDARY, side, INSERTED, 0, 0, 0]), np.column_stack(fields)]
            cuts[side] = room if len(whole) > room else UNCUT
        return np.vstack(parts).astype(np.int64, "C"), cuts[0], cuts[1]

    def score(self, sequences: list[Numbers]) -> Floats:
        inputs = []
        for ids in (sequence[:, 0] for sequence in sequences):
            parts = np.split(ids, np.flatnonzero(ids == _BOUNDARY)[1:])
            sides = [_text_of(part[1:]) for part in parts]
            inputs.append(sides[0] if len(sides) == 1 else tuple(sides))
        return checked_scores(self._function(inputs), (len(inputs), self._n_outputs), self.bounded)

    def decode(self, ids: Numbers) -> str:
        return _text_of(ids)


class _LiveStrings(Strings):
    """The function is a live model, whose tokenizer tells of spellings and unknown words."""

    def __init__(self, live: LiveModel, max_length: int | None) -> None:
        super().__init__(self.answer, len(live.labels))
        self._live, self._max_length = live, max_length

    def answer(self, rows: Sequence[Any]) -> Floats:
        limit, scores = self._live.limit(self._max_length), []
        for row in rows:
            text, pair = (row, None) if isinstance(row, str) else row
            with self._live.borrowed():
                scores.append(self._live.answer(text, pair, limit)[1])
        return np.array(scores)

    def spell(self, word: str) -> str:
        return self._live.spell(word)

    def unknown(self, text: str) -> Numbers:
        flags, tokenizer = super().unknown(text), self._live.tokenizer
        with self._live.borrowed_tokenizer():
            for word in re.finditer(r"\w+|\S", text):
                pieces = set(tokenizer.tokenize(word[0])) - {"\N{LOWER ONE EIGHTH BLOCK}"}
                flags[word.start() : word.end()] = pieces == {tokenizer.unk_token}
        return flags


def _learn_outputs(
    function: Callable[[Any], Any], options: Options
) -> tuple[Callable[[Any], Any], Outputs]:
    names, probabilities = options.get("outputs"), options.get("probabilities")
    if names is not None and probabilities is not None:
        # It may take only pairs. The call is needed only to tell classes from separate labels.
        for rows in ([*_PROBE], [_PROBE, _PROBE]) if len(names) > 1 else ():
            with suppress(Exception):
                return probe(function, rows, options)[::2]
        return function, Outputs(tuple(map(str, names)), bool(probabilities), None)
    try:
        return probe(function, [*_PROBE], options)[::2]
    except Exception as error:
        error.add_note(
            "shapwise tried this function on a list of two texts, to learn its outputs. One of "
            "table rows needs a background; one of text pairs, outputs= and probabilities=."
        )
        raise


def open_strings(model: Any, options: Options) -> TextModel:
    """The function gets a list of strings, or of (text, pair) tuples."""
    if options.get("tokenizer") is not None:
        raise ValueError("a function gets whole strings; leave out tokenizer=, or give the model")
    function, outputs = _learn_outputs(function_of(model), options)
    last = model.steps[-1][1] if hasattr(model, "steps") else model
    if getattr(last, "multilabel_", False):  # on texts that it does not know, all may be one half
        outputs = outputs._replace(relation="separate")
    activation = options.get("activation")
    if activation in (None, "auto"):
        activation = "applied" if outputs.probabilities else "none"
    chosen = {"model_name": options.get("model_name") or name_of(model), "activation": activation}
    scorer = Strings(function, len(outputs.names))
    scorer.most_tokens = options.get("max_length") or MOST_TOKENS
    scorer.bounded = activation == "applied"
    opened = TextModel(scorer.open(outputs, None, None, {**options, **chosen}), model)
    opened.keeps_empty = True
    return opened


def open_live_strings(
    live: LiveModel, model_id: str | None, reason: str | None, options: Options
) -> _native.Model:
    """Every text goes through the user's own object, alone. The options hold its name."""
    scorer = _LiveStrings(live, options.get("max_length"))
    scores = scorer.answer(_PROBE if live.takes_single_texts else [_PROBE])
    activation, relation = options["activation"], "exclusive" if live.has_rival_classes else None
    if live.applied != "none":
        if activation != live.activation:
            raise ValueError(
                f"{reason}, so its scores are taken as they are; leave out activation="
            )
        are_shares = live.applied is not None and ((scores >= 0) & (scores <= 1)).all()
        if are_shares and not np.allclose(scores.sum(-1), 1, atol=1e-2):
            relation = "separate"
        activation = "applied" if are_shares else "none"
    outputs = Outputs(live.labels, activation != "none", relation)
    return scorer.open(outputs, model_id, reason, {**options, "activation": activation})
