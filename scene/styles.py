"""Style pictures as Blender images. Ours are small packed copies, so a .blend file never loses its styles."""

import io
from pathlib import Path

import bpy
import numpy as np
from PIL import Image

from ..core.colour import to_srgb
from ..core.errors import SplatelierError
from ..core.stylize.style_picture import read_style, reduced
from ..core.support.arrays import Array
from ..core.support.fingerprint import fingerprint

_FINGERPRINT = "splatelier_style"
_SOURCE = "splatelier_source"
_THUMBNAIL = 256


def style_image(picture: Array, name: str) -> bpy.types.Image:
    """The image that holds a picture from `read_style`; made if the file has none."""
    key = f"{picture.shape} {fingerprint(picture)}"
    if found := next((one for one in bpy.data.images if one.get(_FINGERPRINT) == key and not one.is_dirty), None):
        return found
    image = packed_image(picture, name)
    image[_FINGERPRINT] = key
    set_preview(image.preview_ensure(), picture)
    return image


def packed_image(pixels: Array, name: str) -> bpy.types.Image:
    """From top-down RGB or RGBA bytes. Packed as a PNG, it outlasts saving and undo."""
    png, source = io.BytesIO(), Image.fromarray(pixels)
    source.save(png, "PNG", compress_level=1)
    image = bpy.data.images.new(name, *source.size, alpha=source.has_transparency_data)
    image.pack(data=png.getvalue(), data_len=png.tell())
    image.source = "FILE"
    return image


def note_source(image: bpy.types.Image, path: Path) -> None:
    image[_SOURCE] = str(path)


def source_of(image: bpy.types.Image) -> str:
    """The file that a style came from, if any."""
    return str(image.get(_SOURCE) or bpy.path.abspath(image.filepath, library=image.library))


def set_preview(preview: bpy.types.ImagePreview, picture: Array) -> None:
    """Blender shows previews as premultiplied, from the bottom row up."""
    (small := Image.fromarray(picture).convert("RGBa")).thumbnail((_THUMBNAIL, _THUMBNAIL))
    preview.image_size = small.size
    preview.image_pixels.foreach_set(
        np.frombuffer(small.transpose(Image.Transpose.FLIP_TOP_BOTTOM).tobytes(), np.int32)
    )


def picture_of(image: bpy.types.Image) -> Array:
    """Any Blender image as `read_style` would give it."""
    if image.source == "FILE" and not image.is_dirty and image.file_format in ("PNG", "JPEG", "TIFF", "WEBP"):
        path = Path(bpy.path.abspath(image.filepath, library=image.library))
        return read_style(io.BytesIO(image.packed_file.data) if image.packed_file else path, image.name)
    pixels = np.empty((image.size[1], image.size[0], 4), np.float32)
    if pixels.size == 0 or len(image.pixels) != pixels.size:
        raise SplatelierError(f"Cannot read the style {image.name}: it has no pixels")
    image.pixels.foreach_get(pixels.reshape(-1))
    pixels = np.nan_to_num(pixels[::-1]).clip(0, 1)
    if image.is_float:
        pixels[..., :3] = to_srgb(pixels[..., :3])
    try:
        return reduced(Image.fromarray(np.rint(pixels * 255).astype(np.uint8)))
    except ValueError as error:
        raise SplatelierError(f"Cannot read the style {image.name}: {error}") from error
