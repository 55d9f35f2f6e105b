"""Making what a handler has mended a part of the undo step of the operator that called for it.

Blender pushes that step before handlers run. An undo restores only the data that differs between two steps, so a change
made after the push would outlive it, and data made or removed after it would leave pointers dangling.
"""

from typing import Any

import bpy

_stepping: list[Any] = []  # undo or redo, from its handler until the timer that follows
_met_unmended: list[bool] = []


def after_mending() -> None:
    """In the dependency graph's handler. An operator evaluates the graph again, which is safer from a timer."""
    if not bpy.app.background:
        _register_once(_amend_last_step)
    elif bpy.ops.ed.undo.poll():  # a script that uses undo. There are no timers
        bpy.context.scene.update_tag()  # or the nested evaluation can find the view layer half built
        _amend_last_step()


def _amend_last_step() -> None:
    """A grouped operator replaces the last step if it has that step's name, and else adds one."""
    manager = bpy.context.window_manager
    # The step bears the operator's name in English, whatever the interface's language.
    last = manager.operators and manager.operator_properties_last(manager.operators[-1].bl_idname)
    name = last.bl_rna.name if last else "Mend Splat"

    class SPLATELIER_OT_amend_step(bpy.types.Operator):
        bl_idname, bl_options = "splatelier.amend_step", {"UNDO_GROUPED", "INTERNAL"}
        bl_label = bl_undo_group = name

        def execute(self, context: bpy.types.Context) -> set[str]:
            return {"FINISHED"}

    bpy.utils.register_class(SPLATELIER_OT_amend_step)
    try:
        with bpy.context.temp_override(window=manager.windows[0]):
            bpy.ops.splatelier.amend_step("EXEC_DEFAULT", True)
    finally:
        bpy.utils.unregister_class(SPLATELIER_OT_amend_step)


def before_step() -> None:
    """A key that was pressed during the mending is heard before the timer."""
    if bpy.app.timers.is_registered(_amend_last_step):
        bpy.app.timers.unregister(_amend_last_step)
        bpy.ops.ed.undo_push(message="Mend Splat")


def after_step(step: Any) -> None:
    """`step` is the operator that has just run: undo or redo."""
    if not bpy.app.background:
        _stepping[:] = [step]
        _register_once(_pass_unmended)


def may_mend() -> bool:
    """Not on a step that an undo has led to: mending it again would add a step, and so trap the user. It is passed."""
    _met_unmended[:] = [True] * len(_stepping)
    return not _stepping


def _pass_unmended() -> None:
    with bpy.context.temp_override(window=bpy.context.window_manager.windows[0]):
        bpy.context.view_layer.update()
        while _met_unmended and _met_unmended.pop() and _stepping[0].poll():
            _stepping[0]()
            bpy.context.view_layer.update()
    _stepping.clear()


def cancel_timers() -> None:
    _stepping.clear()
    for timer in filter(bpy.app.timers.is_registered, (_amend_last_step, _pass_unmended)):
        bpy.app.timers.unregister(timer)


def _register_once(timer: Any) -> None:
    if not bpy.app.timers.is_registered(timer):
        bpy.app.timers.register(timer)
