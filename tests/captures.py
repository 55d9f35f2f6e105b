"""A small capture with a known answer."""

from dataclasses import replace

import numpy as np
from PIL import Image
from samples import ball

from splatelier.core.camera import FROM_OPENGL, Camera
from splatelier.core.harmonics import to_dc
from splatelier.core.render.outputs import to_bytes
from splatelier.core.render.renderer import render
from splatelier.core.support.arrays import floats
from splatelier.core.support.files import write_json


def speckled_ball():
    plain = ball(4000)
    colours = plain.colours + np.random.default_rng(0).normal(0, 0.3, (4000, 1))
    return replace(plain, dc=to_dc(floats(colours.clip(0, 1))), scales=plain.scales * np.float32(0.75))


def depth_of_the_ball(camera):
    v, u = np.indices((camera.height, camera.width)) + 0.5
    rays = camera.unproject(u, v, np.ones_like(u)) - camera.eye
    a, b, c = (rays * rays).sum(axis=2), rays @ camera.eye, camera.eye @ camera.eye - 1
    return np.where(b * b > a * c, (-b - np.sqrt(np.abs(b * b - a * c))) / a, 0)


def write_capture(folder, count=24, size=(96, 80)):
    """A transforms.json with alpha and depth, from an arc about a unit ball."""
    folder.joinpath("images").mkdir(parents=True)
    folder.joinpath("depth").mkdir()
    splats, frames = speckled_ball(), []
    for index, angle in enumerate(np.linspace(0, 2.5, count)):
        eye = (3.2 * np.sin(angle), 3.2 * np.cos(angle), 0.4 * np.sin(5 * angle))
        camera = Camera.look_at(eye, (0, 0, 0), (0, 0, 1), 45, *size)
        frame = render(splats, camera)
        Image.fromarray(to_bytes(frame.straight())).save(folder / f"images/{index:02}.png")
        Image.fromarray(np.uint16(1000 * depth_of_the_ball(camera))).save(folder / f"depth/{index:02}.png")
        pose = (np.linalg.inv(camera.view) @ FROM_OPENGL).tolist()
        names = {"file_path": f"images/{index:02}.png", "depth_file_path": f"depth/{index:02}.png"}
        frames.append({**names, "transform_matrix": pose})
    write_json({"w": size[0], "h": size[1], "fl_x": camera.fx, "frames": frames}, folder / "transforms.json")
    return folder
