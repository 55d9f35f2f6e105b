"""A small job, for the batch's tests in and out of Blender."""

import json

from samples import ball, stripes

from splatelier.core.formats import write_splats

TOP = 'splats = "scans/*"\nstyles = ["styles/*"]\n'
OUTPUTS = """
[[outputs]]
path = "out/{splat}-{style}-{settings}.ply"
[[outputs]]
path = "out/{splat}-{style}-{settings}.png"
size = [48, 32]
"""
SHEET = '[sheet]\npath = "out/sheet.png"\nsize = [40, 30]\n'


def write_job(folder, text=TOP + OUTPUTS + SHEET):
    """Two splats and two styles."""
    for name in ("scans", "styles"):
        (folder / name).mkdir(parents=True, exist_ok=True)
        (folder / name / "notes.txt").write_text("no input")
    write_splats(ball(1200), folder / "scans/a.ply")
    write_splats(ball(1500), folder / "scans/b.splat")
    stripes().save(folder / "styles/red.png")
    stripes((10, 20, 200), (40, 160, 250)).save(folder / "styles/blue.png")
    (folder / "job.toml").write_text(text, "utf-8")
    return folder / "job.toml"


def results(folder):
    """Every file among the outputs, hidden ones too, but for the reports."""
    files = (file for file in (folder / "out").iterdir() if file.is_file() and not file.name.endswith(".report.json"))
    return {file.name: file.read_bytes() for file in files}


def statuses(folder, report="job.report.json"):
    outputs = json.loads((folder / "out" / report).read_text())["outputs"]
    return {one["path"].replace("\\", "/").rpartition("/")[2]: one["status"] for one in outputs}
