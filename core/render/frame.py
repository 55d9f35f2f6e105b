"""A rendered picture. Needs only numpy, so Blender's own process can hold one."""

from dataclasses import dataclass

import numpy as np

from ..support.arrays import Array, unit


@dataclass(frozen=True, eq=False)
class Frame:
    colour: Array  # (height, width, 3): sRGB, blended as stored, and premultiplied by alpha
    alpha: Array  # (height, width)
    depth: Array | None = None  # (height, width): the splats' mean depth along the optical axis; 0 where there are none
    normals: Array | None = None  # (height, width, 3): unit vectors in the world's frame
    weights: Array | None = None  # per splat: the sum of its blending weights, in pixels

    def premultiplied(self) -> Array:
        """(height, width, 4), not clipped."""
        return np.dstack([self.colour, self.alpha])

    def straight(self) -> Array:
        """(height, width, 4) in 0..1, with straight alpha."""
        return np.dstack([self.colour / np.maximum(self.alpha, 1e-8)[..., None], self.alpha]).clip(0, 1)

    def over(self, grey: float) -> Array:
        return (self.colour + grey * (1 - self.alpha[..., None])).clip(0, 1)


def stacked(frames: list[Frame]) -> Frame:
    """Frames with geometry, laid over each other in each pixel's order of depth."""
    if len(frames) == 1:
        return frames[0]
    colours, alphas, depths, normals = (
        np.array([getattr(frame, name) for frame in frames]) for name in ("colour", "alpha", "depth", "normals")
    )
    order, transmittance = np.argsort(depths, axis=0), np.ones_like(alphas)
    np.put_along_axis(transmittance, order[1:], np.cumprod(1 - np.take_along_axis(alphas, order[:-1], 0), axis=0), 0)
    weights = transmittance * alphas
    return Frame(
        (transmittance[..., None] * colours).sum(axis=0),
        weights.sum(axis=0),
        (weights * depths).sum(axis=0) / np.maximum(weights.sum(axis=0), 1e-8),
        unit((weights[..., None] * normals).sum(axis=0)),
    )
