"""The registry of the ways to build a surface. Imports neither numba nor torch until a builder is made."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ..splats import Splats
from ..support.arrays import Array
from ..support.progress import Progress
from .budgets import Budget, automatic_nodes

if TYPE_CHECKING:
    from .surface import SurfaceBuilder


@dataclass(frozen=True, kw_only=True)
class Preset:
    help: str
    # From the splats, the most discs that it may add, and the views' `pixel_sizes` if there are any.
    builder: "Callable[[Splats, Budget, Array | None, Progress], SurfaceBuilder]"
    automatic_nodes: Callable[[int], int]  # from the number of splats
    bytes_per_node: int  # at the peak; fitted as memory.py's figures are
    has_coat: bool
    has_patches: bool  # else the style network paints it


def _brush_builder(splats: Splats, budget: Budget, pixel_sizes: Array | None, progress: Progress) -> "SurfaceBuilder":
    from .brush.builder import BrushBuilder

    return BrushBuilder(splats, budget, pixel_sizes, progress)


def _paper_builder(splats: Splats, budget: Budget, pixel_sizes: Array | None, progress: Progress) -> "SurfaceBuilder":
    from .paper.builder import PaperBuilder

    return PaperBuilder(splats)


DEFAULT_PRESET = "brush"
PRESETS = {
    "brush": Preset(
        help="The picture's own marks, on a coat of small splats",
        builder=_brush_builder,
        automatic_nodes=automatic_nodes,
        bytes_per_node=500,
        has_coat=True,
        has_patches=True,
    ),
    "paper": Preset(
        help="The original paper's graph and a style network: a soft tint that ignores Brush Size and Splat Budget",
        builder=_paper_builder,
        # One sample for each splat, as the authors' program adds: more up to 200,000 nodes, and at most a million.
        automatic_nodes=lambda splats: splats + min(max(splats, 200_000 - splats), 1_000_000),
        bytes_per_node=1300,
        has_coat=False,
        has_patches=False,
    ),
}
