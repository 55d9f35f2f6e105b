"""Splats together with a scene's meshes and world, which Blender has rendered apart.

With F the splats in front of the meshes, S all the splats, M the meshes and W the world, each premultiplied:

    result = F + (1 - alpha_F) M + (1 - alpha_M) (S - F + (1 - alpha_S) W)

So a mesh's edge is as clean as its own alpha, and no colour of the world leaks in there.
"""

from collections.abc import Callable
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy.ndimage import distance_transform_edt

from ..camera import Camera
from ..support.arrays import Array
from .frame import Frame
from .occluders import mesh_depth

_SUBPIXELS = (-1 / 3, 0, 1 / 3)


class Backdrop(NamedTuple):
    """Paths of PNG files, or "" for none. Without a picture, the meshes are holes."""

    meshes: str = ""
    world: str = ""


def composited(draw: Callable[[Array | None], Frame], camera: Camera, triangles: Array, backdrop: Backdrop) -> Frame:
    """`draw` renders the splats up to a depth for each pixel."""
    frame = draw(None)
    if not (len(triangles) or any(backdrop)):
        return frame
    whole, front = frame.premultiplied(), np.zeros(4, np.float32)
    meshes, world = (_read(path, camera) for path in backdrop)
    if edges := len(triangles) and _mesh_edges(triangles, camera):
        nearer, farther = draw(edges.near), draw(edges.far)
        front = edges.near_share * nearer.premultiplied() + (1 - edges.near_share) * farther.premultiplied()
    cover = edges.cover if edges and not backdrop.meshes else meshes[..., 3:]
    result = front + (1 - front[..., 3:]) * meshes + (1 - cover) * (whole - front + (1 - whole[..., 3:]) * world)
    if edges and frame.depth is not None:  # a mesh has a depth, but no normal
        assert nearer.depth is not None and nearer.normals is not None and frame.normals is not None
        is_covered, is_mesh = cover[..., 0] > 0.5, ((1 - front[..., 3:]) * meshes)[..., 3] > 0.5
        frame = replace(
            frame,
            depth=np.where(is_mesh, edges.near, np.where(is_covered, nearer.depth, frame.depth)),
            normals=np.where(is_covered[..., None], nearer.normals, frame.normals) * ~is_mesh[..., None],
        )
    return replace(frame, colour=result[..., :3], alpha=result[..., 3].clip(0, 1))


class _Edges(NamedTuple):
    """Within each pixel. One that no mesh touches has the depths of the nearest that is touched."""

    near: Array
    far: Array
    near_share: Array  # (h, w, 1): of the meshes' part, where one's edge crosses another
    cover: Array  # (h, w, 1)


def _mesh_edges(triangles: Array, camera: Camera) -> _Edges | None:
    moved = (replace(camera, cx=camera.cx + x, cy=camera.cy + y) for x, y in product(_SUBPIXELS, repeat=2))
    depths = np.array([mesh_depth(triangles, one) for one in moved])
    if not (counts := (is_hit := np.isfinite(depths)).sum(axis=0, dtype=np.float32)).any():
        return None
    near, far = depths.min(axis=0), depths.max(axis=0, where=is_hit, initial=0)
    share = (depths <= (near + far) / 2).sum(axis=0, dtype=np.float32) / np.maximum(counts, 1)
    nearest = tuple(distance_transform_edt(counts == 0, return_distances=False, return_indices=True))
    return _Edges(near[nearest], far[nearest], share[nearest][..., None], counts[..., None] / len(depths))


def _read(path: str, camera: Camera) -> Array:
    """Premultiplied. A world of one colour comes as a few pixels."""
    if not path:
        return np.zeros(4, np.float32)
    with Image.open(path) as file:
        pixels = np.asarray(file.convert("RGBA").resize((camera.width, camera.height))) / np.float32(255)
    pixels[..., :3] *= pixels[..., 3:]
    return pixels
