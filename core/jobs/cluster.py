"""Running work on Dask's workers. Only descriptions travel: the files are on storage that all share."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from typing import Any, TypeVar

from ..errors import SplatelierError, needs_extra
from ..support.progress import Progress
from ..version import VERSION

Part = TypeVar("Part")
Result = TypeVar("Result")
_SECONDS_TO_CONNECT = 10
_one_at_a_time = threading.Lock()  # a job has threads of its own, and its buffers and notes are the process's


def _on_worker(version: str, work: Callable[[Part], Result], part: Part) -> Result:
    if version != VERSION:
        raise SplatelierError(f"A worker has Splatelier {VERSION}, and this is {version}")
    with _one_at_a_time:
        return work(part)


class Cluster:
    def __init__(self, client: Any, progress: Progress) -> None:
        self._client, self._progress = client, progress

    @property
    def size(self) -> int:
        return len(self._client.nthreads())

    def results(
        self, work: Callable[[Part], Result], parts: Sequence[Part]
    ) -> Iterator[tuple[Part, Result | Exception]]:
        """As they come. The scheduler gives a dead worker's parts to another."""
        from distributed import KilledWorker, as_completed

        waiting = {self._client.submit(_on_worker, VERSION, work, part, pure=False): part for part in parts}
        self._progress(0, f"Waiting for {len(parts):,} parts on {self.size} workers")
        for future in as_completed(waiting, loop=self._client.loop):
            part = waiting.pop(future)
            self._progress(1 - len(waiting) / len(parts), f"Waiting for {len(waiting):,} parts")
            try:
                yield part, future.result()
            except KilledWorker:
                yield part, SplatelierError("Every worker that tried it died: it may need more memory")
            except CancelledError as error:
                raise SplatelierError("The scheduler has gone: run the same command again to resume") from error
            except Exception as error:
                yield part, error

    def each(self, work: Callable[[Part], object], parts: Sequence[Part]) -> None:
        """For work that must all succeed."""
        for _, result in self.results(work, parts):
            if isinstance(result, Exception):
                raise result


@contextmanager
def cluster_at(address: str, progress: Progress) -> Iterator[Cluster]:
    with needs_extra("dask", "A scheduler"):
        from distributed import Client
    try:
        client = Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise SplatelierError(f"Cannot reach the scheduler at {address}: {error}") from error
    with client:
        yield Cluster(client, progress)
