"""Each kind of mask, and a layer's masks together, as a field from 0 to 1 on a splat's points."""

from collections.abc import Callable, Iterable
from typing import Any

import bpy
import numpy as np

from ..core.support.arrays import Array
from . import attributes
from .modifiers import MIX, find_modifier, get_input
from .nodes import Socket, Tree, geometry_group

SHAPES, STORED = ("BOX", "SPHERE", "MESH"), ("SELECTION", "BRUSH")  # kinds
MASK = "mask:"  # the prefix of the attribute that keeps a stored mask
REACH = "reach:"  # and of the one that keeps a layer to its own part of a joined splat, until it is painted again


def masks_of(obj: bpy.types.Object) -> list[Any]:
    return [mask for layer in obj.splatelier.layers for mask in layer.masks]


def active_mask(layer: Any) -> Any:
    return layer.masks[min(layer.active_mask_index, len(layer.masks) - 1)] if layer and layer.masks else None


def fields_of(mask: Any) -> dict[str, Any]:
    """What a copy takes over, beside its shape, its soft edge and its stored values."""
    return {name: getattr(mask, name) for name in ("kind", "operation", "invert", "attribute")}


def mask_frame(obj: bpy.types.Object, mask: Any) -> bpy.types.Object:
    """The splat on which a mask's shape is placed: its parent, so that a duplicate that is moved keeps its paint."""
    parent = mask.shape and mask.shape.parent
    return parent if parent and any(one.key == mask.key for one in masks_of(parent)) else obj


def is_limited(obj: bpy.types.Object, layer: Any) -> bool:
    return bool(layer.masks or REACH + layer.key in obj.data.attributes)


def masks_field(tree: Tree, layer: Any, shaping: Callable[[Any], Iterable[Any]]) -> Any:
    """In order, starting from nothing if the first one adds, and else from everything.

    `shaping` gives a mask's frame, shape and softness, as sockets or as values.
    """
    result: Any = float(layer.masks[0].operation != "ADD")
    for mask in layer.masks:
        if mask.kind in SHAPES:
            field = shape_field(tree, mask.kind, shown_size(mask.shape), *shaping(mask))
        else:
            name = MASK + mask.key if mask.kind in STORED else mask.attribute
            field = tree.node("ShaderNodeClamp", tree.attribute(name, "FLOAT"))
        field = 1 - field if mask.invert != (mask.operation == "SUBTRACT") else field
        result = tree.math("MAXIMUM" if mask.operation == "ADD" else "MULTIPLY", result, field)
    return result


def shape_field(tree: Tree, shape: str, size: float, frame: Any, shaper: Any, softness: Any) -> Socket:
    """1 inside the object `shaper`, for points placed as the object `frame` is.

    A box or sphere fills the shaper's bounds or, if it has none, reaches `size`. The edge fades over `softness` scene
    units, half inside and half outside.
    """
    info, placed = (tree.node("GeometryNodeObjectInfo", obj, transform_space="ORIGINAL") for obj in (shaper, frame))
    to_shaper = tree.node("FunctionNodeMatrixMultiply", tree.node("FunctionNodeInvertMatrix", info), placed)
    local = tree.node("FunctionNodeTransformPoint", tree.node("GeometryNodeInputPosition"), to_shaper)
    scale = tree.math("ABSOLUTE", info["Scale"])
    if shape == "MESH":
        distance = _mesh_distance(tree, info["Geometry"], local, softness) * tree.math("DOT_PRODUCT", scale, 1 / 3)
    else:
        box = tree.node("GeometryNodeBoundBox", info["Geometry"])
        centre, half = (box["Max"] + box["Min"]) / 2, (box["Max"] - box["Min"]) / 2
        half = tree.switch("VECTOR", tree.math("GREATER_THAN", tree.math("LENGTH", half), 0), size, half + 1e-12)
        distance = (_box_distance if shape == "BOX" else _ball_distance)(tree, (local - centre) / half, scale * half)
    steps = distance / tree.math("MAXIMUM", softness / 2, 1e-12)
    exists = tree.math("GREATER_THAN", tree.math("LENGTH", scale), 0)
    return tree.node("ShaderNodeMapRange", steps, -1, 1, exists, 0, interpolation_type="SMOOTHSTEP")


def shown_size(obj: bpy.types.Object | None) -> float:
    return float(obj.empty_display_size) if obj else 1.0


def _box_distance(tree: Tree, place: Socket, size: Socket) -> Socket:
    x, y, z = tree.xyz((tree.math("ABSOLUTE", place) - 1) * size)
    return tree.math("MAXIMUM", x, tree.math("MAXIMUM", y, z))


def _ball_distance(tree: Tree, place: Socket, size: Socket) -> Socket:
    return (tree.math("LENGTH", place) - 1) * tree.math("LENGTH", tree.math("NORMALIZE", place + 1e-9) * size)


def _mesh_distance(tree: Tree, mesh: Socket, place: Socket, softness: Any) -> Socket:
    """A ray from inside meets the back of a face. Its odd direction keeps it off the edges of boxy meshes."""
    direction = (0.31, 0.43, 0.85)
    ray = tree.node(
        "GeometryNodeRaycast", mesh, named={"Source Position": place, "Ray Direction": direction, "Ray Length": 1e9}
    )
    is_inside = tree.math("GREATER_THAN", tree.math("DOT_PRODUCT", ray["Hit Normal"], direction), 0)
    nearest = tree.node("GeometryNodeProximity", mesh, named={"Sample Position": place})
    distance = tree.switch("FLOAT", nearest["Is Valid"], 1e9, nearest["Distance"])
    return tree.switch("FLOAT", tree.math("GREATER_THAN", softness, 0), 1, distance) * (1 - 2 * is_inside)


def mask_values(context: bpy.types.Context, obj: bpy.types.Object, layer: Any) -> Array | None:
    """A layer's masks as they stand now, on the original's points."""
    if layer is None or not layer.masks:
        return None
    mix = find_modifier(obj, MIX)

    def shaping(mask: Any) -> tuple[Any, ...]:
        return mask_frame(obj, mask), mask.shape, get_input(mix, mask.softness_input) if mix else 0.0

    return field_values(context, obj, lambda tree: masks_field(tree, layer, shaping))


def stored_values(obj: bpy.types.Object, mask: Any) -> Array:
    name = MASK + mask.key
    return attributes.get(obj.data, name) if name in obj.data.attributes else np.zeros(len(obj.data.points), np.float32)


def field_values(context: bpy.types.Context, obj: bpy.types.Object, field: Callable[[Tree], Socket]) -> Array:
    """Blender evaluates the field on a passing twin of the object, so that no mask is written twice."""
    context.view_layer.update()
    twin, group = bpy.data.objects.new("Twin", obj.data), geometry_group("Twin")
    try:
        tree = Tree(group)
        tree.finish("NodeGroupOutput", tree.store(tree.node("NodeGroupInput"), "field value", "FLOAT", field(tree)))
        twin.modifiers.new("Field", "NODES").node_group = group
        context.scene.collection.objects.link(twin)
        return attributes.get(twin.evaluated_get(context.evaluated_depsgraph_get()).data, "field value")
    finally:
        bpy.data.batch_remove([twin, group])
