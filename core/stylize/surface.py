"""What the network paints on, and the interface of the builders that make it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, Protocol

from ..carrier import Carrier
from ..support.arrays import Array
from ..support.progress import Progress
from .graph import Graph, Sparse

if TYPE_CHECKING:
    from .postprocess import Postprocess, SurfaceTensors


@dataclass(frozen=True)
class Surface:
    """A graph, its colours, and the way back to the carrier."""

    graph: Graph
    points: Array  # (nodes, 3), in the splat's coordinates
    colours: Array  # (nodes, 3), 0..1
    weights: Array  # (nodes,): how much each counts in the statistics
    sources: Array  # (nodes,): the splat that each mostly stands for
    transfer: Sparse  # from nodes to the carrier's points
    own_colours: Array  # (carrier points, 3): the unpainted colours
    floaters: Array  # (splats,): which the filter left out
    postprocess: "Callable[[SurfaceTensors], Postprocess] | None" = None  # None: the network's colours are final


class SurfaceParams(NamedTuple):
    """What a builder needs of the settings."""

    node_count: Callable[[int], int]  # the nodes that are wanted for a number of splats, at brush size 1
    is_automatic: bool  # whether the preset chose that count, and not the user
    brush_size: float
    filter_percentile: float
    seed: int


class SurfaceBuilder(Protocol):
    """Holds the work that depends on a splat and its budget alone. Needs no torch, which is imported meanwhile."""

    carrier: Carrier

    def build(self, params: SurfaceParams, progress: Progress) -> Surface:
        """A surface whose transfer leads to `carrier`."""
