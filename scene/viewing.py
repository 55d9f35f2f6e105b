"""The few scene and viewport settings on which a splat's look depends."""

import bpy

from .display import NATIVE

_TRANSPARENT_BOUNCES = 512


def show_in_colour(context: bpy.types.Context) -> None:
    """Before native splats, only materials can show a splat's colours, and Cycles must see through many quads."""
    see_through_splats(context.scene)
    if not NATIVE:
        show_materials(context)


def show_materials(context: bpy.types.Context) -> None:
    for space in _viewports(context):
        if space.shading.type == "SOLID" and context.scene.render.engine != "BLENDER_WORKBENCH":  # which has no other
            space.shading.type = "MATERIAL"


def see_through_splats(scene: bpy.types.Scene, unless_chosen: bool = False) -> None:
    if NATIVE or scene.library or not (cycles := getattr(scene, "cycles", None)):
        return
    bounces, usual = cycles.transparent_max_bounces, cycles.bl_rna.properties["transparent_max_bounces"].default
    if bounces == usual or (bounces < _TRANSPARENT_BOUNCES and not unless_chosen):
        cycles.transparent_max_bounces = _TRANSPARENT_BOUNCES


def hide_relationship_lines(context: bpy.types.Context) -> None:
    """A capture's cameras would each draw one across the splat, which is their parent."""
    for space in _viewports(context):
        space.overlay.show_relationship_lines = False


def _viewports(context: bpy.types.Context) -> list[bpy.types.SpaceView3D]:
    return [area.spaces.active for area in (context.screen.areas if context.screen else ()) if area.type == "VIEW_3D"]


def has_true_colour(scene: bpy.types.Scene) -> bool:
    view = scene.view_settings
    return bool((view.view_transform, view.look, view.exposure, view.gamma) == ("Standard", "None", 0, 1))


def use_true_colour(scene: bpy.types.Scene) -> None:
    view = scene.view_settings
    view.view_transform, view.look, view.exposure, view.gamma = "Standard", "None", 0, 1
