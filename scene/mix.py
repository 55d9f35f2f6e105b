"""The Mix modifier blends the layers. A point shows itself where no layer has weight, and its children elsewhere."""

import json
from typing import Any

import bpy

from ..core.carrier import FULL_WEIGHT
from .attributes import ANCHOR, BASE, HARMONIC, ID, ROTATION, SCALE, harmonic_count, has_splats
from .carriers import COUNT, FIRST, PAINT, PARENT
from .masks import REACH, is_limited, mask_field, shown_size
from .modifiers import MIX, own_modifier
from .nodes import Socket, Tree

_PLAN = "splatelier_plan"


def build_mix(obj: bpy.types.Object) -> None:
    group, carrier_object = own_modifier(obj, MIX).node_group, obj.splatelier.carrier
    layers = [layer for layer in obj.splatelier.layers if layer.made_with] if carrier_object else []
    # Rebuilding the tree would be a large part of a restyle, so it is done only when its plan has changed.
    masks = [(one.mask, one.mask_attribute, one.invert_mask, shown_size(one.mask_object)) for one in layers]
    paints = [(one.key, one.strength_input, _sheen(one), REACH + one.key in obj.data.attributes) for one in layers]
    plan = repr((masks, paints, carrier_object and carrier_object.session_uid, harmonic_count(obj.data)))
    if group.get(_PLAN) != plan:
        _fill(Tree(group), obj, layers)
        group[_PLAN] = plan


def _sheen(layer: Any) -> float:
    return float(json.loads(layer.made_with)["sheen"])


def _fill(tree: Tree, obj: bpy.types.Object, layers: list[Any]) -> None:
    inputs, carrier_object = tree.node("NodeGroupInput"), obj.splatelier.carrier
    original = inputs["Geometry"]
    if not layers:
        return tree.finish("NodeGroupOutput", original)
    carrier = tree.node("GeometryNodeObjectInfo", carrier_object)["Geometry"]
    strengths = [tree.node("ShaderNodeClamp", inputs[one.strength_input] * inputs[one.visible_input]) for one in layers]
    splats, weights, limited = (
        tree.remove(original, f"{ANCHOR}*"),
        list(strengths),
        [is_limited(obj, one) for one in layers],
    )
    for index, layer in enumerate(layers):
        if layer.mask != "NONE":
            shape = (inputs[key] for key in (layer.mask_frame_input, layer.mask_object_input, layer.softness_input))
            weights[index] *= mask_field(tree, layer, *shape)
        if REACH + layer.key in obj.data.attributes:
            weights[index] *= tree.attribute(REACH + layer.key, "FLOAT")
        if limited[index]:
            splats, weights[index] = tree.capture(splats, "FLOAT", weights[index])
    splats, known = tree.capture(splats, "BOOLEAN", _has_paint(tree, carrier))
    if count := harmonic_count(obj.data):
        splats = _faded_harmonics(tree, splats, count, known, list(map(_sheen, layers)), limited, weights, strengths)
    row, base = tree.attribute(FIRST, "INT"), tree.attribute(BASE, "FLOAT_COLOR")
    if has_splats(carrier_object.data):
        splats, row, base = _coated(tree, splats, carrier, known * _stacked(tree, 0.0, weights, [1.0] * len(layers)))
    paints = [
        tree.sample(carrier, "FLOAT_VECTOR", tree.attribute(PAINT + one.key, "FLOAT_VECTOR"), row) for one in layers
    ]
    colour = base
    for is_partial, weight, paint in zip(limited, weights, paints, strict=True):
        colour = tree.mix(weight, colour, paint)
        if not is_partial:  # a switch on one value spares Blender all the layers under an opaque one
            colour = tree.switch("VECTOR", tree.math("GREATER_THAN", weight, FULL_WEIGHT), colour, paint)
    colour = tree.colour(colour, tree.alpha(base))
    # Without its ranges, paint that is applied with Blender's own button is not laid on a second time.
    painted = tree.remove(tree.store(splats, BASE, "FLOAT_COLOR", colour, known), "carrier:*")
    return tree.finish(
        "NodeGroupOutput", tree.switch("GEOMETRY", tree.math("GREATER_THAN", sum(strengths), 0), original, painted)
    )


def _has_paint(tree: Tree, carrier: Socket) -> Socket:
    """False for a point that was joined in from elsewhere."""
    parent = tree.sample(carrier, "INT", tree.attribute(PARENT, "INT"), tree.attribute(FIRST, "INT"))
    same = tree.node("FunctionNodeCompare", parent, tree.attribute(ID, "INT"), data_type="INT", operation="EQUAL")
    return tree.node("FunctionNodeBooleanMath", same, tree.attribute(COUNT, "INT"), operation="AND")


def _stacked(tree: Tree, bottom: Any, weights: list[Socket], values: list[Any]) -> Socket:
    for weight, value in zip(weights, values, strict=True):
        bottom = tree.mix(weight, bottom, value)
    return bottom


def _faded_harmonics(
    tree: Tree,
    splats: Socket,
    count: int,
    known: Socket,
    sheens: list[float],
    limited: list[bool],
    weights: list[Socket],
    strengths: list[Socket],
) -> Socket:
    """The harmonics belong to the old colours, so they fade as those do, down to each layer's sheen."""
    faded, kept = tree.capture(splats, "FLOAT", tree.mix(known, 1.0, _stacked(tree, 1.0, weights, sheens)))
    for name in (f"{HARMONIC}{index}" for index in range(count)):
        faded = tree.store(faded, name, "FLOAT_VECTOR", tree.attribute(name, "FLOAT_VECTOR") * kept)
    # Where none can be left anywhere, dropping them is far cheaper than multiplying them by zero.
    most: Any = 1.0
    for is_partial, strength, sheen in zip(limited, strengths, sheens, strict=True):
        covered = tree.mix(strength, most, sheen)
        most = tree.math("MAXIMUM", most, covered) if is_partial else covered
    most += tree.node("GeometryNodeAttributeStatistic", splats, named={"Attribute": 1 - known})["Sum"]
    return tree.switch("GEOMETRY", tree.math("GREATER_THAN", most, 0), tree.remove(splats, f"{HARMONIC}*"), faded)


def _coated(tree: Tree, splats: Socket, carrier: Socket, cover: Socket) -> tuple[Socket, Socket, Socket]:
    """The splats with their discs; each point's row in the carrier; and its unpainted colour and its opacity.

    The discs fade in over the first half of `cover`, and only then do the wide splats fade out, so no holes open.
    """
    first, base = tree.attribute(FIRST, "INT"), tree.attribute(BASE, "FLOAT_COLOR")
    stays = tree.alpha(tree.sample(carrier, "FLOAT_COLOR", base, first))
    gone = tree.math("GREATER_THAN", cover, FULL_WEIGHT) * tree.math("LESS_THAN", stays, 1e-9)
    splats, gone = tree.capture(splats, "BOOLEAN", gone)
    amount = tree.switch(
        "INT", tree.math("GREATER_THAN", cover, 0), 1, tree.whole("SUBTRACT", tree.attribute(COUNT, "INT"), gone)
    )
    splats = tree.node("GeometryNodeDuplicateElements", splats, named={"Amount": amount})
    is_disc = tree.whole("ADD", splats["Duplicate Index"], gone)
    row = tree.whole("ADD", first, is_disc)
    offset = tree.sample(carrier, "FLOAT_VECTOR", tree.node("GeometryNodeInputPosition"), row)
    splats = tree.node("GeometryNodeSetPosition", splats, is_disc, named={"Offset": offset})
    for name, kind in ((SCALE, "FLOAT_VECTOR"), (ROTATION, "QUATERNION")):
        splats = tree.store(splats, name, kind, tree.sample(carrier, kind, tree.attribute(name, kind), row), is_disc)
    own = tree.sample(carrier, "FLOAT_COLOR", base, row)
    as_parent = tree.alpha(base) * tree.mix(2 * cover - 1, 1.0, tree.alpha(own))
    opacity = tree.switch("FLOAT", is_disc, as_parent, tree.mix(2 * cover, 0.0, tree.alpha(own)))
    return splats, row, tree.colour(tree.switch("VECTOR", is_disc, base, own), opacity)
