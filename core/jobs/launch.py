"""As a script, this runs this copy of the package, whatever its folder is called.

launch.py serve FOLDER        the engine's worker
launch.py command ARGUMENTS   the command line, until its input closes
"""

import importlib.util
import os
import sys
from pathlib import Path
from types import ModuleType


def load_package() -> ModuleType:
    spec = importlib.util.spec_from_file_location("splatelier", Path(__file__).parents[2] / "__init__.py")
    assert spec and spec.loader
    spec.loader.exec_module(package := sys.modules.setdefault("splatelier", importlib.util.module_from_spec(spec)))
    return package


if __name__ == "__main__":
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")  # as in console.py
    load_package()
    if sys.argv.pop(1) == "serve":
        importlib.import_module("splatelier.core.jobs.engine.worker").serve(Path(sys.argv[1]))
    importlib.import_module("splatelier.core.jobs.cli.console").main(ends_with_input=True)
