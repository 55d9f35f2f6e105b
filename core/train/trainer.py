"""The training loop."""

from dataclasses import replace
from functools import partial
from importlib import import_module

import numpy as np
from PIL import Image, ImageFilter

from ..arrays import Array, lengths
from ..axes import nearest_axis
from ..ordering import spatial_order
from ..render.projection import COLOUR
from ..splats import Splats
from .adam import Forces
from .captures.capture import View, eyes, spread
from .captures.photos import Photos, photo_up
from .densifiers import BY_NAME
from .densifiers.base import Round
from .drawing import Drawing
from .loss import photometric
from .model import Model
from .schedule import Schedule
from .settings import TrainSettings

_COARSE_FROM = 300  # photos whose longer side is under this are never halved
_NEAR, _DECAY = 0.6, 0.05  # see Forces; the first is a share of the scene's distance


def scene_distance(views: list[View], points: Array) -> float:
    """How far a typical point is from a typical camera."""
    sample = points[:: 1 + len(points) // 1000]
    return float(np.median(lengths(sample[:, None] - eyes(views[:: 1 + len(views) // 100])))) or 1.0


class Trainer:
    """Each step's randomness comes from the seed and its number, so a resumed run goes as an unbroken one does."""

    def __init__(
        self, views: list[View], model: Model, settings: TrainSettings, distance: float, step: int = 0
    ) -> None:
        """`settings` must have their cap; `distance` is the first points' `scene_distance`."""
        self.settings, self.distance, self.step, self.loss = settings, distance, step, 0.0
        self.views = list(map(self.clipped, views))
        # Cameras that face one way stand close together, and say little of the scene's size.
        self.schedule = Schedule(settings.steps, max(spread(views), 0.7 * distance), settings.sh_degree)
        self._coarse_views = list(map(_halved, self.views))
        self._densifier, self._photos = BY_NAME[settings.densify](self.schedule, settings.cap), Photos()
        self._device = import_module(".cuda" if settings.device == "cuda" else ".processor", __package__)
        self._model = self._device.upload(model)

    @classmethod
    def starting(cls, views: list[View], start: Splats, settings: TrainSettings) -> "Trainer":
        model = Model.of(start[spatial_order(start.means)])
        trainer = cls(views, model, settings, scene_distance(views, start.means))
        trainer._densifier.begin(model)
        trainer._model = trainer._device.upload(model)
        return trainer

    @property
    def model(self) -> Model:
        return self._device.download(self._model)

    @property
    def count(self) -> int:
        return self._model.size

    @property
    def is_done(self) -> bool:
        return self.step >= self.settings.steps

    def clipped(self, view: View) -> View:
        """Without what is very near the camera, as `Camera.look_at` has it."""
        return replace(view, camera=replace(view.camera, near=0.05 * self.distance))

    def splats(self, degree: int | None = None) -> Splats:
        sample = self.views[:: 1 + len(self.views) // 20]
        up = sum(photo_up(view.shot.photo) @ view.camera.view[:3, :3] for view in sample)
        return self.model.splats(self.settings.sh_degree if degree is None else degree, up=nearest_axis(np.asarray(up)))

    def advance(self) -> None:
        """Take one step."""
        view, random = self._view_at(self.step), np.random.default_rng([self.settings.seed, 1, self.step])
        self._photos.expect(self._view_at(self.step + 1))
        drawing, photo = Drawing(self._model.table, view.camera, self._device), self._photos[view]
        loss, _, pulls = photometric(drawing.picture, photo.pixels, photo.mask, photo.has_alpha)
        extra = self._densifier.forces(self.count, self.step, random)
        forces = Forces(self.schedule.rates(self.step), *extra, near=_NEAR * self.distance, decay=_DECAY)
        self._device.update(self._model, drawing.seen, drawing.backward(pulls), forces)
        self.step += 1
        self.loss += (loss - self.loss) * (0.05 if self.loss else 1)
        if self._densifier.is_due(self.step):
            now = Round(self.step, random, partial(self._edge_scores, random))
            self._model = self._device.upload(self._densifier.refine(self.model, now))

    def _view_at(self, step: int) -> View:
        epoch, turn = divmod(step, len(self.views))
        views = self._coarse_views if self.schedule.is_coarse(step) else self.views
        return views[np.random.default_rng([self.settings.seed, 0, epoch]).permutation(len(views))[turn]]

    def _edge_scores(self, random: np.random.Generator, view_count: int) -> Array:
        """With an edge map as the red channel's gradient, the backward pass sums it by each Gaussian's weights."""
        scores = np.zeros(self.count)
        for index in random.permutation(len(self.views))[:view_count]:
            view = self._coarse_views[index]
            drawing = Drawing(self._model.table, view.camera, self._device)
            edges = Image.fromarray(self._photos[view].pixels).convert("L").filter(ImageFilter.FIND_EDGES)
            pulls = np.zeros_like(drawing.picture)
            pulls[1:-1, 1:-1, 0] = np.asarray(edges)[1:-1, 1:-1]
            drawn = drawing.backward(pulls)[2][:, COLOUR]
            scores += drawn * (np.count_nonzero(drawn) / max(drawn.sum(), 1e-30))
        return scores


def _halved(view: View) -> View:
    width, height = view.camera.width, view.camera.height
    return view if max(width, height) < _COARSE_FROM else view.resized(width // 2, height // 2)
