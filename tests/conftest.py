import importlib
import os
import sys
from pathlib import Path

import pytest

from splatelier.core.formats import read_splats
from splatelier.core.support.storage import CHECKPOINTS, POSES, REPORTS

ROOT = Path(__file__).resolve().parents[1]
SHARED = ROOT.parent / "shared"
sys.path.insert(0, str(Path(__file__).parent))
# Never the user's own folders. Compiled kernels are kept from run to run, since their key covers all the sources.
os.environ["SPLATELIER_HOME"] = str(ROOT / ".test_cache/splatelier")
os.environ["BLENDER_USER_RESOURCES"] = str(ROOT / ".test_cache/blender")
Path(os.environ["BLENDER_USER_RESOURCES"]).mkdir(parents=True, exist_ok=True)


@pytest.fixture(autouse=True)
def nothing_stored():
    for store in (CHECKPOINTS, POSES, REPORTS):
        store.clear()


@pytest.fixture(scope="session")
def shared():
    """Only the whole folder's absence skips a test. A file that is missing from it, or a broken link to it, fails."""
    if not os.path.lexists(SHARED):
        pytest.skip("needs the real files in ../shared")
    return SHARED


@pytest.fixture(scope="session")
def stored():
    """Files that earlier releases saved."""
    return ROOT / "tests/stored"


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
