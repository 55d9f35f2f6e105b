"""Installing, repairing and removing the private engine."""

from contextlib import closing

import bpy
from bpy.props import EnumProperty

from ..core.errors import SplatelierError
from ..core.jobs.engine import installer
from ..core.jobs.engine.client import Engine
from ..core.jobs.engine.tasks import warming
from ..core.support.storage import STORES
from ..scene.engine_access import stop_engine
from .base import Job, Operator, Steps


def draw_install_buttons(layout: bpy.types.UILayout, verb: str = "Install") -> None:
    column = layout.column(align=True)
    column.operator_context = "INVOKE_DEFAULT"
    for kind in installer.kinds():
        column.operator(
            InstallEngine.bl_idname, text=f"{verb} for {installer.describe(kind)}", icon="IMPORT"
        ).kind = kind


class InstallEngine(Job):
    """Install the packages that paint and render, in a folder of their own. Blender's packages are not touched"""

    bl_idname, bl_label, bl_options = "splatelier.install_engine", "Install Engine", set()
    __annotations__ = {"kind": EnumProperty(name="For", items=[("cpu", "CPU", ""), ("cuda", "CUDA", "")])}

    def work(self) -> Steps:
        if not (installer.is_bundled(self.kind) or bpy.app.online_access):
            raise SplatelierError("The engine must be downloaded: turn on Allow Online Access in Preferences > System")
        with installer.installation_lock():
            yield from self._install()

    def _install(self) -> Steps:
        installer.discard_staged()
        try:
            for command in installer.commands(self.kind):
                yield command.start()
            with closing(Engine(installer.python(installer.staging_folder()))) as engine:
                self.share = (0.85, "Compiling kernels")
                yield from engine.submit(warming.warm_up)
            stop_engine()
            installer.activate(self.kind)
        finally:
            installer.discard_staged()
        self.report({"INFO"}, "The engine is ready")


class RemoveEngine(Operator):
    """Delete the private engine and its compiled kernels"""

    bl_idname, bl_label, bl_options = "splatelier.remove_engine", "Remove Engine", set()

    def run(self, context: bpy.types.Context) -> None:
        with installer.installation_lock():
            stop_engine()
            installer.remove()


class ClearStorage(Operator):
    """Delete these from Splatelier's folder"""

    bl_idname, bl_label, bl_options = "splatelier.clear_storage", "Delete", set()
    __annotations__ = {"kind": EnumProperty(name="Kind", items=[(name, one.label, "") for name, one in STORES.items()])}

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        title = f"Delete all {STORES[self.kind].label.lower()}?"
        return set(context.window_manager.invoke_confirm(self, event, title=title, confirm_text="Delete"))

    def run(self, context: bpy.types.Context) -> None:
        STORES[self.kind].clear()


class OfferEngine(bpy.types.Operator):
    """Painting needs the engine"""

    bl_idname, bl_label, bl_options = "splatelier.offer_engine", "Install Engine", {"INTERNAL"}

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        def draw(menu: bpy.types.Menu, _: bpy.types.Context) -> None:
            menu.layout.label(text="Painting needs it, and it is installed only once.")
            draw_install_buttons(menu.layout)

        context.window_manager.popup_menu(draw, title=self.bl_label, icon="INFO")
        return {"FINISHED"}


CLASSES = (InstallEngine, RemoveEngine, ClearStorage, OfferEngine)
