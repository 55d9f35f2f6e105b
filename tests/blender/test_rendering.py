import math
import os
import subprocess

import bpy
import numpy as np
import pytest
from bpy_extras.object_utils import world_to_camera_view
from mathutils import Vector
from PIL import Image
from samples import assert_same, ball, psnr

from splatelier.core.formats import read_splats, write_splats
from splatelier.core.splats import Splats
from splatelier.scene.display import LIT, NATIVE, PERCENTAGE, is_for_another_blender
from splatelier.scene.modifiers import DISPLAY, find_modifier, get_input, set_input


@pytest.fixture
def camera():
    scene = bpy.context.scene
    bpy.ops.object.camera_add(location=(0, -5, 0), rotation=(math.pi / 2, 0, 0))
    scene.camera, scene.render.resolution_x, scene.render.resolution_y = bpy.context.object, 96, 64
    return scene.camera


def preview():
    bpy.ops.splatelier.render_preview()
    image = bpy.data.images["Splat Preview"]
    return np.array(image.pixels).reshape(image.size[1], image.size[0], 4)[::-1]


def dot(colour, size=0.06):
    return Splats.plain([[0, 0, 0]], np.array([1, 0.98, 0.96]) * size, (1, 0, 0, 0), 0.98, colour)


@pytest.mark.parametrize(
    "lens",
    [
        {"lens": 24},
        {"lens": 60, "sensor_fit": "VERTICAL", "sensor_height": 40},
        {"shift_x": 0.12, "shift_y": -0.07},
        {"type": "ORTHO", "ortho_scale": 4, "shift_x": -0.1, "shift_y": 0.05},
    ],
)
@pytest.mark.parametrize("size", [(96, 64, 1), (64, 96, 1.3)])
def test_alignment_with_blenders_projection(camera, load, lens, size):
    render = bpy.context.scene.render
    render.resolution_x, render.resolution_y, render.pixel_aspect_x = size
    for name, value in lens.items():
        setattr(camera.data, name, value)
    camera.rotation_euler.y, camera.scale = 0.2, (2, 2, 2)
    load(dot((1, 1, 1))).location = place = Vector((0.4, 0.3, -0.35))
    alpha = preview()[..., 3]
    y, x = (np.indices(alpha.shape) * alpha).sum((1, 2)) / alpha.sum() + 0.5
    expected = world_to_camera_view(bpy.context.scene, camera, place)
    np.testing.assert_allclose((x, y), (expected.x * size[0], (1 - expected.y) * size[1]), atol=0.05)


def test_objects_blend_by_depth_in_true_colour_and_meshes_hide_them(camera, load):
    near, far = load(dot((0.8, 0.5, 0.2), 0.4)), load(dot((0, 0, 1), 0.4))
    far.location.y = 2
    np.testing.assert_allclose(preview()[32, 48], (0.8, 0.5, 0.2, 1), atol=0.03)
    assert bpy.context.scene.view_settings.view_transform == "AgX"
    near.location.y = 4
    np.testing.assert_allclose(preview()[32, 48], (0, 0, 1, 1), atol=0.03)
    bpy.ops.mesh.primitive_cube_add(size=1, location=(-0.5, 0, 0))
    assert preview()[32, 46:50, 3].round().tolist() == [0, 0, 1, 1]
    cube, unrendered = bpy.context.object, bpy.data.collections.new("Unrendered")
    bpy.context.scene.collection.children.link(unrendered)
    bpy.context.collection.objects.unlink(cube)
    unrendered.objects.link(cube)
    unrendered.hide_render = True
    assert preview()[32, 46, 3] > 0.9


def test_blender_opens_the_exr_as_passes(camera, load, tmp_path):
    load(Splats.plain([[0, 0, 0]], (1, 1, 0.01), (1, 0, 0, 0), 0.98, 0.5))
    bpy.ops.splatelier.render_preview(filepath=str(tmp_path / "a.exr"))
    image = bpy.data.images.load(str(tmp_path / "a.exr"))
    list(image.size)  # asking for its size loads it
    assert image.type == "MULTILAYER"


def test_turntable_and_animation(camera, load, tmp_path):
    obj, scene = load(dot((1, 1, 1), 0.2)), bpy.context.scene
    load(dot((1, 0, 0), 0.2)).location.x = 1
    bpy.ops.splatelier.render_to_file(filepath=str(tmp_path / "turn.png"), motion="TURNTABLE", frames=2)
    first, second = (np.array(Image.open(tmp_path / f"turn_000{n}.png")) for n in (1, 2))
    assert first[32, 48, 1] > 200  # white in the middle; after half a turn, red is
    assert second[32, 48, 1] < 50 < second[32, 48, 0]
    scene.frame_start, scene.frame_end, scene.frame_current = 3, 4, 9
    for frame, height in ((3, 0), (4, 50)):
        obj.location.z = height
        obj.keyframe_insert("location", frame=frame)
    bpy.ops.splatelier.render_to_file(filepath=str(tmp_path / "##.png"), motion="ANIMATION")
    assert [np.array(Image.open(tmp_path / f"0{n}.png"))[32, 48, 3] > 200 for n in (3, 4)] == [True, False]
    assert scene.frame_current == 9
    bpy.ops.splatelier.render_to_file(filepath=str(tmp_path / "a.mp4"), motion="ANIMATION")
    assert bpy.data.movieclips.load(str(tmp_path / "a.mp4")).frame_duration == 2


def f12(engine, folder):
    scene = bpy.context.scene
    scene.render.engine = "BLENDER_EEVEE_NEXT" if engine == "BLENDER_EEVEE" and bpy.app.version < (5, 0) else engine
    scene.cycles.samples, scene.cycles.use_denoising, scene.eevee.taa_render_samples = 32, False, 8
    scene.render.film_transparent, scene.render.filepath = True, str(folder / "f12.png")
    bpy.ops.splatelier.use_true_colour()
    bpy.ops.render.render(write_still=True)
    return np.array(Image.open(folder / "f12.png")) / 255


@pytest.mark.parametrize("engine", ["CYCLES", "BLENDER_EEVEE"])
def test_f12_shows_the_splat_straight_after_import(camera, load, tmp_path, engine):
    load(ball(degree=2))
    assert agreement(f12(engine, tmp_path), preview()) > 27


def room():
    """A closed box of flat splats, 8 x 8 x 3, whose colours change along each axis."""
    random, half = np.random.default_rng(0), np.array([4, 4, 1.5])
    means, scales = random.uniform(-half, half, (2400, 3)), random.uniform(0.2, 0.3, (2400, 3))
    wall = np.arange(2400), random.choice(3, 2400, p=(0.22, 0.22, 0.56))
    means[wall], scales[wall] = np.sign(means[wall]) * half[wall[1]] + random.normal(0, 0.01, 2400), 0.01
    return Splats.plain(means, scales, (1, 0, 0, 0), 0.9, 0.5 + 0.35 * np.sin(means * (0.9, 0.7, 1.1)))


@pytest.fixture
def inside(camera, load):
    """The room, around the camera."""
    camera.location, camera.rotation_euler, camera.data.lens = (1, -1, -0.6), (1.45, 0, 0.6), 22
    obj = load(room())
    obj.rotation_euler = (0, 0, 0)
    return obj


def agreement(first, second):
    return psnr(first[..., :3] * first[..., 3:], second[..., :3] * second[..., 3:])


with_quads = pytest.mark.skipif(NATIVE, reason="Blender projects native splats itself")


@with_quads
@pytest.mark.parametrize(
    ("engine", "lens", "scale"),
    [
        ("CYCLES", {}, (1, 1, 1)),
        ("BLENDER_EEVEE", {}, (1, 1, 1)),
        ("CYCLES", {"lens": 14}, (1, 1, 1)),
        ("CYCLES", {"shift_x": 0.9, "shift_y": -0.3}, (1, 1, 1)),
        ("CYCLES", {"type": "ORTHO", "ortho_scale": 5, "shift_x": 0.5}, (1, 1, 1)),
        ("CYCLES", {}, (-3, 0.7, 1.5)),
    ],
)
def test_f12_from_inside_a_room(camera, inside, tmp_path, engine, lens, scale):
    for name, value in lens.items():
        setattr(camera.data, name, value)
    inside.scale, inside.rotation_euler, camera.scale = scale, (0.1, 0, 0.3), (3, 3, 3)
    assert agreement(f12(engine, tmp_path), preview()) > 29


@with_quads
def test_a_panorama_shows_the_room_all_around(camera, inside, tmp_path):
    camera.data.type, camera.data.panorama_type, camera.rotation_euler = "PANO", "EQUIRECTANGULAR", (math.pi / 2, 0, 0)
    picture = f12("CYCLES", tmp_path)
    longitude, latitude = np.meshgrid((np.arange(96) - 47.5) * math.pi / 48, (31.5 - np.arange(64)) * math.pi / 64)
    rays = np.dstack([np.sin(longitude), np.cos(longitude), np.tan(latitude)])
    eye = np.array(camera.location)
    hits = eye + rays * ((np.sign(rays) * (4, 4, 1.5) - eye) / rays).min(axis=2, keepdims=True)
    assert psnr(picture[..., :3] * picture[..., 3:], 0.5 + 0.35 * np.sin(hits * (0.9, 0.7, 1.1))) > 21


@with_quads
def test_a_mirror_shows_what_is_behind_the_camera(camera, load, tmp_path):
    load(Splats.plain([[0, 0, 0]], (2, 2, 0.01), (1, 0, 0, 0), 0.98, (0, 1, 0))).location.y = -6
    bpy.ops.mesh.primitive_plane_add(size=1, rotation=(math.pi / 2, 0, 0))
    bpy.context.object.data.materials.append(material := bpy.data.materials.new("Mirror"))
    material.use_nodes = True
    inputs = material.node_tree.nodes["Principled BSDF"].inputs
    inputs["Metallic"].default_value, inputs["Roughness"].default_value = 1, 0
    picture = f12("CYCLES", tmp_path)
    assert picture[32, 48, 1] > 0.8 and picture[:, :30, 3].max() == 0


@with_quads
@pytest.mark.parametrize("percentage", [100, 50])
def test_f12_widens_thin_splats_as_our_renderer_does(camera, load, tmp_path, percentage):
    load(Splats.plain([[0, 0, 0]], (0.4, 0.001, 0.001), (0.95, 0, 0, 0.31), 0.9, 1))
    bpy.context.scene.render.resolution_percentage = percentage
    assert f12("CYCLES", tmp_path)[..., 3].sum() == pytest.approx(preview()[..., 3].sum(), rel=0.1)


@with_quads
def test_with_no_camera_a_render_export_has_whole_quads(load, tmp_path):
    load(Splats.plain([[0, 0, 0]], (1, 0.5, 0.01), (1, 0, 0, 0), 0.9, 1))
    bpy.ops.wm.obj_export(filepath=str(tmp_path / "a.obj"), export_eval_mode="DAG_EVAL_RENDER")
    corners = [line.split()[1:] for line in (tmp_path / "a.obj").read_text().splitlines() if line.startswith("v ")]
    np.testing.assert_allclose(sorted(np.ptp(np.array(corners, float), axis=0)), (0, 2.8, 5.6), atol=0.01)


def test_an_outdated_display_is_rebuilt_on_load_with_the_users_inputs(camera, load, tmp_path):
    display = find_modifier(load(ball()), DISPLAY)
    set_input(display, PERCENTAGE, 40)
    del display.node_group["splatelier_revision"]  # as 0.2.0 saved it
    display.node_group.links.clear()
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "old.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "old.blend"))
    obj = bpy.data.objects["splat"]
    assert get_input(find_modifier(obj, DISPLAY), PERCENTAGE) == 40 and not is_for_another_blender(obj)
    assert agreement(f12("CYCLES", tmp_path), preview()) > 27


def test_lamps_light_it_only_when_asked(camera, load, tmp_path):
    set_input(find_modifier(load(ball()), DISPLAY), LIT, True)
    dark = f12("CYCLES", tmp_path)[24:40, 40:56, :3].mean()
    bpy.ops.object.light_add(type="SUN", rotation=(math.pi / 2, 0, 0))
    bpy.context.object.data.energy = 4
    assert dark < 0.02 < 0.15 < f12("CYCLES", tmp_path)[24:40, 40:56, :3].mean()


@pytest.mark.skipif(not NATIVE, reason="native splats are new in 5.3")
def test_it_is_native_on_5_3(load):
    obj = load(ball())
    assert obj.evaluated_get(bpy.context.evaluated_depsgraph_get()).data.type == "GAUSSIAN_SPLAT"


@pytest.mark.skipif(not NATIVE or "OLDEST_BPY_PYTHON" not in os.environ, reason="needs 5.3 and 4.5")
def test_a_file_from_4_5_becomes_native(tmp_path, style_file, exported):
    write_splats(ball(degree=1), tmp_path / "in.ply")
    lines = [
        "import bpy, os, splatelier; splatelier.register(); ops = bpy.ops.splatelier",
        f"ops.import_splat(filepath='in.ply'); ops.stylize(style={str(style_file)!r}); ops.set_mask(kind='BOX')",
        "bpy.context.object.splatelier.layers[0].masks[0].shape.location.x = 1; ops.export_splat(filepath='old.ply')",
        "bpy.ops.wm.save_as_mainfile(filepath=os.path.abspath('old.blend')); os._exit(0)",
    ]
    subprocess.run([os.environ["OLDEST_BPY_PYTHON"], "-c", "\n".join(lines)], cwd=tmp_path, check=True)
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "old.blend"))
    obj = bpy.data.objects["in"]
    assert obj.evaluated_get(bpy.context.evaluated_depsgraph_get()).data.type == "GAUSSIAN_SPLAT"
    assert_same(exported(obj), read_splats(tmp_path / "old.ply"))
    bpy.ops.splatelier.duplicate_layer()
    bpy.ops.splatelier.stylize(style="stripes", budget=0)
    assert len(exported()) == 3000


@pytest.mark.parametrize("how", ["eye", "screen", "collection"])
def test_what_only_the_viewport_hides_is_rendered(camera, painted, how):
    bpy.context.scene.collection.children.link(collection := bpy.data.collections.new("Scans"))
    bpy.context.collection.objects.unlink(painted)
    collection.objects.link(painted)
    before = preview()
    painted.hide_set(how == "eye")
    painted.hide_viewport, collection.hide_viewport = how == "screen", how == "collection"
    np.testing.assert_array_equal(preview(), before)
    assert before[32, 48, 0] > 0.8 and not painted.visible_get()


def test_import_under_workbench(load):
    bpy.context.scene.render.engine = "BLENDER_WORKBENCH"
    assert load(ball()).type == "POINTCLOUD"
