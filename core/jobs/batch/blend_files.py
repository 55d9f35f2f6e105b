"""Writing a .blend file, which only Blender can do: one is started for each."""

import os
import shutil
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

from ...carrier import Carrier, Paint
from ...errors import SplatelierError
from ...splats import Splats
from ...stylize.recipe import Recipe
from ...support.files import atomic_write
from ..engine.messages import encode
from ..processes import MAIN, child_options
from .outputs import Output
from .plan import Item

BLENDER, BLENDERS_PYTHON = "SPLATELIER_BLENDER", "SPLATELIER_BPY_PYTHON"
MESSAGE = "painting.json"


def _blender() -> list[str]:
    """The start of a command line that runs a script."""
    python = os.environ.get(BLENDERS_PYTHON) or (find_spec("bpy") and sys.executable)
    if python and not os.environ.get(BLENDER):
        return [python, "-P"]
    if program := shutil.which(os.environ.get(BLENDER) or "blender"):
        return [program, "--background", "--python"]
    raise SplatelierError(f"A .blend file needs Blender: put it on the PATH, or name it in {BLENDER}")


def write_blend(
    item: Item, splats: Splats, recipe: Recipe, layer: tuple[Carrier, Paint] | None, output: Output
) -> None:
    command, camera = _blender(), output.framing.cameras(splats)[0]
    painting = {"splats": splats, "recipe": recipe, "paint": layer, "camera": camera}
    with tempfile.TemporaryDirectory(prefix="splatelier-") as folder, atomic_write(output.path) as partial:
        names = {"name": item.splat.name, "style_name": item.style.name, "path": str(partial)}
        Path(folder, MESSAGE).write_bytes(encode(painting | names, Path(folder)))
        options = child_options(command[0])
        options["env"] |= dict.fromkeys(("TMPDIR", "TEMP"), folder)  # it ends too abruptly to clear up
        done = subprocess.run(
            [*command, str(MAIN), "--", "save-painting", folder], input=b"", capture_output=True, **options
        )
        if done.returncode or not partial.exists():
            cause = (done.stderr.decode(errors="replace").strip().splitlines() or [f"exit code {done.returncode}"])[-1]
            raise SplatelierError(f"Blender, which needs the add-on, did not save it: {cause}")
