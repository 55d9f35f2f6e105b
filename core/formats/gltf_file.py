"""The glTF container: buffers, accessors and the tree of nodes."""

import base64
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np

from ..rotations import normalised, to_matrices
from ..support.arrays import Array
from .checks import FormatError, check_count, check_size, file_within
from .json_schema import ANY_KEY, NUMBER, load_json

_COMPONENTS = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
_WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4}
EXTENSION = "KHR_gaussian_splatting"
SPZ_EXTENSION = f"{EXTENSION}_compression_spz_2"
_PRIMITIVE = {
    "attributes": {ANY_KEY: int},
    "extensions": {EXTENSION: {"colorSpace": str, "extensions": {SPZ_EXTENSION: {"bufferView": int}}}},
}
_PLACEMENT = {name: [NUMBER] for name in ("matrix", "rotation", "scale", "translation")}
_SCHEMA = {
    "scene": int,
    "scenes": [{"nodes": [int]}],
    "nodes": [{"mesh": int, "children": [int], **_PLACEMENT}],
    "meshes": [{"primitives": [_PRIMITIVE]}],
    "accessors": [{"type": str, **dict.fromkeys(("bufferView", "byteOffset", "componentType", "count"), int)}],
    "bufferViews": [{"extensions": dict, **dict.fromkeys(("buffer", "byteOffset", "byteLength", "byteStride"), int)}],
    "buffers": [{"uri": str}],
}


class GltfFile:
    def __init__(self, path: Path) -> None:
        text = data = path.read_bytes()
        self.size, self._folder, self._buffers = len(data), path.parent, dict[str | None, memoryview]()
        self.parts: list[Path] = []  # the other files that have been read
        if data.startswith(b"glTF"):
            size, length = struct.unpack_from("<II", data, 8)
            check_size(len(data), size)
            text, self._buffers[None] = data[20 : 20 + length], memoryview(data)[28 + length :]
        self.json = load_json(text, _SCHEMA)

    def primitives(self) -> Iterator[tuple[dict[str, Any], Array]]:
        """Each primitive of the scene, with its matrix."""
        nodes, seen = self.json.get("nodes", []), set()
        roots = self.json["scenes"][self.json.get("scene", 0)].get("nodes", []) if "scenes" in self.json else []
        waiting = [(index, np.eye(4)) for index in reversed(roots)]
        while waiting:
            index, parent = waiting.pop()
            if index in seen:
                raise FormatError("its nodes do not form a tree")
            seen.add(index)
            node, matrix = nodes[index], parent @ _matrix(nodes[index])
            waiting += [(child, matrix) for child in reversed(node.get("children", []))]
            for primitive in self.json["meshes"][node["mesh"]]["primitives"] if "mesh" in node else ():
                yield primitive, matrix

    def view(self, index: int) -> memoryview:
        view = self.json["bufferViews"][index]
        if any("meshopt" in name for name in view.get("extensions", ())):
            raise FormatError("it is packed with meshopt, which is not supported")
        buffer, start = self._buffer(self.json["buffers"][view["buffer"]].get("uri")), view.get("byteOffset", 0)
        check_size(len(buffer), start + view["byteLength"])
        return buffer[start : start + view["byteLength"]]

    def accessor(self, index: int) -> Array:
        """(count, width) float32, in memory of its own."""
        accessor = self.json["accessors"][index]
        if "sparse" in accessor or "bufferView" not in accessor:
            raise FormatError("it has sparse or compressed accessors, which are not supported")
        kind = np.dtype(_COMPONENTS[accessor["componentType"]])
        count = accessor["count"]
        width = _WIDTHS[accessor["type"]]
        data, start = self.view(accessor["bufferView"]), accessor.get("byteOffset", 0)
        stride = max(self.json["bufferViews"][accessor["bufferView"]].get("byteStride", 0), width * kind.itemsize)
        check_count(count)
        check_size(len(data), start + (count - 1) * stride + width * kind.itemsize)
        values = np.ndarray((count, width), kind, data, start, (stride, kind.itemsize)).astype(np.float32)
        return np.maximum(values / np.iinfo(kind).max, -1) if accessor.get("normalized") else values

    def _buffer(self, uri: str | None) -> memoryview:
        if uri is not None and uri not in self._buffers:
            if uri.startswith("data:"):
                data = base64.b64decode(uri.partition(",")[2])
            else:
                self.parts.append(file_within(self._folder, unquote(uri)))
                data = self.parts[-1].read_bytes()
            self._buffers[uri], self.size = memoryview(data), self.size + len(data)
        return self._buffers[uri]


def _matrix(node: dict[str, Any]) -> Array:
    if "matrix" in node:
        return np.array(node["matrix"], float).reshape(4, 4).T
    matrix, quat = np.eye(4), np.roll(np.array([node.get("rotation", (0, 0, 0, 1))], float), 1)
    matrix[:3, :3], matrix[:3, 3] = to_matrices(normalised(quat))[0] * node.get("scale", 1), node.get("translation", 0)
    return matrix
