"""Array types, and running a loop over rows on every core."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
T = TypeVar("T")


def thread_count() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return int(os.environ.get("OMP_NUM_THREADS", "").partition(",")[0] or cores)


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(thread_count())


def in_blocks(work: Callable[..., T], count: int, *arguments: Any, block: int = 16384) -> list[T]:
    """Call `work(start, stop, *arguments)` over `count` rows, in threads, and return the results in order.

    Blocks do not depend on the number of threads, so neither do results. `work` must not call this again.
    """
    if count <= block:
        return [work(0, count, *arguments)]
    return list(_pool().map(lambda start: work(start, min(start + block, count), *arguments), range(0, count, block)))


def floats(values: Any) -> Array:
    return np.ascontiguousarray(values, np.float32)


def lengths(vectors: Array) -> Array:
    return np.sqrt(np.einsum("...i,...i", vectors, vectors))


def unit(vectors: Array) -> Array:
    """Vectors of length 1; a zero vector stays zero."""
    return vectors / np.maximum(lengths(vectors), 1e-30)[..., None]
