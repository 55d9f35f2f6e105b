"""Blender properties derived from a settings dataclass, and the way back."""

from collections.abc import Callable, Collection
from typing import Any, TypeVar

import bpy
from bpy import props

from ..core.settings import Settings

S = TypeVar("S", bound=Settings)
RELATIVE = "PATH_SUPPORTS_BLEND_RELATIVE"
_LABELS = {label.lower(): label for label in ("CPU", "CUDA", "MPS", "SfM", "AbsGS", "MCMC", "IDHFR")}


def path_property(description: str = "", subtype: str = "FILE_PATH") -> Any:
    """An operator's path, which may begin with // and is not remembered between calls."""
    return props.StringProperty(description=description, subtype=subtype, options={"SKIP_SAVE", "HIDDEN", RELATIVE})


def overwrite_property() -> Any:
    description = "Allow replacing a file that something in this scene was made from"
    return props.BoolProperty(name="Overwrite Source", description=description, options={"SKIP_SAVE"})


def properties_of(
    kind: type[Settings], update: Callable[..., None] | None = None, without: Collection[str] = (), **common: Any
) -> dict[str, Any]:
    """For a class's `__annotations__`."""
    made = {}
    for name, default, spec in kind.specs():
        shared = {"name": spec.label, "description": spec.help, "default": default, "options": set(), **common}
        if update:
            shared["update"] = update
        if spec.choices:
            items = [
                (value, _LABELS.get(value, value.replace("-", " ").title()), meaning)
                for value, meaning in spec.choices.items()
            ]
            made[name] = props.EnumProperty(items=items, **shared)
        elif isinstance(default, bool):
            made[name] = props.BoolProperty(**shared)
        elif spec.limits:
            number = props.IntProperty if isinstance(default, int) else props.FloatProperty
            made[name] = number(min=spec.limits[0], max=spec.limits[1], subtype=spec.subtype, **shared)
        else:
            shared["options"] = shared["options"] | {RELATIVE}
            made[name] = props.StringProperty(subtype=spec.subtype, **shared)
    return {name: one for name, one in made.items() if name not in without}


def settings_from(kind: type[S], group: Any, operator: bpy.types.Operator | None = None) -> S:
    """The values in `group`, but for those that were passed to `operator`. What it lacks has its default."""
    values = {}
    for name, _, spec in (one for one in kind.specs() if hasattr(group, one[0])):
        value = getattr(operator if operator and operator.properties.is_property_set(name) else group, name)
        if isinstance(value, float):
            value = float(f"{value:.7g}")  # Blender keeps float32: its 99.8 must be the command line's
        values[name] = bpy.path.abspath(value) if spec.subtype.endswith("_PATH") else value
    return kind(**values)
