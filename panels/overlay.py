"""Dots on the selected points and on the active mask's, and the brush's circle.

Blender's own marks are hidden by the splats, and a material's would not show in every shading mode.
"""

from typing import Any

import bpy
import gpu
import numpy as np
from gpu_extras.batch import batch_for_shader
from gpu_extras.presets import draw_circle_2d
from mathutils import Matrix

from ..core.support.arrays import Array, floats
from ..scene import attributes
from ..scene.brushing import brushing
from ..scene.display import NATIVE
from ..scene.editing import selection_of
from ..scene.focus import focused_splat
from ..scene.layers import active_layer
from ..scene.masks import STORED, active_mask, stored_values

_SELECTED, _MASKED = (1.0, 0.55, 0.0), (1.0, 0.1, 0.45)
_MOST_DOTS = 300_000
_LIFT = 0.02  # of their distance: the dots come so far towards the eye, out of their own splats
_ALPHA, _HIDDEN_ALPHA = 0.45, 0.08  # Edit Mode selects through the surface, so those dots show faintly
_handles: list[Any] = []
_batches: dict[Any, Any] = {}  # the last one drawn, by what it shows


def marked_values(context: bpy.types.Context) -> tuple[Any, Any, Any] | None:
    """The splat to dot; a key for what the dots show; and a function that gives each point's value."""
    is_asked = brushing.is_on or context.scene.splatelier.show_mask
    if not (is_asked or context.mode == "EDIT_POINTCLOUD") or not (obj := focused_splat(context)):
        return None
    if obj.mode == "EDIT":
        return obj, None, lambda: selection_of(obj)
    if stroke := brushing.stroke:
        return obj, brushing.dabs, lambda: stroke.values
    mask = active_mask(active_layer(obj))
    return (obj, mask.key, lambda: stored_values(obj, mask)) if mask and mask.kind in STORED else None


def _batch(shader: Any, obj: bpy.types.Object, values: Array, alpha: float) -> Any:
    if not len(rows := np.flatnonzero(values > 0.01)):
        return None
    rows, colour = rows[:: 1 + len(rows) // _MOST_DOTS], _SELECTED if obj.mode == "EDIT" else _MASKED
    colours = np.column_stack([np.full((len(rows), 3), colour), alpha * values[rows]])
    return batch_for_shader(
        shader, "POINTS", {"pos": attributes.get(obj.data, "position")[rows], "color": floats(colours)}
    )


def draw_dots() -> None:
    context = bpy.context
    if not (context.space_data.overlay.show_overlays and (marked := marked_values(context))):
        return
    (obj, shown, values), view = marked, context.region_data
    shader, passes = gpu.shader.from_builtin("POINT_FLAT_COLOR"), {"LESS_EQUAL": _ALPHA}
    if not NATIVE and context.space_data.shading.type in (
        "SOLID",
        "WIREFRAME",
    ):  # the quads are opaque, and stand out far
        passes["GREATER"] = _ALPHA
    elif obj.mode == "EDIT":
        passes["GREATER"] = _HIDDEN_ALPHA
    if (key := (obj.session_uid, shown, *passes.values())) not in _batches:
        forget_dots()
        _batches[key] = {test: _batch(shader, obj, values(), alpha) for test, alpha in passes.items()}
    lift = Matrix.Scale(1 - _LIFT, 4) if view.is_perspective else Matrix.Translation((0, 0, _LIFT * view.view_distance))
    gpu.state.blend_set("ALPHA")
    gpu.state.point_size_set(size := 3 * context.preferences.system.ui_scale)
    shader.uniform_float("size", size)
    with gpu.matrix.push_pop():
        gpu.matrix.load_matrix(lift @ view.view_matrix @ obj.matrix_world)
        for test, batch in _batches[key].items():
            gpu.state.depth_test_set(test)
            if batch:
                batch.draw(shader)
    gpu.state.depth_test_set("NONE")
    gpu.state.blend_set("NONE")


def draw_cursor() -> None:
    if brushing.cursor:
        region, brush = bpy.context.region, bpy.context.scene.splatelier.brush
        centre = brushing.cursor[0] - region.x, brushing.cursor[1] - region.y
        for radius, colour in ((brush.radius, (1, 1, 1)), (max(1, brush.radius * (1 - brush.softness)), _MASKED)):
            draw_circle_2d(centre, (*colour, 1), radius, segments=64)


@bpy.app.handlers.persistent
def forget_dots(*_: object) -> None:
    _batches.clear()


HANDLERS = dict.fromkeys(("depsgraph_update_post", "undo_post", "redo_post", "load_post"), forget_dots)


def register() -> None:
    for draw, stage in ((draw_dots, "POST_VIEW"), (draw_cursor, "POST_PIXEL")):
        _handles.append(bpy.types.SpaceView3D.draw_handler_add(draw, (), "WINDOW", stage))


def unregister() -> None:
    forget_dots()
    while _handles:
        bpy.types.SpaceView3D.draw_handler_remove(_handles.pop(), "WINDOW")
