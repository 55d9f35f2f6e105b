"""What a user can choose about rendering."""

from dataclasses import dataclass, replace

from ..renderers import IMAGE_BASED, RENDERERS, renderer_of, with_parameters
from ..settings import Settings, setting
from ..splats import Splats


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
        "cpu", "Device", "Where the renderer runs", choices={"cpu": "The CPU", "cuda": "An NVIDIA GPU"}
    )

    def applied_to(self, splats: Splats) -> Splats:
        """Once for a sequence, since an image-based splat keeps its photos only while it is the same object."""
        if self.antialiasing != "file":
            splats = replace(splats, meta=splats.meta | {"antialiased": self.antialiasing == "on"})
        if self.photos and renderer_of(splats) == IMAGE_BASED:
            splats = with_parameters(splats, folder=self.photos)
        return splats
