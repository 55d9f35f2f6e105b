import shutil

import pytest
from captures import write_capture


@pytest.fixture(scope="session")
def capture(tmp_path_factory):
    return write_capture(tmp_path_factory.mktemp("capture"))


@pytest.fixture
def own_capture(capture, tmp_path):
    """A copy that a test may change."""
    return shutil.copytree(capture, tmp_path / "capture")
