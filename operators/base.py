"""What all operators share: users' mistakes become reports, and long jobs run without freezing Blender."""

from collections.abc import Callable, Generator, Hashable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Protocol

import bpy
from bpy.props import BoolProperty, CollectionProperty

from ..core.errors import SplatelierError, message_of, notes_to
from ..scene.focus import focused_splat
from ..scene.objects import is_splat
from ..scene.settings import path_property


class Pending(Protocol):
    """Work in another process, such as an engine's Ticket."""

    fraction: float
    message: str
    result: Any

    def poll(self, timeout: float | None = 0) -> bool: ...

    def cancel(self) -> None: ...


@dataclass
class Breath:
    """No work at all: it lets Blender draw and hear Esc before the next step."""

    fraction: float
    message: str
    result: None = None

    def poll(self, timeout: float | None = 0) -> bool:
        return True

    def cancel(self) -> None:
        pass


Steps = Generator[Pending, Any, None]
SAVES_A_FILE = {"filepath": path_property(), "check_existing": BoolProperty(default=True, options={"HIDDEN"})}


def path_of(text: str) -> Path:
    return Path(bpy.path.abspath(text)).absolute()


class Operator(bpy.types.Operator):
    """Subclasses write `run`. A reported error also raises in the script that called the operator."""

    bl_options = {"UNDO"}

    def run(self, context: bpy.types.Context) -> None:
        raise NotImplementedError

    def execute(self, context: bpy.types.Context) -> set[str]:
        return self.guarded(lambda: self.run(context))

    def guarded(self, work: Callable[[], set[str] | None]) -> set[str]:
        try:
            with notes_to(lambda text: self.report({"WARNING"}, text)):
                return work() or {"FINISHED"}
        except (SplatelierError, MemoryError) as error:
            self.report({"ERROR"}, message_of(error))
            return {"CANCELLED"}


class OnSplat:
    """For operators that act on the active splat."""

    changes_it, wanted = True, "Select a splat first"
    modes: tuple[str, ...] = ("OBJECT",)

    @staticmethod
    def target(context: bpy.types.Context) -> Any:
        return obj if is_splat(obj := context.active_object) else None

    @classmethod
    def poll(cls: Any, context: bpy.types.Context) -> bool:
        if (obj := cls.target(context)) is None:
            cls.poll_message_set(cls.wanted)
        elif obj.mode not in cls.modes:
            cls.poll_message_set("Leave Edit Mode first" if obj.mode == "EDIT" else "Go to Object Mode first")
        elif cls.changes_it and (obj.library or obj.data.library):
            cls.poll_message_set("It is linked from another file: use Make Local > All first")
        else:
            return True
        return False


class OnFocusedSplat(OnSplat):
    """For those that stay within reach while a camera or a mask is active."""

    @staticmethod
    def target(context: bpy.types.Context) -> Any:
        return focused_splat(context)


class PicksFiles:
    """For operators that take `filepath`, or several files from the browser or a drop."""

    __annotations__ = {
        "filepath": path_property(),
        "directory": path_property(subtype="DIR_PATH"),
        "files": CollectionProperty(type=bpy.types.OperatorFileListElement, options={"SKIP_SAVE", "HIDDEN"}),
    }

    def paths(self: Any) -> list[Path]:
        if not (self.filepath or self.directory):
            raise SplatelierError("Choose a file first")
        picked = [path_of(self.directory) / file.name for file in self.files if file.name]
        return picked or [path_of(self.filepath or self.directory)]

    def invoke(self: Any, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        if self.filepath or self.directory:
            return set(self.execute(context))
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}


class Job(Operator):
    """Subclasses write `work`, which yields what it waits for and is sent each result.

    Called from a script it runs to the end. From the interface it runs modally, and Esc cancels it.
    The user works on between steps, so `work` must keep no Blender data across a yield.
    """

    waiting_for: ClassVar[Pending | None] = None
    label: ClassVar[str] = ""  # of the job that is waiting
    working_on: ClassVar[Hashable] = None  # its subject
    shown: ClassVar[tuple[float, str]] = (0, "")  # on the progress bar
    share: tuple[float, str] | None = None  # a job of many steps shows this in place of each step's progress

    def work(self) -> Steps:
        raise NotImplementedError

    def subject(self) -> Hashable:
        """What the job overwrites. A newer job with the same subject replaces it; with None, nothing does."""
        return None

    def is_stale(self) -> bool:
        """Whether the result is no longer wanted."""
        return self._pending is None or Job.waiting_for is not self._pending

    @staticmethod
    def blocks(subject: Hashable) -> bool:
        """Whether a job is running that one with this subject must wait for."""
        return Job.waiting_for is not None and (subject is None or subject != Job.working_on)

    @staticmethod
    def check_free(subject: Hashable = None) -> None:
        if Job.blocks(subject):
            raise SplatelierError(f"{Job.label} is still running: wait for it, or press Esc")

    def winds_down(self) -> bool:
        """Called on Esc. A job with work worth keeping returns True, and ends by itself."""
        return False

    def run(self, context: bpy.types.Context) -> None:
        self._begin()
        try:
            while self._pending:
                self._advance(timeout=None)
        finally:
            self._end()

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        def start() -> set[str]:
            self._begin()
            if not self._pending:
                return {"FINISHED"}
            self._timer = context.window_manager.event_timer_add(0.02, window=context.window)
            context.window_manager.modal_handler_add(self)
            return {"RUNNING_MODAL"}

        return self.guarded(start)

    def modal(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        def step() -> set[str]:
            if self.is_stale():
                return {"CANCELLED", "PASS_THROUGH"}
            if event.type == "ESC" and event.value == "PRESS":
                if self.winds_down():
                    return {"PASS_THROUGH"}
                self.report({"INFO"}, f"{self.bl_label} cancelled")
                return {"CANCELLED"}
            if event.type == "TIMER":
                self._advance(timeout=0)
            return {"PASS_THROUGH"} if self._pending else {"FINISHED"}

        outcome = {"CANCELLED"}
        try:
            outcome = self.guarded(step)
        finally:
            if outcome != {"PASS_THROUGH"}:
                self.cancel(context)
        return outcome

    def cancel(self, context: bpy.types.Context) -> None:
        """Blender calls this too, when another file is loaded or the window closes."""
        context.window_manager.event_timer_remove(self._timer)
        self._end()

    def _begin(self) -> None:
        Job.check_free(subject := self.subject())
        self._steps = self.work()
        self._pending = next(self._steps, None)  # first, so that a call that fails leaves the running job alone
        if Job.waiting_for:
            Job.waiting_for.cancel()
        Job.waiting_for, Job.label, Job.working_on = self._pending, self.bl_label, subject
        self._show()
        _redraw()

    def _advance(self, timeout: float | None) -> None:
        assert self._pending
        if self._pending.poll(timeout):
            try:
                Job.waiting_for = self._pending = self._steps.send(self._pending.result)
            except StopIteration:
                Job.waiting_for = self._pending = None
        self._show()

    def _show(self) -> None:
        if self._pending and Job.shown != (now := self.share or (self._pending.fraction, self._pending.message)):
            Job.shown = now
            _redraw()

    def _end(self) -> None:
        if Job.waiting_for is self._pending:
            Job.waiting_for = None
        if self._pending:
            self._pending.cancel()
        self._steps.close()
        _redraw()


class Stoppable:
    """For a job that can stop early and keep its work."""

    goes_on: ClassVar[bool] = False  # true only while the running job has something to keep

    def winds_down(self) -> bool:
        went_on, Stoppable.goes_on = Stoppable.goes_on, False
        return went_on


class StopsJob(Operator):
    bl_label, bl_options = "Stop and Keep", set()
    job: ClassVar[type[Job]]

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return Stoppable.goes_on and Job.label == cls.job.bl_label

    def run(self, context: bpy.types.Context) -> None:
        Stoppable.goes_on = False


def _redraw() -> None:
    """Only the panels: redrawing the viewport would take the CPU from the engine."""
    for window in bpy.context.window_manager.windows:
        for area in window.screen.areas:
            for region in area.regions:
                if region.type == "UI" or area.type == "PREFERENCES":
                    region.tag_redraw()
