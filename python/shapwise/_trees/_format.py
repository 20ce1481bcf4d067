"""The safetensors format of saved models, and changes to a model in that form."""

from __future__ import annotations

import json
import struct
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _native
from ._common import Floats

_MISSING_LEFT, _SET = 1, 2
_DTYPES = {"F64": "<f8", "F32": "<f4", "U64": "<u8", "I32": "<i4", "U8": "u1"}

Tensors = dict[str, NDArray[Any]]


@dataclass
class Tree:
    """Arrays over one tree's nodes. The root is first, and a leaf's left child is -1."""

    left: NDArray[Any]
    right: NDArray[Any]
    column: NDArray[Any]
    threshold: NDArray[Any]
    missing_left: NDArray[Any]
    cover: NDArray[Any]
    values: Floats
    """[leaves, width], in the order of the nodes, for the scores from `score` on."""
    score: int = 0
    sets: dict[int, Floats] = field(default_factory=dict)
    """For each split on categories, the cells that go left."""


def _tensors_of(tree: Tree) -> dict[str, ArrayLike]:
    set_nodes = sorted(tree.sets)
    flags = (tree.missing_left != 0).astype(np.uint8) * np.uint8(_MISSING_LEFT)
    flags[set_nodes] |= _SET
    return {
        "node_threshold": np.asarray(tree.threshold, float),
        "node_cover": np.asarray(tree.cover, float),
        "leaf_values": tree.values.astype(float).ravel(),
        "set_members": np.concatenate([[], *(tree.sets[node] for node in set_nodes)]),
        "tree_nodes": [len(tree.left)],
        "tree_score": [tree.score],
        "tree_width": [tree.values.shape[1]],
        "node_left": tree.left,
        "node_right": tree.right,
        "node_column": tree.column,
        "set_sizes": np.array([len(tree.sets[node]) for node in set_nodes], int),
        "node_flags": flags,
    }


def _type_of(array: NDArray[Any]) -> str:
    own = {"float32": "F32", "uint64": "U64", "uint8": "U8"}
    return own.get(array.dtype.name, "F64" if array.dtype.kind == "f" else "I32")


def joined(parts: Iterable[Mapping[str, ArrayLike]]) -> Tensors:
    """Each tensor's pieces, one after another."""
    pieces: dict[str, list[ArrayLike]] = {}
    for part in parts:
        for name, items in part.items():
            pieces.setdefault(name, []).append(items)
    return {name: np.concatenate(arrays) for name, arrays in pieces.items()}


@dataclass(frozen=True)
class Saved:
    """A file, taken apart. `description` is the "model" entry of its metadata."""

    description: dict[str, Any]
    tensors: Tensors

    @staticmethod
    def of_trees(description: dict[str, Any], base: ArrayLike, trees: Iterable[Tree]) -> Saved:
        whole: Tensors = {"base": np.asarray(base, float), "missing_marker": np.empty(0)}
        return Saved(description, whole | joined(map(_tensors_of, trees)))

    @staticmethod
    def of_bytes(file: bytes) -> Saved:
        (size,) = struct.unpack_from("<Q", file)
        header, data = json.loads(file[8 : 8 + size]), memoryview(file)[8 + size :]
        description = json.loads(header.pop("__metadata__")["model"])
        return Saved(
            description,
            {
                name: np.frombuffer(data[slice(*entry["data_offsets"])], _DTYPES[entry["dtype"]])
                for name, entry in header.items()
            },
        )

    @staticmethod
    def of_model(handle: _native.Model) -> Saved:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "model")
            _native.save(handle, str(path))
            return Saved.of_bytes(path.read_bytes())

    def to_bytes(self) -> bytes:
        """For the library to read. What that saves has the lowest version that will do."""
        version = {"format": "shapwise-forest", "format_version": "2"}
        header: dict[str, Any] = {"__metadata__": version | {"model": json.dumps(self.description)}}
        arrays, end = [], 0
        for name, items in self.tensors.items():
            arrays.append(array := np.ascontiguousarray(items.ravel(), _DTYPES[_type_of(items)]))
            start, end = end, end + array.nbytes
            header[name] = {
                "dtype": _type_of(array),
                "shape": [array.size],
                "data_offsets": [start, end],
            }
        text = json.dumps(header).encode()
        return b"".join([struct.pack("<Q", len(text)), text, *(array.data for array in arrays)])

    def changed(self, description: Mapping[str, Any] | None = None, **tensors: Any) -> Saved:
        return Saved({**self.description, **(description or {})}, self.tensors | tensors)

    @property
    def linear(self) -> tuple[NDArray[Any], Floats]:
        """The linear term's columns, and its weights [scores, columns]."""
        columns = self.tensors.get("linear_columns", np.empty(0, int))
        weights = self.tensors.get("linear_weights", np.empty(0))
        return columns, weights.reshape(len(self.tensors["base"]), len(columns))

    def moved(self, places: NDArray[Any], columns: list[dict[str, Any]]) -> Saved:
        """The same model among other `columns`, where its column j is at places[j]."""
        tested = np.maximum(self.tensors["node_column"], 0)  # a leaf's may be negative
        keys = np.append(places, len(columns) + np.arange(tested.max()))  # statistics follow
        read = {"linear_columns": self.linear[0]}
        read |= {name: items for name, items in self.tensors.items() if name == "lookup_columns"}
        moved = {name: places[items] for name, items in read.items()}
        return self.changed({"columns": columns}, node_column=keys[tested], **moved)


def behind_sources(
    names: Sequence[str], parts: Sequence[tuple[Saved, Sequence[int]]]
) -> list[Saved]:
    """Models side by side, behind source columns that they never test.

    Each comes with the source of each of its own columns.
    """
    columns, starts = [{"name": name} for name in names], []
    for saved, origins in parts:
        starts.append(len(columns))
        for column, origin in zip(saved.description["columns"], origins, strict=True):
            name = f"{names[origin]} (transformed, {len(columns) - len(names)})"
            columns.append(column | {"name": name, "source": origin})
    return [
        saved.moved(start + np.arange(len(origins)), columns)
        for (saved, origins), start in zip(parts, starts, strict=True)
    ]
