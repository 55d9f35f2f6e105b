"""Driving a real Blender window from a script, with its own events. A step yields the seconds to wait."""

import os
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import bpy
from PIL import ImageGrab

Pauses = Iterator[float]
_folder: list[str] = []


def window() -> bpy.types.Window:
    return bpy.context.window_manager.windows[0]


def viewport() -> bpy.types.Area:
    return next(area for area in window().screen.areas if area.type == "VIEW_3D")


def region(kind: str) -> bpy.types.Region:
    return next(one for one in viewport().regions if one.type == kind)


def press(operator: Any, *arguments: Any, **options: Any) -> None:
    with bpy.context.temp_override(window=window(), area=viewport(), region=region("WINDOW")):
        operator(*arguments, **options)


def busy() -> bool:
    return any(one.bl_idname.startswith("SPLATELIER") for one in window().modal_operators)


def finish() -> Pauses:
    """Counts passes of the event loop, not seconds: one frame may take longer than Live's pause."""
    idle = 0
    while idle < 5:
        yield 0.1
        idle = 0 if busy() else idle + 1


def screenshot(name: str) -> Pauses:
    for _ in range(3):
        viewport().tag_redraw()
        yield 2.0
    ImageGrab.grab().save(Path(_folder[0], f"{name}.png"))


@contextmanager
def panels_open(*names: str) -> Iterator[None]:
    """Blender has no call that opens a panel, so these are drawn at the end of the first one."""
    panels = [getattr(bpy.types, f"SPLATELIER_PT_{name}") for name in names]

    def draw(host: bpy.types.Panel, context: bpy.types.Context) -> None:
        for panel in panels:
            header, body = host.layout.panel(panel.__name__)
            header.label(text=panel.bl_label)
            stand_in = SimpleNamespace(layout=body)
            stand_in.form = partial(bpy.types.SPLATELIER_PT_brush.form, stand_in)
            panel.draw(stand_in, context)

    bpy.types.SPLATELIER_PT_paint.append(draw)
    yield
    bpy.types.SPLATELIER_PT_paint.remove(draw)


def open_sidebar() -> Pauses:
    space = viewport().spaces.active
    bpy.data.batch_remove(list(bpy.data.objects))
    space.show_region_ui, space.overlay.show_floor, space.overlay.show_outline_selected = True, False, False
    yield 1.5
    region("UI").active_panel_category = "Splatelier"


def send(kind: str, value: str, x: float, y: float, **modifiers: bool) -> Pauses:
    window().event_simulate(kind, value, x=int(x), y=int(y), **modifiers)
    yield 0.03


def click(x: float, y: float) -> Pauses:
    for kind, value in (("MOUSEMOVE", "NOTHING"), ("LEFTMOUSE", "PRESS"), ("LEFTMOUSE", "RELEASE")):
        yield from send(kind, value, x, y)


def drag(x: float, y: float, *distances: int) -> Pauses:
    """After each distance but the last, the mouse rests until Live has painted."""
    yield from send("MOUSEMOVE", "NOTHING", x, y)
    yield from send("LEFTMOUSE", "PRESS", x, y)
    for index, distance in enumerate(distances):
        if index:
            yield from finish()
        for _ in range(3 * bool(distance)):
            yield from send("MOUSEMOVE", "NOTHING", x := x + distance / 3, y)
    yield from send("LEFTMOUSE", "RELEASE", x, y)


def undo(redo: bool = False) -> Pauses:
    for value in ("PRESS", "RELEASE"):
        yield from send("Z", value, 300, 300, ctrl=True, shift=redo)
    yield from finish()


def drive(steps: Pauses, screenshots: str) -> None:
    def advance() -> float | None:
        try:
            return next(steps)
        except StopIteration:
            print("All steps passed.", flush=True)
            bpy.ops.wm.quit_blender()
        except Exception:
            traceback.print_exc()
            os._exit(1)
        return None

    _folder[:] = [screenshots]
    bpy.context.preferences.view.show_splash, bpy.context.preferences.view.smooth_view = False, 0
    bpy.app.timers.register(advance, first_interval=1, persistent=True)
