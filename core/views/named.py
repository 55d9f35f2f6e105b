"""Views that the user names: a file of them, or cameras."""

import json
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ..camera import Camera
from ..errors import SplatelierError
from ..origin import translation
from ..render.framing import subject_points
from ..splats import Splats
from ..support.arrays import Array, lengths, unit
from ..support.progress import Progress, silent

MAX_VIEWS = 64  # each is surveyed. Refine also steps between them, so more would add little
_MAX_BYTES = 200_000_000  # of a JSON file: about a million views
_KEYS = ("eye", "target", "up", "fov")
_TELEPHOTO = 20  # an orthographic view becomes a perspective one from so many of its own widths away


def read_views(path: Path, progress: Progress = silent) -> list[Camera]:
    """A JSON list of {eye, target, up, fov}, or a capture. In the coordinates of the splat's file."""
    if path.suffix.lower() == ".json" and not _is_capture(listed := _read_json(path)):
        if not isinstance(listed, list) or not listed:
            raise SplatelierError(f"{path} must hold a list of views, each with {', '.join(_KEYS)}")
        return [_camera(view, f"View {index} of {path}") for index, view in enumerate(listed, 1)]
    if not path.exists():
        raise SplatelierError(f"Cannot read the views {path}: there is no such file or folder")
    from ..captures import read_capture

    capture = read_capture(path, progress=progress)
    return [view.camera.moved(capture.origin) for view in capture.views]


def _read_json(path: Path) -> Any:
    try:
        if path.stat().st_size > _MAX_BYTES:
            raise ValueError(f"it is larger than {_MAX_BYTES // 10**6} MB")
        return json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError) as error:
        raise SplatelierError(f"Cannot read the views {path}: {getattr(error, 'strerror', error)}") from error


def _is_capture(listed: Any) -> bool:
    return isinstance(listed, dict) and "frames" in listed


def _camera(view: Any, name: str) -> Camera:
    """`fov` is vertical, and `aspect` is the width over the height."""
    if missing := [key for key in _KEYS if not isinstance(view, dict) or key not in view]:
        raise SplatelierError(f"{name} has no {missing[0]}")
    try:
        eye, target, up = (np.array(view[key], float).reshape(3) for key in _KEYS[:3])
        if 0 < float(view["fov"]) < np.pi:
            raise SplatelierError(f"its fov of {view['fov']} looks like radians, and must be in degrees")
        return Camera.look_at(eye, target, up, float(view["fov"]), round(1000 * float(view.get("aspect", 1))), 1000)
    except (TypeError, ValueError, OverflowError) as error:
        raise SplatelierError(f"{name} must have three numbers each for eye, target and up, and one for fov") from error
    except SplatelierError as error:
        raise SplatelierError(f"{name}: {error}") from error


def usable_views(cameras: Iterable[Camera], splats: Splats) -> list[Camera]:
    """At most MAX_VIEWS that stand for them all, in perspective, and in the coordinates of the splats' means."""
    cameras = list(cameras) if isinstance(cameras, Iterable) else []
    if not cameras or not all(isinstance(one, Camera) and np.isfinite(one.view).all() for one in cameras):
        raise SplatelierError("The views must be a list of cameras with finite values; a file goes in the settings")
    points = subject_points(splats)
    views = [_in_perspective(one.moved(-splats.origin), points) for one in cameras]
    return [replace(views[index], far=np.inf) for index in _spread(views)]


def views_key(views: list[Camera]) -> str:
    return json.dumps([view.record() for view in views])


def _in_perspective(camera: Camera, points: Array) -> Camera:
    if not camera.orthographic:
        return camera
    depths = camera.project(points)[2]
    distance = max(_TELEPHOTO * camera.width / camera.fx, 2 * float(np.ptp(depths)))
    view = translation(np.array([0, 0, distance - np.median(depths)])) @ camera.view
    return replace(
        camera, view=view, fx=camera.fx * distance, fy=camera.fy * distance, orthographic=False, near=distance / 20
    )


def _spread(views: list[Camera]) -> list[int]:
    """By place, direction and zoom."""
    eyes = np.array([view.eye for view in views])
    eyes = (eyes - eyes.mean(axis=0)) / (float(np.ptp(eyes, axis=0).max()) or 1)
    poses = np.column_stack(
        [eyes, unit(np.array([one.view[2, :3] for one in views])), np.log([one.fx / one.width for one in views])]
    )
    return sorted(farthest_points(poses, MAX_VIEWS))


def farthest_points(points: Array, count: int) -> list[int]:
    """Up to `count`, each as far as can be from those before it; never a repeat."""
    chosen, gaps = [0], lengths(points - points[0])
    while len(chosen) < count and gaps.max() > 1e-6:
        chosen.append(int(gaps.argmax()))
        gaps = np.minimum(gaps, lengths(points - points[chosen[-1]]))
    return chosen
