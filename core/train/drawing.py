"""One view of the model, drawn so that a gradient can be sent back through it."""

from types import ModuleType
from typing import Any

import numpy as np

from ..arrays import Array, aligned
from ..camera import Camera
from ..render.blending import NO_LIMIT
from ..render.projection import ROW, setup
from ..render.tiles import bin_into_tiles, depth_order
from . import processor

_NO_SHARES = np.empty(0, np.float32)


class Drawing:
    """`picture` is premultiplied RGBA, and `seen` has the indices of the Gaussians in view."""

    def __init__(self, table: Array, camera: Camera, device: ModuleType = processor) -> None:
        self._device, self._constants = device, setup(camera, np.eye(4), False, False)
        self._rows = aligned(len(table), ROW, empty=True)
        self.seen = device.project(table, self._constants, self._rows)
        self._tiles = bin_into_tiles(self._rows, depth_order(self._rows, self.seen), camera.width, camera.height)
        self.picture = np.empty((camera.height, camera.width, 4), np.float32)
        self._drawn = device.blend(self._rows, self._tiles, NO_LIMIT, self.picture, _NO_SHARES)

    def backward(self, pulls: Array) -> tuple[Any, Array, Array]:
        """The camera's constants, the projected rows and their gradients: a `view`, as the update takes it."""
        sums = self._device.blend_backward(self._rows, self._tiles, self._drawn, self.picture, pulls)
        return self._constants, self._rows, sums
