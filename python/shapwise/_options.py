"""Python's keyword arguments as the library's options."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Mapping
from enum import IntFlag
from typing import Any, TypeAlias, TypeGuard

import numpy as np

from . import _native

Options: TypeAlias = Mapping[str, Any]  # keyword arguments, as the user gave them

# The options that concern the Python package alone.
_OWN_OPTIONS = frozenset(
    ["chat_template", "max_new_tokens", "outputs", "probabilities", "route", "tokenizer"]
)

# Those whose values are the user's own words, even where they look like a number or a switch.
_AS_GIVEN = frozenset(["label", "labels", "missing", "target", "term", "terms"])

# Those of `explain` that only shape what is written.
_WRITING = frozenset(
    ["summary", "by", "truth", "fdr", "margin", "reasons", "reasons_by", "wording", "layout"]
)

# Those that name a file or a column, or else are an object that Python deals with.
_NAME_OR_OBJECT = frozenset(["background_weights", "head"])

_USES = {name.replace("-", "_"): uses for name, uses in _native.option_uses().items()}
_USES["labels"] = _USES["label"]  # which the command repeats


class Use(IntFlag):
    """The header's SHAPWISE_FOR_* bits."""

    LOAD, READ, EXPLAIN, INTERACTIONS, DIAGNOSE, EVALUATE, TRAIN = (1 << bit for bit in range(7))


def refuse_others(options: Options, uses: Use, call: str) -> None:
    """An option that a call would ignore is refused. The library refuses unknown names."""
    for name, value in options.items():
        ignored = name in _WRITING or not _USES.get(name, uses) & uses
        if ignored and value is not None:
            raise ValueError(f"{call} has no use for {name}=; leave it out")


def refuse_loading(options: Options) -> None:
    """For a call on an Explainer, whose model is loaded already."""
    for name, value in options.items():
        loads = name in _OWN_OPTIONS or _USES.get(name, 0) & Use.LOAD
        if loads and name != "threads" and value is not None:
            raise ValueError(f"the model is loaded already; give {name}= to the Explainer")


def listed(value: Any) -> list[Any]:
    """An option that takes one value or several, as a list."""
    if value is None:
        return []
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def is_path(value: Any) -> TypeGuard[str | os.PathLike[str]]:
    return isinstance(value, str | os.PathLike)


def _spell(name: str, value: Any) -> str:
    if isinstance(value, bool | np.bool_) and name not in _AS_GIVEN:
        return ("no", "yes")[int(value)] if name == "header" else str(value).lower()
    if isinstance(value, float) and value.is_integer() and name not in _AS_GIVEN:
        return str(int(value))  # as in budget=1e4
    return os.fspath(value) if is_path(value) else str(value)


def native_options(options: Options) -> _native.Settings:
    words: list[str] = []
    for name, value in options.items():
        if name in _OWN_OPTIONS or (name in _NAME_OR_OBJECT and not is_path(value)):
            continue
        if isinstance(value, Mapping):  # groups
            value = json.dumps({str(k): listed(v) for k, v in value.items()}, default=int)
        elif name == "groups" and not (value is None or is_path(value)):
            raise ValueError("groups cannot be a list; give a dict from names to lists of columns")
        elif name == "labels" and isinstance(value, str):  # as transformers' pipeline reads it
            value = [label.strip() for label in value.split(",") if label.strip()]
        elif name == "terms" and value is not None and not listed(value):
            raise ValueError("the list of terms is empty; give some, or leave out terms=")
        flag = "term" if name == "terms" and not is_path(value) else name
        flag = "label" if flag == "labels" else flag
        for item in listed(value):
            words += [flag, _spell(name, item)]
    return _native.options(tuple(words))
