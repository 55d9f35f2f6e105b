"""Views for a splat that comes with none: all around an object, or from the free space in a room or a street.

A scan was trained from one side of its surfaces. From there many small splats show, and from behind a few large ones,
so the number of splats that show in each pixel says which views people would take.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

import numpy as np

from ..camera import Camera
from ..placement import Placement
from ..points.neighbours import Neighbours
from ..render.framing import centre_of, subject_points
from ..splats import Splats
from ..support.arrays import Array, lengths
from ..support.progress import Progress
from .named import MAX_VIEWS, farthest_points
from .survey import SURVEY_SIDE, glance

# All of these are heuristic.
_OBJECT_FOV, _ROOM_FOV = 45, 70
_FILL = 0.92  # half a view's height, over the radius that holds three quarters of an object's splats
_SPOTS = 24  # places that are tried inside
_CLEARANCE = 0.14  # of the scan's height, between such a place and any splat
_ENCLOSED = 0.7  # the least cover of the walls around it, and of the floor
_ALIKE = 0.3  # log sizes of splats that differ by less say nothing, as on a generated surface
_LEAST_SHARE = 0.15  # of the views that show little, so many are kept
_UPSIDE_DOWN = 1.3  # things are scanned from above, so one that shows that much more from below stands on its head
_PROXY_SPLATS = 40_000
_GOLDEN_ANGLE = math.pi * (3 - math.sqrt(5))


def find_views(splats: Splats, frame: Array, progress: Progress) -> list[Camera]:
    """In the coordinates of the means, which `frame` stands upright."""
    views, is_room = _candidates(splats, frame, checkpoint := partial(progress, 0.5, "Choosing views"))
    details = np.array([_detail(splats, view, checkpoint) for view in views])
    below, _, above = np.array_split(details, 3)
    if not is_room and below.mean() > _UPSIDE_DOWN * above.mean():
        views = [replace(view, view=np.diag([-1, -1, 1, 1]) @ view.view) for view in views]
    shares = np.clip((details / (np.quantile(details, 0.6) or 1)) ** 2, _LEAST_SHARE, 1)
    return [view for view, is_due in zip(views, np.diff(np.floor(shares.cumsum()), prepend=-1), strict=True) if is_due]


def views_throughout(splats: Splats, frame: Array, count: int, progress: Progress) -> list[Camera]:
    """Every way, from evenly spread places that have a floor or a ceiling, in small rooms too. An object has none."""
    if not _candidates(splats, frame, partial(progress, 0.5, "Choosing views"))[1]:
        return []
    points, random = subject_points(splats), np.random.default_rng(0)
    low, high = _bounds(levelled := points @ (frame := _room_frame(points, frame)).T)
    spots, height = random.choice(levelled, 20 * count), high[2] - low[2]
    spots[:, 2] = low[2] + height * random.uniform(0.25, 0.65, len(spots))
    gaps = lengths(levelled[Neighbours(levelled).nearest(spots)[:, 0]] - spots)
    spots = spots[gaps >= min(0.7 * _CLEARANCE * height, np.median(gaps))] @ frame
    proxy, views = _proxy(splats), []

    @cache
    def openness(view: Camera) -> float:
        """How far off the nearest part of the picture is. A view from within a wall or a bed shows only blur."""
        progress(0.5, "Choosing views")
        seen = glance(proxy, view.resized(16, 16))
        return float(np.quantile(np.asarray(seen.depth) * (seen.alpha > 0.5), 0.25))

    for eye in spots[farthest_points(spots, 3 * count // 2)]:
        aheads = [_direction(*random.uniform((0, -0.5), (2 * math.pi, 0.3))) @ frame for _ in range(2)]
        views.append(max((_view(eye, eye + height * ahead, frame[2], 80) for ahead in aheads), key=openness))
    return sorted(views, key=openness)[-count:]


def _proxy(splats: Splats) -> Splats:
    """Those that hold most of the cover."""
    areas = splats.opacities * np.abs(splats.scales * np.roll(splats.scales, 1, axis=1)).max(axis=1)
    return splats.bare()[np.argsort(-areas)[:_PROXY_SPLATS]]


def _candidates(splats: Splats, frame: Array, checkpoint: Callable[[], None]) -> tuple[list[Camera], bool]:
    """And whether they are inside."""
    points, random = subject_points(splats), np.random.default_rng(0)
    around, inside = _around(points, frame, random), _inside(splats, points, frame, random, checkpoint)
    return (inside, True) if inside and _is_room(splats, points, inside, around) else (around, False)


def _around(points: Array, frame: Array, random: np.random.Generator) -> list[Camera]:
    """On a Fibonacci spiral that is densest at the equator, each aimed halfway from the centre to some splat."""
    radius = _FILL * np.quantile(lengths(points - np.median(points, axis=0)), 0.75)
    distance, views = radius / math.tan(math.radians(_OBJECT_FOV / 2)), []
    for index, even in enumerate(np.linspace(-0.98, 0.98, MAX_VIEWS)):
        target = (centre_of(points) + random.choice(points)) / 2
        back = _direction(index * _GOLDEN_ANGLE, 0.55 * even + 0.45 * even**3) @ frame
        views.append(_view(target + distance * back, target, frame[2], _OBJECT_FOV))
    return views


def _inside(
    splats: Splats, points: Array, stated: Array, random: np.random.Generator, checkpoint: Callable[[], None]
) -> list[Camera]:
    """From places at half height that have walls around them and a floor below. Empty for most objects."""
    frame = _room_frame(points, stated)
    low, high = _bounds(points @ frame.T)
    if (height := high[2] - low[2]) > 1.2 * (high - low)[:2].max():
        return []
    spots = (low + (high - low) * random.uniform((0, 0, 0.35), (1, 1, 0.65), (40 * _SPOTS, 3))) @ frame
    spots = spots[lengths(points[Neighbours(points).nearest(spots)[:, 0]] - spots) > _CLEARANCE * height][:_SPOTS]
    proxy = _proxy(splats)

    def cover(eye: Array, direction: Array) -> float:
        checkpoint()
        view = _view(eye, eye + height * direction @ frame, frame[2], 90)
        return float(glance(proxy, view.resized(16, 16)).alpha.mean())

    eyes = [
        eye
        for eye in spots
        if cover(eye, _direction(0, -0.99)) > _ENCLOSED
        and np.mean([cover(eye, _direction(side * math.pi / 2, 0)) for side in range(4)]) > _ENCLOSED
    ]
    views = []
    for index in range(MAX_VIEWS if eyes else 0):
        eye, ahead = eyes[index * len(eyes) // MAX_VIEWS], _direction(index * _GOLDEN_ANGLE, random.uniform(-0.3, 0.3))
        views.append(_view(eye, eye + height * ahead @ frame, frame[2], _ROOM_FOV))
    return views


def _room_frame(points: Array, stated: Array) -> Array:
    """A scan that is far lower along another axis than the stated up is a room on its side, whose floor is denser."""
    low, high = _bounds(levelled := points @ stated.T)
    axis = int((high - low).argmin())
    if 2 * (high - low)[axis] > (high - low)[2]:
        return stated
    return Placement(
        tuple(stated[axis] * np.copysign(1, (low + high - 2 * np.median(levelled, axis=0))[axis])), 1
    ).frame


def _bounds(points: Array) -> Array:
    """The low and the high corner of a box that leaves out strays."""
    return np.quantile(points, [0.02, 0.98], axis=0)


def _direction(azimuth: float, rise: float) -> Array:
    level = math.sqrt(1 - rise * rise)
    return np.array([level * math.cos(azimuth), level * math.sin(azimuth), rise])


def _view(eye: Array, target: Array, up: Array, fov: float) -> Camera:
    return Camera.look_at(eye, target, up, fov, SURVEY_SIDE, SURVEY_SIDE)


def _is_room(splats: Splats, points: Array, inside: list[Camera], around: list[Camera]) -> bool:
    """By the side that shows smaller splats. If they are alike, a room is low and mostly free, and a vase is not."""
    if abs(coarser := _size_seen(splats, around) - _size_seen(splats, inside)) > _ALIKE:
        return coarser > 0
    free, whole = np.ptp([view.eye for view in inside], axis=0), np.ptp(_bounds(points), axis=0)
    return bool(whole.min() < 0.7 * whole.max() and free.max() > 0.4 * whole.max())


def _size_seen(splats: Splats, views: list[Camera]) -> float:
    """The mean log size of the splats that some of the views show, by their blending weights."""
    weights = sum(np.asarray(glance(splats, view.resized(256, 256), weights=True).weights) for view in views[4::8])
    return float(np.average(np.log(lengths(splats.scales) + 1e-30), weights=weights + 1e-30))


def _detail(splats: Splats, view: Camera, checkpoint: Callable[[], None]) -> float:
    """How many splats show in each covered pixel."""
    checkpoint()
    frame = glance(splats, view, weights=True)
    return float(np.count_nonzero(np.asarray(frame.weights) > 1e-3) / max(frame.alpha.sum(), 1))
