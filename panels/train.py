"""The Train panel."""

import bpy

from ..core.renderers import IMAGE_BASED, WEIGHTED_SUM
from ..core.support.storage import CHECKPOINTS
from ..core.train.settings import PRESETS
from ..operators.base import Job
from ..operators.engine import draw_install_buttons
from ..operators.train import Train
from ..scene.engine_access import engine_python
from .sidebar import Form
from .storage import draw_store

_OF_RENDERERS = {WEIGHTED_SUM: ("weight",), IMAGE_BASED: ("exposure",)}


class SPLATELIER_PT_train(Form, bpy.types.Panel):
    bl_label = "Train"

    def draw(self, context: bpy.types.Context) -> None:
        layout, settings = self.layout, context.scene.splatelier.train
        if Job.waiting_for and Job.label == Train.bl_label:
            fraction, message = Job.shown
            parts = message.split(", ")
            layout.progress(factor=fraction, text=", ".join(parts[:2]))
            layout.label(text=", ".join(parts[2:]).capitalize())
            layout.operator("splatelier.stop_training", icon="PAUSE")
            return
        layout.prop(settings, "source", expand=True)
        if settings.source == "photos":
            layout.prop(settings, "capture", text="", placeholder="Capture folder")
        elif settings.source == "objects":
            layout.prop(settings, "views")
        row = layout.row(align=True)
        for name, values in PRESETS.items():
            chosen = all(getattr(settings, key) == value for key, value in values.items())
            row.operator("splatelier.use_train_preset", text=name.title(), depress=chosen).preset = name
        layout.prop(settings, "steps")
        layout.prop(settings, "renderer")
        for name in _OF_RENDERERS.get(settings.renderer, ()):
            layout.prop(settings, name)
        if engine_python() is None:
            draw_install_buttons(layout)
            return
        row = layout.row()
        row.scale_y, row.enabled = 1.4, not Job.waiting_for
        row.operator("splatelier.train", icon="PLAY")
        draw_store(layout, CHECKPOINTS)


class SPLATELIER_PT_train_settings(Form, bpy.types.Panel):
    bl_label, bl_parent_id = "Settings", "SPLATELIER_PT_train"

    def draw(self, context: bpy.types.Context) -> None:
        layout, settings = self.form(), context.scene.splatelier.train
        for name in ("longest_side", "cap", "sh_degree", "init"):
            layout.prop(settings, name)
        if settings.init in ("auto", "scan") or settings.scan:
            layout.prop(settings, "scan")
        if settings.init == "monocular":
            layout.prop(settings, "depth_model")
        for name in (
            "densify",
            "density_aware",
            "holdout",
            "resume",
            "device",
            "add_cameras" if settings.source == "photos" else "keep_renders",
        ):
            layout.prop(settings, name)


CLASSES = (SPLATELIER_PT_train, SPLATELIER_PT_train_settings)
