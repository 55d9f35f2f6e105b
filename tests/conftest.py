import importlib
import os
import sys
from pathlib import Path

import pytest

from splatelier.core.formats import read_splats

SHARED = Path(__file__).resolve().parents[2] / "shared"
sys.path.insert(0, str(Path(__file__).parent))


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs the real files in ../shared")
    return SHARED


@pytest.fixture(scope="session")
def data(shared):
    return shared / "data"


@pytest.fixture(scope="session")
def style_file(tmp_path_factory):
    from samples import stripes

    path = tmp_path_factory.mktemp("styles") / "stripes.png"
    stripes().save(path)
    return path


@pytest.fixture(scope="session")
def real_scene(data):
    return lambda name: read_splats(next((data / "scenes").glob(f"{name}*")))


@pytest.fixture(scope="session")
def oracle(shared):
    sys.path.append(str(shared / "judge"))
    return importlib.import_module("oracle")
