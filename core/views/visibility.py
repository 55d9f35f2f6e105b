"""Which splats lie on the surface that one camera sees."""

from collections.abc import Sequence

import numpy as np
from scipy.ndimage import maximum_filter

from ..camera import Camera
from ..render.columns import PROJ_DEPTH, PROJ_U, PROJ_V
from ..render.image_based.medians import find_medians
from ..render.occluders import mesh_depth
from ..render.rasterizer import Instance, project
from ..render.tiles import bin_into_tiles, depth_order
from ..support.arrays import Array
from .survey import with_short_side

_SIDE = 512
_SHELL_PIXELS, _SHELL_WIDTHS = 4, 2  # a scan's surface is a shell of splats, so thick behind its median


def seen_pixels(scene: Sequence[Instance], triangles: Array, camera: Camera) -> Array:
    """(n, 2): where the camera sees each of the first instance's splats; NaN for one that is hidden."""
    (splats, model), small = scene[0], with_short_side(camera, _SIDE)
    projected, ids, rows = project(scene, small)
    found = np.full((len(splats), 2), np.nan, np.float32)
    if not (own := rows[ids[rows] < len(splats)]).size:
        return found
    medians = find_medians(
        projected, bin_into_tiles(projected, depth_order(projected, rows), small.width, small.height), small
    )
    surface = np.where(medians.alphas[-1] > 0, projected[medians.rows[-1], PROJ_DEPTH], np.inf)
    surface = maximum_filter(np.minimum(surface, mesh_depth(triangles, small)), 3)
    u, v, depth = projected[own][:, [PROJ_U, PROJ_V, PROJ_DEPTH]].T
    limits = surface[v.clip(0, small.height - 1).astype(int), u.clip(0, small.width - 1).astype(int)]
    pixel = (1 if small.orthographic else depth) / small.fx
    widths = np.median(np.abs(splats.scales[ids[own]]), axis=1) * np.cbrt(abs(np.linalg.det(model)))
    is_seen = depth < limits + _SHELL_PIXELS * pixel + _SHELL_WIDTHS * widths
    found[ids[own[is_seen]]] = np.column_stack([u * camera.width / small.width, v * camera.height / small.height])[
        is_seen
    ]
    return found
