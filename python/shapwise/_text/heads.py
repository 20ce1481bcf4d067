"""A model of the user's that scores embeddings, as a table model of the library's."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any

import numpy as np

from .. import _native
from .._model import facts_of
from .._options import Options, is_path, native_options
from .._records import Floats
from .._scores import Outputs, checked_scores, function_of, name_of, probe
from .._tables import is_instance


def _table_model(
    name: str, width: int, outputs: Outputs, score: Callable[[Floats], Floats]
) -> _native.Model:
    def call(cells: bytearray) -> Floats:
        return score(np.frombuffer(cells).reshape(-1, width))

    return _native.table_function(
        name,
        None,
        (),
        np.zeros(width, np.uintp).tobytes(),
        outputs.names,
        1,
        outputs.probabilities,
        outputs.relation == "separate",
        outputs.relation == "exclusive",
        bytes(width),
        None,
        None,
        (call, 8 * width, len(outputs.names)),
    )


def numbered(width: int) -> Outputs:
    return Outputs(tuple(map(str, range(width))), False, None)


def showing_embeddings(encoder: _native.Model) -> _native.Model:
    """A model whose outputs are the encoder's embeddings."""
    width = facts_of(encoder)["dimensions"]
    return _native.with_head(encoder, _table_model("", width, numbered(width), lambda rows: rows))


def _of_arrays(module: Any) -> Callable[[Any], Any]:
    """A torch module as a function, without dropout or gradients. Its mode stays as it was."""
    import torch

    function = function_of(module)

    def call(rows: Any) -> Any:
        like = next(module.parameters(), torch.empty(0))
        modes = [(part, part.training) for part in module.modules()]
        try:
            module.eval()
            with torch.no_grad():
                return function(torch.from_numpy(rows).to(like))
        finally:
            for part, mode in modes:
                part.training = mode

    call.__name__ = name_of(function)
    return call


def _open_function(head: Any, width: int, normalizes: bool, options: Options) -> _native.Model:
    expected = getattr(head, "n_features_in_", width)
    if expected != width:
        raise ValueError(
            f"the head takes {expected} columns, but the embeddings have {width}; give the model "
            "that made those it was trained on"
        )
    own = _of_arrays(head) if is_instance(head, "torch.nn", "Module") else function_of(head)
    sample = np.random.default_rng(0).normal(size=(5, width)) / np.sqrt(width)
    function, _, outputs = probe(own, sample.astype(np.float32), options)

    def score(rows: Floats) -> Floats:
        if normalizes:
            rows = rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-12)
        shape = len(rows), len(outputs.names)
        return checked_scores(function(rows.astype(np.float32)), shape, outputs.probabilities)

    return _table_model(name_of(head), width, outputs, score)


def with_head(encoder: _native.Model, options: Options, normalizes: bool = False) -> _native.Model:
    """The option "head" is a saved model, an estimator, a torch module or a function of rows."""
    head, facts = options["head"], facts_of(encoder)
    if "dimensions" not in facts:
        raise ValueError(
            f"{facts['model']} gives no embeddings for a head; use a sentence-transformers model"
        )
    if is_path(head):
        return _native.with_head(encoder, _native.load(os.fspath(head), native_options({}), None))
    return _native.with_head(
        encoder, _open_function(head, facts["dimensions"], normalizes, options)
    )
