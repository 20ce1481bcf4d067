"""Sentence-transformers and SetFit models: similarities, and heads on embeddings.

As with other live models, one takes the first route that agrees with it, and judges every row.
"""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np

from .. import _native
from .._model import Mismatch, Model
from .._options import Options, is_path, native_options
from .._progress import Callback
from .._records import Floats, Records
from .._tables import is_instance
from . import heads, routes
from .live import LiveModel, is_overridden
from .scorer import TokenScorer
from .strings import Strings
from .texts import TextModel
from .torch_route import Torch, tolerance

_ROUTES = ("native", "torch", "function")
_PROBES = [(b"The plot is fun.", b"Is it good? It is not bad.", None)]
_CHANGED = "the model was changed after the Explainer was made"
_PACKAGE = "sentence_transformers"


class _Network(LiveModel):
    """A SentenceTransformer that starts with a transformer. Its logits are its embeddings."""

    def __init__(self, holder: Any, width: int) -> None:
        super().__init__(holder)
        self._width = width

    @property
    def model(self) -> Any:
        return self.holder[0].auto_model

    @property
    def labels(self) -> tuple[str, ...]:
        return heads.numbered(self._width).names

    def forward(self, inputs: Mapping[str, Any]) -> Any:
        features = {name: cells.to(self.model.device) for name, cells in inputs.items()}
        return self.holder(features)["sentence_embedding"][:, : self._width]


def _prompt(holder: Any, option: str | None) -> str:
    """As the library reads the option: one of the model's names, or else the prompt itself."""
    name = holder.default_prompt_name if option is None else option
    if name is None or name in holder.prompts:
        return holder.prompts.get(name) or ""
    if re.fullmatch(r"[\w-]+", name, re.ASCII):
        raise ValueError(
            f"the model has no prompt named {name!r} (it has {list(holder.prompts)}); to give the "
            "text itself, end it as the model expects, such as 'query: '"
        )
    return str(name)


class _Encoder:
    """The user's SentenceTransformer, with the options that say what it is asked."""

    def __init__(self, holder: Any, options: Options, normalizes: bool) -> None:
        if is_overridden(
            holder, _PACKAGE, "SentenceTransformer", ("similarity", "similarity_pairwise")
        ):
            raise ValueError(
                "the model measures similarity by code of its own; explain a function from pairs "
                "of strings to that"
            )
        self.holder, self.options, self.normalizes = holder, options, normalizes
        self.asked = self.settings()
        self.prompts, self.measure, _ = self.asked
        self.network = _Network(holder, 0) if hasattr(holder[0], "auto_model") else None
        if options.get("max_length") and not self.network:
            raise ValueError("the model has no transformer to limit; leave out max_length=")
        self.width = self.embed([_PROBES[0][0].decode()], "").shape[1]
        self.network = self.network and _Network(holder, self.width)

    def settings(self) -> tuple[list[str], str, int | None]:
        prompts = [_prompt(self.holder, self.options.get(key)) for key in ("prompt", "pair_prompt")]
        return prompts, self.holder.similarity_fn_name, self.holder.truncate_dim

    def limit(self) -> int | None:
        return self.network.limit(self.options.get("max_length")) if self.network else None

    def state(self) -> Any:
        return self.network and self.network.state()

    def embed(self, texts: list[str], prompt: str) -> Floats:
        """In half precision a text's batch mates move its embedding, so there it has none."""
        network, limit = self.network, self.limit()
        size = 1 if network and network.model.dtype.itemsize < 4 else 32
        with network.borrowed() if network else nullcontext():
            if network:
                network.tokenizer.model_max_length = limit
            found = self.holder.encode(
                texts, prompt=prompt, batch_size=size, show_progress_bar=False
            )
        return np.asarray(found, float)

    def answer(self, text: str, pair: str | None) -> Floats:
        """One text's embedding, or a pair's similarity."""
        first = self.embed([text], self.prompts[0])
        if pair is None:
            return np.asarray(first[0])
        second = self.embed([pair], self.prompts[1])
        return np.asarray(self.holder.similarity(first, second)[0], float)

    def embed_prompted(self, texts: list[str]) -> Floats:
        """For texts that start with their prompts, which the model may keep from its pooling."""
        longest_first = sorted({"", *self.prompts}, key=len, reverse=True)
        own = [next(p for p in longest_first if text.startswith(p)) for text in texts]
        found = np.empty((len(texts), self.width))
        for prompt in set(own):
            rows = [row for row, its in enumerate(own) if its == prompt]
            found[rows] = self.embed([texts[row].removeprefix(prompt) for row in rows], prompt)
        return found

    def obstacle(self, route: str) -> str | None:
        """Why the route would not compute what the model does."""
        if not self.network:
            return f"its first module is a {type(self.holder[0]).__name__}"
        if is_overridden(self.holder, _PACKAGE, "SentenceTransformer", ("encode", "preprocess")):
            return "the model has code of its own"
        if route == "torch":
            skips = not all(getattr(module, "include_prompt", True) for module in self.holder)
            if skips and any(self.prompts):
                return "its pooling leaves out the prompt"
            return self.network.obstacle()
        return self.network.obstacle() or routes.native_obstacle(
            self.network.model, "embedding", self.holder
        )


def _write_modules(encoder: _Encoder, folder: Path) -> None:
    """What `save` would write, but that changes the user's config, and may use the network."""
    holder, listed = encoder.holder, []
    for number, module in enumerate(holder):
        path = f"module_{number}" if number else ""
        listed.append({"path": path, "type": f"{type(module).__module__}.{type(module).__name__}"})
        if number:
            (folder / path).mkdir()
            module.save(str(folder / path))
    settings = {
        "prompts": dict(zip(("first", "second"), encoder.prompts, strict=True)),
        "similarity_fn_name": encoder.measure,
        "truncate_dim": encoder.width,
    }
    files = {
        "modules.json": listed,
        "sentence_bert_config.json": holder[0].get_config_dict(),
        "config_sentence_transformers.json": settings,
    }
    for name, content in files.items():
        (folder / name).write_text(json.dumps(content, sort_keys=True))


def _open_encoder(
    encoder: _Encoder, route: str, reason: str | None, follows: bool, progress: Callback | None
) -> _native.Model:
    network = encoder.network
    name = network.model.name_or_path if network else None
    options = {**encoder.options, "head": None}
    options["model_name"] = options.get("model_name") or name or type(encoder.holder).__name__
    scorer: TokenScorer
    if network and route == "native":
        named = {**options, "prompt": "first", "pair_prompt": "second"}
        return routes.load_copy(network, named, progress, lambda f: _write_modules(encoder, f))
    if network and route == "torch":
        scorer = Torch(network, network.limit(options.get("max_length")))
    else:
        scorer = Strings(encoder.embed_prompted, encoder.width)
    scorer.measure = encoder.measure
    options |= dict(zip(("prompt", "pair_prompt"), encoder.prompts, strict=True))
    options["activation"] = "none"
    model_id = network.identify() if network and not follows else None
    return scorer.open(heads.numbered(encoder.width), model_id, reason, options)


class _Route(TextModel):
    """One route of a live encoder. With a head, the embeddings are what is judged."""

    def __init__(
        self, handle: _native.Model, encoder: _Encoder, source: Any, follows: bool
    ) -> None:
        self.has_head = encoder.options.get("head") is not None
        self._encoder, self._state = encoder, None if follows else encoder.state()
        self._judged = TextModel(
            heads.showing_embeddings(handle) if self.has_head else handle, None
        )
        if self.has_head:
            handle = heads.with_head(handle, encoder.options, encoder.normalizes)
        super().__init__(handle, source)

    def check(self, inputs: Any, rows: _native.Rows, options: Options) -> None:
        if self._encoder.settings() != self._encoder.asked:
            raise ValueError(
                "the model's prompts, measure or truncate_dim were changed after the Explainer was "
                "made; make a new one"
            )
        if self._state is not None and self._encoder.state() != self._state:
            raise Mismatch(range(_native.count_rows(rows)), _CHANGED)
        if disputed := self.disputes(rows):
            raise Mismatch(disputed, self.complaint())

    def complaint(self) -> str:
        return (
            f"the model gives other embeddings than the {self.facts['route']} route, likely by an "
            "edit in memory or a setting of its tokenizer"
        )

    def disputes(self, rows: _native.Rows) -> list[int]:
        network, disputed = self._encoder.network, []
        if not network or self.facts["route"] == "function":  # it is that object
            return []
        threads = self._encoder.options.get("threads")
        scores, results = self._judged.predict(rows, native_options({"threads": threads}))
        texts, pairs = (Records([results]).texts(name).tolist() for name in ("text", "text_pair"))
        for row, (text, pair, ours) in enumerate(zip(texts, pairs, scores, strict=True)):
            if text is None or np.isnan(ours).all():
                continue
            room = tolerance(network.model) * max(np.abs(ours).max(), 0 if self.has_head else 1)
            if not np.allclose(ours, self._encoder.answer(text, pair), 0, room):
                disputed.append(row)
        return disputed

    def fallback(self, reason: str, background: Any, options: Options) -> Model | None:
        follows, route = reason == _CHANGED or self._state is None, self.facts["route"]
        stays = reason == _CHANGED and route != "native"
        later = _ROUTES[_ROUTES.index(route) + (not stays) :]
        if routes.route_of(options) != "auto":
            later = (route,) if stays else ()
        return _open_first(self._encoder, self.source, later, reason, follows) if later else None


def _open_first(
    encoder: _Encoder,
    source: Any,
    candidates: tuple[str, ...],
    reason: str | None,
    follows: bool = False,
    progress: Callback | None = None,
) -> _Route:
    """The first of the routes that agrees with the model on a short row."""
    for route in candidates:
        if route != "function" and (obstacle := encoder.obstacle(route)):
            reason = obstacle
            continue
        try:
            handle = _open_encoder(encoder, route, reason, follows, progress)
        except ValueError as error:
            if route != "native":
                raise
            reason = str(error)
            continue
        opened = _Route(handle, encoder, source, follows)
        probes = [(text, None if opened.has_head else pair, None) for text, pair, _ in _PROBES]
        if not opened.disputes(_native.text_rows([*probes])):
            return opened
        reason = opened.complaint()
    how = "natively" if candidates[-1] == "native" else "on the torch route"
    raise ValueError(f"the model cannot run {how}: {reason}; leave out route=")


def _open_live(
    holder: Any,
    source: Any,
    options: Options,
    progress: Callback | None,
    normalizes: bool = False,
    reason: str | None = None,
) -> _Route:
    """`reason` is why it cannot run natively, if that is known."""
    if options.get("tokenizer") is not None or options.get("activation") not in (
        None,
        "auto",
        "none",
    ):
        raise ValueError("an embedding model takes no tokenizer= or activation=; leave them out")
    native_options(options)  # so that a wrong option is not taken for a route's failure
    route = routes.route_of(options)
    if route == "auto" and holder.device.type != "cpu":
        reason = f"it lies on {holder.device.type}"
    candidates = (route,) if route != "auto" else _ROUTES[1:] if reason else _ROUTES
    encoder = _Encoder(holder, options, normalizes)
    return _open_first(encoder, source, candidates, reason, progress=progress)


def _open_setfit(model: Any, options: Options, progress: Callback | None) -> _Route:
    if is_overridden(model, "setfit", "SetFitModel", ("encode", "predict_proba")):
        raise ValueError("the SetFitModel has code of its own; explain its predict_proba")
    if options.get("head") is not None:
        raise ValueError("a SetFitModel has its own head; leave out head=, or give its model_body")
    head, labels = model.model_head, model.labels
    classes: Any = getattr(head, "classes_", None)
    if labels and np.ndim(classes) == 1 and not model.multi_target_strategy:
        classes = np.asarray(classes)
        labels = [labels[k] for k in classes] if classes.dtype.kind in "iu" else None
    options = {**options, "head": head, "outputs": options.get("outputs") or labels}
    return _open_live(model.model_body, model, options, progress, model.normalize_embeddings)


def _load(name: str, options: Options) -> Any:
    """A checkpoint as a SentenceTransformer; None if it has no pooling."""
    from transformers.utils.hub import cached_file

    revision = options.get("revision")
    try:
        modules = Path(cached_file(name, "modules.json", revision=revision) or "").read_bytes()
    except OSError:
        return None
    if b'.Pooling"' not in modules:
        return None
    if any(
        routes.has_file(name, file, revision) for file in ("config_setfit.json", "model_head.pkl")
    ):
        raise ValueError(
            f"{name} is a SetFit model, whose head is a pickle; if you trust it, explain "
            "SetFitModel.from_pretrained(...)"
        )
    for folder in (module["path"] for module in json.loads(modules) if module["path"]):
        weights = (f"{folder}/{file}" for file in ("pytorch_model.bin", "model.safetensors"))
        pickled, safe = (routes.has_file(name, file, revision) for file in weights)
        if pickled and not safe:
            raise ValueError(
                f"{name} has {folder} only as a pickle; if you trust it, load the model yourself, "
                "and explain that"
            )
    try:
        from sentence_transformers import SentenceTransformer
    except ImportError:
        raise ValueError(f"{name} needs sentence-transformers here; install that") from None
    safely = {"trust_remote_code": False, "model_kwargs": {"use_safetensors": True}}
    return SentenceTransformer(name, device="cpu", revision=revision, **safely)


def has_live_head(options: Options) -> bool:
    return options.get("head") is not None and not is_path(options["head"])


def open_named(name: str, options: Options, progress: Callback | None) -> _native.Model:
    """A file, a folder or a hub name of any kind, with its head if it has one."""
    is_live = has_live_head(options)
    named = {**options, "model_name": options.get("model_name") or name}

    def in_torch(reason: str | None) -> _native.Model | None:
        holder = _load(name, options)
        own = {**named, "head": None} if is_live else named
        return holder and _open_live(holder, name, own, progress, reason=reason).handle

    handle = routes.open_named(name, options, progress, in_torch)
    return heads.with_head(handle, options) if is_live else handle


def open_in_memory(model: Any, options: Options, progress: Callback | None) -> TextModel | None:
    """None for anything but a SentenceTransformer or a SetFitModel."""
    if is_instance(model, "setfit", "SetFitModel"):
        return _open_setfit(model, options, progress)
    if is_instance(model, _PACKAGE, "SentenceTransformer"):
        return _open_live(model, model, options, progress)
    if options.get("head") is not None and not is_path(model):
        raise ValueError("head= scores the embeddings of a sentence-transformers model; give one")
    return None
