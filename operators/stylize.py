"""The main job."""

import bpy
from bpy.props import StringProperty
from bpy_extras.io_utils import ImportHelper

from ..core.errors import SplatelierError
from ..core.stylize.settings import StylizeSettings
from ..core.stylize.style_picture import read_style
from ..scene.carriers import set_carrier, set_paint
from ..scene.engine_access import engine
from ..scene.layers import active_layer, add_layer, record_recipe
from ..scene.mix import build_mix
from ..scene.objects import SplatReference, adopt, original_splats
from ..scene.settings import properties_of, settings_from
from ..scene.styles import picture_of, style_image
from .base import Job, OnSplat, Operator, Steps, path_of


class OpenStyle(Operator, ImportHelper):
    """Pick a picture to paint with"""

    bl_idname, bl_label = "splatelier.open_style", "Open Style"

    def run(self, context: bpy.types.Context) -> None:
        path = path_of(self.filepath)
        context.scene.splatelier.style = style_image(read_style(path), path.stem)


class Stylize(OnSplat, Job):
    """Paint the active splat in the chosen style"""

    bl_idname, bl_label = "splatelier.stylize", "Stylize"
    __annotations__ = {
        "style": StringProperty(name="Style", subtype="FILE_PATH", options={"SKIP_SAVE"}),
        **properties_of(StylizeSettings, options={"SKIP_SAVE"}),
    }

    def steps(self) -> Steps:
        obj, image = bpy.context.active_object, bpy.context.scene.splatelier.style
        if not (self.style or image):
            raise SplatelierError("Choose a style picture first")
        picture = read_style(path_of(self.style)) if self.style else picture_of(image)
        name = path_of(self.style).stem if self.style else image.name
        settings, reference = settings_from(StylizeSettings, obj.splatelier.settings, self), SplatReference(obj)
        splats = original_splats(obj, bare=True)
        result = yield engine().submit("paint", splats=splats, style=picture, settings=settings)
        obj = reference.unchanged()
        adopt(bpy.context, obj)
        layer = active_layer(obj) or add_layer(obj, name)
        set_carrier(obj, result["carrier"], "")
        set_paint(obj, layer.key, result["colours"])
        record_recipe(layer, settings, style_image(picture, name))
        build_mix(obj)


CLASSES = (OpenStyle, Stylize)
