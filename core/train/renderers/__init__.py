"""How a splat is trained for each renderer. base.py has the interface."""

from ...renderers import IMAGE_BASED, WEIGHTED_SUM
from .base import Sorted
from .weighted_sum import WeightedSum


def renderer_named(name: str) -> type[Sorted]:
    if name == IMAGE_BASED:
        from .image_based import ImageBased  # the only one that loads torch

        return ImageBased
    return WeightedSum if name == WEIGHTED_SUM else Sorted
