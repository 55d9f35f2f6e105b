"""The decorators that compile loops. A kernel takes `start, stop` first when parallel_for runs it."""

import hashlib
import tempfile
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

from .storage import KERNELS

Function = TypeVar("Function", bound=Callable[..., Any])
# All of fast-math but the promise of no NaNs or infinities, on which some range checks rely.
_OPTIONS: dict[str, Any] = {
    "fastmath": {"contract", "reassoc", "arcp", "nsz", "afn"},
    "error_model": "numpy",
    "nogil": True,
}
_CORE = Path(__file__).parents[1]


def _cache_folder() -> str:
    """numba notices a change only in a kernel's own file, and not in the helpers and constants compiled into it.

    So the folder is named after all the sources that a kernel can import. It is empty if it cannot be written to.
    """
    sources = sorted(file for file in _CORE.rglob("[!.]*.py") if not file.is_relative_to(_CORE / "jobs"))
    folder = KERNELS.use(hashlib.sha256(b"\0".join(map(Path.read_bytes, sources))).hexdigest()[:12])
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return ""
    return str(folder)


_CACHE, _choosing_cache = _cache_folder(), threading.Lock()


def kernel(function: Function) -> Function:
    with _choosing_cache:  # numba reads its setting as it decorates; other code's kernels keep their own folder
        usual, numba.config.CACHE_DIR = numba.config.CACHE_DIR, _CACHE
        try:
            return cast(Function, numba.njit(cache=bool(_CACHE), **_OPTIONS)(function))
        finally:
            numba.config.CACHE_DIR = usual


def inlined(function: Function) -> Function:
    """A helper of kernels, on the CPU or on CUDA."""
    return cast(Function, numba.njit(forceinline=True, **_OPTIONS)(function))
