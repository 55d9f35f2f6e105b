"""What each splat object was like a moment ago. By the time that we hear of a Join, Blender has deleted the others."""

from typing import Any, NamedTuple

import bpy
import numpy as np

from ..core.support.arrays import Array
from .anchors import revision
from .attributes import ANCHOR
from .file_info import file_info
from .inputs import OF_LAYER, OF_MASK, values_of
from .layers import styles_of
from .mask_shapes import Placement, placement_of
from .masks import REACH, fields_of
from .modifiers import MIX, find_modifier


class MaskSnapshot(NamedTuple):
    key: str
    fields: dict[str, Any]
    inputs: dict[str, Any]
    shape: int | None
    placement: Placement | None


class LayerSnapshot(NamedTuple):
    key: str
    name: str
    made_with: str
    inputs: dict[str, Any]
    styles: list[tuple[int, float]]
    masks: list[MaskSnapshot]
    has_reach: bool


class Snapshot(NamedTuple):
    """Other data is named by session_uid, which outlives an undo as a reference does not."""

    uid: int
    points: int
    ends: Array  # the first and the last anchor
    matrix: Array
    info: dict[str, Any]
    up_axis: str
    carrier: int | None
    children: list[int]
    layers: list[LayerSnapshot]


_taken: dict[tuple[int, str], Snapshot] = {}  # earlier revisions stay, for an undo to come back to


def take(obj: bpy.types.Object) -> None:
    anchors, mix, carrier = obj.data.attributes[ANCHOR].data, find_modifier(obj, MIX), obj.splatelier.carrier
    _taken.pop(key := (obj.session_uid, revision(obj.data)), None)
    _taken[key] = Snapshot(
        obj.session_uid,
        len(anchors),
        np.array([anchors[0].value, anchors[-1].value]),
        np.array(obj.matrix_world),
        file_info(obj),
        obj.splatelier.up_axis,
        carrier and carrier.session_uid,
        [child.session_uid for child in obj.children],
        [_of_layer(obj, layer, mix) for layer in obj.splatelier.layers if mix and layer.made_with],
    )


def _of_layer(obj: bpy.types.Object, layer: Any, mix: bpy.types.NodesModifier) -> LayerSnapshot:
    return LayerSnapshot(
        layer.key,
        layer.name,
        layer.made_with,
        values_of(mix, layer, OF_LAYER),
        [(image.session_uid, weight) for image, weight in styles_of(layer.styles)],
        [_of_mask(obj, mask, mix) for mask in layer.masks],
        REACH + layer.key in obj.data.attributes,
    )


def _of_mask(obj: bpy.types.Object, mask: Any, mix: bpy.types.NodesModifier) -> MaskSnapshot:
    shape = (mask.shape.session_uid, placement_of(obj, mask)) if mask.shape else (None, None)
    return MaskSnapshot(mask.key, fields_of(mask), values_of(mix, mask, OF_MASK), *shape)


def last_of(obj: bpy.types.Object) -> Snapshot | None:
    return _taken.get((obj.session_uid, revision(obj.data)))


def departed() -> list[Snapshot]:
    """Of objects that are in no scene any more, the latest first."""
    present = {obj.session_uid for scene in bpy.data.scenes for obj in scene.objects}
    return [snapshot for snapshot in reversed(_taken.values()) if snapshot.uid not in present]


def forget_all() -> None:
    _taken.clear()


def with_uid(collection: Any, uid: int | None) -> Any:
    return next((one for one in collection if one.session_uid == uid), None)
