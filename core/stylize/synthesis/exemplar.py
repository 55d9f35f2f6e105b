"""The style pictures as one sheet to copy from, at each level of the pyramid.

A texel has four channels: luma, two of chroma, and the energy of its edges. The last keeps thin lines visible on the
coarse levels, so that they join up from patch to patch.
"""

from functools import reduce
from typing import NamedTuple

import numpy as np
from scipy.ndimage import find_objects, gaussian_filter, label, maximum_filter, minimum_filter, uniform_filter

from ...support.arrays import Array, floats, lengths
from ..style_picture import at_size, turned
from .palette import FROM_RGB, Palette
from .patches import PATCH_LEVELS, SIDE
from .pyramid import voxel_pixels

LUMA, ENERGY = 0, 3
_BLOCK = voxel_pixels(max(PATCH_LEVELS))
# These are heuristic.
_ENERGY_WEIGHT = 3.2  # against luma, in its standard deviations
_SHARPENING = 2.7  # an unsharp mask against the blur of the discs
_MARGIN = 0.02  # of the short side: frames and the edges of the paper
_LONE, _BORDER, _MAX_EMBLEM, _MANY_EMBLEMS = 1.6, 0.2, 0.2, 0.15  # see `_emblems`; lengths are of the short side


class Sheet(NamedTuple):
    """One level."""

    texels: Array  # (height, width, 4)
    shares: Array  # (height, width): how much of the surface should come from the patch around each; 0 where none may


class Exemplar:
    """`side` is each picture's short side in pixels. `zoom` is how many nodes lie across one of those."""

    def __init__(self, pictures: list[Array], weights: list[float], side: int, zoom: float, angle: float) -> None:
        used = [(picture, weight) for picture, weight in zip(pictures, weights, strict=True) if weight]
        # Texels of `finest` to a pixel: as fine as the nodes can show and the pictures hold, in whole texels a block.
        sharpest = max(min(picture.shape[:2]) for picture, _ in used) / side
        block = round(_BLOCK * max(1, min(zoom, sharpest)) / 2) * 2
        self.scale, self.magnification = block / _BLOCK, zoom * _BLOCK / block
        sharpening = _SHARPENING / max(self.magnification, 1) ** 2
        parts = [_Part(picture, round(side * self.scale), angle, block, sharpening) for picture, _ in used]
        self.palette = Palette([part.colours for part in parts], [weight for _, weight in used])
        self.ink = float(np.average([part.ink for part in parts], weights=[weight for _, weight in used]))
        unit = floats([1, 1, 1, _ENERGY_WEIGHT * self.palette.contrast])
        self.finest = _side_by_side([part.texels for part in parts]) * unit
        coarse, usable = (
            _side_by_side(list(each)) for each in zip(*((p.coarse, p.usable) for p in parts), strict=True)
        )
        owners = np.repeat(np.arange(len(parts)), [part.usable.shape[1] for part in parts])
        self.sheets, coarse = dict[int, Sheet](), coarse * unit
        for level in sorted(PATCH_LEVELS):
            if self.sheets:
                coarse, usable, owners = _pooled(coarse, 2), _pooled(usable, 2), owners[::2]
            shares = floats(self._appeal(coarse) * (minimum_filter(usable, SIDE - 2, mode="constant") > 0.5))
            for index, (_, weight) in enumerate(used):
                own = shares[:, owners == index]
                own = own if own.any() else np.ones_like(own)  # a thin or ragged picture has no whole patch
                shares[:, owners == index] = own * weight / own.sum()
            self.sheets[level] = Sheet(floats(coarse), shares)

    def _appeal(self, texels: Array) -> Array:
        """Busy and vivid parts tell more of a style than its empty sky does."""
        usual = self.palette.chroma_at(texels[..., LUMA].ravel()).reshape(*texels.shape[:2], 2)
        vivid = uniform_filter(lengths(texels[..., 1:3] - usual), SIDE)
        return uniform_filter(texels[..., ENERGY], SIDE) * (1 + vivid / (vivid.mean() + 0.01))


class _Part:
    """One picture, and beside it its mirror image."""

    def __init__(self, picture: Array, side: int, angle: float, block: int, sharpening: float) -> None:
        sized, pool = at_size(picture, side), block // 2
        faces = [
            _Face(turned(face, angle), block, sharpening) for face in ((sized, sized[:, ::-1]) if angle else (sized,))
        ]
        self.colours, self.ink = faces[0].colours, faces[0].ink

        def both(arrays: list[Array]) -> Array:
            return np.hstack(arrays if angle else [arrays[0], arrays[0][:, ::-1]])

        self.texels = both([face.sharpened for face in faces])
        self.coarse = both([gaussian_filter(_pooled(face.texels, pool), (0.3, 0.3, 0)) for face in faces])
        self.usable = both([face.usable for face in faces])


class _Face:
    def __init__(self, picture: Array, block: int, sharpening: float) -> None:
        height, width = (side // block * block for side in picture.shape[:2])
        pixels, step = picture[:height, :width] / np.float32(255), block // 2
        colours, alpha = pixels[..., :3] @ FROM_RGB, pixels[..., 3]
        some = picture.reshape(-1, 4)[:: len(picture) // 64 | 1]
        self.colours = (some[some[:, 3] >= 0.9 * some[:, 3].max(), :3] / np.float32(255)) @ FROM_RGB
        colours[alpha < 0.5 * alpha.max()] = self.colours.mean(axis=0)  # so that its outline is no stroke
        luma = colours[..., LUMA].copy()
        soft = uniform_filter(luma, 3)
        edges = np.abs(fine := (luma + 2 * soft) / 3 - uniform_filter(uniform_filter(soft, step + 1), step + 1))
        self.ink = -float((fine * edges).sum() / ((edges * edges).sum() + 1e-9))  # 1 for dark lines, -1 for light ones
        self.texels = np.dstack([colours, np.sqrt(edges / (edges.mean() + 1e-6) + 0.1)])
        self.sharpened = self.texels.copy()
        self.sharpened[..., LUMA] += sharpening * (luma - soft)
        inside = _pooled(alpha, step) > 0.9 * alpha.max()
        inside = minimum_filter(inside, 1 + 2 * round(_MARGIN * min(inside.shape)), mode="constant")
        self.usable = floats(inside & ~_emblems(_pooled(edges, step), inside))


def _emblems(edges: Array, inside: Array) -> Array:
    """What would look stamped on: small things that are far busier than what lies around them, such as eyes and lips.

    Near the border they may be longer, as titles and signatures are. Where there are many, they are the style itself.
    """
    side = min(edges.shape)
    near = gaussian_filter(edges, side / 60)
    around = np.exp(gaussian_filter(np.log(near + 0.2 * edges.mean() + 1e-6), side / 14))
    is_middle = minimum_filter(inside, 1 + 2 * round(_BORDER * side), mode="constant")
    labels, found = label(near > _LONE * around)[0], np.zeros_like(inside)
    for index, box in enumerate(find_objects(labels), 1):
        if max(labels[box].shape) < side * (_MAX_EMBLEM if is_middle[box].any() else 2 * _MAX_EMBLEM):
            found[box] |= labels[box] == index
    found = maximum_filter(found, 1 + 2 * round(side / 60))
    return found & (found.mean() < _MANY_EMBLEMS)


def _pooled(planes: Array, side: int) -> Array:
    rows = reduce(np.add, (planes[start::side] for start in range(side)))  # far faster than a reshaped mean
    return floats(reduce(np.add, (rows[:, start::side] for start in range(side))) / side**2)


def _side_by_side(parts: list[Array]) -> Array:
    height = max(map(len, parts))
    return np.hstack([np.pad(one, [(0, height - len(one))] + [(0, 0)] * (one.ndim - 1), "edge") for one in parts])
