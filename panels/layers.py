"""The Layers panel."""

from typing import Any

import bpy

from ..scene.carriers import is_refined
from ..scene.layers import active_layer
from ..scene.masks import SHAPES
from ..scene.modifiers import MIX, find_modifier, get_input, input_property
from .sidebar import SplatPanel


class SPLATELIER_UL_layers(bpy.types.UIList):
    def draw_item(
        self,
        context: bpy.types.Context,
        layout: bpy.types.UILayout,
        state: Any,
        layer: Any,
        icon: int,
        owner: Any,
        index_name: str,
    ) -> None:
        row, image = layout.row(align=True), layer.styles[0].image if layer.styles else None
        look = {"icon_value": layout.icon(image)} if image else {"icon": "RADIOBUT_OFF"}
        row.prop(layer, "name", text="", emboss=False, **look)
        if is_refined(state.id_data, layer):
            row.label(text="", icon="BRUSHES_ALL")
        if layer.mask != "NONE":
            row.label(text="", icon="MOD_MASK")
        if mix := find_modifier(state.id_data, MIX):
            eye = "HIDE_OFF" if get_input(mix, layer.visible_input) else "HIDE_ON"
            row.prop(*input_property(mix, layer.visible_input), text="", icon=eye, emboss=False)


class SPLATELIER_MT_layer(bpy.types.Menu):
    bl_label = "Layer"

    def draw(self, context: bpy.types.Context) -> None:
        self.layout.operator("splatelier.duplicate_layer", icon="DUPLICATE")
        self.layout.operator("splatelier.bake_layers", icon="CHECKMARK")


class SPLATELIER_PT_layers(SplatPanel, bpy.types.Panel):
    bl_label, bl_options = "Layers", set()

    def draw(self, context: bpy.types.Context) -> None:
        obj, row = context.active_object, self.layout.row()
        state, rows = obj.splatelier, 5 if len(obj.splatelier.layers) > 1 else 3
        row.template_list(
            "SPLATELIER_UL_layers",
            "",
            state,
            "layers",
            state,
            "active_layer_index",
            rows=rows,
            sort_reverse=True,
            sort_lock=True,
        )
        column = row.column(align=True)
        column.operator("splatelier.add_layer", text="", icon="ADD")
        column.operator("splatelier.remove_layer", text="", icon="REMOVE")
        column.separator()
        column.menu("SPLATELIER_MT_layer", text="", icon="DOWNARROW_HLT")
        if len(state.layers) > 1:
            column.separator()
            column.operator("splatelier.move_layer", text="", icon="TRIA_UP").direction = "UP"
            column.operator("splatelier.move_layer", text="", icon="TRIA_DOWN").direction = "DOWN"
        if layer := active_layer(obj):
            _draw_mask(self.layout, obj, layer)


def _draw_mask(layout: bpy.types.UILayout, obj: bpy.types.Object, layer: Any) -> None:
    row, label = layout.row(align=True), layout.enum_item_name(layer, "mask", layer.mask)
    row.operator_menu_enum("splatelier.set_mask", "kind", text=f"Mask: {label}", icon="MOD_MASK")
    if layer.mask != "NONE":
        row.prop(layer, "invert_mask", text="", icon="ARROW_LEFTRIGHT")
    if layer.mask in SHAPES and (mix := find_modifier(obj, MIX)):
        layout.prop(layer, "mask_object", text="")
        layout.prop(*input_property(mix, layer.softness_input), text="Soft Edge")
    elif layer.mask == "ATTRIBUTE":
        layout.prop_search(layer, "mask_attribute", obj.data, "attributes", text="", results_are_suggestions=True)
    if not layer.made_with:
        layout.label(text="Press Stylize to paint this layer", icon="INFO")


CLASSES = (SPLATELIER_UL_layers, SPLATELIER_MT_layer, SPLATELIER_PT_layers)
