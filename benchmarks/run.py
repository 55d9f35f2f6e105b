"""Measure, and print Markdown tables. Needs ../shared, GNU time, Node.js and a quiet machine.

python tools/run.py bench [TABLE ...] [--keep FOLDER]
"""

import argparse
import tempfile
from pathlib import Path

from interfaces import analyze, interfaces
from measure import yardstick
from painting import batch, blender, formats, refine, render, restyle, stylize
from renderers import ablations, exposure, renderers
from training import peer, quality, scaling, schemes

TABLES = {
    table.__name__: table
    for group in (
        (stylize, refine, restyle, batch, render, formats, blender, analyze, interfaces),
        (peer, quality, scaling, schemes, renderers, ablations, exposure),
    )
    for table in group
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", metavar="TABLE", help=f"{', '.join(TABLES)} (default: all)")
    parser.add_argument("--keep", type=Path, help="a folder that keeps the trained splats, for a later run too")
    args = parser.parse_args()
    print(f"One yardstick is {yardstick():.2f} s.")
    with tempfile.TemporaryDirectory() as temporary:
        (folder := (args.keep or Path(temporary)).absolute()).mkdir(exist_ok=True)
        for table in [TABLES[name] for name in args.tables or TABLES]:
            table(folder)
