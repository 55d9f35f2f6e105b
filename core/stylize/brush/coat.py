"""The coat: small flat discs that take the place of wide splats as paint covers them.

Wide, half-transparent splats overlap so much that they would average the strokes away. Narrow splats hold a scan's
fine relief, and stay as they are.
"""

import math
from collections.abc import Callable

import numpy as np

from ...carrier import Carrier
from ...harmonics import to_dc
from ...points.ordering import stable_order
from ...rotations import from_matrices
from ...splats import Splats
from ...support.arrays import Array, floats, unit
from .surfels import Sheets, find_sheets
from .survey import Survey

_WIDTH, _THICKNESS = 0.66, 0.55  # a disc's standard deviations, in cells
_FAINT, _NEEDED = 0.1, 0.2  # below the first cover a disc is never made; below the second, only if the budget allows
_STEPS_PER_OCTAVE = 24  # spacings come from a fixed scale, so that rounding errors do not move the strokes
_COARSEST, _FINEST = 0, -14 * _STEPS_PER_OCTAVE


def fitted_sheets(survey: Survey, load: Callable[[Sheets], float], checkpoint: Callable[[], None]) -> Sheets:
    """Nearly the finest sheets whose `load` is at most 1."""
    step, too_fine, best = -7 * _STEPS_PER_OCTAVE, _FINEST - 1, None
    fits, tried = _COARSEST + 1, list[tuple[int, float]]()
    while too_fine + 1 < fits:
        checkpoint()
        share = max(load(sheets := find_sheets(survey, 2 ** (step / _STEPS_PER_OCTAVE))), 1e-9)
        too_fine, fits, best = (too_fine, step, sheets) if share <= 1 else (step, fits, best)
        if best and (0.85 < share <= 1 or len(tried) > 6):
            break
        tried.append((step, math.log2(share)))
        # A surface has four times the points at half the spacing; the last two tries show how far this one differs.
        power = (tried[-2][1] - tried[-1][1]) / (step - tried[-2][0]) * _STEPS_PER_OCTAVE if len(tried) > 1 else 2.0
        octaves = math.log2(share / 0.95) / min(max(power, 1.5), 3)
        step = min(max(step + round(max(octaves, -2.5) * _STEPS_PER_OCTAVE), too_fine + 1), fits - 1)
    return best or sheets


def needed_discs(sheets: Sheets) -> int:
    return int(np.count_nonzero(sheets.wide_cover > _NEEDED))


def disc_rows(sheets: Sheets, budget: int) -> Array:
    """The points of the sheets that become discs."""
    rows = np.flatnonzero(sheets.wide_cover > _FAINT)
    return rows if len(rows) <= budget else np.sort(rows[np.argpartition(-sheets.wide_cover[rows], budget)[:budget]])


def coated_carrier(original: Splats, survey: Survey, sheets: Sheets, rows: Array) -> tuple[Carrier, Array]:
    """The carrier; and for each of its points, its place among the survey's splats followed by the discs."""
    count, leads = len(original), sheets.leads[rows]
    parents = np.concatenate([survey.order, survey.order[leads]])
    places = stable_order(parents)
    discs = _discs(sheets, rows, sheets.spacing * survey.size)
    discs.means[:] -= survey.splats.means.take(leads, axis=0) * np.float32(survey.size)

    def in_order(own: Array | float, added: Array) -> Array:
        return np.concatenate([np.broadcast_to(floats(own), (count, *added.shape[1:])), added]).take(places, axis=0)

    means, scales, quats, dc = (in_order(0, values) for values in (discs.means, discs.scales, discs.quats, discs.dc))
    children = Splats(
        means, scales, quats, in_order(~sheets.wide, discs.opacities), dc, np.empty((0, len(places), 3), np.float32)
    )
    return Carrier(parents[places].astype(np.int32), children), places


def _discs(sheets: Sheets, rows: Array, cell: float) -> Splats:
    lattice = sheets.lattice[rows]
    normals, axes = lattice.normals, floats(np.eye(3)).take(lattice.charts % 3, axis=0)
    level = unit(np.cross(axes + 1e-4 * np.roll(axes, 1, axis=1), normals))  # up the slope, cells lie farther apart
    scales = np.full((len(rows), 3), floats([_WIDTH, _WIDTH, _THICKNESS]))
    scales[:, 1] /= np.maximum(np.einsum("ni,ni->n", normals, axes), 0.5)
    # Overlapping discs let through about exp(-opacity * their area); a little more closes the gaps between them.
    opacities = np.minimum(-1.3 * np.log1p(-np.minimum(sheets.wide_cover[rows], 0.999)) / (2 * np.pi * _WIDTH**2), 0.99)
    return Splats(
        lattice.points * np.float32(cell),
        scales * (lattice.cell_sizes * np.float32(cell))[:, None],
        from_matrices(np.stack([level, np.cross(normals, level), normals], axis=2)),
        opacities,
        to_dc(sheets.colours.take(rows, axis=0)),
        np.empty((0, len(rows), 3), np.float32),
    )
