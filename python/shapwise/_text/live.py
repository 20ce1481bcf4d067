"""The user's own text model: a transformers model or pipeline, or a cross-encoder.

Each can say what it reads and answers for a whole text. The routes are judged by that.
"""

from __future__ import annotations

import hashlib
import inspect
import json
import sys
import threading
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from .._model import warn
from .._records import Floats
from .scorer import MOST_TOKENS

_ACTIVATIONS = {"Identity": "none", "Sigmoid": "sigmoid", "Softmax": "softmax"}
_CALLS = ("__call__", "preprocess", "forward", "_forward", "postprocess", "run_single", "predict")
_CLASSIFIERS = ("ForSequenceClassification", "ForNextSentencePrediction")
_HEADS = {"ForTokenClassification": "entities", "ForQuestionAnswering": "answers"}

_borrowing = threading.RLock()


def is_overridden(instance: Any, module: str, kind: str, names: Iterable[str] = _CALLS) -> bool:
    stock = getattr(sys.modules[module], kind)
    return any(
        inspect.getattr_static(instance, name, None)
        is not inspect.getattr_static(stock, name, None)
        for name in names
    )


def _activation_by_problem(config: Any) -> str:
    if config.problem_type == "regression":
        return "none"
    several = config.num_labels > 1 and config.problem_type != "multi_label_classification"
    return "softmax" if several else "sigmoid"


def head_of(class_names: Iterable[str]) -> str:
    """The task that a network's own outputs serve, by the names of its classes."""
    found = (task for name in class_names for end, task in _HEADS.items() if name.endswith(end))
    return next(found, "classification")


def _checksum(tensor: Any) -> int:
    """Row by row, and of the bits: a sum of floats would depend on the number of threads."""
    import torch

    if tensor.is_meta or type(tensor) not in (torch.Tensor, torch.nn.Parameter):
        return 0
    whole = {4: torch.int32, 2: torch.int16}.get(tensor.element_size(), torch.uint8)
    rows = torch.atleast_2d(tensor.detach()).contiguous().view(whole)
    return hash(rows.sum(-1, dtype=whole).cpu().numpy().tobytes())


def _has_zero_bias(layer: Any) -> bool:
    """transformers starts every bias at zero."""
    return layer.bias is not None and not layer.bias.is_meta and not layer.bias.any()


class LiveModel:
    """A transformers model with its tokenizer. Its scores are its logits."""

    kind = "model"
    takes_single_texts = True

    def __init__(self, holder: Any) -> None:
        self.holder = holder  # the user may give it another model or tokenizer

        # An adapter or a compiler wraps the network that has the telling class.
        self.head = head_of(k.__name__ for m in self.model.modules() for k in type(m).__mro__)

    @property
    def model(self) -> Any:
        return self.holder.model

    @property
    def tokenizer(self) -> Any:
        return self.holder.tokenizer

    def task_options(self) -> dict[str, Any]:
        """The options that the object implies. The user's go before them."""
        marks = ("sentence_transformers", "sbert_ce_default_activation_function")
        is_marked = any(getattr(self.model.config, mark, None) for mark in marks)
        return {"task": "reranking"} if is_marked and len(self.labels) == 1 else {}

    @property
    def labels(self) -> tuple[str, ...]:
        if self.head == "answers":
            return "start", "end"
        named = {str(k): str(label) for k, label in self.model.config.id2label.items()}
        if set(named) != set(map(str, range(len(named)))):
            raise ValueError(f"config.id2label has the keys {list(named)}; number them from 0")
        names, uses = [named[str(k)] for k in range(len(named))], Counter(named.values())
        return tuple(f"{name} ({k})" if uses[name] > 1 else name for k, name in enumerate(names))

    @property
    def activation(self) -> str | None:
        """What turns logits into its response; None if it is no function of ours."""
        config = self.model.config
        stored = getattr(config, "sentence_transformers", {}).get("activation_fn") or getattr(
            config, "sbert_ce_default_activation_function", None
        )
        if not stored:
            return _activation_by_problem(config)
        return _ACTIVATIONS.get(stored.split(".")[-1]) if stored.startswith("torch.") else None

    @property
    def has_rival_classes(self) -> bool:
        return _activation_by_problem(self.model.config) == "softmax"

    @property
    def applied(self) -> str | None:
        """The activation that `answer` has applied."""
        return "none" if self.kind == "model" else self.activation

    @property
    def settings(self) -> dict[str, Any]:
        """The arguments of its calls to the tokenizer."""
        return {"truncation": True}

    def obstacle(self) -> str | None:
        """Why it can only be explained as a function of strings."""
        return None if self.tokenizer.is_fast else "its tokenizer gives no offsets"

    def spell(self, word: str) -> str:
        if not self.tokenizer.is_fast:
            return word.lower() if getattr(self.tokenizer, "do_lower_case", False) else word
        normalizer = self.tokenizer.backend_tokenizer.normalizer
        normal = word if normalizer is None else str(normalizer.normalize_str(word))
        return normal.replace("\N{LOWER ONE EIGHTH BLOCK}", " ").strip()  # SentencePiece's space

    def positions(self) -> int:
        """The most tokens that the network can read: any number, without a table of positions."""
        import torch

        stated = getattr(self.model.config, "max_position_embeddings", None) or 0
        for name, module in self.model.named_modules():
            if isinstance(module, torch.nn.Linear):  # such as DeBERTa's of relative positions
                continue
            tensors = [*module.named_parameters(name, False), *module.named_buffers(name, False)]
            for path, tensor in tensors:
                is_table = tensor.ndim == 2 and ("pos" in path or "wpe" in path)
                if is_table and 0 < stated <= len(tensor):
                    pad = getattr(module, "padding_idx", None)  # RoBERTa counts on from it
                    spare = len(tensor) - (0 if pad is None else pad + 1)
                    return int(min(stated, spare, MOST_TOKENS))
        return MOST_TOKENS

    def limit(self, wanted: int | None) -> int:
        """The most tokens of a text. `wanted` is the option max_length."""
        positions = self.positions()
        if wanted and int(wanted) > positions:
            raise ValueError(f"the model reads at most {positions} tokens; lower max_length")
        with _borrowing:
            return int(wanted) if wanted else min(self._own_limit(), positions)

    def _own_limit(self) -> int:
        stated = getattr(self.model.config, "max_position_embeddings", None) or 0
        usual = int(self.tokenizer.model_max_length)
        return stated if usual > MOST_TOKENS and stated > 0 else usual

    def answer(self, text: str, pair: str | None, limit: int) -> tuple[Mapping[str, Any], Floats]:
        """What the network gets for a whole text, and the scores. Call it while `borrowed`."""
        pairs = None if pair is None else [pair]
        inputs = self.tokenizer(
            [text], pairs, truncation=True, max_length=limit, return_tensors="pt"
        )
        return inputs, self.logits(inputs)[0]

    def logits(self, inputs: Mapping[str, Any]) -> Floats:
        """[texts, labels], with an axis of tokens between for entities and answers."""
        return np.asarray(self.forward(inputs).cpu().double().numpy())

    def forward(self, inputs: Mapping[str, Any]) -> Any:
        """The same as a tensor, which an accelerator may still be computing."""
        import torch

        output = self.model(**{name: cells.to(self.model.device) for name, cells in inputs.items()})
        shape = inputs["input_ids"].shape[: 1 if self.head == "classification" else 2]
        if self.head == "answers":
            output = torch.stack(output[:2], -1)
        logits = output[0] if isinstance(output, tuple) else getattr(output, "logits", output)
        if getattr(logits, "shape", None) != (*shape, len(self.labels)):
            raise ValueError(
                f"{type(self.model).__name__} does not give a text one logit for each label, as a "
                "classifier does; mend config.id2label, or explain a function of strings"
            )
        return logits

    def _modules(self) -> list[Any]:
        return list((self.holder if hasattr(self.holder, "modules") else self.model).modules())

    @contextmanager
    def borrowed_tokenizer(self) -> Iterator[None]:
        """A call leaves its truncation and padding in the tokenizer. This puts the user's back."""
        with _borrowing:
            limit = self.tokenizer.model_max_length
            backend = self.tokenizer.backend_tokenizer if self.tokenizer.is_fast else None
            was = backend and (backend.truncation, backend.padding, backend.encode_special_tokens)
            try:
                yield
            finally:
                self.tokenizer.model_max_length = limit
                if backend and was:
                    backend.enable_truncation(**was[0]) if was[0] else backend.no_truncation()
                    backend.enable_padding(**was[1]) if was[1] else backend.no_padding()
                    backend.encode_special_tokens = was[2]

    @contextmanager
    def borrowed(self) -> Iterator[None]:
        """Without dropout or gradients. Afterwards all is as it was, even for a network that
        rebuilds itself to suit its input, as BigBird does."""
        import torch

        with self.borrowed_tokenizer(), torch.random.fork_rng([]), torch.no_grad():
            modules = self._modules()
            parts = [part for m in modules for part in (vars(m), m._modules, m._buffers)]
            before = [dict(part) for part in parts]
            try:
                for module in modules:
                    vars(module)["training"] = False
                yield
            finally:
                for part, was in zip(parts, before, strict=True):
                    part.update(was)

    def state(self) -> Any:
        """A quick summary, which changes when the user trains or edits the model."""
        tokenizer = self.tokenizer
        backend = tokenizer.backend_tokenizer if tokenizer.is_fast else None
        with _borrowing:
            return (
                [_checksum(weight) for weight in self.model.parameters()],
                [(type(m), *m._forward_hooks, *m._forward_pre_hooks) for m in self._modules()],
                [repr(getattr(backend, part, None)) for part in ("normalizer", "pre_tokenizer")],
                (tokenizer.added_tokens_encoder, tokenizer.truncation_side, self._own_limit()),
                (self.settings, self.obstacle()),
            )

    def tokenizer_files(self) -> dict[str, Any]:
        """The tokenizer as it is in memory, under a class whose loader overrides nothing."""
        tokenizer = self.tokenizer
        steps = json.loads(tokenizer.backend_tokenizer.to_str())
        settings = ("model_input_names", "truncation_side", "split_special_tokens")
        config = {name: getattr(tokenizer, name) for name in (*settings, "mask_token", "unk_token")}
        return {
            "tokenizer.json": steps | {"truncation": None, "padding": None},
            "tokenizer_config.json": config | {"tokenizer_class": "TokenizersBackend"},
        }

    def config_file(self) -> dict[str, Any]:
        config = json.loads(self.model.config.to_json_string(use_diff=False))
        elsewhere = {"_name_or_path": None, "transformers_version": None}
        return dict(config, **elsewhere, architectures=[type(self.model).__name__])

    def identify(self) -> str:
        """A hash of the network, its weights and the tokenizer."""
        import torch

        try:
            tokenizer = self.tokenizer_files()
        except Exception:  # one that is written in Python, wholly or in part
            lowers = getattr(self.tokenizer, "do_lower_case", None)
            tokenizer = {"vocabulary": self.tokenizer.get_vocab(), "do_lower_case": lowers}
        settings = {k: v for k, v in self.settings.items() if k not in ("truncation", "max_length")}
        described = [self.config_file(), str(self.model), tokenizer, settings]
        digest = hashlib.sha256(json.dumps(described, sort_keys=True, default=str).encode())
        for weight in self.model.state_dict().values():
            if type(weight) is torch.Tensor and not (weight.is_meta or weight.is_quantized):
                digest.update(weight.cpu().contiguous().reshape(-1).view(torch.uint8).numpy())
            else:
                digest.update(repr(weight).encode())
        return f"sha256:{digest.hexdigest()}"

    def refuse_other_heads(self) -> None:
        """As the library's loader does: a head for another task, or one that was never trained."""
        import torch

        name = type(self.model).__name__
        stock = type(self.model).__module__.startswith("transformers.models.")
        if stock and not name.endswith((*_CLASSIFIERS, *_HEADS)):
            raise ValueError(
                f"{name} does not classify whole texts, tag tokens or find answers; give a model "
                "that does, or a function from strings to scores"
            )
        layers = [m for m in self.model.modules() if isinstance(m, torch.nn.Linear)]
        if len(layers) < 2 or layers[-1].out_features != len(self.labels):
            return
        vectors = (w for w in self.model.parameters() if w.ndim == 1 and not w.is_meta)
        if not _has_zero_bias(layers[-1]) or all(w.min() == w.max() for w in vectors):
            return  # a trained head, or a toy that is random throughout
        if len(self.labels) > 1 or _has_zero_bias(layers[-2]):
            raise ValueError(
                f"the classifier of this {name} was never trained (its bias is still zero), so its "
                "scores are random; use a fine-tuned model"
            )
        # A ranking loss never moves a lone output's bias, and may barely move its weights.
        weights = layers[-1].weight.detach().float()
        spread = float(weights.std()) / getattr(self.model.config, "initializer_range", 0.02)
        if abs(spread - 1) < 3 / np.sqrt(weights.numel()):
            warn(
                f"the head of this {name} looks as it would before training; if the model was not "
                "fine-tuned, its scores are random"
            )


class LivePipeline(LiveModel):
    kind = "pipeline"

    @property
    def activation(self) -> str | None:
        chosen = self.holder._postprocess_params.get("function_to_apply")
        return str(chosen.value) if chosen else _activation_by_problem(self.model.config)

    @property
    def settings(self) -> dict[str, Any]:
        settings = dict(self.holder._preprocess_params)
        chosen = settings.get("truncation")
        if chosen is None:  # as the tokenizer reads a lone max_length
            chosen = bool(settings.get("max_length")) and not settings.get("padding")
        return settings | {"truncation": chosen != "do_not_truncate" and chosen}

    def _is_custom(self) -> bool:
        return is_overridden(self.holder, "transformers", "TextClassificationPipeline")

    def obstacle(self) -> str | None:
        return "the pipeline has code of its own" if self._is_custom() else super().obstacle()

    def _own_limit(self) -> int:
        if not self.settings["truncation"]:
            return MOST_TOKENS
        return int(self.settings.get("max_length") or self.tokenizer.model_max_length)

    def answer(self, text: str, pair: str | None, limit: int) -> tuple[Mapping[str, Any], Floats]:
        pipeline, row = self.holder, text if pair is None else {"text": text, "text_pair": pair}
        whole = self.tokenizer([text], None if pair is None else [pair], verbose=False).input_ids[0]
        cut = {}
        if min(len(whole), self._own_limit()) != min(len(whole), limit):  # max_length=, or too long
            cut = {"truncation": self.settings["truncation"] or True, "max_length": limit}
        if self._is_custom():
            return {}, self._scores_of(pipeline(row, top_k=None, **cut))
        inputs = pipeline.preprocess(row, **{**pipeline._preprocess_params, **cut})
        outputs = pipeline.forward(inputs, **pipeline._forward_params)
        in_order = {**pipeline._postprocess_params, "top_k": None, "_legacy": True}
        return inputs, np.array([one["score"] for one in pipeline.postprocess(outputs, **in_order)])

    def _scores_of(self, answer: Any) -> Floats:
        try:
            scores = {str(one["label"]): one["score"] for one in answer}
            if len(scores) == len(self.labels):
                return np.array([scores[label] for label in self.labels], float)
        except (KeyError, TypeError):
            pass
        raise ValueError(
            "the pipeline does not give a score for each of its model's labels; explain a function "
            "from strings to its scores"
        )


class LiveTaskPipeline(LiveModel):
    """A pipeline for zero-shot classification or for entities."""

    kind = "pipeline"

    def task_options(self) -> dict[str, Any]:
        given = {**self.holder._preprocess_params, **self.holder._postprocess_params}
        if self.head == "entities":
            chosen = getattr(given.get("aggregation_strategy"), "value", None)
            return {"aggregation": None if chosen == "none" else chosen}
        return {
            "task": "zero-shot",
            "label": given.get("candidate_labels"),
            "template": given.get("hypothesis_template"),
            "multi_label": given.get("multi_label"),
        }


class LiveCrossEncoder(LiveModel):
    kind = "cross-encoder"
    takes_single_texts = False

    def task_options(self) -> dict[str, Any]:
        return {"task": "reranking"} if len(self.labels) == 1 else {}

    @property
    def labels(self) -> tuple[str, ...]:
        count = self.holder.num_labels
        named = super().labels
        return named if len(named) == count else tuple(f"LABEL_{k}" for k in range(count))

    @property
    def activation(self) -> str | None:
        kind = type(self.holder.activation_fn)
        return _ACTIVATIONS.get(kind.__name__) if kind.__module__.startswith("torch.") else None

    def obstacle(self) -> str | None:
        if is_overridden(self.holder, "sentence_transformers", "CrossEncoder"):
            return "the cross-encoder has code of its own"
        if len(list(self.holder.children())) > 1:
            return "the cross-encoder has further modules"
        if self.activation is None:
            return "the cross-encoder's activation is not sigmoid, softmax or none"
        return super().obstacle()

    def _own_limit(self) -> int:
        return int(self.tokenizer.model_max_length)

    def answer(self, text: str, pair: str | None, limit: int) -> tuple[Mapping[str, Any], Floats]:
        if pair is None:
            raise ValueError("a CrossEncoder scores pairs; give a (text, pair) tuple")
        self.tokenizer.model_max_length = limit
        scores = self.holder.predict([(text, pair)], show_progress_bar=False)
        inputs: Any = getattr(self.holder, "preprocess", lambda _: {})([(text, pair)])
        return inputs, np.asarray(scores, float).reshape(-1)

    def refuse_other_heads(self) -> None:
        if len(list(self.holder.children())) == 1:  # otherwise those make the scores
            super().refuse_other_heads()
