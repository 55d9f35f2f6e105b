"""The Layers panel."""

from typing import Any

import bpy

from ..scene.carriers import is_refined
from ..scene.focus import focused_splat
from ..scene.inputs import OF_GRADE
from ..scene.layers import active_layer
from ..scene.modifiers import MIX, find_modifier, get_input, input_property
from .sidebar import Sidebar, is_prop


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
        if layer.masks:
            row.label(text="", icon="MOD_MASK")
        if mix := find_modifier(state.id_data, MIX):
            eye = "HIDE_OFF" if get_input(mix, layer.visible_input) else "HIDE_ON"
            row.prop(*input_property(mix, layer.visible_input), text="", icon=eye, emboss=False)


class SPLATELIER_MT_layer(bpy.types.Menu):
    bl_label = "Layer"

    def draw(self, context: bpy.types.Context) -> None:
        self.layout.operator("splatelier.duplicate_layer", icon="DUPLICATE")
        self.layout.operator("splatelier.bake_layers", icon="CHECKMARK")


class LayerPanel(Sidebar):
    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return focused_splat(context) is not None and not is_prop(context)


class SPLATELIER_PT_layers(LayerPanel, bpy.types.Panel):
    bl_label = "Layers"

    def draw(self, context: bpy.types.Context) -> None:
        obj, row = focused_splat(context), self.layout.row()
        assert obj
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
        if (layer := active_layer(obj)) and not layer.made_with:
            can_paint = obj == context.active_object and obj.mode == "OBJECT"
            self.layout.label(
                text="Press Stylize to paint this layer" if can_paint else "This layer has no paint yet", icon="INFO"
            )
        elif layer and (mix := find_modifier(obj, MIX)):
            self.layout.prop(*input_property(mix, layer.strength_input), text="Strength", slider=True)


class SPLATELIER_PT_grade(LayerPanel, bpy.types.Panel):
    bl_label, bl_parent_id, bl_options = "Grade", "SPLATELIER_PT_layers", {"DEFAULT_CLOSED"}

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return super().poll(context) and bool(active_layer(obj := focused_splat(context)) and find_modifier(obj, MIX))

    def draw(self, context: bpy.types.Context) -> None:
        layer, column = active_layer(obj := focused_splat(context)), self.layout.column(align=True)
        for field, one in OF_GRADE.items():
            if identifier := getattr(layer, field):  # a splat that is linked from an older file has none
                column.prop(*input_property(find_modifier(obj, MIX), identifier), text=one.name, slider=True)


CLASSES = (SPLATELIER_UL_layers, SPLATELIER_MT_layer, SPLATELIER_PT_layers, SPLATELIER_PT_grade)
