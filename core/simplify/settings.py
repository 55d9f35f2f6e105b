"""What a user can choose about simplifying."""

from dataclasses import dataclass

from ..settings import Settings, setting
from ..splats import MAX_SPLATS


@dataclass(frozen=True)
class SimplifySettings(Settings):
    max_splats: int = setting(
        0, "Max Splats", "Simplify the result to at most so many splats; 0 keeps them all", limits=(0, MAX_SPLATS)
    )
    views: str = setting(
        "",
        "Views",
        "Where the splat will be seen from: a capture, or a JSON list of {eye, target, up, fov}. "
        "Without it, all around an object, or inside a room",
        subtype="FILE_PATH",
    )

    def is_exceeded_by(self, count: int) -> bool:
        return 0 < self.max_splats < count
