"""Painted splats into a texture. Each texel takes the colour at its own place in space, so UV borders leave no seam."""

import math

import numpy as np
from scipy.ndimage import distance_transform_edt

from ..camera import Camera
from ..points.neighbours import Neighbours
from ..render.occluders import mesh_depth
from ..render.outputs import to_bytes
from ..render.projection import quat_to_matrix
from ..splats import Splats
from ..support.arrays import Array, floats, unit
from ..support.kernels import kernel
from ..support.parallel import parallel_for
from ..support.progress import Progress
from .mesh import Mesh, face_vectors, interpolated

_NEAREST = 6
_CHUNK = 1 << 18  # texels


def baked(mesh: Mesh, uvs: Array, painted: Splats, side: int, progress: Progress) -> Array:
    """(side, side, 4) bytes, from the lowest row up. Of triangles that share texels, the first has them."""
    owners, image = _owners(uvs, side), np.empty((side * side, 4), np.uint8)
    texels, neighbours = np.flatnonzero(owners >= 0), Neighbours(painted.means)
    normals, colours = floats(unit(face_vectors(mesh.corners))), floats(painted.colours.clip(0, 1))
    to_shares = floats(np.linalg.pinv(np.dstack([uvs * side, np.ones((len(uvs), 3))]).astype(float)))
    for start in range(0, len(texels), _CHUNK):
        progress(start / len(texels), "Baking the texture")
        triangles = owners.ravel()[own := texels[start : start + _CHUNK]]
        centres = floats(np.column_stack([own % side + 0.5, own // side + 0.5, np.ones(len(own))]))
        points = interpolated(mesh.corners, triangles, shares := interpolated(to_shares, triangles, centres))
        found = mesh.texels_at(triangles, shares)  # its alpha stays
        shapes = painted.means, painted.scales, painted.quats, painted.opacities
        near = neighbours.nearest(points, _NEAREST)
        parallel_for(_blend, len(own), points, normals[triangles], near, *shapes, colours, found)
        image[own] = to_bytes(found)
    # The gaps take the nearest texel's colour, so that filtering meets no other at a border.
    rows, columns = distance_transform_edt(owners < 0, return_distances=False, return_indices=True)
    return image.reshape(side, side, 4)[rows, columns]


def _owners(uvs: Array, side: int) -> Array:
    """Each texel's triangle, or -1: a z-buffer of the UVs, with each triangle's number as its depth."""
    depths = np.broadcast_to(np.arange(1.0, len(uvs) + 1)[:, None], (len(uvs), 3))
    camera = Camera(np.eye(4), side, side, side, side, 0, 0, orthographic=True)
    return np.rint(np.nan_to_num(mesh_depth(np.dstack([uvs, depths]), camera), posinf=0)).astype(np.int32) - 1


@kernel
def _blend(
    start: int,
    stop: int,
    points: Array,
    normals: Array,
    near: Array,
    means: Array,
    scales: Array,
    quats: Array,
    opacities: Array,
    colours: Array,
    found: Array,
) -> None:
    """found[i, :3] = the mean colour of the `near` splats, by their alphas as seen along the normal.

    With the splat's axes a_k and d its offset, the least |(d + t n) . a_k / s_k|^2 over t is dd - dn^2 / nn.
    """
    for i in range(start, stop):
        red = green = blue = total = 0.0
        for j in near[i]:
            m, dd, dn, nn = quat_to_matrix(quats[j, 0], quats[j, 1], quats[j, 2], quats[j, 3]), 0.0, 0.0, 0.0
            for k in range(3):
                d = n = 0.0
                for axis in range(3):
                    d += m[3 * axis + k] * (points[i, axis] - means[j, axis]) / scales[j, k]
                    n += m[3 * axis + k] * normals[i, axis] / scales[j, k]
                dd, dn, nn = dd + d * d, dn + d * n, nn + n * n
            weight = opacities[j] * math.exp(-min(dd - dn * dn / (nn + 1e-300), 30)) + 1e-20
            red, green, blue = (
                red + weight * colours[j, 0],
                green + weight * colours[j, 1],
                blue + weight * colours[j, 2],
            )
            total += weight
        found[i, 0], found[i, 1], found[i, 2] = red / total, green / total, blue / total
