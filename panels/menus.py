"""Our entries in Blender's own menus."""

import bpy


def _import(menu: bpy.types.Menu, context: bpy.types.Context) -> None:
    menu.layout.operator("splatelier.import_splat", text="Gaussian Splat (.ply/.splat/.spz/.sog/.ksplat/.glb)")


def _export(menu: bpy.types.Menu, context: bpy.types.Context) -> None:
    menu.layout.operator("splatelier.export_splat", text="Gaussian Splat (.ply/.splat/.spz/.sog/.glb)")


def register() -> None:
    bpy.types.TOPBAR_MT_file_import.append(_import)
    bpy.types.TOPBAR_MT_file_export.append(_export)


def unregister() -> None:
    bpy.types.TOPBAR_MT_file_import.remove(_import)
    bpy.types.TOPBAR_MT_file_export.remove(_export)
