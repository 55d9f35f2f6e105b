"""The Mix modifier blends the layers. A point shows itself where no layer has weight, and its children elsewhere."""

import json
from typing import Any, NamedTuple

import bpy

from ..core.carrier import FULL_WEIGHT
from .attributes import ANCHOR, BASE, HARMONIC, ID, ROTATION, SCALE, harmonic_count, has_splats
from .carriers import COUNT, FIRST, PAINT, PARENT, SHAPE, is_refined
from .grading import graded
from .masks import REACH, fields_of, is_limited, masks_field, shown_size
from .modifiers import MIX, own_modifier
from .nodes import Socket, Tree

_PLAN = "splatelier_plan"


class _Stack(NamedTuple):
    """The painted layers, from the bottom up."""

    tree: Tree
    carrier: Socket
    keys: list[str]
    weights: list[Socket]
    limited: list[bool]  # whether each one's weight differs between points
    refined: list[bool]

    def sample(self, kind: str, name: str, row: Socket) -> Socket:
        return self.tree.sample(self.carrier, kind, self.tree.attribute(name, kind), row)

    def blend(self, kind: str, bottom: Any, values: list[Any]) -> Any:
        tree, switched = self.tree, {"FLOAT_VECTOR": "VECTOR", "QUATERNION": "ROTATION"}.get(kind, kind)
        for is_partial, weight, value in zip(self.limited, self.weights, values, strict=True):
            bottom = tree.node("ShaderNodeMix", weight, bottom, value, data_type=switched)
            if not is_partial:  # a switch on one value spares Blender all the layers under an opaque one
                bottom = tree.switch(switched, tree.math("GREATER_THAN", weight, FULL_WEIGHT), bottom, value)
        return bottom

    def shape(self, name: str, unrefined: Any, row: Socket) -> Any:
        """One array of the shapes. A layer that is not refined takes it back to the carrier's own."""
        if not any(self.refined):
            return unrefined
        prefix, kind = SHAPE[name]
        pairs = zip(self.keys, self.refined, strict=True)
        return self.blend(
            kind, unrefined, [self.sample(kind, prefix + key, row) if own else unrefined for key, own in pairs]
        )


def build_mix(obj: bpy.types.Object) -> None:
    group, carrier_object = own_modifier(obj, MIX).node_group, obj.splatelier.carrier
    layers = [layer for layer in obj.splatelier.layers if layer.made_with] if carrier_object else []
    # Rebuilding the tree would be a large part of a restyle, so it is done only when its plan has changed.
    masks = [
        [(one.key, one.shape_input, fields_of(one), shown_size(one.shape)) for one in layer.masks] for layer in layers
    ]
    paints = [(one.key, one.strength_input, _sheen(one), REACH + one.key in obj.data.attributes) for one in layers]
    plan = repr(
        (masks, paints, _refined(obj, layers), carrier_object and carrier_object.session_uid, harmonic_count(obj.data))
    )
    if group.get(_PLAN) != plan:
        _fill(Tree(group), obj, layers)
        group[_PLAN] = plan


def _refined(obj: bpy.types.Object, layers: list[Any]) -> list[bool]:
    return [is_refined(obj, layer) for layer in layers]


def _sheen(layer: Any) -> float:
    return float(json.loads(layer.made_with)["sheen"])


def _fill(tree: Tree, obj: bpy.types.Object, layers: list[Any]) -> None:
    inputs, carrier_object = tree.node("NodeGroupInput"), obj.splatelier.carrier
    original = inputs["Geometry"]
    if not layers:
        return tree.finish("NodeGroupOutput", original)
    carrier, has_coat = tree.node("GeometryNodeObjectInfo", carrier_object)["Geometry"], has_splats(carrier_object.data)
    strengths = [tree.node("ShaderNodeClamp", inputs[one.strength_input] * inputs[one.visible_input]) for one in layers]
    splats, weights, limited = (
        tree.remove(original, f"{ANCHOR}*"),
        list(strengths),
        [is_limited(obj, one) for one in layers],
    )
    for index, layer in enumerate(layers):
        if layer.masks:
            weights[index] *= masks_field(
                tree,
                layer,
                lambda mask: (inputs[key] for key in (mask.frame_input, mask.shape_input, mask.softness_input)),
            )
        if REACH + layer.key in obj.data.attributes:
            weights[index] *= tree.attribute(REACH + layer.key, "FLOAT")
        if limited[index]:
            splats, weights[index] = tree.capture(splats, "FLOAT", weights[index])
    splats, known = tree.capture(splats, "BOOLEAN", _has_paint(tree, carrier))
    if count := harmonic_count(obj.data):
        splats = _faded_harmonics(tree, splats, count, known, list(map(_sheen, layers)), limited, weights, strengths)
    stack = _Stack(tree, carrier, [layer.key for layer in layers], weights, limited, _refined(obj, layers))
    splats, row, base = _shaped(stack, splats, known * _stacked(tree, 0.0, weights, [1.0] * len(layers)), has_coat)
    paints = [graded(tree, inputs, one, stack.sample("FLOAT_VECTOR", PAINT + one.key, row), base) for one in layers]
    colour = tree.colour(stack.blend("FLOAT_VECTOR", base, paints), tree.alpha(base))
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


def _shaped(stack: _Stack, splats: Socket, cover: Socket, has_coat: bool) -> tuple[Socket, Socket, Socket]:
    """The splats with their discs and shapes; each point's row in the carrier; and its unpainted colour and opacity.

    The discs fade in over the first half of `cover`, and only then do the wide splats fade out, so no holes open.
    """
    tree = stack.tree
    row, base, is_disc = tree.attribute(FIRST, "INT"), tree.attribute(BASE, "FLOAT_COLOR"), False
    if not (has_coat or any(stack.refined)):
        return splats, row, base
    if has_coat:
        splats, is_disc = _with_discs(stack, splats, cover)
        row = tree.whole("ADD", row, is_disc)
    changed = cover if any(stack.refined) else is_disc
    offset = stack.shape("means", stack.sample("FLOAT_VECTOR", "position", row), row)
    splats = tree.node("GeometryNodeSetPosition", splats, changed, named={"Offset": offset})
    for name, attribute, switched in (("scales", SCALE, "VECTOR"), ("quats", ROTATION, "ROTATION")):
        kind = SHAPE[name][1]
        unrefined = tree.switch(switched, is_disc, tree.attribute(attribute, kind), stack.sample(kind, attribute, row))
        splats = tree.store(splats, attribute, kind, stack.shape(name, unrefined, row), changed)
    own = stack.sample("FLOAT_COLOR", BASE, row)
    full = stack.shape("opacities", tree.alpha(own) if has_coat else 1.0, row)
    as_parent = tree.math("MINIMUM", tree.alpha(base) * tree.mix(2 * cover - 1, 1.0, full), 1)
    opacity = tree.switch("FLOAT", is_disc, as_parent, tree.mix(2 * cover, 0.0, full))
    return splats, row, tree.colour(tree.switch("VECTOR", is_disc, base, own), opacity)


def _with_discs(stack: _Stack, splats: Socket, cover: Socket) -> tuple[Socket, Any]:
    """The splats, each followed by its discs where there is paint; and each point's row less its parent's first."""
    tree = stack.tree
    stays = tree.alpha(stack.sample("FLOAT_COLOR", BASE, tree.attribute(FIRST, "INT")))
    gone = tree.math("GREATER_THAN", cover, FULL_WEIGHT) * tree.math("LESS_THAN", stays, 1e-9)
    splats, gone = tree.capture(splats, "BOOLEAN", gone)
    amount = tree.switch(
        "INT", tree.math("GREATER_THAN", cover, 0), 1, tree.whole("SUBTRACT", tree.attribute(COUNT, "INT"), gone)
    )
    splats = tree.node("GeometryNodeDuplicateElements", splats, named={"Amount": amount})
    return splats, tree.whole("ADD", splats["Duplicate Index"], gone)
