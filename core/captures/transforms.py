"""transforms.json, as nerfstudio, instant-ngp and the NeRF synthetic scenes write it."""

import math
from pathlib import Path
from typing import Any

import numpy as np
import pycolmap

from ..camera import FROM_OPENGL
from ..errors import SplatelierError
from ..formats.json_schema import NUMBER, load_json
from .capture import CaptureFrame
from .photos import photo_size

_PINHOLES = ("OPENCV", "FULL_OPENCV", "PINHOLE", "SIMPLE_PINHOLE", "RADIAL", "SIMPLE_RADIAL")
_SCALAR = NUMBER | str  # some writers quote their numbers
_LENS = ("w", "h", "fl_x", "fl_y", "cx", "cy", "camera_angle_x", "camera_angle_y", "p1", "p2")
_FRAME: dict[str, Any] = {
    **dict.fromkeys(("file_path", "mask_path", "depth_file_path", "depth_path", "ply_file_path", "camera_model"), str),
    **dict.fromkeys(
        (*_LENS, *(f"k{k}" for k in range(1, 7)), "depth_unit_scale_factor", "integer_depth_scale"), _SCALAR
    ),
    "transform_matrix": [(_SCALAR, [_SCALAR])],
}


def find(path: Path) -> Path | None:
    files = [path] if path.suffix.lower() == ".json" else [path / "transforms.json", path / "transforms_train.json"]
    return next(filter(Path.is_file, files), None)


def read(file: Path) -> tuple[list[CaptureFrame], Path | None]:
    """The frames, and the file of sparse points."""
    where, frames = "it", []
    try:
        top = load_json(file.read_bytes(), _FRAME | {"frames": [_FRAME]})
        for number, frame in enumerate(top["frames"], 1):
            where = f"frame {number}"
            frames.append(_frame(file.parent, top | frame))
        cloud = _path(file.parent, top, "ply_file_path")
    except OSError as error:
        raise SplatelierError(f"Cannot read {file}: {error.strerror}") from error
    except KeyError as error:
        raise SplatelierError(f"Cannot read {file}: {where} lacks {error}") from error
    except (ValueError, ArithmeticError) as error:
        raise SplatelierError(f"Cannot read {file}: {where} is malformed ({error})") from error
    if not frames:
        raise SplatelierError(f"Cannot read {file}: it lists no frames")
    return frames, cloud


def _path(root: Path, keys: dict[str, Any], *names: str) -> Path | None:
    return next((root / keys[name].replace("\\", "/") for name in names if keys.get(name)), None)


def _frame(root: Path, keys: dict[str, Any]) -> CaptureFrame:
    name = keys["file_path"].replace("\\", "/").removeprefix("./")
    photo = next(filter(Path.is_file, (root / f"{name}{suffix}" for suffix in ("", ".png", ".jpg"))), root / name)
    rows = np.array(keys["transform_matrix"], float).reshape(-1, 4)[:3]
    camera_to_world = np.vstack([rows, [0, 0, 0, 1]]) @ FROM_OPENGL
    linear = camera_to_world[:3, :3]
    rotation = linear / np.linalg.norm(linear, axis=0).clip(1e-30)  # a camera object may carry a scale
    if not (
        np.isfinite(camera_to_world).all()
        and np.allclose(rotation.T @ rotation, np.eye(3), atol=0.02)
        and np.linalg.det(rotation) > 0
    ):
        raise ValueError("its transform_matrix is no rotation and position")
    left, _, right = np.linalg.svd(rotation)
    camera_to_world[:3, :3] = left @ right
    unit = float(keys.get("depth_unit_scale_factor", keys.get("integer_depth_scale", CaptureFrame.depth_unit)))
    mask, depth = _path(root, keys, "mask_path"), _path(root, keys, "depth_file_path", "depth_path")
    return CaptureFrame(name, np.linalg.inv(camera_to_world), _lens(keys, photo), photo, mask, depth, unit)


def _lens(keys: dict[str, Any], photo: Path) -> pycolmap.Camera | None:
    """None if only the photo could give its size, and that is missing."""
    if not ("w" in keys or photo.is_file()):
        return None
    width, height = (round(float(keys["w"])), round(float(keys["h"]))) if "w" in keys else photo_size(photo)

    def focal(axis: str, side: int) -> float:
        angle = keys.get(f"camera_angle_{axis}")
        return float(keys.get(f"fl_{axis}") or (side / 2 / math.tan(float(angle) / 2) if angle else 0))

    fx, fy = focal("x", width), focal("y", height)
    if not (fx or fy):
        raise KeyError("fl_x or camera_angle_x")
    kind = "OPENCV_FISHEYE" if keys.get("is_fisheye") else keys.get("camera_model", "OPENCV")
    if kind not in (*_PINHOLES, "OPENCV_FISHEYE"):
        raise ValueError(f"the camera model {kind} is not supported")
    model, names = ("FULL_OPENCV", "k1 k2 p1 p2 k3 k4 k5 k6") if kind in _PINHOLES else (kind, "k1 k2 k3 k4")
    centre = keys.get("cx", width / 2), keys.get("cy", height / 2)
    values = [float(one) for one in (fx or fy, fy or fx, *centre, *(keys.get(name, 0) for name in names.split()))]
    return pycolmap.Camera(model=model, width=width, height=height, params=values)
