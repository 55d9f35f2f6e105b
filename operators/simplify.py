"""Simplifying a splat."""

import bpy

from ..core.errors import SplatelierError
from ..core.jobs.engine.tasks import training
from ..core.simplify.settings import SimplifySettings
from ..scene.editing import replace_with_copy, splats_to_copy
from ..scene.engine_access import engine
from ..scene.objects import SplatReference
from ..scene.settings import properties_of, settings_from
from ..scene.views import seen_from_property
from .base import Job, OnSplat, Steps
from .painting import chosen_views, source_of_views
from .stylize import NeedsEngine


class Simplify(OnSplat, NeedsEngine, Job):
    """Add a copy with fewer splats that looks as this one does now, paint and all, and hide this one"""

    bl_idname, bl_label, changes_it = "splatelier.simplify", "Simplify", False
    __annotations__ = {
        **properties_of(SimplifySettings, options={"SKIP_SAVE"}),
        "seen_from": seen_from_property(options={"SKIP_SAVE"}),
    }

    def work(self) -> Steps:
        reference, splats = SplatReference(obj := bpy.context.active_object), splats_to_copy(bpy.context, obj)
        limit = settings_from(SimplifySettings, obj.splatelier, self)
        if not limit.max_splats:
            raise SplatelierError("Max Splats must be at least 1")
        if not limit.is_exceeded_by(len(splats)):
            self.report({"INFO"}, f"{obj.name} has {len(splats):,} splats, which is within the limit")
            return
        views = None if source_of_views(obj, self) == "AUTOMATIC" else (yield from chosen_views(obj, self))
        fewer = yield from engine().submit(training.simplify, splats, limit, views)
        replace_with_copy(bpy.context, reference.unchanged(), fewer, "Simplified")
        self.report({"INFO"}, f"Simplified {len(splats):,} splats to {len(fewer):,}")


CLASSES = (Simplify,)
