"""Which folder imports which, as docs/architecture.md draws it."""

import ast
from functools import cache
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
SOURCES = [path for folder in ("panels", "operators", "scene", "core") for path in (ROOT / folder).rglob("*.py")]
BASE = {"core", "core/support", "core/errors.py"}  # which everything above them may use
# Each part, and all else that it imports.
GRAPH = {
    "panels": {"operators", "scene", "core/jobs/engine", "core/analysis", "core/train", "core/meshes"},
    "operators": {
        "core/simplify",
        "core/meshes",
        "scene",
        "core/jobs/cli",
        "core/jobs/batch",
        "core/jobs/engine",
        "core/jobs",
        "core/stylize",
        "core/analysis",
        "core/train",
        "core/render",
        "core/formats",
    },
    "scene": {
        "core/meshes",
        "core/jobs/engine",
        "core/jobs",
        "core/stylize",
        "core/analysis",
        "core/train",
        "core/render",
        "core/formats",
    },
    "core/jobs/cli": {
        "core/simplify",
        "core/jobs/batch",
        "core/jobs",
        "core/stylize",
        "core/analysis",
        "core/train",
        "core/render",
        "core/formats",
    },
    "core/jobs/batch": {"core/jobs/engine", "core/jobs", "core/stylize", "core/views", "core/render", "core/formats"},
    "core/jobs/engine": {
        "core/jobs",
        "core/simplify",
        "core/meshes",
        "core/views",
        "core/stylize",
        "core/analysis",
        "core/train",
        "core/render",
        "core/points",
    },
    "core/jobs": set(),
    "core/stylize": {"core/simplify", "core/views", "core/train", "core/render", "core/points"},
    "core/simplify": {"core/views", "core/train", "core/render", "core/points"},
    "core/views": {"core/render", "core/captures", "core/points"},
    "core/meshes": {"core/render", "core/points"},
    "core/analysis": {"core/train", "core/prediction", "core/render", "core/captures", "core/points"},
    "core/train": {"core/prediction", "core/render", "core/captures", "core/formats", "core/points"},
    "core/prediction": {"core/captures", "core/formats", "core/points"},
    "core/render": {"core/captures"},
    "core/captures": {"core/formats"},
    "core/formats": {"core/points"},
    "core/points": set(),
    "core": {"core/support", "core/errors.py"},
    "core/support": {"core/errors.py"},
    "core/errors.py": set(),
}


def part_of(path):
    return max((part for part in GRAPH if path.is_relative_to(ROOT / part)), key=len)


def module_at(path):
    return next(filter(Path.is_file, (path.with_suffix(".py"), path / "__init__.py")), None)


def imports_of(path, source=None):
    """The files of ours that a file imports, in functions and for types too; and the other packages' names."""
    ours, others = set(), set()
    for node in ast.walk(ast.parse(source or path.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.level:
            base = path.parents[node.level - 1].joinpath(*(node.module or "").split("."))
            ours |= {module_at(base / alias.name) or module_at(base) for alias in node.names}
        elif isinstance(node, ast.Import | ast.ImportFrom):
            names = [node.module] if isinstance(node, ast.ImportFrom) else [alias.name for alias in node.names]
            others |= {name.partition(".")[0] for name in names}
    assert None not in ours, f"{path} imports a module that does not exist"
    return ours, others


@cache
def modules():
    return {path: imports_of(path)[0] for path in SOURCES}


@pytest.mark.parametrize("line", ["from .. import stylize", "def late():\n    from ..stylize import pipeline"])
def test_every_form_of_import_is_seen(line):
    assert set(map(part_of, imports_of(ROOT / "core/render/tiles.py", line)[0])) == {"core/stylize"}


def test_the_graph_is_the_true_one():
    found = {part: set() for part in GRAPH}
    for path, imported in modules().items():
        found[part_of(path)] |= set(map(part_of, imported)) - {part_of(path)}
    assert {part: own if part in BASE else own - BASE for part, own in found.items()} == GRAPH


def test_imports_point_one_way():
    for graph in (GRAPH, modules()):
        TopologicalSorter(graph).prepare()


def test_the_two_surfaces_know_nothing_of_each_other():
    surfaces = {ROOT / "core/stylize" / name for name in ("brush", "paper")}
    for path, imported in modules().items():
        if path.parent.parent == ROOT / "core/stylize":
            assert not {one.parent for one in imported} & (surfaces - {path.parent}), path


def test_the_core_knows_nothing_of_blender():
    for path in SOURCES:
        in_core = path.is_relative_to(ROOT / "core")
        assert not imports_of(path)[1] & ({"splatelier", "bpy", "mathutils"} if in_core else {"splatelier"}), path
        assert not (in_core and "operators" in path.read_text("utf-8")), path
