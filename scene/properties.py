"""What the add-on keeps on objects and scenes."""

from collections.abc import Callable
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
from ..core.stylize.settings import AUTOMATIC, RefineSettings, StylizeSettings
from ..core.train.settings import SourceSettings, TrainSettings
from . import reactions
from .library import get_thumbnail, set_thumbnail, thumbnail_items
from .settings import properties_of
from .views import seen_from_property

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


def _weight(**update: Callable[..., None]) -> Any:
    return FloatProperty(name="Weight", default=1, min=0, max=1, subtype="FACTOR", options=set(), **update)


def _is_another_object(group: Any, obj: bpy.types.Object) -> bool:
    return bool(obj != group.id_data and obj.users_scene)


class SplatelierStylize(bpy.types.PropertyGroup):
    __annotations__ = {
        **properties_of(StylizeSettings, update=reactions.setting_changed, without=StylizeSettings.OF_LATER_STEPS),
        "automatic_budget": _automatic("budget"),
        "automatic_samples": _automatic("samples"),
    }


class SplatelierRefine(bpy.types.PropertyGroup):
    __annotations__ = {**properties_of(RefineSettings), "seen_from": seen_from_property()}


class SplatelierRender(bpy.types.PropertyGroup):
    __annotations__ = properties_of(RenderSettings)


class SplatelierAnalysis(bpy.types.PropertyGroup):
    __annotations__ = properties_of(AnalysisSettings)


class SplatelierTrain(bpy.types.PropertyGroup):
    __annotations__ = {**properties_of(TrainSettings), **properties_of(SourceSettings)}


class SplatelierStyle(bpy.types.PropertyGroup):
    """A picture of a layer or of the library. Storing one is no change of the user's, so it has no callback."""

    __annotations__ = {"image": PointerProperty(type=bpy.types.Image, name="Picture"), "weight": _weight()}


class SplatelierBlend(bpy.types.PropertyGroup):
    """A picture of the sidebar's blend."""

    __annotations__ = {
        "image": PointerProperty(type=bpy.types.Image, name="Picture", update=reactions.blend_changed),
        "weight": _weight(update=reactions.blend_changed),
    }


class SplatelierLayer(bpy.types.PropertyGroup):
    __annotations__ = {
        "key": StringProperty(),  # names the layer's attributes
        "made_with": StringProperty(),  # its settings as JSON; empty until it is painted
        "styles": CollectionProperty(type=SplatelierStyle),
        "mask": EnumProperty(name="Mask", items=MASKS, options=set(), update=reactions.rebuild_mix),
        "mask_object": PointerProperty(
            type=bpy.types.Object, name="Object", poll=_is_another_object, update=reactions.rebuild_mix
        ),
        "mask_attribute": StringProperty(name="Attribute", update=reactions.rebuild_mix),
        "invert_mask": BoolProperty(
            name="Invert", description="Paint the outside", options=set(), update=reactions.rebuild_mix
        ),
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
        "coat_views": StringProperty(),  # JSON: the cameras that the coat follows, if any
        "further_views": StringProperty(),  # JSON: other cameras that its layers have been refined for since
        "crop_object": PointerProperty(type=bpy.types.Object, name="Crop Shape", poll=_is_another_object),
        "settings": PointerProperty(type=SplatelierStylize),
        "refine": PointerProperty(type=SplatelierRefine),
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
        "active_layer_index": IntProperty(
            name="Active Layer", min=0, options=set(), update=reactions.show_layer_settings
        ),
    }


class SplatelierScene(bpy.types.PropertyGroup):
    __annotations__ = {
        "style": PointerProperty(type=bpy.types.Image, name="Style", update=reactions.style_picked),
        "style_weight": _weight(update=reactions.weight_changed),
        "blend": CollectionProperty(type=SplatelierBlend),  # further pictures to blend with the style
        "chosen_for": IntProperty(options={"HIDDEN"}),  # the session_uid of the object that these pictures are for
        "is_picked": BoolProperty(options={"HIDDEN"}),  # whether the user has changed them since they followed it
        "library": CollectionProperty(type=SplatelierStyle),
        "thumbnail": EnumProperty(
            name="Style", items=thumbnail_items, get=get_thumbnail, set=set_thumbnail, options=set()
        ),
        "live": BoolProperty(
            name="Live", description="Restyle whenever a setting changes", options=set(), update=reactions.live_toggled
        ),
        "live_step": IntProperty(options={"HIDDEN"}),  # see live_undo.py
        "render": PointerProperty(type=SplatelierRender),
        "train": PointerProperty(type=SplatelierTrain),
    }


CLASSES = (
    SplatelierStylize,
    SplatelierRefine,
    SplatelierRender,
    SplatelierAnalysis,
    SplatelierTrain,
    SplatelierStyle,
    SplatelierBlend,
    SplatelierLayer,
    SplatelierObject,
    SplatelierScene,
)


def register() -> None:
    bpy.types.Object.splatelier = PointerProperty(type=SplatelierObject)
    bpy.types.Scene.splatelier = PointerProperty(type=SplatelierScene)


def unregister() -> None:
    del bpy.types.Object.splatelier, bpy.types.Scene.splatelier
