"""What the add-on keeps on objects and scenes."""

from typing import Any

import bpy
from bpy.props import (
    BoolProperty,
    CollectionProperty,
    EnumProperty,
    FloatProperty,
    FloatVectorProperty,
    IntProperty,
    PointerProperty,
    StringProperty,
)

from ..core.analysis.settings import AnalysisSettings
from ..core.render.settings import RenderSettings
from ..core.stylize.settings import AUTOMATIC, StylizeSettings
from ..core.train.settings import SourceSettings, TrainSettings
from .library import add_to_library, get_thumbnail, set_thumbnail, thumbnail_items
from .reactions import cancel_restyle, is_quiet, rebuild_mix, restyle_soon, show_layer_settings
from .settings import properties_of

MASKS = [
    ("NONE", "Everywhere", "No mask"),
    ("SELECTION", "Selected Points", "The points that were selected in Edit Mode"),
    ("BOX", "Box", "Inside a box"),
    ("SPHERE", "Sphere", "Inside a sphere"),
    ("MESH", "Mesh", "Inside a closed mesh"),
    ("ATTRIBUTE", "Attribute", "By any attribute of the points, from 0 to 1"),
]


def _automatic(name: str) -> Any:
    """A tick box for a count that may be AUTOMATIC."""

    def tick(group: Any, automatic: bool) -> None:
        setattr(group, name, AUTOMATIC if automatic else len(group.id_data.data.attributes["position"].data))

    return BoolProperty(name="Automatic", get=lambda group: getattr(group, name) == AUTOMATIC, set=tick, options=set())


def _weight() -> Any:
    return FloatProperty(name="Weight", default=1, min=0, max=1, subtype="FACTOR", options=set(), update=restyle_soon)


def _style_picked(state: Any, context: bpy.types.Context) -> None:
    if state.style and not is_quiet():
        add_to_library(state.id_data, state.style)
    restyle_soon(state, context)


def _is_another_object(group: Any, obj: bpy.types.Object) -> bool:
    return bool(obj != group.id_data and obj.users_scene)


class SplatelierStylize(bpy.types.PropertyGroup):
    __annotations__ = {
        **properties_of(StylizeSettings, update=restyle_soon),
        "automatic_budget": _automatic("budget"),
        "automatic_samples": _automatic("samples"),
    }


class SplatelierRender(bpy.types.PropertyGroup):
    __annotations__ = properties_of(RenderSettings)


class SplatelierAnalysis(bpy.types.PropertyGroup):
    __annotations__ = properties_of(AnalysisSettings)


class SplatelierTrain(bpy.types.PropertyGroup):
    __annotations__ = {**properties_of(TrainSettings), **properties_of(SourceSettings)}


class SplatelierStyle(bpy.types.PropertyGroup):
    __annotations__ = {
        "image": PointerProperty(type=bpy.types.Image, name="Picture", update=restyle_soon),
        "weight": _weight(),
    }


class SplatelierLayer(bpy.types.PropertyGroup):
    __annotations__ = {
        "key": StringProperty(),  # names the layer's attributes
        "made_with": StringProperty(),  # its settings as JSON; empty until it is painted
        "styles": CollectionProperty(type=SplatelierStyle),
        "mask": EnumProperty(name="Mask", items=MASKS, options=set(), update=rebuild_mix),
        "mask_object": PointerProperty(
            type=bpy.types.Object, name="Object", poll=_is_another_object, update=rebuild_mix
        ),
        "mask_attribute": StringProperty(name="Attribute", update=rebuild_mix),
        "invert_mask": BoolProperty(name="Invert", description="Paint the outside", options=set(), update=rebuild_mix),
        # Identifiers of the Mix modifier's inputs, where these values live so that they animate without the add-on.
        **{
            f"{name}_input": StringProperty()
            for name in ("visible", "strength", "mask_object", "mask_frame", "softness")
        },
    }


class SplatelierObject(bpy.types.PropertyGroup):
    __annotations__ = {
        "version": IntProperty(),
        "file_info": StringProperty(),  # JSON: the splat's meta, and its extras' full names and dtypes
        "up_axis": StringProperty(default="+Z"),
        "baked_turn": FloatVectorProperty(size=4, default=(1, 0, 0, 0), subtype="QUATERNION"),  # by Apply Transform
        "carrier": PointerProperty(type=bpy.types.Object),
        "carrier_key": StringProperty(),
        "crop_object": PointerProperty(type=bpy.types.Object, name="Crop Shape", poll=_is_another_object),
        "settings": PointerProperty(type=SplatelierStylize),
        "analysis": PointerProperty(type=SplatelierAnalysis),
        "inspection": StringProperty(),  # JSON: the last one's summary
        "shown_map": StringProperty(default="none"),
        "weakest": FloatProperty(
            name="Weakest",
            description="The share of splats to pick. Density goes in thirds: under 50% is the sparse one",
            default=10,
            min=1,
            max=100,
            precision=0,
            subtype="PERCENTAGE",
            options=set(),
        ),
        "layers": CollectionProperty(type=SplatelierLayer),
        "active_layer_index": IntProperty(name="Active Layer", min=0, options=set(), update=show_layer_settings),
    }


class SplatelierScene(bpy.types.PropertyGroup):
    __annotations__ = {
        "style": PointerProperty(type=bpy.types.Image, name="Style", update=_style_picked),
        "style_weight": _weight(),
        "blend": CollectionProperty(type=SplatelierStyle),  # further pictures to blend with the style
        "library": CollectionProperty(type=SplatelierStyle),
        "thumbnail": EnumProperty(
            name="Style", items=thumbnail_items, get=get_thumbnail, set=set_thumbnail, options=set()
        ),
        "live": BoolProperty(
            name="Live", description="Restyle whenever a setting changes", options=set(), update=restyle_soon
        ),
        "render": PointerProperty(type=SplatelierRender),
        "train": PointerProperty(type=SplatelierTrain),
    }


CLASSES = (
    SplatelierStylize,
    SplatelierRender,
    SplatelierAnalysis,
    SplatelierTrain,
    SplatelierStyle,
    SplatelierLayer,
    SplatelierObject,
    SplatelierScene,
)


def register() -> None:
    bpy.types.Object.splatelier = PointerProperty(type=SplatelierObject)
    bpy.types.Scene.splatelier = PointerProperty(type=SplatelierScene)


def unregister() -> None:
    cancel_restyle()
    del bpy.types.Object.splatelier, bpy.types.Scene.splatelier
