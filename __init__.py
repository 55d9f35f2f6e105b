"""Splatelier paints 3D Gaussian splats in the style of any picture.

It is a Python package and a Blender add-on. Each public name loads when it is first used, and none loads bpy or torch.
"""

from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Any

from .core.version import VERSION

if TYPE_CHECKING:  # the public names; `as` tells a type checker that they are exported
    from .core.analysis.inspection import Inspection as Inspection
    from .core.analysis.job import analyze as analyze
    from .core.analysis.settings import AnalysisSettings as AnalysisSettings
    from .core.camera import Camera as Camera
    from .core.errors import Note as Note, SplatelierError as SplatelierError
    from .core.formats import read_splats as read_splats, write_splats as write_splats
    from .core.jobs.batch.running import run_batch as run_batch
    from .core.jobs.batch.settings import BatchSettings as BatchSettings
    from .core.render.frame import Frame as Frame
    from .core.render.renderer import render as render
    from .core.render.settings import RenderSettings as RenderSettings
    from .core.simplify.job import simplify as simplify
    from .core.simplify.settings import SimplifySettings as SimplifySettings
    from .core.splats import Splats as Splats
    from .core.stylize.pipeline import Easel as Easel, stylize as stylize
    from .core.stylize.settings import StylizeSettings as StylizeSettings
    from .core.train.conversion import convert as convert
    from .core.train.run import train as train
    from .core.train.settings import (
        ConvertSettings as ConvertSettings,
        StudySettings as StudySettings,
        TrainSettings as TrainSettings,
    )
    from .core.train.study.job import study as study

__version__ = VERSION
# Each public name's module in core/.
_PUBLIC = {
    "Inspection": "analysis.inspection",
    "analyze": "analysis.job",
    "AnalysisSettings": "analysis.settings",
    "Camera": "camera",
    "Note": "errors",
    "SplatelierError": "errors",
    "read_splats": "formats",
    "write_splats": "formats",
    "run_batch": "jobs.batch.running",
    "BatchSettings": "jobs.batch.settings",
    "Frame": "render.frame",
    "render": "render.renderer",
    "RenderSettings": "render.settings",
    "simplify": "simplify.job",
    "SimplifySettings": "simplify.settings",
    "Splats": "splats",
    "Easel": "stylize.pipeline",
    "stylize": "stylize.pipeline",
    "StylizeSettings": "stylize.settings",
    "convert": "train.conversion",
    "train": "train.run",
    "ConvertSettings": "train.settings",
    "StudySettings": "train.settings",
    "TrainSettings": "train.settings",
    "study": "train.study.job",
}
if not TYPE_CHECKING:
    __all__ = ["__version__", *_PUBLIC]

    def __getattr__(name: str) -> Any:
        if name not in _PUBLIC:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f".core.{_PUBLIC[name]}", __name__), name)

    def __dir__() -> list[str]:
        return [*__all__, "register", "unregister"]


# The add-on's modules. Each has some of CLASSES, HANDLERS (by Blender's event), register() and unregister().
_MODULES = (
    *("scene.properties", "scene.library", "scene.handlers", "scene.reactions"),
    *("operators.editing", "operators.engine", "operators.files", "operators.layers", "operators.render"),
    *("operators.masks", "operators.mask_brush", "operators.simplify", "operators.meshes"),
    *("operators.styles", "operators.stylize", "operators.live", "operators.refine"),
    *("operators.train", "operators.inspection", "operators.batch"),
    *("panels.menus", "panels.preferences", "panels.sidebar", "panels.layers", "panels.masks"),
    *("panels.tools", "panels.inspection", "panels.train", "panels.overlay"),
)


def _modules() -> list[ModuleType]:
    return [import_module(f".{name}", __name__) for name in _MODULES]


def register() -> None:
    import bpy

    for module in _modules():
        for cls in getattr(module, "CLASSES", ()):
            bpy.utils.register_class(cls)
        for event, handler in getattr(module, "HANDLERS", {}).items():
            getattr(bpy.app.handlers, event).append(handler)
        if hasattr(module, "register"):
            module.register()


def unregister() -> None:
    import bpy

    import_module(".scene.engine_access", __name__).stop_engine()
    for module in reversed(_modules()):
        if hasattr(module, "unregister"):
            module.unregister()
        for event, handler in getattr(module, "HANDLERS", {}).items():
            getattr(bpy.app.handlers, event).remove(handler)
        for cls in reversed(getattr(module, "CLASSES", ())):
            bpy.utils.unregister_class(cls)
