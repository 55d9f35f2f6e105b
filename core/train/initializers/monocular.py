"""A dense start from depth that is guessed for each photo alone."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from ...captures.capture import Capture, Points, View, typical_views
from ...captures.colmap import observed_points
from ...captures.photos import read_depth, read_photo
from ...errors import SplatelierError, needs_extra
from ...support.arrays import Array, floats
from ...support.progress import Progress
from .alignment import aligned
from .depth_maps import lifted

_MOST_VIEWS = 300  # each costs a pass of the depth network
_FLOATER_VOTES, _FLOATER_DEPTH = 3, 0.7  # views, and the share of their depth: beyond what one bad guess explains
Guesser = Callable[[View], Array]


def monocular_points(capture: Capture, source: str, random: np.random.Generator, progress: Progress) -> Points:
    assert capture.points
    guess = depth_guesser(source)
    tracks = observed_points(capture.sparse) if capture.sparse else {}
    tracks = {name: points.reshape(-1, 3) - capture.origin for name, points in tracks.items()}
    chosen, maps, parts = typical_views(capture.views, _MOST_VIEWS), {}, []
    for done, view in enumerate(capture.views[index] for index in chosen):
        progress(done / len(chosen), "Guessing depth")
        u, v, depths = view.camera.project(tracks.get(view.frame.name, capture.points.positions))
        seen = view.camera.sees(u, v, depths)
        if view.frame.name in tracks and seen.sum() < len(seen) / 4:
            continue
        depth = aligned(guess(view), v[seen].astype(int), u[seen].astype(int), depths[seen], random)
        if depth is not None:
            rows, columns = np.nonzero(adaptive_samples(depth))
            parts.append(lifted(view, rows, columns, depth[rows, columns]))
            maps[view] = depth[::2, ::2].copy()
    points = Points.joined(parts)
    return points.rows(floater_votes(points.positions, maps) < _FLOATER_VOTES)


def adaptive_samples(depth: Array) -> Array:
    """A grid that is finer where the scene is farther, without the pixels on an edge in depth."""
    known = depth[depth > 0]
    first, third = np.quantile(known, [0.25, 0.75])
    low, high = max(known.min(), 2.5 * first - 1.5 * third), min(known.max(), 2.5 * third - 1.5 * first)
    zoom = min(1, max(depth.shape) / 1297)  # the paper's strides are for photos of that size
    strides = np.maximum(2, zoom * (15 - 10 * ((depth - low) / max(high - low, 1e-30)).clip(0, 1))).astype(int)
    rows, columns = np.indices(depth.shape)
    steps = sum(np.abs(np.diff(depth, axis=axis, prepend=depth.take([0], axis))) for axis in (0, 1))
    return (rows % strides == 0) & (columns % strides == 0) & (steps <= 0.02 / zoom * np.max(steps)) & (depth > 0)


def floater_votes(positions: Array, maps: dict[View, Array]) -> Array:
    """For each point, how many of the half-size depth maps put it well in front of their surface."""
    votes = np.zeros(len(positions), int)
    for view, depth in maps.items():
        u, v, z = view.camera.project(positions)
        seen = np.flatnonzero(view.camera.sees(u, v, z))
        votes[seen] += z[seen] < _FLOATER_DEPTH * depth[v[seen].astype(int) // 2, u[seen].astype(int) // 2]
    return votes


def depth_guesser(source: str) -> Guesser:
    is_files = Path(source).is_dir() and not Path(source, "config.json").is_file()
    return _from_files(Path(source)) if is_files else _from_model(source)


def _from_files(folder: Path) -> Guesser:
    def guess(view: View) -> Array:
        files = (folder / (view.frame.photo.stem + suffix) for suffix in (".npy", ".png", ".tif", ".tiff"))
        if (file := next(filter(Path.is_file, files), None)) is None:
            raise SplatelierError(f"{folder} has no depth map for {view.frame.photo.name}: a .npy, .png or .tif")
        depth = read_depth(view, file, 1)
        return np.where(depth == 0, np.nan, depth)

    return guess


def _from_model(name: str) -> Guesser:
    with needs_extra("depth", "A monocular start"):
        import torch
        from transformers import AutoModelForDepthEstimation
    from torch.nn.functional import interpolate

    try:
        model = AutoModelForDepthEstimation.from_pretrained(name, use_safetensors=True).eval()
    except (OSError, ValueError) as error:
        raise SplatelierError(f"Cannot load the depth model {name}: {str(error).splitlines()[0]}") from error
    patch = getattr(model.config, "patch_size", 14)

    def guess(view: View) -> Array:
        """Prepared as Depth Anything expects. The library's own processor would need torchvision."""
        colours = floats((read_photo(view).colours - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225))
        size = colours.shape[:2]
        seen_at = [patch * round(side * 518 / min(size) / patch) for side in size]
        with torch.inference_mode():
            pixels = interpolate(
                torch.from_numpy(colours).permute(2, 0, 1)[None], seen_at, mode="bicubic", antialias=True
            )
            return np.asarray(interpolate(model(pixels).predicted_depth[None], size, mode="bilinear")[0, 0])

    return guess
