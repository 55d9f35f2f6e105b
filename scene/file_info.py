"""What an object keeps of its splat beside the points: the meta, its extras' names and types, its photos' folder."""

import json
import os
from functools import lru_cache
from pathlib import Path
from typing import Any

import bpy

from ..core.files import relative_to
from ..core.rules import SORTED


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


def note_photos(obj: bpy.types.Object, blend: Path) -> None:
    """Before a save."""
    if folder := (meta := meta_of(obj)).get("renderer", {}).get("folder"):
        set_file_info(obj, meta=meta, photos=relative_to(blend.parent, folder))
