"""Painting a mesh: sample it, paint the samples as any splat, and bake."""

from ....errors import SplatelierError
from ....meshes.mesh import Mesh
from ....meshes.sampling import sampled
from ....meshes.settings import MeshSettings
from ....stylize.budgets import MESH_SAMPLES
from ....stylize.recipe import Recipe
from ....support.arrays import Array
from ....support.progress import Progress, part
from .painting import easel


def paint_mesh(progress: Progress, mesh: Mesh, uvs: Array, recipe: Recipe, settings: MeshSettings) -> Array:
    """The texture on `uvs`. The recipe's views are in the world."""
    from ....meshes.baking import baked
    from ....stylize.pipeline import stylize

    splats = sampled(mesh, MESH_SAMPLES, settings.shading).with_origin(mesh.origin)
    if len(splats) == 0:
        raise SplatelierError("The mesh is wholly transparent: there is nothing to paint")
    share = 0.95 if recipe.settings.refine else 0.6
    painted = stylize(
        splats,
        recipe.pictures,
        recipe.settings,
        part(progress, 0, share),
        weights=recipe.weights,
        views=recipe.views,
        easel=easel(),
    )
    return baked(mesh, uvs, painted, settings.texture_size, part(progress, share, 1))
