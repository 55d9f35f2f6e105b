"""The script of the Blender that photo_shoot.py starts. Its last argument is the folder that holds the scene's copy."""

import json
import os
import runpy
import shutil
import sys
import threading
from importlib import import_module
from pathlib import Path
from typing import Any, BinaryIO, NoReturn

import bpy

_ORDER, _MARK = "order.json", b"splatelier:"  # the mark tells our messages from Blender's log


def _ours(module: str) -> Any:
    return import_module(f"splatelier.{module}")


def _end(work: Path) -> NoReturn:
    shutil.rmtree(work, ignore_errors=True)
    os._exit(0)  # Blender's module can hang as Python shuts down


def _end_with(parent: BinaryIO, work: Path) -> NoReturn:
    parent.read()
    _end(work)


def main(work: Path) -> None:
    order = json.loads((work / _ORDER).read_text())
    sys.path += [folder for folder in order["import_path"] if folder not in sys.path]  # the add-on's wheels
    runpy.run_path(str(Path(__file__).parents[1] / "core/jobs/launch.py"))["load_package"]()
    watch = threading.Thread(target=_end_with, args=[_ours("core.jobs.cli.console").private_input(), work], daemon=True)
    watch.start()

    def send(**message: Any) -> None:
        try:
            os.write(1, b"\n" + _MARK + _ours("core.jobs.messages").encode(message, work))
        except BrokenPipeError:
            _end(work)

    try:
        with bpy.context.temp_override(**_ours("scene.scene_copy").open_copy(work, order["copy"])):
            shoot = order["views"], set(order["selected"]), order["longest_side"], Path(order["folder"])
            result = _ours("scene.photo_rig").photograph(bpy.context, *shoot, lambda *now: send(progress=now))
        send(progress=(1, "Rendered"), result=result)
    except Exception as error:
        send(error=_ours("core.errors").message_of(error))
    watch.join()  # the parent has yet to read the result's arrays


if __name__ == "__main__":
    main(Path(sys.argv[-1]))
