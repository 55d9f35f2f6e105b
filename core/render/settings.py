"""What a user can choose about rendering."""

from dataclasses import dataclass

from ..renderers import RENDERERS
from ..settings import Settings, setting


@dataclass(frozen=True)
class RenderSettings(Settings):
    renderer: str = setting(
        "auto",
        "Renderer",
        "How splats become pixels",
        choices={"auto": "Each with the one that it was trained for", **RENDERERS},
    )
    photos: str = setting(
        "", "Photos", "The folder that an image-based splat's photos have moved to", subtype="DIR_PATH"
    )
    antialiasing: str = setting(
        "file",
        "Antialiasing",
        "Dim splats that are smaller than a pixel. A splat looks right in the mode that it was trained in",
        choices={"file": "As the splat's file says", "on": "Always", "off": "Never"},
    )
    frames: int = setting(120, "Frames", "The number of frames in a turntable", limits=(1, 100_000))
    device: str = setting(
        "cpu", "Device", "Where the renderer runs", choices={"cpu": "The processor", "cuda": "An NVIDIA GPU"}
    )
