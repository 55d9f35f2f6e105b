"""The default pipeline: evenly spaced nodes on the splat's surfels, and a coat of discs to hold the strokes."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from ...axes import up_axis, upright
from ...carrier import Carrier
from ...errors import SplatelierError
from ...points.floaters import within_percentile
from ...splats import Splats
from ...support.arrays import Array, floats
from ...support.progress import Progress
from ..budgets import automatic_nodes
from ..graph import Sparse
from ..surface import Surface, SurfaceParams
from .coat import coated_carrier, disc_rows, fit_surfels, fit_to_views, needed_discs
from .lattice import Lattice
from .lattice_graph import lattice_graph
from .local_geometry import LocalGeometry
from .patches import Patches, lay_patches
from .surfels import Surfels, extract_surfels
from .transfer import sampling_matrix

if TYPE_CHECKING:
    from ..postprocess import Postprocess, SurfaceTensors

_SURFELS_PER_DISC = 1.15  # not every surfel needs a disc, so there may be this many more than the budget
_OVERSHOOT = 1.1  # a fit aims at a load of 0.95, which is 1.09 surfels for each that it was asked for
_FLOATER_WEIGHT = np.float32(1e-6)  # next to nothing, but a mask that holds only floaters still has statistics
_LAYING = "Laying the coat"


class BrushBuilder:
    """The part of the work that depends on the splat and its budget alone."""

    def __init__(self, splats: Splats, budget: int, pixel_sizes: Array | None, progress: Progress) -> None:
        progress(0, "Surveying the splat")
        self._geometry, self._up = LocalGeometry(splats), upright(up_axis(splats))[2]
        self._surfels: dict[int, Surfels] = {}
        self.carrier, self._coat, self._discs = Carrier.uncoated(len(splats)), None, np.empty(0, np.int64)
        self._carrier_order = np.argsort(self._geometry.order)
        if budget:
            if pixel_sizes is None:
                coat = self._fitted(budget, progress)
            else:
                usual = self._fitted(min(budget, automatic_nodes(len(splats))), progress)
                coat = fit_to_views(self._geometry, usual.spacing, pixel_sizes, budget, lambda: progress(0.7, _LAYING))
            if len(discs := disc_rows(coat, budget)) and needed_discs(coat) <= budget:
                progress(0.9, _LAYING)
                self._coat, self._discs = coat, discs
                self.carrier, self._carrier_order = coated_carrier(splats, self._geometry, coat, discs)

    def _fitted(self, count: int, progress: Progress) -> Surfels:
        """About `count` surfels, of which at most `count` need a disc."""
        if count not in self._surfels:
            self._surfels = dict(list(self._surfels.items())[:1])  # the first is the coat's
            self._surfels[count] = fit_surfels(
                self._geometry,
                lambda surfels: max(needed_discs(surfels), len(surfels) / _SURFELS_PER_DISC) / count,
                lambda: progress(0.5, "Finding the surface"),
            )
        return self._surfels[count]

    def build(self, params: SurfaceParams, progress: Progress) -> Surface:
        geometry, count = self._geometry, params.node_count(len(self._geometry))
        surfels = self._fitted(count if params.is_automatic else round(count / _OVERSHOOT), progress)
        if params.brush_size != 1:
            surfels = extract_surfels(geometry, surfels.spacing * params.brush_size)
        progress(0.6, "Building the graph")
        is_floater = ~within_percentile(geometry.outlier_distances, params.filter_percentile)
        # A wide splat on a plain wall is far from its neighbours too. It keeps its nodes, but they do not count.
        rows = np.flatnonzero(~(is_floater & ~surfels.wide)[surfels.dominant])
        if len(rows) == 0:
            raise SplatelierError("The splat has no surface to paint: it is transparent, or too small for this brush")
        lattice, dominant, floaters = surfels.lattice[rows], surfels.dominant[rows], np.empty_like(is_floater)
        floaters[geometry.order] = is_floater
        graph, axes = lattice_graph(lattice, self._up)
        progress(0.9, "Linking the paint to the splats")
        importance = self._importance(lattice, geometry.radii[dominant] / surfels.spacing)
        coat_colours = self._coat.colours if self._coat else None
        return Surface(
            graph=graph,
            points=lattice.points * np.float32(surfels.spacing * geometry.size) + floats(geometry.centre),
            colours=surfels.colours.take(rows, axis=0),
            weights=np.where(is_floater[dominant], _FLOATER_WEIGHT, importance),
            sources=geometry.order[dominant],
            transfer=self._transfer(surfels, lattice),
            own_colours=self._in_carrier_order(geometry.splats.colours.clip(0, 1), coat_colours),
            floaters=floaters,
            postprocess=partial(_postprocess, lay_patches(lattice, axes, self._up)),
        )

    def _importance(self, lattice: Lattice, radii: Array) -> Array:
        """opacity^2 (0.1 + visibility) (0.4 + min(density / its mean, 2)), with density = 1 / (radius^2 + 4) in cells.

        The style's colours must come out right on what is seen: opaque, unoccluded surfels, where the scan is dense.
        The constants are heuristic: higher floors give hidden and sparse parts more say.
        """
        density = 1 / ((radii / lattice.cell_sizes) ** 2 + 4)
        density = np.minimum(density / density.mean(), 2)
        return floats(lattice.opacities**2 * (0.1 + lattice.visibility(self._up)) * (0.4 + density))

    def _transfer(self, surfels: Surfels, lattice: Lattice) -> Sparse:
        splats, cell, coat = self._geometry.splats, np.float32(surfels.spacing), self._coat
        disc_means = disc_charts = None
        if coat:
            disc_means = coat.lattice.points * np.float32(coat.spacing / surfels.spacing)
            disc_charts = coat.lattice.charts
            if coat is not surfels:
                disc_charts = surfels.charts[coat.dominant] // 3 * 3 + disc_charts % 3
        means = self._in_carrier_order(splats.means / cell, disc_means)
        charts = self._in_carrier_order(surfels.charts, disc_charts)
        return sampling_matrix(
            lattice, means, self._in_carrier_order(splats.scales / cell), self._in_carrier_order(splats.quats), charts
        )

    def _in_carrier_order(self, of_splats: Array, of_coat: Array | None = None) -> Array:
        """Values in the carrier's order. Discs get zeros if there are none for the coat."""
        shape = (len(self._discs), *of_splats.shape[1:])
        added = np.zeros(shape, of_splats.dtype) if of_coat is None else of_coat.take(self._discs, axis=0)
        return np.concatenate([of_splats, added]).take(self._carrier_order, axis=0)


def _postprocess(patches: Patches, surface: "SurfaceTensors") -> "Postprocess":
    from .postprocess import BrushPostprocess  # late, since it needs torch

    return BrushPostprocess(surface, patches)
