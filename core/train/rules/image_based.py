"""Training for image-based splatting.

Each step draws the whole photo for the base colour. The network and the geometry's losses cost far more for each
pixel, and see one crop of it.
"""

import numpy as np
import torch
from torch import Tensor

from ...arrays import Array, floats
from ...captures.capture import View
from ...captures.photos import Photo
from ...keeping import Recent
from ...render.backward import blend_backward
from ...render.blending import NO_LIMIT, NO_SHARES, blend
from ...render.image_based.album import album_of
from ...render.image_based.medians import medians_backward
from ...render.image_based.network import Residual
from ...render.image_based.refining import exposure_for, source_of
from ...render.image_based.surface import Box, Surface, rows_within, seen_planes
from ...render.image_based.warping import CANDIDATES, Cameras, Source, exposed, in_slots, warp, world_rays
from ...render.projection import COLOUR, DEPTH, NORMAL, REACH
from ...rotations import to_matrices
from ...rules import IMAGE_BASED, with_rule
from ...splats import Splats
from ..drawing import Drawing
from ..loss import photometric
from ..model import CAUTION, MEAN, PLANE, SCALE, Model
from ..schedule import K
from .base import Ground, Lesson, Sorted

_DEPTH_BYTES = 1 << 29
_FRESH_STEPS = 150  # the photos' depth maps and exposures are kept for at least so long


class ImageBased(Sorted):
    def __init__(self, ground: Ground) -> None:
        super().__init__(ground)
        with torch.random.fork_rng([]):
            torch.manual_seed(ground.settings.seed)
            self._network = Residual()
        self._adam = torch.optim.Adam(self._network.parameters(), fused=True)
        self._first_step, self._joint_step = (
            ground.schedule.first_fine_step,
            int(K.get("joint", 0.8) * ground.settings.steps),
        )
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
        rates[PLANE : PLANE + 3], rates[PLANE + 3] = K.get("nl", 1e-3) * self.ground.schedule.haste, rates[MEAN] / 2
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
            total = total + K.get("fw", 1) * crop.final_loss(self._network)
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
        left = (self._joint_step - step) / max(1, self._joint_step - self._first_step)
        return K.get("lr", 1e-3) * min(1, max(K.get("late", 0.003), 2 * left))

    def _crop(self, model: Model, table: Array, drawing: Drawing, view: View, random: np.random.Generator) -> "_Crop":
        sources = [self._source(model, table, index) for index in self._cameras.nearest(view.camera)]
        if sources and self.ground.settings.exposure and view not in self._exposures:
            whole = _surface(table, drawing, view)
            self._exposures[view] = exposure_for(drawing.picture, whole, sources[0], self.ground.distance)
        crop = _Crop(table, drawing, view, self.ground.photos[view], random)
        crop.warps = [warp(crop.surface, source, self.ground.distance) for source in sources]
        crop.exposure = self._exposures.get(view)
        return crop

    def _source(self, model: Model, table: Array, index: int) -> Source:
        view = self.ground.views[index]
        depth = self._depths.get(index, lambda _: _surface(table, self.draw(model, view.camera), view).depth)
        return source_of(view.camera, self.ground.photos[view], depth)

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


def _planes(table: Array, rows: Array) -> tuple[Tensor, Tensor]:
    front = torch.from_numpy(table[:, : CAUTION + 1])[rows]
    return front[:, MEAN:SCALE], front[:, PLANE:CAUTION]


def _surface(table: Array, drawing: Drawing, view: View) -> Surface:
    planes = seen_planes(*_planes(table, drawing.order), view.camera.view)
    return Surface(drawing.rows.take(drawing.order, axis=0), planes, view.camera)


class _Crop:
    """A random part of a drawing, as tensors whose gradients go back into the whole's."""

    def __init__(self, table: Array, drawing: Drawing, view: View, photo: Photo, random: np.random.Generator) -> None:
        box = _random_box(view.camera.width, view.camera.height, random)
        self._region = np.s_[box[1] : box[1] + box[3], box[0] : box[0] + box[2]]
        self._share = (box[2] * box[3] / (view.camera.width * view.camera.height)) ** K.get("pw", 1)
        self._near = rows_within(drawing.rows, drawing.order, box)
        means, self._planes = _planes(table, self._near)
        self._seen_planes = seen_planes(means, self._planes.requires_grad_(), view.camera.view)
        self.surface = Surface(drawing.rows.take(self._near, axis=0), self._seen_planes, view.camera, box)
        picture = torch.from_numpy(drawing.picture[self._region]).permute(2, 0, 1)
        self.base, self.alpha = picture[:3].contiguous().requires_grad_(torch.is_grad_enabled()), picture[3]
        self._photo = np.ascontiguousarray(photo.pixels[self._region])
        self._mask = photo.mask[self._region] if photo.mask.size else np.ones(self.alpha.shape, bool)
        # The splats' normals are blended as colours are.
        self._rows, self._blended = self.surface.rows.copy(), np.empty((*self.alpha.shape, 4), np.float32)
        self._rows[:, COLOUR:DEPTH] = self._rows[:, NORMAL : NORMAL + 3]
        self._drawn = blend(self._rows, self.surface.tiles, NO_LIMIT, self._blended, NO_SHARES)
        self._normals = torch.from_numpy(self._blended).requires_grad_()

    def colour_loss(self, colours: Tensor, counted: Array | bool = True, ssim_share: float = 0.2) -> Tensor:
        """Not the loss itself, but a sum that has its gradient."""
        picture = torch.cat([colours.detach(), self.alpha[None]]).permute(1, 2, 0).contiguous().numpy()
        pulls = photometric(picture, self._photo, self._mask & counted, ssim_share=ssim_share)[2]
        return (colours * torch.from_numpy(pulls).permute(2, 0, 1)[:3]).sum()

    def final_loss(self, network: Residual) -> Tensor:
        base = self.base if self.exposure is None else exposed(self.base, self.alpha, self.exposure)
        return self.colour_loss(base + self.alpha * network(base, world_rays(self.surface), self.warps))

    def geometry_loss(self) -> Tensor:
        warped = (self.colour_loss(one.colours, one.is_seen.numpy(), ssim_share=1.0) for one in in_slots(self.warps))
        return K.get("nw", 0.06) * self.normal_loss() + K.get("ww", 0.6) / 3 * sum(warped)

    def normal_loss(self) -> Tensor:
        blended, of_depth = self._normals.permute(2, 0, 1)[:3, 1:-1, 1:-1], self.surface.normals()
        losses = 0.4 * (blended - of_depth).abs().sum(0) + 0.6 * (1 - (blended * of_depth).sum(0))
        return (losses * (self.alpha[1:-1, 1:-1] > 0.5)).mean()

    def add_pulls(self, pulls: Array) -> None:
        if self.base.grad is not None:
            pulls[self._region][..., :3] += self._share * self.base.grad.permute(1, 2, 0).numpy()

    def add_gradient(self, sums: Array) -> None:
        surface = self.surface
        normal_pulls, *pulls = (floats(one.grad) for one in (self._normals, surface.alphas, surface.depths))
        own = blend_backward(self._rows, surface.tiles, self._drawn, self._blended, normal_pulls)
        own[:, NORMAL : NORMAL + 3], own[:, REACH:DEPTH] = own[:, COLOUR:DEPTH], 0
        medians_backward(surface.rows, surface.camera, surface.medians, (pulls[0], pulls[1]), own)
        own[:, NORMAL:] = torch.autograd.grad(self._seen_planes, self._planes, torch.from_numpy(own[:, NORMAL:]))[0]
        sums[self._near] += self._share * own


def _random_box(width: int, height: int, random: np.random.Generator) -> Box:
    """It may overhang and be pushed back in, so that the edges come up as often as the middle."""
    side = int(K.get("crop", 96))
    sizes = np.minimum(side, (width, height))
    left, top = random.integers(-sizes // 2, (width, height) - sizes // 2).clip(0, (width, height) - sizes).tolist()
    return left, top, int(sizes[0]), int(sizes[1])
