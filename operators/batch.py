"""Job files in Blender, and the whole command line as `blender --command splatelier`."""

import os
import subprocess
import sys
from pathlib import Path
from typing import Any

import bpy

from ..core.errors import SplatelierError
from ..core.jobs.batch.blend_files import BLENDER, BLENDERS_PYTHON, MESSAGE
from ..core.jobs.batch.settings import BatchSettings
from ..core.jobs.cli.flags import flags_of
from ..core.jobs.engine.messages import decode
from ..core.jobs.processes import MAIN, child_options
from ..scene.engine_access import required_python
from ..scene.painted_file import save_painting
from ..scene.settings import path_property, properties_of, settings_from
from .base import Operator, path_of

_handles: list[Any] = []


def _run_command(arguments: list[str]) -> int:
    """In the engine's Python, which ends if Blender does. This Blender is the one that writes .blend files."""
    options, program = child_options(python := required_python()), bpy.app.binary_path
    if not os.environ.get(BLENDER):
        options["env"] |= {BLENDER: program} if program else {BLENDERS_PYTHON: sys.executable}
    sys.stdout.flush()
    try:
        process = subprocess.Popen(
            [python, "-P", MAIN, "command", *arguments], stdin=subprocess.PIPE, env=options["env"]
        )
    except OSError as error:
        raise SplatelierError(f"Cannot start the engine's Python, {python}: {error.strerror}") from error
    with process:
        return process.wait()


def _command(arguments: list[str]) -> int:
    """A job file alone is short for `batch` and that file."""
    try:
        return _run_command(["batch"] * (bool(arguments) and arguments[0].lower().endswith(".toml")) + arguments)
    except SplatelierError as error:
        print(f"splatelier: {error}", file=sys.stderr)
        return 2


class Batch(Operator):
    """Run a job file to its end, with a line in the console for each output. The open scene is not touched"""

    bl_idname, bl_label, bl_options = "splatelier.batch", "Run Batch", {"INTERNAL"}
    __annotations__ = {"filepath": path_property(), **properties_of(BatchSettings, options={"SKIP_SAVE"})}

    def run(self, context: bpy.types.Context) -> None:
        if code := _run_command(["batch", str(path_of(self.filepath)), *flags_of(settings_from(BatchSettings, self))]):
            what = "Some of the batch failed" if code == 1 else "The batch did not finish"
            raise SplatelierError(f"{what} (exit code {code}): the console says why")


class SavePainting(Operator):
    """For a Blender that a batch has started: replace the scene with one painted splat, and save it"""

    bl_idname, bl_label, bl_options = "splatelier.save_painting", "Save Painting", {"INTERNAL"}
    __annotations__ = {"directory": path_property(subtype="DIR_PATH")}

    def run(self, context: bpy.types.Context) -> None:
        save_painting(context, **decode(Path(self.directory, MESSAGE).read_bytes(), Path(self.directory)))


CLASSES = (Batch, SavePainting)


def register() -> None:
    _handles.append(bpy.utils.register_cli_command("splatelier", _command))


def unregister() -> None:
    bpy.utils.unregister_cli_command(_handles.pop())
