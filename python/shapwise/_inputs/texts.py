"""Strings, pairs, dicts and data frames as rows of texts."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from .. import _native
from .frames import as_pandas, is_frame, keep_columns


def _is_pair(value: Any) -> bool:
    return isinstance(value, tuple) and len(value) == 2 and all(isinstance(t, str) for t in value)


def _frame_items(frame: Any, text: Any, pair: Any) -> list[dict[str, Any]]:
    if text is None and "text" not in frame:
        found = [c for c in frame if any(isinstance(cell, str) for cell in frame[c].iloc[:100])]
        if len(found) != 1:
            raise ValueError(f"name the texts' column with text_column, among {list(frame)}")
        text = found[0]
    for name in (text, pair):
        if name is not None and name not in frame:
            raise ValueError(f"the frame has no column {name!r}; choose among {list(frame)}")
    names = {"text": text or "text", "text_pair": pair or "text_pair", "words": "words"}
    columns = {key: frame[name].tolist() for key, name in names.items() if name in frame}
    return [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]


def _renamed(item: Any, text: Any, pair: Any) -> Any:
    """A dict with its chosen keys under the usual names; anything else unchanged."""
    if not isinstance(item, Mapping):
        return item
    names = {key: name for key, name in (("text", text), ("text_pair", pair)) if name is not None}
    for name in names.values():
        if name not in item:
            raise ValueError(f"a row has no key {name!r}; choose among {list(item)}")
    return {**item, **{key: item[name] for key, name in names.items()}}


def _is_missing(cell: Any) -> bool:
    return cell is None or isinstance(cell, float) or type(cell).__name__ == "NAType"


def _encode(text: Any) -> bytes:
    if not isinstance(text, str):
        raise ValueError(f"{text!r:.40} is not a text; give a string")
    if "\0" in text:
        raise ValueError("the text holds a NUL character; remove it")
    return text.encode(errors="surrogatepass")  # the library names an invalid one


def _parts(item: Any) -> tuple[bytes, bytes | None, tuple[str, ...] | None]:
    pair = words = None
    if isinstance(item, Mapping):
        item, pair, words = item.get("text"), item.get("text_pair"), item.get("words")
    elif isinstance(item, Iterable) and not isinstance(item, str | bytes):
        item = list(item)
        if len(item) == 2:
            item, pair = item
    own = tuple(words) if isinstance(words, Iterable) and not isinstance(words, str) else None
    return _encode(item), None if _is_missing(pair) else _encode(pair), own


def text_rows(inputs: Any, options: Mapping[str, Any]) -> _native.Rows:
    """A string, a tuple of two strings or a dict is one row; other things hold rows."""
    inputs = as_pandas(inputs)
    if isinstance(inputs, str | Mapping) or _is_pair(inputs):
        inputs = [inputs]
    elif not is_frame(inputs):
        inputs = list(inputs)
    names = options.get("text_column"), options.get("pair_column")
    if is_frame(inputs):
        items = _frame_items(inputs, *names)
    else:
        items = [_renamed(item, *names) for item in inputs]
    parts, errors = [], {}
    for row, item in enumerate(items):
        try:
            parts.append(_parts(item))
        except ValueError as error:
            parts.append((b"", None, None))
            errors[row] = str(error)
    rows = _native.text_rows(parts)
    for row, message in errors.items():
        _native.set_error(rows, row, message)
    if options.get("keep"):
        keep_columns(rows, inputs, options["keep"])
    return rows
