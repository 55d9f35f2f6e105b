"""From frames to views: which folder of photos to read, at what size, through what pinhole."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import pycolmap

from ..camera import Camera
from ..errors import SplatelierError, note
from .capture import CaptureFrame, View
from .photos import photo_size


def make_views(frames: list[CaptureFrame], root: Path, downscale: int, longest_side: int) -> list[View]:
    """A view for each frame that has its photo."""
    longest = max((max(frame.lens.width, frame.lens.height) for frame in frames if frame.lens), default=1)
    wanted = downscale or math.ceil(longest / longest_side)
    found = {factor: _present(frames, root, factor) for factor in _factors(root)}
    if not (most := max(map(len, found.values()))):
        raise SplatelierError(f"None of the {len(frames):,} photos of {root} is there; the first is {frames[0].photo}")
    complete = [factor for factor, present in found.items() if len(present) == most]
    factor = max((one for one in complete if one <= wanted), default=min(complete))
    present = found[factor]
    factor = _checked_factor(present, factor)
    if downscale and factor > downscale:
        note(f"The photos are 1/{factor} of their cameras' size, so Downscale is {factor}")
    return [View(frame, _pinhole(frame, max(wanted, factor))) for frame in present]


def _factors(root: Path) -> list[int]:
    endings = (folder.name.removeprefix("images_") for folder in root.glob("images_*"))
    return [1, *(int(ending) for ending in endings if ending.isdecimal() and int(ending) > 1)]


def _present(frames: list[CaptureFrame], root: Path, factor: int) -> list[CaptureFrame]:
    """The frames that have a photo in `images_FACTOR`, under its own suffix or as PNG or JPEG."""
    present = []
    for frame in frames:
        photo = frame.photo
        if factor > 1 and photo.is_relative_to(root / "images"):
            photo = root / f"images_{factor}" / photo.relative_to(root / "images")
        elif factor > 1:
            continue
        found = next(filter(Path.is_file, (photo, photo.with_suffix(".png"), photo.with_suffix(".jpg"))), None)
        if found and frame.lens:
            present.append(replace(frame, photo=found))
    return present


def _checked_factor(frames: list[CaptureFrame], named: int) -> int:
    """How many times smaller than their cameras the photos really are. All must agree."""
    sizes = np.array([photo_size(frame.photo) for frame in frames])
    full = np.array([(frame.lens.width, frame.lens.height) for frame in frames])
    actual = max(1, round(float(np.median(full / sizes))))
    if (np.abs(full / actual - sizes) <= (actual > 1)).all():
        return actual
    index = int((np.abs(full / named - sizes) > (named > 1)).any(axis=1).argmax())
    (width, height), expected = sizes[index], full[index] // named
    cause = "rotated" if (height, width) == tuple(expected) else "resized or cropped"
    raise SplatelierError(
        f"{frames[index].photo} is {width} x {height}, and its camera is {expected[0]} x {expected[1]}:"
        f" it was {cause} after it was posed"
    )


def _pinhole(frame: CaptureFrame, downscale: int) -> Camera:
    """For a distorted lens, the widest pinhole of the same size that the photo fills."""
    lens = undistorted = frame.lens
    if lens.is_spherical():
        raise SplatelierError(f"{frame.photo} is a panorama, which cannot be trained on: cut it into flat views")
    if not (np.isfinite(lens.params).all() and lens.focal_length_x > 0 and np.isfinite(frame.pose).all()):
        raise SplatelierError(f"The camera of {frame.photo} has an impossible focal length or pose")
    if min(lens.width, lens.height) // downscale < 8:
        raise SplatelierError(f"{frame.photo} would be under 8 pixels at a Downscale of {downscale}")
    if not lens.is_undistorted():
        undistorted = pycolmap.undistort_camera(pycolmap.UndistortCameraOptions(), lens)
    zoom = max(lens.width / undistorted.width, lens.height / undistorted.height)
    cx = (undistorted.principal_point_x - undistorted.width / 2) * zoom + lens.width / 2
    cy = (undistorted.principal_point_y - undistorted.height / 2) * zoom + lens.height / 2
    fx, fy = undistorted.focal_length_x * zoom, undistorted.focal_length_y * zoom
    camera = Camera(frame.pose, lens.width, lens.height, fx, fy, cx, cy)
    return camera.resized(lens.width // downscale, lens.height // downscale)
