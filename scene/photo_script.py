"""What the Blender does that photo_shoot.py starts."""

import os
import shutil
import threading
from pathlib import Path
from typing import Any, BinaryIO, NoReturn

import bpy

from ..core.errors import message_of
from ..core.jobs.engine.messages import decode, encode
from ..core.jobs.processes import private_input
from .backdrops import render_backdrops
from .photo_rig import photograph
from .photo_shoot import MARK, ORDER
from .scene_copy import open_copy

_WORKS: dict[str, Any] = {work.__name__: work for work in (photograph, render_backdrops)}


def _end(work: Path) -> NoReturn:
    shutil.rmtree(work, ignore_errors=True)
    os._exit(0)  # Blender's module can hang as Python shuts down


def _end_with(parent: BinaryIO, work: Path) -> NoReturn:
    parent.read()
    _end(work)


def main(folder: str) -> None:
    """The folder holds the scene's copy."""
    work = Path(folder)
    order = decode((work / ORDER).read_bytes(), work)
    watch = threading.Thread(target=_end_with, args=[private_input(), work], daemon=True)
    watch.start()

    def send(**message: Any) -> None:
        try:
            os.write(1, b"\n" + MARK + encode(message, work))
        except BrokenPipeError:
            _end(work)

    try:
        with bpy.context.temp_override(**open_copy(work, order["copy"])):
            result = _WORKS[order["work"]](bpy.context, lambda *now: send(progress=now), **order["arguments"])
        send(progress=(1, "Rendered"), result=result)
    except Exception as error:
        send(error=message_of(error))
    watch.join()  # the parent has yet to read the result's arrays
