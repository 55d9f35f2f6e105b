"""What makes two runs the same work, so that one may go on from the other's checkpoint or trials."""

import hashlib
import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ..captures.capture import Capture, View
from ..captures.photos import read_photo
from ..support.fingerprint import file_fingerprint, fingerprint
from ..support.parallel import parallel_for
from .settings import TrainSettings

_PATHS = ("scan", "depth_model")


def run_key(capture: Capture, settings: TrainSettings) -> str:
    """Of the settings, the cameras, the points and the contents of every file that is read, wherever they lie."""
    files = input_files(capture, settings)
    return _digest(
        {name: value for name, value in _changed(settings).items() if not (name in _PATHS and Path(value).exists())},
        [(_posed(view, 0.0), view.camera.record() | {"view": None}, view.frame.depth_unit) for view in capture.views],
        [
            (view.frame.lens.model.name, view.frame.lens.params.tolist(), bool(view.frame.mask))
            for view in capture.views
        ],
        [capture.origin.tolist(), capture.points and fingerprint(*capture.points)],
        parallel_for(lambda index, _: file_fingerprint(files[index]), len(files), block=1),
    )[:12]


def input_files(capture: Capture, settings: TrainSettings) -> list[Path]:
    files = [file for view in capture.views for file in (view.frame.photo, view.frame.mask, view.frame.depth) if file]
    guesses = sorted(Path(settings.depth_model).glob("[!.]*")) if settings.init == "monocular" else []
    return [*files, *[Path(settings.scan)] * bool(settings.scan), *guesses]


def first_format_key(views: list[View], settings: TrainSettings) -> str:
    """What 0.2.0 named its checkpoints and studies by. It misses most changes: see `changed_since`."""
    photos = [fingerprint(read_photo(view).pixels) for view in views[:: 1 + len(views) // 3]]
    return _digest(_changed(settings), list(map(_posed, views)), photos)[:10]


def changed_since(stored: Path, capture: Capture, settings: TrainSettings) -> Path | None:
    """An input that is newer than a file which has only a `first_format_key`."""
    inputs = filter(Path.is_file, [*input_files(capture, settings), *capture.sources])
    return next((file for file in inputs if file.stat().st_mtime > stored.stat().st_mtime), None)


def _changed(settings: TrainSettings) -> dict[str, Any]:
    """A setting at its default leaves no trace, so that a new one does not change every key."""
    usual = asdict(TrainSettings()) | {"device": settings.device, "resume": settings.resume}
    return {name: value for name, value in asdict(settings).items() if value != usual[name]}


def _posed(view: View, zero: float = -0.0) -> tuple[str, int, list[list[float]]]:
    """Adding +0.0 drops the sign of a zero, which is rounding noise, and differs between machines and numpys."""
    return view.frame.name, view.camera.width, (view.camera.view.astype("f4").round(4) + zero).tolist()


def _digest(*facts: object) -> str:
    return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()
