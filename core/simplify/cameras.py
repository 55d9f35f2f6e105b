"""The cameras from which a simplified splat must look like the whole one."""

from dataclasses import replace

import numpy as np

from ..camera import Camera
from ..harmonics import sphere_points
from ..placement import Placement
from ..render.framing import centre_of, subject_points
from ..rotations import normalised, to_matrices
from ..splats import Splats
from ..support.arrays import lengths
from ..support.progress import Progress
from ..views.automatic import views_throughout
from ..views.survey import with_short_side

_AROUND, _FOV = 64, 45  # about 25 degrees apart
_DISTANCES = (0.55, 1.1)  # of that from which the whole subject shows
_INSIDE, _NAMED = 384, 128
_ASIDE = 0.06  # how far a named view is turned: the deviation of a quaternion's vector part


def inside_cameras(splats: Splats, progress: Progress) -> list[Camera]:
    """Of a room or a street. An object has none."""
    return views_throughout(splats, Placement.of(splats).frame, _INSIDE, progress)


def cameras_for(splats: Splats, inside: list[Camera], named: list[Camera], side: int) -> list[Camera]:
    """From every side, or mostly from `inside`; and many near the `named`. In a random order."""
    random = np.random.default_rng(0)
    cameras = _around(splats, random)[:: 4 if inside else 1] + inside
    cameras += [_turned(named[k % len(named)], random) for k in range(min(len(cameras), _NAMED) if named else 0)]
    return [with_short_side(cameras[index], side) for index in random.permutation(len(cameras))]


def _around(splats: Splats, random: np.random.Generator) -> list[Camera]:
    """A closer view is aimed farther from the centre."""
    points, cameras = subject_points(splats), []
    centre = centre_of(points)
    whole = np.quantile(lengths(points - centre), 0.98) / np.sin(np.radians(_FOV / 2))
    for outward in sphere_points(_AROUND):
        distance = random.uniform(*_DISTANCES)
        target = centre + (random.choice(points) - centre) * max(0, 1 - distance)
        cameras.append(Camera.look_at(target + outward * whole * distance, target, random.normal(size=3), _FOV, 1, 1))
    return cameras


def _turned(camera: Camera, random: np.random.Generator) -> Camera:
    turn = np.eye(4)
    turn[:3, :3] = to_matrices(normalised(np.array([[1, *random.normal(0, _ASIDE, 3)]])))[0]
    return replace(camera, view=turn @ camera.view)
