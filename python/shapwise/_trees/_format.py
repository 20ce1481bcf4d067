"""The safetensors format of saved tree models."""

from __future__ import annotations

import json
import struct
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain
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


def write(description: dict[str, Any], base: ArrayLike, trees: Iterable[Tree]) -> bytes:
    """A whole file. `description` is the "model" entry of its metadata."""
    pieces: dict[str, list[NDArray[Any]]] = {name: [] for name in _TENSORS}
    for tensors in chain([{"base": base}], map(_tensors_of, trees)):
        for name, items in tensors.items():
            pieces[name].append(np.ascontiguousarray(items, dtype=_DTYPES[_TENSORS[name]]))

    version = {"format": "shapwise-forest", "format_version": "1"}
    header: dict[str, Any] = {"__metadata__": version | {"model": json.dumps(description)}}
    end = 0
    for name, arrays in pieces.items():
        start, end = end, end + sum(array.nbytes for array in arrays)
        shape = [sum(array.size for array in arrays)]
        header[name] = {"dtype": _TENSORS[name], "shape": shape, "data_offsets": [start, end]}
    return b"".join([_pack(header), *(array.data for array in chain(*pieces.values()))])


def _unpack(file: bytes | bytearray) -> tuple[dict[str, Any], memoryview]:
    (size,) = struct.unpack_from("<Q", file)
    return json.loads(file[8 : 8 + size]), memoryview(file)[8 + size :]


def tensor(file: bytes | bytearray, name: str) -> NDArray[Any]:
    """A view of one of a file's tensors."""
    header, data = _unpack(file)
    return np.frombuffer(data[slice(*header[name]["data_offsets"])], _DTYPES[_TENSORS[name]])


def with_sources(file: bytes, names: Sequence[str], origins: Sequence[int], steps: str) -> bytes:
    """The same trees, behind columns that they never test: their column j comes from origins[j].

    `steps` identifies how it does.
    """
    tensor(changed := bytearray(file), "node_column")[:] += len(names)
    header, data = _unpack(changed)
    model = json.loads(header["__metadata__"]["model"])
    derived = [
        column | {"name": f"{names[origin]} (transformed, {j})", "source": origin}
        for j, (column, origin) in enumerate(zip(model["columns"], origins, strict=True))
    ]
    model["columns"] = [{"name": name} for name in names] + derived
    header["__metadata__"]["model"] = json.dumps(model | {"steps": steps})
    return _pack(header) + data
