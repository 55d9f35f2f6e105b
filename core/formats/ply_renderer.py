"""A renderer's record in a PLY file: JSON, as the bytes of a last element that other programs pass over."""

import json
import os
from pathlib import Path
from typing import Any

import numpy as np
from plyfile import PlyElement

from ..renderers import FORMAT_VERSION, RENDERERS
from ..support.files import relative_to
from .checks import FormatError
from .json_schema import NUMBER, load_json
from .ply_file import PlyFile

_ELEMENT = "splatelier_renderer"
_SCHEMA = {"version": int, "name": str, "folder": str, "frame": [[NUMBER]]}


def read_renderer(ply: PlyFile, folder: Path) -> dict[str, Any]:
    """What to add to the meta of a file in `folder`."""
    if not ply.count(_ELEMENT):
        return {}
    record = load_json(ply.rows(_ELEMENT)[:]["byte"].tobytes(), _SCHEMA)
    if record["version"] > FORMAT_VERSION or record["name"] not in RENDERERS:
        raise FormatError("it was saved by a newer Splatelier: update it")
    if "folder" in record:
        record["folder"] = os.path.normpath(folder / record["folder"])
    return {"renderer": record}


def renderer_elements(meta: dict[str, Any], folder: Path) -> list[PlyElement]:
    if (record := meta.get("renderer")) is None:
        return []
    if "folder" in record:
        record = record | {"folder": relative_to(folder, record["folder"])}
    return [PlyElement.describe(np.frombuffer(json.dumps(record).encode(), [("byte", "u1")]), _ELEMENT)]
