"""Overlapping patches of the surface, each with a frame that lays a small picture on it.

Frames come from the surface's normal and the world's up, and never from a grid. A patch reaches through all the layers
of a fuzzy surface, so they get the same marks. Coordinates on a patch are in its level's voxels, about its centre.
"""

import math
from typing import NamedTuple

import numpy as np

from ...points.neighbours import Neighbours
from ...support.arrays import Array, floats, unit
from ...support.kernels import inlined, kernel
from .pyramid import LEVELS, Pyramid, voxel_pixels

SIDE = 8  # samples along a patch
PATCH_LEVELS = (2, 1)  # coarse to fine. A finer level keeps more of the subject, but chops up the picture's lines
VOTERS = 4  # the patches that paint a node
_SPACING = 3.1  # the least distance between two centres, in voxels
_RIVALS, _ADJACENT, _SAMPLERS = 20, 7, 6  # nearest neighbours: among possible centres, among patches, and of a node
_ROWS, _COLUMNS = np.triu_indices(3)  # the stored entries of n n^T
_WINDOW = 24.0  # a sample's weight is exp(-r^2 / this)
_OWN_NORMAL = 0.3  # against that of the coarser levels. Heuristic: more follows bumps, and bends the strokes


class Frames(NamedTuple):
    centres: Array  # (patches, 3)
    axes: Array  # (patches, 3, 3): right, down and normal, over the size of a voxel


class Patches(NamedTuple):
    frames: Frames
    nodes: Array  # (patches,): the node on the next coarser level that each is centred on
    samples: Array  # (patches, SIDE^2): nodes, row by row
    sample_weights: Array  # likewise; each patch's sum to 1
    adjacent: Array  # (patches, k): the nearest patches, itself first
    offsets: Array  # (patches, k, 2): its centre on each of those
    voters: Array  # (nodes, VOTERS): the nearest patches
    facing: Array  # likewise: the mean squared cosine between the normals of the node and the patch


def lay_patches(pyramid: Pyramid, normals: Array, up: Array) -> dict[int, Patches]:
    """For each of PATCH_LEVELS. `normals` are those of the finest nodes, with either sign."""
    tensors = pyramid.pooled(normals[:, _ROWS] * normals[:, _COLUMNS])
    smooth, laid = _smooth_normals(pyramid, dict(tensors)), {}
    for level in PATCH_LEVELS:
        nodes, coarse = pyramid.levels[level], pyramid.levels[level + 1]
        voxels = np.float32(voxel_pixels(level)) * coarse.sizes
        # What shows comes first, and in no order: rows of patches would give straight seams.
        is_faint = coarse.weights < 0.3 * np.median(coarse.weights)
        order = np.argsort(is_faint + np.random.default_rng(0).random(len(voxels)))
        rivals = Neighbours(coarse.points).nearest(coarse.points, _RIVALS)
        chosen = _poisson_disc(coarse.points, _SPACING * voxels, rivals, order)
        frames = Frames(
            coarse.points[chosen], floats(_axes(smooth[level + 1][chosen], up) / voxels[chosen, None, None])
        )
        tree = Neighbours(frames.centres)
        nearest, adjacent = tree.nearest(nodes.points, _SAMPLERS), tree.nearest(frames.centres, _ADJACENT)
        samples, weights = _sample(nodes.points, nodes.weights, nearest, frames)
        offsets = on_patches(frames, adjacent, frames.centres[:, None])
        weights /= np.maximum(weights.sum(axis=1, keepdims=True), 1e-20)
        voters, own = nearest[:, :VOTERS].copy(), smooth[level + 1][chosen]
        products = own[:, _ROWS] * own[:, _COLUMNS] * floats(1 + (_ROWS != _COLUMNS))
        facing = np.einsum("nkc,nc->nk", products[voters], tensors[level])
        laid[level] = Patches(frames, chosen, samples, weights, adjacent, offsets, voters, facing)
    return laid


def on_patches(frames: Frames, patches: Array, points: Array) -> Array:
    """(..., 2): where some points lie on as many patches."""
    return floats(np.einsum("...ij,...j->...i", frames.axes[patches, :2], points - frames.centres[patches]))


@inlined
def on_patch(frames: Frames, patch: int, points: Array, i: int) -> tuple[float, float, float]:
    """Point i's place on a patch, and its squared distance from the centre."""
    centres, axes = frames
    x, y, z = points[i, 0] - centres[patch, 0], points[i, 1] - centres[patch, 1], points[i, 2] - centres[patch, 2]
    u = x * axes[patch, 0, 0] + y * axes[patch, 0, 1] + z * axes[patch, 0, 2]
    v = x * axes[patch, 1, 0] + y * axes[patch, 1, 1] + z * axes[patch, 1, 2]
    w = x * axes[patch, 2, 0] + y * axes[patch, 2, 1] + z * axes[patch, 2, 2]
    return u, v, u * u + v * v + w * w


def _smooth_normals(pyramid: Pyramid, tensors: dict[int, Array]) -> dict[int, Array]:
    """The main axes of the pooled n n^T. Each takes the side of its parent's, so that few patches are mirrored."""
    smooth = dict[int, Array]()
    for level in range(LEVELS - 1, min(PATCH_LEVELS), -1):
        side = floats([0.8, 0.5, 0.33])  # no wall is likely to lie along it
        if level + 1 in smooth:
            tensors[level] = _OWN_NORMAL * tensors[level] + (1 - _OWN_NORMAL) * pyramid.up(tensors[level + 1], level)
            side = smooth[level + 1][pyramid.parents[level]]
        matrices = np.zeros((len(tensors[level]), 3, 3), np.float32)
        matrices[:, _COLUMNS, _ROWS] = tensors[level]
        axes = np.linalg.eigh(matrices)[1][..., 2]
        smooth[level] = np.where((axes * side).sum(axis=1, keepdims=True) < 0, -axes, axes)
    return smooth


def _axes(normals: Array, up: Array) -> Array:
    """The picture's up is the world's. On a floor, which has none, it turns to one level direction."""
    level, cosines = unit(np.cross(up, np.eye(3)[np.abs(up).argmin()])), (normals @ up)[:, None]
    ups = up + level * np.sign(cosines) * np.clip(5 * np.abs(cosines) - 4, 0, 1)
    down = unit(normals * (ups * normals).sum(axis=1, keepdims=True) - ups)
    return np.stack([np.cross(down, normals), down, normals], axis=1)


@kernel
def _poisson_disc(points: Array, radii: Array, rivals: Array, order: Array) -> Array:
    """Of `points` (n, 3), taken in `order`: those that no earlier choice has within its radius, among its `rivals`."""
    is_chosen, is_free = np.zeros(len(points), np.bool_), np.ones(len(points), np.bool_)
    for i in order:
        if is_free[i]:
            is_chosen[i] = True
            for j in rivals[i]:
                x, y, z = points[i, 0] - points[j, 0], points[i, 1] - points[j, 1], points[i, 2] - points[j, 2]
                is_free[j] &= x * x + y * y + z * z >= min(radii[i], radii[j]) ** 2
    return np.flatnonzero(is_chosen)


@kernel
def _sample(points: Array, weights: Array, nearest: Array, frames: Frames) -> tuple[Array, Array]:
    """For each cell of each patch, the node that counts most and lies nearest, and its weight in the window.

    `points` is (n, 3), `weights` (n,), and `nearest` (n, k) patches. A cell that no node falls in has no weight.
    """
    shape = (len(frames.centres), SIDE * SIDE)
    samples, best, window = np.zeros(shape, np.int32), np.zeros(shape, np.float32), np.zeros(shape, np.float32)
    for i in range(len(points)):
        for patch in nearest[i]:
            u, v, squared = on_patch(frames, patch, points, i)
            x, y = u + SIDE / 2, v + SIDE / 2
            if 0 <= x < SIDE and 0 <= y < SIDE:
                cell, height = int(y) * SIDE + int(x), squared - u * u - v * v
                score = weights[i] * (1.2 - abs(x % 1 - 0.5) - abs(y % 1 - 0.5)) / (1 + height / SIDE)
                if score > best[patch, cell]:
                    samples[patch, cell], best[patch, cell] = i, score
                    window[patch, cell] = math.exp(-squared / _WINDOW)
    return samples, window
