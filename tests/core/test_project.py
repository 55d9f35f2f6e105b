"""Rules of the tree as a whole."""

import json
import subprocess
import sys
import tomllib
from pathlib import Path

from splatelier.core.stylize.networks.compact import WEIGHTS
from splatelier.core.version import VERSION

ROOT = Path(__file__).resolve().parents[2]


def test_versions_agree_and_the_weights_are_small():
    assert tomllib.loads((ROOT / "blender_manifest.toml").read_text())["version"] == VERSION
    assert WEIGHTS.stat().st_size < 5e6


def test_the_reference_page_is_current():
    made = subprocess.run(
        [sys.executable, ROOT / "tools/write_reference.py", "--print"], capture_output=True, text=True, check=True
    )
    assert made.stdout == (ROOT / "docs/reference.md").read_text(), "run tools/write_reference.py"


def test_the_network_is_at_the_published_level(shared, tmp_path):
    subprocess.run([sys.executable, ROOT / "tools/score_network.py", shared / "data/published", tmp_path], check=True)
    judged = subprocess.run(
        [sys.executable, shared / "judge/judge.py", "images", tmp_path], capture_output=True, check=True
    )
    scores = json.loads(judged.stdout)
    assert scores["style"] <= 0.443
    assert scores["content"] >= 0.41
