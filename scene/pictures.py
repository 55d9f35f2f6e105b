"""Showing a finished picture to the user."""

import bpy
import numpy as np

from ..core.support.arrays import Array


def set_image(name: str, rgba: Array) -> bpy.types.Image:
    """An sRGB image from top-down bytes. It is not viewed as a render, so no view transform touches it."""
    height, width, _ = rgba.shape
    image = bpy.data.images.get((name, None)) or bpy.data.images.new(name, width, height, alpha=True)
    image.source, image.generated_width, image.generated_height = "GENERATED", width, height
    image.use_view_as_render = False
    image.pixels.foreach_set((rgba[::-1] * np.float32(1 / 255)).reshape(-1))
    image.update()
    return image


def show_image(context: bpy.types.Context, image: bpy.types.Image) -> None:
    """In an open image editor, else in a new window, as F12 does."""
    if bpy.app.background:
        return
    windows = context.window_manager.windows
    area = next((area for window in windows for area in window.screen.areas if area.type == "IMAGE_EDITOR"), None)
    if area is None:
        with context.temp_override(window=context.window):  # or a running operator would be left in the new window
            bpy.ops.wm.window_new()
        area = windows[-1].screen.areas[0]
        area.type = "IMAGE_EDITOR"
    area.spaces.active.image = image
    area.tag_redraw()
