"""The add-on's preferences."""

import bpy
from bpy.props import StringProperty

from ..core.jobs.engine import installer
from ..core.support.storage import STORES
from ..operators.base import Job
from ..operators.engine import draw_install_buttons
from ..scene.engine_access import ADDON, engine_python
from .sidebar import draw_progress
from .storage import draw_store


class Preferences(bpy.types.AddonPreferences):
    bl_idname = ADDON
    __annotations__ = {
        "python": StringProperty(
            name="Engine Python",
            description="A Python interpreter that has Splatelier's packages. Leave it empty to choose automatically",
            subtype="FILE_PATH",
        )
    }

    def draw(self, context: bpy.types.Context) -> None:
        layout, kind = self.layout, installer.installed_kind()
        layout.label(text=f"Engine in use: {engine_python() or 'none yet'}", translate=False)
        if Job.waiting_for:
            draw_progress(layout)
        else:
            draw_install_buttons(layout, "Repair or Reinstall" if kind else "Install")
            if installer.folder().exists():
                layout.operator("splatelier.remove_engine", icon="TRASH")
        layout.prop(self, "python")
        for store in STORES.values():
            draw_store(layout, store)


CLASSES = (Preferences,)
