"""Making a capture of renders: the depth maps and the transforms.json that go beside them."""

from pathlib import Path

import numpy as np

from ..camera import FROM_OPENGL, Camera
from ..render.occluders import mesh_depth
from ..support.arrays import Array
from ..support.files import atomic_write, make_folder, write_json
from ..support.progress import Progress, silent


def describe_renders(folder: Path, cameras: dict[str, Camera], triangles: Array, progress: Progress = silent) -> None:
    """`cameras` are by their picture's path within `folder`."""
    frames: list[dict[str, object]] = []
    for name, camera in cameras.items():
        progress(len(frames) / len(cameras), "Measuring depth")
        depth = make_folder(folder / "depth") / f"{Path(name).stem}.npy"
        with atomic_write(depth) as partial:
            np.save(partial, np.nan_to_num(mesh_depth(triangles, camera), posinf=0))
        lens = {
            "w": camera.width,
            "h": camera.height,
            "fl_x": camera.fx,
            "fl_y": camera.fy,
            "cx": camera.cx,
            "cy": camera.cy,
        }
        pose = (np.linalg.inv(camera.view) @ FROM_OPENGL).tolist()
        frames.append({"file_path": name, "depth_file_path": f"depth/{depth.name}", "transform_matrix": pose, **lens})
    write_json({"frames": frames}, folder / "transforms.json")
