"""Training for image-based splatting.

Each step draws the whole photo for the base colour. The network and the geometry's losses cost far more for each
pixel, and see one crop. The base errs less, and otherwise, on a photo that it has learned than on a new view. So some
photos are kept from the base until late, and the network learns on those.
"""

import numpy as np
import torch
from torch import Tensor

from ...captures.capture import View
from ...captures.photos import Photo
from ...render.image_based.correction import exposure_for, source_of
from ...render.image_based.network import Residual
from ...render.image_based.source_views import source_views_record
from ...render.image_based.warping import CANDIDATES, Cameras, Source
from ...renderers import IMAGE_BASED, with_renderer
from ...rotations import to_matrices
from ...splats import Splats
from ...support.arrays import Array, floats
from ...support.lru_cache import LRUCache
from ..loss import photometric
from ..model import PARAM_DAMPING, PARAM_MEAN, PARAM_PLANE, Model
from ..rasterization import Rasterization
from .base import Sorted, StepResult, TrainingContext
from .crops import Crop, CropInputs, whole_surface

_JOINT = 0.8  # the share of the steps after which the base learns from every photo, and through the network
_DEPTH_BYTES = 1 << 29  # for the photos' depth maps: half of what the photos themselves may take
_CACHE_STEPS = 150  # the photos' depth maps and exposures are kept for at least so long, as each costs a render


class ImageBased(Sorted):
    def __init__(self, context: TrainingContext) -> None:
        super().__init__(context)
        with torch.random.fork_rng([]):
            torch.manual_seed(context.settings.seed)
            self._network = Residual()
        self._adam = torch.optim.Adam(self._network.parameters(), fused=True)
        self._first_step, self._joint_step = context.schedule.first_fine_step, int(_JOINT * context.settings.steps)
        self._unseen = context.views[4 :: max(8, len(context.views) // 24)]
        self._others = [view for view in context.views if view not in self._unseen]
        self._cameras = Cameras([view.camera for view in context.views], context.distance)
        self._numbers = {view.frame: number for number, view in enumerate(context.views)}
        pixels = max(view.camera.width * view.camera.height for view in context.views)
        self._depths = LRUCache[int, Tensor](max(1 + CANDIDATES, _DEPTH_BYTES // (4 * pixels)))
        self._exposures: dict[View, Tensor] = {}
        self._gains = np.zeros((len(context.views), 3), np.float32)  # the logarithms of each photo's exposure

    def before_step(self, model: Model, step: int) -> Model:
        if step != self._first_step:
            return model
        _set_normals(model := self.context.backend.download(model))
        return self.context.backend.upload(model)

    def views_at(self, step: int) -> list[View]:
        return self._others if step < self._joint_step else self.context.views

    def learning_rates(self, step: int) -> Array:
        rates = super().learning_rates(step)
        rates[PARAM_PLANE : PARAM_PLANE + 3], rates[PARAM_PLANE + 3] = (
            1e-3 * self.context.schedule.lr_scale,
            rates[PARAM_MEAN] / 2,
        )
        return rates

    def forward_backward(self, model: Model, view: View, step: int) -> StepResult:
        raster, photo, number = self.forward(model, view.camera), self.context.photos[view], self._numbers[view.frame]
        gain = self._gain(number, raster.image, photo) if self.context.settings.exposure else None
        image = raster.image if gain is None else raster.image * gain
        loss, _, image_grad = photometric(image, photo.pixels, photo.mask, photo.has_alpha)
        image_grad = image_grad if gain is None else image_grad * gain
        if step < self._first_step:
            return StepResult(loss, raster.visible, raster.backward(image_grad))
        params = self.context.backend.download(model).params
        if step % max(_CACHE_STEPS, 3 * len(self.context.views)) == 0:
            self._depths.clear()
            self._exposures.clear()
        random, is_joint = np.random.default_rng([self.context.settings.seed, 2, step]), step >= self._joint_step
        crop = self._crop(model, params, raster, view, random)
        total = crop.geometry_loss()
        if is_joint or not self._unseen:
            total = total + crop.final_loss(self._network)
        else:
            with torch.no_grad():
                unseen = self._unseen[step % len(self._unseen)]
                example = self._crop(model, params, self.forward(model, unseen.camera), unseen, random)
            total = total + example.final_loss(self._network)
        self._adam.zero_grad()
        total.backward()
        self._adam.param_groups[0]["lr"] = self._network_learning_rate(step)
        self._adam.step()
        crop.add_image_grad(image_grad)
        gradients = raster.backward(image_grad)
        crop.add_projected_grads(gradients.projected_grads)
        return StepResult(loss, raster.visible, gradients)

    def _network_learning_rate(self, step: int) -> float:
        """It learns on after the joint step, or it would keep the blur that suited an unfinished base."""
        left = (self._joint_step - step) / max(1, self._joint_step - self._first_step)
        return 1e-3 * min(1, max(0.3 * self.context.schedule.lr_decay(step), 2 * left))

    def _crop(
        self, model: Model, params: Array, raster: Rasterization, view: View, random: np.random.Generator
    ) -> Crop:
        sources = [self._source(model, params, index) for index in self._cameras.nearest(view.camera)]
        if sources and self.context.settings.exposure and view not in self._exposures:
            whole = whole_surface(params, raster, view.camera)
            self._exposures[view] = exposure_for(raster.image, whole, sources, self.context.distance)
        inputs = CropInputs(
            view.camera, self.context.photos[view], sources, self.context.distance, self._exposures.get(view)
        )
        return Crop(params, raster, inputs, random)

    def _source(self, model: Model, params: Array, index: int) -> Source:
        camera = self.context.views[index].camera
        depth = self._depths.get(index, lambda _: whole_surface(params, self.forward(model, camera), camera).depth)
        return source_of(camera, self.context.photos[self.context.views[index]], depth)

    def _gain(self, number: int, image: Array, photo: Photo) -> Array:
        """Follow this photo's exposure, so that the base colour need not. The photos' mean exposure is the base's."""
        counted = photo.mask[::4, ::4] if photo.mask.size else ...
        drawn, taken = (one[::4, ::4, :3][counted].reshape(-1, 3) for one in (image, photo.pixels))
        ratio = (taken.sum(axis=0) / 255 + 1) / (drawn.clip(0, 1).sum(axis=0) + 1)
        self._gains[number] += 0.5 * (np.log(ratio).clip(-1, 1) - self._gains[number])
        return floats([*np.exp(self._gains[number] - self._gains.mean(axis=0)), 1])

    def splats(self, model: Model) -> Splats:
        if not model.params[:, PARAM_PLANE:PARAM_DAMPING].any():  # stopped before the geometry's turn
            return super().splats(model)
        return with_renderer(
            super().splats(model),
            IMAGE_BASED,
            model.params[:, PARAM_PLANE:PARAM_DAMPING].T,
            distance=self.context.distance,
            exposure=self.context.settings.exposure,
            network=self._network.to_text(),
            **source_views_record(self.context.views),
        )

    def state_dict(self) -> dict[str, Array]:
        tensors = {f"network.{name}": values for name, values in self._network.state_dict().items()}
        for index, own in self._adam.state_dict()["state"].items():
            tensors |= {f"adam.{index}.{name}": values for name, values in own.items()}
        return {"gains": self._gains} | {name: values.contiguous().numpy() for name, values in tensors.items()}

    def load_state_dict(self, state: dict[str, Array]) -> None:
        def under(prefix: str) -> dict[str, Tensor]:
            return {name.removeprefix(prefix): torch.tensor(state[name]) for name in state if name.startswith(prefix)}

        self._gains = state["gains"]
        self._network.load_state_dict(under("network."))
        moments = {index: under(f"adam.{index}.") for index, _ in enumerate(self._network.parameters())}
        self._adam.load_state_dict(self._adam.state_dict() | {"state": {k: own for k, own in moments.items() if own}})


def _set_normals(model: Model) -> None:
    shortest = model.scales.argmin(axis=1)
    model.params[:, PARAM_PLANE : PARAM_PLANE + 3] = to_matrices(model.quats)[np.arange(model.size), :, shortest]
