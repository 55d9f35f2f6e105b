"""The default pipeline: evenly spaced nodes on the splat's surfels, and a coat of discs to hold the strokes."""

from collections.abc import Callable

import numpy as np

from ...axes import nearest_axis, upright
from ...carrier import Carrier
from ...errors import SplatelierError
from ...points.floaters import within_percentile
from ...splats import Splats
from ...support.arrays import Array, floats
from ...support.progress import Progress
from ..budgets import MAX_AUTOMATIC_DISCS, Budget, automatic_discs, automatic_nodes, sparing_nodes
from ..graph import Sparse
from ..surface import Surface, SurfaceParams
from ..synthesis.layout import PICTURE_SIDE, Layout
from ..synthesis.pyramid import Nodes
from .coat import (
    background_thrift,
    coated_carrier,
    disc_rows,
    fit_surfels,
    fit_to_views,
    is_fine_enough,
    needed_discs,
)
from .lattice import Lattice
from .local_geometry import LocalGeometry
from .surfels import WIDE, Surfels
from .transfer import sampling_matrix

_SURFELS_PER_DISC = 1.15  # not every surfel needs a disc, so there may be this many more than the budget
_OVERSHOOT = 1.1  # a fit aims at a load of 0.95, which is 1.09 surfels for each that it was asked for
_CRISP_SPACING = 1 / 640  # of the subject: finer cells would be smaller than the pixels of a screen that it fills
_BACKGROUND, _BACKGROUND_IN_BUDGET = 1.0, 0.1  # its surfels for each of the subject's, and where they cost it discs
# The picture's short side at Brush Size 1. It follows the subject's girth, since a flat is seen a room at a time; but
# it has at least so many cells, and at most this share of the subject's size.
_GIRTHS, _MIN_PICTURE, _MAX_PICTURE = 7, 220, 0.8
_WIDEST = 4.0  # in cells: what a small budget replaces
_FLOATER_WEIGHT = np.float32(1e-6)  # next to nothing, but a mask that holds only floaters still has statistics
_LAYING = "Laying the coat"


class BrushBuilder:
    """The part of the work that depends on the splat and its budget alone."""

    def __init__(self, splats: Splats, budget: Budget, pixel_sizes: Array | None, progress: Progress) -> None:
        progress(0, "Surveying the splat")
        self._geometry, self._cell_pixels = LocalGeometry(splats), 0.0  # in a view, if there are any
        self._automatic: Surfels | None = None
        self._coat = self._fitted_coat(budget, pixel_sizes, progress)
        if self._coat:
            progress(0.9, _LAYING)
            self._discs = disc_rows(self._coat, budget.discs)
            self.carrier, self._carrier_order = coated_carrier(splats, self._geometry, self._coat, self._discs)
        else:
            self._discs = np.empty(0, np.int64)
            self.carrier, self._carrier_order = Carrier.uncoated(len(splats)), np.argsort(self._geometry.order)

    def _fitted_coat(self, budget: Budget, pixel_sizes: Array | None, progress: Progress) -> Surfels | None:
        geometry = self._geometry
        if not budget.discs:
            return None
        if budget.is_automatic:
            coat = self._automatic_surfels(progress)
        elif pixel_sizes is not None:
            coat = self._counted(min(budget.discs, automatic_nodes(len(geometry))), progress)
        else:
            is_small = budget.discs < min(len(geometry), MAX_AUTOMATIC_DISCS // 2)
            coat = (self._for_the_widest if is_small else self._counted)(budget.discs, progress)
        if pixel_sizes is not None:
            coat, self._cell_pixels = fit_to_views(
                geometry, coat, pixel_sizes, budget.discs, lambda: progress(0.7, _LAYING)
            )
        if budget.is_automatic and is_fine_enough(geometry, coat):
            return None
        return coat if len(disc_rows(coat, budget.discs)) and needed_discs(coat) <= budget.discs else None

    def _counted(self, count: int, progress: Progress) -> Surfels:
        """About `count` surfels, of which at most `count` need a disc."""
        return self._fitted(lambda surfels: _load(surfels, count), _BACKGROUND_IN_BUDGET, progress)

    def _for_the_widest(self, count: int, progress: Progress) -> Surfels:
        """A whole coat of so few discs would hide the relief, so these replace only what is far coarser than they."""

        def load(surfels: Surfels) -> float:
            return max(needed_discs(surfels) / count, (_CRISP_SPACING / surfels.spacing) ** 2)

        return self._fitted(load, _BACKGROUND_IN_BUDGET, progress, _WIDEST)

    def _automatic_surfels(self, progress: Progress) -> Surfels:
        """The subject gets the same whatever surrounds it, as far as the ceiling allows."""
        is_subject = self._geometry.is_subject
        splats, ceiling = int(is_subject.sum()), automatic_discs(len(is_subject), has_views=False)

        def load(surfels: Surfels) -> float:
            own = np.count_nonzero(is_subject[surfels.dominant]) / _SURFELS_PER_DISC
            crispness = max(own / automatic_nodes(splats), (_CRISP_SPACING / surfels.spacing) ** 2)
            return max(min(crispness, own / sparing_nodes(splats)), _load(surfels, ceiling))

        if self._automatic is None:
            has_room = (1 + _BACKGROUND) * automatic_nodes(splats) < MAX_AUTOMATIC_DISCS
            share = max(_BACKGROUND, len(is_subject) / (splats + 1) - 1) if has_room else _BACKGROUND_IN_BUDGET
            self._automatic = self._fitted(load, share, progress)
        return self._automatic

    def _fitted(
        self, load: Callable[[Surfels], float], background: float, progress: Progress, wide_from: float = WIDE
    ) -> Surfels:
        thrift = background_thrift(self._geometry, background)
        return fit_surfels(self._geometry, load, thrift, wide_from, lambda: progress(0.5, "Finding the surface"))

    def build(self, params: SurfaceParams, progress: Progress) -> Surface:
        geometry, (surfels, side) = self._geometry, self._nodes(params, progress)
        progress(0.6, "Laying out the patches")
        is_floater = ~within_percentile(geometry.outlier_distances, params.filter_percentile)
        # A wide splat on a plain wall is far from its neighbours too. It keeps its nodes, but they do not count.
        rows = np.flatnonzero(~(is_floater & ~surfels.wide)[surfels.dominant])
        if len(rows) == 0:
            raise SplatelierError("The splat has no surface to paint: it is transparent")
        lattice, dominant, floaters = surfels.lattice[rows], surfels.dominant[rows], np.empty_like(is_floater)
        floaters[geometry.order], up = is_floater, np.array(params.placement.up)
        importance = _importance(lattice, geometry.radii[dominant] / surfels.spacing, up)
        weights = np.where(is_floater[dominant], _FLOATER_WEIGHT * importance, importance)
        points = lattice.points * np.float32(surfels.spacing * geometry.size) + floats(geometry.centre)
        nodes, fuzz = Nodes(lattice.points, lattice.cell_sizes, weights), geometry.fuzz[dominant]
        is_absolute = bool(params.picture_side)
        links = (
            params.graph_of(points) if params.graph_of else Layout(nodes, lattice.normals, fuzz, up, side, is_absolute)
        )
        progress(0.9, "Linking the paint to the splats")
        coat_colours = self._coat.colours if self._coat else None
        return Surface(
            links=links,
            points=points,
            colours=surfels.colours.take(rows, axis=0),
            weights=weights,
            sources=geometry.order[dominant],
            transfer=self._transfer(surfels, lattice),
            own_colours=self._in_carrier_order(geometry.splats.colours.clip(0, 1), coat_colours),
            floaters=floaters,
        )

    def _nodes(self, params: SurfaceParams, progress: Progress) -> tuple[Surfels, float]:
        """The surfels to paint, and the picture's short side in their cells. That does not follow the budget."""
        if params.is_automatic and self._cell_pixels and self._coat:
            surfels, side = self._coat, min(PICTURE_SIDE / self._cell_pixels, PICTURE_SIDE)
        else:
            count = params.node_count(len(self._geometry))
            usual = (
                self._automatic_surfels(progress)
                if params.is_automatic
                else self._counted(round(count / _OVERSHOOT), progress)
            )
            is_coat_finer = params.is_automatic and self._coat and self._coat.spacing < usual.spacing
            surfels = self._coat if self._coat and is_coat_finer else usual
            cells = np.clip(_GIRTHS * self._geometry.girth / usual.spacing, _MIN_PICTURE, PICTURE_SIDE)
            side = min(float(cells) * usual.spacing, _MAX_PICTURE) / surfels.spacing
        if not params.picture_side:
            return surfels, side * params.brush_size
        return surfels, params.picture_side / (surfels.spacing * self._geometry.size)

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


def _load(surfels: Surfels, count: int) -> float:
    return max(needed_discs(surfels), len(surfels) / _SURFELS_PER_DISC) / count


def _importance(lattice: Lattice, radii: Array, up: Array) -> Array:
    """opacity (0.01 + visibility^3) (1 - 0.7 (normal . up)^2) (0.15 + min(density / its mean, 1.5)).

    density = 1 / (radius^2 + 16), in cells. The style's colours must come out right on what is seen: opaque, unoccluded
    surfels that face a viewer who stands beside them, where the scan is dense. The constants are heuristic.
    """
    density = 1 / ((radii / lattice.cell_sizes).astype(float) ** 2 + 16)
    seen = (0.01 + lattice.visibility(upright(nearest_axis(up))[2]) ** 3) * (
        1 - 0.7 * (lattice.normals @ floats(up)) ** 2
    )
    return floats(lattice.opacities * seen * (0.15 + np.minimum(density / density.mean(), 1.5)) + 1e-9)
