"""Models that are made of others: ensembles, and trained explainers beside their originals."""

from __future__ import annotations

import os
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from . import _native
from ._model import Mismatch, Model
from ._options import Options, native_options
from ._tables import is_sparse
from ._tabular import TableModel
from ._tabular.function import FunctionModel


class Composite(Model):
    """Its members read its rows, and judge them."""

    def __init__(self, handle: _native.Model, source: Any, members: list[Model]) -> None:
        super().__init__(handle, source)
        self._members = members
        self._differing: dict[str, Model] = {}  # by the reason that it gave
        self.needs_sample = any(member.needs_sample for member in members)

    def rows(self, inputs: Any, options: Options) -> _native.Rows:
        rules = {member.facts.get("sparse_absent") for member in self._members}
        if is_sparse(inputs) and len(rules) > 1:
            raise ValueError("the models differ on what an absent sparse entry is; give dense rows")
        rows = self._members[0].rows(inputs, options)
        for member in self._members[1:]:
            if FunctionModel in (type(member), type(self._members[0])):
                _require_same(rows, member.rows(inputs, options))
        return rows

    def adopt(self, rows: _native.Rows) -> None:
        for member in self._members:
            member.adopt(rows)

    def check(self, inputs: Any, rows: _native.Rows, options: Options) -> None:
        for number, member in enumerate(self._members):
            try:
                member.check(inputs, rows, options)
            except Mismatch as mismatch:
                mismatch.reason += f" (member {number})" * (len(self._members) > 1)
                self._differing[mismatch.reason] = member
                raise

    def state(self) -> object:
        return [member.state() for member in self._members]


class Ensemble(Composite):
    def __init__(self, members: list[Model], name: str | None) -> None:
        handles = tuple(member.handle for member in members)
        handle = _native.ensemble(handles, native_options({"model_name": name}))
        super().__init__(handle, [member.source for member in members], members)
        self._name = name

    def fallback(self, reason: str, background: Any, options: Options) -> Model | None:
        member = self._differing[reason]
        other = member.fallback(reason.rpartition(" (member")[0], background, options)
        return other and Ensemble([other if m is member else m for m in self._members], self._name)


def _require_same(*batches: _native.Rows) -> None:
    """A function finds its own cells by the numbers that stand for them, which members share."""
    first, second = (np.frombuffer(_native.unpack_rows(rows)[0]) for rows in batches)
    if not np.array_equal(first, second, equal_nan=True):
        raise ValueError(
            "the models read these rows differently, such as a label that is new to them; give "
            "them as one function that returns [rows, members, outputs]"
        )


def open_trained(file: bytes | str | os.PathLike[str], original: Model | None) -> Model:
    if isinstance(file, bytes):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "explainer.safetensors")
            path.write_bytes(file)
            return open_trained(path, original)
    if isinstance(original, FunctionModel):  # its labels must have the codes that were learnt
        stored = open_trained(file, None).facts["categories"]
        original = FunctionModel(*original.given, stored=stored)
    handle = _native.load_trained(os.fspath(file), original.handle if original else None)
    return Composite(handle, original.source, [original]) if original else TableModel(handle, None)
