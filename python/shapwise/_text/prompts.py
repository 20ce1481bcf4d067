"""A language model, or a function from prompts to log-probabilities, and its rows."""

from __future__ import annotations

import difflib
import re
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from typing import Any, NamedTuple

import numpy as np

from .. import _native
from .._model import Model
from .._options import Options, is_path
from .._progress import Callback
from .._records import Floats, Numbers
from .._scores import name_of
from .._tables import is_frame, is_missing, keep_columns
from . import device, lanes
from .language import LanguageScorer, is_language_model
from .routes import _find_tokenizer
from .texts import _encode, _find, _span_of, as_texts

TEMPLATE = "{context}\n\n{query}"
_FIELDS = re.compile(r"\{(context|query)\}")
_OF_TRANSFORMERS = ("tokenizer", "chat_template", "max_new_tokens")
_OF_CLASSIFIERS = """activation aggregation head label multi_label outputs overlap pair_column
pair_prompt precision probabilities prompt revision route text_column windows"""
_ROUNDING = 1e-3  # how far above 0 an engine may leave a log-probability
_MISSPELT = 0.85  # "responce" is as like "response" as this, and "response_id" is not


class _Row(NamedTuple):
    context: str = ""
    sources: tuple[str, ...] | None = None
    query: str = ""
    response: str = ""
    span: tuple[str | None, int, int] | None = None


def _text(value: Any, part: str) -> str:
    try:
        return _encode(value).decode()
    except ValueError as error:
        cause = "it is not valid Unicode; replace its lone surrogates"
        raise ValueError(f"{part}: {cause if isinstance(error, UnicodeError) else error}") from None


def _read_row(item: Any) -> _Row:
    """The response is empty if the row has none."""
    keys = list(item) if isinstance(item, Mapping) else []
    names = {part: _find(keys, part) for part in ("context", "query", "response", "span")}
    context, query, response, span = (
        None if name is None or is_missing(item[name]) else item[name] for name in names.values()
    )
    if context is None or query is None:
        raise ValueError('a language model\'s row is a dict; give it a "context" and a "query"')
    for part in ("response", "span"):  # a misspelt one would leave something else explained
        if names[part] is not None:
            continue
        if near := difflib.get_close_matches(part, [str(k).lower() for k in keys], 1, _MISSPELT):
            raise ValueError(f'the row has "{near[0]}" but no "{part}"; rename it, or leave it out')
    sources = None
    if isinstance(context, Iterable) and not isinstance(context, str | bytes | Mapping | Set):
        sources = tuple(_text(one, f"source {i}").strip() for i, one in enumerate(context))
        if "" in sources:
            raise ValueError(f"source {sources.index('')} is empty; leave it out")
        context = "\n\n".join(sources)
    if response is not None and not _text(response, "the response").strip():
        raise ValueError("the response is empty; give one, or None for the model's own")
    return _Row(
        _text(context, "the context"),
        sources,
        _text(query, "the query"),
        response or "",
        None if span is None else _span_of(span),
    )


def _sum_by_span(scores: Floats, tokens: Numbers, spans: Numbers, response: str) -> Floats:
    """A token counts for the first span that it overlaps. One of white space goes with what
    follows it, or at the end with what precedes it."""
    starts, ends = tokens.T.copy()
    for i, (start, end) in enumerate(tokens.tolist()):
        if not response[start:end].strip():
            starts[i] = min(
                len(response) - len(response[start:].lstrip()), len(response.rstrip()) - 1
            )
            ends[i] = starts[i] + 1
    overlaps = (starts[:, None] < spans[:, 1]) & (ends[:, None] > spans[:, 0])
    owners = np.where(overlaps.any(axis=1), overlaps.argmax(axis=1), -1)
    for start, end in spans[np.setdiff1d(np.arange(len(spans)), owners)].tolist():
        raise ValueError(
            f"{response[start:end]!r:.60} has no token of its own in the response; choose a span "
            "of whole tokens"
        )
    return np.stack([scores[..., owners == k].sum(axis=-1) for k in range(len(spans))], axis=-1)


def _place(pieces: Sequence[str | bytes], response: str) -> Numbers:
    """Where each token lies. Engines differ on white space, and may cut a character in two."""
    visible = [i for i, letter in enumerate(response) if not letter.isspace()]
    places = np.repeat(visible, [len(response[i].encode()) for i in visible])
    raw = [piece if isinstance(piece, bytes) else piece.encode() for piece in pieces]
    spelt = b"".join(raw).decode(errors="surrogateescape")
    if "".join(spelt.split()) != "".join(response.split()):
        raise ValueError(
            f"the function's tokens spell {spelt!r:.60}, not the response {response!r:.60}; give "
            "the response's tokens alone, as text or bytes"
        )
    shown = np.repeat([not c.isspace() for c in spelt], [len(c.encode()) for c in spelt])
    edges = np.r_[0, np.cumsum(shown)][np.r_[0, np.cumsum([len(piece) for piece in raw])]]
    starts = np.r_[places, len(response)][edges[:-1]]
    return np.column_stack([starts, np.where(np.diff(edges), places[edges[1:] - 1] + 1, starts)])


class _Prompter:
    """Puts contexts to an engine, through the template."""

    def __init__(self, engine: LanguageScorer | Callable[..., Any], template: str) -> None:
        if not isinstance(template, str) or "{context}" not in template:
            raise ValueError("the template has no {context}; write that where the sources go")
        self.engine, self.template = engine, template

    def message(self, context: str, query: str) -> str:
        """Other braces stay as they are, in the template and in the user's texts."""
        if query and "{query}" not in self.template:
            raise ValueError("the template has no {query}; write that where the query goes")
        return _FIELDS.sub(lambda m: context if m[1] == "context" else query, self.template)

    def score(self, contexts: list[str], query: str, response: str, offsets: bytes) -> Floats:
        messages = [self.message(context, query) for context in contexts]
        spans = np.frombuffer(offsets, np.int64).reshape(-1, 2)
        if isinstance(self.engine, LanguageScorer):
            tokens = np.array(self.engine.spans(response))
            return _sum_by_span(self.engine(messages, response), tokens, spans, response)
        try:
            answers = list(self.engine(messages, response))
        except Exception as error:
            error.add_note("shapwise called this function with a list of prompts and a response.")
            raise
        if len(answers) != len(messages):
            raise ValueError(
                f"the function gave {len(answers)} answers for {len(messages)} prompts; give one "
                "list of (token, log-probability) pairs for each"
            )
        return np.array([_sum_by_span(*_parts(one, response), spans, response) for one in answers])


def _parts(answer: Any, response: str) -> tuple[Floats, Numbers]:
    """One prompt's log-probabilities, and their tokens' places."""
    try:
        pieces, numbers = zip(*answer, strict=True)
        scores = np.array(numbers, float)
    except (TypeError, ValueError):
        pieces = ()
    if not pieces or not all(isinstance(piece, str | bytes) for piece in pieces):
        raise ValueError(
            f"the function gave {answer!r:.60} for a prompt; give a list of (token, "
            "log-probability) pairs, with each token as text or bytes"
        )
    if not np.isfinite(scores).all():
        token = pieces[np.isfinite(scores).argmin()]
        raise ValueError(f"the function gave {token!r:.40} no finite log-probability; give one")
    if (scores > _ROUNDING).any():
        raise ValueError(
            f"the function gave a token {np.nanmax(scores):g}, which is above 0; give the natural "
            "logarithm of its probability"
        )
    return scores, _place(pieces, response)


class PromptModel(Model):
    reads_files = False

    def __init__(self, model: Any, scorer: LanguageScorer | None, options: Options) -> None:
        template = options.get("template")
        self._prompter = _Prompter(scorer or model, TEMPLATE if template is None else template)
        self._scorer, self._state = scorer, scorer.live.state() if scorer else None
        name = (model.name_or_path if scorer else None) or name_of(model)
        handle = _native.language_function(
            self._prompter.score,
            options.get("model_name") or name,
            scorer.live.identify() if scorer else None,
            "torch" if scorer else "function",
            scorer.precision if scorer else None,
            self._prompter.template,
            options.get("chat_template"),
        )
        super().__init__(handle, model)
        if scorer and device.is_accelerated(model):
            self.texts_a_batch = 4 * lanes.LANES

    def run(
        self, explainer: _native.Explainer, task: int, rows: _native.Rows, report: Callback | None
    ) -> list[_native.Results]:
        joins = min(self.texts_a_batch, _native.count_rows(rows)) > 1
        return (lanes.run_rows if joins else super().run)(explainer, task, rows, report)

    def _completed(self, row: _Row, options: Options) -> _Row:
        message = self._prompter.message(row.context, row.query)
        if self._scorer is None:
            if not row.response:
                raise ValueError('a function only scores; give the row its "response"')
            return row
        most = options.get("max_new_tokens") or 256
        given = self._scorer.continuation(message, row.response)
        if given != row.response and row.span and row.span[0] is None:  # offsets move with a space
            row = row._replace(span=(None, row.span[1] + 1, row.span[2] + 1))
        response = given or self._scorer.generate(message, most)
        if not response.strip():
            raise ValueError('the model\'s own response is empty; give the row a "response"')
        self._scorer.check(message, response)
        return row._replace(response=_text(response, "the response"))

    def rows(self, inputs: Any, options: Options) -> _native.Rows:
        if self._scorer and self._scorer.live.state() != self._state:
            raise ValueError("the model was changed after the Explainer was made; make a new one")
        inputs = as_texts(inputs, options)
        read, errors = [], {}
        for number, item in enumerate(inputs.to_dict("records") if is_frame(inputs) else inputs):
            try:
                read.append(self._completed(_read_row(item), options))
            except ValueError as error:
                read.append(_Row())
                errors[number] = str(error)
        rows = _native.text_rows([(row.context.encode(), None, row.sources) for row in read])
        for number, row in enumerate(read):
            try:
                _native.set_response(rows, number, row.query, row.response)
                if row.span:
                    _native.set_span(rows, number, *row.span)
            except ValueError as error:
                errors[number] = str(error)
        for number, message in errors.items():
            _native.set_error(rows, number, message)
        if options.get("keep"):
            keep_columns(rows, inputs, options["keep"])
        return rows


def open_prompts(model: Any, options: Options, member: bool) -> PromptModel | None:
    """None unless the model generates, or the task says that a function stands for one."""
    task, own = options.get("task"), is_language_model(model)
    given = [
        k for k, v in options.items() if v is not None and not (type(v) is str and v == "auto")
    ]
    if not (task == "generation" or (own and "task" not in given)):
        for name in set(given) & {"chat_template", "max_new_tokens"}:
            raise ValueError(f"{name}= is for a language model; leave it out")
        return None
    if member:
        raise ValueError("language models make no ensemble; explain each by itself")
    if not own and (is_path(model) or not callable(model) or hasattr(model, "state_dict")):
        raise ValueError(
            'task="generation" takes a function, or a loaded transformers model that generates; '
            "load it with AutoModelForCausalLM or AutoModelForSeq2SeqLM"
        )
    for name in given:
        if name in _OF_CLASSIFIERS.split() or (name in _OF_TRANSFORMERS and not own):
            kind = "language model" if own else "function of prompts"
            raise ValueError(f"{name}= does not serve a {kind}; leave it out")
    if not own:
        return PromptModel(model, None, options)
    if options.get("tokenizer") is None and not model.name_or_path:
        raise ValueError("the model names no checkpoint; give its tokenizer as tokenizer=")
    commit = getattr(model.config, "_commit_hash", None)
    tokenizer = _find_tokenizer(options.get("tokenizer"), model.name_or_path, commit)
    scorer = LanguageScorer(model, tokenizer, chat_template=options.get("chat_template"))
    return PromptModel(model, scorer, options)
