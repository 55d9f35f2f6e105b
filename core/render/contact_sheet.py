"""A contact sheet."""

import math
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw

from ..support.arrays import Array

_CAPTION = 30  # pixels: one line of 16, with room around it


def contact_sheet(pictures: Sequence[Array], captions: Sequence[str], columns: int | None = None) -> Array:
    """RGBA bytes, from RGBA pictures of one size."""
    columns, (height, width, _) = columns or math.ceil(len(pictures) ** 0.5), pictures[0].shape
    sheet = Image.new("RGBA", (columns * width, -(-len(pictures) // columns) * (height + _CAPTION)), (48, 48, 48))
    for index, (picture, caption) in enumerate(zip(pictures, captions, strict=True)):
        cell = Image.new("RGBA", (width, height + _CAPTION), (48, 48, 48))
        cell.alpha_composite(Image.fromarray(picture))
        draw, text = ImageDraw.Draw(cell), " ".join(caption.split())
        size = max(8, min(16, 15 * width // max(1, draw.textlength(text, font_size=16))))
        draw.text((width / 2, height + _CAPTION / 2), text, "white", anchor="mm", font_size=size)
        sheet.paste(cell, (index % columns * cell.width, index // columns * cell.height))
    return np.asarray(sheet)
