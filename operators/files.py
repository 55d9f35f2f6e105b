"""Import and export, from the sidebar, the File menu and by drag and drop."""

from typing import Any

import bpy
from bpy.props import EnumProperty, StringProperty
from bpy_extras.io_utils import poll_file_object_drop

from ..core.axes import up_axis
from ..core.formats import READERS, WRITERS, read_splats, splat_name, write_splats
from ..core.support.storage import describe_size
from ..scene.editing import splats_for_export
from ..scene.objects import present_splats
from ..scene.outputs import check_outputs
from ..scene.settings import overwrite_property
from .base import SAVES_A_FILE, OnSplat, Operator, PicksFiles, path_of
from .editing import UP_AXES

_SUFFIXES = [f".{name.rpartition('.')[2]}" for name in READERS]


class ImportSplat(PicksFiles, Operator):
    """Load Gaussian splats: PLY, .splat, SPZ, SOG, .ksplat or glTF"""

    bl_idname, bl_label = "splatelier.import_splat", "Import Splat"
    __annotations__ = {
        "filter_glob": StringProperty(default=";".join(f"*{suffix}" for suffix in _SUFFIXES), options={"HIDDEN"}),
        "up_axis": EnumProperty(name="Up", items=[("FILE", "Automatic", "As the file says, else -Y"), *UP_AXES]),
    }

    def run(self, context: bpy.types.Context) -> None:
        loaded = [(splat_name(path), read_splats(path)) for path in self.paths()]  # all, or none if one is bad
        present_splats(
            context,
            [(name, splats, up_axis(splats) if self.up_axis == "FILE" else self.up_axis) for name, splats in loaded],
        )


class ExportSplat(OnSplat, Operator):
    """Save the active splat as it looks now. The name's suffix sets the format"""

    bl_idname, bl_label, bl_options = "splatelier.export_splat", "Export Splat", set()
    changes_it = False
    __annotations__ = {
        "filter_glob": StringProperty(default=";".join(f"*{suffix}" for suffix in WRITERS), options={"HIDDEN"}),
        **SAVES_A_FILE,
        "overwrite": overwrite_property(),
        "format": EnumProperty(
            name="Format", items=[(suffix, suffix, "") for suffix in WRITERS], options={"SKIP_SAVE"}
        ),
        "up_axis": EnumProperty(
            name="Up", items=[("FILE", "As Imported", "The splat's own up axis"), *UP_AXES], options={"SKIP_SAVE"}
        ),
    }

    def invoke(self: Any, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        self._shown_format = self.format
        ending = "-painted" if context.active_object.splatelier.layers else "-edited"  # never the scan's own name
        self.filepath = bpy.path.clean_name(context.active_object.name) + ending + self.format
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def check(self: Any, context: bpy.types.Context) -> bool:
        """In the file browser, the format follows a typed suffix, and the suffix a chosen format."""
        before = self.filepath
        typed = max((suffix for suffix in WRITERS if before.lower().endswith(suffix)), key=len, default="")
        if typed and self.format == getattr(self, "_shown_format", self.format):
            self.format = typed
        else:
            self.filepath = before[: len(before) - len(typed)] + self.format
        self._shown_format = self.format
        return bool(self.filepath != before)

    def run(self, context: bpy.types.Context) -> None:
        obj, path = context.active_object, path_of(self.filepath)
        check_outputs([path], self.overwrite)
        splats = splats_for_export(context, obj, obj.splatelier.up_axis if self.up_axis == "FILE" else self.up_axis)
        write_splats(splats, path, overwrite=self.overwrite)
        self.report({"INFO"}, f"Saved {path.name}: {len(splats):,} splats, {describe_size(path.stat().st_size)}")


class SPLATELIER_FH_splats(bpy.types.FileHandler):
    bl_label, bl_import_operator, bl_file_extensions = "Gaussian Splat", ImportSplat.bl_idname, ";".join(_SUFFIXES)

    @classmethod
    def poll_drop(cls, context: bpy.types.Context) -> bool:
        return bool(poll_file_object_drop(context))


CLASSES = (ImportSplat, ExportSplat, SPLATELIER_FH_splats)
