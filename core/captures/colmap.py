"""COLMAP models, binary or text, read by pycolmap."""

import signal
import tempfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import pycolmap

from ..errors import SplatelierError
from ..support.arrays import Array
from .capture import CaptureFrame, Points

pycolmap.logging.minloglevel = pycolmap.logging.FATAL.value  # its failures reach us as exceptions
with suppress(ValueError, TypeError):  # only the main thread may, and only a handler that Python knows
    signal.signal(signal.SIGTERM, signal.getsignal(signal.SIGTERM))  # its import set one that prints a native stack
_PARTS = ("cameras", "images", "points3D")
_OPTIONAL_PARTS = ("rigs", "frames")


def find(root: Path) -> Path | None:
    folders = (root / name for name in ("sparse/0", "sparse", "colmap/sparse/0", "."))
    return next((one for one in folders if (one / "cameras.bin").is_file() or (one / "cameras.txt").is_file()), None)


def files_of(root: Path) -> list[Path]:
    """Of every model in a project, and not only the one that is read."""
    folders = [root, *(one for pattern in ("sparse*", "sparse*/*", "*/sparse/*") for one in root.glob(pattern))]
    stems = (*_PARTS, *_OPTIONAL_PARTS, "database", "project")
    return [file for folder in filter(Path.is_dir, folders) for stem in stems for file in folder.glob(f"{stem}.*")]


def _load(folder: Path) -> pycolmap.Reconstruction:
    suffix = ".bin" if (folder / "cameras.bin").is_file() else ".txt"
    if missing := [name + suffix for name in _PARTS if not (folder / (name + suffix)).is_file()]:
        raise SplatelierError(f"Cannot read the COLMAP model in {folder}: it lacks {' and '.join(missing)}")
    try:
        if suffix == ".bin":
            _check_lengths(folder)
            return pycolmap.Reconstruction(folder)
        with tempfile.TemporaryDirectory() as clean:  # COLMAP takes no byte order mark and no tabs
            for file in folder.glob("*.txt"):
                if file.stem in _PARTS + _OPTIONAL_PARTS:
                    lines = file.read_text("utf-8-sig").splitlines()
                    Path(clean, file.name).write_text("".join(f"{' '.join(line.split())}\n" for line in lines), "utf-8")
            return pycolmap.Reconstruction(clean)
    except (ValueError, LookupError, RuntimeError, OSError, MemoryError) as error:
        raise SplatelierError(
            f"Cannot read the COLMAP model in {folder}: it is cut short or damaged ({error})"
        ) from error


def _check_lengths(folder: Path) -> None:
    """COLMAP reads on past a file's end, and fills all memory with what it takes for a count."""
    for name, fixed, each in (("images", 64, 24), ("points3D", 43, 8)):  # the bytes of a record, and of each item in it
        data, at = (folder / f"{name}.bin").read_bytes(), 8
        for _ in range(int.from_bytes(data[:8], "little")):
            at = data.index(0, at + fixed) + 1 if name == "images" else at + fixed
            if (at := at + 8 + each * int.from_bytes(data[at : at + 8], "little")) > len(data):
                break
        if at > len(data):
            raise ValueError(f"{name}.bin is too small for its counts")


def read(folder: Path, root: Path, photos: str) -> tuple[list[CaptureFrame], Points | None]:
    model, frames = _load(folder), []
    for image in filter(lambda image: image.has_pose, model.images.values()):
        name = image.name.replace("\\", "/")
        masks = [root / "masks" / f"{name}.png", (root / "masks" / name).with_suffix(".png"), root / "masks" / name]
        pose = np.vstack([image.cam_from_world().matrix(), [0, 0, 0, 1]])
        lens = pycolmap.Camera(image.camera.todict())
        frames.append(CaptureFrame(name, pose, lens, root / photos / name, next(filter(Path.is_file, masks), None)))
    if not frames:
        raise SplatelierError(f"The COLMAP model in {folder} has no posed photos")
    return frames, points_of(model)


def points_of(model: pycolmap.Reconstruction) -> Points | None:
    points = [point for _, point in sorted(model.points3D.items())]
    if not points:
        return None
    return Points(np.array([point.xyz for point in points]), np.array([point.color for point in points]) / 255)


def observed_points(folder: Path) -> dict[str, Array]:
    """For each photo that has tracks, the points seen in it, less the model's worst hundredth."""
    model = _load(folder)
    worst = np.quantile([0, *(point.error for point in model.points3D.values())], 0.99)
    tracked = {
        image.name: [model.point3D(seen.point3D_id) for seen in image.get_observation_points2D()]
        for image in model.images.values()
    }
    return {
        name: np.array([one.xyz for one in points if one.error <= worst]) for name, points in tracked.items() if points
    }
