"""A .blend file of one painted splat, as if it had been imported and stylized by hand."""

import bpy

from ..core.axes import up_axis
from ..core.camera import Camera
from ..core.carrier import Carrier, Paint
from ..core.splats import Splats
from ..core.stylize.recipe import Recipe
from .cameras import add_cameras
from .carriers import set_carrier, set_paint
from .layers import add_layer, record_recipe, refresh
from .library import add_to_library
from .objects import present_splats
from .reactions import show_layer_settings
from .styles import style_image
from .viewing import use_true_colour


def save_painting(
    context: bpy.types.Context,
    *,
    splats: Splats,
    name: str,
    recipe: Recipe,
    style_name: str,
    paint: tuple[Carrier, Paint] | None,
    camera: Camera,
    path: str,
) -> None:
    """The objects of the startup file are removed first. Without `paint`, the splats hold it themselves."""
    bpy.data.batch_remove(list(bpy.data.objects))
    obj, scene = present_splats(context, [(name, splats, up_axis(splats))]), context.scene
    image = style_image(recipe.pictures[0], style_name)
    if paint:
        set_carrier(obj, paint[0], paint[0].key, recipe.views)
        set_paint(obj, (layer := add_layer(obj, "Layer")).key, paint[1])
        record_recipe(layer, recipe.settings, [(image, 1.0)])
        refresh(obj)
        show_layer_settings(obj.splatelier, context)
    add_to_library(scene, image)
    (scene.camera,) = add_cameras(context, obj, {"Camera": camera}, camera.near)
    scene.render.resolution_x, scene.render.resolution_y = camera.width, camera.height
    use_true_colour(scene)
    bpy.ops.wm.save_as_mainfile(filepath=path, copy=True, compress=False)
