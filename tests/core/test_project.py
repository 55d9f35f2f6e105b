"""Rules of the tree as a whole."""

import ast
import json
import re
import subprocess
import sys
import tomllib
from pathlib import Path

from splatelier.core.stylize.networks.compact import WEIGHTS
from splatelier.core.version import VERSION

ROOT = Path(__file__).resolve().parents[2]
# A folder may import only from itself and from those after it.
ORDER = [
    "panels",
    "operators",
    "scene",
    "core/jobs",
    "core/stylize",
    "core/analysis",
    "core/train",
    "core/prediction",
    "core/render",
    "core/captures",
    "core/formats",
    "core",
]


def rank(path):
    return next(index for index, folder in enumerate(ORDER) if path.is_relative_to(ROOT / folder))


def test_imports_point_one_way():
    files = [path for folder in ("panels", "operators", "scene", "core") for path in (ROOT / folder).rglob("*.py")]
    assert len(files) > 50
    for path in files:
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.level:
                assert rank(path.parents[node.level - 1].joinpath(*(node.module or "").split("."))) >= rank(path), path
            elif isinstance(node, ast.Import | ast.ImportFrom):
                names = [node.module] if isinstance(node, ast.ImportFrom) else [alias.name for alias in node.names]
                banned = {"splatelier"} | ({"bpy", "mathutils"} if path.is_relative_to(ROOT / "core") else set())
                assert not banned & {name.partition(".")[0] for name in names}, path


def test_versions_agree_and_the_weights_are_small():
    assert tomllib.loads((ROOT / "blender_manifest.toml").read_text())["version"] == VERSION
    assert WEIGHTS.stat().st_size < 5e6


def test_the_docs_links_lead_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / file if file else page
            assert target.exists(), (page, file)
            titles = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M) if anchor else [""]
            assert anchor in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles], (
                page,
                anchor,
            )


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
