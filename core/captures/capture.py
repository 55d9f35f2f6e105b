"""Posed photos, whatever files they came from."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..camera import Camera
from ..errors import SplatelierError
from ..support.arrays import Array, lengths


class Points(NamedTuple):
    positions: Array  # (n, 3)
    colours: Array  # (n, 3), 0..1

    def rows(self, picked: Array) -> "Points":
        return Points(self.positions[picked], self.colours[picked])

    def moved(self, offset: Array) -> "Points":
        return Points(self.positions + offset, self.colours) if offset.any() else self

    @classmethod
    def joined(cls, parts: "list[Points]") -> "Points":
        return cls(*(np.concatenate([np.empty((0, 3)), *(part[k] for part in parts)]) for k in (0, 1)))


@dataclass(frozen=True, eq=False)
class CaptureFrame:
    """A frame as its file gives it."""

    name: str
    pose: Array  # (4, 4), from the world to the camera's frame
    lens: Any  # a pycolmap.Camera, at full size
    photo: Path
    mask: Path | None = None  # black where the photo must not count
    depth: Path | None = None
    depth_unit: float = 0.001  # of a depth map of integers


@dataclass(frozen=True, eq=False)
class View:
    """A frame as the trainer sees it: a pinhole camera at the training size."""

    frame: CaptureFrame
    camera: Camera

    def resized(self, width: int, height: int) -> "View":
        return replace(self, camera=self.camera.resized(width, height))

    def clipped(self, distance: float) -> "View":
        """With a near plane, as `Camera.look_at` has it. `distance` is the scene's."""
        return replace(self, camera=replace(self.camera, near=0.05 * distance))

    @cached_property
    def halved(self) -> "View":
        """Unless it is under 300 pixels already."""
        width, height = self.camera.width, self.camera.height
        return self if max(width, height) < 300 else self.resized(width // 2, height // 2)


@dataclass(frozen=True, eq=False)
class Capture:
    """Its poses and points count from `origin`."""

    views: list[View]  # sorted by name
    points: Points | None = None  # from structure from motion
    sparse: Path | None = None  # the COLMAP model that they came from
    skipped: int = 0  # frames without a photo
    sources: tuple[Path, ...] = ()  # its files and folders, which no output may replace
    origin: Array = field(default_factory=lambda: np.zeros(3))  # doubles; zero unless it is georeferenced

    def split(self, holdout: int) -> "tuple[Capture, list[View]]":
        """What to train on, and every `holdout`th view."""
        held = self.views[::holdout] if holdout else []
        if len(held) == len(self.views):
            raise SplatelierError(f"Hold Out {holdout} leaves none of the {len(self.views)} photos to train on")
        return self.without(held), held

    def without(self, views: list[View]) -> "Capture":
        return replace(self, views=[view for view in self.views if view not in views])


def camera_centres(views: list[View]) -> Array:
    return np.array([view.camera.eye for view in views])


def camera_extent(views: list[View]) -> float:
    """The papers' extent: 1.1 times the farthest that a camera is from their mean."""
    centres = camera_centres(views)
    return 1.1 * float(lengths(centres - centres.mean(axis=0)).max())


def pose_features(views: list[View]) -> Array:
    """Near for cameras that stand near and look the same way, whatever the capture's unit."""
    axes = np.array([view.camera.view[2, :3] for view in views])
    return np.hstack([camera_centres(views) / (camera_extent(views) or 1), axes])


def nearest_views(views: list[View], count: int) -> Array:
    """(views, count) indices of each view's nearest others."""
    features = pose_features(views)
    return np.array([np.argsort(lengths(features - own), kind="stable")[1 : 1 + count] for own in features])


def typical_views(views: list[View], count: int) -> list[int]:
    """The indices of up to `count` views that cover the poses: the nearest to each k-means centre."""
    if len(views) <= count:
        return list(range(len(views)))
    from sklearn.cluster import KMeans

    return sorted(set(KMeans(count, random_state=0).fit_transform(pose_features(views)).argmin(axis=0).tolist()))
