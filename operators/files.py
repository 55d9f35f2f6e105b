"""Import and export."""

import bpy
from bpy.props import StringProperty
from bpy_extras.io_utils import ExportHelper, ImportHelper

from ..core.formats import READERS, WRITERS, read_splats, write_splats
from ..scene.objects import add_splat, shown_splats
from ..scene.viewing import show_in_colour
from .base import OnSplat, Operator, path_of


class ImportSplat(Operator, ImportHelper):
    """Load a Gaussian splat"""

    bl_idname, bl_label = "splatelier.import_splat", "Import Splat"
    __annotations__ = {"filter_glob": StringProperty(default=";".join(f"*{one}" for one in READERS), options={"HIDDEN"})}

    def run(self, context: bpy.types.Context) -> None:
        path = path_of(self.filepath)
        obj = add_splat(context, read_splats(path), path.stem)
        for other in context.selected_objects:
            other.select_set(False)
        obj.select_set(True)
        context.view_layer.objects.active = obj
        show_in_colour(context)


class ExportSplat(OnSplat, Operator, ExportHelper):
    """Save the active splat as it looks now"""

    bl_idname, bl_label, bl_options = "splatelier.export_splat", "Export Splat", set()
    changes_it, filename_ext, check_extension = False, ".ply", None
    __annotations__ = {"filter_glob": StringProperty(default=";".join(f"*{one}" for one in WRITERS), options={"HIDDEN"})}

    def run(self, context: bpy.types.Context) -> None:
        write_splats(shown_splats(context, context.active_object), path_of(self.filepath))


CLASSES = (ImportSplat, ExportSplat)
