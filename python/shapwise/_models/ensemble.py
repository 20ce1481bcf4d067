"""Several models as one."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .. import _native
from .._inputs.tables import is_sparse
from .._options import native_options
from .base import Model
from .function import FunctionModel


class Ensemble(Model):
    def __init__(self, members: list[Model], name: str | None) -> None:
        handle = _native.ensemble(
            tuple(member.handle for member in members), native_options({"model_name": name})
        )
        super().__init__(handle, [member.source for member in members])
        self._members = members
        self.needs_sample = any(member.needs_sample for member in members)

    def rows(self, inputs: Any, options: Mapping[str, Any]) -> _native.Rows:
        rules = {member.facts.get("sparse_absent") for member in self._members}
        if is_sparse(inputs) and len(rules) > 1:
            raise ValueError("the models differ on what an absent sparse entry is; give dense rows")
        for member in self._members[1:]:
            if isinstance(member, FunctionModel):  # it must meet any new labels too
                member.rows(inputs, options)
        return self._members[0].rows(inputs, options)

    def check(self, inputs: Any, options: Mapping[str, Any]) -> None:
        for member in self._members:
            member.check(inputs, options)
