"""A hash of fitted transformers that, unlike a pickle's, depends on their content alone."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np


def _members(value: Any) -> dict[str, Any]:
    """An estimator's private members are caches and addresses; its state is public."""
    members = getattr(value, "__dict__", {})
    if hasattr(value, "get_params"):
        return {name: member for name, member in members.items() if not name.startswith("_")}
    return dict(members)


def _pieces(value: Any, outer: tuple[int, ...]) -> Iterator[str]:
    """`outer` has the objects that hold this one, which ends a cycle."""
    yield type(value).__name__
    if value is None or isinstance(value, str | bytes | int | float | slice | range):
        yield str(value)
    elif hasattr(value, "__name__"):  # a function or a class
        yield str(value.__name__)
    elif isinstance(value, set | frozenset):
        yield from sorted(map(fingerprint, value))
    elif hasattr(value, "tolist"):
        yield from _pieces(np.asarray(value).tolist(), outer)
    elif isinstance(value, list | tuple) and id(value) not in outer:
        yield str(len(value))
        for item in value:
            yield from _pieces(item, (*outer, id(value)))
    elif id(value) not in outer:
        members = value if isinstance(value, Mapping) else _members(value)
        for name in sorted(members, key=str):
            yield from _pieces([name, members[name]], (*outer, id(value)))


def fingerprint(value: Any) -> str:
    """Covers parameters and public attributes. Of a function it covers only the name."""
    return hashlib.sha256("\0".join(_pieces(value, ())).encode(errors="replace")).hexdigest()
