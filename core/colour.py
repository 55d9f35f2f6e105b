"""Between sRGB and linear light."""

import numpy as np

from .support.arrays import Array

LUMA = (0.299, 0.587, 0.114)  # of sRGB values, as in JPEG


def to_linear(colour: Array) -> Array:
    return np.where(colour < 0.04045, colour / 12.92, ((np.maximum(colour, 0) + 0.055) / 1.055) ** 2.4)


def to_srgb(light: Array) -> Array:
    return np.where(light < 0.0031308, 12.92 * light, 1.055 * np.maximum(light, 0) ** (1 / 2.4) - 0.055)
