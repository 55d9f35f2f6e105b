"""The engine's messages: one line of JSON each, with arrays beside it as .npy files. Nothing is pickled."""

import json
import uuid
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from ...analysis.settings import AnalysisSettings
from ...camera import Camera
from ...carrier import Carrier, Paint
from ...meshes.mesh import Mesh
from ...meshes.settings import MeshSettings
from ...render.settings import RenderSettings
from ...simplify.settings import SimplifySettings
from ...splats import Splats
from ...stylize.recipe import Recipe
from ...stylize.settings import StylizeSettings
from ...train.settings import ConvertSettings, TrainSettings

_SETTINGS = (
    AnalysisSettings,
    ConvertSettings,
    MeshSettings,
    RenderSettings,
    SimplifySettings,
    StylizeSettings,
    TrainSettings,
)
_RECORDS: dict[str, Any] = {kind.__name__: kind for kind in (Camera, Carrier, Mesh, Paint, Recipe, Splats, *_SETTINGS)}


def encode(message: dict[str, Any], folder: Path) -> bytes:
    def special(value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        if isinstance(value, np.ndarray):
            name = f"{uuid.uuid4().hex}.npy"
            np.save(folder / name, value, allow_pickle=False)
            return {" array": name}  # no PLY property, and so no key of ours, has a space in it
        return {" record": type(value).__name__} | {one.name: getattr(value, one.name) for one in fields(value)}

    return json.dumps(message, default=special).encode() + b"\n"


def decode(line: bytes, folder: Path) -> dict[str, Any]:
    """Each array's file is removed as it is read."""

    def special(value: dict[str, Any]) -> Any:
        if " array" in value:
            array = np.load(folder / value[" array"])
            (folder / value[" array"]).unlink()
            return array
        return _RECORDS[value.pop(" record")](**value) if " record" in value else value

    message: dict[str, Any] = json.loads(line, object_hook=special)
    return message
