"""Write node trees as expressions: `a * b + c` adds the nodes and the links."""

from collections import defaultdict
from typing import Any

import bpy

_VECTORS = ("VECTOR", "RGBA")


class Socket:
    """A node's output. Index it by name for the node's other outputs."""

    __array_ufunc__ = None  # so that numpy scalars leave arithmetic to us

    def __init__(self, tree: "Tree", output: bpy.types.NodeSocket) -> None:
        self.tree, self.output = tree, output

    def __getitem__(self, name: str) -> "Socket":
        return Socket(self.tree, _named(self.output.node.outputs, name))

    def __add__(self, other: Any) -> "Socket":
        return self.tree.math("ADD", self, other)

    def __sub__(self, other: Any) -> "Socket":
        return self.tree.math("SUBTRACT", self, other)

    def __rsub__(self, other: Any) -> "Socket":
        return self.tree.math("SUBTRACT", other, self)

    def __mul__(self, other: Any) -> "Socket":
        return self.tree.math("MULTIPLY", self, other)

    def __truediv__(self, other: Any) -> "Socket":
        return self.tree.math("DIVIDE", self, other)

    __radd__, __rmul__ = __add__, __mul__


def _named(sockets: Any, key: str | int) -> bpy.types.NodeSocket:
    """Nodes keep hidden sockets of the same name for their other data types."""
    enabled = [socket for socket in sockets if socket.enabled]
    return enabled[key] if isinstance(key, int) else next(s for s in enabled if key in (s.name, s.identifier))


def _is_vector(value: Any) -> bool:
    return isinstance(value, tuple) or (isinstance(value, Socket) and value.output.type in _VECTORS)


class Tree:
    """Fills a geometry or shader tree from nothing. Its interface, and so the user's values and keyframes, stay."""

    def __init__(self, tree: bpy.types.NodeTree) -> None:
        self.tree = tree
        tree.nodes.clear()

    def node(self, kind: str, *values: Any, named: dict[str, Any] | None = None, **properties: Any) -> Any:
        """Add a node, feed its inputs in order and by name, and return its first output."""
        node = self.tree.nodes.new(kind)
        for name, value in properties.items():
            setattr(node, name, value)
        inputs: list[tuple[int | str, Any]] = [*enumerate(values), *(named or {}).items()]
        for key, value in inputs:
            self.feed(_named(node.inputs, key), value)
        return Socket(self, _named(node.outputs, 0)) if node.outputs else None

    def feed(self, socket: bpy.types.NodeSocket, value: Any) -> None:
        if isinstance(value, Socket):
            self.tree.links.new(value.output, socket)
        elif value is not None:
            spread = socket.type == "VECTOR" and not isinstance(value, tuple)
            socket.default_value = (value,) * 3 if spread else value

    def math(self, operation: str, *values: Any) -> Socket:
        return self.node(
            "ShaderNodeVectorMath" if any(map(_is_vector, values)) else "ShaderNodeMath", *values, operation=operation
        )

    def whole(self, operation: str, *values: Any) -> Socket:
        """Integer arithmetic: floats cannot count beyond 16 million."""
        return self.node("FunctionNodeIntegerMath", *values, operation=operation)

    def mix(self, share: Any, first: Any, second: Any) -> Socket:
        kind = "VECTOR" if _is_vector(first) or _is_vector(second) else "FLOAT"
        return self.node("ShaderNodeMix", share, first, second, data_type=kind)

    def switch(self, kind: str, condition: Any, if_false: Any, if_true: Any) -> Socket:
        return self.node("GeometryNodeSwitch", condition, if_false, if_true, input_type=kind)

    def xyz(self, vector: Socket) -> tuple[Socket, Socket, Socket]:
        parts = self.node("ShaderNodeSeparateXYZ", vector)
        return parts["X"], parts["Y"], parts["Z"]

    def alpha(self, colour: Socket) -> Socket:
        return self.node("FunctionNodeSeparateColor", colour)["Alpha"]

    def colour(self, vector: Socket, alpha: Any) -> Socket:
        return self.node("FunctionNodeCombineColor", *self.xyz(vector), alpha)

    def attribute(self, name: Any, kind: str) -> Socket:
        return self.node("GeometryNodeInputNamedAttribute", name, data_type=kind)

    def store(self, geometry: Socket, name: str, kind: str, value: Any, where: Any = None) -> Socket:
        inputs = {"Name": name, "Value": value, "Selection": where}
        return self.node("GeometryNodeStoreNamedAttribute", geometry, named=inputs, data_type=kind)

    def remove(self, geometry: Socket, pattern: str) -> Socket:
        """Drop the attributes whose names match a pattern with one `*`."""
        if bpy.app.version < (5, 0):
            return self.node("GeometryNodeRemoveAttribute", geometry, pattern, pattern_mode="WILDCARD")
        return self.node("GeometryNodeRemoveAttribute", geometry, named={"Pattern Mode": "Wildcard", "Name": pattern})

    def capture(self, geometry: Socket, kind: str, value: Socket) -> tuple[Socket, Socket]:
        """The geometry, and `value` as it is there."""
        captured = self.node("GeometryNodeCaptureAttribute", geometry)
        captured.output.node.capture_items.new(kind, "Captured")
        self.feed(captured.output.node.inputs["Captured"], value)
        return captured, captured["Captured"]

    def sample(self, geometry: Socket, kind: str, value: Socket, index: Any) -> Socket:
        return self.node("GeometryNodeSampleIndex", geometry, value, index, data_type=kind)

    def finish(self, kind: str, result: Socket) -> None:
        """Add the output node, and lay the tree out in columns for whoever opens it."""
        self.node(kind, result)
        targets = defaultdict(list)
        for link in self.tree.links:
            targets[link.from_node.name].append(link.to_node.name)
        columns: dict[str, int] = {}
        rows: dict[int, int] = defaultdict(int)
        for node in reversed(list(self.tree.nodes)):  # a node is always made after those that feed it
            column = columns[node.name] = 1 + max((columns.get(name, 0) for name in targets[node.name]), default=0)
            node.location, node.select = (-220 * column, -220 * rows[column]), False
            rows[column] += 1


def geometry_group(name: str) -> bpy.types.GeometryNodeTree:
    """An empty one that takes and gives geometry."""
    group = bpy.data.node_groups.new(name, "GeometryNodeTree")
    for side in ("INPUT", "OUTPUT"):
        group.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")
    return group
