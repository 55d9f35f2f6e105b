"""The paper's pipeline: filtered centres and samples are the nodes, and a splat takes its nearest node's colour."""

import numpy as np

from ...carrier import Carrier
from ...points.floaters import keep_mask
from ...points.neighbours import Neighbours
from ...points.ordering import spatial_order
from ...splats import Splats
from ...support.progress import Progress, part
from ..graph import Sparse
from ..surface import Surface, SurfaceParams
from .graph import paper_graph
from .sampling import sample_points


class PaperBuilder:
    def __init__(self, splats: Splats) -> None:
        self._splats, self.carrier = splats.bare(), Carrier.uncoated(len(splats))

    def build(self, params: SurfaceParams, progress: Progress) -> Surface:
        splats, random = self._splats, np.random.default_rng(params.seed)
        progress(0, "Filtering floaters")
        keep = keep_mask(splats.means, params.filter_percentile)
        kept = np.flatnonzero(keep)
        progress(0.2, "Sampling the Gaussians")
        samples, sources = sample_points(splats[kept], params.node_count(len(kept)) - len(kept), random)
        points = np.concatenate([splats.means.take(kept, axis=0), samples])
        order = spatial_order(points)
        points, sources = points.take(order, axis=0), np.concatenate([kept, kept[sources]])[order]
        nodes, ranks = np.empty(len(splats), np.int32), np.empty_like(order)
        ranks[order] = np.arange(len(order))
        nodes[kept] = ranks[: len(kept)]
        if not keep.all():
            nodes[~keep] = Neighbours(points).nearest(splats.means[~keep])[:, 0]
        graph, colours = paper_graph(points, random, part(progress, 0.3, 1)), splats.colours.clip(0, 1)
        return Surface(
            links=graph,
            points=points,
            colours=colours.take(sources, axis=0),
            weights=np.ones(len(points), np.float32),
            sources=sources,
            transfer=Sparse.gather(nodes),
            own_colours=colours,
            floaters=~keep,
        )
