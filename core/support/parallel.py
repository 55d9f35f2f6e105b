"""Running a loop over rows on every core."""

import os
import sys
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any, TypeVar

T = TypeVar("T")


def thread_count() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return int(os.environ.get("OMP_NUM_THREADS", "").partition(",")[0] or cores)


@contextmanager
def limit_threads(count: int) -> Iterator[None]:
    """For our own loops and for the libraries, loaded or not. 0 changes nothing."""
    with ExitStack() as undo:
        if count:
            from threadpoolctl import threadpool_limits

            undo.callback(os.environ.update, OMP_NUM_THREADS=str(thread_count()))
            os.environ["OMP_NUM_THREADS"] = str(count)
            if torch := sys.modules.get("torch"):
                undo.callback(torch.set_num_threads, torch.get_num_threads())
                torch.set_num_threads(count)
            undo.enter_context(threadpool_limits(count))
        yield


@cache
def _pool(size: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(size)


def parallel_for(work: Callable[..., T], count: int, *arguments: Any, block: int = 16384) -> list[T]:
    """Call `work(start, stop, *arguments)` over `count` rows, in threads, and return the results in order.

    Blocks do not depend on the number of threads, so neither do results. `work` must not call this again.
    """
    if count <= block:
        return [work(0, count, *arguments)]
    results: list[Any] = [None] * -(-count // block)
    waiting, threads = iter(range(len(results))), thread_count()

    def take_blocks() -> None:
        for index in waiting:
            results[index] = work(index * block, min((index + 1) * block, count), *arguments)

    # The caller works too: a training step is too short to wait for a thread to wake at both ends of each loop.
    helpers = [_pool(threads).submit(take_blocks) for _ in range(min(threads, len(results)) - 1)]
    try:
        take_blocks()
    finally:
        deque(waiting, maxlen=0)  # after an error, no further block starts
        for helper in helpers:
            helper.result()
    return results


def block_size(count: int, least: int) -> int:
    """A block size for `parallel_for` that spreads even a short loop over the threads."""
    return max(least, -(-count // 32))
