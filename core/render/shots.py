"""The render job: a scene, cameras and settings in; files out."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from ..camera import Camera
from ..splats import Splats
from ..support.arrays import Array
from ..support.files import check_output
from ..support.progress import Progress, silent
from .frame import Frame
from .framing import Framing
from .outputs import (
    check_video_size,
    files_of_sequence,
    is_video,
    needs_geometry,
    numbered,
    to_bytes,
    write_still,
    write_video,
)
from .rasterizer import Instance
from .renderer import render
from .settings import RenderSettings


def render_shot(
    scene: Sequence[Instance], camera: Camera, settings: RenderSettings, geometry: bool, limit: Array | None = None
) -> Frame:
    return render(scene, camera, geometry=geometry, limit=limit, device=settings.device, renderer=settings.renderer)


def render_sequence(
    scene: Sequence[Instance],
    cameras: list[Camera],
    path: Path,
    settings: RenderSettings,
    fps: float,
    progress: Progress = silent,
) -> None:
    def frames() -> Iterator[Frame]:
        for index, camera in enumerate(cameras):
            progress(index / len(cameras), f"Frame {index + 1} of {len(cameras)}")
            yield render_shot(scene, camera, settings, needs_geometry(path))

    if is_video(path):
        return write_video((to_bytes(frame.over(0)) for frame in frames()), path, fps)
    for number, frame in enumerate(frames(), 1):
        write_still(frame, numbered(path, number))
    return None


def write_view(
    splats: Splats,
    path: Path,
    framing: Framing,
    settings: RenderSettings,
    progress: Progress = silent,
    subject: Splats | None = None,
) -> None:
    """A still or a turntable. Paintings of one `subject` all get the same cameras."""
    for file in files_of_sequence(path, range(1, 1 + settings.frames)) if framing.turns(path) else [path]:
        check_output(file, *splats.sources, *filter(None, [settings.photos]))
    if is_video(path):
        check_video_size(*framing.size)
    cameras = framing.cameras(splats if subject is None else subject, settings.frames * framing.turns(path))
    scene = [(settings.applied_to(splats), np.eye(4))]
    if framing.turns(path):
        render_sequence(scene, cameras, path, settings, framing.fps, progress)
    else:
        write_still(render_shot(scene, cameras[0], settings, needs_geometry(path)), path)
