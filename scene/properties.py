"""What the add-on keeps on objects, scenes and materials."""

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
from ..core.mask_brush import BrushSettings
from ..core.meshes.settings import MeshSettings, SamplingSettings
from ..core.render.settings import RenderSettings
from ..core.stylize.settings import AUTOMATIC, RefineSettings, StylizeSettings
from ..core.train.settings import SourceSettings, TrainSettings
from . import reactions
from .inputs import OF_LAYER, OF_MASK
from .library import get_thumbnail, set_thumbnail, thumbnail_items
from .settings import properties_of
from .views import seen_from_property

MASKS = [
    ("SELECTION", "Selected Points", "The points that were selected in Edit Mode", "RESTRICT_SELECT_OFF", 1),
    ("BOX", "Box", "Inside a box", "CUBE", 2),
    ("SPHERE", "Sphere", "Inside a sphere", "SPHERE", 3),
    ("MESH", "Mesh", "Inside a closed mesh", "MESH_MONKEY", 4),
    ("ATTRIBUTE", "Attribute", "By any attribute of the points, from 0 to 1", "SPREADSHEET", 5),
    ("BRUSH", "Brush", "Where you brush it on, in the viewport", "BRUSH_DATA", 6),
]
OPERATIONS = [
    ("ADD", "Add", "Paint here too", "SELECT_EXTEND", 0),
    ("SUBTRACT", "Subtract", "Do not paint here", "SELECT_SUBTRACT", 1),
    ("INTERSECT", "Intersect", "Paint only here, of what the masks above allow", "SELECT_INTERSECT", 2),
]


def _automatic(name: str, description: str) -> Any:
    """A tick box for a count that may be AUTOMATIC."""

    def tick(group: Any, automatic: bool) -> None:
        setattr(group, name, AUTOMATIC if automatic else len(group.id_data.data.attributes["position"].data))

    return BoolProperty(
        name="Automatic",
        description=description,
        get=lambda group: getattr(group, name) == AUTOMATIC,
        set=tick,
        options=set(),
    )


def _weight(**update: Callable[..., None]) -> Any:
    return FloatProperty(name="Weight", default=1, min=0, max=1, subtype="FACTOR", options=set(), **update)


def _is_another_object(group: Any, obj: bpy.types.Object) -> bool:
    return bool(obj != group.id_data and obj.users_scene)


class SplatelierStylize(bpy.types.PropertyGroup):
    __annotations__ = {
        **properties_of(StylizeSettings, update=reactions.setting_changed, without=StylizeSettings.OF_LATER_STEPS),
        "automatic_budget": _automatic(
            "budget", "Add as many small splats as crisp strokes need. Off, you set the most"
        ),
        "automatic_samples": _automatic(
            "samples", "Work the paint out as finely as this splat needs. Off, you set how finely"
        ),
    }


class SplatelierRefine(bpy.types.PropertyGroup):
    __annotations__ = {**properties_of(RefineSettings), "seen_from": seen_from_property()}


class SplatelierRender(bpy.types.PropertyGroup):
    __annotations__ = properties_of(RenderSettings)


class SplatelierAnalysis(bpy.types.PropertyGroup):
    __annotations__ = properties_of(AnalysisSettings)


class SplatelierTrain(bpy.types.PropertyGroup):
    __annotations__ = {**properties_of(TrainSettings), **properties_of(SourceSettings)}


class SplatelierMesh(bpy.types.PropertyGroup):
    __annotations__ = {
        **properties_of(MeshSettings),
        "lit": properties_of(MeshSettings, update=reactions.relight)["lit"],
        **properties_of(SamplingSettings),
    }


class SplatelierBrush(bpy.types.PropertyGroup):
    __annotations__ = properties_of(BrushSettings)


class SplatelierStyle(bpy.types.PropertyGroup):
    """A picture of a layer or of the library. Storing one is no change of the user's, so it has no callback."""

    __annotations__ = {"image": PointerProperty(type=bpy.types.Image, name="Picture"), "weight": _weight()}


class SplatelierBlend(bpy.types.PropertyGroup):
    """A picture of the sidebar's blend."""

    __annotations__ = {
        "image": PointerProperty(type=bpy.types.Image, name="Picture", update=reactions.blend_changed),
        "weight": _weight(update=reactions.blend_changed),
    }


class SplatelierMask(bpy.types.PropertyGroup):
    __annotations__ = {
        "key": StringProperty(),  # names its attribute
        "kind": EnumProperty(name="Kind", items=MASKS, options=set(), update=reactions.rebuild_mix),
        "operation": EnumProperty(name="Combine", items=OPERATIONS, options=set(), update=reactions.rebuild_mix),
        "shape": PointerProperty(
            type=bpy.types.Object, name="Object", poll=_is_another_object, update=reactions.rebuild_mix
        ),
        "attribute": StringProperty(name="Attribute", update=reactions.rebuild_mix),
        "invert": BoolProperty(
            name="Invert", description="Take the outside", options=set(), update=reactions.rebuild_mix
        ),
        **{field: StringProperty() for field in OF_MASK},
    }


class SplatelierLayer(bpy.types.PropertyGroup):
    __annotations__ = {
        "key": StringProperty(),  # names the layer's attributes
        "made_with": StringProperty(),  # its settings as JSON; empty until it is painted
        "styles": CollectionProperty(type=SplatelierStyle),
        "masks": CollectionProperty(type=SplatelierMask),
        "active_mask_index": IntProperty(name="Active Mask", min=0, options=set(), update=reactions.redraw_viewports),
        **{field: StringProperty() for field in OF_LAYER},
    }


class SplatelierCoveredSlot(bpy.types.PropertyGroup):
    """What a material slot held before paint took its faces."""

    __annotations__ = {"material": PointerProperty(type=bpy.types.Material)}


class SplatelierMeshPaint(bpy.types.PropertyGroup):
    __annotations__ = {
        "made_with": StringProperty(),  # as a layer's
        "styles": CollectionProperty(type=SplatelierStyle),
        "image": PointerProperty(type=bpy.types.Image),
        "uv_map": StringProperty(),
        "owns_uvs": BoolProperty(),
        "has_alpha": BoolProperty(),
        "covered": CollectionProperty(type=SplatelierCoveredSlot),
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
        "mesh": PointerProperty(type=SplatelierMesh),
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
        "max_splats": IntProperty(
            name="Max Splats",
            description="The most that the simplified copy has",
            default=150_000,
            min=1,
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
        "brush": PointerProperty(type=SplatelierBrush),
        "show_mask": BoolProperty(
            name="Show Mask",
            description="Dot the points of the active mask in the viewport",
            options=set(),
            update=reactions.redraw_viewports,
        ),
        "render": PointerProperty(type=SplatelierRender),
        "train": PointerProperty(type=SplatelierTrain),
    }


CLASSES = (
    SplatelierStylize,
    SplatelierRefine,
    SplatelierRender,
    SplatelierAnalysis,
    SplatelierTrain,
    SplatelierMesh,
    SplatelierBrush,
    SplatelierStyle,
    SplatelierBlend,
    SplatelierMask,
    SplatelierLayer,
    SplatelierCoveredSlot,
    SplatelierMeshPaint,
    SplatelierObject,
    SplatelierScene,
)


def register() -> None:
    bpy.types.Object.splatelier = PointerProperty(type=SplatelierObject)
    bpy.types.Scene.splatelier = PointerProperty(type=SplatelierScene)
    bpy.types.Material.splatelier = PointerProperty(type=SplatelierMeshPaint)


def unregister() -> None:
    del bpy.types.Object.splatelier, bpy.types.Scene.splatelier, bpy.types.Material.splatelier
