"""Finding the subject of a splat, and cameras that show it."""

import math
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ..axes import up_axis, upright
from ..camera import Camera, check_picture_size
from ..errors import SplatelierError
from ..splats import Splats
from ..support.arrays import Array, lengths, unit
from .outputs import is_video

_ELEVATION = math.radians(20)  # enough to show the ground, as a person standing by would see it
_MARGIN = 1.12  # the subject's points are centres, and their splats reach beyond them
# Both heuristic: how many times fewer splats a background has in a cell than the subject, and the ratio of two radii
# between which next to nothing lies.
_SPARSE, _GAP = 15, 3
_FEW = 200  # too few to have a density


def subject_points(splats: Splats) -> Array:
    """Some thousands of the subject's means, without its background, floaters and what is nearly transparent."""
    step = slice(None, None, 1 + len(splats) // 20_000)
    points, opacities = splats.means[step].astype(float), splats.opacities[step]
    if len(points) == 0:
        return np.array([[-1.0] * 3, [1.0] * 3])
    is_solid = opacities >= 0.3 * np.median(opacities)  # faint splats are haze
    points, sizes = points[is_solid], np.abs(splats.scales[step][is_solid]).max(axis=1)
    whole, dense = _bounds(points), _bounds(_dense_cluster(points))
    low, high = whole if np.ptp(whole, axis=0).max() < 1.5 * np.ptp(dense, axis=0).max() else dense  # a plinth belongs
    inside = ((points >= low) & (points <= high)).all(axis=1)
    pad = 2 * float(np.median(sizes[inside])) or 1e-6
    return np.concatenate([points[inside] - pad, points[inside] + pad])


def _bounds(points: Array) -> Array:
    """Two corners. A thing ends within twice the radius that holds 85% of it, and 0.1% of its splats are strays."""
    distances = lengths(points - np.median(points, axis=0))
    return np.quantile(points[distances <= 2 * np.quantile(distances, 0.85)], [0.001, 0.999], axis=0, method="nearest")


def _dense_cluster(points: Array) -> Array:
    """A scan is dense where its cameras looked: ground and sky are far sparser, and other objects lie beyond a gap."""
    if len(points) < _FEW:
        return points
    some = points[:: 1 + len(points) // 1000]
    tried = some[:: 1 + len(some) // 64]
    radii = np.quantile(lengths(some - tried[:, None]), 0.25, axis=1)  # of the balls that hold a quarter
    offsets = points - tried[radii.argmin()]
    cells = (offsets / (radii.min() or 1) + 512.5).clip(0, 1023).astype(int) @ (1, 1 << 10, 1 << 20)
    _, inverse, counts = np.unique(cells, return_inverse=True, return_counts=True)
    is_dense = counts[inverse] >= np.quantile(counts[inverse], 0.8) / _SPARSE
    distances = np.sort(own := lengths(offsets[is_dense]))
    within = np.arange(len(own) // 4, len(own))
    farther = distances.searchsorted(_GAP * distances[within], "right")
    return points[is_dense][own <= _GAP * distances[within[(farther <= 1.05 * (within + 1)).argmax()]]]


def centre_of(points: Array) -> Array:
    return (points.min(axis=0) + points.max(axis=0)) / 2


def framed(
    splats: Splats, fov: float, width: int, height: int, up: Array | None = None, turning: bool = False
) -> Camera:
    """From the front and a little above. If `turning`, far enough back for a whole turn."""
    _, ahead, file_up = upright(up_axis(splats))
    up = file_up if up is None else unit(np.asarray(up, float))
    ahead = unit(np.cross(up, np.cross(file_up if abs(ahead @ up) > 0.9 else ahead, up)))
    back, points = math.sin(_ELEVATION) * up - math.cos(_ELEVATION) * ahead, splats.origin + subject_points(splats)
    centre = centre_of(points)
    close, distance = Camera.look_at(centre + back, centre, up, fov, width, height), 0.0
    for camera in orbit(close, centre, up, 24 if turning else 1):
        x, y, z = camera.view[:3, :3] @ (points - centre).T
        needed = _MARGIN * np.maximum(np.abs(x) * camera.fx / camera.cx, np.abs(y) * camera.fy / camera.cy) - z
        distance = max(distance, needed.max())
    return Camera.look_at(centre + distance * back, centre, up, fov, width, height)


def orbit(camera: Camera, pivot: Array, axis: Array, frames: int) -> list[Camera]:
    """One whole turn about a line, starting at `camera`."""
    cross, cameras = np.cross(np.eye(3), unit(np.asarray(axis, float))), []
    for angle in np.arange(frames) * 2 * math.pi / frames:
        rotation = np.eye(4)
        rotation[:3, :3] += math.sin(angle) * cross + (1 - math.cos(angle)) * cross @ cross
        rotation[:3, 3] = pivot - rotation[:3, :3] @ pivot
        cameras.append(replace(camera, view=camera.view @ rotation))
    return cameras


@dataclass(frozen=True)
class Framing:
    """A view of a splat, in its file's coordinates. What is left out is chosen so that the whole subject shows."""

    size: tuple[int, int] = (1024, 1024)
    fov: float = 45.0
    eye: tuple[float, ...] | None = None
    target: tuple[float, ...] | None = None
    up: tuple[float, ...] | None = None
    turntable: bool = False
    fps: int = 30

    def __post_init__(self) -> None:
        check_picture_size(*self.size)
        if not 0 < self.fov < 180:
            raise SplatelierError(f"The angle of view must be between 0 and 180 degrees, not {self.fov}")
        for name, vector in (("eye", self.eye), ("target", self.target), ("up direction", self.up)):
            if vector is not None and not np.isfinite(vector).all():
                raise SplatelierError(f"The camera's {name} must be three finite numbers")
        if self.up is not None and not any(self.up):
            raise SplatelierError("The camera's up direction must not be zero")
        if not 1 <= self.fps <= 240:
            raise SplatelierError(f"The frames in a second must be from 1 to 240, not {self.fps}")

    def turns(self, path: Path) -> bool:
        return self.turntable or is_video(path)

    def cameras(self, subject: Splats, frames: int = 0) -> list[Camera]:
        """One, or with `frames`, a whole turn."""
        up = np.asarray(self.up or upright(up_axis(subject))[2])
        target = np.asarray(self.target or subject.origin + centre_of(subject_points(subject)))
        eye = self.eye or framed(subject, self.fov, *self.size, up, turning=frames > 0).eye
        first = Camera.look_at(eye, target, up, self.fov, *self.size)
        return orbit(first, target, up, frames) if frames else [first]
