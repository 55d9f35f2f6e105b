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
from .local_geometry import LocalGeometry
from .surfels import Surfels, extract_surfels

# A disc's standard deviations, in cells. One to a cell, Gaussians this wide sum to a constant within 0.4%; wider
# ones blur the strokes. The thickness is heuristic: thinner discs open gaps when they are seen edge on.
_WIDTH, _THICKNESS = 0.6, 0.3
_JITTER = 0.07  # cells along the normal; see `_discs`
# Heuristic. At these opacities of a surfel, these gains: haze fades, and a skin closes over what lies behind it.
_OPACITY_GAINS = (0.15, 0.5), (0.7, 2.2)
# Where the wide splats' opacity is under the first, no disc is made; under the second, only if the budget allows.
# Heuristic: lower ones keep more of a scan's halo, and spend the budget on it.
_MIN_OPACITY, _NEEDED_OPACITY = 0.1, 0.2
_STEPS_PER_OCTAVE = 24  # spacings come from a fixed scale, so that rounding errors do not move the strokes
_COARSEST, _FINEST = 0, -14 * _STEPS_PER_OCTAVE  # from one cell across the subject to 16,384
_FIRST_STEP = -7 * _STEPS_PER_OCTAVE
# A coat must make a surface so many times finer, or its splats be wider than this share of the subject. A painted
# splat's next coat could be 2.5 times finer.
_WORTHWHILE, _FINE_WIDTH = 3, 1 / 100
_CELL_PIXELS = (1.2, 1.9)  # heuristic: wider cells blur thin lines, and narrower ones turn to speckle in Refine
_FINER_OCTAVES = 3  # below the median cell, at most: what grazes a camera must not take the whole budget


def background_thrift(geometry: LocalGeometry, share: float) -> float:
    """For `octaves`, so that the background has at most about `share` times the surfels of the rest."""
    thrift, spacing = 1.0, 2 ** (_FIRST_STEP / _STEPS_PER_OCTAVE)
    for _ in range(4 * (geometry.is_background.mean() > 0.002)):
        is_background = geometry.is_background[
            extract_surfels(geometry, spacing, geometry.octaves(spacing, thrift)).dominant
        ]
        if (excess := is_background.sum() / (share * (~is_background).sum() + 1)) <= 1:
            break
        thrift *= 1.1 * math.sqrt(excess)
    return thrift


def is_fine_enough(geometry: LocalGeometry, surfels: Surfels) -> bool:
    """Whether the splats are about as small as the discs would be, as those of a painted splat are."""
    cells = np.exp2(surfels.charts // 3, dtype=np.float32)
    areas = (geometry.splats.opacities * geometry.widths * geometry.lengths / cells**2) * surfels.wide
    is_coarse = geometry.widths > min(_WORTHWHILE * _WIDTH * surfels.spacing, _FINE_WIDTH) * cells
    is_coarse |= geometry.fuzz > 0.5
    return bool(areas[is_coarse].sum() < 0.15 * areas.sum())


def fit_surfels(
    geometry: LocalGeometry,
    load: Callable[[Surfels], float],
    thrift: float,
    wide_from: float,
    checkpoint: Callable[[], None],
) -> Surfels:
    """Nearly the finest surfels whose `load` is at most 1, by a bracketed secant search on log load over log spacing.

    Each try rasterizes all splats. So it starts at 128 cells across, aims at a load of 0.95, accepts one above 0.85,
    and refines by at most 2.5 octaves at once, which is 32 times the surfels.
    """
    step, too_fine, best = _FIRST_STEP, _FINEST - 1, None
    fits, tried = _COARSEST + 1, list[tuple[int, float]]()
    while too_fine + 1 < fits:
        checkpoint()
        spacing = 2 ** (step / _STEPS_PER_OCTAVE)
        surfels = extract_surfels(geometry, spacing, geometry.octaves(spacing, thrift), wide_from=wide_from)
        ratio = max(load(surfels), 1e-9)
        too_fine, fits, best = (too_fine, step, surfels) if ratio <= 1 else (step, fits, best)
        if best and (0.85 < ratio <= 1 or len(tried) > 6):
            break
        tried.append((step, math.log2(ratio)))
        # A surface has four times the surfels at half the spacing; the last two tries show how far this one differs.
        exponent = (tried[-2][1] - tried[-1][1]) / (step - tried[-2][0]) * _STEPS_PER_OCTAVE if len(tried) > 1 else 2.0
        octaves = math.log2(ratio / 0.95) / min(max(exponent, 1.5), 3)
        step = min(max(step + round(max(octaves, -2.5) * _STEPS_PER_OCTAVE), too_fine + 1), fits - 1)
    return best or surfels


def fit_to_views(
    geometry: LocalGeometry, usual: Surfels, pixel_sizes: Array, budget: int, checkpoint: Callable[[], None]
) -> tuple[Surfels, float]:
    """The `usual` surfels, but with cells of _CELL_PIXELS in a view; and the median cell in pixels.

    If the budget is short, what views see from afar makes do with the wider of those, and then all cells grow.
    `pixel_sizes` is in the original's order and units, and infinite out of view.
    """
    pixels = pixel_sizes[geometry.order] / np.float32(geometry.size)
    if not (in_view := np.isfinite(pixels)).any():
        return usual, 0
    log_usual, (finest, widest) = math.log2(usual.spacing) + usual.charts // 3, np.log2(np.outer(_CELL_PIXELS, pixels))
    for slack in (0, 1):
        seen = np.minimum(np.clip(log_usual + slack, finest, widest), log_usual + 1)
        middle = round(float(np.median(seen[in_view])) * _STEPS_PER_OCTAVE) / _STEPS_PER_OCTAVE
        wanted = np.where(in_view, seen, np.maximum(log_usual, middle)) - middle
        # Each size of cell lays a whole coat of its own, so the median's is kept as far as it will do.
        octaves = np.maximum(np.trunc(wanted + np.copysign(0.15, wanted)).astype(np.int32), -_FINER_OCTAVES)
        spacing, octaves = 2 ** (middle + octaves.min()), octaves - octaves.min()
        while True:
            checkpoint()
            surfels = extract_surfels(geometry, spacing, np.maximum(octaves, geometry.least_octaves(spacing)), in_view)
            if (load := needed_discs(surfels) / budget) <= 1 or not slack:
                break
            spacing *= math.sqrt(load / 0.9)
        if load <= 1:
            break
    return surfels, float(np.median((spacing * np.exp2(octaves) / pixels)[in_view]))


def needed_discs(surfels: Surfels) -> int:
    return int(np.count_nonzero(surfels.wide_opacities > _NEEDED_OPACITY))


def disc_rows(surfels: Surfels, budget: int) -> Array:
    """The surfels that become discs."""
    rows = np.flatnonzero(surfels.wide_opacities > _MIN_OPACITY)
    if len(rows) <= budget:
        return rows
    return np.sort(rows[np.argpartition(-surfels.wide_opacities[rows], budget)[:budget]])


def coated_carrier(original: Splats, geometry: LocalGeometry, surfels: Surfels, rows: Array) -> tuple[Carrier, Array]:
    """The carrier; and for each of its points, its index among the geometry's splats followed by the discs."""
    count, dominant = len(original), surfels.dominant[rows]
    parents = np.concatenate([geometry.order, geometry.order[dominant]])
    order = stable_order(parents)
    discs = _discs(surfels, rows, surfels.spacing * geometry.size)
    discs.means[:] -= geometry.scanned_means.take(dominant, axis=0) * np.float32(geometry.size)

    def in_order(own: Array | float, added: Array) -> Array:
        return np.concatenate([np.broadcast_to(floats(own), (count, *added.shape[1:])), added]).take(order, axis=0)

    means, scales, quats, dc = (in_order(0, values) for values in (discs.means, discs.scales, discs.quats, discs.dc))
    children = Splats(
        means, scales, quats, in_order(~surfels.wide, discs.opacities), dc, np.empty((0, len(order), 3), np.float32)
    )
    return Carrier(parents[order].astype(np.int32), children), order


def _discs(surfels: Surfels, rows: Array, cell: float) -> Splats:
    lattice = surfels.lattice[rows]
    normals, axes = lattice.normals, floats(np.eye(3)).take(lattice.charts % 3, axis=0)
    tangent = unit(np.cross(axes + 1e-4 * np.roll(axes, 1, axis=1), normals))  # up the slope, cells lie farther apart
    scales = np.full((len(rows), 3), floats([_WIDTH, _WIDTH, _THICKNESS]))
    scales[:, 1] /= np.maximum(np.einsum("ni,ni->n", normals, axes), 0.5)
    # Overlapping discs have a transmittance of about exp(-opacity 2 pi _WIDTH^2), which is solved for the opacity.
    log_transmittance = np.log1p(-np.minimum(surfels.wide_opacities[rows], 0.999))
    gains = floats(np.interp(surfels.wide_opacities[rows], *_OPACITY_GAINS))
    opacities = np.minimum(-gains * log_transmittance / (2 * np.pi * _WIDTH**2), 0.99)
    # Seen square on, discs would be sorted by the faintest ripple, and lines would show where their order turns.
    lifts = np.random.default_rng(0).uniform(-_JITTER, _JITTER, len(rows)).astype(np.float32) * lattice.cell_sizes
    return Splats(
        (lattice.points + lifts[:, None] * normals) * np.float32(cell),
        scales * (lattice.cell_sizes * np.float32(cell))[:, None],
        from_matrices(np.stack([tangent, np.cross(normals, tangent), normals], axis=2)),
        opacities,
        to_dc(surfels.colours.take(rows, axis=0)),
        np.empty((0, len(rows), 3), np.float32),
    )
