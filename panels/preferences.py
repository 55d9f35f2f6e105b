"""The add-on's preferences."""

import bpy
from bpy.props import StringProperty

from ..scene.engine_access import ADDON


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
        self.layout.prop(self, "python")


CLASSES = (Preferences,)
