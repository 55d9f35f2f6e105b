"""From Gaussians in space to ellipses on the image. The per-splat functions run on the CPU and on CUDA.

The camera's frame is x right, y down, z forward. Arithmetic is in float64 until a row of `projected` is stored.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ..camera import Camera
from ..harmonics import SH_0, basis
from ..rotations import matrix_entries
from ..splats import Splats
from ..support.arrays import Array, floats
from ..support.kernels import inlined, kernel
from ..support.parallel import parallel_for
from .columns import PROJ_COLOUR, PROJ_CONIC, PROJ_DEPTH, PROJ_NORMAL, PROJ_OPACITY, PROJ_RADIUS, PROJ_U, PROJ_V

# These three are 3DGS's own, and so what every splat was trained under.
MIN_ALPHA = 1 / 255
DILATION = 0.3  # square pixels added to the diagonal of every 2D covariance
_GUARD_BAND = 0.15  # of the image's size, on each side: 1.3 times the angle of view
_MAX_SIGMAS = 3.4  # an opaque splat's alpha falls to MIN_ALPHA at sqrt(2 ln 255) = 3.33

sh_basis, quat_to_matrix = inlined(basis), inlined(matrix_entries)
Vector3 = tuple[float, float, float]


class CameraParams(NamedTuple):
    """One object seen by one camera, as kernels take it."""

    right: tuple[float, ...]  # the three rows of W, the (3, 4) matrix from the object's frame to the camera's
    down: tuple[float, ...]
    forward: tuple[float, ...]
    eye: tuple[float, ...]  # in the object's frame; if orthographic, the direction of view
    fx: float
    fy: float
    cx: float
    cy: float
    width: float
    height: float
    near: float
    far: float
    max_stretch: float  # W's largest singular value
    orthographic: bool
    antialiased: bool
    normals: bool  # whether to fill PROJ_NORMAL

    @classmethod
    def of(cls, camera: Camera, model: Array, antialiased: bool = False, normals: bool = False) -> "CameraParams":
        """`model` is the (4, 4) matrix from the object's frame to the world's."""
        view = camera.view @ model
        centre = np.linalg.pinv(view)[:3, 2 if camera.orthographic else 3]
        right, down, forward, eye = (tuple(map(float, vector)) for vector in (*view[:3], centre))
        intrinsics = {name: float(getattr(camera, name)) for name in ("fx", "fy", "cx", "cy", "width", "height")}
        return cls(
            right, down, forward, eye, **intrinsics,
            near=float(camera.near), far=float(camera.far), max_stretch=float(np.linalg.norm(view[:3, :3], 2)),
            orthographic=bool(camera.orthographic), antialiased=antialiased, normals=normals,
        )  # fmt: skip


class SplatArrays(NamedTuple):
    """The arrays of `Splats`, contiguous."""

    means: Array
    scales: Array
    quats: Array
    opacities: Array
    dc: Array
    harmonics: Array

    @classmethod
    def of(cls, splats: Splats) -> "SplatArrays":
        return cls(*(floats(getattr(splats, name)) for name in cls._fields))


@inlined
def minimum(a: float, b: float) -> float:
    """numba 0.68 cannot compile Python's own min and max for CUDA."""
    return a if a < b else b


@inlined
def maximum(a: float, b: float) -> float:
    return a if a > b else b


@inlined
def dot(row: Any, x: float, y: float, z: float) -> float:
    return row[0] * x + row[1] * y + row[2] * z


@inlined
def project_splat(i: int, splats: SplatArrays, camera: CameraParams, projected: Array, row: int) -> bool:
    """Fill `projected[row]` from splat `i`. False if it is culled."""
    means, scales, quats, opacities, dc, harmonics = splats
    mean, scale = (means[i, 0], means[i, 1], means[i, 2]), (scales[i, 0], scales[i, 1], scales[i, 2])
    quat = (quats[i, 0], quats[i, 1], quats[i, 2], quats[i, 3])
    if not project_shape(mean, scale, quat, np.float64(opacities[i]), camera, projected, row):
        return False
    _shade(i, dc, harmonics, view_direction(mean, camera), projected, row)
    return True


@inlined
def view_direction(mean: Vector3, camera: CameraParams) -> tuple[float, float, float, float]:
    """(mean - eye) / |mean - eye| in the object's frame, and 1 / |mean - eye|."""
    eye = camera.eye
    x, y, z = eye if camera.orthographic else (mean[0] - eye[0], mean[1] - eye[1], mean[2] - eye[2])
    inverse = 1 / math.sqrt(x * x + y * y + z * z)
    return x * inverse, y * inverse, z * inverse, inverse


@inlined
def project_mean(mean: Vector3, camera: CameraParams) -> tuple[float, float, float, float, float, float]:
    """With (x, y, z) = W mean: z, 1 / z, u = fx x / z, v = fy y / z, and u and v clamped to the guard band.

    These u and v count from the principal point; PROJ_U and PROJ_V add cx and cy.

    The clamped ones go into the Jacobian, J = [[fx, 0, -u], [0, fy, -v]] / z: far outside the image, the linear
    approximation would blow a splat up. An orthographic camera has 1 for 1 / z, and 0 for both.
    """
    x, y, z = mean
    cx, cy, width, height = camera.cx, camera.cy, camera.width, camera.height
    depth = dot(camera.forward, x, y, z) + camera.forward[3]
    inverse_z = 1.0 if camera.orthographic else 1 / depth
    u = camera.fx * inverse_z * (dot(camera.right, x, y, z) + camera.right[3])
    v = camera.fy * inverse_z * (dot(camera.down, x, y, z) + camera.down[3])
    before, beyond = _GUARD_BAND, 1 + _GUARD_BAND
    clamped_u = 0.0 if camera.orthographic else minimum(maximum(u, -cx - before * width), beyond * width - cx)
    clamped_v = 0.0 if camera.orthographic else minimum(maximum(v, -cy - before * height), beyond * height - cy)
    return depth, inverse_z, u, v, clamped_u, clamped_v


@inlined
def project_shape(
    mean: Vector3, scale: Vector3, quat: Any, opacity: Any, camera: CameraParams, projected: Array, row: int
) -> bool:
    """Fill all of `projected[row]` but its colour. False if the splat is culled.

    Sigma2D = M M^T + DILATION I, where M = J W R S is (2, 3): the splat's three axes, in pixels.
    """
    fx, fy, cx, cy, width, height = camera.fx, camera.fy, camera.cx, camera.cy, camera.width, camera.height
    depth, inverse_z, u, v, clamped_u, clamped_v = project_mean(mean, camera)
    if not (camera.near < depth < camera.far and opacity > MIN_ALPHA):
        return False
    u, v = u + cx, v + cy
    # A cheap bound first, since most of a room lies outside the image. The dilation adds under 2 pixels.
    bound = _MAX_SIGMAS * maximum(abs(scale[0]), maximum(abs(scale[1]), abs(scale[2]))) * camera.max_stretch * inverse_z
    bound_u, bound_v = bound * (fx + abs(clamped_u)) + 2, bound * (fy + abs(clamped_v)) + 2
    if not (_overlaps(u, bound_u, width) and _overlaps(v, bound_v, height)):
        return False
    m = quat_to_matrix(quat[0], quat[1], quat[2], quat[3])
    axis_0 = _axis_in_camera(camera, m[0], m[3], m[6], scale[0])
    axis_1 = _axis_in_camera(camera, m[1], m[4], m[7], scale[1])
    axis_2 = _axis_in_camera(camera, m[2], m[5], m[8], scale[2])
    xx = xy = yy = 0.0
    for axis in (axis_0, axis_1, axis_2):
        du, dv = (fx * axis[0] - clamped_u * axis[2]) * inverse_z, (fy * axis[1] - clamped_v * axis[2]) * inverse_z
        xx, xy, yy = xx + du * du, xy + du * dv, yy + dv * dv
    undilated = maximum(xx * yy - xy * xy, 0.0)
    determinant = undilated + DILATION * (xx + yy + DILATION)
    if camera.antialiased:  # Mip-Splatting's compensation: the dilation must not add to the integral of alpha
        opacity *= math.sqrt(undilated / determinant)
    # alpha = MIN_ALPHA where d^T Sigma2D^-1 d = 2 log(opacity / MIN_ALPHA)
    xx, yy, extent = xx + DILATION, yy + DILATION, 2 * math.log(opacity / MIN_ALPHA + 1e-30)
    if not extent > 0:
        return False
    radius_u, radius_v = math.sqrt(extent * xx), math.sqrt(extent * yy)
    if not (_overlaps(u, radius_u, width) and _overlaps(v, radius_v, height) and determinant < 1e300):
        return False
    projected[row, PROJ_U], projected[row, PROJ_V] = u, v
    projected[row, PROJ_OPACITY], projected[row, PROJ_DEPTH] = opacity, depth
    projected[row, PROJ_RADIUS] = minimum(radius_u, 1e15)  # so that its square fits float32
    projected[row, PROJ_RADIUS + 1] = minimum(radius_v, 1e15)
    half = 0.5 / determinant
    projected[row, PROJ_CONIC] = -yy * half
    projected[row, PROJ_CONIC + 1] = 2 * xy * half
    projected[row, PROJ_CONIC + 2] = -xx * half
    if camera.normals:
        ray = (0.0, 0.0, 1.0) if camera.orthographic else ((u - cx) / fx, (v - cy) / fy, 1.0)
        first = axis_2 if scale[0] <= minimum(scale[1], scale[2]) else axis_0  # the two longest axes
        second = axis_2 if scale[1] < scale[0] and scale[1] <= scale[2] else axis_1
        _store_normal(first, second, ray, projected, row)
    return True


@inlined
def _overlaps(centre: float, radius: float, size: float) -> bool:
    """Whether an interval reaches the centre of any of `size` pixels."""
    return centre + radius > 0.5 and centre - radius < size - 0.5


@inlined
def _axis_in_camera(camera: CameraParams, x: float, y: float, z: float, scale: float) -> Vector3:
    """A column of W R S."""
    return dot(camera.right, x, y, z) * scale, dot(camera.down, x, y, z) * scale, dot(camera.forward, x, y, z) * scale


@inlined
def _shade(i: int, dc: Array, harmonics: Array, direction: Any, projected: Array, row: int) -> None:
    """colour = max(0, 0.5 + SH_0 dc + sum_k Y_k(direction) harmonics[k])"""
    red, green, blue = 0.5 + SH_0 * dc[i, 0], 0.5 + SH_0 * dc[i, 1], 0.5 + SH_0 * dc[i, 2]
    if harmonics.shape[0]:
        terms = sh_basis(direction[0], direction[1], direction[2])
        for k in range(harmonics.shape[0]):
            term = terms[k]
            red = red + term * harmonics[k, i, 0]
            green = green + term * harmonics[k, i, 1]
            blue = blue + term * harmonics[k, i, 2]
    projected[row, PROJ_COLOUR] = maximum(red, 0.0)
    projected[row, PROJ_COLOUR + 1] = maximum(green, 0.0)
    projected[row, PROJ_COLOUR + 2] = maximum(blue, 0.0)


@inlined
def _store_normal(a: Vector3, b: Vector3, ray: Vector3, projected: Array, row: int) -> None:
    """(a x b) / |a x b| in the camera's frame, signed to face against the ray."""
    x, y, z = a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]
    factor = math.copysign(1 / math.sqrt(x * x + y * y + z * z + 1e-300), -dot(ray, x, y, z))
    projected[row, PROJ_NORMAL] = x * factor
    projected[row, PROJ_NORMAL + 1] = y * factor
    projected[row, PROJ_NORMAL + 2] = z * factor


def project(splats: Splats, camera: CameraParams, projected: Array, splat_ids: Array) -> Array:
    """Fill some rows of `projected` (n, 16), and of `splat_ids` (n,) with each one's splat. Returns those rows."""
    arrays = SplatArrays.of(splats)
    return np.concatenate(parallel_for(_project, len(splats), arrays, camera, projected, splat_ids, block=32768))


@kernel
def _project(
    start: int, stop: int, splats: SplatArrays, camera: CameraParams, projected: Array, splat_ids: Array
) -> Array:
    """Rows are packed from `start` on, so that the memory of culled splats is never touched."""
    row = start
    for i in range(start, stop):
        if project_splat(i, splats, camera, projected, row):
            splat_ids[row] = i
            row += 1
    return np.arange(start, row)
