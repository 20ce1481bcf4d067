"""Which route a transformers model takes: the native encoder, PyTorch, or its own calls.

A live model takes the first route that agrees with it, and is asked again about every row.
"""

from __future__ import annotations

import importlib.util
import itertools
import json
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from .. import _native
from .._model import Mismatch, Model
from .._options import Options, is_path, native_options
from .._progress import Callback
from .._records import Floats, Records
from .._tables import is_instance
from . import device, lanes
from .judges import JUDGES, Case, activated
from .live import LiveCrossEncoder, LiveModel, LivePipeline, LiveTaskPipeline, head_of
from .scorer import MOST_TOKENS, TOKEN_FIELDS
from .strings import open_live_strings
from .texts import TextModel
from .torch_route import open_torch, tolerance
from .windows import joined_logits

_ROUTES = ("native", "torch", "function")
_NATIVE_FAMILIES = {
    "bert": "Bert",
    "deberta-v2": "DebertaV2",
    "distilbert": "DistilBert",
    "electra": "Electra",
    "modernbert": "ModernBert",
    "mpnet": "MPNet",
    "roberta": "Roberta",
    "xlm-roberta": "XLMRoberta",
}
_CLASS_ENDINGS = {
    "classification": "ForSequenceClassification",
    "entities": "ForTokenClassification",
    "answers": "ForQuestionAnswering",
    "embedding": "Model",
}
_PROBES = [(b"The plot is fun.", None, None), (b"Is it good?", b"It is not bad.", None)]
_STOCK_MODULES = ("transformers.", "sentence_transformers.", "torch.nn.modules.")
_AUTO = ("activation", "task")
_USUAL_LOGIT = 4  # a task's scores hide the size of the logits that they come from
_CHANGED = "the model was changed after the Explainer was made"


def route_of(options: Options) -> str:
    route = options.get("route") or "auto"
    if route not in ("auto", "native", "torch"):
        raise ValueError(f"route cannot be {route!r}; choose from: auto, native, torch")
    return str(route)


class LiveRoute(TextModel):
    """One route of a live model, which judges it."""

    def __init__(self, handle: _native.Model, live: LiveModel, follows: bool) -> None:
        """One that `follows` is for a model that changes, and so has no id."""
        super().__init__(handle, live)
        self._live = live
        self.keeps_empty = not live.takes_single_texts
        self._outputs = live.labels, live.activation
        self._state = None if follows else live.state()
        if self.facts["route"] == "torch" and device.is_accelerated(live.model):
            self.texts_a_batch = 4 * lanes.LANES

    def run(
        self, explainer: _native.Explainer, task: int, rows: _native.Rows, report: Callback | None
    ) -> list[_native.Results]:
        joins = min(self.texts_a_batch, _native.count_rows(rows)) > 1
        return (lanes.run_rows if joins else super().run)(explainer, task, rows, report)

    def check(self, inputs: Any, rows: _native.Rows, options: Options) -> None:
        if (self._live.labels, self._live.activation) != self._outputs:
            raise ValueError(
                "the model's labels or activation were changed after the Explainer was made; make "
                "a new one"
            )
        if self._state is not None and self._live.state() != self._state:
            raise Mismatch(list(range(_native.count_rows(rows))), _CHANGED)
        reasons = self.disputes(rows, options)
        if reasons:  # rows with another reason are asked about again
            first = next(iter(reasons.values()))
            raise Mismatch([row for row, reason in reasons.items() if reason == first], first)

    def fallback(self, reason: str, background: Any, options: Options) -> Model | None:
        follows, route = reason == _CHANGED or self._state is None, self.facts["route"]
        stays = reason == _CHANGED and route != "native"
        routes = _ROUTES[_ROUTES.index(route) + (not stays) :]
        if route_of(options) != "auto":
            routes = (route,) if stays else ()
        return _open_first(self._live, routes, reason, follows, options, None) if routes else None

    def disputes(self, rows: _native.Rows, options: Options) -> dict[int, str]:
        """The rows on which the user's own object differs, each with the likely cause."""
        reasons = self._disputes(rows, options)
        if self.texts_a_batch == 1 or _native.count_rows(rows) == 1:
            return reasons

        # An accelerator rounds a batch otherwise, and no row's route may depend on its neighbours.
        alone = {row: self._disputes(_native.borrow_rows(rows, row, 1), options) for row in reasons}
        return {row: found[0] for row, found in alone.items() if found}

    def _disputes(self, rows: _native.Rows, options: Options) -> dict[int, str]:
        if self.facts["route"] == "function":  # it is that object
            return {}
        raw = native_options({"scale": "raw", "threads": options.get("threads")})
        limit, reasons = self._live.limit(options.get("max_length")), {}
        if self.facts["task"] in JUDGES:
            return self._task_disputes(rows, raw, limit)
        scores, results = self.predict(rows, raw)
        texts, pairs = (Records([results]).texts(name).tolist() for name in ("text", "text_pair"))
        for row, (text, pair, logits) in enumerate(zip(texts, pairs, scores, strict=True)):
            if text is None:
                continue
            if np.isnan(logits).all():
                reason = self._judge_failure(text, pair, limit)
            elif pair is None and not self._live.takes_single_texts:
                _native.set_error(rows, row, "a CrossEncoder scores pairs; give two texts")
                continue
            else:
                reason = self._judge(text, pair, limit, logits)
            if reason:
                reasons[row] = reason
        return reasons

    def _task_disputes(
        self, rows: _native.Rows, raw: _native.Settings, limit: int
    ) -> dict[int, str]:
        task, live, reasons = self.facts["task"], self._live, {}
        lines = self._predictions(rows, raw)
        for row, (_, group) in enumerate(itertools.groupby(lines, lambda line: line["index"])):
            found = list(group)
            text, pair = found[0]["text"], found[0]["text_pair"]
            if not text or "error" in found[0]:
                continue
            if task == "entities":  # the row may name a span that the pipeline would not find
                found = self._predictions(_native.text_rows([(text.encode(), None, None)]), raw)
            logits = np.array([list(line["outputs"].values()) for line in found])
            room = tolerance(live.model) * max(np.abs(logits).max(), _USUAL_LOGIT)
            case = Case(text, pair, [line.get("span") for line in found], logits, self.facts, room)
            with live.borrowed():
                live.tokenizer.model_max_length = limit
                if not JUDGES[task](live, case):
                    reasons[row] = self._other_scores()
        return reasons

    def _predictions(self, rows: _native.Rows, settings: _native.Settings) -> list[dict[str, Any]]:
        """A line for each span, with its texts."""
        records = Records([_native.predict(self.handle, rows, settings, None)])
        texts, pairs = (records.texts(name).tolist() for name in ("text", "text_pair"))
        lines = zip(records.lines(np.arange(records.count)), texts, pairs, strict=True)
        return [line | {"text": text, "text_pair": pair} for line, text, pair in lines]

    def _other_scores(self) -> str:
        return (
            f"the {self._live.kind} gives other scores than the {self.facts['route']} route, "
            "likely by an edit in memory, by padding or by chance"
        )

    def _tokens(self, text: str, pair: str | None) -> Any:
        room = MOST_TOKENS if "windows" in self.facts else self.facts["max_length"]
        tokens = _native.tokenize(self.handle, text, pair, room)
        return np.frombuffer(tokens, np.int64).reshape(-1, TOKEN_FIELDS)

    def _judge(self, text: str, pair: str | None, limit: int, logits: Floats) -> str | None:
        live, route = self._live, self.facts["route"]
        ours = self._tokens(text, pair)
        if not len(ours):  # the network itself cannot read nothing
            return None
        room = tolerance(live.model) * max(np.abs(logits).max(), 1)
        if len(ours) > limit:
            with live.borrowed():
                theirs = joined_logits(live, text, pair, self.facts)
            return None if np.allclose(logits, theirs, 0, room) else self._other_scores()
        with live.borrowed():
            inputs, theirs = live.answer(text, pair, limit)
        if "input_ids" in inputs:
            ids = inputs["input_ids"][0].cpu()
            read = inputs.get("attention_mask", 1 + 0 * ids[None])[0].cpu() != 0
            types = inputs.get("token_type_ids", 0 * ids[None])[0].cpu()
            if [ids[read].tolist(), types[read].tolist()] != ours[:, :2].T.tolist():
                return (
                    f"the {live.kind} reads other tokens than the {route} route, likely by a "
                    "setting of its tokenizer"
                )
        # A probability moves by a share of itself when a logit moves by that amount.
        relative, absolute = (0, room) if live.applied == "none" else (2 * room, 1e-30)
        if np.allclose(activated(logits, live.applied), theirs, relative, absolute):
            return None
        return self._other_scores()

    def _judge_failure(self, text: str, pair: str | None, limit: int) -> str | None:
        """A text that this route cannot read is disputed if the user's object can."""
        if "windows" in self.facts:
            return None
        try:
            self._tokens(text, pair)
        except ValueError as failure:
            try:
                with self._live.borrowed():
                    self._live.answer(text, pair, limit)
            except Exception:
                return None
            return str(failure).split(";")[0]
        return None


def native_obstacle(model: Any, head: str, whole: Any = None) -> str | None:
    """Why a copy of the weights would not compute what the model does. `whole` holds it."""
    import torch

    family = _NATIVE_FAMILIES.get(model.config.model_type)
    if type(model).__name__ != f"{family}{_CLASS_ENDINGS[head]}":
        return f"{type(model).__name__} has no native encoder"
    if model.dtype != torch.float32:
        return f"it computes in {str(model.dtype).removeprefix('torch.')}"
    for module in (model if whole is None else whole).modules():
        stock = type(module).__module__.startswith(_STOCK_MODULES)
        hooked = module._forward_hooks or module._forward_pre_hooks or "forward" in vars(module)
        if hooked or not stock:
            return f"its {type(module).__name__} is custom, adapted or hooked"
    return "torch.autocast is on" if torch.is_autocast_enabled("cpu") else None


def _load_natively(live: LiveModel, options: Options, progress: Callback | None) -> _native.Model:
    obstacle = live.obstacle() or native_obstacle(live.model, live.head)
    if obstacle:
        raise ValueError(obstacle)
    return load_copy(live, options, progress)


def load_copy(
    live: LiveModel,
    options: Options,
    progress: Callback | None,
    write_more: Callable[[Path], None] | None = None,
) -> _native.Model:
    """Through files of our own writing: `save_pretrained` would change the user's config."""
    from safetensors.torch import save_file

    with tempfile.TemporaryDirectory() as folder:
        try:
            files = {"config.json": live.config_file(), **live.tokenizer_files()}
            weights = {name: w.contiguous() for name, w in live.model.state_dict().items()}
            save_file(weights, Path(folder, "model.safetensors"))
            if write_more:
                write_more(Path(folder))
        except Exception as error:
            raise ValueError(f"it cannot be copied ({str(error).strip():.80})") from None
        for name, content in files.items():
            Path(folder, name).write_text(json.dumps(content, sort_keys=True))
        limit = live.limit(options.get("max_length"))
        if not (options.get("max_length") or options.get("windows")):
            # Without a table of positions, a pipeline reads on. Its longer texts are then disputed.
            limit = min(limit, getattr(live.model.config, "max_position_embeddings", limit))
        settings = {**options, "max_length": limit, "revision": None}
        try:
            return _native.load(folder, native_options(settings), progress)
        except ValueError as error:
            raise ValueError(str(error).replace(folder, "it").split(";")[0]) from None


def _open_first(
    live: LiveModel,
    routes: tuple[str, ...],
    reason: str | None,
    follows: bool,
    options: Options,
    progress: Callback | None,
    commit: str | None = None,
) -> LiveRoute:
    """The first of the routes that agrees with the model on two short texts."""
    name = live.model.name_or_path or type(live.model).__name__
    given = {key: value for key, value in options.items() if value is not None}
    given = {key: value for key, value in given.items() if not (key in _AUTO and value == "auto")}
    if "labels" in given:
        given["label"] = given.pop("labels")
    options = {"model_name": name, **live.task_options(), **given}
    native_options(options)  # so that a wrong option is not taken for a route's failure
    live.limit(options.get("max_length"))
    own_score = live.head != "classification" or "label" in given or options.get("task") in JUDGES
    if own_score and "activation" in given:
        raise ValueError("this task defines its own probability; leave out activation=")
    options["activation"] = None if own_score else given.get("activation", live.activation)
    if not (own_score or options["activation"] or live.obstacle()):
        raise ValueError(
            f"{name} stores an activation other than sigmoid, softmax or none; explain it as a "
            'CrossEncoder, or give activation="none" for its logits'
        )
    for route in routes:
        if route == "native":
            try:
                handle = _load_natively(live, options, progress)
            except ValueError as error:
                reason = str(error)
                continue
        elif route == "torch" and live.obstacle():
            reason = live.obstacle()
            continue
        elif route == "function" and own_score:
            raise ValueError(f"{reason}; explain a function from strings to its scores")
        else:
            model_id = None if follows else commit or live.identify()
            opener = open_torch if route == "torch" else open_live_strings
            handle = opener(live, model_id, reason, options)
        opened = LiveRoute(handle, live, follows)
        disputes = opened.disputes(_native.text_rows([*_PROBES]), options)
        if not disputes:
            return opened
        reason = next(iter(disputes.values()))
    how = "natively" if routes[-1] == "native" else "on the torch route"
    raise ValueError(f"the model cannot run {how}: {reason}; leave out route=")


def has_file(name: str, file: str, revision: str | None) -> bool:
    from transformers.utils.hub import cached_file

    try:
        return cached_file(name, file, revision=revision) is not None
    except OSError:
        return False


def _find_tokenizer(given: Any, name: str, revision: str | None) -> Any:
    """The one given, or else the checkpoint's: transformers makes up one where there is none."""
    from transformers import AutoTokenizer, PreTrainedTokenizerBase

    if isinstance(given, PreTrainedTokenizerBase):
        return given
    if is_path(given):
        name, revision = str(given), None
    elif given is not None:
        raise TypeError(
            f"tokenizer= takes a transformers tokenizer or its name, not a {type(given).__name__}; "
            "wrap one of the tokenizers library in PreTrainedTokenizerFast"
        )
    remedy = "save it there with save_pretrained, or give one as tokenizer="
    try:
        tokenizer = AutoTokenizer.from_pretrained(name, revision=revision, trust_remote_code=False)
    except Exception as error:
        raise ValueError(f"{name} has no tokenizer that loads; {remedy}") from error
    files = list(tokenizer.vocab_files_names.values())
    if files and not any(has_file(name, file, revision) for file in ["tokenizer.json", *files]):
        raise ValueError(f"{name} has no tokenizer; {remedy}")
    return tokenizer


def find_in_memory(model: Any, options: Options) -> LiveModel | None:
    """A transformers model or pipeline, or a cross-encoder; None for anything else."""
    given = options.get("tokenizer")
    live: LiveModel
    if isinstance(model, LiveModel):
        return model
    if is_instance(model, "transformers.pipelines.base", "Pipeline"):
        stock = sys.modules["transformers"]
        if isinstance(model, stock.TextClassificationPipeline):
            live = LivePipeline(model)
        elif isinstance(
            model, stock.ZeroShotClassificationPipeline | stock.TokenClassificationPipeline
        ):
            live = LiveTaskPipeline(model)
        else:
            raise ValueError(
                f"a {model.task} pipeline is not a text classifier, nor one of entities; give its "
                ".model and tokenizer= if that generates or finds answers, a SentenceTransformer "
                "for embeddings, or else a function from strings to its scores"
            )
    elif is_instance(model, "sentence_transformers", "CrossEncoder"):
        live = LiveCrossEncoder(model)
    elif is_instance(model, "torch.nn", "Module") and hasattr(model, "get_input_embeddings"):
        if given is None and not model.name_or_path:  # adapters and compiled models pass this on
            raise ValueError("the model names no checkpoint; give its tokenizer as tokenizer=")
        commit = getattr(model.config, "_commit_hash", None)
        tokenizer = _find_tokenizer(given, model.name_or_path, commit)
        return LiveModel(SimpleNamespace(model=model, tokenizer=tokenizer))
    else:
        return None
    if given is not None and given is not live.tokenizer:
        raise ValueError(f"a {live.kind} has its own tokenizer; leave out tokenizer=")
    return live


def open_in_memory(live: LiveModel, options: Options, progress: Callback | None) -> TextModel:
    live.refuse_other_heads()
    route, where = route_of(options), live.model.device.type
    if route == "auto" and device.is_accelerated(live.model):
        return _open_first(live, _ROUTES[1:], f"it lies on {where}", False, options, progress)
    routes = _ROUTES if route == "auto" else (route,)
    return _open_first(live, routes, None, False, options, progress)


def _load_live(name: str, options: Options) -> LiveModel:
    """A checkpoint, as its own library loads it."""
    import transformers

    revision, given = options.get("revision"), options.get("tokenizer")
    safely = {"revision": revision, "trust_remote_code": False}
    kinds = transformers.AutoConfig.from_pretrained(name, **safely).architectures or []
    for kind in kinds:
        if not kind.endswith((*_CLASS_ENDINGS.values(), "ForMaskedLM", "ForPreTraining")):
            raise ValueError(
                f"{name} is a {kind}, which is not known to classify whole texts; use a sequence "
                "classifier, or explain a function of strings"
            )
    tokenizer = _find_tokenizer(given, name, revision)
    loader = getattr(transformers, f"AutoModel{_CLASS_ENDINGS[head_of(kinds)]}")
    model, report = loader.from_pretrained(
        name, use_safetensors=True, output_loading_info=True, **safely
    )
    if report["missing_keys"]:
        raise ValueError(
            f"{name} lacks {sorted(report['missing_keys'])[0]}, so it is no trained sequence "
            "classifier; choose a fine-tuned checkpoint"
        )
    if not has_file(name, "modules.json", revision):
        return LiveModel(SimpleNamespace(model=model, tokenizer=tokenizer))
    if given is not None or not importlib.util.find_spec("sentence_transformers"):
        raise ValueError(
            f"{name} has settings of sentence-transformers; install that, and leave out tokenizer="
        )
    from sentence_transformers import CrossEncoder

    del model
    return LiveCrossEncoder(
        CrossEncoder(name, device="cpu", model_kwargs={"use_safetensors": True}, **safely)
    )


def open_named(
    name: str,
    options: Options,
    progress: Callback | None,
    otherwise: Callable[[str | None], _native.Model | None] | None = None,
) -> _native.Model:
    """A file, a folder or a hub name. PyTorch runs what the library's refusal sends there.

    `otherwise` gets the refusal's reason first, and opens a checkpoint that is of its own kind.
    """
    route, reason = route_of(options), None
    own_tokenizer = options.get("tokenizer") is not None
    has_torch = all(map(importlib.util.find_spec, ("transformers", "torch")))
    if Path(name).is_file() and (own_tokenizer or route == "torch"):
        raise ValueError(f"{name} is a file; route= and tokenizer= are for a checkpoint's folder")
    if route != "torch" and not own_tokenizer:
        try:
            return _native.load(name, native_options(options), progress)
        except ValueError as error:
            if route == "native" or 'route="torch"' not in str(error):
                raise
            reason = str(error).split(";")[0]
    if not has_torch:
        cause = reason or "tokenizer= and the torch route need more than the library"
        raise ValueError(f"{cause}; install torch and transformers")
    if otherwise and (handle := otherwise(reason)) is not None:
        return handle
    try:
        live = _load_live(name, options)
    except OSError as error:
        raise ValueError(f"{error} Load the model yourself, and explain that.") from error
    live.refuse_other_heads()
    routes = (route,) if route != "auto" else _ROUTES if own_tokenizer else _ROUTES[1:]
    commit = None if own_tokenizer else getattr(live.model.config, "_commit_hash", None)
    named = {**options, "model_name": options.get("model_name") or name}
    return _open_first(live, routes, reason, False, named, progress, commit).handle
