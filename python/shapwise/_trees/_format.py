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


def _tensors_of(tree: Tree) -> dict[tuple[str, str], ArrayLike]:
    """By name and type. Widest items first, so that every tensor is aligned."""
    set_nodes = sorted(tree.sets)
    flags = (tree.missing_left != 0).astype(np.uint8) * np.uint8(_MISSING_LEFT)
    flags[set_nodes] |= _SET
    return {
        ("node_threshold", "F64"): tree.threshold,
        ("node_cover", "F64"): tree.cover,
        ("leaf_values", "F64"): tree.values.ravel(),
        ("set_members", "F64"): np.concatenate([[], *(tree.sets[node] for node in set_nodes)]),
        ("tree_nodes", "I32"): [len(tree.left)],
        ("tree_score", "I32"): [tree.score],
        ("tree_width", "I32"): [tree.values.shape[1]],
        ("node_left", "I32"): tree.left,
        ("node_right", "I32"): tree.right,
        ("node_column", "I32"): tree.column,
        ("set_sizes", "I32"): [len(tree.sets[node]) for node in set_nodes],
        ("node_flags", "U8"): flags,
    }


def _pack(header: dict[str, Any]) -> bytes:
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    return struct.pack("<Q", len(text)) + text


def write(description: dict[str, Any], base: ArrayLike, trees: Iterable[Tree]) -> bytes:
    """A whole file. `description` is the "model" entry of its metadata."""
    pieces: dict[tuple[str, str], list[NDArray[Any]]] = {("missing_marker", "F64"): []}
    for tensors in chain([{("base", "F64"): base}], map(_tensors_of, trees)):
        for key, items in tensors.items():
            pieces.setdefault(key, []).append(np.ascontiguousarray(items, _DTYPES[key[1]]))

    version = {"format": "shapwise-forest", "format_version": "1"}
    header: dict[str, Any] = {"__metadata__": version | {"model": json.dumps(description)}}
    end = 0
    for (name, dtype), arrays in pieces.items():
        start, end = end, end + sum(array.nbytes for array in arrays)
        shape = [sum(array.size for array in arrays)]
        header[name] = {"dtype": dtype, "shape": shape, "data_offsets": [start, end]}
    return b"".join([_pack(header), *(array.data for array in chain(*pieces.values()))])


def _unpack(file: bytes | bytearray) -> tuple[dict[str, Any], memoryview]:
    (size,) = struct.unpack_from("<Q", file)
    return json.loads(file[8 : 8 + size]), memoryview(file)[8 + size :]


def tensor(file: bytes | bytearray, name: str) -> NDArray[Any]:
    """A view of one of a file's tensors."""
    header, data = _unpack(file)
    return np.frombuffer(data[slice(*header[name]["data_offsets"])], _DTYPES[header[name]["dtype"]])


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
