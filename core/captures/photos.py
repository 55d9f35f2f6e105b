"""A view's photo, mask and depth, resized and undistorted to fit its camera."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from ..errors import SplatelierError
from ..support.arrays import Array, floats
from .capture import View

_SUFFIXES = (".jpg", ".jpeg", ".png", ".tif", ".tiff", ".bmp", ".webp")
_CELL = 8  # pixels over which a lens's distortion is taken as linear: fewer are more exact, and slower
CACHE_BYTES = 1 << 30  # about 150 photos of 1600 x 1067 pixels


class Photo(NamedTuple):
    pixels: Array  # (height, width, 4) bytes, premultiplied
    mask: Array  # (height, width), true where the photo counts; empty if all of it does
    has_alpha: bool

    @property
    def colours(self) -> Array:
        """(height, width, 3) in 0..1, over black."""
        return self.pixels[..., :3] / np.float32(255)

    @property
    def opaque(self) -> Array:
        """Where the photo shows a surface that counts."""
        return (self.pixels[..., 3] > 250) & (self.mask if self.mask.size else True)


def photos_in(folder: Path) -> list[Path]:
    files = folder.iterdir() if folder.is_dir() else ()
    return sorted(file for file in files if file.suffix.lower() in _SUFFIXES and not file.name.startswith("."))


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        cause = getattr(error, "strerror", None) or "it is damaged, or no picture"
        raise SplatelierError(f"Cannot read {path}: {cause}") from error


def photo_size(path: Path) -> tuple[int, int]:
    with _reading(path), Image.open(path) as image:
        return image.size


def photo_up(path: Path) -> Array:
    """Up, in the camera's frame. Poses go by the pixels as stored, and a phone stores them turned."""
    with _reading(path), Image.open(path) as image:
        return np.array({3: (0, 1, 0), 6: (-1, 0, 0), 8: (1, 0, 0)}.get(image.getexif().get(0x0112, 1), (0, -1, 0)))


def read_photo(view: View) -> Photo:
    with _reading(view.frame.photo), Image.open(view.frame.photo) as file:
        image = file.point(lambda value: value / 257) if file.mode == "I;16" else file
        if has_alpha := image.has_transparency_data:
            pixels = np.array(_resampled(image.convert("RGBA").convert("RGBa"), view))
        else:
            pixels = np.array(_resampled(image.convert("RGB"), view).convert("RGBA"))
    mask = np.empty((0, 0), np.bool_)
    if view.frame.mask:
        with _reading(view.frame.mask), Image.open(view.frame.mask) as file:
            mask = np.asarray(_resampled(file.convert("L").point(lambda value: 255 * (value > 0)), view)) > 127
    return Photo(pixels, mask, has_alpha)


def read_depth(view: View, path: Path, unit: float) -> Array:
    """Depths along the optical axis, and 0 where unknown. Integers count in `unit`, and their greatest is unknown."""
    with _reading(path):
        stored = np.squeeze(np.load(path) if path.suffix == ".npy" else np.asarray(Image.open(path)))
    if stored.ndim != 2:
        raise SplatelierError(f"Cannot read {path}: a depth map has one channel")
    if stored.dtype.kind != "f":
        stored = np.where(stored == 65535, 0, stored) * unit
    depth = Image.fromarray(floats(np.nan_to_num(stored, nan=0, posinf=0, neginf=0)))
    return np.asarray(_resampled(depth, view, nearest=True))


def _resampled(image: Image.Image, view: View, nearest: bool = False) -> Image.Image:
    """Resized and undistorted to the view's camera. If `nearest`, no two pixels are mixed."""
    camera, lens, size = view.camera, view.frame.lens, (view.camera.width, view.camera.height)
    image = image.resize(size, Image.Resampling.NEAREST if nearest else Image.Resampling.BOX)
    if lens.is_undistorted():
        return image
    x, y = np.meshgrid(*(np.append(np.arange(0, side, _CELL), side) for side in size))
    rays = np.column_stack([(x.ravel() - camera.cx) / camera.fx, (y.ravel() - camera.cy) / camera.fy, np.ones(x.size)])
    found = (lens.img_from_cam(rays) * size / (lens.width, lens.height)).reshape(*x.shape, 2)
    boxes = np.stack([x[:-1, :-1], y[:-1, :-1], x[1:, 1:], y[1:, 1:]], axis=-1).reshape(-1, 4)
    quads = np.concatenate([found[:-1, :-1], found[1:, :-1], found[1:, 1:], found[:-1, 1:]], axis=-1).reshape(-1, 8)
    mesh = list(zip(boxes.tolist(), quads.clip(0, size * 4).tolist(), strict=True))
    return image.transform(
        size, Image.Transform.MESH, mesh, Image.Resampling.NEAREST if nearest else Image.Resampling.BICUBIC
    )


class PhotoCache:
    """A cache that keeps photos until `capacity` bytes are full, and prefetches the others.

    Training draws each once an epoch, so evicting one would gain nothing.
    """

    def __init__(self, capacity: int = CACHE_BYTES, read: Callable[[View], Photo] = read_photo) -> None:
        self._capacity, self._read, self._reader = capacity, read, ThreadPoolExecutor(1)
        self._cached: dict[View, Photo] = {}
        self._pending: dict[View, Future[Photo]] = {}

    def prefetch(self, view: View) -> None:
        if view not in self._cached and view not in self._pending and len(self._pending) < 4:
            self._pending[view] = self._reader.submit(self._read, view)

    def __getitem__(self, view: View) -> Photo:
        if view in self._cached:
            return self._cached[view]
        photo = self._pending.pop(view).result() if view in self._pending else self._read(view)
        if (size := photo.pixels.nbytes + photo.mask.nbytes) <= self._capacity:
            self._cached[view], self._capacity = photo, self._capacity - size
        return photo
