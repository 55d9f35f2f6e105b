"""The Inspect panel's operators."""

import bpy
import numpy as np
import pytest
from samples import assert_same, ball

from splatelier.core.analysis.settings import RAMP
from splatelier.core.harmonics import to_colour
from splatelier.scene import attributes
from splatelier.scene.display import NATIVE

ops = bpy.ops.splatelier


@pytest.fixture
def inspected(load, tmp_path):
    """Its first 100 splats are large."""
    (splats := ball(degree=1)).scales[:100] *= 2
    obj = load(splats)
    ops.inspect(directory=str(tmp_path / "report"))
    return obj, splats


def drawn_colours(obj):
    geometry = obj.evaluated_get(bpy.context.evaluated_depsgraph_get()).evaluated_geometry()
    data = geometry.pointcloud or geometry.mesh
    return np.concatenate(
        [attributes.get(data, one.name)[:, :3] for one in data.attributes if one.data_type == "FLOAT_COLOR"]
    )


def test_a_map_shows_in_the_viewport_alone(inspected, exported, tmp_path):
    obj, splats = inspected
    assert (tmp_path / "report/report.html").exists()
    ops.show_map(map="none")
    own = drawn_colours(obj)
    ops.show_map(map="size")
    mapped = to_colour(drawn_colours(obj)) if NATIVE else drawn_colours(obj)
    assert not np.allclose(drawn_colours(obj), own) and np.abs(mapped - RAMP[0]).max(axis=1).min() < 0.25
    assert_same(found := exported(), splats)
    assert not found.extras
    with pytest.raises(RuntimeError, match="with its capture"):
        ops.show_map(map="variance")


def test_a_map_is_a_mask_or_a_selection(inspected, exported, style_file):
    obj, splats = inspected
    ops.use_map(map="size", use="MASK", weakest=2)
    ops.stylize(style=str(style_file), budget=0)
    assert np.flatnonzero(np.abs(exported().colours - splats.colours).max(axis=1) > 1e-3).tolist() == [*range(100)]
    ops.use_map(map="size", use="SELECTION", weakest=2)
    assert obj.mode == "EDIT" and attributes.get(obj.data, attributes.SELECTION).sum() == 100


def test_the_suggestions_take_one_click(inspected):
    ops.use_suggestions()
    settings = inspected[0].splatelier.settings
    assert settings.filter_percentile == 100 and 3000 < settings.samples < 4000
