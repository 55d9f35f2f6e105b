"""Reading a job file. docs/batches.md lays it out."""

import math
import tomllib
from dataclasses import dataclass, fields
from itertools import product
from pathlib import Path
from typing import Any

from ...axes import AXES
from ...errors import SplatelierError
from ...render.framing import Framing
from ...render.settings import RenderSettings
from ...settings import Settings, typed
from ...stylize.settings import StylizeSettings
from .inputs import Input
from .keys import BACKSLASHES, check_keys, listed, numbers, path_in, within
from .outputs import Output

FORMAT_VERSION = 1
MOST_ITEMS = 100_000
_TOP = ("version", "splats", "styles", "settings", "outputs", "sheet")
_VIEW = ("size", "fov", "eye", "target", "up")
_OF_PICTURES = (*(one.name for one in fields(Framing)), *RenderSettings.names())
_HOMES = {
    **dict.fromkeys(("path", *_OF_PICTURES), "under a picture's [[outputs]]"),
    **dict.fromkeys(StylizeSettings.names(), "under [settings]"),
    **dict.fromkeys(_TOP, "at the top of the file, above the first table"),
}


@dataclass(frozen=True)
class Job:
    """Its paths are as they were written, and count from the file's folder."""

    file: Path
    splats: list[Input]
    styles: list[Input]
    settings: list[StylizeSettings]
    outputs: list[Output]
    sheet: Output | None


def read_job(file: Path) -> Job:
    try:
        table = tomllib.loads(text := file.read_text("utf-8-sig"))
    except OSError as error:
        raise SplatelierError(f"Cannot read {file}: {error.strerror}") from error
    except UnicodeError as error:
        raise SplatelierError(f"Cannot read {file}: its encoding is not UTF-8, which TOML needs") from error
    except tomllib.TOMLDecodeError as error:
        hints = {"\\": f"; {BACKSLASHES}", "\u201c": "; its quotes must be straight ones", "\0": "; save it as UTF-8"}
        hint = "".join(hint for sign, hint in hints.items() if sign in text)
        raise SplatelierError(f"Cannot read {file} as TOML: {error}{hint}") from error
    with within(file):
        return _job(file.absolute(), table)


def _job(file: Path, table: dict[str, Any]) -> Job:
    if typed("version", table.get("version", 1), int) > FORMAT_VERSION:
        raise SplatelierError("it is for a newer Splatelier: update it")
    check_keys(table, _TOP, _HOMES)
    for key in ("splats", "styles", *([] if "sheet" in table else ["outputs"])):
        if key not in table:
            misplaced = key in str(table.get("settings", "")) or key in str(table.get("outputs", ""))
            raise SplatelierError(f"it has no {key}" + f" {_HOMES[key]}" * misplaced)
    splats = list(map(_splats, listed("splats", table["splats"])))
    styles = [Input(path_in("styles", one)) for one in listed("styles", table["styles"])]
    with within("[settings]"):
        tables = [typed("it", one, dict) for one in listed("it", table.get("settings", {}))]
        settings = list(dict.fromkeys(one for own in tables for one in _combinations(own, file.parent)))
    with within("[[outputs]]"):
        entries = listed("it", table["outputs"]) if "outputs" in table else []
        outputs = [_output(one, _OF_PICTURES, file.parent) for one in entries]
    with within("[sheet]"):
        sheet = _output(table["sheet"], _VIEW, file.parent, size=(320, 320)) if "sheet" in table else None
    return Job(file, splats, styles, settings, outputs, sheet)


def _splats(entry: Any) -> Input:
    table = entry if isinstance(entry, dict) else {"path": entry}
    with within("splats"):
        check_keys(table, ("path", "up_axis"), {})
        if (up := table.get("up_axis", "")) not in ("", *AXES):
            raise SplatelierError(f"up_axis must be one of {', '.join(AXES)}, not {up!r}")
        return Input(path_in("a path", table.get("path", "")), up_axis=up)


def _settings(kind: type[Settings], table: dict[str, Any], folder: Path) -> Any:
    values = {}
    for name, default, spec in kind.specs():
        if name in table:
            is_path = spec.subtype.endswith("_PATH") and table[name] != ""
            values[name] = (
                str(folder / path_in(name, table[name])) if is_path else typed(name, table[name], type(default))
            )
    return kind(**values)


def _combinations(table: dict[str, Any], folder: Path) -> list[StylizeSettings]:
    check_keys(table, StylizeSettings.names(), _HOMES)
    choices = [listed(key, value) for key, value in table.items()]
    if math.prod(map(len, choices)) > MOST_ITEMS:
        raise SplatelierError(f"its lists make more than {MOST_ITEMS:,} combinations")
    return [_settings(StylizeSettings, dict(zip(table, own, strict=True)), folder) for own in product(*choices)]


def _output(entry: Any, known: tuple[str, ...], folder: Path, **framing: Any) -> Output:
    table = {"path": entry} if isinstance(entry, str) else typed("it", entry, dict)
    check_keys(table, ("path", *known), _HOMES)
    if "path" not in table:
        raise SplatelierError("it has no path")
    for key, kind in (("fov", float), ("turntable", bool), ("fps", int)):
        if key in table:
            framing[key] = typed(key, table[key], kind)
    for key, kind, count in (("size", int, 2), ("eye", float, 3), ("target", float, 3), ("up", float, 3)):
        if key in table:
            framing[key] = numbers(key, table[key], kind, count)
    output = Output(path_in("path", table["path"]), Framing(**framing), _settings(RenderSettings, table, folder))
    if output.kind == "splat" and (extra := set(table) - {"path"}):
        raise SplatelierError(f"{output.path.name} is a splat file, and {min(extra)} is for pictures")
    if "frames" in table and output.kind != "turntable":
        raise SplatelierError(f"{output.path.name} has frames, which need turntable = true or a video's suffix")
    return output
