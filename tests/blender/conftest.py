import os
import sys

import bpy
import pytest
from samples import ball

import splatelier
from splatelier.core.formats import read_splats, write_splats


@pytest.fixture(scope="session", autouse=True)
def addon():
    splatelier.register()
    yield
    splatelier.unregister()


@pytest.fixture(autouse=True)
def empty_scene(addon):
    bpy.ops.wm.read_homefile(use_empty=True)


@pytest.fixture
def load(tmp_path):
    def load(splats, name="splat"):
        write_splats(splats, tmp_path / f"{name}.ply")
        bpy.ops.splatelier.import_splat(filepath=str(tmp_path / f"{name}.ply"))
        return bpy.context.active_object

    return load


@pytest.fixture
def exported(tmp_path):
    def exported(obj=None):
        if obj:
            bpy.context.view_layer.objects.active = obj
        bpy.ops.splatelier.export_splat(filepath=str(tmp_path / "exported.ply"))
        return read_splats(tmp_path / "exported.ply")

    return exported


@pytest.fixture
def painted(load, style_file):
    obj = load(ball(degree=1))
    bpy.ops.splatelier.stylize(style=str(style_file))
    return obj


def pytest_sessionfinish(session, exitstatus):
    session.config.exit_status = int(exitstatus)


@pytest.hookimpl(trylast=True)
def pytest_unconfigure(config):
    """bpy 4.5 can hang as Python shuts down."""
    sys.stdout.flush()
    os._exit(getattr(config, "exit_status", 1))
