"""Do the guide's three recipes in a real Blender window, check each step, and save their pictures.

    xvfb-run -s '-screen 0 1500x1000x24' blender -p 0 0 1500 1000 --enable-event-simulate \
        --python tools/commissions.py -- DATA_FOLDER OUTPUT_FOLDER [garden] [room] [asset]

The add-on must be installed, with an engine. `garden` and `room` each make the shot and the prop.
"""

import math
import sys
from pathlib import Path
from typing import Any, NamedTuple

import bpy
import numpy as np
from bpy_extras.view3d_utils import location_3d_to_region_2d
from mathutils import Vector
from PIL import Image

sys.path.append(str(Path(__file__).parent))  # Blender does not
from driving import Pauses, drive, finish, open_sidebar, panels_open, press, region, screenshot, send, undo, viewport

DATA, OUTPUT, *PARTS = sys.argv[sys.argv.index("--") + 1 :]
Point = tuple[float, float, float]
FRAMES, SIZE = 6, (720, 480)
ops = bpy.ops.splatelier


class Location(NamedTuple):
    scan: str
    up: str
    eyes: tuple[Point, Point]
    target: Point
    spared: tuple[Point, Point, float]  # a box's centre, half size and turn in degrees
    brushed: tuple[Point, Point]
    sweep: tuple[Point, float]  # where the paint starts, and how far it goes
    prop: tuple[Point, float, float]  # its place, size and turn
    brush_width: float


LOCATIONS = {
    "garden": Location(
        "daffodil_sign", "-Y", ((-0.05, -0.44, 0.26), (-0.2, -0.37, 0.25)), (0, -0.02, 0.135),
        ((-0.021, -0.022, 0.235), (0.15, 0.03, 0.075), 145.5), ((0.015, -0.06, 0.135), (-0.075, 0.005, 0.135)),
        ((-0.3, 0, 0), 0.8), ((-0.19, 0.13, 0.115), 0.15, -20), 0.008,
    ),
    "room": Location(
        "showroom", "+Z", ((-5.0, -3.0, 0.7), (-5.9, -2.0, 0.6)), (-5.6, 1.0, 0.2),
        ((-4.42, 0.77, 0.12), (0.44, 0.44, 0.53), 33), ((-5.15, 0.42, -0.12), (-4.98, 0.25, -0.12)),
        ((-9, -1, 0), 9), ((-6.2, 0.2, -0.15), 0.6, 10), 0.09,
    ),
}  # fmt: skip


def run(operator: Any, **options: Any) -> Pauses:
    press(operator, "INVOKE_DEFAULT", True, **options)
    yield from finish()


def activate(obj: bpy.types.Object) -> None:
    for other in bpy.context.view_layer.objects:
        other.select_set(other == obj)
    bpy.context.view_layer.objects.active = obj


def key(owner: Any, path: str, first: Any, last: Any) -> None:
    for frame, value in ((1, first), (FRAMES, last)):
        setattr(owner, path, value)
        owner.keyframe_insert(path, frame=frame)


def film(*eyes: Point, target: Point) -> None:
    scene = bpy.context.scene
    press(bpy.ops.object.camera_add)
    scene.camera = camera = bpy.context.view_layer.objects.active
    camera.data.lens, camera.data.clip_start = 30, 0.02
    key(camera, "location", *eyes)
    key(camera, "rotation_euler", *((Vector(eye) - Vector(target)).to_track_quat("Z", "Y").to_euler() for eye in eyes))
    scene.frame_end, scene.render.resolution_x, scene.render.resolution_y = FRAMES, *SIZE
    scene.render.engine, scene.cycles.samples, scene.eevee.taa_samples = "CYCLES", 16, 2
    scene.world.node_tree.nodes["Background"].inputs["Color"].default_value = (0.55, 0.68, 0.85, 1)
    scene.frame_set(FRAMES)
    viewport().spaces.active.region_3d.view_perspective, viewport().spaces.active.region_3d.view_camera_zoom = (
        "CAMERA",
        10,
    )
    press(ops.use_true_colour)


def brush(*points: Point) -> Pauses:
    view, space = region("WINDOW"), viewport().spaces.active
    start, end = (location_3d_to_region_2d(view, space.region_3d, one) + Vector((view.x, view.y)) for one in points)
    yield from send("MOUSEMOVE", "NOTHING", *start)
    yield from send("LEFTMOUSE", "PRESS", *start)
    for share in np.linspace(0, 1, 5):
        yield from send("MOUSEMOVE", "NOTHING", *start.lerp(end, share))
    yield from send("LEFTMOUSE", "RELEASE", *end)
    yield 1


def side_by_side(name: str, *files: str) -> None:
    pictures = [np.asarray(Image.open(Path(OUTPUT, file)).convert("RGB")) for file in files]
    Image.fromarray(np.hstack(pictures)).save(Path(OUTPUT, name), quality=85)


def shot(name: str, place: Location) -> Pauses:
    press(ops.import_splat, "EXEC_DEFAULT", True, filepath=f"{DATA}/scenes/{place.scan}", up_axis=place.up)
    obj, scene = bpy.context.view_layer.objects.active, bpy.context.scene
    film(*place.eyes, target=place.target)
    press(ops.select_splat)
    style = f"{DATA}/styles/starry_night.jpg"
    yield from run(ops.stylize, style=style, seen_from="ANIMATION", brush_width=place.brush_width)
    press(ops.add_mask, kind="SPHERE", softness=place.sweep[1] / 15)
    press(ops.add_mask, kind="BOX", operation="SUBTRACT", softness=place.spared[1][1] / 8)
    sweep, box = (mask.shape for mask in obj.splatelier.layers[0].masks)
    sweep.location, (box.location, box.scale, turn) = place.sweep[0], place.spared
    box.rotation_euler.z = math.radians(turn)
    key(sweep, "scale", [place.sweep[1] / 20] * 3, [place.sweep[1]] * 3)
    activate(box)
    press(ops.add_mask, "EXEC_DEFAULT", True, kind="BRUSH", operation="SUBTRACT")
    scene.splatelier.brush.radius, stored = 55, f"mask:{obj.splatelier.layers[0].masks[2].key}"
    press(ops.brush_mask, "INVOKE_DEFAULT")
    yield from brush(*place.brushed)
    yield from screenshot(f"{name}-brush")
    yield from send("ESC", "PRESS", 300, 300)
    for is_redo in (False, True):
        yield from undo(redo=is_redo)
        assert (stored in bpy.data.objects[place.scan].data.attributes) == is_redo, "one undo must take back a stroke"
    activate(bpy.context.scene.camera)
    with panels_open("grade", "render"):
        yield from screenshot(f"{name}-camera")
    yield from run(ops.render_to_file, filepath=f"{OUTPUT}/{name}.png", motion="ANIMATION")
    side_by_side(f"{name}-shot.jpg", *(f"{name}_{frame:04}.png" for frame in (1, FRAMES // 2, FRAMES)))


def prop(name: str, place: Location) -> Pauses:
    location, size, turn = place.prop
    bpy.context.scene.camera.data.shift_x = -0.22
    press(bpy.ops.mesh.primitive_monkey_add, size=size, location=location, rotation=(0, 0, math.radians(turn)))
    press(bpy.ops.object.shade_smooth)
    mesh = bpy.context.view_layer.objects.active
    mesh.modifiers.new("Smooth", "SUBSURF").levels = 2
    mesh.data.materials.append(material := bpy.data.materials.new("Checks"))
    checks = material.node_tree.nodes.new("ShaderNodeTexChecker")
    checks.inputs["Color2"].default_value = (0.8, 0.45, 0.2, 1)
    material.node_tree.links.new(checks.outputs["Color"], material.node_tree.nodes["Principled BSDF"].inputs[0])
    yield from run(ops.render_to_file, filepath=f"{OUTPUT}/{name}-before.png", motion="STILL")
    yield from run(ops.stylize, brush_width=place.brush_width)
    assert mesh.data.materials[0] == material != mesh.active_material
    yield from screenshot(f"{name}-mesh")
    yield from run(ops.render_to_file, filepath=f"{OUTPUT}/{name}-after.png", motion="STILL")
    side_by_side(f"{name}-prop.jpg", f"{name}-before.png", f"{name}-after.png")


def asset() -> Pauses:
    press(ops.import_splat, "EXEC_DEFAULT", True, filepath=f"{DATA}/scenes/narcissus.sog", up_axis="-Y")
    film((1.9, 1.3, 1.6), (1.9, 1.3, 1.6), target=(0, 0, 1.3))
    press(ops.select_splat)
    press(bpy.ops.object.mode_set, mode="EDIT")
    press(bpy.ops.pointcloud.select_all, action="DESELECT")
    yield 1
    press(bpy.ops.view3d.select_box, xmin=0, xmax=550, ymin=450, ymax=900)
    for shading in ("WIREFRAME", "SOLID", "MATERIAL"):
        viewport().spaces.active.shading.type = shading
        yield from screenshot(f"selection-{shading.lower()}")
    press(bpy.ops.object.mode_set, mode="OBJECT")
    yield from run(ops.stylize, style=f"{DATA}/styles/composition_vii.jpg")
    yield from run(ops.refine)
    yield from run(ops.render_to_file, filepath=f"{OUTPUT}/whole.png", motion="STILL")
    yield from run(ops.simplify)
    assert len(bpy.context.view_layer.objects.active.data.points) == 150_000
    yield from run(ops.render_to_file, filepath=f"{OUTPUT}/simplified.png", motion="STILL")
    press(ops.export_splat, "EXEC_DEFAULT", True, filepath=f"{OUTPUT}/statue.sog")
    with panels_open("tidy"):
        yield from screenshot("simplified-window")
    side_by_side("asset.jpg", "whole.png", "simplified.png")


def steps() -> Pauses:
    for name in PARTS or [*LOCATIONS, "asset"]:
        yield from open_sidebar()
        for part in (shot(name, LOCATIONS[name]), prop(name, LOCATIONS[name])) if name in LOCATIONS else [asset()]:
            yield from part


drive(steps(), OUTPUT)
