"""The training loop."""

from functools import partial
from importlib import import_module

import numpy as np
from PIL import Image, ImageFilter

from ..captures.capture import View, camera_centres, camera_extent
from ..captures.photos import PhotoCache
from ..points.density import Blocks
from ..points.ordering import spatial_order
from ..splats import Splats
from ..support.arrays import Array, lengths
from .densifiers import BY_NAME
from .densifiers.base import DensifyStep
from .model import PARAM_DAMPING, Model
from .renderers import renderer_named
from .renderers.base import TrainingContext
from .schedule import Schedule
from .settings import TrainSettings

_NEAR_DEPTH = 0.6  # of the scene's distance, which a subject seldom comes nearer than; see Regularizers


def scene_distance(views: list[View], points: Array) -> float:
    """How far a typical point is from a typical camera."""
    sample = points[:: 1 + len(points) // 1000]
    return float(np.median(lengths(sample[:, None] - camera_centres(views[:: 1 + len(views) // 100])))) or 1.0


class Trainer:
    """Each step's randomness comes from the seed and its number, so a resumed run goes as an unbroken one does."""

    def __init__(
        self,
        views: list[View],
        model: Model,
        settings: TrainSettings,
        distance: float,
        photos: PhotoCache | None = None,
    ) -> None:
        """`settings` must have their cap; `distance` is the first points' `scene_distance`."""
        self.settings, self.distance, self.step, self.loss = settings, distance, 0, 0.0
        self.views = [view.clipped(distance) for view in views]
        self._photos = photos or PhotoCache()
        renderer = renderer_named(settings.renderer)
        # Cameras that face one way stand close together, and say little of the scene's size.
        self.schedule = Schedule(
            settings.steps, max(camera_extent(views), 0.7 * distance), settings.sh_degree, renderer.COLUMNS
        )
        self._densifier = BY_NAME[settings.densify](self.schedule, settings.cap, renderer.RESETS_OPACITY)
        self._backend = import_module(".cuda" if settings.device == "cuda" else ".cpu", __package__)
        self.renderer = renderer(
            TrainingContext(settings, self.schedule, self.views, self._photos, self._backend, distance)
        )
        self._model = self._backend.upload(model)

    @classmethod
    def starting(
        cls, views: list[View], start: Splats, settings: TrainSettings, photos: PhotoCache | None = None
    ) -> "Trainer":
        model = Model.of(start[spatial_order(start.means)], renderer_named(settings.renderer).COLUMNS)
        trainer = cls(views, model, settings, scene_distance(views, start.means), photos)
        if settings.density_aware:
            blocks = Blocks(model.means)
            model.params[:, PARAM_DAMPING] = 1 - blocks.at(model.means, blocks.shape_weights())
        trainer._densifier.initialize(model)
        trainer.renderer.initialize(model)
        trainer._model = trainer._backend.upload(model)
        return trainer

    @property
    def model(self) -> Model:
        return self._backend.download(self._model)

    @property
    def count(self) -> int:
        return self._model.size

    @property
    def is_done(self) -> bool:
        return self.step >= self.settings.steps

    def splats(self) -> Splats:
        return self.renderer.splats(self.model)

    def advance(self) -> None:
        """Take one step."""
        view, random = self._view_at(self.step), np.random.default_rng([self.settings.seed, 1, self.step])
        self._photos.prefetch(self._view_at(self.step + 1))
        self._model = self.renderer.before_step(self._model, self.step)
        loss, visible, gradients = self.renderer.forward_backward(self._model, view, self.step)
        regularizers = self._densifier.regularizers(self.count, self.step, random)._replace(
            near_depth=_NEAR_DEPTH * self.distance, opacity_decay=self.renderer.OPACITY_DECAY
        )
        self._backend.update(self._model, visible, gradients, self.renderer.learning_rates(self.step), regularizers)
        self.step += 1
        self.loss += (loss - self.loss) * (0.05 if self.loss else 1)  # over about 20 photos
        if self._densifier.is_due(self.step):
            event = DensifyStep(self.step, random, partial(self._edge_scores, random))
            self._model = self._backend.upload(self._densifier.densify(self.model, event))

    def _view_at(self, step: int) -> View:
        epoch, position = divmod(step, len(views := self.renderer.views_at(step)))
        view = views[np.random.default_rng([self.settings.seed, 0, epoch]).permutation(len(views))[position]]
        return view.halved if self.schedule.is_coarse(step) else view

    def _edge_scores(self, random: np.random.Generator, view_count: int) -> Array:
        scores = np.zeros(self.count)
        for index in random.permutation(len(self.views))[:view_count]:
            view = self.views[index].halved
            raster = self.renderer.forward(self._model, view.camera)
            edges = Image.fromarray(self._photos[view].pixels).convert("L").filter(ImageFilter.FIND_EDGES)
            own = raster.accumulate(np.pad(np.asarray(edges)[1:-1, 1:-1], 1))
            scores += own * (np.count_nonzero(own) / max(own.sum(), 1e-30))
        return scores
