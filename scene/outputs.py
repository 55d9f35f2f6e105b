"""Keeping an operator's outputs off the files that the scene was made from."""

from collections.abc import Iterable
from pathlib import Path

import bpy

from ..core.errors import overwritable_by
from ..core.formats import is_splat_name, splat_name
from ..core.support.files import check_output
from .file_info import meta_of, sources_of
from .objects import is_splat
from .styles import source_of


def check_outputs(paths: Iterable[Path], overwrite: bool) -> None:
    splats = list(filter(is_splat, bpy.data.objects))
    photos = [meta_of(obj).get("renderer", {}).get("folder") for obj in splats]
    styles = [source_of(entry.image) for scene in bpy.data.scenes for entry in scene.splatelier.library if entry.image]
    inputs = [*(source for obj in splats for source in sources_of(obj)), *filter(None, [*photos, *styles])]
    # Of a splat from Blender's own importer or from an older file, only its name tells where it came from.
    names = {name for obj in splats if not sources_of(obj) for name in (obj.name, obj.data.name)}
    for path in paths:
        namesake = [path] * (is_splat_name(path) and splat_name(path) in names)
        with overwritable_by("tick Overwrite Source (in a script, overwrite=True)"):
            check_output(path, *([] if overwrite else [*inputs, *namesake]))
