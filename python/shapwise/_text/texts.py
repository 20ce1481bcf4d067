"""Strings, pairs, dicts and data frames as rows of texts."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable, Mapping, Set
from numbers import Integral, Number
from typing import Any

from .. import _native
from .._model import Model
from .._options import Options
from .._progress import Callback
from .._records import Floats
from .._tables import as_pandas, is_frame, is_missing, keep_columns


def _key(name: Any) -> str:
    """What the file readers compare, where no name matches exactly."""
    return "_".join(unicodedata.normalize("NFKC", str(name)).casefold().split())


def _find(names: list[Any], wanted: Any) -> Any:
    found = [n for n in names if n == wanted] or [n for n in names if _key(n) == _key(wanted)]
    if len(found) > 1:
        raise ValueError(f"{len(found)} columns are named {wanted!r}; rename all but one")
    return found[0] if found else None


def _sources(names: list[Any], text: Any, pair: Any) -> dict[str, Any]:
    """For each part of a row, the column or key that holds it."""
    sources: dict[str, Any] = {}
    for part, chosen in (("text", text), ("text_pair", pair), ("words", None), ("span", None)):
        name = _find(names, part if chosen is None else chosen)
        if name is None and chosen is not None:
            raise ValueError(f"there is no column or key {chosen!r}; choose among {names}")
        if name is not None and (chosen is not None or name not in sources.values()):
            sources[part] = name
    return sources


def _frame_items(frame: Any, text: Any, pair: Any) -> list[dict[str, Any]]:
    sources = _sources(list(frame), text, pair)
    if "text" not in sources:
        others = [name for name in frame if name not in sources.values()]
        found = [c for c in others if any(isinstance(cell, str) for cell in frame[c].iloc[:100])]
        if len(found) != 1:
            raise ValueError(f"name the texts' column with text_column, among {list(frame)}")
        sources["text"] = found[0]
    columns = [frame[name].tolist() for name in sources.values()]
    return [dict(zip(sources, cells, strict=True)) for cells in zip(*columns, strict=True)]


def _encode(text: Any) -> bytes:
    if not isinstance(text, str):
        raise ValueError(f"{text!r:.40} is not a text; give a string")
    if "\0" in text:
        raise ValueError("the text holds a NUL character; remove it")
    return text.encode(errors="surrogatepass")  # the library names an invalid one


def _parts(
    item: Any, names: tuple[Any, Any], keeps_empty: bool
) -> tuple[bytes, bytes | None, tuple[str, ...] | None]:
    pair = words = None
    if isinstance(item, Mapping):
        found = {part: item[name] for part, name in _sources(list(item), *names).items()}
        if "text" not in found:
            raise ValueError('the dict has no key "text"; name the texts\' key with text_column')
        item, pair, words = found["text"], found.get("text_pair"), found.get("words")
    elif isinstance(item, Iterable) and not isinstance(item, str | bytes | Set):
        item = list(item)
        if len(item) == 2:
            item, pair = item
    own = tuple(words) if isinstance(words, Iterable) and not isinstance(words, str) else None
    counted = is_missing(words) or isinstance(words, Number)  # a column of word counts
    if not (counted or (own is not None and all(isinstance(w, str) for w in own))):
        raise ValueError(f"words cannot be {words!r:.40}; give a list of strings")
    if keeps_empty and isinstance(pair, str) and not pair:
        raise ValueError("the second text is empty; give a space for it, or None for no pair")
    return _encode(item), None if is_missing(pair) else _encode(pair), own


def _span_of(span: Any) -> tuple[str | None, int, int]:
    """A text, or offsets: as a pair, or as results give them."""
    if isinstance(span, str):
        return _encode(span).decode(), 0, 0
    edges = (span.get("start"), span.get("end")) if isinstance(span, Mapping) else span
    edges = list(edges) if isinstance(edges, Iterable) else []
    if len(edges) != 2 or not all(isinstance(e, Integral) and int(e) >= 0 for e in edges):
        raise ValueError(f"span cannot be {span!r:.40}; give a text, or its (start, end)")
    return None, int(edges[0]), int(edges[1])


def _refuse_other_things(inputs: Any) -> None:
    """shap takes a masker or a tokenizer in the place of our corpus."""
    kind = type(inputs)
    if kind.__module__.startswith("shap.maskers") or hasattr(kind, "convert_tokens_to_ids"):
        raise TypeError(
            f"shapwise needs no masker, and a {kind.__name__} holds no texts; give a model's "
            'tokenizer as tokenizer=, and choose how words are hidden with baseline="mask" or '
            '"delete"'
        )
    if isinstance(inputs, bytes) or not (
        isinstance(inputs, Iterable) or hasattr(kind, "__getitem__")
    ):
        raise TypeError(f"{inputs!r:.40} is not a text; give a string, or a list of them")


def _as_items(columns: Mapping[Any, Any], text: Any, pair: Any) -> list[Any]:
    """A dict is one row, unless it holds whole columns, as a slice of a data set does."""
    sources = _sources(list(columns), text, pair)
    texts = columns[sources["text"]] if "text" in sources else None
    if isinstance(texts, str | bytes) or not isinstance(texts, Iterable):
        return [columns]
    try:
        rows = zip(*columns.values(), strict=True)
        return [dict(zip(columns, cells, strict=True)) for cells in rows]
    except (TypeError, ValueError):
        raise ValueError("a dict of texts must hold one row, or columns of one length") from None


def as_texts(inputs: Any, options: Options) -> Any:
    """A list of rows, or a frame. A string, a tuple of two strings or a dict is one row."""
    inputs = as_pandas(inputs)
    _refuse_other_things(inputs)
    if isinstance(inputs, Mapping):
        return _as_items(inputs, options.get("text_column"), options.get("pair_column"))
    is_pair = isinstance(inputs, tuple) and [isinstance(t, str) for t in inputs] == [True, True]
    if isinstance(inputs, str) or is_pair:
        return [inputs]
    return inputs if is_frame(inputs) else list(inputs)


class TextModel(Model):
    keeps_empty = False  # whether it tells an empty second text from none, as the library does not

    @property
    def _has_spans(self) -> bool:
        return self.facts.get("task") in ("entities", "answers")

    def predict(
        self, rows: _native.Rows, settings: _native.Settings, report: Callback | None = None
    ) -> tuple[Floats, _native.Results]:
        scores, results = super().predict(rows, settings, report)
        if len(scores) > _native.count_rows(rows):
            raise ValueError(
                "a text has several entities, and predict gives it one row; name one with span=, "
                "or call the Explainer, whose results have a prediction for each"
            )
        return scores, results

    def rows(self, inputs: Any, options: Options) -> _native.Rows:
        items = inputs = as_texts(inputs, options)
        names = options.get("text_column"), options.get("pair_column")
        if is_frame(inputs):
            items, names = _frame_items(inputs, *names), (None, None)
        parts, errors = [], {}
        for row, item in enumerate(items):
            try:
                parts.append(_parts(item, names, self.keeps_empty))
            except ValueError as error:
                parts.append((b"", None, None))
                errors[row] = str(error)
        rows = _native.text_rows(parts)
        for row, item in enumerate(items if self._has_spans else ()):
            try:
                name = (
                    _sources(list(item), *names).get("span") if isinstance(item, Mapping) else None
                )
                if name is not None and not is_missing(item[name]):
                    _native.set_span(rows, row, *_span_of(item[name]))
            except ValueError as error:
                errors.setdefault(row, str(error))
        for row, message in errors.items():
            _native.set_error(rows, row, message)
        if options.get("keep"):
            keep_columns(rows, inputs, options["keep"])
        return rows
