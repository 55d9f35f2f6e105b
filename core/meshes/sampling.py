"""A mesh's surface as flat splats, with no training."""

import numpy as np

from ..rotations import normalised
from ..splats import Splats
from ..support.arrays import unit
from .mesh import Mesh, areas_of, even_samples, face_vectors, interpolated

_WIDTH, _THICKNESS = 0.8, 0.05  # of the samples' spacing: wide enough that nothing shows through
_OPACITY = 0.98
_TO_LIGHT = unit(np.array([-0.35, -0.45, 0.82]))  # from above, and a little from the front left


def sampled(mesh: Mesh, count: int, shading: float = 0.0) -> Splats:
    """At most `count`: where the mesh is transparent there are none."""
    triangles, shares = even_samples(mesh.corners, count)
    spacing, texels = np.sqrt(areas_of(mesh.corners).sum() / count), mesh.texels_at(triangles, shares)
    x, y, z = unit(face_vectors(mesh.corners))[triangles].T
    turns = normalised(
        np.column_stack([1 + np.abs(z), -y * np.copysign(1, z), x * np.copysign(1, z), 0 * z])
    )  # Z to the normal
    shade = 1 - shading * (1 - unit(interpolated(mesh.normals, triangles, shares)) @ _TO_LIGHT) / 2
    # Where splats overlap, their opacities add up to that of 2 pi width^2 of them.
    opacities = np.where(texels[:, 3] < 1, 1 - (1 - texels[:, 3]) ** (1 / (2 * np.pi * _WIDTH**2)), _OPACITY)
    splats = Splats.plain(
        interpolated(mesh.corners, triangles, shares),
        spacing * np.array([_WIDTH, _WIDTH, _THICKNESS]),
        turns,
        opacities,
        texels[:, :3] * shade[:, None],
    )
    splats.meta["up"] = "+Z"
    return splats[opacities > 0]
