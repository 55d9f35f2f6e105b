"""What a batch has made. Each output has its own record in a hidden folder beside it, so no two writers meet."""

import hashlib
import json
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from ...errors import note
from ...files import discard_partials, make_folder, relative_to, write_json
from ...version import VERSION

FOLDER, FORMAT_VERSION = ".splatelier", 1


def digest(*facts: object) -> str:
    return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()[:24]


def _read(file: Path) -> dict[str, Any]:
    with suppress(OSError, ValueError):
        return dict(json.loads(file.read_bytes()))
    return {}


def _size(file: Path) -> int | None:
    return file.stat().st_size if file.is_file() else None


def _marks(file: Path) -> dict[str, int]:
    return {"bytes": file.stat().st_size, "crc": zlib.crc32(file.read_bytes())}


def made_by(job: Path, folder: Path) -> set[str]:
    """The names of the files in a folder that a job made, or was making."""
    own = relative_to(folder, str(job))
    records = (facts for facts in map(_read, folder.glob(f"{FOLDER}/*.json")) if facts.get("job") == own)
    return {name for facts in records for name in facts["files"]}


class Record:
    """Of the output at `path`, which is usually its only file."""

    def __init__(self, path: Path, files: list[Path] | None = None) -> None:
        self._path, self._files = path, files or [path]
        self._file = path.parent / FOLDER / f"{digest(path.name)}.json"

    def read(self) -> dict[str, Any]:
        return _read(self._file)

    def key(self) -> str | None:
        """What the files were made from, if they are there as we left them. A .blend is there to be worked on."""
        facts, is_blend = self.read(), self._path.suffix.lower() == ".blend"
        for file in self._files:
            size, marks = _size(file), facts.get("files", {}).get(file.name)
            if not (size and marks and (is_blend or size == marks["bytes"])):
                return None
        return facts.get("key")

    @contextmanager
    def making(self, key: str, job: Path) -> Iterator[None]:
        """The record has no key meanwhile, so what a killed run leaves is known as unfinished."""
        make_folder(self._file.parent)
        before = self.read()
        self._clear_away(before.get("files", {}))
        self._write(job, files=dict.fromkeys(file.name for file in self._files))
        yield
        self._write(job, files={file.name: _marks(file) for file in self._files}, key=key)
        if before and "key" not in before:
            discard_partials(self._files)
            discard_partials([self._file])

    def give_up(self, job: Path) -> None:
        make_folder(self._file.parent)
        self._write(job, files={}, failed=True)

    def _write(self, job: Path, **facts: Any) -> None:
        owner = relative_to(self._path.parent, str(job))
        write_json({"format": FORMAT_VERSION, "version": VERSION, "job": owner, **facts}, self._file)

    def _clear_away(self, earlier: dict[str, Any]) -> None:
        """Save the files that someone has changed, and remove frames that the sequence no longer has."""
        wanted = set(self._files)
        for name, marks in earlier.items():
            if not (marks and (file := self._path.with_name(name)).is_file()):
                continue
            if marks != _marks(file):
                saved = file.rename(file.with_name(f"{name}.edited-{uuid.uuid4().hex[:4]}"))
                note(f"{name} was changed after it was made, and that version is now {saved.name}")
            elif file not in wanted:
                file.unlink()
