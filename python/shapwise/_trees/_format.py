"""Writing the safetensors format of docs/tree-models.md."""

from __future__ import annotations

import json
import struct
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._common import Floats

_MISSING_LEFT, _SET = 1, 2
_DTYPES = {"F64": "<f8", "I32": "<i4", "U8": "u1"}

# Widest items first, so that every tensor is aligned.
_TENSORS = {
    "base": "F64",
    "missing_marker": "F64",
    "node_threshold": "F64",
    "node_cover": "F64",
    "leaf_values": "F64",
    "set_members": "F64",
    "tree_nodes": "I32",
    "tree_score": "I32",
    "tree_width": "I32",
    "node_left": "I32",
    "node_right": "I32",
    "node_column": "I32",
    "set_sizes": "I32",
    "node_flags": "U8",
}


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
        "tree_nodes": [len(tree.left)],
        "tree_score": [tree.score],
        "tree_width": [tree.values.shape[1]],
        "node_left": tree.left,
        "node_right": tree.right,
        "node_column": tree.column,
        "node_flags": flags,
        "node_threshold": tree.threshold,
        "node_cover": tree.cover,
        "leaf_values": tree.values.ravel(),
        "set_sizes": [len(tree.sets[node]) for node in set_nodes],
        "set_members": np.concatenate([[], *(tree.sets[node] for node in set_nodes)]),
    }


def _pack(header: dict[str, Any]) -> bytes:
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    return struct.pack("<Q", len(text)) + text


def _header(description: dict[str, Any], pieces: dict[str, list[NDArray[Any]]]) -> bytes:
    metadata = {
        "format": "shapwise-forest",
        "format_version": "1",
        "model": json.dumps(description),
    }
    header: dict[str, Any] = {"__metadata__": metadata}
    end = 0
    for name, arrays in pieces.items():
        start, end = end, end + sum(array.nbytes for array in arrays)
        shape = [sum(array.size for array in arrays)]
        header[name] = {"dtype": _TENSORS[name], "shape": shape, "data_offsets": [start, end]}
    return _pack(header)


def write(
    description: dict[str, Any], base: Sequence[float] | Floats, trees: Iterable[Tree]
) -> bytes:
    """A whole file. `description` is the "model" entry of its metadata."""
    pieces: dict[str, list[NDArray[Any]]] = {name: [] for name in _TENSORS}

    def add(name: str, items: ArrayLike) -> None:
        pieces[name].append(np.ascontiguousarray(items, dtype=_DTYPES[_TENSORS[name]]))

    add("base", base)
    for tree in trees:
        for name, items in _tensors_of(tree).items():
            add(name, items)
    data = (array.data for arrays in pieces.values() for array in arrays)
    return b"".join([_header(description, pieces), *data])


def with_sources(file: bytes, names: Sequence[str], origins: Sequence[int], steps: str) -> bytes:
    """The same trees, behind columns that they never test: their column j comes from origins[j].

    `steps` identifies how it does.
    """
    (size,) = struct.unpack_from("<Q", file)
    header, data = json.loads(file[8 : 8 + size]), bytearray(memoryview(file)[8 + size :])
    start, end = header["node_column"]["data_offsets"]
    tested = np.frombuffer(memoryview(data)[start:end], _DTYPES["I32"])
    tested += len(names)

    model = json.loads(header["__metadata__"]["model"])
    derived = [
        column | {"name": f"{names[origin]} (transformed, {j})", "source": origin}
        for j, (column, origin) in enumerate(zip(model["columns"], origins, strict=True))
    ]
    model["columns"] = [{"name": name} for name in names] + derived
    header["__metadata__"]["model"] = json.dumps(model | {"steps": steps})
    return _pack(header) + data
