"""The script of a Blender that a batch starts to save one .blend file. Its last argument is the painting's folder."""

import os
import runpy
import sys
from pathlib import Path

import bpy

if __name__ == "__main__":
    try:
        if "save_painting" not in dir(bpy.ops.splatelier):
            runpy.run_path(str(Path(__file__).parents[1] / "core/jobs/launch.py"))["load_package"]().register()
        bpy.ops.splatelier.save_painting(directory=sys.argv[-1])
    except Exception as error:
        print(str(error).strip().splitlines()[0], file=sys.stderr, flush=True)
        os._exit(1)
    os._exit(0)  # Blender's module can hang as Python shuts down
