"""`python -m splatelier` is the command line.

As a script, this runs this copy of the package in one of its roles, whatever its folder is called:

    python __main__.py ROLE ARGUMENTS
    blender --background --python __main__.py -- ROLE ARGUMENTS
"""

import importlib.util
import os
import sys
from pathlib import Path

_ROLES = {
    "serve": ("core.jobs.engine.worker", "main"),
    "command": ("core.jobs.cli.console", "main_for_blender"),
    "save-painting": ("operators.blend_script", "main"),
    "photograph": ("scene.photo_script", "main"),
}


def _run_role(role: str, *arguments: str) -> None:
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")  # as in console.py, before numpy loads
    more = os.environ.get("SPLATELIER_IMPORT_PATH", "").split(os.pathsep)
    sys.path += [folder for folder in more if folder and folder not in sys.path]
    if "splatelier" not in sys.modules:
        spec = importlib.util.spec_from_file_location("splatelier", Path(__file__).with_name("__init__.py"))
        assert spec and spec.loader
        spec.loader.exec_module(sys.modules.setdefault("splatelier", importlib.util.module_from_spec(spec)))
    module, function = _ROLES[role]
    getattr(importlib.import_module(f"splatelier.{module}"), function)(*arguments)


if __name__ == "__main__" and __package__:
    importlib.import_module(".core.jobs.cli.console", __package__).main()
elif __name__ == "__main__":
    _run_role(*sys.argv[1 if sys.argv[1] in _ROLES else sys.argv.index("--") + 1 :])
