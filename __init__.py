"""Splatelier paints 3D Gaussian splats in the style of any picture. This file imports without bpy."""

from importlib import import_module
from types import ModuleType

# Each has CLASSES, or register() and unregister(), or both.
_MODULES = (
    *("scene.properties", "scene.library", "scene.handlers", "scene.reactions"),
    *("operators.editing", "operators.engine", "operators.files", "operators.layers", "operators.render"),
    *("operators.styles", "operators.stylize", "operators.live"),
    *("operators.train", "operators.inspection", "operators.batch"),
    *("panels.menus", "panels.preferences", "panels.sidebar", "panels.layers", "panels.tools"),
    *("panels.inspection", "panels.train"),
)


def _modules() -> list[ModuleType]:
    return [import_module(f".{name}", __name__) for name in _MODULES]


def register() -> None:
    import bpy

    for module in _modules():
        for cls in getattr(module, "CLASSES", ()):
            bpy.utils.register_class(cls)
        if hasattr(module, "register"):
            module.register()


def unregister() -> None:
    import bpy

    import_module(".scene.engine_access", __name__).stop_engine()
    for module in reversed(_modules()):
        if hasattr(module, "unregister"):
            module.unregister()
        for cls in reversed(getattr(module, "CLASSES", ())):
            bpy.utils.unregister_class(cls)
