"""Training a splat from photos or from the scene."""

import tempfile
from collections.abc import Generator
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import bpy
from bpy.props import EnumProperty

from ..core.axes import up_axis
from ..core.errors import SplatelierError
from ..core.formats import check_holds, check_splat_output, write_splats
from ..core.jobs.engine.client import Engine
from ..core.jobs.engine.tasks import training
from ..core.renderers import IMAGE_BASED
from ..core.splats import Splats
from ..core.support.files import make_folder
from ..core.train.settings import PRESETS, SourceSettings, TrainSettings
from ..scene.cameras import add_cameras
from ..scene.engine_access import required_python
from ..scene.objects import add_splat, present_splats, remove_splat
from ..scene.outputs import check_outputs
from ..scene.photo_rig import shoot_photos
from ..scene.settings import overwrite_property, path_property, properties_of, settings_from
from ..scene.viewing import hide_relationship_lines, show_in_colour
from .base import Job, Operator, Pending, Steps, Stoppable, StopsJob, path_of

_PRESETS = [
    (name, name.title(), f"{values['steps']:,} steps, on photos of up to {values['longest_side']} pixels")
    for name, values in PRESETS.items()
]
_GROWING = "splatelier_growing"  # marks the object that shows a run so far
_PREVIEW_SECONDS = 2.0


class Train(Stoppable, Job):
    """Train a splat. Esc stops early and keeps it; training the same again goes on from there"""

    bl_idname, bl_label = "splatelier.train", "Train"
    __annotations__ = {
        "preset": EnumProperty(name="Preset", items=_PRESETS, options={"SKIP_SAVE"}),
        "filepath": path_property("Also write the splat to this file"),
        "overwrite": overwrite_property(),
        **properties_of(TrainSettings, options={"SKIP_SAVE"}),
        **properties_of(SourceSettings, options={"SKIP_SAVE"}),
    }

    def _settings(self) -> tuple[TrainSettings, SourceSettings]:
        group, given = bpy.context.scene.splatelier.train, self.properties.is_property_set
        settings, source = settings_from(TrainSettings, group, self), settings_from(SourceSettings, group, self)
        preset: dict[str, Any] = PRESETS[self.preset] if given("preset") else {}
        if given("capture") and not given("source"):
            source = replace(source, source="photos")
        return replace(settings, **{name: value for name, value in preset.items() if not given(name)}), source

    def work(self) -> Steps:
        (settings, source), path = self._settings(), self.filepath and path_of(self.filepath)
        if path:
            check_splat_output(path)
            check_outputs([path], self.overwrite)
            check_holds(path, settings.renderer)
        if settings.renderer == IMAGE_BASED and source.source != "photos" and not source.keep_renders:
            raise SplatelierError("An image-based splat needs its renders: choose a folder for them with Keep In")
        if source.source == "photos" and not source.capture:
            raise SplatelierError("Choose a capture first")
        with ExitStack() as stack:
            folder = path_of(source.capture) if source.source == "photos" else _render_folder(source, stack)
            engine = stack.enter_context(closing(Engine(required_python())))
            if source.source != "photos":
                yield from _photograph_scene(engine, source, settings, folder)
            yield from engine.submit(
                training.begin, capture=str(folder), settings=settings, outputs=[str(path)] * bool(path)
            )
            stack.callback(_remove_preview)
            result = yield from _train(engine)
            _add_result(result, folder.name if source.source == "photos" else "Splat", source)
            if path:
                write_splats(result["splats"], path)
            engine.submit(training.discard_checkpoint).wait()
        report = result["report"]
        self.report({"INFO"}, f"{report['count']:,} splats, {report['psnr']:.1f} dB on {report['scored_on']}")


def _render_folder(source: SourceSettings, stack: ExitStack) -> Path:
    if not source.keep_renders:
        return Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="splatelier-", ignore_cleanup_errors=True)))
    if any((folder := make_folder(path_of(source.keep_renders))).iterdir()):
        raise SplatelierError(f"{folder} is not empty. To train on renders that are there, choose it as the capture")
    return folder


def _photograph_scene(engine: Engine, source: SourceSettings, settings: TrainSettings, folder: Path) -> Steps:
    seen = yield from shoot_photos(
        bpy.context, None if source.source == "cameras" else source.views, settings.longest_side, folder
    )
    yield from engine.submit(training.describe_renders, folder=str(folder), **seen)


def _train(engine: Engine) -> Generator[Pending, Any, training.Trained]:
    Stoppable.goes_on, so_far = True, None
    try:
        while Stoppable.goes_on:
            ticket = engine.submit(training.train_for, seconds=_PREVIEW_SECONDS)
            ticket.fraction, ticket.message = Job.shown
            if so_far and not bpy.app.background:  # while the engine is already at work again
                _show_preview(so_far)
            if (so_far := (yield from ticket)) is None:
                break
    finally:
        Stoppable.goes_on = False
    return (yield from engine.submit(training.finish))


def _show_preview(splats: Splats) -> None:
    if bpy.context.mode == "OBJECT":
        _remove_preview()
        obj = add_splat(bpy.context, splats, "Training", up_axis(splats))
        obj[_GROWING], obj.hide_select = True, True
        show_in_colour(bpy.context)


def _remove_preview() -> None:
    for obj in [obj for obj in bpy.data.objects if obj.get(_GROWING)]:
        remove_splat(obj)


def _add_result(result: training.Trained, name: str, source: SourceSettings) -> None:
    """A splat of the scene stands where the scene does."""
    splats, from_photos = result["splats"], source.source == "photos"
    if not from_photos:
        splats.meta["up"] = "+Z"
    obj = present_splats(bpy.context, [(name, splats, up_axis(splats))])
    if source.add_cameras and from_photos:
        add_cameras(bpy.context, obj, result["cameras"], 0.04 * result["distance"])
        hide_relationship_lines(bpy.context)


class StopTraining(StopsJob):
    """Stop now, and keep the splat as it is"""

    bl_idname, job = "splatelier.stop_training", Train


class UseTrainPreset(Operator):
    """Set the steps and the photos' size"""

    bl_idname, bl_label = "splatelier.use_train_preset", "Use Preset"
    __annotations__ = {"preset": EnumProperty(name="Preset", items=_PRESETS)}

    def run(self, context: bpy.types.Context) -> None:
        for name, value in PRESETS[self.preset].items():
            setattr(context.scene.splatelier.train, name, value)


CLASSES = (Train, StopTraining, UseTrainPreset)
