"""Starting this package in another process."""

import os
import subprocess
import sys
from pathlib import Path
from typing import Any, BinaryIO

MAIN = Path(__file__).parents[2] / "__main__.py"  # the package's entry point, which lists the roles
IMPORT_PATH = "SPLATELIER_IMPORT_PATH"  # further folders to import from, for a Blender, which ignores PYTHONPATH


def child_options(python: str) -> dict[str, Any]:
    """How to start `python`: with our import path if it is our own interpreter, else with none of ours."""
    environment = {name: value for name, value in os.environ.items() if name not in ("PYTHONHOME", "PYTHONPATH")}
    if python == sys.executable:
        # Blender's own scripts hold a `bpy` that works only inside it, and that would hide the real module.
        folders = [folder for folder in sys.path if folder and not Path(folder, "bpy/utils").is_dir()]
        environment["PYTHONPATH"] = os.pathsep.join(folders)
    # glibc would hand each large array back at once, and a restyle would spend a sixth of its time on page faults.
    environment = {"MALLOC_MMAP_THRESHOLD_": str(32 << 20), "MALLOC_TRIM_THRESHOLD_": str(256 << 20)} | environment
    return {"env": environment, "creationflags": getattr(subprocess, "CREATE_NO_WINDOW", 0)}


def private_input() -> BinaryIO:
    """Standard input, moved to another descriptor: on Windows, a thread that waits on it stalls the loading of DLLs."""
    moved = os.fdopen(os.dup(0), "rb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    return moved
