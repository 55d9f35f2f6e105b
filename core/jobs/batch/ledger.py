"""What a batch has made. Each output has its own record in a hidden folder beside it, so no two writers meet."""

import filecmp
import hashlib
import json
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from ...errors import note
from ...support.files import discard_partials, make_folder, relative_to, write_json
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

    def foreign(self) -> list[Path]:
        """Its files that are there, though no batch has made them or begun to."""
        there = list(filter(Path.is_file, self._files))  # before the record, which another run writes before its files
        known = self.read().get("files", {})
        return [file for file in there if file.name not in known]

    def unproven(self) -> list[Path]:
        """Its files that someone has changed since, or that a killed run had no time to mark."""
        files = {self._path.with_name(name): marks for name, marks in self.read().get("files", {}).items()}
        return [file for file, marks in files.items() if file.is_file() and marks != _marks(file)]

    @contextmanager
    def making(self, key: str, job: Path) -> Iterator[None]:
        """The record has no key meanwhile, so what a killed run leaves is known as unfinished."""
        make_folder(self._file.parent)
        before, saved = self.read(), {file: file.rename(_spare_name(file)) for file in self.unproven()}
        earlier = before.get("files", {})
        for name in earlier.keys() - {file.name for file in self._files}:  # frames that the sequence no longer has
            self._path.with_name(name).unlink(missing_ok=True)
        self._write(job, files={file.name: earlier.get(file.name) for file in self._files})
        try:
            yield
            self._write(job, files=self._present(), key=key)
        finally:
            if "key" not in self.read():  # or a file that someone puts there later would pass for ours
                self._write(job, files=self._present())
            for file, spare in saved.items():
                _settle(file, spare)
        if before and "key" not in before:
            discard_partials(self._files)
            discard_partials([self._file])

    def _present(self) -> dict[str, dict[str, int]]:
        return {file.name: _marks(file) for file in self._files if file.is_file()}

    def give_up(self, job: Path) -> None:
        make_folder(self._file.parent)
        self._write(job, files=self.read().get("files", {}), failed=True)

    def _write(self, job: Path, **facts: Any) -> None:
        owner = relative_to(self._path.parent, str(job))
        write_json({"format": FORMAT_VERSION, "version": VERSION, "job": owner, **facts}, self._file)


def _spare_name(file: Path) -> Path:
    return file.with_name(f"{file.name}.edited-{uuid.uuid4().hex[:4]}")


def _settle(file: Path, spare: Path) -> None:
    """A saved file that equals the new one was ours after all."""
    if file.is_file() and filecmp.cmp(file, spare, shallow=False):
        spare.unlink()
    else:
        note(f"{file.name} was changed after it was made, and that version is now {spare.name}")
