"""Number codings that several formats share."""

import numpy as np

from ..arrays import Array


def sigmoid(logits: Array) -> Array:
    return 1 / (1 + np.exp(-logits))


def logit(opacities: Array) -> Array:
    """Finite even at 0 and 1, because many readers drop rows that are not."""
    inside = opacities.clip(1e-30, 1 - 2**-24)
    return np.log(inside / (1 - inside))


def log_scales(scales: Array) -> Array:
    return np.log(np.maximum(np.abs(scales), 1e-30))


def to_bytes(values: Array) -> Array:
    return np.rint(values).clip(0, 255).astype(np.uint8)
