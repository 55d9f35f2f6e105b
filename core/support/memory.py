"""How much memory this process can still take."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

_CGROUPS, _MEMBERSHIP = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")
# By a control group's controller, which version 2 leaves empty: its limit, its use, and the file cache within that.
_COUNTERS = {
    "": ("memory.max", "memory.current", "inactive_file"),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
}


def available_memory() -> int:
    """In bytes: the least that the machine, the container and the process's own limits leave."""
    return max(
        0, min(int(psutil.virtual_memory().available), *_under_process_limits(), *_under_control_groups(), 2**63)
    )


def _under_process_limits() -> Iterator[int]:
    """`ulimit -v` and `-d`, which only Linux enforces."""
    if psutil.LINUX:
        used = (process := psutil.Process()).memory_info()
        for kind, taken in ((psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data)):
            if (limit := process.rlimit(kind)[0]) != psutil.RLIM_INFINITY:
                yield limit - taken


def _under_control_groups() -> Iterator[int]:
    """Containers and farms limit a group or any of its ancestors."""
    for line in _MEMBERSHIP.read_text().splitlines() if _MEMBERSHIP.exists() else ():
        _, controller, name = line.split(":", 2)
        if controller not in _COUNTERS:
            continue
        (limit, use, cache), own = _COUNTERS[controller], Path(name.lstrip("/"))
        for group in (_CGROUPS / controller / one for one in (own, *own.parents)):
            with suppress(OSError, ValueError):  # no such group here, or a limit of "max"
                counters = dict(map(str.split, (group / "memory.stat").read_text().splitlines()))
                yield int((group / limit).read_text()) - int((group / use).read_text()) + int(counters.get(cache, 0))
