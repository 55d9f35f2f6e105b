"""Work through the add-on in a real Blender window as a new user would, check each step, and take screenshots.

    xvfb-run -s '-screen 0 1500x1000x24' blender -p 0 0 1500 1000 --enable-event-simulate \
        --python tools/walkthrough.py -- SPLAT STYLES_FOLDER CAPTURE SCREENSHOTS_FOLDER [PART...]

The add-on must be installed, with an engine. The parts are painting, live, refining and training; all run by default.
The tests stand in for the window manager, and this checks the same paths against the real one.
"""

import json
import sys
from collections.abc import Generator
from pathlib import Path

import bpy
import numpy as np
from bpy_extras.view3d_utils import location_3d_to_region_2d
from mathutils import Euler, Vector
from PIL import ImageGrab

sys.path.append(str(Path(__file__).parent))  # Blender does not
from driving import (
    Pauses,
    busy,
    click,
    drag,
    drive,
    finish,
    open_sidebar,
    panels_open,
    press,
    region,
    screenshot,
    send,
    undo,
    viewport,
    window,
)

SPLAT, STYLES, CAPTURE, SCREENSHOTS, *PARTS = sys.argv[sys.argv.index("--") + 1 :]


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
    parts = {"painting": painting, "live": live_and_undo, "refining": refining, "training": training_and_inspecting}
    for name in sorted(PARTS or parts, key=list(parts).index):  # painting needs a cold engine, to catch it at work
        yield from open_sidebar()
        yield from parts[name]()


def import_splat() -> bpy.types.Object:
    press(bpy.ops.splatelier.import_splat, "EXEC_DEFAULT", True, filepath=SPLAT)
    view = viewport().spaces.active.region_3d
    view.view_rotation = Euler((1.4, 0, 0)).to_quaternion()
    press(bpy.ops.view3d.view_selected)
    return bpy.context.view_layer.objects.active


def find_widget(name: str) -> Generator[float, None, tuple[int, int]]:
    """Blender tells only which property is under the mouse, so the mouse goes down the sidebar."""
    sidebar = region("UI")
    x = sidebar.x + int(0.78 * sidebar.width)  # through Live, which is at the end of its row
    for y in range(sidebar.y + sidebar.height - 150, sidebar.y, -12):
        yield from send("MOUSEMOVE", "NOTHING", x, y)
        with bpy.context.temp_override(window=window(), area=viewport(), region=sidebar):
            if (found := bpy.context.property) and found[1].rpartition(".")[2] == name:
                return x, y - 3
    raise AssertionError(f"The sidebar shows no {name}")


def select(name: str) -> Pauses:
    obj, view = bpy.data.objects[name], region("WINDOW")
    centre = obj.matrix_world @ Vector(np.median([point.co for point in obj.data.points], axis=0))
    x, y = location_3d_to_region_2d(view, viewport().spaces.active.region_3d, centre)
    yield from click(view.x + x, view.y + y)
    yield 0.2
    assert bpy.context.view_layer.objects.active.name == name, "the click missed"


def state_of(name: str) -> tuple[float, str, int]:
    """A splat's Detail, and its layer's recipe and paint. Undo frees objects, so they go by name."""
    state = bpy.data.objects[name].splatelier
    paint = state.carrier.data.attributes[f"paint:{state.layers[0].key}"].data
    paint.foreach_get("vector", colours := np.empty(3 * len(paint), np.float32))
    return state.settings.detail, state.layers[0].made_with, hash(colours.tobytes())


def live_and_undo() -> Pauses:
    ops, names = bpy.ops.splatelier, []
    press(ops.add_styles, "EXEC_DEFAULT", True, directory=STYLES)
    press(ops.use_true_colour)
    styles = [entry.image.name for entry in bpy.context.scene.splatelier.library[:2]]
    for index, style in enumerate(styles):
        names.append((obj := import_splat()).name)
        obj.location.x -= index * obj.dimensions.x
        press(ops.stylize, "INVOKE_DEFAULT", True, style=style)
        yield from finish()
    viewport().spaces.active.region_3d.view_distance *= 1.6
    yield from screenshot("live-before")
    other, name = names
    detail, live = (yield from find_widget("detail")), (yield from find_widget("live"))

    history = [state_of(name)]
    yield from click(*live)
    assert bpy.context.scene.splatelier.live
    for _ in range(20):
        yield 0.1
        assert not busy(), "Live must rest while nothing changes"
    for distances in ((-60,), (-30, -30), (40, 0)):  # let go at once, after a rest and a move, and after a rest
        yield from drag(*detail, *distances)
        yield from finish()
        history.append(state_of(name))
        assert all(new != old for new, old in zip(*history[-2:], strict=True)), "Live must paint a change"
    yield from screenshot("live-changed")
    for expected in history[-2::-1]:
        yield from undo()
        assert state_of(name) == expected, "one undo must take back one change, with its paint"
    yield from screenshot("live-undone")
    for expected in history[1:]:
        yield from undo(redo=True)
        assert state_of(name) == expected, "one redo must bring back one change, with its paint"

    untouched = state_of(other)
    press(ops.try_all, "INVOKE_DEFAULT")
    yield from drag(*detail, -40)
    for _ in range(3):  # no hand gets from the slider to the object faster
        yield 0.1
    yield from select(other)
    assert busy() and state_of(name)[2] == history[-1][2], "Live must wait for Try All"
    assert bpy.context.scene.splatelier.style.name == styles[0], "the picture must follow the active splat"
    yield from finish()
    assert state_of(other) == untouched and state_of(name)[2] != history[-1][2], "Live must paint what was changed"
    assert [bpy.data.objects[one].splatelier.layers[0].name for one in names] == styles
    yield from screenshot("live-switched")
    for style in styles:  # the paint, and then the click
        yield from undo()
        assert bpy.context.scene.splatelier.style.name == style, "the picture must follow an undo"
    bpy.context.scene.splatelier.live = False


def refining() -> Pauses:
    ops, name = bpy.ops.splatelier, import_splat().name
    viewport().spaces.active.region_3d.view_distance *= 0.7
    press(ops.add_styles, "EXEC_DEFAULT", True, directory=STYLES)
    press(ops.use_true_colour)
    press(ops.stylize, "INVOKE_DEFAULT", True)
    yield from finish()
    instant = state_of(name)
    press(ops.refine, "INVOKE_DEFAULT", True, seen_from="VIEWPORT")
    while state_of(name)[1] == instant[1]:
        assert busy()
        yield 0.2
    ImageGrab.grab().save(Path(SCREENSHOTS, "refining.png"))
    yield from send("ESC", "PRESS", 300, 300)
    yield from finish()
    stopped = state_of(name)
    assert json.loads(stopped[1])["refine"] and json.loads(stopped[1])["effort"] < 1, "Esc must stop it and keep it"
    press(ops.refine, "INVOKE_DEFAULT", True, seen_from="VIEWPORT")
    yield from finish()
    yield from screenshot("refined")
    for expected in (stopped, instant):
        yield from undo()
        assert state_of(name) == expected, "one undo must take back one Refine"


def painting() -> Pauses:
    ops, scene, obj = bpy.ops.splatelier, bpy.context.scene, import_splat()
    viewport().spaces.active.region_3d.view_distance *= 0.7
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


drive(steps(), SCREENSHOTS)
