"""Stylize follows how an object stands and where it is seen from, and leaves older paint as it is."""

import math

import bpy
import numpy as np
import pytest
from samples import assert_same, wall

from splatelier.core.formats import read_splats
from splatelier.scene.carriers import coat_views, get_carrier, get_paint
from splatelier.scene.editing import splats_for_export
from splatelier.scene.modifiers import MIX, find_modifier, set_input

ops = bpy.ops.splatelier


def stripes_in_the_world(obj):
    """The strongest wave of a wall across Y, in cycles for each unit along X and Z."""
    splats = splats_for_export(bpy.context, obj, "+Z")[::7]
    light, (x, _, z), steps = splats.colours[:, 1], splats.means.T, np.arange(-8, 8.01, 0.125)
    across, up = (np.exp(2j * np.pi * np.outer(steps, one)) for one in (x, z))
    power = np.abs((across * (light - light.mean())) @ up.T)
    return np.abs(steps[np.array(np.unravel_index(power.argmax(), power.shape))])


def test_strokes_are_level_and_of_one_width_however_the_object_stands(load, style_file):
    obj = load(wall(100))
    for degrees, scale in ((0, 1), (36, 1), (36, 1.6)):
        obj.rotation_euler.y, obj.scale = math.radians(degrees), [scale] * 3
        ops.stylize(style=str(style_file), brush_width=0.05)
        across, up = stripes_in_the_world(obj)
        assert across < 0.6 and up == pytest.approx(8 / (32 * 0.05), rel=0.15)


def test_the_chosen_views_guide_stylize(load, style_file):
    obj = load(wall(40))
    bpy.ops.object.camera_add(location=(0, -3, 0), rotation=(math.pi / 2, 0, 0))
    bpy.context.view_layer.objects.active = obj
    ops.stylize(style=str(style_file))
    usual = len(get_carrier(obj))
    obj.splatelier.refine.seen_from = "CAMERAS"
    ops.stylize(style=str(style_file))
    assert len(coat_views(obj)) == 1 and len(get_carrier(obj)) > 3 * usual
    ops.stylize(style=str(style_file), seen_from="AUTOMATIC")
    assert coat_views(obj) is None and len(get_carrier(obj)) == usual


def test_a_layer_that_a_network_painted_keeps_its_paint(stored, style_file, exported):
    bpy.ops.wm.read_homefile(filepath=str(stored / "two_layers.blend"))
    obj, expected = bpy.data.objects["ball"], read_splats(stored / "two_layers.ply")
    bpy.context.view_layer.objects.active = obj
    ops.stylize(style=str(style_file), new_layer=True)
    colours = get_paint(obj, new := obj.splatelier.layers[2]).colours
    assert np.mean(colours[:, 0] > colours[:, 2] + 0.3) > 0.95
    set_input(find_modifier(obj, MIX), new.strength_input, 0)
    assert_same(exported(obj), expected)
    count = len(get_carrier(obj))
    for budget in (3 * count, 2 * count):
        ops.stylize(style=str(style_file), budget=budget)
        set_input(find_modifier(obj, MIX), obj.splatelier.layers[2].strength_input, 0)
        assert len(get_carrier(obj)) > 1.5 * count
        found = exported(obj)[::5]
        nearest = np.linalg.norm(found.means[:, None] - expected.means, axis=2).argmin(axis=1)
        assert np.abs(found.colours - expected.colours[nearest]).mean() < 0.25 * expected.colours.std(axis=0).mean()
