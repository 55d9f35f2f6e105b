"""The panels that tidy, display and render a splat."""

import bpy

from ..core.axes import AXES
from ..core.renderers import IMAGE_BASED, SORTED, WEIGHTED_SUM
from ..operators.base import Job
from ..scene.attributes import MARKED
from ..scene.display import AS_POINTS, LIT, PERCENTAGE
from ..scene.file_info import trained_for
from ..scene.focus import focused_splat
from ..scene.modifiers import DISPLAY, find_modifier, input_property
from .sidebar import Form, SplatPanel, SurfacePanel, draw_progress


class SPLATELIER_PT_tidy(SplatPanel, bpy.types.Panel):
    bl_label = "Tidy"

    def draw(self, context: bpy.types.Context) -> None:
        layout, obj = self.layout, context.active_object
        column = layout.column(align=True)
        column.label(text="The file's up axis")
        row = column.row(align=True)
        for axis in sorted(AXES, key=lambda axis: axis[::-1]):
            row.operator("splatelier.set_up_axis", text=axis, depress=axis == obj.splatelier.up_axis).axis = axis
        column = layout.column(align=True)
        row = column.row(align=True)
        row.prop(obj.splatelier, "crop_object", text="", placeholder="Crop shape")
        row.operator("splatelier.add_crop_shape", text="", icon="CUBE").shape = "BOX"
        row.operator("splatelier.add_crop_shape", text="", icon="SPHERE").shape = "SPHERE"
        row = column.row(align=True)
        row.enabled = obj.splatelier.crop_object is not None
        row.operator("splatelier.crop", text="Keep Inside")
        row.operator("splatelier.crop", text="Keep Outside").invert = True
        column = layout.column(align=True)
        column.enabled = not Job.waiting_for
        column.prop(obj.splatelier.settings, "filter_percentile", text="Floater Filter")
        column.operator("splatelier.remove_floaters", text="Show Floaters", icon="HIDE_OFF").action = "SHOW"
        if MARKED in obj.data.attributes:
            row = column.row(align=True)
            row.operator("splatelier.remove_floaters", text="Remove", icon="TRASH").action = "REMOVE"
            row.operator("splatelier.remove_floaters", text="Keep").action = "KEEP"
        column = layout.column(align=True)
        column.enabled = not Job.waiting_for
        column.prop(obj.splatelier, "max_splats")
        column.operator("splatelier.simplify", icon="MOD_DECIM")


class SPLATELIER_PT_render(Form, bpy.types.Panel):
    bl_label = "Display and Render"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return focused_splat(context) is not None

    def draw(self, context: bpy.types.Context) -> None:
        layout, obj = self.form(), focused_splat(context)
        if display := find_modifier(obj, DISPLAY):
            layout.prop(*input_property(display, PERCENTAGE), text="Viewport", slider=True)
            layout.prop(*input_property(display, AS_POINTS), text="As Points")
            layout.prop(*input_property(display, LIT), text="Lit by Lamps")
        column = layout.column(align=True)
        column.enabled = not Job.waiting_for
        row = column.row(align=True)
        row.operator("splatelier.render_preview", icon="RENDER_STILL").view = "CAMERA"
        row.operator("splatelier.render_preview", text="", icon="VIEW3D").view = "VIEWPORT"
        column.operator_menu_enum("splatelier.render_to_file", "motion", icon="RENDER_ANIMATION")
        if Job.waiting_for and not SurfacePanel.poll(context):  # else the first panel shows it
            draw_progress(layout)
        _draw_renderer(layout, context, obj)
        layout.prop(context.scene.splatelier.render, "frames", text="Turntable")
        layout.prop(context.scene.splatelier.render, "antialiasing")
        layout.prop(context.scene.splatelier.render, "device", text="Render Device")


def _draw_renderer(layout: bpy.types.UILayout, context: bpy.types.Context, obj: bpy.types.Object) -> None:
    settings = context.scene.splatelier.render
    layout.prop(settings, "renderer")
    if (renderer := trained_for(obj)) != SORTED:
        lines = [f"This splat is {renderer}.", "The viewport and F12 only", "approximate it: use Render Preview."]
        if renderer == IMAGE_BASED and any(layer.made_with for layer in obj.splatelier.layers):
            lines = ["While paint shows, this splat", "is drawn without its photos."]
        column = layout.box().column(align=True)
        for index, line in enumerate(lines):
            column.label(text=line, icon="BLANK1" if index else "INFO")
    if renderer == IMAGE_BASED or settings.photos:
        layout.prop(settings, "photos", placeholder="Where they were")
    if obj != context.active_object:
        return
    row = layout.row()
    row.enabled = not Job.waiting_for
    row.operator(
        "splatelier.convert_renderer", text=f"Convert to {'Sorted' if renderer == WEIGHTED_SUM else 'Weighted Sum'}"
    )


CLASSES = (SPLATELIER_PT_tidy, SPLATELIER_PT_render)
