"""What is painted, and the interface of the builders that make it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np

from ..carrier import Carrier
from ..support.arrays import Array
from ..support.progress import Progress
from .graph import Graph, Sparse

if TYPE_CHECKING:
    from ..placement import Placement
    from .synthesis.layout import Layout

MASK_FLOOR = np.float32(1e-9)  # or a mask that misses every node would leave no weight to divide by


@dataclass(frozen=True)
class Surface:
    """Nodes, their colours, and the way back to the carrier."""

    links: "Graph | Layout"  # for a network, or for patch synthesis
    points: Array  # (nodes, 3), in the splat's coordinates
    colours: Array  # (nodes, 3), 0..1
    weights: Array  # (nodes,): how much each counts in the statistics
    sources: Array  # (nodes,): the splat that each mostly stands for
    transfer: Sparse  # from nodes to the carrier's points
    own_colours: Array  # (carrier points, 3): the unpainted colours
    floaters: Array  # (splats,): which the filter left out


class SurfaceParams(NamedTuple):
    """What a builder needs of the settings."""

    node_count: Callable[[int], int]  # the nodes that are wanted for a number of splats
    is_automatic: bool  # whether the preset chose that count, and not the user
    brush_size: float
    picture_side: float  # in the splat's units; or 0, and then the brush size counts
    filter_percentile: float
    placement: "Placement"
    seed: int
    graph_of: Callable[[Array], Graph] | None  # links any points for the user's own network


class SurfaceBuilder(Protocol):
    """Holds the work that depends on a splat and its budget alone. Needs no torch, which is imported meanwhile."""

    carrier: Carrier

    def build(self, params: SurfaceParams, progress: Progress) -> Surface:
        """A surface whose transfer leads to `carrier`."""
