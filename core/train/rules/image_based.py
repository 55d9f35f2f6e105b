"""Training for image-based splatting.

Each step draws the whole photo for the base colour. The network and the geometry's losses cost far more for each
pixel, and see one crop. The base errs less, and otherwise, on a photo that it has learned than on a new view. So some
photos are kept from the base until late, and the network learns on those.
"""

import numpy as np
import torch
from torch import Tensor

from ...arrays import Array, floats
from ...captures.capture import View
from ...captures.photos import Photo
from ...keeping import Recent
from ...render.image_based.album import album_of
from ...render.image_based.network import Residual
from ...render.image_based.refining import exposure_for, source_of
from ...render.image_based.warping import CANDIDATES, Cameras, Source
from ...rotations import to_matrices
from ...rules import IMAGE_BASED, with_rule
from ...splats import Splats
from ..drawing import Drawing
from ..loss import photometric
from ..model import CAUTION, MEAN, PLANE, Model
from .base import Ground, Lesson, Sorted
from .crops import Context, Crop, whole_surface

_JOINT = 0.8  # the share of the steps after which the base learns from every photo, and through the network
_DEPTH_BYTES = 1 << 29
_FRESH_STEPS = 150  # the photos' depth maps and exposures are kept for at least so long


class ImageBased(Sorted):
    def __init__(self, ground: Ground) -> None:
        super().__init__(ground)
        with torch.random.fork_rng([]):
            torch.manual_seed(ground.settings.seed)
            self._network = Residual()
        self._adam = torch.optim.Adam(self._network.parameters(), fused=True)
        self._first_step, self._joint_step = ground.schedule.first_fine_step, int(_JOINT * ground.settings.steps)
        self._unseen = ground.views[4 :: max(8, len(ground.views) // 24)]
        self._others = [view for view in ground.views if view not in self._unseen]
        self._cameras = Cameras([view.camera for view in ground.views], ground.distance)
        self._numbers = {view.shot: number for number, view in enumerate(ground.views)}
        pixels = max(view.camera.width * view.camera.height for view in ground.views)
        self._depths = Recent[int, Tensor](max(1 + CANDIDATES, _DEPTH_BYTES // (4 * pixels)))
        self._exposures: dict[View, Tensor] = {}
        self._gains = np.zeros((len(ground.views), 3), np.float32)  # the logarithms of each photo's exposure

    def prepare(self, model: Model, step: int) -> Model:
        if step != self._first_step:
            return model
        _set_normals(model := self.ground.device.download(model))
        return self.ground.device.upload(model)

    def views_at(self, step: int) -> list[View]:
        return self._others if step < self._joint_step else self.ground.views

    def rates(self, step: int) -> Array:
        rates = super().rates(step)
        rates[PLANE : PLANE + 3], rates[PLANE + 3] = 1e-3 * self.ground.schedule.haste, rates[MEAN] / 2
        return rates

    def learn(self, model: Model, view: View, step: int) -> Lesson:
        drawing, photo, number = self.draw(model, view.camera), self.ground.photos[view], self._numbers[view.shot]
        gain = self._gain(number, drawing.picture, photo) if self.ground.settings.exposure else None
        picture = drawing.picture if gain is None else drawing.picture * gain
        loss, _, pulls = photometric(picture, photo.pixels, photo.mask, photo.has_alpha)
        pulls = pulls if gain is None else pulls * gain
        if step < self._first_step:
            return Lesson(loss, drawing.seen, drawing.backward(pulls))
        table = self.ground.device.download(model).table
        if step % max(_FRESH_STEPS, 3 * len(self.ground.views)) == 0:
            self._depths.clear()
            self._exposures.clear()
        random, is_joint = np.random.default_rng([self.ground.settings.seed, 2, step]), step >= self._joint_step
        crop = self._crop(model, table, drawing, view, random)
        total = crop.geometry_loss()
        if is_joint or not self._unseen:
            total = total + crop.final_loss(self._network)
        else:
            with torch.no_grad():
                unseen = self._unseen[step % len(self._unseen)]
                example = self._crop(model, table, self.draw(model, unseen.camera), unseen, random)
            total = total + example.final_loss(self._network)
        self._adam.zero_grad()
        total.backward()
        self._adam.param_groups[0]["lr"] = self._network_rate(step)
        self._adam.step()
        crop.add_pulls(pulls)
        gradient = drawing.backward(pulls)
        crop.add_gradient(gradient[2])
        return Lesson(loss, drawing.seen, gradient)

    def _network_rate(self, step: int) -> float:
        """It learns on after the joint step, or it would keep the blur that suited an unfinished base."""
        left = (self._joint_step - step) / max(1, self._joint_step - self._first_step)
        return 1e-3 * min(1, max(0.3 * self.ground.schedule.warmth(step), 2 * left))

    def _crop(self, model: Model, table: Array, drawing: Drawing, view: View, random: np.random.Generator) -> Crop:
        sources = [self._source(model, table, index) for index in self._cameras.nearest(view.camera)]
        if sources and self.ground.settings.exposure and view not in self._exposures:
            whole = whole_surface(table, drawing, view.camera)
            self._exposures[view] = exposure_for(drawing.picture, whole, sources, self.ground.distance)
        context = Context(
            view.camera, self.ground.photos[view], sources, self.ground.distance, self._exposures.get(view)
        )
        return Crop(table, drawing, context, random)

    def _source(self, model: Model, table: Array, index: int) -> Source:
        camera = self.ground.views[index].camera
        depth = self._depths.get(index, lambda _: whole_surface(table, self.draw(model, camera), camera).depth)
        return source_of(camera, self.ground.photos[self.ground.views[index]], depth)

    def _gain(self, number: int, picture: Array, photo: Photo) -> Array:
        """Follow this photo's exposure, so that the base colour need not. The photos' mean exposure is the base's."""
        counted = photo.mask[::4, ::4] if photo.mask.size else ...
        drawn, taken = (one[::4, ::4, :3][counted].reshape(-1, 3) for one in (picture, photo.pixels))
        ratio = (taken.sum(axis=0) / 255 + 1) / (drawn.clip(0, 1).sum(axis=0) + 1)
        self._gains[number] += 0.5 * (np.log(ratio).clip(-1, 1) - self._gains[number])
        return floats([*np.exp(self._gains[number] - self._gains.mean(axis=0)), 1])

    def splats(self, model: Model) -> Splats:
        if not model.table[:, PLANE:CAUTION].any():  # stopped before the geometry's turn
            return super().splats(model)
        return with_rule(
            super().splats(model),
            IMAGE_BASED,
            model.table[:, PLANE:CAUTION].T,
            distance=self.ground.distance,
            exposure=self.ground.settings.exposure,
            network=self._network.to_text(),
            **album_of(self.ground.views),
        )

    def state(self) -> dict[str, Array]:
        tensors = {f"network.{name}": values for name, values in self._network.state_dict().items()}
        for index, own in self._adam.state_dict()["state"].items():
            tensors |= {f"adam.{index}.{name}": values for name, values in own.items()}
        return {"gains": self._gains} | {name: values.contiguous().numpy() for name, values in tensors.items()}

    def restore(self, state: dict[str, Array]) -> None:
        def under(prefix: str) -> dict[str, Tensor]:
            return {name.removeprefix(prefix): torch.tensor(state[name]) for name in state if name.startswith(prefix)}

        self._gains = state["gains"]
        self._network.load_state_dict(under("network."))
        moments = {index: under(f"adam.{index}.") for index, _ in enumerate(self._network.parameters())}
        self._adam.load_state_dict(self._adam.state_dict() | {"state": {k: own for k, own in moments.items() if own}})


def _set_normals(model: Model) -> None:
    shortest = model.scales.argmin(axis=1)
    model.table[:, PLANE : PLANE + 3] = to_matrices(model.quats)[np.arange(model.size), :, shortest]
