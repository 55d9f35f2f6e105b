"""A still life as a splat, and a painting of swirls, both made from nothing."""

from collections.abc import Callable

import numpy as np
from PIL import Image, ImageDraw

from splatelier.core.axes import DEFAULT_UP, upright
from splatelier.core.camera import Camera
from splatelier.core.joining import join
from splatelier.core.rotations import from_matrices
from splatelier.core.splats import Splats
from splatelier.core.support.arrays import Array, lengths, unit

Patch = Callable[[Array, Array], Array]  # (u, v) in 0..1 -> (n, 3)
_SPACING = 0.011
_LIGHT = unit(np.array([-0.5, -0.6, 0.7]))


def _surface(place: Patch, tint: Patch, random: np.random.Generator) -> Splats:
    """Flat Gaussians, evenly spread over a parametric surface with Z up, with a lamp's light baked in."""
    u, v = random.random((2, 150_000))
    points = place(u, v)
    along, across = (place(u + 1e-5, v) - points) / 1e-5, (place(u, v + 1e-5) - points) / 1e-5
    area = lengths(np.cross(along, across))
    rows = random.choice(len(u), int(area.mean() / _SPACING**2), replace=False, p=area / area.sum())
    first, normal = unit(along[rows]), unit(np.cross(along[rows], across[rows]))
    shade = 0.62 + 0.42 * (normal @ _LIGHT)
    to_file = upright(DEFAULT_UP).T
    quats = from_matrices(to_file @ np.stack([first, np.cross(normal, first), normal], axis=2))
    colours = (tint(u[rows], v[rows]) * shade[:, None]).clip(0, 1)
    return Splats.plain(points[rows] @ to_file.T, np.array([1, 1, 0.1]) * _SPACING, quats, 0.95, colours)


def _turned(radius: Callable[[Array], Array], height: Callable[[Array], Array], at: tuple[float, ...]) -> Patch:
    return lambda u, v: (
        np.stack([radius(v) * np.cos(2 * np.pi * u), radius(v) * np.sin(2 * np.pi * u), height(v)], 1) + at
    )


def _fruit(size: float, x: float, y: float) -> Patch:
    return _turned(lambda v: size * np.sin(np.pi * v), lambda v: 0.92 * size * (1 - np.cos(np.pi * v)), (x, y, 0))


def _either(first: tuple[float, ...], second: tuple[float, ...], choice: Patch) -> Patch:
    return lambda u, v: first + choice(u, v).clip(0, 1)[:, None] * np.subtract(second, first)


def still_life() -> Splats:
    vase = _turned(lambda v: 0.27 + 0.17 * np.sin(6.2 * v - 0.5) - 0.03 * v, lambda v: 1.25 * v, (-0.15, 0.2, 0))
    cloth = _turned(lambda v: 1.05 * (1 - v), lambda v: 0 * v, (0, 0, 0))
    waves = _either((0.95, 0.92, 0.85), (0.15, 0.3, 0.6), lambda u, v: 8 * np.sin(22 * v + np.sin(12 * np.pi * u)) - 3)
    checks = _either((0.9, 0.85, 0.75), (0.6, 0.3, 0.25), lambda u, v: 9 * np.sin(7 * cloth(u, v)[:, :2]).prod(1))
    parts = [
        (vase, waves),
        (cloth, checks),
        (_fruit(0.24, 0.5, -0.2), _either((0.8, 0.1, 0.1), (0.95, 0.7, 0.2), lambda u, v: v**3)),
        (_fruit(0.19, -0.05, -0.55), _either((0.95, 0.5, 0.1), (1, 0.7, 0.2), lambda u, v: v)),
        (_fruit(0.15, -0.62, -0.3), _either((0.3, 0.5, 0.1), (0.7, 0.8, 0.3), lambda u, v: v)),
    ]
    random = np.random.default_rng(0)
    return join([_surface(place, tint, random) for place, tint in parts])


def still_life_camera(size: int) -> Camera:
    return Camera.look_at((0.1, -1.3, -2.1), (0.05, -0.35, 0), (0, -1, 0), 36, size, size)


def swirls(size: int = 512) -> Image.Image:
    """Short strokes that follow a few whirlpools."""
    random = np.random.default_rng(1)
    palette = np.array([(16, 30, 84), (30, 80, 160), (70, 150, 190), (190, 225, 220), (250, 215, 90), (235, 130, 40)])
    eyes = random.random((7, 2)) @ (1, 1j)
    image = Image.new("RGB", (2 * size, 2 * size), (20, 30, 70))
    draw = ImageDraw.Draw(image)
    for point in random.random((5000, 2)) @ (1, 1j):
        tone = np.clip(5.6 - 22 * np.abs(point - eyes).min() + random.normal(0, 0.9), random.integers(3), 5)
        path = [point]
        for _ in range(7):
            flow = (1j * (path[-1] - eyes) / np.abs(path[-1] - eyes) ** 3).sum()
            path.append(path[-1] + 0.01 * flow / abs(flow))
        colour = (palette[int(tone)] * random.uniform(0.8, 1.15)).clip(0, 255).astype(int)
        draw.line([(2 * size * at.real, 2 * size * at.imag) for at in path], tuple(colour), 11, "curve")
    return image.resize((size, size), Image.Resampling.LANCZOS)
