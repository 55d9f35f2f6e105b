"""Writing a zipped SOG, version 2."""

import io
import json
import math
import zipfile
from typing import Any, BinaryIO

import numpy as np
from PIL import Image

from ..harmonics import COUNTS
from ..points.ordering import spatial_order
from ..splats import Splats
from ..support.arrays import Array
from ..support.parallel import parallel_for
from .checks import check_not_empty, common_losses
from .coding import log_scales, split_largest, to_bytes
from .quantize import scalar_codebook, vector_palette
from .sog import FIRST_TAG, META, PALETTE_WIDTH


def write(splats: Splats, file: BinaryIO) -> list[str]:
    check_not_empty(splats)
    order = spatial_order(splats.means)  # neighbouring pixels then pack well
    ordered, width = splats.bare()[order], 4 * math.ceil(len(splats) ** 0.5 / 4)
    logs = np.sign(ordered.means) * np.log1p(np.abs(ordered.means.astype(float)))
    low, high = logs.min(axis=0), logs.max(axis=0)
    steps = np.rint((logs - low) / np.maximum(high - low, 1e-30) * 65535).astype(np.uint16)
    sizes, size_codes = scalar_codebook(log_scales(ordered.scales).clip(-20))
    colours, colour_codes = scalar_codebook(ordered.dc)
    largest, others = split_largest(ordered.quats)
    pictures = {
        "means_l": _picture(width, steps & 255),
        "means_u": _picture(width, steps >> 8),
        "scales": _picture(width, size_codes),
        "quats": _picture(width, to_bytes(127.5 * others + 127.5), FIRST_TAG + largest),
        "sh0": _picture(width, colour_codes, to_bytes(255 * ordered.opacities)),
    }
    meta: dict[str, Any] = {
        "version": 2,
        "asset": {"generator": "Splatelier"},
        "count": len(splats),
        "antialias": splats.antialiased,
        "means": {"mins": low.tolist(), "maxs": high.tolist(), "files": ["means_l.webp", "means_u.webp"]},
        "scales": {"codebook": sizes.tolist(), "files": ["scales.webp"]},
        "quats": {"files": ["quats.webp"]},
        "sh0": {"codebook": colours.tolist(), "files": ["sh0.webp"]},
    }
    if len(harmonics := splats.harmonics[: COUNTS[3]]):
        palette, labels = vector_palette(harmonics.transpose(1, 0, 2).reshape(len(splats), -1))
        values, codes = scalar_codebook(palette.reshape(-1, 3))
        pictures["shN_centroids"] = _picture(PALETTE_WIDTH * len(harmonics), codes)
        pictures["shN_labels"] = _picture(width, np.column_stack([labels & 255, labels >> 8, 0 * labels])[order])
        files = ["shN_centroids.webp", "shN_labels.webp"]
        meta["shN"] = {
            "count": len(palette),
            "bands": COUNTS.index(len(harmonics)),
            "codebook": values.tolist(),
            "files": files,
        }
    images = list(pictures.values())
    with zipfile.ZipFile(file, "w") as archive:
        for name, data in zip(
            pictures, parallel_for(lambda index, _: _webp(images[index]), len(images), block=1), strict=True
        ):
            archive.writestr(f"{name}.webp", data)
        archive.writestr(META, json.dumps(meta))
    return common_losses(splats, 3, antialiased=True)


def _picture(width: int, colours: Array, alpha: Array | int = 255) -> Image.Image:
    pixels = np.zeros((width * -(-len(colours) // width), 4), np.uint8)
    pixels[: len(colours), :3], pixels[: len(colours), 3] = colours, alpha
    return Image.fromarray(pixels.reshape(-1, width, 4))


def _webp(image: Image.Image) -> bytes:
    image.save(data := io.BytesIO(), "WEBP", lossless=True, exact=True, quality=20, method=1)
    return data.getvalue()
