"""Cameras. Their frame is x right, y down, z forward; the centre of pixel (i, j) is at (i + 0.5, j + 0.5)."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .errors import SplatelierError
from .origin import translation
from .support.arrays import Array, unit

MAX_SIDE, MAX_PIXELS = 32_768, 150_000_000
FROM_OPENGL = np.diag([1.0, -1, -1, 1])  # and back. Its cameras, like Blender's, look down -Z with Y up


def check_picture_size(width: int, height: int) -> None:
    if not (0 < width <= MAX_SIDE and 0 < height <= MAX_SIDE and width * height <= MAX_PIXELS):
        limits = f"each side must be from 1 to {MAX_SIDE:,}, and the whole at most {MAX_PIXELS // 10**6} megapixels"
        raise SplatelierError(f"Cannot render {width:,} x {height:,} pixels: {limits}")


@dataclass(frozen=True, eq=False)
class Camera:
    view: Array  # (4, 4), from the world to the camera's frame
    width: int
    height: int
    fx: float  # pixels per unit of x / z or, if orthographic, of x
    fy: float
    cx: float  # where the optical axis meets the picture, in pixels
    cy: float
    orthographic: bool = False
    near: float = 0.01  # splats whose centres are not between these depths are left out
    far: float = math.inf

    def __post_init__(self) -> None:
        check_picture_size(self.width, self.height)
        if self.width % 1 or self.height % 1:
            raise SplatelierError(f"A picture's size must be in whole pixels, not {self.width} x {self.height}")
        if np.shape(self.view) != (4, 4):
            raise SplatelierError(f"A camera's view must be a 4 x 4 matrix, not of shape {np.shape(self.view)}")
        for name, value in (("view", np.asarray(self.view)), ("width", int(self.width)), ("height", int(self.height))):
            object.__setattr__(self, name, value)

    @classmethod
    def look_at(
        cls, eye: Any, target: Any, up: Any, fov: float, width: int, height: int, near: float | None = None
    ) -> "Camera":
        """`fov` is the vertical angle in degrees. `near` is by default a twentieth of the way to the target."""
        if not 0 < fov < 180:
            raise SplatelierError(f"The field of view must be between 0 and 180 degrees, not {fov}")
        eye, target, up = (np.asarray(vector, float) for vector in (eye, target, up))
        distance = float(np.linalg.norm(target - eye))
        if not 0 < distance < math.inf:
            raise SplatelierError("The camera's eye and target must be two different, finite points")
        forward = (target - eye) / distance
        right = np.cross(forward, unit(up))
        if not np.linalg.norm(right) > 1e-9:
            raise SplatelierError("The camera's up direction must not be zero or along its line of sight")
        view = np.eye(4)
        view[:3, :3] = unit(right), np.cross(forward, unit(right)), forward
        view[:3, 3] = -view[:3, :3] @ eye
        focal = height / 2 / math.tan(math.radians(fov) / 2)
        return cls(
            view, width, height, focal, focal, width / 2, height / 2, near=0.05 * distance if near is None else near
        )

    def record(self) -> dict[str, Any]:
        """As JSON values, for `from_record`."""
        lens = {name: float(getattr(self, name)) for name in ("fx", "fy", "cx", "cy", "near")}
        return {"view": self.view.tolist(), "width": int(self.width), "height": int(self.height), **lens}

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> "Camera":
        return replace(cls(**record), view=np.array(record["view"], float))

    @property
    def eye(self) -> Array:
        return np.linalg.inv(self.view)[:3, 3]

    def moved(self, offset: Array) -> "Camera":
        return replace(self, view=self.view @ translation(-offset))

    def resized(self, width: int, height: int) -> "Camera":
        """The same view in more or fewer pixels."""
        x, y = width / self.width, height / self.height
        return replace(self, width=width, height=height, fx=self.fx * x, fy=self.fy * y, cx=self.cx * x, cy=self.cy * y)

    def project(self, points: Array) -> tuple[Array, Array, Array]:
        """Pixel coordinates and depths of (..., 3) points, in perspective."""
        x, y, depth = np.moveaxis(points @ self.view[:3, :3].T + self.view[:3, 3], -1, 0)
        safe = np.maximum(depth, 1e-12)
        return self.fx * x / safe + self.cx, self.fy * y / safe + self.cy, depth

    def sees(self, u: Array, v: Array, depth: Array) -> Array:
        return (depth > 0) & (u >= 0) & (u < self.width) & (v >= 0) & (v < self.height)

    def unproject(self, u: Array, v: Array, depth: Array) -> Array:
        local = np.stack([(u - self.cx) / self.fx * depth, (v - self.cy) / self.fy * depth, depth], axis=-1)
        return (local - self.view[:3, 3]) @ np.linalg.inv(self.view[:3, :3]).T
