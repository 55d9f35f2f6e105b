"""Inspecting a splat, and putting what was found to use."""

import uuid
from pathlib import Path

import bpy
from bpy.props import EnumProperty, FloatProperty

from ..core.analysis.settings import MAPS, PAGE, AnalysisSettings
from ..core.errors import SplatelierError
from ..core.jobs.engine.tasks import inspecting
from ..core.support.storage import REPORTS
from ..core.transform import georeferenced
from ..scene import attributes, inspection, layers
from ..scene.engine_access import engine
from ..scene.file_info import origin_of
from ..scene.masks import MASK
from ..scene.objects import SplatReference, adopt, original_splats, own_data
from ..scene.settings import path_property, properties_of, settings_from
from .base import Job, OnSplat, Operator, Steps, path_of

_MAPS = [(name, name.title(), meaning) for name, meaning in MAPS.items()]


class Inspect(OnSplat, Job):
    """Find where the splat is weak, and write a report"""

    bl_idname, bl_label = "splatelier.inspect", "Inspect"
    __annotations__ = {
        "directory": path_property("For report.html and report.json", "DIR_PATH"),
        **properties_of(AnalysisSettings, options={"SKIP_SAVE"}),
    }

    def work(self) -> Steps:
        reference = SplatReference(obj := bpy.context.active_object)
        earlier = Path(inspection.summary_of(obj).get("page", "")).parent
        name = earlier.name if earlier.parent == REPORTS.folder else uuid.uuid4().hex[:8]
        folder = path_of(self.directory) if self.directory else REPORTS.use(name)
        splats = georeferenced(original_splats(obj), origin_of(obj))
        settings = settings_from(AnalysisSettings, obj.splatelier.analysis, self)
        found = yield from engine().submit(
            inspecting.inspect, splats=splats, settings=settings, name=obj.name, folder=str(folder)
        )
        adopt(bpy.context, obj := reference.unchanged())
        shown = inspection.shown_map(obj)
        inspection.keep_inspection(obj, found["figures"], found["maps"], str(folder / PAGE))
        inspection.show_map(obj, shown if shown in found["maps"] else "density")


class ShowMap(OnSplat, Operator):
    """Colour the splat in the viewport, from blue, sound, to red, weak. Its own colours stay as they are"""

    bl_idname, bl_label = "splatelier.show_map", "Show Map"
    __annotations__ = {"map": EnumProperty(name="Map", items=[("none", "Colours", "The splat's own"), *_MAPS])}

    def run(self, context: bpy.types.Context) -> None:
        inspection.show_map(context.active_object, self.map)


class UseMap(OnSplat, Operator):
    """Select the weakest splats of a map, or limit the active layer to them"""

    bl_idname, bl_label = "splatelier.use_map", "Use Map"
    __annotations__ = {
        "map": EnumProperty(name="Map", items=_MAPS),
        "use": EnumProperty(name="As", items=[("SELECTION", "Selection", ""), ("MASK", "Mask", "")]),
        "weakest": FloatProperty(name="Weakest", description="In percent", min=1, max=100, options={"SKIP_SAVE"}),
    }

    def run(self, context: bpy.types.Context) -> None:
        obj = context.active_object
        weakest = self.weakest if self.properties.is_property_set("weakest") else obj.splatelier.weakest
        picked = inspection.map_values(obj, self.map) >= 1 - weakest / 100 - 1e-6
        if not picked.any():
            raise SplatelierError(f"No splat stands out on the {self.map} map")
        if self.use == "SELECTION":
            attributes.put(own_data(obj), attributes.SELECTION, "BOOLEAN", picked)
            bpy.ops.object.mode_set(mode="EDIT")
        else:
            layer = layers.active_or_new_layer(obj)
            layers.remove_masks(obj, layer)
            attributes.put(own_data(obj), MASK + layers.add_mask(obj, layer, kind="SELECTION").key, "FLOAT", picked)
        self.report({"INFO"}, f"{picked.sum():,} of {len(picked):,} splats")


class UseSuggestions(OnSplat, Operator):
    """Set the filter percentile and the samples that the inspection suggests"""

    bl_idname, bl_label = "splatelier.use_suggestions", "Use These Settings"

    def run(self, context: bpy.types.Context) -> None:
        if not (summary := inspection.summary_of(context.active_object)):
            raise SplatelierError("Inspect the splat first")
        for name, value in summary["suggested"].items():
            setattr(context.active_object.splatelier.settings, name, value)


class OpenReport(OnSplat, Operator):
    """Open the inspection's page in your browser"""

    bl_idname, bl_label, bl_options, changes_it = "splatelier.open_report", "Open Report", set(), False

    def run(self, context: bpy.types.Context) -> None:
        page = Path(inspection.summary_of(context.active_object).get("page", ""))
        if page.name != PAGE or not page.is_file():
            raise SplatelierError("The report is not on this computer: inspect the splat again")
        bpy.ops.wm.url_open(url=page.as_uri())


CLASSES = (Inspect, ShowMap, UseMap, UseSuggestions, OpenReport)
