"""The default pipeline: evenly spaced nodes on the splat's sheets, and a coat of discs to hold the strokes."""

import numpy as np

from ...axes import up_axis, upright
from ...carrier import Carrier
from ...errors import SplatelierError
from ...points.floaters import within_percentile
from ...splats import Splats
from ...support.arrays import Array, floats
from ...support.progress import Progress
from ..graph import Sparse
from ..settings import AUTOMATIC, StylizeSettings
from ..surface import Surface
from .coat import coated_carrier, disc_rows, fitted_sheets, needed_discs
from .lattice import Lattice
from .lattice_graph import lattice_graph
from .patches import lay_patches
from .surfels import Sheets, find_sheets
from .survey import Survey
from .transfer import sampling_matrix


class BrushGround:
    """The part of the work that depends on the splat and its budget alone."""

    def __init__(self, splats: Splats, settings: StylizeSettings, progress: Progress) -> None:
        progress(0, "Surveying the splat")
        self._survey, self._up = Survey(splats), upright(up_axis(splats))[2]
        self._sheets: dict[int, Sheets] = {}
        self.carrier, self._coat, self._discs = Carrier.uncoated(len(splats)), None, np.empty(0, np.int64)
        self._places = np.argsort(self._survey.order)
        if budget := settings.disc_count(len(splats)):
            coat = self._fitted(budget, progress)
            if len(discs := disc_rows(coat, budget)) and needed_discs(coat) <= budget:
                progress(0.9, "Laying the coat")
                self._coat, self._discs = coat, discs
                self.carrier, self._places = coated_carrier(splats, self._survey, coat, discs)

    def _fitted(self, count: int, progress: Progress) -> Sheets:
        """About `count` points, of which at most `count` need a disc."""
        if count not in self._sheets:
            self._sheets = dict(list(self._sheets.items())[:1])  # the first is the coat's
            self._sheets[count] = fitted_sheets(
                self._survey,
                lambda sheets: max(needed_discs(sheets), len(sheets) / 1.15) / count,
                lambda: progress(0.5, "Finding the surface"),
            )
        return self._sheets[count]

    def surface(self, settings: StylizeSettings, progress: Progress) -> Surface:
        survey, count = self._survey, settings.node_count(len(self._survey))
        sheets = self._fitted(count if settings.samples == AUTOMATIC else round(count / 1.1), progress)
        if settings.brush_size != 1:
            sheets = find_sheets(survey, sheets.spacing * settings.brush_size)
        progress(0.6, "Building the graph")
        floating = ~within_percentile(survey.outlier_distances, settings.filter_percentile)
        # A wide splat on a plain wall is far from its neighbours too. It keeps its nodes, but they do not count.
        rows = np.flatnonzero(~(floating & ~sheets.wide)[sheets.leads])
        if len(rows) == 0:
            raise SplatelierError("The splat has no surface to paint: it is transparent, or too small for this brush")
        lattice, leads, floaters = sheets.lattice[rows], sheets.leads[rows], np.empty_like(floating)
        floaters[survey.order] = floating
        graph, axes = lattice_graph(lattice, self._up)
        progress(0.9, "Linking the paint to the splats")
        return Surface(
            graph,
            lattice.points * np.float32(sheets.spacing * survey.size) + floats(survey.centre),
            sheets.colours.take(rows, axis=0),
            np.where(
                floating[leads], np.float32(1e-6), self._importance(lattice, survey.radii[leads] / sheets.spacing)
            ),
            survey.order[leads],
            self._transfer(sheets, lattice),
            self._per_point(survey.splats.colours.clip(0, 1), self._coat.colours if self._coat else None),
            floaters,
            lay_patches(lattice, axes, self._up),
        )

    def _importance(self, lattice: Lattice, radii: Array) -> Array:
        """The style's colours must come out right on what is seen: solid, open sheets, where the scan is dense."""
        density = 1 / ((radii / lattice.cell_sizes) ** 2 + 4)
        density = np.minimum(density / density.mean(), 2)
        return floats(lattice.cover**2 * (0.1 + lattice.openness(self._up)) * (0.4 + density))

    def _transfer(self, sheets: Sheets, lattice: Lattice) -> Sparse:
        splats, cell, coat = self._survey.splats, np.float32(sheets.spacing), self._coat
        disc_means = disc_charts = None
        if coat:
            disc_means = coat.lattice.points * np.float32(coat.spacing / sheets.spacing)
            disc_charts = coat.lattice.charts
            if coat is not sheets:
                disc_charts = sheets.charts[coat.leads] // 3 * 3 + disc_charts % 3
        means, charts = self._per_point(splats.means / cell, disc_means), self._per_point(sheets.charts, disc_charts)
        return sampling_matrix(
            lattice, means, self._per_point(splats.scales / cell), self._per_point(splats.quats), charts
        )

    def _per_point(self, of_splats: Array, of_coat: Array | None = None) -> Array:
        """Values in the carrier's order. Discs get zeros if there are none for the coat."""
        shape = (len(self._discs), *of_splats.shape[1:])
        added = np.zeros(shape, of_splats.dtype) if of_coat is None else of_coat.take(self._discs, axis=0)
        return np.concatenate([of_splats, added]).take(self._places, axis=0)
