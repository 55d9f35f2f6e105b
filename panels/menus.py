"""Our entries in Blender's own menus."""

import bpy

from ..scene.objects import is_splat


def _import(menu: bpy.types.Menu, context: bpy.types.Context) -> None:
    menu.layout.operator("splatelier.import_splat", text="Gaussian Splat (.ply/.splat/.spz/.sog/.ksplat/.glb)")


def _export(menu: bpy.types.Menu, context: bpy.types.Context) -> None:
    menu.layout.operator("splatelier.export_splat", text="Gaussian Splat (.ply/.splat/.spz/.sog/.glb)")


def _apply(menu: bpy.types.Menu, context: bpy.types.Context) -> None:
    if is_splat(context.active_object):
        menu.layout.operator("splatelier.apply_transform", text="Splat Transform")
        menu.layout.separator()


def register() -> None:
    bpy.types.TOPBAR_MT_file_import.append(_import)
    bpy.types.TOPBAR_MT_file_export.append(_export)
    bpy.types.VIEW3D_MT_object_apply.prepend(_apply)


def unregister() -> None:
    bpy.types.TOPBAR_MT_file_import.remove(_import)
    bpy.types.TOPBAR_MT_file_export.remove(_export)
    bpy.types.VIEW3D_MT_object_apply.remove(_apply)
