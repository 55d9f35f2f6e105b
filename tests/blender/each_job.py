"""How to start each of the add-on's jobs. A new job is found by itself, and is started with its defaults."""

import sys

import bpy
import numpy as np
from samples import stripes
from window import PAUSE, registered

from splatelier.core.camera import FROM_OPENGL, Camera
from splatelier.core.jobs.engine import installer
from splatelier.core.support.files import write_json
from splatelier.operators.base import Job


def job_names():
    return [cls.bl_idname.partition(".")[2] for cls in registered(bpy.types.Operator) if issubclass(cls, Job)]


def start_job(window, name, folder, monkeypatch):
    """Any job, at its smallest, on the scene of `make_pair`."""
    scene = bpy.context.scene
    scene.render.resolution_x = scene.render.resolution_y = 32
    if name == "install_engine":  # in a folder of its own, and with a program that only waits in place of pip
        monkeypatch.setenv("SPLATELIER_HOME", str(folder / "home"))
        waits = installer.Command([sys.executable, "-c", "import time; time.sleep(60)"], 0.1, "Installing")
        monkeypatch.setattr(installer, "commands", lambda kind: [waits])
        monkeypatch.setattr(installer, "is_bundled", lambda kind: True)
        monkeypatch.setattr("splatelier.operators.engine.stop_engine", lambda: None)  # a new one takes seconds
    if name == "train" and not (folder / "capture").exists():
        write_flat_capture(folder / "capture")
    arguments = {
        "stylize": {"style": "green"},
        "show_stage": {"stage": "FILTER"},
        "remove_floaters": {"action": "SHOW"},
        "inspect": {"directory": str(folder / "report")},
        "convert_renderer": {"steps": 1, "longest_side": 16},
        "simplify": {"max_splats": 100},
        "render_to_file": {"filepath": str(folder / "turn.png"), "motion": "TURNTABLE", "frames": 2},
        "train": {"capture": str(folder / "capture"), "init": "random", "cap": 200, "add_cameras": False},
    }
    if name == "restyle":  # only Live starts it
        scene.splatelier.live, scene.splatelier.style = True, bpy.data.images["green"]
        window.run_timers(PAUSE)
        scene.splatelier.live = False
    else:
        window.press(name, **arguments.get(name, {}))
    assert [one.bl_idname for one in window.handlers] == [f"splatelier.{name}"], window.reports


def write_flat_capture(folder):
    """Made without the renderer, which needs numba."""
    folder.mkdir()
    cameras = [Camera.look_at((x, -3, 0), (0, 0, 0), (0, 0, 1), 45, 32, 24) for x in (-1, 0, 1)]
    frames = []
    for index, camera in enumerate(cameras):
        stripes().resize((32, 24)).save(folder / f"{index}.png")
        pose = np.linalg.inv(camera.view) @ FROM_OPENGL
        frames.append({"file_path": f"{index}.png", "transform_matrix": pose.tolist()})
    write_json({"w": 32, "h": 24, "fl_x": cameras[0].fx, "frames": frames}, folder / "transforms.json")
