"""After Blender's Join: the splats that were joined in keep their paint, as further layers."""

from typing import NamedTuple

import bpy
import numpy as np
from mathutils import Matrix

from ..core.axes import upright
from ..core.support.arrays import Array, lengths
from . import attributes, snapshots
from .anchors import anchored_count
from .carriers import CarrierPart, gather_carrier
from .file_info import file_info, origin_of, set_file_info
from .inputs import set_values
from .layers import add_layer, add_mask, set_styles
from .mask_shapes import place_shape
from .masks import MASK, REACH, STORED
from .modifiers import MIX, own_modifier
from .snapshots import LayerSnapshot, Snapshot, with_uid


class JoinedPart(NamedTuple):
    rows: Array
    was: Snapshot
    matrix: Array  # from its old coordinates to the joined object's


def joined_parts(obj: bpy.types.Object, anchors: Array, current: Array) -> list[JoinedPart]:
    """Join puts each object's points in one run, in an order that it does not tell."""
    start, parts, to_own = anchored_count(obj.data), [], np.linalg.pinv(np.array(obj.matrix_world))
    candidates = snapshots.departed() if start < len(anchors) else []

    def is_at_start(was: Snapshot) -> bool:
        return start + was.points <= len(anchors) and np.array_equal(anchors[[start, start + was.points - 1]], was.ends)

    def is_misplaced(was: Snapshot) -> bool:
        """Duplicates have the same anchors, and only their places tell them apart."""
        expected = (to_own @ was.matrix)[:3] @ [*anchors[start, :3], 1]
        return bool(lengths(expected - current[start, :3]) > 1e-4 * (1 + lengths(expected)))

    while was := min(filter(is_at_start, candidates), key=is_misplaced, default=None):
        parts.append(JoinedPart(np.arange(start, start := start + was.points), was, to_own @ was.matrix))
        candidates = [one for one in candidates if one.uid != was.uid]
    return parts


def merge(obj: bpy.types.Object, parts: list[JoinedPart]) -> None:
    """Every layer stays on the points that it was painted on."""
    own = np.arange(anchored_count(obj.data))
    keys = [layer.key for layer in obj.splatelier.layers if layer.made_with]
    active, carrier = obj.splatelier.active_layer_index, obj.splatelier.carrier
    carriers = [CarrierPart(own, carrier and carrier.data, {key: key for key in keys})]
    limited = [one.key for one in before.layers if one.has_reach] if (before := snapshots.last_of(obj)) else keys
    for part in parts:
        carrier = with_uid(bpy.data.objects, part.was.carrier)
        layers = {one.key: _add_layer(obj, part, one) for one in part.was.layers if carrier}
        carriers.append(CarrierPart(part.rows, carrier and carrier.data, layers))
        for child in filter(None, (with_uid(bpy.data.objects, uid) for uid in part.was.children)):
            _adopt_child(obj, child, part)
        _merge_file_info(obj, part.was)
    for key in keys:
        _copy_within(obj, REACH + key, REACH + key, own, key in limited)
    if any(part.layers for part in carriers):
        gather_carrier(obj, carriers)
    if keys:
        obj.splatelier.active_layer_index = active


def remove_leftovers(parts: list[JoinedPart]) -> None:
    """A splat with a mask is a user of itself, so Blender's Join only takes it out of the scene."""
    for obj in filter(None, (with_uid(bpy.data.objects, part.was.uid) for part in parts)):
        if not obj.users_collection and not obj.library:
            bpy.data.objects.remove(obj)


def _add_layer(obj: bpy.types.Object, part: JoinedPart, was: LayerSnapshot) -> str:
    layer = add_layer(obj, was.name)
    images = [(with_uid(bpy.data.images, uid), weight) for uid, weight in was.styles]
    set_styles(layer.styles, images)
    set_values(own_modifier(obj, MIX), layer, was.inputs)
    layer.made_with = was.made_with
    _copy_within(obj, REACH + was.key, REACH + layer.key, part.rows, was.has_reach)
    for old in was.masks:
        set_values(own_modifier(obj, MIX), mask := add_mask(obj, layer, **old.fields), old.inputs)
        if mask.kind in STORED and MASK + old.key in obj.data.attributes:
            _copy_within(obj, MASK + old.key, MASK + mask.key, part.rows, True)
        if old.placement and (shape := with_uid(bpy.data.objects, old.shape)):
            if shape.session_uid in part.was.children:
                _adopt_child(obj, shape, part)
            mask.shape = shape
            place_shape(obj, mask, old.placement.moved(part.matrix))
    return str(layer.key)


def _copy_within(obj: bpy.types.Object, source: str, target: str, rows: Array, had_source: bool) -> None:
    """An attribute that is 0 outside `rows`. Inside, it is `source` if those points had that, and else 1."""
    values = np.zeros(len(obj.data.points))
    values[rows] = attributes.get(obj.data, source)[rows] if had_source and source in obj.data.attributes else 1
    attributes.put(obj.data, target, "FLOAT", values)


def _adopt_child(obj: bpy.types.Object, child: bpy.types.Object, part: JoinedPart) -> None:
    if (child.parent is None or child.parent.session_uid == part.was.uid) and child not in (obj, obj.parent):
        inverse = Matrix(part.matrix) @ child.matrix_parent_inverse
        child.parent, child.matrix_parent_inverse = obj, inverse


def _merge_file_info(obj: bpy.types.Object, was: Snapshot) -> None:
    """A renderer's record suits only the points that it was trained with, so the whole is drawn sorted."""
    own, info = file_info(obj), was.info
    meta = {name: value for name, value in own.get("meta", {}).items() if name != "renderer"}
    extras, sources = (
        info.get("extras", {}) | own.get("extras", {}),
        [*own.get("sources", []), *info.get("sources", [])],
    )
    set_file_info(obj, meta=meta, extras=extras, sources=list(dict.fromkeys(sources)))
    if not origin_of(obj).any() and "origin" in info:
        set_file_info(obj, origin=(upright(obj.splatelier.up_axis).T @ upright(was.up_axis) @ info["origin"]).tolist())
