"""The Inspect panel."""

import bpy

from ..core.analysis.settings import MAPS
from ..operators.base import Job
from ..operators.inspection import Inspect
from ..scene.inspection import has_map, shown_map, summary_of
from .sidebar import SplatPanel, draw_progress


class SPLATELIER_PT_inspect(SplatPanel, bpy.types.Panel):
    bl_label = "Inspect"

    def draw(self, context: bpy.types.Context) -> None:
        layout, obj = self.layout, context.active_object
        layout.prop(obj.splatelier.analysis, "capture", text="", placeholder="Capture folder, if you have it")
        if obj.splatelier.analysis.capture:
            layout.prop(obj.splatelier.analysis, "probes")
        if Job.waiting_for and Job.label == Inspect.bl_label:
            draw_progress(layout)
        else:
            row = layout.row()
            row.enabled = not Job.waiting_for
            row.operator("splatelier.inspect", icon="VIEWZOOM")
        if summary := summary_of(obj):
            _draw_maps(layout, obj)
            column = layout.box().column(align=True)
            column.label(text=f"{summary['floaters']:,} floaters, {summary['needles']:,} needles")
            column.label(text="Filter {filter_percentile:g}, samples {samples:,}".format(**summary["suggested"]))
            column.operator("splatelier.use_suggestions", icon="CHECKMARK")
            layout.operator("splatelier.open_report", icon="URL")


def _draw_maps(layout: bpy.types.UILayout, obj: bpy.types.Object) -> None:
    shown, grid = shown_map(obj), layout.grid_flow(row_major=True, columns=3, even_columns=True, align=True)
    for name in ("none", *MAPS):
        cell, text = grid.row(align=True), "Colours" if name == "none" else name.title()
        cell.enabled = name == "none" or has_map(obj, name)
        cell.operator("splatelier.show_map", text=text, depress=name == shown).map = name
    if shown != "none":
        column = layout.column(align=True)
        column.prop(obj.splatelier, "weakest", slider=True)
        row = column.row(align=True)
        for use, text in (("SELECTION", "Select"), ("MASK", "Mask Layer")):
            button = row.operator("splatelier.use_map", text=text)
            button.map, button.use = shown, use


CLASSES = (SPLATELIER_PT_inspect,)
