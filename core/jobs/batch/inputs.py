"""From a job's patterns to its files, each with a name of its own."""

import glob
import os
from collections import defaultdict
from collections.abc import Callable
from functools import cache, partial
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from ...errors import SplatelierError
from .ledger import made_by


class Input(NamedTuple):
    path: Path  # in a job, perhaps a pattern
    name: str = ""
    up_axis: str = ""  # of a splat whose file is wrong about it


def find_inputs(
    patterns: list[Input], job: Path, fits: Callable[[Path], bool], name: Callable[[Path], str]
) -> list[Input]:
    """A pattern takes only files that `fit`, and none that this job made. A plain name counts even if missing."""
    found: dict[str, Input] = {}
    outputs_in = cache(partial(made_by, job))
    for pattern, _, up_axis in patterns:
        if os.path.lexists(job.parent / pattern) or not set("*?[") & set(str(pattern)):
            matches = [job.parent / pattern]
        else:
            listed = glob.glob(str(pattern), root_dir=job.parent, recursive=True)  # noqa: PTH207
            paths = sorted((job.parent / one for one in listed), key=lambda path: path.parts)  # alike on all systems
            matches = [path for path in paths if fits(path) and path.name not in outputs_in(path.parent)]
        if not matches:
            raise SplatelierError(f"{pattern.as_posix()} matches no file that can be read, counting from {job.parent}")
        for path in matches:
            place = os.path.realpath(path.parent if path.name == "meta.json" else path)
            if up_axis or place not in found:
                found[place] = Input(path, up_axis=up_axis)
    names = _names([one.path for one in found.values()], name)
    return [one._replace(name=names[one.path]) for one in found.values()]


def _names(paths: list[Path], name: Callable[[Path], str]) -> dict[Path, str]:
    """Files of one name also get what tells them apart: their folders' names, or else their suffixes."""
    namesakes, names = defaultdict(list), {}
    for path in paths:
        namesakes[name(path).casefold()].append(path)
    for group in namesakes.values():
        folders = [Path(os.path.normpath(path.parent)).parts for path in group]
        shared = len(list(takewhile(lambda level: len(set(level)) == 1, zip(*folders, strict=False))))
        for path, folder in zip(group, folders, strict=True):
            suffix = path.name.removeprefix(name(path)).split(".")[1:] if folders.count(folder) > 1 else []
            names[path] = "-".join([*(part.strip(":/\\") for part in folder[shared:]), name(path), *suffix])
    return names
