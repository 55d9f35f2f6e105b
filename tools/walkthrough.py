"""Work through the add-on in a real Blender window as a new user would, check each step, and take screenshots.

    xvfb-run -s '-screen 0 1500x1000x24' blender -p 0 0 1500 1000 --enable-event-simulate \
        --python tools/walkthrough.py -- SPLAT STYLES_FOLDER CAPTURE SCREENSHOTS_FOLDER

The add-on must be installed, with an engine. Modal operators and timers run only in a window, so no test covers them.
"""

import os
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import bpy
from mathutils import Euler
from PIL import ImageGrab

SPLAT, STYLES, CAPTURE, SCREENSHOTS = sys.argv[sys.argv.index("--") + 1 :]
Pauses = Iterator[float]


def window() -> bpy.types.Window:
    return bpy.context.window_manager.windows[0]


def viewport() -> bpy.types.Area:
    return next(area for area in window().screen.areas if area.type == "VIEW_3D")


def press(operator: Any, *arguments: Any, **options: Any) -> None:
    region = next(region for region in viewport().regions if region.type == "WINDOW")
    with bpy.context.temp_override(window=window(), area=viewport(), region=region):
        operator(*arguments, **options)


def busy() -> bool:
    return any(one.bl_idname.startswith("SPLATELIER") for one in window().modal_operators)


def finish() -> Pauses:
    yield 0.4
    while busy():
        yield 0.1


def screenshot(name: str) -> Pauses:
    for _ in range(3):
        viewport().tag_redraw()
        yield 2.0
    ImageGrab.grab().save(Path(SCREENSHOTS, f"{name}.png"))


@contextmanager
def panels_open(*names: str) -> Iterator[None]:
    """Blender has no call that opens a panel, so these are drawn at the end of the first one."""
    panels = [getattr(bpy.types, f"SPLATELIER_PT_{name}") for name in names]

    def draw(host: bpy.types.Panel, context: bpy.types.Context) -> None:
        for panel in panels:
            header, body = host.layout.panel(panel.__name__)
            header.label(text=panel.bl_label)
            stand_in = SimpleNamespace(layout=body)
            stand_in.form = partial(panel.form, stand_in)
            panel.draw(stand_in, context)

    bpy.types.SPLATELIER_PT_paint.append(draw)
    yield
    bpy.types.SPLATELIER_PT_paint.remove(draw)


def open_sidebar() -> Pauses:
    space = viewport().spaces.active
    bpy.data.batch_remove(list(bpy.data.objects))
    space.show_region_ui, space.overlay.show_floor, space.overlay.show_outline_selected = True, False, False
    yield 1.5
    next(region for region in viewport().regions if region.type == "UI").active_panel_category = "Splatelier"


def training_and_inspecting() -> Pauses:
    ops, settings = bpy.ops.splatelier, bpy.context.scene.splatelier.train
    settings.capture, settings.longest_side, settings.renderer = CAPTURE, 256, "weighted-sum"
    with panels_open("train", "train_settings"):
        yield from screenshot("train")
        press(ops.train, "INVOKE_DEFAULT", True)
        while "Training" not in bpy.data.objects:
            assert busy()
            yield 0.5
        yield from screenshot("training")
    window().event_simulate("ESC", "PRESS", x=300, y=300)
    yield from finish()
    obj = bpy.context.view_layer.objects.active
    assert obj.children and "Training" not in bpy.data.objects, "Esc must keep the splat, with its cameras"
    bpy.context.scene.camera, obj.splatelier.analysis.capture = obj.children[0], CAPTURE
    viewport().spaces.active.region_3d.view_perspective = "CAMERA"
    with panels_open("render"):
        yield from screenshot("trained")
    press(ops.inspect, "INVOKE_DEFAULT", True)
    yield from finish()
    for name in ("density", "variance"):
        press(ops.show_map, map=name)
        with panels_open("inspect"):
            yield from screenshot(name)


def steps() -> Pauses:
    for part in (painting, training_and_inspecting):
        yield from open_sidebar()
        yield from part()


def painting() -> Pauses:
    ops, scene, space = bpy.ops.splatelier, bpy.context.scene, viewport().spaces.active
    press(ops.import_splat, "EXEC_DEFAULT", True, filepath=SPLAT)
    obj, space.region_3d.view_rotation = bpy.context.view_layer.objects.active, Euler((1.4, 0, 0)).to_quaternion()
    press(bpy.ops.view3d.view_selected)
    space.region_3d.view_distance *= 0.7
    yield from screenshot("imported")

    press(ops.add_styles, "EXEC_DEFAULT", True, directory=STYLES)
    press(ops.use_true_colour)
    press(ops.stylize, "INVOKE_DEFAULT", True)
    yield 0.6
    assert busy()
    ImageGrab.grab().save(Path(SCREENSHOTS, "working.png"))
    window().event_simulate("ESC", "PRESS", x=300, y=300)
    yield from finish()
    assert not obj.splatelier.layers, "Esc must leave the scene as it was"

    press(ops.stylize, "INVOKE_DEFAULT", True)
    yield from finish()
    assert len(obj.splatelier.layers) == 1
    scene.splatelier.live = True
    for entry in scene.splatelier.library:
        scene.splatelier.style = entry.image
        yield 0.12
    yield from finish()
    assert obj.splatelier.layers[0].name == scene.splatelier.style.name, "Live must end on the last choice"
    scene.splatelier.live = False
    yield from screenshot("painted")

    press(ops.try_all, "INVOKE_DEFAULT")
    yield from finish()
    with panels_open("try_all"):
        yield from screenshot("try-all")

    press(ops.add_layer)
    press(ops.set_mask, kind="SPHERE")
    press(ops.stylize, "INVOKE_DEFAULT", True, style=scene.splatelier.library[0].image.name)
    yield from finish()
    yield from screenshot("layers")
    press(bpy.ops.ed.undo)
    assert not any(layer.made_with for layer in bpy.context.view_layer.objects.active.splatelier.layers[1:])
    press(bpy.ops.ed.redo)
    press(ops.remove_floaters, "INVOKE_DEFAULT", action="SHOW", percentile=99)
    yield from finish()
    for names in (("brush", "surface"), ("tidy", "render")):
        with panels_open(*names):
            yield from screenshot("-".join(names))

    press(ops.render_preview, "INVOKE_DEFAULT", view="VIEWPORT")
    yield from finish()
    assert max(bpy.data.images["Splat Preview"].pixels[:]) > 0.5
    yield from screenshot("preview")
    press(ops.stylize, "INVOKE_DEFAULT", brush_size=2)
    bpy.ops.wm.read_homefile()
    yield 2
    assert not busy() and not any(obj.splatelier.layers for obj in bpy.data.objects)


def advance() -> float | None:
    try:
        return next(walk)
    except StopIteration:
        print("The walkthrough passed.", flush=True)
        bpy.ops.wm.quit_blender()
    except Exception:
        traceback.print_exc()
        os._exit(1)
    return None


bpy.context.preferences.view.show_splash, bpy.context.preferences.view.smooth_view = False, 0
walk = steps()
bpy.app.timers.register(advance, first_interval=1, persistent=True)
