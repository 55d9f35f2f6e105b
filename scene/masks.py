"""Each kind of mask, as a field from 0 to 1 on a splat's points."""

from collections.abc import Callable
from typing import Any

import bpy
import numpy as np

from ..core.arrays import Array
from . import attributes
from .modifiers import MIX, find_modifier, get_input
from .nodes import Socket, Tree

SHAPES = ("BOX", "SPHERE", "MESH")
SELECTED = "mask:"  # the prefix of the attribute that keeps a layer's selected points


def mask_field(tree: Tree, layer: Any, shaper: Any, softness: Any) -> Socket:
    if layer.mask in SHAPES:
        field = shape_field(tree, layer.mask, layer.mask_object, shaper, softness)
    else:
        name = SELECTED + layer.key if layer.mask == "SELECTION" else layer.mask_attribute
        field = tree.node("ShaderNodeClamp", tree.attribute(name, "FLOAT"))
    return 1 - field if layer.invert_mask else field


def shape_field(tree: Tree, shape: str, measured: bpy.types.Object | None, shaper: Any, softness: Any) -> Socket:
    """1 inside the object `shaper`. The edge fades over `softness` scene units, half inside and half outside."""
    info = tree.node("GeometryNodeObjectInfo", shaper, transform_space="ORIGINAL")
    relative = tree.node("GeometryNodeObjectInfo", shaper, transform_space="RELATIVE")
    local = tree.node(
        "FunctionNodeTransformPoint",
        tree.node("GeometryNodeInputPosition"),
        tree.node("FunctionNodeInvertMatrix", relative),
    )
    scale = tree.math("ABSOLUTE", info["Scale"])
    if shape == "MESH":
        distance = _mesh_distance(tree, info["Geometry"], local, softness) * tree.math("DOT_PRODUCT", scale, 1 / 3)
    else:
        centre, half = bounds(measured)
        distance = (_box_distance if shape == "BOX" else _ball_distance)(tree, (local - centre) / half, scale * half)
    steps = distance / tree.math("MAXIMUM", softness / 2, 1e-12)
    exists = tree.math("GREATER_THAN", tree.math("LENGTH", scale), 0)
    return tree.node("ShaderNodeMapRange", steps, -1, 1, exists, 0, interpolation_type="SMOOTHSTEP")


def bounds(obj: bpy.types.Object | None) -> tuple[tuple[float, ...], tuple[float, ...]]:
    """The centre and half sides of what an empty shows, or of another object's bounding box."""
    if obj is None or obj.type == "EMPTY":
        return (0, 0, 0), (obj.empty_display_size if obj else 1,) * 3
    low, high = np.min(obj.bound_box, axis=0), np.max(obj.bound_box, axis=0)
    return tuple((low + high) / 2), tuple(np.maximum(high - low, 1e-9) / 2)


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
    """A layer's mask as it stands now, on the original's points."""
    if layer is None or layer.mask == "NONE":
        return None
    mix = find_modifier(obj, MIX)
    softness = get_input(mix, layer.softness_input) if mix else 0.0
    return field_values(context, obj, lambda tree: mask_field(tree, layer, layer.mask_object, softness))


def field_values(context: bpy.types.Context, obj: bpy.types.Object, field: Callable[[Tree], Socket]) -> Array:
    """Blender evaluates the field on a passing twin of the object, so that no mask is written twice."""
    context.view_layer.update()
    twin, group = bpy.data.objects.new("Twin", obj.data), bpy.data.node_groups.new("Twin", "GeometryNodeTree")
    try:
        for side in ("INPUT", "OUTPUT"):
            group.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")
        tree = Tree(group)
        tree.finish("NodeGroupOutput", tree.store(tree.node("NodeGroupInput"), "field value", "FLOAT", field(tree)))
        twin.matrix_world, twin.modifiers.new("Field", "NODES").node_group = obj.matrix_world, group
        context.scene.collection.objects.link(twin)
        return attributes.get(twin.evaluated_get(context.evaluated_depsgraph_get()).data, "field value")
    finally:
        bpy.data.batch_remove([twin, group])
