"""What a batch has made. Each output has its own record in a hidden folder beside it, so no two writers meet."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from ...files import discard_partials, make_folder, write_json
from ...version import VERSION

FOLDER, FORMAT_VERSION = ".splatelier", 1


def digest(*facts: object) -> str:
    return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()[:24]


class Record:
    """Of the output at `path`, which is usually its only file."""

    def __init__(self, path: Path, files: list[Path] | None = None) -> None:
        self._files, self._file = files or [path], path.parent / FOLDER / f"{digest(path.name)}.json"

    def read(self) -> dict[str, Any]:
        with suppress(OSError, ValueError):
            return dict(json.loads(self._file.read_bytes()))
        return {}

    def key(self) -> str | None:
        """What the files were made from, if they are there as we left them."""
        return facts.get("key") if (facts := self.read()).get("bytes") == self._sizes() else None

    def is_of(self, job: Path) -> bool:
        """Whether that job made the files, or was making them."""
        return (facts := self.read()).get("job") == job.name and facts.get("bytes") in (None, self._sizes())

    @contextmanager
    def making(self, key: str, job: Path) -> Iterator[None]:
        """The record has no key meanwhile, so what a killed run leaves is known as unfinished."""
        facts = {"format": FORMAT_VERSION, "job": job.name, "version": VERSION}
        make_folder(self._file.parent)
        was_cut_short = self._file.exists() and "key" not in self.read()
        write_json(facts, self._file)
        yield
        write_json(facts | {"key": key, "bytes": self._sizes()}, self._file)
        if was_cut_short:
            discard_partials(self._files)
            discard_partials([self._file])

    def _sizes(self) -> list[int]:
        with suppress(OSError):
            return [file.stat().st_size for file in self._files]
        return []
