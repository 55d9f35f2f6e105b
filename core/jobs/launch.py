"""Run as a script, this starts the worker on this copy of the package, whatever its folder is called."""

import importlib.util
import os
import sys
from pathlib import Path

if __name__ == "__main__":
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")  # as in console.py
    spec = importlib.util.spec_from_file_location("splatelier", Path(__file__).parents[2] / "__init__.py")
    assert spec is not None
    sys.modules["splatelier"] = importlib.util.module_from_spec(spec)
    importlib.import_module("splatelier.core.jobs.worker").serve(Path(sys.argv[1]))
