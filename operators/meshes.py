"""Painting a mesh, for Stylize and Refine; and making splats of one."""

from dataclasses import asdict, replace
from typing import Any

import bpy
from mathutils import Matrix

from ..core.errors import SplatelierError
from ..core.jobs.engine.tasks import meshes
from ..core.meshes.sampling import sampled
from ..core.meshes.settings import MeshSettings, SamplingSettings
from ..core.stylize.budgets import MESH_SAMPLES
from ..core.stylize.recipe import Recipe
from ..core.stylize.settings import StylizeSettings
from ..scene.choice import quietly, show_settings
from ..scene.editing import hide
from ..scene.engine_access import engine
from ..scene.mesh_paint import paint_of, remove_paint, set_paint
from ..scene.meshes import is_mesh, read_for_painting, read_mesh, topology_of
from ..scene.objects import is_splat, present_splats
from ..scene.settings import properties_of, settings_from
from ..scene.snapshots import with_uid
from ..scene.styles import style_image
from ..scene.viewing import show_materials
from ..scene.views import views_in_world
from .base import OnSplat, Operator, Steps
from .painting import Pictures, source_of_views, views_file


class OnSurface(OnSplat):
    """For operators that paint a splat or a mesh."""

    wanted = "Select a splat or a mesh first. Convert text and curves to a mesh"
    OF_MESHES = properties_of(MeshSettings, options={"SKIP_SAVE"})

    @staticmethod
    def target(context: bpy.types.Context) -> Any:
        return obj if is_splat(obj := context.active_object) or is_mesh(obj) else None


class OnMesh(OnSplat):
    wanted = "Select a mesh first"

    @staticmethod
    def target(context: bpy.types.Context) -> Any:
        return obj if is_mesh(obj := context.active_object) else None


def paint_mesh(obj: bpy.types.Object, operator: Any, pictures: Pictures, settings: StylizeSettings) -> Steps:
    """Always from the materials that it had before any paint."""
    context, worker, (_, pixels, weights) = bpy.context, engine(), map(list, zip(*pictures, strict=True))
    own, source = settings_from(MeshSettings, obj.splatelier.mesh, operator), source_of_views(obj, operator)
    settings = replace(settings, views=views_file(obj, operator) if source == "FILE" else "")
    recipe = Recipe(pixels, weights, settings, views=views_in_world(context, obj, source))
    name, uid, topology = obj.name, obj.session_uid, topology_of(obj)
    mesh, layout = read_for_painting(context, obj, MESH_SAMPLES)
    texture = yield from worker.submit(meshes.paint_mesh, mesh, layout.uvs, recipe, own)
    if (obj := with_uid(bpy.data.objects, uid)) is None or obj.mode != "OBJECT" or topology_of(obj) != topology:
        raise SplatelierError(f"{name} was edited or removed meanwhile, so the result no longer fits it")
    with quietly():
        for key, value in asdict(own).items():
            setattr(obj.splatelier.mesh, key, value)
    styles = [(style_image(picture, title), weight) for title, picture, weight in pictures]
    set_paint(obj, texture, layout.name, layout.new, settings, styles)
    show_settings(obj, paint_of(obj))
    show_materials(bpy.context)


class RemovePaint(OnMesh, Operator):
    """Show the mesh's own materials again"""

    bl_idname, bl_label = "splatelier.remove_paint", "Remove Paint"

    def run(self, context: bpy.types.Context) -> None:
        if not paint_of(obj := context.active_object):
            raise SplatelierError(f"{obj.name} has no paint")
        for name in remove_paint(obj) & set(obj.data.uv_layers.keys()):
            obj.data.uv_layers.remove(obj.data.uv_layers[name])


class MeshToSplat(OnMesh, Operator):
    """Add a splat of the mesh's surface in the colours that it shows, with no training, and hide the mesh"""

    bl_idname, bl_label, changes_it = "splatelier.mesh_to_splat", "Mesh to Splat", False
    __annotations__ = properties_of(SamplingSettings, options={"SKIP_SAVE"})

    def run(self, context: bpy.types.Context) -> None:
        obj = context.active_object
        count = settings_from(SamplingSettings, obj.splatelier.mesh, self).count
        if not len(splats := sampled(mesh := read_mesh(context, obj, count), count)):
            raise SplatelierError(f"{obj.name} is wholly transparent")
        present_splats(context, [(f"{obj.name} Splat", splats, "+Z")]).matrix_world = Matrix.Translation(mesh.origin)
        hide(obj)


CLASSES = (RemovePaint, MeshToSplat)
