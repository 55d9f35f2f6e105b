"""The style library: adding and removing pictures, blending them, and trying them all."""

from functools import partial
from pathlib import Path

import bpy
from bpy.props import BoolProperty, IntProperty

from ..core.errors import SplatelierError, note
from ..core.jobs.engine.tasks import painting
from ..core.render.contact_sheet import contact_sheet
from ..core.render.outputs import check_picture_output, write_picture
from ..core.stylize.recipe import Recipe
from ..core.stylize.settings import StylizeSettings
from ..core.stylize.style_picture import is_picture_name, read_style
from ..scene.cameras import thumbnail_camera
from ..scene.carriers import coat_views
from ..scene.engine_access import engine
from ..scene.library import add_to_library, library_images, set_trials
from ..scene.objects import splats_to_paint
from ..scene.outputs import check_outputs
from ..scene.pictures import set_image
from ..scene.reactions import blend_changed
from ..scene.settings import overwrite_property, path_property, settings_from
from ..scene.styles import note_source, picture_of, style_image
from ..scene.views import to_world
from .base import Job, OnSplat, Operator, PicksFiles, Steps, path_of

SHEET = "Splat Styles"
_MOST_FROM_A_FOLDER = 500


class AddStyles(PicksFiles, Operator):
    """Add pictures to the style library. With none selected, add all that are in the folder"""

    bl_idname, bl_label = "splatelier.add_styles", "Add Styles"
    __annotations__ = {
        name: BoolProperty(default=True, options={"HIDDEN"}) for name in ("filter_image", "filter_folder")
    }

    def run(self, context: bpy.types.Context) -> None:
        paths, pictures, problems = [one for path in self.paths() for one in _pictures_in(path)], [], []
        for path in paths:
            try:
                pictures.append((read_style(path), path))
            except SplatelierError as error:
                problems.append(str(error))
        if not pictures:
            raise SplatelierError(problems[0])
        for problem in problems:
            note(problem)
        images = [style_image(picture, path.stem) for picture, path in pictures]
        for image, (_, path) in zip(images, pictures, strict=True):
            note_source(image, path)
            add_to_library(context.scene, image)
        context.scene.splatelier.style = images[0]


def _pictures_in(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    found = sorted(one for one in path.glob("[!.]*") if is_picture_name(one))
    if not 0 < len(found) <= _MOST_FROM_A_FOLDER:
        raise SplatelierError(
            f"{path} holds {len(found):,} pictures; a folder must have from 1 to {_MOST_FROM_A_FOLDER}"
        )
    return found


class RemoveStyle(Operator):
    """Take the chosen style out of the library. Layers keep their pictures"""

    bl_idname, bl_label = "splatelier.remove_style", "Remove Style"

    def run(self, context: bpy.types.Context) -> None:
        state = context.scene.splatelier
        for index in reversed(range(len(state.library))):
            if state.library[index].image in (state.style, None):
                state.library.remove(index)
        state.style = next(iter(library_images(context.scene)), None)


class AddBlend(Operator):
    """Blend another picture into the style"""

    bl_idname, bl_label = "splatelier.add_blend", "Add to Blend"

    def run(self, context: bpy.types.Context) -> None:
        state = context.scene.splatelier
        used = [state.style, *(style.image for style in state.blend)]
        state.blend.add().image = next((one for one in library_images(context.scene) if one not in used), None)


class RemoveBlend(Operator):
    """Take this picture out of the blend"""

    bl_idname, bl_label = "splatelier.remove_blend", "Remove from Blend"
    __annotations__ = {"index": IntProperty(min=0)}

    def run(self, context: bpy.types.Context) -> None:
        context.scene.splatelier.blend.remove(self.index)
        blend_changed(context.scene.splatelier, context)


class TryAll(OnSplat, Job):
    """Render the splat in every style of the library, as the viewport sees it. The splat does not change"""

    bl_idname, bl_label, bl_options, changes_it = "splatelier.try_all", "Try All", set(), False
    __annotations__ = {"filepath": path_property("Also save the sheet as a .png"), "overwrite": overwrite_property()}

    def work(self) -> Steps:
        obj, images = bpy.context.active_object, library_images(bpy.context.scene)
        if not images:
            raise SplatelierError("Add some styles to the library first")
        if path := self.filepath and path_of(self.filepath):
            check_picture_output(path, suffixes=(".png",))
            check_outputs([path], self.overwrite)
        names, splats = [image.name for image in images], splats_to_paint(obj)
        settings = settings_from(StylizeSettings, obj.splatelier.settings)
        camera = thumbnail_camera(bpy.context, obj, splats)
        placed = partial(Recipe, weights=[1.0], settings=settings, views=coat_views(obj), to_world=to_world(obj))
        views = yield from engine().submit(
            painting.try_styles, splats, [placed([picture_of(one)]) for one in images], camera
        )
        set_trials(dict(zip(names, views, strict=True)))
        set_image(SHEET, sheet := contact_sheet(views, names))
        if path:
            write_picture(sheet, path)


CLASSES = (AddStyles, RemoveStyle, AddBlend, RemoveBlend, TryAll)
