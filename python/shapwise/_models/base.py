"""What the Explainer needs of any model."""

from __future__ import annotations

import json
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

from .. import _native
from .._inputs.texts import text_rows


class Model(ABC):
    """`source` is what `open_model` needs to make it again in another process."""

    needs_sample = False  # whether it learns its columns from some rows

    def __init__(self, handle: _native.Model, source: Any) -> None:
        self.handle = handle
        self.source = source
        self.facts: dict[str, Any] = json.loads(_native.describe(handle))

    @property
    def takes_texts(self) -> bool:
        return "features" not in self.facts

    @abstractmethod
    def rows(self, inputs: Any, options: Mapping[str, Any]) -> _native.Rows:
        """The user's inputs as the library's rows."""

    def check(self, inputs: Any, options: Mapping[str, Any]) -> None:  # noqa: B027 (optional)
        """Raises if the library's copy of a live model disagrees with it on these inputs."""


class TextModel(Model):
    def rows(self, inputs: Any, options: Mapping[str, Any]) -> _native.Rows:
        return text_rows(inputs, options)
