"""The decorators that compile loops. A kernel takes `start, stop` first when arrays.in_blocks runs it."""

import os
from collections.abc import Callable
from typing import Any, TypeVar, cast

from .files import user_folder
from .rotations import matrix_entries

# The add-on's own folder may be read-only. numba reads this when it is imported.
os.environ.setdefault("NUMBA_CACHE_DIR", str(user_folder() / "kernels"))

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# All of fast-math but the promise of no NaNs or infinities, on which some range checks rely.
_OPTIONS: dict[str, Any] = {
    "fastmath": {"contract", "reassoc", "arcp", "nsz", "afn"},
    "error_model": "numpy",
    "nogil": True,
}


def kernel(function: Function) -> Function:
    return cast(Function, numba.njit(cache=True, **_OPTIONS)(function))


def inlined(function: Function) -> Function:
    """A helper of kernels, on the CPU or on CUDA."""
    return cast(Function, numba.njit(forceinline=True, **_OPTIONS)(function))


matrix_of = inlined(matrix_entries)
