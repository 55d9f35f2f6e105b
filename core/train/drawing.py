"""One view of the model, drawn so that a gradient can be sent back through it."""

from types import ModuleType
from typing import Any

import numpy as np

from ..arrays import Array, aligned
from ..camera import Camera
from ..render.blending import NO_LIMIT, NO_SHARES
from ..render.projection import COLOUR, ROW, setup
from ..render.tiles import bin_into_tiles, depth_order
from ..render.weighted_sum import NO_WEIGHING, normalise, normalise_backward
from . import processor


class Drawing:
    """`picture` is premultiplied RGBA, `seen` has the indices of the Gaussians in view, and `order` as they were drawn.

    With a `weighing` and the weight of the `background`, it is a weighted sum.
    """

    def __init__(
        self,
        table: Array,
        camera: Camera,
        device: ModuleType = processor,
        weighing: Any = NO_WEIGHING,
        background: float = 0.0,
    ) -> None:
        self._device, self._constants, self._summing = device, setup(camera, np.eye(4), False, False), weighing[0] > 0
        self.rows = aligned(len(table), ROW, empty=True)
        self.seen = device.project(table, self._constants, weighing, self.rows)
        self.order = self.seen if self._summing else depth_order(self.rows, self.seen)
        self._tiles = bin_into_tiles(self.rows, self.order, camera.width, camera.height)
        self.picture = np.empty((camera.height, camera.width, 4), np.float32)
        self._drawn = device.blend(self.rows, self._tiles, NO_LIMIT, self.picture, NO_SHARES, self._summing)
        if self._summing:
            self._totals, self.background_pull = normalise(self.picture, background), 0.0

    def backward(self, pulls: Array) -> tuple[Any, Array, Array]:
        """The camera's constants, the projected rows and their gradients: a `view`, as the update takes it."""
        if self._summing:
            pulls, self.background_pull = normalise_backward(self.picture, self._totals, pulls)
        sums = self._device.blend_backward(self.rows, self._tiles, self._drawn, self.picture, pulls, self._summing)
        return self._constants, self.rows, sums

    def shares_of(self, values: Array) -> Array:
        """For each Gaussian, the sum of (height, width) values by its weight in each pixel: its red's gradient."""
        pulls = np.zeros_like(self.picture)
        pulls[..., 0] = values
        return self.backward(pulls)[2][:, COLOUR]
