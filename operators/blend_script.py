"""What a Blender does that a batch has started to save one .blend file."""

import os
import sys
from importlib import import_module
from typing import NoReturn

import bpy


def main(folder: str) -> NoReturn:
    try:
        if "save_painting" not in dir(bpy.ops.splatelier):
            import_module("..", __package__).register()
        bpy.ops.splatelier.save_painting(directory=folder)
    except Exception as error:
        print(str(error).strip().splitlines()[0], file=sys.stderr, flush=True)
        os._exit(1)
    os._exit(0)  # Blender's module can hang as Python shuts down
