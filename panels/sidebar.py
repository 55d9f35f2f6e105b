"""The first panel of the sidebar's Splatelier tab: the few controls that matter."""

from typing import Any

import bpy

from ..core.meshes.settings import MeshSettings
from ..operators.base import Job
from ..operators.engine import draw_install_buttons
from ..operators.refine import StopRefining
from ..scene.carriers import is_refined
from ..scene.counts import describe_count
from ..scene.engine_access import engine_python
from ..scene.focus import focused_splat, shapes_it
from ..scene.layers import active_layer
from ..scene.library import library_images, trials
from ..scene.mesh_paint import paint_of
from ..scene.meshes import is_mesh
from ..scene.objects import is_splat
from ..scene.viewing import has_true_colour


class Sidebar:
    bl_space_type, bl_region_type, bl_category = "VIEW_3D", "UI", "Splatelier"


class Form(Sidebar):
    bl_options = {"DEFAULT_CLOSED"}

    def form(self: Any) -> bpy.types.UILayout:
        self.layout.use_property_split, self.layout.use_property_decorate = True, False
        return self.layout


class SplatPanel(Form):
    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return is_splat(context.active_object)


class SurfacePanel(Form):
    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return is_splat(context.active_object) or is_prop(context)


def is_prop(context: bpy.types.Context) -> bool:
    """Whether the active object is a mesh to paint, and not a mask's."""
    return is_mesh(obj := context.active_object) and not ((splat := focused_splat(context)) and shapes_it(obj, splat))


def draw_progress(layout: bpy.types.UILayout) -> None:
    layout.progress(factor=Job.shown[0], text=f"{Job.shown[1]} (Esc)")


class SPLATELIER_PT_paint(Sidebar, bpy.types.Panel):
    bl_label = "Paint"

    def draw(self, context: bpy.types.Context) -> None:
        layout, obj = self.layout, context.active_object
        row = layout.row(align=True)
        row.operator("splatelier.import_splat", text="Import", icon="IMPORT")
        row.operator("splatelier.export_splat", text="Export", icon="EXPORT")
        if is_splat(obj):
            layout.label(text=describe_count(obj), icon="OUTLINER_DATA_POINTCLOUD")
        elif not is_prop(context):
            return _draw_way_back(layout, focused_splat(context))
        _draw_library(layout.column(align=True), context.scene)
        column = layout.column(align=True)
        column.prop(obj.splatelier.settings, "brush_width" if obj.splatelier.settings.brush_width else "brush_size")
        column.prop(obj.splatelier.settings, "strokes")
        column.prop(obj.splatelier.settings, "detail")
        _draw_buttons(layout, context.scene, obj)
        if not has_true_colour(context.scene):
            layout.operator("splatelier.use_true_colour", icon="COLOR")
        return None


def _draw_way_back(layout: bpy.types.UILayout, splat: bpy.types.Object | None) -> None:
    if splat is None:
        layout.label(text="Select a splat or a mesh", icon="INFO")
    else:
        layout.operator(
            "splatelier.select_splat", text=f"Select {splat.name}", icon="RESTRICT_SELECT_OFF", translate=False
        )


def _draw_library(layout: bpy.types.UILayout, scene: bpy.types.Scene) -> None:
    if library_images(scene):
        layout.template_icon_view(scene.splatelier, "thumbnail", show_labels=True, scale=6, scale_popup=5)
    row = layout.row(align=True)
    row.prop(scene.splatelier, "style", text="", placeholder="Style picture")
    row.operator("splatelier.add_styles", text="", icon="FILEBROWSER")
    if scene.splatelier.style:
        row.operator("splatelier.remove_style", text="", icon="TRASH")


def _draw_buttons(layout: bpy.types.UILayout, scene: bpy.types.Scene, obj: bpy.types.Object) -> None:
    if not Job.waiting_for and engine_python() is None:
        box = layout.box()
        box.label(text="Painting needs the engine", icon="INFO")
        return draw_install_buttons(box)
    row = layout.row(align=True)
    row.scale_y = 1.4
    if obj.mode != "OBJECT" and not Job.waiting_for:
        row.operator("object.mode_set", text="Back to Object Mode", icon="OBJECT_DATAMODE").mode = "OBJECT"
        return None
    if Job.waiting_for:
        draw_progress(row)
    else:
        row.operator("splatelier.stylize", icon="BRUSH_DATA")
    if is_splat(obj):
        live = row.row(align=True)
        live.ui_units_x = 2.5
        live.prop(scene.splatelier, "live", toggle=True)
    return _draw_refine(layout.column(align=True), obj)


def _draw_refine(layout: bpy.types.UILayout, obj: bpy.types.Object) -> None:
    row, settings, layer = layout.row(align=True), obj.splatelier.refine, active_layer(obj)
    can_stop = StopRefining.poll(bpy.context)
    row.scale_y, layout.enabled = 1.4, can_stop or not Job.waiting_for
    if can_stop:
        row.operator("splatelier.stop_refining", icon="PAUSE")
        return
    row.operator(
        "splatelier.refine", text="Refine Further" if layer and is_refined(obj, layer) else "Refine", icon="BRUSHES_ALL"
    )
    layout.prop(settings, "effort")
    layout.prop(settings, "seen_from", text="", icon="CAMERA_DATA")
    if settings.seen_from == "FILE":
        layout.prop(settings, "views", text="", placeholder="Capture or JSON file")


class SPLATELIER_PT_try_all(SplatPanel, bpy.types.Panel):
    bl_label, bl_parent_id = "Compare Styles", "SPLATELIER_PT_paint"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return super().poll(context) and context.active_object.mode == "OBJECT"

    def draw(self, context: bpy.types.Context) -> None:
        self.layout.enabled = not Job.waiting_for
        self.layout.operator("splatelier.try_all", icon="IMGDISPLAY")
        grid = self.layout.grid_flow(row_major=True, columns=max(2, context.region.width // 160), even_columns=True)
        for name in (image.name for image in library_images(context.scene) if image.name in trials):
            cell = grid.column(align=True)
            cell.template_icon(trials[name], scale=6)
            cell.operator("splatelier.stylize", text=name, translate=False).style = name


class SPLATELIER_PT_brush(SurfacePanel, bpy.types.Panel):
    bl_label, bl_parent_id = "Brush", "SPLATELIER_PT_paint"

    def draw(self, context: bpy.types.Context) -> None:
        layout, state = self.form(), context.scene.splatelier
        for name in (
            "brush_width",
            "stroke_angle",
            *["sheen"] * is_splat(context.active_object),
            "seed",
            "keep_colours",
        ):
            layout.prop(context.active_object.splatelier.settings, name)
        column = layout.column(align=True)
        column.use_property_split = False
        if state.blend and state.style:
            column.prop(state, "style_weight", text=state.style.name, translate=False)
        for index, style in enumerate(state.blend):
            row = column.row(align=True)
            row.prop(style, "image", text="")
            row.prop(style, "weight", text="")
            row.operator("splatelier.remove_blend", text="", icon="REMOVE").index = index
        column.operator("splatelier.add_blend", text="Blend with Another Style", icon="ADD")


class SPLATELIER_PT_surface(SurfacePanel, bpy.types.Panel):
    bl_label, bl_parent_id = "Surface", "SPLATELIER_PT_paint"

    def draw(self, context: bpy.types.Context) -> None:
        layout, settings = self.form(), context.active_object.splatelier.settings
        for name, heading in (("budget", "Splat Budget"), ("samples", "Paint Samples")):
            column = layout.column(heading=heading)
            column.prop(settings, f"automatic_{name}")
            if not getattr(settings, f"automatic_{name}"):
                column.prop(settings, name, text="Count")
        layout.prop(settings, "filter_percentile", text="Floater Filter")
        layout.prop(settings, "preset")
        layout.prop(settings, "device", text="Refine Device")
        layout.prop(settings, "network", text="Network", placeholder="Built in")
        if is_splat(context.active_object):
            layout.operator_menu_enum("splatelier.show_stage", "stage", icon="HIDE_OFF")


class SPLATELIER_PT_mesh(Form, bpy.types.Panel):
    bl_label, bl_parent_id, bl_options = "Mesh", "SPLATELIER_PT_paint", set()

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return is_prop(context)

    def draw(self, context: bpy.types.Context) -> None:
        layout, obj = self.form(), context.active_object
        for name in MeshSettings.names():
            layout.prop(obj.splatelier.mesh, name)
        if paint_of(obj):
            layout.operator("splatelier.remove_paint", icon="X")
        layout.separator()
        layout.prop(obj.splatelier.mesh, "count")
        layout.operator("splatelier.mesh_to_splat", icon="OUTLINER_OB_POINTCLOUD")


CLASSES = (SPLATELIER_PT_paint, SPLATELIER_PT_mesh, SPLATELIER_PT_try_all, SPLATELIER_PT_brush, SPLATELIER_PT_surface)
