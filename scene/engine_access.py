"""The one engine that serves this Blender, and the choice of its interpreter."""

import atexit
import os
import sys
from importlib.util import find_spec

import bpy

from ..core.errors import SplatelierError
from ..core.jobs.engine import installer
from ..core.jobs.engine.client import Engine

ADDON = __name__.removesuffix(".scene.engine_access")
_PACKAGES = ("torch", "numba", "pykdtree", "safetensors", "psutil", "pycolmap", "sklearn")
_running: list[Engine] = []


def engine_python() -> str | None:
    addon = bpy.context.preferences.addons.get(ADDON)
    if named := os.environ.get("SPLATELIER_PYTHON") or (addon and addon.preferences.python):
        return str(bpy.path.abspath(named))
    if all(map(find_spec, _PACKAGES)):
        return sys.executable
    return installer.python() if installer.installed_kind() else None


def required_python() -> str:
    if (python := engine_python()) is None:
        raise SplatelierError(
            "There is no engine yet: press Install Engine in Splatelier's preferences, or name a Python there"
        )
    return python


def engine() -> Engine:
    """Started on first use, and again after a crash or a change of interpreter."""
    python = required_python()
    if not (_running and _running[0].alive and _running[0].python == python):
        stop_engine()
        _running.append(Engine(python))
    return _running[0]


@atexit.register
def stop_engine() -> None:
    while _running:
        _running.pop().close()
