"""How many splats an object shows. Display says so in a node's message, so that the sidebar need not evaluate it."""

import bpy

from .modifiers import DISPLAY, find_modifier
from .nodes import Socket, Tree

_ENDING = " splats"


def report_count(tree: Tree, splats: Socket) -> None:
    count = tree.node("GeometryNodeAttributeDomainSize", splats, component="POINTCLOUD")
    number = tree.node("FunctionNodeValueToString", count, data_type="INT")
    message = tree.node("FunctionNodeReplaceString", f"#{_ENDING}", "#", number)
    tree.node("GeometryNodeWarning", True, message, warning_type="INFO")


def describe_count(obj: bpy.types.Object) -> str:
    """As an export would have them, and without the paint if that differs."""
    own, display = len(obj.data.attributes["position"].data), find_modifier(obj, DISPLAY)
    numbers = (one.message.removesuffix(_ENDING) for one in (display.node_warnings if display else ()))
    shown = int(next(filter(str.isdigit, numbers), own))
    return f"{shown:,}{_ENDING}" + f" ({own:,} unpainted)" * (shown != own)
