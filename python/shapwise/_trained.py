"""A trained explainer's file as a model."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from . import _native
from ._model import Model
from ._tabular.function import FunctionModel
from ._tabular.model import TableModel


class _Imitation(Model):
    """It takes rows as the model that it imitates does."""

    def __init__(self, handle: _native.Model, original: Model) -> None:
        super().__init__(handle, original.source)
        self._original = original

    def rows(self, inputs: Any, options: Mapping[str, Any]) -> _native.Rows:
        return self._original.rows(inputs, options)

    def adopt(self, rows: _native.Rows) -> None:
        self._original.adopt(rows)

    def check(self, inputs: Any, rows: _native.Rows, options: Mapping[str, Any]) -> None:
        self._original.check(inputs, rows, options)

    def state(self) -> object:
        return self._original.state()


def open_trained(file: bytes | str | os.PathLike[str], original: Model | None) -> Model:
    if isinstance(file, bytes):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "explainer.safetensors")
            path.write_bytes(file)
            return open_trained(path, original)
    if isinstance(original, FunctionModel):  # its labels must have the codes that were learnt
        original = FunctionModel(
            *original.given, stored=open_trained(file, None).facts["categories"]
        )
    handle = _native.load_trained(os.fspath(file), original.handle if original else None)
    return _Imitation(handle, original) if original else TableModel(handle, None)
