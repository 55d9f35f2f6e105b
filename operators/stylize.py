"""The main job, and a look at its stages."""

from collections.abc import Hashable
from typing import Any

import bpy
from bpy.props import BoolProperty, EnumProperty

from ..core.errors import SplatelierError
from ..core.jobs.engine.tasks import painting
from ..core.stylize.settings import StylizeSettings
from ..core.stylize.style_picture import read_style
from ..scene.carriers import coat_views, is_refined
from ..scene.choice import chosen_styles, follow_active_object
from ..scene.editing import subject_width
from ..scene.engine_access import engine, engine_python
from ..scene.layers import active_layer, find_layer
from ..scene.library import add_to_library
from ..scene.live import drop_request
from ..scene.meshes import is_mesh
from ..scene.objects import SplatReference, add_splat, splats_to_paint
from ..scene.reactions import show_layer_settings
from ..scene.settings import path_property, properties_of, settings_from
from ..scene.styles import note_source, style_image
from ..scene.views import seen_from_property, to_world
from .base import Job, OnSplat, Steps, path_of
from .meshes import OnSurface, paint_mesh
from .painting import Pictures, chosen_views, paint_layer, read_pictures, source_of_views


class NeedsEngine:
    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        if engine_python() is None:
            bpy.ops.splatelier.offer_engine("INVOKE_DEFAULT")
            return {"CANCELLED"}
        return set(super().invoke(context, event))  # type: ignore[misc]


class Stylize(OnSurface, NeedsEngine, Job):
    """Paint the splat's active layer, or the mesh, in the chosen style"""

    bl_idname, bl_label = "splatelier.stylize", "Stylize"
    __annotations__ = {
        "style": path_property("A picture file, or an image's name"),
        "new_layer": BoolProperty(name="New Layer", options={"SKIP_SAVE"}),
        **properties_of(StylizeSettings, without=("refine", "effort", "max_splats"), options={"SKIP_SAVE"}),
        "seen_from": seen_from_property(options={"SKIP_SAVE"}),
        **OnSurface.OF_MESHES,
    }

    def subject(self) -> Hashable:
        obj = bpy.context.active_object
        return None if self.new_layer else layer_subject(obj, active_layer(obj))

    def work(self) -> Steps:
        follow_active_object(bpy.context)
        obj, is_file = bpy.context.active_object, self.style and self.style not in bpy.data.images
        settings, pictures = settings_from(StylizeSettings, obj.splatelier.settings, self), self._styles()
        if is_mesh(obj):
            yield from paint_mesh(obj, self, pictures, settings)
        else:
            yield from self._paint_splat(obj, pictures, settings)
        if is_file:
            add_to_library(bpy.context.scene, image := style_image(pictures[0][1], pictures[0][0]))
            note_source(image, path_of(self.style))

    def _paint_splat(self, obj: bpy.types.Object, pictures: Pictures, settings: StylizeSettings) -> Steps:
        layer = None if self.new_layer else active_layer(obj)
        if not self.new_layer:
            drop_request(obj, layer)
        reference, key, views = SplatReference(obj), layer and layer.key, None
        if any(is_refined(obj, one) for one in obj.splatelier.layers if one != layer):
            views = coat_views(obj)  # a new coat would undo what has been refined
        elif source_of_views(obj, self) != "AUTOMATIC":
            views = yield from chosen_views(obj, self)
            obj = reference.unchanged()
            if key and not (layer := find_layer(obj, key)):
                raise SplatelierError(f"The layer of {obj.name} that was to be painted is gone")
        obj, layer = yield from paint_layer(obj, layer, pictures, settings, views)
        if self.style and layer == active_layer(obj):  # the panel did not choose it, so it must catch up
            show_layer_settings(obj.splatelier, bpy.context)

    def _styles(self) -> Pictures:
        if self.style and self.style not in bpy.data.images:
            return [(path_of(self.style).stem, read_style(path_of(self.style)), 1.0)]
        return read_pictures([(bpy.data.images[self.style], 1.0)] if self.style else chosen_styles(bpy.context.scene))


def layer_subject(obj: bpy.types.Object, layer: Any) -> Hashable:
    """A splat with no layer yet stands for its first one."""
    return obj.session_uid, layer and layer.key


class ShowStage(OnSplat, Job):
    """Add an object beside the splat that shows one stage of the work"""

    bl_idname, bl_label, changes_it = "splatelier.show_stage", "Show Stage", False
    __annotations__ = {
        "stage": EnumProperty(
            name="Stage",
            items=[
                ("FILTER", "Filtered Points", "The splats' centres, with the floaters in pink"),
                ("SAMPLES", "Samples", "The points that are painted"),
                ("GRAPH", "Graph", "The patches, or a coarse level of the graph, with the stroke direction in orange"),
            ],
        )
    }

    def work(self) -> Steps:
        obj = bpy.context.active_object
        reference, settings = SplatReference(obj), settings_from(StylizeSettings, obj.splatelier.settings)
        drawing = yield from engine().submit(
            painting.draw_stage, splats_to_paint(obj), settings, self.stage, coat_views(obj), to_world(obj)
        )
        obj = reference.unchanged()
        shown = add_splat(bpy.context, drawing, f"{obj.name} {self.stage.title()}", obj.splatelier.up_axis)
        shown.matrix_world = obj.matrix_world
        shown.location.x += 1.1 * subject_width(obj)
        shown.select_set(False)


CLASSES = (Stylize, ShowStage)
