"""What a file needs when it is opened in another Blender than the one that saved it."""

import bpy

from .display import build_display, is_for_another_blender


@bpy.app.handlers.persistent
def rebuild_displays(*_: object) -> None:
    for obj in bpy.data.objects:
        if not obj.library and obj.type == "POINTCLOUD" and is_for_another_blender(obj):
            build_display(obj)


def register() -> None:
    bpy.app.handlers.load_post.append(rebuild_displays)
    bpy.app.handlers.blend_import_post.append(rebuild_displays)


def unregister() -> None:
    bpy.app.handlers.load_post.remove(rebuild_displays)
    bpy.app.handlers.blend_import_post.remove(rebuild_displays)
