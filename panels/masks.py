"""The Masks panel."""

from typing import Any

import bpy

from ..scene.brushing import brushing
from ..scene.focus import focused_splat
from ..scene.layers import active_layer
from ..scene.masks import SHAPES, STORED, active_mask
from ..scene.modifiers import MIX, find_modifier, input_property
from .layers import LayerPanel


class SPLATELIER_UL_masks(bpy.types.UIList):
    def draw_item(
        self,
        context: bpy.types.Context,
        layout: bpy.types.UILayout,
        layer: Any,
        mask: Any,
        icon: int,
        owner: Any,
        index_name: str,
    ) -> None:
        row, own = layout.row(align=True), mask.shape and mask.shape.name if mask.kind in SHAPES else mask.attribute
        name, kind = (
            own or layout.enum_item_name(mask, "kind", mask.kind),
            layout.enum_item_icon(mask, "kind", mask.kind),
        )
        row.label(text=name, icon_value=kind, translate=False)
        row.prop(mask, "operation", text="", icon_only=True, emboss=False)


class SPLATELIER_PT_masks(LayerPanel, bpy.types.Panel):
    bl_label, bl_parent_id = "Masks", "SPLATELIER_PT_layers"

    def draw(self, context: bpy.types.Context) -> None:
        layout, obj = self.layout, focused_splat(context)
        assert obj
        if mask := active_mask(layer := active_layer(obj)):
            _draw_list(layout.row(), layer)
        if obj.mode == "EDIT":
            row = layout.row(align=True)
            for operation, text in (("ADD", "Paint Selected"), ("SUBTRACT", "Spare Selected")):
                button = row.operator("splatelier.add_mask", text=text)
                button.kind, button.operation = "SELECTION", operation
        elif not mask:
            row = layout.row(align=True)
            row.operator_menu_enum("splatelier.add_mask", "kind", icon="ADD")
            row.operator("splatelier.brush_mask", text="Brush", icon="BRUSH_DATA", depress=brushing.is_on)
        if mask:
            _draw_mask(layout, context, obj, mask)


def _draw_list(row: bpy.types.UILayout, layer: Any) -> None:
    row.template_list("SPLATELIER_UL_masks", "", layer, "masks", layer, "active_mask_index", rows=3, sort_lock=True)
    column = row.column(align=True)
    column.operator_menu_enum("splatelier.add_mask", "kind", text="", icon="ADD")
    column.operator("splatelier.remove_mask", text="", icon="REMOVE")
    for direction in ("UP", "DOWN") if len(layer.masks) > 1 else ():
        column.operator("splatelier.move_mask", text="", icon=f"TRIA_{direction}").direction = direction


def _draw_mask(layout: bpy.types.UILayout, context: bpy.types.Context, obj: bpy.types.Object, mask: Any) -> None:
    row, state = layout.row(align=True), context.scene.splatelier
    row.prop(mask, "operation", text="")
    row.prop(mask, "invert", text="", icon="ARROW_LEFTRIGHT")
    column = layout.column(align=True)
    if mask.kind in SHAPES:
        column.prop(mask, "shape", text="")
        if mix := find_modifier(obj, MIX):
            column.prop(*input_property(mix, mask.softness_input), text="Soft Edge")
    elif mask.kind not in STORED:
        column.prop_search(mask, "attribute", obj.data, "attributes", text="", results_are_suggestions=True)
    elif obj.mode == "OBJECT":
        row = column.row(align=True)
        row.operator("splatelier.brush_mask", icon="BRUSH_DATA", depress=brushing.is_on)
        row.prop(state, "show_mask", text="", icon="OVERLAY")
        column.prop(state.brush, "radius")
        column.prop(state.brush, "softness")


CLASSES = (SPLATELIER_UL_masks, SPLATELIER_PT_masks)
