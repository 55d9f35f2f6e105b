"""The surface of a splat, as evenly spaced points, found without any viewpoint.

Each splat is drawn along the axis nearest to its normal, onto a grid. In each column of the grid, splats at about the
same depth join into one sheet, and each sheet gives one point. Every splat is counted exactly once, so rooms and
hollows are found as well as the outside is.
"""

import math
from dataclasses import dataclass

import numpy as np

from ...harmonics import SH_0
from ...render.blending import conic_opacity, splat_alpha
from ...render.columns import (
    PROJ_COLOUR,
    PROJ_COLUMNS,
    PROJ_CONIC,
    PROJ_DEPTH,
    PROJ_OPACITY,
    PROJ_RADIUS,
    PROJ_U,
    PROJ_V,
)
from ...render.tiles import TILE, bin_into_tiles, pixel_span
from ...support.arrays import Array, floats, unit
from ...support.kernels import inlined, kernel
from ...support.parallel import parallel_for
from .lattice import Lattice, survivors_of
from .survey import Survey

_WIDE = 0.6  # cells: a splat whose second axis is longer would blur the strokes
_WIDEST = 40  # cells: a splat beyond this is haze, not surface
_LEAST_GAP, _GAP_PER_SIZE = 3.0, 1.5  # how far from a sheet a splat may lie and join it: in cells, and in its own size
_FAINTEST = 0.02
_LEAST_COVER = 0.08
_SYMMETRIC = np.array([[0, 1, 2], [1, 3, 4], [2, 4, 5]])

_SLOPE, _GAP, _IS_WIDE = 12, 14, 15  # a row's further columns
_WEIGHT, _DEPTH, _COLOUR, _NORMAL, _CLEAR, _WIDE_CLEAR, _LEAD, _SUMS = 0, 1, 2, 5, 8, 9, 10, 11  # a sheet's sums


@dataclass(frozen=True)
class Sheets:
    spacing: float  # the width of the finest cells, in the survey's units
    lattice: Lattice
    colours: Array
    wide_cover: Array  # how opaque each point's wide splats are, without the others
    leads: Array  # for each point, the splat that adds most to it
    wide: Array  # for each splat, whether it is wide
    charts: Array  # for each splat, the chart that suits it

    def __len__(self) -> int:
        return len(self.lattice)


def find_sheets(survey: Survey, spacing: float) -> Sheets:
    octaves = survey.octaves(spacing)
    charts, widths = (3 * octaves + survey.axes).astype(np.int32), survey.widths / np.exp2(octaves) / spacing
    drawn = survey.smallest_first[(widths < _WIDEST)[survey.smallest_first]]
    wide, groups = (widths > _WIDE) & (widths < _WIDEST), charts[drawn]
    parts = [
        _on_chart(survey, drawn[groups == chart], wide, chart, spacing) for chart in np.flatnonzero(np.bincount(groups))
    ]
    parts = parts or [_on_chart(survey, drawn, wide, 0, spacing)]
    points, own_charts, sums, leads = map(np.concatenate, zip(*parts, strict=True))
    lattice = Lattice(points, unit(sums[:, _NORMAL : _NORMAL + 3]), own_charts, 1 - sums[:, _CLEAR])
    _absorb(sums, winners := lattice.winners())
    survivors, _ = survivors_of(winners)
    sums, lattice = sums.take(survivors, axis=0), lattice[survivors]
    lattice.cover[:] = 1 - sums[:, _CLEAR]
    colours = sums[:, _COLOUR : _COLOUR + 3] / sums[:, _WEIGHT, None]
    return Sheets(spacing, lattice, colours, 1 - sums[:, _WIDE_CLEAR], leads[survivors], wide, charts)


def _on_chart(survey: Survey, members: Array, wide: Array, chart: int, spacing: float) -> tuple[Array, ...]:
    """Each sheet's point, chart, sums and leading splat."""
    frame, size, splats = (np.arange(3) + chart + 1) % 3, 2.0 ** (chart // 3), survey.splats
    centres = [splats.means[:, axis].take(members) / np.float32(spacing * size) for axis in frame]
    corner = floats([np.floor(centres[side].min(initial=0)) - 2 * TILE for side in (0, 1)] + [0])
    centres = np.column_stack(centres) - corner
    rows, normals = np.empty((len(members), PROJ_COLUMNS), np.float32), survey.normals.take(members, axis=0)
    entries = _SYMMETRIC[np.ix_(frame, frame)][np.triu_indices(3)]
    shapes = (centres, survey.covariances, entries, spacing * size)
    parallel_for(_flatten, len(rows), members, *shapes, splats.opacities, splats.dc, wide, rows)
    width, height = (int(centres[:, side].max(initial=0)) + 2 * TILE for side in (0, 1))
    tiles = bin_into_tiles(rows, np.arange(len(rows)), width, height)
    count = len(tiles.starts) - 1
    blocks = parallel_for(_peel, count, rows, normals, *tiles, block=max(4, count // 32))
    places, sums, leads = map(np.concatenate, zip(*blocks, strict=True))
    points = np.empty((len(sums), 3), np.float32)
    points[:, frame] = (np.column_stack([places, sums[:, _DEPTH] / sums[:, _WEIGHT]]) + corner) * np.float32(size)
    return points, np.full(len(sums), chart, np.int32), sums, members[leads]


@kernel
def _flatten(
    start: int,
    stop: int,
    members: Array,
    centres: Array,
    covariances: Array,
    entries: Array,
    spacing: float,
    opacities: Array,
    dc: Array,
    wide: Array,
    rows: Array,
) -> None:
    """Each splat as an ellipse on the grid, with the slope of its depth across that ellipse."""
    for row in range(start, stop):
        i, own, scale = members[row], covariances[members[row]], 1 / spacing**2
        uu, uv, uz = own[entries[0]] * scale, own[entries[1]] * scale, own[entries[2]] * scale
        vv, vz, zz = own[entries[3]] * scale, own[entries[4]] * scale, own[entries[5]] * scale
        thin = max(uu * vv - uv * uv, 0.0)
        # Blurred so that the grid cannot miss it, and dimmed to the strength that it has on a screen.
        determinant = thin + 0.2 * (uu + vv + 0.2)
        opacity = opacities[i] * math.sqrt((thin + 0.02 * (uu + vv + 0.02)) / determinant)
        uu, vv, extent = uu + 0.2, vv + 0.2, 2 * math.log(max(opacity / _FAINTEST, 1.0))
        rows[row, PROJ_U] = centres[row, 0]
        rows[row, PROJ_V] = centres[row, 1]
        rows[row, PROJ_DEPTH] = centres[row, 2]
        rows[row, PROJ_OPACITY] = opacity
        rows[row, PROJ_CONIC] = -vv / determinant / 2
        rows[row, PROJ_CONIC + 1] = uv / determinant
        rows[row, PROJ_CONIC + 2] = -uu / determinant / 2
        rows[row, PROJ_RADIUS], rows[row, PROJ_RADIUS + 1] = math.sqrt(extent * uu), math.sqrt(extent * vv)
        rows[row, _SLOPE], rows[row, _SLOPE + 1] = (uz * vv - vz * uv) / determinant, (vz * uu - uz * uv) / determinant
        rows[row, _GAP], rows[row, _IS_WIDE] = _LEAST_GAP + _GAP_PER_SIZE * math.sqrt(uu + vv + zz), wide[i]
        for channel in range(3):
            rows[row, PROJ_COLOUR + channel] = min(max(0.5 + SH_0 * dc[i, channel], 0), 1)


@kernel
def _peel(
    start: int, stop: int, rows: Array, normals: Array, across: int, starts: Array, entries: Array
) -> tuple[Array, Array, Array]:
    """Each sheet's place on the grid, its sums, and its leading row."""
    room = 1 << 13
    sums, links = np.empty((room, _SUMS), np.float32), np.empty((room, 4), np.int32)  # next in the column, lead, x, y
    heads, count = np.empty((TILE, TILE), np.int32), 0
    for tile in range(start, stop):
        left, top = tile % across * TILE, tile // across * TILE
        if starts[tile] < starts[tile + 1]:
            heads[:] = -1
        for row in entries[starts[tile] : starts[tile + 1]]:
            if count + TILE * TILE > len(sums):
                sums, links = np.concatenate((sums, sums)), np.concatenate((links, links))
            count = _draw(rows, normals, row, left, top, heads, sums, links, count)
    solid = np.flatnonzero(sums[:count, _CLEAR] < 1 - _LEAST_COVER)
    return links[solid, 2:].astype(np.float32) + np.float32(0.5), sums[solid], links[solid, 1]


@inlined
def _draw(
    rows: Array, normals: Array, row: int, left: int, top: int, heads: Array, sums: Array, links: Array, count: int
) -> int:
    shape = conic_opacity(rows, row)
    first, last = pixel_span(rows[row, PROJ_U], rows[row, PROJ_RADIUS], left, left + TILE - 1)
    upper, lower = pixel_span(rows[row, PROJ_V], rows[row, PROJ_RADIUS + 1], top, top + TILE - 1)
    for y in range(upper, lower + 1):
        for x in range(first, last + 1):
            dx, dy = np.float32(x + 0.5) - rows[row, PROJ_U], np.float32(y + 0.5) - rows[row, PROJ_V]
            alpha = splat_alpha(shape, dx, dy)
            if alpha < _FAINTEST:
                continue
            depth = rows[row, PROJ_DEPTH] + rows[row, _SLOPE] * dx + rows[row, _SLOPE + 1] * dy
            sheet, nearest, other = -1, rows[row, _GAP], heads[y - top, x - left]
            while other >= 0:
                distance = abs(sums[other, _DEPTH] / sums[other, _WEIGHT] - depth)
                if distance < nearest:
                    sheet, nearest = other, distance
                other = links[other, 0]
            if sheet < 0:
                sheet, count = count, count + 1
                sums[sheet] = 0
                sums[sheet, _CLEAR] = sums[sheet, _WIDE_CLEAR] = 1
                links[sheet, 0] = heads[y - top, x - left]
                links[sheet, 2] = x
                links[sheet, 3] = y
                heads[y - top, x - left] = sheet
            weight = alpha * sums[sheet, _CLEAR]
            sums[sheet, _WEIGHT] += weight
            sums[sheet, _DEPTH] += weight * depth
            for k in range(3):
                sums[sheet, _COLOUR + k] += weight * rows[row, PROJ_COLOUR + k]
                sums[sheet, _NORMAL + k] += weight * normals[row, k]
            sums[sheet, _CLEAR] -= weight
            sums[sheet, _WIDE_CLEAR] *= np.float32(1) - alpha * rows[row, _IS_WIDE]
            if weight > sums[sheet, _LEAD]:
                sums[sheet, _LEAD], links[sheet, 1] = weight, row
    return count


@kernel
def _absorb(sums: Array, winners: Array) -> None:
    for loser, winner in enumerate(winners):
        if loser != winner:
            for k in (_WEIGHT, _COLOUR, _COLOUR + 1, _COLOUR + 2):
                sums[winner, k] += sums[loser, k]
            for k in (_CLEAR, _WIDE_CLEAR):
                sums[winner, k] *= sums[loser, k]
