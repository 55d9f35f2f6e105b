"""Write docs/reference.md from the command line's own declarations."""

import argparse
import sys
from pathlib import Path

from splatelier.core.jobs.cli.commands import COMMANDS

INTRODUCTION = """# Command line and settings

<!-- Written by tools/write_reference.py. -->

A mistake exits with code 2 and one line. An output is written whole or not at all, and never over an input.
A setting has the same name in Python and on its operator, with `_` for `-`.
"""


def reference() -> str:
    lines = [INTRODUCTION]
    for name, (declare, run) in COMMANDS.items():
        declare(parser := argparse.ArgumentParser(add_help=False))
        specs = {setting: spec for setting, _, spec in parser.get_default("specs") or ()}
        lines += [f"## splatelier {name}\n\n{run.__doc__}\n", "| Argument | Meaning | Values |", "|---|---|---|"]
        for action in parser._actions:
            spec, values = specs.get(action.dest), ""
            if spec and spec.choices:
                values = "<br>".join(f"`{value}`: {meaning}" for value, meaning in spec.choices.items())
            elif spec and spec.limits:
                values = f"{spec.limits[0]:,} to {spec.limits[1]:,}"
            lines.append(
                f"| `{'`, `'.join(action.option_strings) or action.dest.upper()}` | {action.help} | {values} |"
            )
        lines.append("")
    return "\n".join(lines)


if __name__ == "__main__":
    if "--print" in sys.argv:
        print(reference(), end="")
    else:
        (Path(__file__).parents[1] / "docs/reference.md").write_text(reference())
