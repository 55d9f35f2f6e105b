"""The scene's library of styles, and the thumbnails of a splat in each of them."""

from typing import Any

import bpy
import bpy.utils.previews

from ..core.support.arrays import Array
from .styles import set_preview

_items: list[tuple[str, str, str, int, int]] = []  # Blender keeps no copy of an enum's strings
_previews: list[Any] = []
trials: dict[str, int] = {}  # a style's name -> the icon of the splat in that style


def library_images(scene: bpy.types.Scene) -> list[bpy.types.Image]:
    return [entry.image for entry in scene.splatelier.library if entry.image]


def add_to_library(scene: bpy.types.Scene, image: bpy.types.Image) -> None:
    if image not in library_images(scene):
        scene.splatelier.library.add().image = image


def thumbnail_items(state: Any, context: bpy.types.Context) -> list[tuple[str, str, str, int, int]]:
    images = library_images(state.id_data)
    _items[:] = [(one.name, one.name, "", one.preview_ensure().icon_id, index) for index, one in enumerate(images)]
    return _items


def get_thumbnail(state: Any) -> int:
    images = library_images(state.id_data)
    return images.index(state.style) if state.style in images else 0


def set_thumbnail(state: Any, index: int) -> None:
    state.style = library_images(state.id_data)[index]


def set_trials(pictures: dict[str, Array]) -> None:
    unregister()
    _previews.append(previews := bpy.utils.previews.new())
    for name, picture in pictures.items():
        set_preview(preview := previews.new(name), picture)
        trials[name] = preview.icon_id


def unregister() -> None:
    trials.clear()
    while _previews:
        bpy.utils.previews.remove(_previews.pop())
