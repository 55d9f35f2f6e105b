"""The last step of an installation."""

import numpy as np

from ....harmonics import sphere_points
from ....render.framing import framed
from ....render.settings import RenderSettings
from ....splats import Splats
from ....stylize.presets import PRESETS
from ....stylize.settings import StylizeSettings
from ....support.progress import Progress


def warm_up(progress: Progress) -> None:
    """Run every kernel once, so that numba compiles and keeps it."""
    from ....render.occluders import mesh_depth
    from ....render.shots import render_shot
    from ....stylize.pipeline import stylize
    from ....train import cpu
    from ....train.loss import photometric
    from ....train.model import Model
    from ....train.rasterization import Rasterization
    from ....train.schedule import Schedule

    points, white = sphere_points(2000), np.full((8, 8, 4), 255, np.uint8)
    ball = Splats.plain(points, (0.06, 0.05, 0.04), (1, 0, 0, 0), 0.9, points / 2 + 0.5)
    for preset in PRESETS:
        stylize(ball, white, StylizeSettings(preset=preset, samples=0, device="cpu"), progress)
    camera, model = framed(ball, 40, 64, 64), Model.of(ball)
    stylize(ball, white, StylizeSettings(refine=True, effort=0.01, budget=0, device="cpu"), progress, views=[camera])
    render_shot([(ball, np.eye(4))], camera, RenderSettings(), True, mesh_depth(np.eye(3)[None], camera))
    raster = Rasterization(model.params, camera)
    image_grad = photometric(raster.image, np.zeros((64, 64, 4), np.uint8))[2]
    cpu.update(model, raster.visible, raster.backward(image_grad), Schedule(1, 1, 0).learning_rates(0))
