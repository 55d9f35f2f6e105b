"""A model's photos in its record: their cameras, and their paths within one folder."""

import os
from pathlib import Path
from typing import Any

from ...camera import Camera
from ...captures.capture import CaptureFrame, View
from ...errors import SplatelierError


def source_views_record(views: list[View]) -> dict[str, Any]:
    folder = Path(os.path.commonpath([view.frame.photo.parent for view in views]))
    return {"folder": str(folder), "photos": [_entry(view, folder) for view in views]}


def _entry(view: View, folder: Path) -> dict[str, Any]:
    frame, lens = view.frame, view.frame.lens
    return {
        "path": frame.photo.relative_to(folder).as_posix(),
        "bytes": frame.photo.stat().st_size,
        "mask": frame.mask and Path(os.path.relpath(frame.mask, folder)).as_posix(),
        "camera": view.camera.record(),
        "lens": {"model": lens.model.name, "width": lens.width, "height": lens.height, "params": lens.params.tolist()},
    }


def view_in(entry: dict[str, Any], folder: Path) -> View:
    import pycolmap

    photo, camera = folder / entry["path"], Camera.from_record(entry["camera"])
    if not photo.is_file() or photo.stat().st_size != entry["bytes"]:
        fault = "is another picture" if photo.is_file() else "is missing"
        raise SplatelierError(
            f"This splat is drawn from its photos, and {photo} {fault}."
            " If they have moved, name their folder as Photos; or choose the sorted renderer, which needs none"
        )
    mask = folder / entry["mask"] if entry.get("mask") else None
    return View(CaptureFrame(entry["path"], camera.view, pycolmap.Camera(**entry["lens"]), photo, mask), camera)
