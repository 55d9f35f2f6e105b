"""Previews, turntables and animations, drawn by our own renderer."""

import tempfile
from collections.abc import Generator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from bpy.props import BoolProperty, EnumProperty

from ..core.camera import Camera
from ..core.errors import SplatelierError
from ..core.jobs.engine.tasks import rendering, training
from ..core.joining import join
from ..core.render.framing import centre_of, framed, orbit, subject_points
from ..core.render.outputs import (
    STILLS,
    VIDEOS,
    check_picture_output,
    check_video_size,
    files_of_sequence,
    is_video,
)
from ..core.render.settings import RenderSettings
from ..core.renderers import SORTED, WEIGHTED_SUM, renderer_of
from ..core.splats import Splats
from ..core.train.settings import ConvertSettings
from ..core.transform import transformed
from ..scene.backdrops import Shot, has_backdrop, render_backdrops
from ..scene.cameras import object_camera, render_size, viewport_camera
from ..scene.editing import replace_with_copy, splats_to_copy
from ..scene.engine_access import engine
from ..scene.objects import SplatReference, original_splats, shown_splats
from ..scene.outputs import check_outputs
from ..scene.photo_shoot import PhotoShoot
from ..scene.pictures import set_image, show_image
from ..scene.settings import overwrite_property, path_property, properties_of, settings_from
from ..scene.staging import as_rendered, may_change_with_time, names_in_viewport, stage
from ..scene.viewing import use_true_colour
from .base import SAVES_A_FILE, Job, OnSplat, Operator, Pending, Steps, path_of

PREVIEW = "Splat Preview"
VIEWS = [
    ("CAMERA", "Camera", "The scene's camera; with none, a view of the whole subject"),
    ("VIEWPORT", "View", "What the 3D viewport shows"),
]


class Rendering(Job):
    bl_options = set()
    PROPERTIES = {
        "view": EnumProperty(name="From", items=VIEWS),
        "overwrite": overwrite_property(),
        **properties_of(RenderSettings, options={"SKIP_SAVE"}),
    }

    def camera(self, turning: bool = False) -> Camera:
        context = bpy.context
        if self.view == "VIEWPORT" and (camera := viewport_camera(context)):
            return camera
        if context.scene.camera:
            return object_camera(context, context.scene.camera)
        return framed(self.subject_splats(), 35, *render_size(context.scene), turning=turning)

    def shown_objects(self) -> AbstractContextManager[None]:
        return as_rendered(bpy.context) if self.view == "CAMERA" else nullcontext()

    def subject_splats(self) -> Splats:
        """A thinned copy of the scene's splats in the world, to aim a camera by."""
        with self.shown_objects():
            places = stage(bpy.context, for_render=self.view == "CAMERA")[0]
        if not places:
            raise SplatelierError("There is no visible splat to render")
        parts = [(original_splats(obj, bare=True), matrix) for obj, matrix in places]
        subject = join([transformed(splats[:: 1 + len(splats) // 20_000], matrix) for splats, matrix in parts])
        return replace(subject, meta={"up": "+Z"})

    def settings(self) -> RenderSettings:
        return settings_from(RenderSettings, bpy.context.scene.splatelier.render, self)

    def submit(
        self, camera: Camera, path: Path | str, sent: set[str], is_last: bool = True, backdrop: Sequence[str] = ()
    ) -> Pending:
        """`sent` names the splats that the engine holds from earlier frames."""
        with self.shown_objects():
            places, triangles = stage(bpy.context, for_render=self.view == "CAMERA")
            unsent = {obj for obj, _ in places if obj.name_full not in sent}
            changed = {obj.name_full: shown_splats(bpy.context, obj) for obj in unsent}
        if not places and not sent and is_last:
            raise SplatelierError("There is no visible splat to render")
        sent.update(changed)
        return engine().submit(
            rendering.render_frame,
            changed=changed,
            places=[(obj.name_full, matrix) for obj, matrix in places],
            triangles=triangles,
            backdrop=list(backdrop),
            camera=camera,
            settings=self.settings(),
            path=str(path),
            is_last=is_last,
        )


class RenderPreview(Rendering):
    """Draw the scene's splats exactly and in true colour, into an image"""

    bl_idname, bl_label = "splatelier.render_preview", "Render Preview"
    __annotations__ = {
        **Rendering.PROPERTIES,
        "filepath": path_property("Also write a .png, .jpg or .exr"),
    }

    def work(self) -> Steps:
        if path := self.filepath and path_of(self.filepath):
            check_picture_output(path)
            check_outputs([path], self.overwrite)
        rgba = yield self.submit(self.camera(), path, set())
        show_image(bpy.context, set_image(PREVIEW, rgba))


class RenderToFile(Rendering):
    """Render a still, a turntable or the scene's animation to pictures, EXR passes or a video"""

    bl_idname, bl_label = "splatelier.render_to_file", "Render to File"
    __annotations__ = {
        **SAVES_A_FILE,
        "motion": EnumProperty(
            name="Motion",
            items=[
                ("STILL", "Still", "The current frame"),
                ("TURNTABLE", "Turntable", "One turn about the splats' vertical axis"),
                ("ANIMATION", "Animation", "The scene's frame range"),
            ],
        ),
        "composite": BoolProperty(
            name="Meshes and World",
            description="Have Blender render them, and put them in with the splats. Off, they are transparent",
            default=True,
        ),
        **Rendering.PROPERTIES,
    }

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        if self.properties.is_property_set("filepath", ghost=False):
            return Job.invoke(self, context, event)
        self._from_browser, self.filepath = True, self.motion.lower() + (".png" if self.motion == "STILL" else ".mp4")
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def execute(self, context: bpy.types.Context) -> set[str]:
        if not getattr(self, "_from_browser", False):
            return super().execute(context)
        # The file browser ends in execute; a second call runs the job without freezing Blender.
        given = {name: getattr(self, name) for name in self.PROPERTIES if self.properties.is_property_set(name)}
        try:
            bpy.ops.splatelier.render_to_file(
                "INVOKE_DEFAULT", filepath=self.filepath, motion=self.motion, composite=self.composite, **given
            )
        except RuntimeError:  # the inner call has reported it
            return {"CANCELLED"}
        return {"FINISHED"}

    def work(self) -> Steps:
        path, render = path_of(self.filepath), bpy.context.scene.render
        check_picture_output(path, suffixes=STILLS + VIDEOS * (self.motion != "STILL"))
        check_outputs([path] if self.motion == "STILL" else files_of_sequence(path, self._numbers()), self.overwrite)
        if is_video(path):
            check_video_size((camera := self.camera()).width, camera.height)
        fps, shots = render.fps / render.fps_base, self._shots()
        with tempfile.TemporaryDirectory(prefix="splatelier-", ignore_cleanup_errors=True) as folder:
            pattern = Path(folder, "frame.png") if is_video(path) else path
            stills = [path] if self.motion == "STILL" else files_of_sequence(pattern, self._numbers())
            yield from self._render(shots, stills, (yield from self._backdrops(shots, folder)))
            if is_video(path):
                yield from engine().submit(rendering.make_video, stills=list(map(str, stills)), path=str(path), fps=fps)
        self.report({"INFO"}, f"Rendered {path.name}")

    def _numbers(self) -> range:
        scene = bpy.context.scene
        if self.motion == "TURNTABLE":
            return range(1, self.settings().frames + 1)
        return range(scene.frame_start, scene.frame_end + 1, scene.frame_step)

    def _shots(self) -> list[Shot]:
        scene, camera = bpy.context.scene, self.camera(turning=self.motion == "TURNTABLE")
        if self.motion == "TURNTABLE":
            pivot = centre_of(subject_points(self.subject_splats()))
            return [
                (scene.frame_current, one) for one in orbit(camera, pivot, np.array([0, 0, 1]), len(self._numbers()))
            ]
        if self.motion == "STILL":
            self.subject_splats()  # with none, it ends here, and not after the meshes
        is_own = scene.camera and (self.view == "CAMERA" or not viewport_camera(bpy.context))
        frames = self._numbers() if self.motion == "ANIMATION" else [scene.frame_current]
        return [(frame, None if is_own else camera) for frame in frames]

    def _backdrops(self, shots: list[Shot], folder: str) -> Generator[Pending, Any, list[list[str]]]:
        if not (self.composite and has_backdrop((context := bpy.context).scene)):
            return [[]] * len(shots)
        engine()  # its absence ends the job now, and it starts meanwhile
        shown = None if self.view == "CAMERA" else names_in_viewport(context)
        return list((yield from PhotoShoot(context, render_backdrops, shots=shots, folder=folder, shown=shown)))

    def _render(self, shots: list[Shot], stills: list[Path], backdrops: list[list[str]]) -> Steps:
        current, sent = bpy.context.scene.frame_current, set[str]()
        try:
            for index, ((frame, camera), still, backdrop) in enumerate(zip(shots, stills, backdrops, strict=True)):
                if self.motion == "ANIMATION" or (any(backdrop) and not index):  # the meshes were rendered as keyed
                    bpy.context.scene.frame_set(frame)
                    sent -= {obj.name_full for obj in bpy.data.objects if may_change_with_time(obj)}
                self.share = (index / len(shots), f"Frame {index + 1} of {len(shots)}")
                yield self.submit(camera or self.camera(), still, sent, index == len(shots) - 1, backdrop)
        finally:
            self.share = None
            if current != bpy.context.scene.frame_current:
                bpy.context.scene.frame_set(current)


class ConvertRenderer(OnSplat, Job):
    """Add a copy of the splat that is fitted for the other renderer, and hide this one. It needs no photos"""

    bl_idname, bl_label, changes_it = "splatelier.convert_renderer", "Convert", False
    __annotations__ = properties_of(ConvertSettings, options={"SKIP_SAVE"})

    def work(self) -> Steps:
        reference, splats = SplatReference(obj := bpy.context.active_object), splats_to_copy(bpy.context, obj)
        settings = settings_from(ConvertSettings, self)
        if settings.renderer == "keep":
            settings = replace(settings, renderer=SORTED if renderer_of(splats) == WEIGHTED_SUM else WEIGHTED_SUM)
        fitted = yield from engine().submit(training.convert, splats=splats, settings=settings)
        replace_with_copy(bpy.context, reference.unchanged(), fitted, settings.renderer.title())


class UseTrueColour(Operator):
    """Set the scene's view transform to Standard, so that the viewport and F12 show a splat's own colours"""

    bl_idname, bl_label = "splatelier.use_true_colour", "Use True Colour"

    def run(self, context: bpy.types.Context) -> None:
        use_true_colour(context.scene)


CLASSES = (RenderPreview, RenderToFile, ConvertRenderer, UseTrueColour)
