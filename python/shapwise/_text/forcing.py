"""Teacher forcing: the log-probability of each token of a response, after each of many prompts."""

from __future__ import annotations

import inspect
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .._records import Floats, Numbers
from . import device
from .live import LiveModel

_NO_REACH = 1 << 40
_SPARE_TOKENS = 16  # so much padding costs less than a further pass through the weights
_ATTENTION = {"full_attention", "sliding_attention", "chunked_attention"}
_WINDOWS = ("sliding_window", "attention_chunk_size", "index_topk", "keep_window_size")


class Turn(NamedTuple):
    """The decoder reads `ids` but for the last, and the last `scored` are the response."""

    ids: Numbers
    scored: int
    encoded: Numbers | None = None  # what an encoder reads


def _shared(before: Numbers, after: Numbers) -> int:
    most = min(len(before), len(after))
    return int(np.append(before[:most] != after[:most], True).argmax())


def _log_probabilities(logits: Any, turns: Sequence[Turn]) -> Any:
    """`logits` has a row for each scored token. A sum over a vocabulary needs single precision."""
    import torch

    wanted = np.concatenate([turn.ids[-turn.scored :] for turn in turns])
    wide = logits.to(torch.promote_types(logits.dtype, torch.float32))
    return wide.log_softmax(-1).gather(1, device.upload(wanted[:, None], logits.device))[:, 0]


def _reach(config: Any) -> int:
    """Past this many tokens the model works otherwise: it skips some, or stretches its
    positions to suit the longest sequence of the batch."""
    limits = [getattr(config, name, None) for name in _WINDOWS]
    rope = getattr(config, "rope_parameters", None) or {}
    if rope.get("rope_type") == "longrope":
        limits.append(rope.get("original_max_position_embeddings"))
    return min((limit for limit in limits if isinstance(limit, int) and limit), default=_NO_REACH)


class Forcing:
    """Takes the fastest way that gives a plain forward pass's scores on a trial."""

    def __init__(self, live: LiveModel, start: Numbers) -> None:
        """`start` holds a few ids that the model knows."""
        from transformers import PreTrainedModel

        self._live, model = live, live.model
        config = model.config.get_text_config(decoder=True)
        network = next(m for m in model.modules() if isinstance(m, PreTrainedModel))  # unwrapped
        self._reach = _reach(config)
        takes = inspect.signature(network.forward).parameters
        self._keeps = "logits_to_keep" in takes
        self._cache_name = "cache" if "cache" in takes else "past_key_values"  # the older name
        self.batches, self.shares_prefixes = device.Batches(0), False
        encoded: list[Numbers | None] = [None] * 4
        if model.config.is_encoder_decoder:
            encoded = [np.resize(start, size) for size in (7, 8, 8, 8)]
        tails = [start[:3], start[::-1], np.roll(start, 1), start[:5]]
        trial = [Turn(np.r_[start[:4], t], 2, e) for t, e in zip(tails, encoded, strict=True)]
        plain = np.concatenate(self(trial))
        least = 1e-3 if device.is_accelerated(model) else 1e-5  # an accelerator may use TF32
        room = max(least, 4 * device.epsilon(model)) * max(np.abs(plain).max(), 10)
        self._refuse_foresight(trial[1], room)

        def agrees() -> bool:
            try:
                return bool(np.abs(np.concatenate(self(trial)) - plain).max() <= room)
            except Exception:  # such as a mask of a shape that it does not take
                return False

        # Backend-compatible models take their positions and their mask from the caller. A trial of
        # the others could hide a small fault in the rounding of half precision.
        self.shares_prefixes = (
            self._keeps
            and not model.config.is_encoder_decoder
            and model.is_backend_compatible()
            and set(getattr(config, "layer_types", None) or ()) <= _ATTENTION
            and not getattr(config, "attn_temperature_tuning", False)  # Llama 4 counts the cache
            and model.config._attn_implementation in ("sdpa", "eager")
        )
        self.batches.room = 2 * len(start)  # so that the trial takes a cache from batch to batch
        self.shares_prefixes = self.shares_prefixes and agrees()

        # In a tree every token meets every key of its batch, so a large batch wastes attention.
        on_cpu, accelerated = (384, 4096) if self.shares_prefixes else (1024, 16384)
        self.batches.room = accelerated if device.is_accelerated(model) else on_cpu
        if not agrees():
            self.batches.room, self.shares_prefixes = 0, False

    def _refuse_foresight(self, turn: Turn, room: float) -> None:
        """BERT and XLNet can generate, but a forward pass shows them the token to predict."""
        whole = turn._replace(scored=len(turn.ids) - 1)
        first, among_all = self([Turn(turn.ids[:2], 1, turn.encoded), whole])
        if abs(first[0] - among_all[0]) > room:
            raise ValueError(
                f"this {type(self._live.model).__name__} reads later tokens, so it cannot score a "
                "response in one pass; use a causal or an encoder-decoder model"
            )

    def __call__(self, turns: list[Turn]) -> list[Floats]:
        found: dict[int, Floats] = {}
        is_near = np.array([len(turn.ids) - 1 <= self._reach for turn in turns], bool)
        near = self._as_tree if self.shares_prefixes else self._by_length
        with self._live.borrowed():
            for chosen, way in ((is_near, near), (~is_near, self._by_length)):
                if len(numbers := np.flatnonzero(chosen)):
                    order, parts = way([turns[i] for i in numbers])
                    ends = np.cumsum([turns[i].scored for i in numbers[order]])
                    scores = np.split(device.download(parts), ends[:-1])
                    found.update(zip(numbers[order], scores, strict=True))
        return [found[i] for i in range(len(turns))]

    def _by_length(self, turns: list[Turn]) -> tuple[Numbers, list[Any]]:
        lengths = np.array(
            [len(t.ids) + (0 if t.encoded is None else len(t.encoded)) for t in turns]
        )
        return self.batches.by_length(
            lengths,
            lengths * 5 // 4 + _SPARE_TOKENS,
            lambda batch: self._padded([turns[i] for i in batch]),
        )

    def _padded(self, turns: list[Turn]) -> Any:
        model, where = self._live.model, self._live.model.device
        ids, mask = device.padded([turn.ids[:-1] for turn in turns], where)
        rows, places = device.spread(np.array([turn.scored for turn in turns]))
        places += np.array([len(turn.ids) - 1 - turn.scored for turn in turns])[rows]
        inputs = {"input_ids": ids, "attention_mask": mask}
        if model.config.is_encoder_decoder:
            encoded, mask = device.padded(
                [t.encoded for t in turns if t.encoded is not None], where
            )
            inputs = {"input_ids": encoded, "attention_mask": mask, "decoder_input_ids": ids}
        elif self._keeps:
            inputs["logits_to_keep"] = int(ids.shape[1] - places.min())
        logits = model(**inputs, use_cache=False, return_dict=True).logits
        rows, places = device.upload(np.stack([rows, places - ids.shape[1]]), logits.device)
        return _log_probabilities(logits[rows, places], turns)

    def _as_tree(self, turns: list[Turn]) -> tuple[Numbers, list[Any]]:
        """Computes each node of the trie of the sequences once.

        In sorted order a sequence adds only what it does not share with the one before. A batch
        lays these additions end to end, and its mask lets a token see its ancestors alone.
        """
        order = np.array(sorted(range(len(turns)), key=lambda i: turns[i].ids.tobytes()))
        turns = [turns[i] for i in order]
        prompts = [turn.ids[: -turn.scored - 1] for turn in turns]  # no logits are wanted of these
        shared = np.array([0, *map(_shared, prompts, prompts[1:])])
        added = np.array([len(turn.ids) - 1 for turn in turns]) - shared
        past: list[tuple[Any, Any]] = []  # each layer's keys and values, of a batch's last sequence

        def fit(first: int) -> tuple[int, int]:
            sizes = np.cumsum(added[first:])
            count = max(int(np.searchsorted(sizes, self.batches.room, "right")), 1)
            return first + count, int(sizes[count - 1])

        def forward(first: int, end: int) -> Any:
            scores, past[:] = self._branches(turns[first:end], shared[first:end], past)
            return scores

        return order, self.batches.run(len(turns), fit, forward)

    def _branches(
        self, turns: list[Turn], shared: Numbers, past: list[tuple[Any, Any]]
    ) -> tuple[Any, list[tuple[Any, Any]]]:
        import torch
        from transformers import DynamicCache

        model, where, cached = self._live.model, self._live.model.device, int(shared[0])
        pieces = [turn.ids[start:-1] for turn, start in zip(turns, shared, strict=True)]
        owners, places = device.spread(np.array([len(piece) for piece in pieces]))
        width = cached + len(owners)

        # The keys along each sequence's path from the root.
        on_path, path, wanted = np.zeros((len(turns), width), bool), np.arange(cached), []
        for i, turn in enumerate(turns):
            path = np.r_[path[: shared[i]], cached + np.flatnonzero(owners == i)]
            on_path[i, path] = True
            wanted.append(path[-turn.scored :] - cached)
        tokens = np.stack([np.concatenate(pieces), shared[owners] + places, owners])
        ids, positions, owned = device.upload(tokens, where)
        mask = torch.zeros((len(owners), width), dtype=model.dtype, device=where)
        seen = device.upload(on_path, where)[owned].tril(cached)
        mask.masked_fill_(~seen, torch.finfo(model.dtype).min)

        cache = DynamicCache()
        for layer, (keys, values) in enumerate(past if cached else ()):
            cache.update(keys[..., :cached, :], values[..., :cached, :], layer)
        logits = model(
            input_ids=ids[None],
            position_ids=positions[None],
            attention_mask=mask[None, None],
            use_cache=True,
            logits_to_keep=device.upload(np.concatenate(wanted), where),
            return_dict=True,
            **{self._cache_name: cache},
        ).logits[0]
        kept = []
        for layer in cache.layers:  # they may lie on several devices
            last = device.upload(path, layer.keys.device)
            kept.append((layer.keys[..., last, :], layer.values[..., last, :]))
        return _log_probabilities(logits, turns), kept
