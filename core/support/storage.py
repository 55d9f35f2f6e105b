"""The user's folder, and what accumulates in it."""

import os
import shutil
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

_DAY = 86_400


class Store(NamedTuple):
    """A folder in the user's folder, with one file or folder for each entry."""

    name: str
    label: str
    days: float  # an entry that has gone unused for so long is removed
    most: float  # as are all but so many of the latest

    @property
    def folder(self) -> Path:
        return user_folder() / self.name

    def entries(self) -> list[Path]:
        """The most recently used first."""
        return sorted(self.folder.glob("*"), key=_last_use, reverse=True)

    def size(self) -> int:
        return sum(map(size_on_disk, self.entries()))

    def use(self, name: str) -> Path:
        """The path of an entry, which need not exist. It counts as used now, and expired ones are removed."""
        with suppress(OSError):
            os.utime(self.folder / name)
        for rank, entry in enumerate(self.entries()):
            age = (time.time() - _last_use(entry)) / _DAY
            if age > self.days or (rank >= self.most and age > 1):  # a younger one may be in use
                remove(entry)
        return self.folder / name

    def clear(self) -> None:
        for entry in self.entries():
            remove(entry)


CHECKPOINTS = Store("checkpoints", "Checkpoints", float("inf"), float("inf"))  # hours of work: never expire
POSES = Store("posed", "Poses of bare photos", 90, float("inf"))
REPORTS = Store("reports", "Inspection reports", 90, 100)
KERNELS = Store("kernels", "Compiled kernels", 90, 4)
STORES = {store.name: store for store in (CHECKPOINTS, POSES, REPORTS, KERNELS)}


def user_folder() -> Path:
    """It also holds the private engine. Short, because torch's paths nearly fill Windows' limit."""
    if chosen := os.environ.get("SPLATELIER_HOME"):
        return Path(chosen)
    if sys.platform == "win32":
        return Path(os.environ["LOCALAPPDATA"], "Splatelier")
    if sys.platform == "darwin":
        return Path.home() / "Library/Application Support/Splatelier"
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share", "splatelier")


def _last_use(path: Path) -> float:
    with suppress(OSError):  # another process may have just removed it
        return path.stat().st_mtime
    return time.time()


def size_on_disk(path: Path) -> int:
    with suppress(OSError):
        return sum(map(size_on_disk, path.iterdir())) if path.is_dir() else path.stat().st_size
    return 0


def describe_size(size: float) -> str:
    if 0 < size < 1e5:
        return f"{size / 1e3:.1f} kB"
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{size / 1e6:.1f} MB"


def remove(path: Path) -> None:
    with suppress(OSError):
        shutil.rmtree(path) if path.is_dir() else path.unlink()
