"""From Gaussians in space to ellipses on the picture. `project_splat` runs on the processor and on CUDA."""

import math
from typing import Any

import numpy as np

from ..arrays import Array, floats, in_blocks
from ..camera import Camera
from ..harmonics import SH_0, basis
from ..kernels import inlined, kernel, matrix_of
from ..splats import Splats

# A projected splat is one row, which fills a cache line. The conic is the exponent's: a dx dx + b dx dy + c dy dy.
U, V, CONIC, OPACITY, REACH, COLOUR, DEPTH, NORMAL, ROW = 0, 1, 2, 5, 6, 8, 11, 12, 16
LEAST_ALPHA = 1 / 255
DILATION = 0.3  # square pixels added to every ellipse

basis_at = inlined(basis)


def splat_arrays(splats: Splats) -> tuple[Array, ...]:
    return tuple(
        map(floats, (splats.means, splats.scales, splats.quats, splats.opacities, splats.dc, splats.harmonics))
    )


def setup(camera: Camera, model: Array, antialiased: bool, normals: bool) -> tuple[Any, ...]:
    """The constants of one object seen by one camera, as `project_splat` takes them."""
    view = camera.view @ model
    inverse = np.linalg.pinv(view)
    lens = (camera.fx, camera.fy, camera.cx, camera.cy, camera.width, camera.height, camera.near, camera.far)
    groups = (view[0], view[1], view[2], inverse[:3, 2 if camera.orthographic else 3], lens)
    switches = (bool(camera.orthographic), antialiased, normals)
    return (*(tuple(map(float, group)) for group in groups), float(np.linalg.norm(view[:3, :3], 2)), switches)


@inlined
def smaller(a: float, b: float) -> float:
    """numba 0.68 cannot compile Python's own min and max for CUDA."""
    return a if a < b else b


@inlined
def larger(a: float, b: float) -> float:
    return a if a > b else b


@inlined
def dot(row: Any, x: float, y: float, z: float) -> float:
    return row[0] * x + row[1] * y + row[2] * z


@inlined
def project_splat(i: int, arrays: Any, constants: Any, rows: Array, slot: int) -> bool:
    """Fill `rows[slot]` from splat `i`, if the camera sees it."""
    means, scales, quats, opacities, dc, harmonics = arrays
    centre, sizes = (means[i, 0], means[i, 1], means[i, 2]), (scales[i, 0], scales[i, 1], scales[i, 2])
    quat = (quats[i, 0], quats[i, 1], quats[i, 2], quats[i, 3])
    if not place_splat(centre, sizes, quat, np.float64(opacities[i]), constants, rows, slot):
        return False
    _shade(i, dc, harmonics, ray_to(centre, constants), rows, slot)
    return True


@inlined
def ray_to(centre: Any, constants: Any) -> Any:
    """The unit direction in which the camera sees a point, and the inverse of its distance."""
    eye, orthographic = constants[3], constants[6][0]
    x, y, z = eye if orthographic else (centre[0] - eye[0], centre[1] - eye[1], centre[2] - eye[2])
    inverse = 1 / math.sqrt(x * x + y * y + z * z)
    return x * inverse, y * inverse, z * inverse, inverse


@inlined
def seen_centre(centre: Any, constants: Any) -> Any:
    """A point's depth, the scale of things there, its pixel from the optical axis, and the slopes of the rays there."""
    right, down, forward, _, (fx, fy, cx, cy, width, height, _, _), _, (orthographic, _, _) = constants
    x, y, z = centre
    depth = dot(forward, x, y, z) + forward[3]
    shrink = 1.0 if orthographic else 1 / depth
    u, v = fx * shrink * (dot(right, x, y, z) + right[3]), fy * shrink * (dot(down, x, y, z) + down[3])
    # Far outside the picture the linear approximation would blow a splat up, so its slopes are held near the edge.
    slope_u = 0.0 if orthographic else smaller(larger(u, -cx - 0.15 * width), 1.15 * width - cx)
    slope_v = 0.0 if orthographic else smaller(larger(v, -cy - 0.15 * height), 1.15 * height - cy)
    return depth, shrink, u, v, slope_u, slope_v


@inlined
def place_splat(centre: Any, sizes: Any, quat: Any, opacity: Any, constants: Any, rows: Array, slot: int) -> bool:
    """Fill all of `rows[slot]` but its colour, if the camera sees the splat."""
    right, down, forward, _, lens, stretch, (orthographic, antialiased, normals) = constants
    fx, fy, cx, cy, width, height, near, far = lens
    depth, shrink, u, v, slope_u, slope_v = seen_centre(centre, constants)
    if not (near < depth < far and opacity > LEAST_ALPHA):
        return False
    u, v = u + cx, v + cy
    bound = 3.4 * larger(abs(sizes[0]), larger(abs(sizes[1]), abs(sizes[2]))) * stretch * shrink
    if not (
        _touches(u, bound * (fx + abs(slope_u)) + 2, width) and _touches(v, bound * (fy + abs(slope_v)) + 2, height)
    ):
        return False
    m = matrix_of(quat[0], quat[1], quat[2], quat[3])
    axis_0 = _seen_axis(right, down, forward, m[0], m[3], m[6], sizes[0])
    axis_1 = _seen_axis(right, down, forward, m[1], m[4], m[7], sizes[1])
    axis_2 = _seen_axis(right, down, forward, m[2], m[5], m[8], sizes[2])
    xx = xy = yy = 0.0
    for axis in (axis_0, axis_1, axis_2):
        du, dv = (fx * axis[0] - slope_u * axis[2]) * shrink, (fy * axis[1] - slope_v * axis[2]) * shrink
        xx, xy, yy = xx + du * du, xy + du * dv, yy + dv * dv
    thin = larger(xx * yy - xy * xy, 0.0)
    determinant = thin + DILATION * (xx + yy + DILATION)
    if antialiased:
        opacity *= math.sqrt(thin / determinant)
    xx, yy, extent = xx + DILATION, yy + DILATION, 2 * math.log(opacity / LEAST_ALPHA + 1e-30)
    if not extent > 0:
        return False
    reach_u, reach_v = math.sqrt(extent * xx), math.sqrt(extent * yy)
    if not (_touches(u, reach_u, width) and _touches(v, reach_v, height) and determinant < 1e300):
        return False
    rows[slot, U], rows[slot, V], rows[slot, OPACITY], rows[slot, DEPTH] = u, v, opacity, depth
    rows[slot, REACH], rows[slot, REACH + 1] = smaller(reach_u, 1e15), smaller(reach_v, 1e15)
    half = 0.5 / determinant
    rows[slot, CONIC], rows[slot, CONIC + 1], rows[slot, CONIC + 2] = -yy * half, 2 * xy * half, -xx * half
    if normals:
        ray = (0.0, 0.0, 1.0) if orthographic else ((u - cx) / fx, (v - cy) / fy, 1.0)
        first = axis_2 if sizes[0] <= smaller(sizes[1], sizes[2]) else axis_0
        second = axis_2 if sizes[1] < sizes[0] and sizes[1] <= sizes[2] else axis_1
        _face(first, second, ray, rows, slot)
    return True


@inlined
def _touches(centre: float, reach: float, size: float) -> bool:
    return centre + reach > 0.5 and centre - reach < size - 0.5


@inlined
def _seen_axis(right: Any, down: Any, forward: Any, x: float, y: float, z: float, size: float) -> Any:
    return dot(right, x, y, z) * size, dot(down, x, y, z) * size, dot(forward, x, y, z) * size


@inlined
def _shade(i: int, dc: Array, harmonics: Array, ray: Any, rows: Array, slot: int) -> None:
    red, green, blue = 0.5 + SH_0 * dc[i, 0], 0.5 + SH_0 * dc[i, 1], 0.5 + SH_0 * dc[i, 2]
    if harmonics.shape[0]:
        terms = basis_at(ray[0], ray[1], ray[2])
        for k in range(harmonics.shape[0]):
            term = terms[k]
            red = red + term * harmonics[k, i, 0]
            green = green + term * harmonics[k, i, 1]
            blue = blue + term * harmonics[k, i, 2]
    rows[slot, COLOUR] = larger(red, 0.0)
    rows[slot, COLOUR + 1] = larger(green, 0.0)
    rows[slot, COLOUR + 2] = larger(blue, 0.0)


@inlined
def _face(a: Any, b: Any, ray: Any, rows: Array, slot: int) -> None:
    """The normal of the plane of two axes, in the camera's frame, towards the camera."""
    x, y, z = a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]
    scale = math.copysign(1 / math.sqrt(x * x + y * y + z * z + 1e-300), -dot(ray, x, y, z))
    rows[slot, NORMAL], rows[slot, NORMAL + 1], rows[slot, NORMAL + 2] = x * scale, y * scale, z * scale


def project(splats: Splats, constants: tuple[Any, ...], rows: Array, sources: Array) -> Array:
    """Fill some of `rows`, note in `sources` which splat each is, and return which rows those are."""
    return np.concatenate(in_blocks(_project, len(splats), splat_arrays(splats), constants, rows, sources, block=32768))


@kernel
def _project(start: int, stop: int, arrays: Any, constants: Any, rows: Array, sources: Array) -> Array:
    slot = start  # rows are packed, so that memory for unseen splats is never touched
    for i in range(start, stop):
        if project_splat(i, arrays, constants, rows, slot):
            sources[slot] = i
            slot += 1
    return np.arange(start, slot)
