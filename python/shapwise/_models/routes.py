"""Which route a transformers checkpoint takes: the native encoder, or PyTorch."""

from __future__ import annotations

import importlib.util
import sys
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from .. import _native
from .._inputs.frames import is_instance
from .._options import native_options
from .._progress import Callback
from .base import TextModel
from .torch_route import open_torch

_NATIVE_CLASSES = {
    "bert": "BertForSequenceClassification",
    "distilbert": "DistilBertForSequenceClassification",
    "roberta": "RobertaForSequenceClassification",
    "xlm-roberta": "XLMRobertaForSequenceClassification",
}


@dataclass(frozen=True)
class InMemory:
    model: Any
    tokenizer: Any
    activation: str | None = None


def route_of(options: Mapping[str, Any]) -> str:
    route = options.get("route") or "auto"
    if route not in ("auto", "native", "torch"):
        raise ValueError(f"route cannot be {route!r}; choose from: auto, native, torch")
    return str(route)


def find_in_memory(model: Any, options: Mapping[str, Any]) -> InMemory | None:
    """A transformers pipeline or model, with its tokenizer; None for anything else."""
    if isinstance(model, InMemory):
        return model
    if is_instance(model, "transformers.pipelines.base", "Pipeline"):
        if not isinstance(model, sys.modules["transformers"].TextClassificationPipeline):
            raise ValueError(
                f"a {model.task} pipeline is not a text classifier; explain a function from "
                "strings to its scores"
            )
        chosen = model._postprocess_params.get("function_to_apply")
        return InMemory(model.model, model.tokenizer, chosen and chosen.value)
    if not is_instance(model, "transformers.modeling_utils", "PreTrainedModel"):
        return None
    if options.get("tokenizer") is None and not model.name_or_path:
        raise ValueError("the model names no checkpoint; give its tokenizer as tokenizer=")
    load = sys.modules["transformers"].AutoTokenizer.from_pretrained
    tokenizer = options.get("tokenizer")
    return InMemory(model, load(model.name_or_path) if tokenizer is None else tokenizer)


def _obstacle(model: Any) -> str | None:
    """Why saving the model and running it natively would not give what it computes."""
    if type(model).__name__ != _NATIVE_CLASSES.get(model.config.model_type):
        return f"{type(model).__name__} is not among {', '.join(_NATIVE_CLASSES.values())}"
    for module in model.modules():
        stock = type(module).__module__.startswith(("transformers.", "torch.nn.modules."))
        if (
            not stock
            or module._forward_hooks
            or module._forward_pre_hooks
            or "forward" in vars(module)
        ):
            return f"its {type(module).__name__} is custom, adapted or hooked"
    return None


def _load_natively(
    given: InMemory, name: str, options: Mapping[str, Any], progress: Callback | None
) -> TextModel:
    obstacle = _obstacle(given.model)
    if obstacle:
        raise ValueError(f'the model cannot run natively: {obstacle}; use route="torch"')
    with tempfile.TemporaryDirectory() as folder:
        given.model.save_pretrained(folder)
        given.tokenizer.save_pretrained(folder)
        settings = native_options({"model_name": name, **options})
        return TextModel(_native.load(folder, settings, progress), given)


def open_in_memory(
    given: InMemory, options: Mapping[str, Any], progress: Callback | None
) -> TextModel:
    route, name = route_of(options), given.model.name_or_path or type(given.model).__name__
    options = {"activation": given.activation, **options}
    if route == "native" or (route == "auto" and given.model.device.type == "cpu"):
        try:
            return _load_natively(given, name, options, progress)
        except ValueError:
            if route == "native":
                raise
    return open_torch(given.model, given.tokenizer, name, given, options)


def needs_torch(name: str, options: Mapping[str, Any]) -> bool:
    """Whether a checkpoint that the library has refused is of an architecture that it lacks."""
    if not (importlib.util.find_spec("transformers") and importlib.util.find_spec("torch")):
        return False
    from transformers import AutoConfig

    try:
        config = AutoConfig.from_pretrained(
            name, revision=options.get("revision"), trust_remote_code=False
        )
    except (OSError, ValueError):
        return False
    return config.model_type not in _NATIVE_CLASSES


def open_with_torch(name: str, options: Mapping[str, Any]) -> TextModel:
    from transformers import AutoModelForSequenceClassification, AutoTokenizer

    safely = {"revision": options.get("revision"), "trust_remote_code": False}
    model, report = AutoModelForSequenceClassification.from_pretrained(
        name, use_safetensors=True, output_loading_info=True, **safely
    )
    if report["missing_keys"]:
        raise ValueError(
            f"{name} lacks {sorted(report['missing_keys'])[0]}, so it is no sequence classifier; "
            "choose a fine-tuned checkpoint"
        )
    return open_torch(model, AutoTokenizer.from_pretrained(name, **safely), name, name, options)
