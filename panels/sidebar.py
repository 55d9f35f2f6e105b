"""The Splatelier tab of the 3D viewport's sidebar."""

import bpy

from ..operators.base import Job
from ..scene.layers import active_layer
from ..scene.modifiers import MIX, find_modifier, input_property
from ..scene.objects import is_splat


class Sidebar:
    bl_space_type, bl_region_type, bl_category = "VIEW_3D", "UI", "Splatelier"


class SPLATELIER_PT_paint(Sidebar, bpy.types.Panel):
    bl_label = "Paint"

    def draw(self, context: bpy.types.Context) -> None:
        layout, obj, style = self.layout, context.active_object, context.scene.splatelier.style
        row = layout.row(align=True)
        row.operator("splatelier.import_splat", text="Import", icon="IMPORT")
        row.operator("splatelier.export_splat", text="Export", icon="EXPORT")
        if not is_splat(obj):
            layout.label(text="Import or select a splat", icon="INFO")
            return
        if style:
            layout.template_icon(style.preview_ensure().icon_id, scale=7)
        layout.template_ID(context.scene.splatelier, "style", open="splatelier.open_style")
        for name in ("filter_percentile", "samples", "device"):
            layout.prop(obj.splatelier.settings, name)
        if Job.waiting_for:
            layout.progress(factor=Job.shown[0], text=f"{Job.shown[1]} (Esc cancels)")
        else:
            layout.operator("splatelier.stylize", icon="BRUSH_DATA")
        if (layer := active_layer(obj)) and (mix := find_modifier(obj, MIX)):
            layout.prop(*input_property(mix, layer.strength_input), text="Strength", slider=True)


CLASSES = (SPLATELIER_PT_paint,)
