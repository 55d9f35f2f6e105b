"""Making what a handler has mended a part of the undo step of the operator that called for it.

Blender pushes that step before handlers run. An undo restores only the data that differs between two steps, so a change
made after the push would outlive it, and data made or removed after it would leave pointers dangling.
"""

from typing import Any

import bpy

_stepping: list[Any] = []  # undo or redo, from its handler until the timer that follows
_met_unmended: list[bool] = []


def amend_last_step() -> None:
    """A grouped operator replaces the last step if it has that step's name, and else adds one."""
    operators = bpy.context.window_manager.operators

    class SPLATELIER_OT_amend_step(bpy.types.Operator):
        bl_idname, bl_options = "splatelier.amend_step", {"UNDO_GROUPED", "INTERNAL"}
        bl_label = bl_undo_group = operators[-1].bl_rna.name if operators else "Mend Splat"

        def execute(self, context: bpy.types.Context) -> set[str]:
            return {"FINISHED"}

    bpy.utils.register_class(SPLATELIER_OT_amend_step)
    try:
        bpy.ops.splatelier.amend_step("EXEC_DEFAULT", True)
    finally:
        bpy.utils.unregister_class(SPLATELIER_OT_amend_step)


def may_mend() -> bool:
    """Not on a step that an undo has led to: mending it again would add a step, and so trap the user. It is passed."""
    _met_unmended[:] = [True] * len(_stepping)
    return not _stepping


def after_step(step: Any) -> None:
    _stepping[:] = [] if bpy.app.background else [step]
    if _stepping and not bpy.app.timers.is_registered(_pass_unmended):
        bpy.app.timers.register(_pass_unmended)


def _pass_unmended() -> None:
    with bpy.context.temp_override(window=bpy.context.window_manager.windows[0]):
        bpy.context.view_layer.update()
        while _met_unmended and _met_unmended.pop() and (step := _stepping[0]).poll():
            step()
            bpy.context.view_layer.update()
    _stepping.clear()
