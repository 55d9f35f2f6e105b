"""One undo step for a change and its Live restyle.

A widget pushes its step at once, with the new setting and the old paint; Python can neither stop nor remove it.
So `scene.splatelier.live_step` marks the steps, and undo and redo go on past those in between:

    n > 0    in between: change number n, not yet painted
    -n       a restyle that painted the changes from number n on
    0        any other step

Only marked steps that lie directly before their restyle are passed, so that no other edit is taken back with it.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import bpy


@dataclass
class _History:
    latest: int = 0  # the number of the last change
    unpainted: int = 0  # that of the first change since the last restyle, or 0
    left: int = 0  # the mark of the step that the user's undo started from
    passed: set[int] = field(default_factory=set)  # what undo has passed, redo passes too
    is_stepping: bool = False


_history = _History()


def mark_change(scene: bpy.types.Scene) -> None:
    """Before the widget pushes its step."""
    scene.splatelier.live_step = _history.latest = _history.latest + 1
    _history.unpainted = _history.unpainted or _history.latest


def reopen_change() -> None:
    """On a step whose change was undone before its restyle ended."""
    _history.unpainted = _mark()


def unmark() -> None:
    """After the widget has pushed its step, so that later steps do not inherit the mark."""
    for scene in bpy.data.scenes:
        if scene.splatelier.live_step > 0:
            scene.splatelier.live_step = 0


def forget_changes() -> None:
    """Their steps stay ordinary ones."""
    _history.unpainted = 0


def close_changes(scene: bpy.types.Scene) -> None:
    """Before the step is pushed that holds their paint."""
    scene.splatelier.live_step, _history.unpainted = -_history.unpainted, 0


def is_stepping() -> bool:
    return _history.is_stepping


def before_undo() -> None:
    _history.left = _mark()


def after_undo() -> None:
    _soon(_step_back)


def after_redo() -> None:
    _soon(_step_on)


def cancel_stepping() -> None:
    for step in (_step_back, _step_on):
        if bpy.app.timers.is_registered(step):
            bpy.app.timers.unregister(step)


def _mark() -> int:
    return int(bpy.context.scene.splatelier.live_step)


def _soon(step: Callable[[], None]) -> None:
    """Undo cannot be called from its own handler. A timer runs before the window is drawn again."""
    cancel_stepping()
    bpy.app.timers.register(step)


@contextmanager
def _stepping() -> Iterator[None]:
    _history.is_stepping = True
    try:
        with bpy.context.temp_override(window=bpy.context.window_manager.windows[0]):
            yield
    finally:
        _history.is_stepping = False
        unmark()


def _step_back() -> None:
    with _stepping():
        while 0 < -_history.left <= _mark() and bpy.ops.ed.undo.poll():
            _history.passed.add(_mark())
            bpy.ops.ed.undo()


def _step_on() -> None:
    with _stepping():
        while _mark() in _history.passed and bpy.ops.ed.redo.poll():
            bpy.ops.ed.redo()
