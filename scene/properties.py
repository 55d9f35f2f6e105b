"""What the add-on keeps on objects and scenes."""

import bpy
from bpy.props import (
    BoolProperty,
    CollectionProperty,
    FloatProperty,
    IntProperty,
    PointerProperty,
    StringProperty,
)

from ..core.render.settings import RenderSettings
from ..core.stylize.settings import StylizeSettings
from .settings import properties_of


class SplatelierStylize(bpy.types.PropertyGroup):
    __annotations__ = properties_of(StylizeSettings)


class SplatelierRender(bpy.types.PropertyGroup):
    __annotations__ = properties_of(RenderSettings)


class SplatelierStyle(bpy.types.PropertyGroup):
    __annotations__ = {
        "image": PointerProperty(type=bpy.types.Image, name="Picture"),
        "weight": FloatProperty(name="Weight", default=1, min=0, max=1, subtype="FACTOR", options=set()),
    }


class SplatelierLayer(bpy.types.PropertyGroup):
    __annotations__ = {
        "key": StringProperty(),  # names the layer's attributes
        "is_painted": BoolProperty(),
        "made_with": StringProperty(),  # its settings, as JSON
        "styles": CollectionProperty(type=SplatelierStyle),
        # Identifiers of the Mix modifier's inputs, where these values live so that they animate without us.
        "strength_input": StringProperty(),
        "visible_input": StringProperty(),
    }


class SplatelierObject(bpy.types.PropertyGroup):
    __annotations__ = {
        "version": IntProperty(),
        "file_info": StringProperty(),  # JSON: the splat's meta, and the dtypes of its extras
        "up_axis": StringProperty(default="+Z"),
        "carrier": PointerProperty(type=bpy.types.Object),
        "carrier_key": StringProperty(),
        "crop_object": PointerProperty(type=bpy.types.Object, name="Crop Shape"),
        "settings": PointerProperty(type=SplatelierStylize),
        "layers": CollectionProperty(type=SplatelierLayer),
        "active_layer_index": IntProperty(name="Active Layer", min=0, options=set()),
    }


class SplatelierScene(bpy.types.PropertyGroup):
    __annotations__ = {
        "style": PointerProperty(type=bpy.types.Image, name="Style"),
        "render": PointerProperty(type=SplatelierRender),
    }


CLASSES = (SplatelierStylize, SplatelierRender, SplatelierStyle, SplatelierLayer, SplatelierObject, SplatelierScene)


def register() -> None:
    bpy.types.Object.splatelier = PointerProperty(type=SplatelierObject)
    bpy.types.Scene.splatelier = PointerProperty(type=SplatelierScene)


def unregister() -> None:
    del bpy.types.Object.splatelier, bpy.types.Scene.splatelier
