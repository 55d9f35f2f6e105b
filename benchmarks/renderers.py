"""The three renderers, each on a model that was trained for it."""

import shutil
from functools import partial
from pathlib import Path

import numpy as np
from measure import CAPTURES, heading, row, seconds
from PIL import Image
from training import DOWNSCALES, trained

from splatelier.core.camera import Camera
from splatelier.core.captures import read_capture
from splatelier.core.captures.capture import View, camera_centres
from splatelier.core.formats import read_splats
from splatelier.core.points.neighbours import neighbour_distances
from splatelier.core.render.framing import orbit
from splatelier.core.render.renderer import render
from splatelier.core.renderers import IMAGE_BASED, RENDERERS, SORTED, WEIGHTED_SUM
from splatelier.core.splats import Splats
from splatelier.core.support.arrays import Array
from splatelier.core.train.trainer import scene_distance

STEPS = 3000


def held_out_cameras(name: str, splats: Splats) -> list[Camera]:
    capture, views = read_capture(CAPTURES / name, DOWNSCALES[name]).split(8)
    return [view.clipped(scene_distance(capture.views, splats.means)).camera for view in views]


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


def _jittered(capture: Path, views: list[View], phases: Array) -> Path:
    """A copy of plush whose gains swing by a quarter, and by 2% from photo to photo."""
    gains = np.exp(0.25 * np.sin(phases) + np.random.default_rng(0).normal(0, 0.02, len(views)))
    shutil.copytree(CAPTURES / "plush/sparse", capture / "sparse", dirs_exist_ok=True, copy_function=shutil.copyfile)
    (capture / "images").mkdir(exist_ok=True)
    for view, gain in zip(views, gains, strict=True):
        pixels = (np.asarray(Image.open(view.frame.photo)) * gain).clip(0, 255).round().astype(np.uint8)
        Image.fromarray(pixels).save(capture / "images" / view.frame.name, quality=95)
    return capture


def exposure(folder: Path) -> None:
    """The gain drifts with the camera's place, once in eight gaps between cameras; or with the photo's number."""
    places = camera_centres(views := read_capture(CAPTURES / "plush").views)
    gap = np.median(neighbour_distances(places, 1))
    cases = ([SORTED], [IMAGE_BASED, "--no-exposure"], [IMAGE_BASED])
    heading("Jittered plush, a quarter of its size, 1,500 steps: PSNR (base alone)", *map(" ".join, cases))
    for name, phases in (("by-place", 2 * np.pi * places[:, 0] / (8 * gap)), ("by-number", np.arange(len(views)) / 4)):
        capture = _jittered(folder / name, views, phases)
        runs = (trained(name, 1500, folder, "--downscale", 4, "--renderer", *flags, capture=capture) for flags in cases)
        row(name, *(f"{one['psnr']:.2f} ({one.get('sorted_psnr', one['psnr']):.2f})" for one in runs))
