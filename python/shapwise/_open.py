"""From whatever a user calls a model to one of the library's."""

from __future__ import annotations

import os
from typing import Any

from . import _native, _trees
from ._composite import Ensemble
from ._model import Model
from ._options import Options, is_path
from ._progress import Callback
from ._tables import is_instance
from ._tabular import TableModel
from ._tabular.function import FunctionModel
from ._text import embeddings, routes
from ._text.prompts import open_prompts
from ._text.strings import open_strings
from ._text.texts import TextModel
from ._trees.live import open_exact
from ._trees.pipeline import unread
from ._trees.wrappers import NotExact, refuse_predicted


def _from_library(handle: _native.Model, source: Any) -> Model:
    model = TextModel(handle, source)
    return TableModel(handle, source) if "features" in model.facts else model


def _takes_texts(model: Any, sample: Any) -> bool:
    """Without a background, or with one of strings, a function is taken to be of texts."""
    if sample is None or is_path(sample):
        return not hasattr(model, "n_features_in_")
    if is_instance(sample, "shap.maskers", "Text") or hasattr(sample, "convert_tokens_to_ids"):
        return True
    flat = isinstance(sample, list | tuple) or len(getattr(sample, "shape", ())) == 1
    return flat and isinstance(next(iter(sample), None), str)


def open_model(
    model: Any, sample: Any, options: Options, progress: Callback | None, member: bool = False
) -> Model:
    """`sample` is some input rows, from which a function's columns and outputs are learnt."""
    if isinstance(model, list | tuple):
        members = [open_model(one, sample, options, progress, member=True) for one in model]
        return members[0] if len(members) == 1 else Ensemble(members, options.get("model_name"))
    if is_instance(model, "lightgbm", "CVBooster"):
        raise TypeError("a CVBooster has no one prediction; give its .boosters, for their mean")
    if prompted := open_prompts(model, options, member):
        return prompted
    if encoder := embeddings.open_in_memory(model, options, progress):
        return encoder
    in_memory = routes.find_in_memory(model, options)
    trees = _trees.is_trees(model)
    named = [name for name in ("outputs", "probabilities") if options.get(name) is not None]
    if (
        named
        and not member
        and not embeddings.has_live_head(options)
        and (is_path(model) or in_memory or trees)
    ):
        raise ValueError(f"{named[0]}= describes a function, and this model knows its own")
    if is_path(model):
        name = os.fspath(model)
        return _from_library(embeddings.open_named(name, options, progress), name)
    if in_memory:
        return routes.open_in_memory(in_memory, options, progress)
    if routes.route_of(options) != "auto":
        raise ValueError("route is for transformers models; leave it out")
    try:
        return open_exact(model, sample, options)
    except NotExact as refusal:
        reason = str(refusal) or None
    if member and not reason and _trees.wrappers.has_steps(model):
        reason = "a live pipeline in a list is called; for exact values, explain it by itself"
    refuse_predicted(model, options)
    if _takes_texts(model, sample):
        return open_strings(model, options)
    ignored = unread(getattr(model, "__self__", model))
    return FunctionModel(model, sample, options, ignored, reason=reason)
