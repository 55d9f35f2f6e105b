"""The paper's graph: every point is a node with 16 edges, and each coarser level is a random quarter."""

import numpy as np

from ...points.neighbours import Neighbours
from ...support.arrays import Array
from ...support.progress import Progress
from ..graph import LEVELS, Graph, Level
from ..normals import NEIGHBOURS, estimate_normals, facing, frames, oriented
from .selection import selections

EDGES = 16  # to the nearest points, the node itself included, as in the authors' program
UP = np.ones(3)  # also theirs
_BLOCK = 1 << 16  # queries in one search: 8 MB of indices
_ORIENTING_LEVEL = 2  # signs are settled on a sixteenth of the nodes, and handed down


def paper_graph(points: Array, random: np.random.Generator, progress: Progress) -> Graph:
    """The graph of points that are in spatial order."""
    tree = Neighbours(points)
    normals, neighbours = _normals_and_edges(points, tree, progress)
    clouds, links = [(points, normals, neighbours)], []
    for _ in range(1, LEVELS):
        centres = np.sort(random.choice(len(points), -(-len(points) // 4), replace=False))
        tree = Neighbours(points[centres])
        parents = tree.nearest(points)[:, 0]
        parents[centres] = np.arange(len(centres))  # a twin at the same place must not leave a centre childless
        points, normals = points[centres], normals[centres]
        clouds.append((points, normals, tree.nearest(points, EDGES)))
        links.append(parents)
    progress(0.75, "Building the graph")
    signed = {_ORIENTING_LEVEL: oriented(*clouds[_ORIENTING_LEVEL])}
    for level in reversed(range(_ORIENTING_LEVEL)):
        signed[level] = facing(clouds[level][1], signed[level + 1].take(links[level], axis=0))
    guides = np.zeros_like(clouds[-1][1])
    np.add.at(guides, links[-1], signed[_ORIENTING_LEVEL])
    signed[LEVELS - 1] = facing(clouds[-1][1], guides)
    return [
        Level(selections(points, signed[level], frames(signed[level], UP), neighbours), parents)
        for level, ((points, _, neighbours), parents) in enumerate(zip(clouds, [*links, None], strict=True))
    ]


def _normals_and_edges(points: Array, tree: Neighbours, progress: Progress) -> tuple[Array, Array]:
    """Both from one search, a block at a time to bound its memory."""
    normals, edges = np.empty_like(points), np.empty((len(points), min(EDGES, len(points))), np.int32)
    for start in range(0, len(points), _BLOCK):
        progress(0.6 * start / len(points), "Estimating normals")
        rows = slice(start, start + _BLOCK)
        neighbours = tree.nearest(points[rows], NEIGHBOURS)
        normals[rows], edges[rows] = estimate_normals(points, neighbours), neighbours[:, :EDGES]
    return normals, edges
