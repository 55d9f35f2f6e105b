"""The three renderers, each on a model that was trained for it."""

import shutil
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from measure import CAPTURES, heading, row, seconds
from PIL import Image
from training import DOWNSCALES, trained

from splatelier.core.camera import Camera
from splatelier.core.captures import read_capture
from splatelier.core.formats import read_splats
from splatelier.core.render.framing import orbit
from splatelier.core.render.renderer import render
from splatelier.core.rules import IMAGE_BASED, RENDERERS, SORTED, WEIGHTED_SUM
from splatelier.core.splats import Splats
from splatelier.core.train.trainer import scene_distance

STEPS = 3000


def held_out_cameras(name: str, splats: Splats) -> list[Camera]:
    capture, views = read_capture(CAPTURES / name, DOWNSCALES[name]).split(8)
    return [replace(view.camera, near=0.05 * scene_distance(capture.views, splats.means)) for view in views]


def popping(splats: Splats, camera: Camera) -> float:
    """Pixels in a million that jump: on an orbit of 0.005 degrees a frame, a second difference over 2 / 255."""
    path = orbit(camera, np.median(splats.means, axis=0), camera.view[1, :3], 72_000)[:24]
    jumps = np.abs(np.diff([render(splats, one).over(0) for one in path], 2, axis=0)).max(axis=3)
    return float(1e6 * (jumps > 2 / 255).mean())


def _frame_seconds(splats: Splats, cameras: list[Camera]) -> float:
    return float(np.mean([seconds(partial(render, splats, camera), 3) for camera in cameras[:6]]))


def renderers(folder: Path) -> None:
    heading(
        "Capture", "Renderer", "PSNR", "SSIM", "Drawn sorted", "Training, s", "Peak GB", "MB", "Frame, ms", "Popping"
    )
    for name in ("plush", "fern"):
        for renderer in RENDERERS:
            found = trained(name, STEPS, folder, "--renderer", renderer)
            cameras = held_out_cameras(name, splats := read_splats(found["file"]))
            size = f"{found['file'].stat().st_size / 1e6:.1f}"
            if renderer == IMAGE_BASED:
                size += f" + {sum(photo['bytes'] for photo in splats.meta['renderer']['photos']) / 1e6:.1f}"
            scores = f"{found['psnr']:.2f}", found["ssim"], f"{found.get('sorted_psnr', found['psnr']):.2f}"
            frame = 1000 * _frame_seconds(splats, cameras), f"{popping(splats, cameras[1]):,.0f}"
            row(name, renderer, *scores, found["seconds"], found["peak"], size, *frame)


def ablations(folder: Path) -> None:
    heading("A weighted sum of plush", "PSNR")
    for flags in ([], ["--weight=exponential"], ["--weight=direct"], ["--no-view-opacity"], ["--no-learn-weights"]):
        row(*flags or ["Default"], f"{trained('plush', STEPS, folder, '--renderer', WEIGHTED_SUM, *flags)['psnr']:.2f}")


def exposure(folder: Path) -> None:
    """As with automatic exposure, the gain drifts along the capture, and each photo has a little of its own."""
    capture, random = folder / "jittered", np.random.default_rng(0)
    shutil.copytree(CAPTURES / "plush/sparse", capture / "sparse", dirs_exist_ok=True, copy_function=shutil.copyfile)
    (capture / "images").mkdir(exist_ok=True)
    for index, path in enumerate(sorted((CAPTURES / "plush/images").iterdir())):
        gain = np.exp(0.25 * np.sin(index / 4) + random.normal(0, 0.02))
        pixels = (np.asarray(Image.open(path)) * gain).clip(0, 255).round().astype(np.uint8)
        Image.fromarray(pixels).save(capture / "images" / path.name, quality=95)
    heading("Jittered plush, a quarter of its size, 1,500 steps", "PSNR", "The base colour alone")
    for flags in ([SORTED], [IMAGE_BASED, "--no-exposure"], [IMAGE_BASED]):
        found = trained("jittered", 1500, folder, "--downscale", 4, "--renderer", *flags, capture=capture)
        row(" ".join(flags), f"{found['psnr']:.2f}", f"{found.get('sorted_psnr', found['psnr']):.2f}")
