"""One view of the model, rasterized so that a gradient can be sent back through it."""

from types import ModuleType

import numpy as np

from ..camera import Camera
from ..render.blending import NO_DEPTH_LIMIT, NO_WEIGHT_SUMS
from ..render.columns import PROJ_COLOUR, PROJ_COLUMNS
from ..render.projection import CameraParams
from ..render.tiles import bin_into_tiles, depth_order
from ..render.weighted_sum import NO_WEIGHTING, DepthWeighting, normalise, normalise_backward
from ..support.arrays import Array, aligned
from . import cpu
from .gradients import ViewGradients


class Rasterization:
    """`image` is premultiplied RGBA. `visible` has the indices of the Gaussians in view, and `order` has them as drawn.

    With a `weighting` and the weight of the `background`, it is a weighted sum.
    """

    def __init__(
        self,
        params: Array,
        camera: Camera,
        backend: ModuleType = cpu,
        weighting: DepthWeighting = NO_WEIGHTING,
        background: float = 0.0,
        antialiased: bool = False,
    ) -> None:
        self._backend, self._additive = backend, weighting.kind > 0
        self._camera = CameraParams.of(camera, np.eye(4), antialiased)
        self.projected = projected = aligned(len(params), PROJ_COLUMNS, empty=True)
        self.visible = backend.project(params, self._camera, weighting, projected)
        self.order = self.visible if self._additive else depth_order(projected, self.visible)
        self._tiles = bin_into_tiles(projected, self.order, camera.width, camera.height)
        self.image = np.empty((camera.height, camera.width, 4), np.float32)
        self._masks = backend.blend(projected, self._tiles, NO_DEPTH_LIMIT, self.image, NO_WEIGHT_SUMS, self._additive)
        if self._additive:
            self._totals, self.background_grad = normalise(self.image, background), 0.0

    def backward(self, image_grad: Array) -> ViewGradients:
        if self._additive:
            image_grad, self.background_grad = normalise_backward(self.image, self._totals, image_grad)
        grads = self._backend.blend_backward(
            self.projected, self._tiles, self._masks, self.image, image_grad, self._additive
        )
        return ViewGradients(self._camera, self.projected, grads)

    def accumulate(self, values: Array) -> Array:
        """For each Gaussian, the sum over pixels of its blending weight times `values` (height, width).

        That is the gradient of its red, if `values` is that of the image's.
        """
        image_grad = np.zeros_like(self.image)
        image_grad[..., 0] = values
        return self.backward(image_grad).projected_grads[:, PROJ_COLOUR]
