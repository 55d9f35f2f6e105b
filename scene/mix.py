"""The Mix modifier blends the layers. A point shows itself where no layer has weight, and its children elsewhere."""

from typing import Any

import bpy

from .attributes import BASE, HARMONIC, ID, ROTATION, SCALE, harmonic_count, has_splats
from .carriers import COUNT, FIRST, PAINT, PARENT
from .modifiers import MIX, own_modifier
from .nodes import Socket, Tree


def build_mix(obj: bpy.types.Object) -> None:
    tree = Tree(own_modifier(obj, MIX).node_group)
    inputs = tree.node("NodeGroupInput")
    original, carrier_object = inputs["Geometry"], obj.splatelier.carrier
    layers = [layer for layer in obj.splatelier.layers if layer.is_painted]
    if not layers:
        tree.finish("NodeGroupOutput", original)
        return
    carrier = tree.node("GeometryNodeObjectInfo", carrier_object)["Geometry"]
    first = tree.attribute(FIRST, "INT")
    parent = tree.sample(carrier, "INT", tree.attribute(PARENT, "INT"), first)
    known = tree.node("FunctionNodeCompare", parent, tree.attribute(ID, "INT"), data_type="INT", operation="EQUAL")
    strengths = [tree.node("ShaderNodeClamp", inputs[one.strength_input] * inputs[one.visible_input]) for one in layers]
    splats, weights = original, []
    for strength in strengths:
        splats, weight = tree.capture(splats, "FLOAT", strength * known)
        weights.append(weight)
    splats = _fade_harmonics(tree, splats, layers, weights, harmonic_count(obj.data))
    row = first
    if has_splats(carrier_object.data):
        splats, row = _children(tree, splats, carrier, tree.math("GREATER_THAN", sum(weights), 0))
    base = colour = tree.attribute(BASE, "FLOAT_COLOR")
    for layer, weight in zip(layers, weights, strict=True):
        colour = tree.mix(
            weight, colour, tree.sample(carrier, "FLOAT_VECTOR", tree.attribute(PAINT + layer.key, "FLOAT_VECTOR"), row)
        )
    painted = tree.store(splats, BASE, "FLOAT_COLOR", tree.colour(colour, tree.alpha(base)))
    tree.finish(
        "NodeGroupOutput", tree.switch("GEOMETRY", tree.math("GREATER_THAN", sum(strengths), 0), original, painted)
    )


def _fade_harmonics(tree: Tree, splats: Socket, layers: list[Any], weights: list[Socket], count: int) -> Socket:
    """The harmonics belong to the old colours, so they fade as those do."""
    kept: Any = 1.0
    for weight in weights:
        kept = tree.mix(weight, kept, 0.0)
    splats, kept = tree.capture(splats, "FLOAT", kept)
    for name in (f"{HARMONIC}{index}" for index in range(count)):
        splats = tree.store(splats, name, "FLOAT_VECTOR", tree.attribute(name, "FLOAT_VECTOR") * kept)
    return splats


def _children(tree: Tree, splats: Socket, carrier: Socket, painted: Socket) -> tuple[Socket, Socket]:
    """The splats with each painted one replaced by its children, and each point's row in the carrier."""
    amount = tree.switch("INT", painted, 1, tree.attribute(COUNT, "INT"))
    splats = tree.node("GeometryNodeDuplicateElements", splats, named={"Amount": amount})
    row = tree.whole("ADD", tree.attribute(FIRST, "INT"), splats["Duplicate Index"])
    offset = tree.sample(carrier, "FLOAT_VECTOR", tree.node("GeometryNodeInputPosition"), row)
    splats = tree.node("GeometryNodeSetPosition", splats, painted, named={"Offset": offset})
    for name, kind in ((SCALE, "FLOAT_VECTOR"), (ROTATION, "QUATERNION"), (BASE, "FLOAT_COLOR")):
        splats = tree.store(splats, name, kind, tree.sample(carrier, kind, tree.attribute(name, kind), row), painted)
    return splats, row
