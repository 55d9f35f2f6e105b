"""Captures. `read_capture` finds out what kind a folder is."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from ..errors import SplatelierError, note
from ..origin import far_origin, translation
from ..support.progress import Progress, silent
from . import colmap, transforms
from .capture import Capture, CaptureFrame
from .clouds import read_cloud
from .photos import photos_in
from .sizing import make_views


def read_capture(
    path: Path | str, downscale: int = 0, longest_side: int = 1600, progress: Progress = silent
) -> Capture:
    """A COLMAP project, a transforms.json or its folder, or a folder of photos, which are then posed."""
    path, cloud = Path(path).absolute(), None
    if not path.exists():
        raise SplatelierError(f"Cannot read {path}: there is no such folder")
    if file := transforms.find(path):
        root, sparse, (frames, cloud) = file.parent, None, transforms.read(file)
        points = read_cloud(cloud) if cloud else None
    elif sparse := colmap.find(path):
        root, (frames, points) = path, colmap.read(sparse, path, "images")
    elif folder := next((one for one in (path / "images", path / "input", path) if photos_in(one)), None):
        from .posing import pose_photos

        sparse = pose_photos(folder, progress)
        root, (frames, points) = folder, colmap.read(sparse, folder, "")
    else:
        raise SplatelierError(
            f"{path} is no capture: it has no COLMAP model in sparse/0, no transforms.json and no photos"
        )
    sources = _sources(root, frames, cloud)
    if (origin := far_origin(np.array([-frame.pose[:3, 3] @ frame.pose[:3, :3] for frame in frames]))).any():
        frames = [replace(frame, pose=frame.pose @ translation(origin)) for frame in frames]
    views = make_views(sorted(frames, key=lambda frame: frame.name), root, downscale, longest_side)
    if skipped := len(frames) - len(views):
        note(f"Skipped {skipped:,} of {len(frames):,} frames, whose photos are missing")
    return Capture(views, points and points.moved(-origin), sparse, skipped, (*sources, *filter(None, [file])), origin)


def _sources(root: Path, frames: list[CaptureFrame], cloud: Path | None) -> list[Path]:
    """A folder of pictures stands for them, unless it is the capture's own, where outputs may well go."""
    pictures = {file for frame in frames for file in (frame.photo, frame.mask, frame.depth) if file}
    named = {file if file.parent == root else file.parent for file in pictures}
    others = [one for pattern in ("transforms*.json", "poses_bounds.npy", "images_*") for one in root.glob(pattern)]
    return [*sorted(named), *others, *colmap.files_of(root), *filter(None, [cloud])]
