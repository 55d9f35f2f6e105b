"""A job's items, and where each one's outputs go."""

import os
import re
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

from ...errors import SplatelierError
from ...formats import is_splat_name, splat_name
from ...stylize.settings import StylizeSettings
from ...stylize.style_picture import is_picture_name
from .inputs import Input, find_inputs
from .job_file import MOST_ITEMS, Job
from .keys import nearest
from .ledger import FOLDER, digest
from .outputs import Output

_MOST_FILES = 5_000_000
_PLACEHOLDER = re.compile(r"([-_ ]?)\{([^{}]*)\}")


@dataclass(frozen=True)
class Item:
    """One splat in one style with one set of settings."""

    splat: Input
    style: Input
    settings: StylizeSettings
    variant: str  # the settings that differ between the job's items
    outputs: tuple[Output, ...] = ()
    cell: Output | None = None  # its picture for the contact sheet

    @property
    def caption(self) -> str:
        return ", ".join(filter(None, (self.splat.name, self.style.name, self.variant)))


def plan(job: Job) -> list[Item]:
    """Items of one splat follow each other, and within it those that share a prepared surface."""
    splats = find_inputs(job.splats, job.file, is_splat_name, splat_name)
    styles = find_inputs(job.styles, job.file, is_picture_name, lambda path: path.stem)
    if (count := len(splats) * len(styles) * len(job.settings)) > MOST_ITEMS:
        raise SplatelierError(f"it has {count:,} items, and the limit is {MOST_ITEMS:,}")
    if (files := count * sum(len(one.files) for one in job.outputs)) > _MOST_FILES:
        raise SplatelierError(f"it makes {files:,} files, and the limit is {_MOST_FILES:,}")
    varied = [name for name in StylizeSettings.names() if len({getattr(one, name) for one in job.settings}) > 1]
    keys = {one: (one.views or one.refine, one.for_canvas()) for one in job.settings}  # views lay another coat
    canvases = {key: index for index, key in enumerate(dict.fromkeys(keys.values()))}
    items = []
    for splat, settings, style in product(splats, sorted(job.settings, key=lambda one: canvases[keys[one]]), styles):
        item = Item(splat, style, settings, " ".join(f"{name}={_word(getattr(settings, name))}" for name in varied))
        outputs = tuple(replace(one, path=job.file.parent / _filled(one, item)) for one in job.outputs)
        items.append(replace(item, outputs=outputs, cell=job.sheet and _cell(job.sheet, job.file.parent, item)))
    return items


def _word(value: object) -> str:
    text = f"{value:.10g}" if isinstance(value, float) else str(value)
    return text.lower() if isinstance(value, bool) else Path(text).name


def _filled(output: Output, item: Item) -> Path:
    words = {name: _word(getattr(item.settings, name)) for name in StylizeSettings.names()}
    words |= {"splat": item.splat.name, "style": item.style.name, "settings": item.variant.replace(" ", "_")}

    def word(match: re.Match[str]) -> str:
        """An empty word takes its separator with it."""
        if match[2] not in words:
            raise SplatelierError(f"{output.path} has {{{match[2]}}}: did you mean {{{nearest(match[2], words)}}}?")
        text = words[match[2]].replace("#", "_") if output.kind == "turntable" else words[match[2]]
        return text and match[1] + text

    return Path(*(_PLACEHOLDER.sub(word, part) for part in output.path.parts))


def _cell(sheet: Output, folder: Path, item: Item) -> Output:
    return replace(sheet, path=(folder / sheet.path).parent / FOLDER / f"{digest(sheet.path.name, item.caption)}.png")


def fixed_folder(job: Job) -> Path:
    """The first output's folder, as far as it has no placeholder."""
    first = job.sheet or job.outputs[0]
    return job.file.parent / next(folder for folder in first.path.parents if "{" not in str(folder))


def check_collisions(job: Job, items: list[Item], report: Path) -> None:
    """Case does not count: it would not on Windows and macOS, which may share the storage."""

    def place(path: Path) -> str:
        return os.path.realpath(path).casefold()

    inputs = {job.file, *(one.path for item in items for one in (item.splat, item.style))}
    taken = dict.fromkeys(map(place, inputs), "an input")
    wanted = [(report, "the report"), *([(job.file.parent / job.sheet.path, "the sheet")] if job.sheet else [])]
    for item in items:
        owner = f"an output of {item.caption}"
        wanted += [(file, owner) for one in filter(None, (*item.outputs, item.cell)) for file in one.files]
    for file, owner in wanted:
        if (spot := place(file)) in taken:
            hint = ". Put {splat}, {style} and {settings} in its path" * taken[spot].startswith("an output")
            raise SplatelierError(f"{file} would be {owner}, and it is also {taken[spot]}{hint}")
        taken[spot] = owner


def shard_of(items: list[Item], shard: str) -> list[Item]:
    match = re.fullmatch(r"(\d{1,9})/(\d{1,9})", shard)
    if not match or not 1 <= (number := int(match[1])) <= (count := int(match[2])):
        raise SplatelierError(f"A shard is I/N, with I from 1 to N, such as 2/8; not {shard!r}")
    return stretch_of(items, number - 1, count)


def stretch_of(items: list[Item], index: int, count: int) -> list[Item]:
    """One of `count` parts. Neighbours stay together, so that few splats are prepared twice."""
    return items[len(items) * index // count : len(items) * (index + 1) // count]
