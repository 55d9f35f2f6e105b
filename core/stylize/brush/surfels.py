"""The surface of a splat, as evenly spaced surfels, found without any viewpoint.

Each splat is projected orthographically along the axis nearest to its normal, onto a chart. In each column of the
chart, a run of splats at about one depth is alpha blended into a surfel. Every splat is counted exactly once, so rooms
and hollows are found as well as the outside is.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...harmonics import SH_0
from ...render.blending import conic_opacity, splat_alpha
from ...render.columns import (
    PROJ_COLOUR,
    PROJ_COLUMNS,
    PROJ_CONIC,
    PROJ_DEPTH,
    PROJ_NORMAL,
    PROJ_OPACITY,
    PROJ_RADIUS,
    PROJ_U,
    PROJ_V,
)
from ...render.tiles import TILE, Tiles, bin_into_tiles, pixel_span
from ...support.arrays import Array, floats, unit
from ...support.kernels import inlined, kernel
from ...support.parallel import parallel_for
from .lattice import Lattice, compact_roots
from .local_geometry import COV_XX, COV_XY, COV_XZ, COV_YY, COV_YZ, COV_ZZ, LocalGeometry

# Lengths are in cells, and the thresholds are heuristic.
WIDE = 0.6  # a splat whose middle scale is longer would blur the strokes. It is about a disc's own width
_LONG, _LONG_IN_VIEW = 4.0, 3.0  # so would one whose longest scale is longer: it would lie across them as a needle
_MAX_WIDTH = 40  # beyond this a splat is haze, not surface. Drawing one costs the square of its width
_MAX_WIDTH_IN_VIEW = 160  # a view's cells are small on a plain wall close by
# How far in depth a splat may lie from a surfel and join it: this, plus that times its own size. With more, the two
# sides of a thin wall merge; with less, a fuzzy surface splits into layers.
_MIN_GAP, _GAP_PER_SIZE = 3.0, 1.5
_MIN_ALPHA = 0.02  # an opaque splat's footprint ends at 2.8 sigma. Less draws more cells for each
_MIN_OPACITY = 0.08  # a fainter surfel is dropped. Less spends nodes on haze
_DILATION = 0.2  # square cells added to a footprint's covariance, so that the grid cannot miss it
_SCREEN_DILATION = 0.02  # the renderer's 0.3 square pixels, where a cell is about four pixels wide
_SYMMETRIC = np.array([[COV_XX, COV_XY, COV_XZ], [COV_XY, COV_YY, COV_YZ], [COV_XZ, COV_YZ, COV_ZZ]])

# In `projected`, the four columns of the renderer's normal hold d(depth)/d(u, v), the gap, and 1 for a wide splat.
_PROJ_SLOPE, _PROJ_GAP, _PROJ_IS_WIDE = PROJ_NORMAL, PROJ_NORMAL + 2, PROJ_NORMAL + 3
# `sums` has a row for each surfel: the sums of w, w depth, w colour and w normal over its splats' blending weights w;
# the transmittance of them all, and of the wide ones alone; and the greatest w.
_SUM_WEIGHT, _SUM_DEPTH, _SUM_COLOUR, _SUM_NORMAL = 0, 1, 2, 5
_SUM_TRANSMITTANCE, _SUM_WIDE_TRANSMITTANCE, _SUM_MAX_WEIGHT, _SUM_COLUMNS = 8, 9, 10, 11
# So has `links`: the next surfel in its column or -1, its dominant row of `projected`, and its cell.
_LINK_NEXT, _LINK_DOMINANT, _LINK_X, _LINK_Y, _LINK_COLUMNS = range(5)


@dataclass(frozen=True)
class Surfels:
    spacing: float  # the width of the finest cells, in the LocalGeometry's units
    lattice: Lattice
    colours: Array
    wide_opacities: Array  # for each surfel, the accumulated alpha of its wide splats alone
    dominant: Array  # for each surfel, the splat with the greatest blending weight
    wide: Array  # for each splat, whether discs replace it: it is wide, a needle, or fuzz
    charts: Array  # for each splat, the chart that suits it

    def __len__(self) -> int:
        return len(self.lattice)


class _Rasterized(NamedTuple):
    """Surfels, before those that two charts found are merged."""

    points: Array  # (m, 3), in the lattice's frame
    charts: Array  # (m,)
    sums: Array  # (m, _SUM_COLUMNS)
    dominant: Array  # (m,)


class _CovarianceColumns(NamedTuple):
    """Which column of `covariances` holds each entry, in a chart's frame of u, v and depth z."""

    uu: int
    uv: int
    uz: int
    vv: int
    vz: int
    zz: int


class _ChartSplats(NamedTuple):
    """The m splats of one chart, among all n."""

    members: Array  # (m,): their indices
    centres: Array  # (m, 3): u, v and depth, in the chart's cells
    covariances: Array  # (n, 6), in the LocalGeometry's frame
    opacities: Array  # (n,)
    dc: Array  # (n, 3)
    wide: Array  # (n,)


def extract_surfels(
    geometry: LocalGeometry, spacing: float, octaves: Array, in_view: Array | bool = False, wide_from: float = WIDE
) -> Surfels:
    """Each splat's cells are doubled `octaves` times. `in_view` says which splats a view sees."""
    charts, widths = (3 * octaves + geometry.axes).astype(np.int32), geometry.widths / np.exp2(octaves) / spacing
    is_surface = widths < np.where(in_view, _MAX_WIDTH_IN_VIEW, _MAX_WIDTH)
    is_needle = geometry.lengths / np.exp2(octaves) > np.where(in_view, _LONG_IN_VIEW, _LONG) * spacing
    is_replaced = (widths > wide_from) | (wide_from == WIDE) & (is_needle | (geometry.fuzz > 0.5))
    drawn = geometry.smallest_first[is_surface[geometry.smallest_first]]
    wide, groups = is_replaced & is_surface, charts[drawn]
    parts = [
        _rasterize_chart(geometry, drawn[groups == chart], wide, chart, spacing)
        for chart in np.flatnonzero(np.bincount(groups)).tolist()
    ]
    parts = parts or [_rasterize_chart(geometry, drawn, wide, 0, spacing)]
    points, own_charts, sums, dominant = map(np.concatenate, zip(*parts, strict=True))
    lattice = Lattice(points, unit(sums[:, _SUM_NORMAL : _SUM_NORMAL + 3]), own_charts, 1 - sums[:, _SUM_TRANSMITTANCE])
    _merge(sums, representatives := lattice.representatives())
    roots, _ = compact_roots(representatives)
    sums, lattice = sums.take(roots, axis=0), lattice[roots]
    lattice.opacities[:] = 1 - sums[:, _SUM_TRANSMITTANCE]
    colours = sums[:, _SUM_COLOUR : _SUM_COLOUR + 3] / sums[:, _SUM_WEIGHT, None]
    return Surfels(spacing, lattice, colours, 1 - sums[:, _SUM_WIDE_TRANSMITTANCE], dominant[roots], wide, charts)


def _rasterize_chart(geometry: LocalGeometry, members: Array, wide: Array, chart: int, spacing: float) -> _Rasterized:
    frame, size, splats = (np.arange(3) + chart + 1) % 3, 2.0 ** (chart // 3), geometry.splats
    columns = [splats.means[:, axis].take(members) / np.float32(spacing * size) for axis in frame]
    corner = floats([np.floor(columns[side].min(initial=0)) - 2 * TILE for side in (0, 1)] + [0])
    centres = np.column_stack(columns) - corner
    projected, normals = np.empty((len(members), PROJ_COLUMNS), np.float32), geometry.normals.take(members, axis=0)
    entries = _CovarianceColumns(*_SYMMETRIC[np.ix_(frame, frame)][np.triu_indices(3)].tolist())
    own = _ChartSplats(members, centres, geometry.covariances, splats.opacities, splats.dc, wide)
    parallel_for(_project, len(projected), own, entries, spacing * size, projected)
    width, height = (int(centres[:, side].max(initial=0)) + 2 * TILE for side in (0, 1))
    tiles = bin_into_tiles(projected, np.arange(len(projected)), width, height)
    count = len(tiles.starts) - 1
    blocks = parallel_for(_blend_tiles, count, projected, normals, tiles, block=max(4, count // 32))
    cells, sums, dominant = map(np.concatenate, zip(*blocks, strict=True))
    points = np.empty((len(sums), 3), np.float32)
    depths = sums[:, _SUM_DEPTH] / sums[:, _SUM_WEIGHT]
    points[:, frame] = (np.column_stack([cells, depths]) + corner) * np.float32(size)
    return _Rasterized(points, np.full(len(sums), chart, np.int32), sums, members[dominant])


@kernel
def _project(
    start: int, stop: int, splats: _ChartSplats, entries: _CovarianceColumns, spacing: float, projected: Array
) -> None:
    """Fill `projected` (m, 16) in the chart's frame, whose cells are `spacing` wide and stand for pixels.

    With S the (u, v) block of a splat's covariance, and Sigma2D = S + _DILATION I:

        opacity' = opacity sqrt(det(S + _SCREEN_DILATION I) / det(Sigma2D)), so its integral is as on a screen
        slope = (Sigma_uz, Sigma_vz) Sigma2D^-1, the gradient of the mean depth at (u, v)
        gap = _MIN_GAP + _GAP_PER_SIZE sqrt(tr(Sigma2D) + Sigma_zz)
    """
    members, centres, covariances, opacities, dc, wide = splats
    for row in range(start, stop):
        i, own, scale = members[row], covariances[members[row]], 1 / spacing**2
        uu, uv, uz = own[entries.uu] * scale, own[entries.uv] * scale, own[entries.uz] * scale
        vv, vz, zz = own[entries.vv] * scale, own[entries.vz] * scale, own[entries.zz] * scale
        undilated = max(uu * vv - uv * uv, 0.0)
        determinant = undilated + _DILATION * (uu + vv + _DILATION)
        opacity = opacities[i] * math.sqrt((undilated + _SCREEN_DILATION * (uu + vv + _SCREEN_DILATION)) / determinant)
        uu, vv, extent = uu + _DILATION, vv + _DILATION, 2 * math.log(max(opacity / _MIN_ALPHA, 1.0))
        projected[row, PROJ_U] = centres[row, 0]
        projected[row, PROJ_V] = centres[row, 1]
        projected[row, PROJ_DEPTH] = centres[row, 2]
        projected[row, PROJ_OPACITY] = opacity
        projected[row, PROJ_CONIC] = -vv / determinant / 2
        projected[row, PROJ_CONIC + 1] = uv / determinant
        projected[row, PROJ_CONIC + 2] = -uu / determinant / 2
        projected[row, PROJ_RADIUS], projected[row, PROJ_RADIUS + 1] = math.sqrt(extent * uu), math.sqrt(extent * vv)
        projected[row, _PROJ_SLOPE] = (uz * vv - vz * uv) / determinant
        projected[row, _PROJ_SLOPE + 1] = (vz * uu - uz * uv) / determinant
        projected[row, _PROJ_GAP] = _MIN_GAP + _GAP_PER_SIZE * math.sqrt(uu + vv + zz)
        projected[row, _PROJ_IS_WIDE] = wide[i]
        for channel in range(3):
            projected[row, PROJ_COLOUR + channel] = min(max(0.5 + SH_0 * dc[i, channel], 0), 1)


@kernel
def _blend_tiles(start: int, stop: int, projected: Array, normals: Array, tiles: Tiles) -> tuple[Array, Array, Array]:
    """Blend `projected` (m, 16), with its `normals` (m, 3), into the surfels of some tiles.

    For the k surfels with 1 - T > _MIN_OPACITY, returns their cells' centres (k, 2) in the chart's frame, their `sums`
    (k, _SUM_COLUMNS) and their dominant rows (k,).
    """
    across, starts, entries = tiles
    capacity = 1 << 13
    sums, links = np.empty((capacity, _SUM_COLUMNS), np.float32), np.empty((capacity, _LINK_COLUMNS), np.int32)
    heads, count = np.empty((TILE, TILE), np.int32), 0
    for tile in range(start, stop):
        left, top = tile % across * TILE, tile // across * TILE
        if starts[tile] < starts[tile + 1]:
            heads[:] = -1
        for row in entries[starts[tile] : starts[tile + 1]]:
            if count + TILE * TILE > len(sums):
                sums, links = np.concatenate((sums, sums)), np.concatenate((links, links))
            count = _blend_splat(projected, normals, row, left, top, heads, sums, links, count)
    kept = np.flatnonzero(sums[:count, _SUM_TRANSMITTANCE] < 1 - _MIN_OPACITY)
    return links[kept, _LINK_X:].astype(np.float32) + np.float32(0.5), sums[kept], links[kept, _LINK_DOMINANT]


@inlined
def _blend_splat(
    projected: Array, normals: Array, row: int, left: int, top: int, heads: Array, sums: Array, links: Array, count: int
) -> int:
    """Blend one splat into the tile at (left, top), whose columns start at `heads` (TILE, TILE). Returns the new count.

    In each cell, its depth is the centre's + slope . (dx, dy). It joins the surfel of the nearest mean depth within its
    gap, or else starts one: w = alpha T, sums += w (1, depth, colour, normal), and T -= w.
    """
    conic = conic_opacity(projected, row)
    first, last = pixel_span(projected[row, PROJ_U], projected[row, PROJ_RADIUS], left, left + TILE - 1)
    upper, lower = pixel_span(projected[row, PROJ_V], projected[row, PROJ_RADIUS + 1], top, top + TILE - 1)
    for y in range(upper, lower + 1):
        for x in range(first, last + 1):
            dx, dy = np.float32(x + 0.5) - projected[row, PROJ_U], np.float32(y + 0.5) - projected[row, PROJ_V]
            alpha = splat_alpha(conic, dx, dy)
            if alpha < _MIN_ALPHA:
                continue
            depth = projected[row, PROJ_DEPTH] + projected[row, _PROJ_SLOPE] * dx + projected[row, _PROJ_SLOPE + 1] * dy
            surfel, nearest, other = -1, projected[row, _PROJ_GAP], heads[y - top, x - left]
            while other >= 0:
                distance = abs(sums[other, _SUM_DEPTH] / sums[other, _SUM_WEIGHT] - depth)
                if distance < nearest:
                    surfel, nearest = other, distance
                other = links[other, _LINK_NEXT]
            if surfel < 0:
                surfel, count = count, count + 1
                sums[surfel] = 0
                sums[surfel, _SUM_TRANSMITTANCE] = sums[surfel, _SUM_WIDE_TRANSMITTANCE] = 1
                links[surfel, _LINK_NEXT] = heads[y - top, x - left]
                links[surfel, _LINK_X] = x
                links[surfel, _LINK_Y] = y
                heads[y - top, x - left] = surfel
            weight = alpha * sums[surfel, _SUM_TRANSMITTANCE]
            sums[surfel, _SUM_WEIGHT] += weight
            sums[surfel, _SUM_DEPTH] += weight * depth
            for k in range(3):
                sums[surfel, _SUM_COLOUR + k] += weight * projected[row, PROJ_COLOUR + k]
                sums[surfel, _SUM_NORMAL + k] += weight * normals[row, k]
            sums[surfel, _SUM_TRANSMITTANCE] -= weight
            sums[surfel, _SUM_WIDE_TRANSMITTANCE] *= np.float32(1) - alpha * projected[row, _PROJ_IS_WIDE]
            if weight > sums[surfel, _SUM_MAX_WEIGHT]:
                sums[surfel, _SUM_MAX_WEIGHT], links[surfel, _LINK_DOMINANT] = weight, row
    return count


@kernel
def _merge(sums: Array, representatives: Array) -> None:
    """Add each surfel's weight and colour to its representative's, and multiply their transmittances.

    `sums` is (m, _SUM_COLUMNS), and `representatives` (m,).
    """
    for surfel, root in enumerate(representatives):
        if surfel != root:
            for k in (_SUM_WEIGHT, _SUM_COLOUR, _SUM_COLOUR + 1, _SUM_COLOUR + 2):
                sums[root, k] += sums[surfel, k]
            for k in (_SUM_TRANSMITTANCE, _SUM_WIDE_TRANSMITTANCE):
                sums[root, k] *= sums[surfel, k]
