"""Reading a style picture, however it was saved. Needs only Pillow, so Blender's own process can use it."""

import contextlib
import io
import warnings
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import Image, ImageCms, ImageOps, UnidentifiedImageError

from ..errors import SplatelierError
from ..support.arrays import Array

STORED_SIZE = 512  # the short side: no network looks at more
_MAX_ASPECT = 4  # of a longer strip, only the middle is used


def read_style(source: Path | str | BinaryIO, name: str | None = None) -> Array:
    """(height, width, 4) uint8 sRGB with straight alpha, upright, at most STORED_SIZE on the short side."""
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(source) as image:
            image.draft(None, (2 * STORED_SIZE, 2 * STORED_SIZE))
            return reduced(_to_rgba(ImageOps.exif_transpose(image)))
    except UnidentifiedImageError:
        cause = "it is not a picture in a known format, such as JPEG, PNG, TIFF or WebP"
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        cause = getattr(error, "strerror", None) or str(error)
    raise SplatelierError(f"Cannot read the style {name or source}: {cause}")


def as_style(picture: Path | str | Image.Image | Array) -> Array:
    """As `read_style` gives it. An array is grey, RGB or RGBA, channels last: uint8, or floats from 0 to 1."""
    if isinstance(picture, Path | str):
        return read_style(picture)
    try:
        image = ImageOps.exif_transpose(picture) if isinstance(picture, Image.Image) else _from_array(picture)
        return reduced(_to_rgba(image))
    except ValueError as error:
        raise SplatelierError(f"Cannot use the style: {error}") from error


def _from_array(pixels: Array) -> Image.Image:
    pixels = np.asarray(pixels)
    if pixels.ndim < 2 or pixels.shape[2:] not in ((), (3,), (4,)) or not pixels.size:
        raise ValueError(f"its shape must be (height, width) or (height, width, 3 or 4), not {pixels.shape}")
    if pixels.dtype.kind == "f" and ((pixels >= 0) & (pixels <= 1)).all():
        pixels = (255 * pixels).round().astype(np.uint8)
    if pixels.dtype != np.uint8:
        raise ValueError("its values must be uint8, or floats from 0 to 1")
    return Image.fromarray(pixels)


def is_picture_name(path: Path) -> bool:
    return Image.registered_extensions().get(path.suffix.lower()) in Image.OPEN


def reduced(image: Image.Image) -> Array:
    """An RGBA picture without its transparent margins, at the stored size."""
    if (box := image.getbbox()) is None:
        raise ValueError("it is wholly transparent")
    image = image.crop(box) if box != (0, 0, *image.size) else image
    return _on_paper(at_size(np.asarray(image), min(STORED_SIZE, *image.size)))


def _on_paper(picture: Array) -> Array:
    """Lines of one ink on nothing are a drawing only with its paper: white, or black under a light ink."""
    alpha = picture[..., 3]
    if alpha.mean() > 0.6 * 255:
        return picture
    inks, solid = picture[alpha >= 0.5 * alpha.max(), :3], at_size(alpha, 24) > 0.95 * 255
    if inks.std(axis=0).max() > 0.08 * 255 or solid.mean() > 0.5 * alpha.mean() / 255:
        return picture
    paper = Image.new("RGBA", alpha.shape[::-1], "black" if inks.mean() > 0.7 * 255 else "white")
    return np.array(Image.alpha_composite(paper, Image.fromarray(picture)))


def at_size(picture: Array, short_side: int) -> Array:
    image = Image.fromarray(picture)
    short = min(image.size)
    width, height = (min(side, _MAX_ASPECT * short) for side in image.size)
    left, top = (image.width - width) // 2, (image.height - height) // 2
    size = (round(width * short_side / short), round(height * short_side / short))
    return np.array(image.resize(size, Image.Resampling.LANCZOS, (left, top, left + width, top + height), 3.0))


def turned(picture: Array, degrees: float) -> Array:
    """Anticlockwise, with transparent corners."""
    return np.array(Image.fromarray(picture).rotate(degrees, Image.Resampling.BICUBIC, expand=True))


def _to_rgba(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):  # Pillow would clip deep grey pictures, not scale them
        levels = np.nan_to_num(np.asarray(image, np.float32)) * (255 if image.mode == "F" else 1 / 257)
        return Image.fromarray(levels.round().clip(0, 255).astype(np.uint8)).convert("RGBA")
    if (profile := image.info.get("icc_profile")) and image.mode in ("RGB", "RGBA", "CMYK"):
        with contextlib.suppress(ImageCms.PyCMSError):  # viewers ignore a broken profile too
            mode = "RGB" if image.mode == "CMYK" else image.mode
            image = (
                ImageCms.profileToProfile(image, io.BytesIO(profile), ImageCms.createProfile("sRGB"), outputMode=mode)
                or image
            )
    return image.convert("RGBA")
