"""What an object keeps of its splat beside the points: the meta, its extras' types, its origin and its files."""

import json
import os
from functools import lru_cache
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ..core.renderers import SORTED
from ..core.support.arrays import Array
from ..core.support.files import relative_to


@lru_cache(8)
def _parsed(text: str) -> dict[str, Any]:
    return dict(json.loads(text or "{}"))


def file_info(obj: bpy.types.Object) -> dict[str, Any]:
    """Shared between calls: change it through `set_file_info` alone."""
    return _parsed(obj.splatelier.file_info)


def set_file_info(obj: bpy.types.Object, **values: Any) -> None:
    obj.splatelier.file_info = json.dumps(file_info(obj) | values)


def trained_for(obj: bpy.types.Object) -> str:
    return str(file_info(obj).get("meta", {}).get("renderer", {}).get("name", SORTED))


def meta_of(obj: bpy.types.Object) -> dict[str, Any]:
    """Photos that moved along with the .blend file are found there."""
    meta, relative = file_info(obj).get("meta", {}), file_info(obj).get("photos")
    if relative and "folder" in meta.get("renderer", {}):
        folder = os.path.normpath(Path(bpy.path.abspath("//", library=obj.library), relative))
        if Path(folder).is_dir():
            return meta | {"renderer": meta["renderer"] | {"folder": folder}}
    return dict(meta)


def origin_of(obj: bpy.types.Object) -> Array:
    """Where Blender's zero lies in the coordinates of a georeferenced file."""
    return np.array(file_info(obj).get("origin", (0, 0, 0)), float)


def sources_of(obj: bpy.types.Object) -> list[str]:
    """The files that it was made from: where they were, and where they are if they moved with the .blend file."""
    info, folder = file_info(obj), bpy.path.abspath("//", library=obj.library)
    moved = [os.path.normpath(Path(folder, one)) for one in info.get("relative_sources", [])]
    return list(dict.fromkeys([*info.get("sources", []), *moved]))


def note_relative_paths(obj: bpy.types.Object, blend: Path) -> None:
    """Before a save."""
    if sources := sources_of(obj):
        present = list(filter(os.path.exists, sources)) or sources
        set_file_info(obj, sources=present, relative_sources=[relative_to(blend.parent, one) for one in present])
    if folder := (meta := meta_of(obj)).get("renderer", {}).get("folder"):
        set_file_info(obj, meta=meta, photos=relative_to(blend.parent, folder))
