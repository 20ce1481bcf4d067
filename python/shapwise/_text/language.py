"""A transformers model that generates text: its prompts, its response, and their tokens."""

from __future__ import annotations

import unicodedata
from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np

from .._records import Floats, Numbers
from .._tables import is_instance
from . import device
from .forcing import Forcing, Turn
from .lanes import joined
from .live import LiveModel

_PROBE, _REPLY = "the plot is fun", "not new"
_LIMITS = ("max_position_embeddings", "max_seq_len")

# A checkpoint's own settings may sample, search or penalise.
_GREEDY = {
    "do_sample": False,
    "num_beams": 1,
    "num_return_sequences": 1,
    "repetition_penalty": 1.0,
    "no_repeat_ngram_size": 0,
    "min_length": 0,
    "forced_eos_token_id": None,
    "return_dict_in_generate": False,
}


def is_language_model(model: Any) -> bool:
    """An adapter or a compiler passes `can_generate` on to the network."""
    return is_instance(model, "torch.nn", "Module") and getattr(model, "can_generate", bool)()


class LanguageScorer:
    """Scores a response to messages. A message is the user's turn, before any chat template."""

    def __init__(self, model: Any, tokenizer: Any, *, chat_template: str | None = None) -> None:
        if not tokenizer.is_fast:
            raise ValueError(
                f"a {type(tokenizer).__name__} gives no offsets; give a fast tokenizer as "
                "tokenizer=, or explain a function from prompts to log-probabilities"
            )
        self.live = LiveModel(SimpleNamespace(model=model, tokenizer=tokenizer))
        self.precision = device.precision_of(model)
        self._model, self._tokenizer, self._template = model, tokenizer, chat_template
        self._vocabulary = getattr(model.get_input_embeddings(), "num_embeddings", np.inf)
        config = model.config.get_text_config(decoder=True)
        stated = (getattr(config, name, None) for name in _LIMITS)
        self._limit = int(next((n for n in stated if n and n > 0), tokenizer.model_max_length))
        self._encodes = bool(model.config.is_encoder_decoder)
        self._chats = bool(chat_template or tokenizer.chat_template)
        if _PROBE not in self._prompt(_PROBE):
            raise ValueError(
                "the chat template leaves out the message; write it in Jinja, with "
                "{{ messages[0].content }} where the message goes"
            )
        self._forcing = Forcing(self.live, np.resize(self._prompt_ids([_PROBE])[0], 8))

    def __call__(self, messages: Sequence[str], response: str) -> Floats:
        """[messages, tokens]: the log-probability of each of the response's tokens."""
        return np.array(joined(self._forcing, self._turns(messages, response)))

    def check(self, message: str, response: str) -> None:
        """Raises what a call would raise of them, without running the model."""
        self._turns([message], response)
        _, ids, spans = self._response(response)
        tokenizer = self._tokenizer
        for token, (start, end) in zip(ids, spans, strict=True):
            if token == tokenizer.unk_token_id and response[start:end] != tokenizer.unk_token:
                raise ValueError(
                    f"the model has no token for {response[start:end]!r:.40}, so it cannot give "
                    "this response; leave that out"
                )

    def continuation(self, message: str, response: str) -> str:
        """Without a chat template, a response would be glued to the prompt's last word."""
        seam = message[-1:] + response[:1]
        spaced = response[:1].isalnum() and not any(
            c.isspace() or unicodedata.east_asian_width(c) in "WF" for c in seam
        )
        return " " * (spaced and not self._chats and not self._encodes) + response

    def _turns(self, messages: Sequence[str], response: str) -> list[Turn]:
        lead, ids, _ = self._response(response)
        turns = []
        for prompt in self._prompt_ids(messages):
            self._refuse_excess(len(prompt), len(lead) + len(ids))
            if self._encodes:
                turns.append(Turn(np.r_[lead, ids], len(ids), prompt))
            else:
                turns.append(Turn(np.r_[prompt, ids], len(ids)))
        return turns

    def spans(self, response: str) -> list[tuple[int, int]]:
        """Where each scored token lies in the response, in characters."""
        return self._response(response)[2]

    def generate(self, message: str, max_new_tokens: int = 256) -> str:
        """The greedy response."""
        prompt = self._prompt_ids([message])[0]
        self._refuse_excess(len(prompt), 1)
        left = self._limit - (2 if self._encodes else len(prompt))
        ids, mask = device.padded([prompt], self._model.device)
        with self.live.borrowed():
            made = self._model.generate(
                input_ids=ids,
                attention_mask=mask,
                max_new_tokens=min(max_new_tokens, left),
                max_length=None,
                **_GREEDY,
            )[0].tolist()

        # Decoded alone, a response may lose the space that it starts with.
        before, whole = self._tokenizer.decode(
            [[] if self._encodes else prompt.tolist(), made],
            skip_special_tokens=True,
            clean_up_tokenization_spaces=False,
        )
        return str(whole[len(before) :])

    def _refuse_excess(self, n_prompt: int, n_response: int) -> None:
        parts = {"the prompt has": n_prompt, "the response has": n_response}
        if not self._encodes:
            parts = {"the prompt and the response have": n_prompt + n_response}
        for what, count in parts.items():
            if count > self._limit:
                raise ValueError(
                    f"{what} {count} tokens, and the model reads at most {self._limit}; give "
                    "fewer or shorter sources, or a shorter response"
                )

    def _prompt(self, message: str, *replies: str) -> str:
        if not self._chats:
            return message
        chat = [{"role": "user", "content": message}]
        chat += [{"role": "assistant", "content": reply} for reply in replies]
        return str(
            self._tokenizer.apply_chat_template(
                chat,
                chat_template=self._template,
                add_generation_prompt=not replies,
                tokenize=False,
            )
        )

    def _prompt_ids(self, messages: Sequence[str]) -> list[Numbers]:
        """A chat template writes its own special tokens, unless it was lent to an encoder."""
        tokenizer = self._tokenizer
        marks = not self._chats or (self._encodes and not tokenizer.chat_template)
        found = self._tokens([self._prompt(message) for message in messages], marks)
        start = tokenizer.eos_token_id if tokenizer.bos_token_id is None else tokenizer.bos_token_id
        return [self._known(one.ids or [start or 0]) for one in found]  # a token must come first

    def _tokens(self, texts: list[str], marks: bool, role: str = "text") -> Any:
        with self.live.borrowed_tokenizer():
            batch = self._tokenizer(**{role: texts}, add_special_tokens=marks, verbose=False)
        return batch.encodings

    def _known(self, ids: list[int]) -> Numbers:
        """On a GPU, an id past the table would end every later call of the process."""
        if max(ids, default=0) >= self._vocabulary:
            raise ValueError(
                f"the model does not know the token {self._tokenizer.decode([max(ids)])!r}; use "
                "the tokenizer that it was trained with"
            )
        return np.array(ids, np.int64)

    def _response(self, response: str) -> tuple[Numbers, Numbers, list[tuple[int, int]]]:
        """What a decoder reads before it, apart from any prompt; its ids; and their offsets."""
        lead, ids, spans = (self._as_target if self._encodes else self._as_continuation)(response)
        if not ids:
            raise ValueError("the response has no tokens; give a text as the response")
        return self._known(lead), self._known(ids), spans

    def _as_target(self, response: str) -> tuple[list[int], list[int], list[tuple[int, int]]]:
        """The decoder starts as in `generate`, with BART's <s> or a language's code."""
        tokens = self._tokens([response], True, "text_target")[0]
        config = self._model.generation_config
        own = [i for i, side in enumerate(tokens.sequence_ids) if side is not None]
        start, forced = config.decoder_start_token_id, config.forced_bos_token_id
        lead = [config.bos_token_id if start is None else start]
        lead += tokens.ids[: min(own, default=0)] if forced is None else [forced]
        ids, offsets = tokens.ids, tokens.offsets
        return lead, [ids[i] for i in own], [offsets[i] for i in own]

    def _as_continuation(self, response: str) -> tuple[list[int], list[int], list[tuple[int, int]]]:
        """Tokenised behind a prompt: alone, SentencePiece would put a space before it. Some
        templates, as Llama 2's, do put one there."""
        prompt = self._prompt(_PROBE) if self._chats else "\n"
        spaced = self._prompt(_PROBE, _REPLY).startswith(f"{prompt} {_REPLY}")
        before = prompt + " " * (spaced and bool(response[:1].strip()))
        start, tokens, alone = self._tokens([prompt, before + response, response], False)
        known = start.ids
        if tokens.ids[: len(known)] != known:  # a token spans the seam
            before, known, tokens = "", [], alone
        offsets = np.reshape(tokens.offsets[len(known) :], (-1, 2)) - len(before)
        return [], tokens.ids[len(known) :], [(a, b) for a, b in offsets.clip(0).tolist()]
