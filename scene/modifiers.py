"""Finding our two modifiers, and reading and writing their inputs in every Blender version."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import bpy

from .nodes import geometry_group

MIX, DISPLAY = "Mix", "Display"
_ROLE = "splatelier_role"  # kept on the node group, so that users may rename anything


def find_modifier(obj: bpy.types.Object, role: str) -> bpy.types.NodesModifier | None:
    ours = (one for one in obj.modifiers if one.type == "NODES" and one.node_group)
    return next((one for one in ours if one.node_group.get(_ROLE) == role), None)


def own_modifier(obj: bpy.types.Object, role: str) -> bpy.types.NodesModifier:
    """The modifier, made if it is missing, with a node group that no other object shares."""
    modifier = find_modifier(obj, role)
    if modifier is None:
        group = geometry_group(f"Splat {role}")
        group[_ROLE], group.is_modifier = role, True
        modifier = obj.modifiers.new(f"Splat {role}", "NODES")
        modifier.node_group, modifier.show_group_selector, modifier.show_expanded = group, False, False
        modifier.use_pin_to_last = role == DISPLAY
    elif modifier.node_group.users > 1 or modifier.node_group.library:
        modifier.node_group = modifier.node_group.copy()
    return modifier


def new_input(modifier: bpy.types.NodesModifier, name: str, kind: str, value: Any = None, **details: Any) -> str:
    """Add an input, and return its identifier."""
    socket = modifier.node_group.interface.new_socket(name, socket_type=f"NodeSocket{kind}")
    for key, detail in details.items():
        setattr(socket, key, detail)
    if value is not None:
        socket.default_value, socket.force_non_field = value, True
        modifier.node_group.interface_update(bpy.context)
        set_input(modifier, socket.identifier, value)
    return str(socket.identifier)


def input_socket(modifier: bpy.types.NodesModifier, key: str) -> bpy.types.NodeTreeInterfaceSocket:
    """By identifier or by name."""
    sockets = (item for item in modifier.node_group.interface.items_tree if item.item_type == "SOCKET")
    return next(socket for socket in sockets if key in (socket.identifier, socket.name))


def input_property(modifier: bpy.types.NodesModifier, key: str) -> tuple[Any, str]:
    """An input as `layout.prop` and `keyframe_insert` take it."""
    identifier = input_socket(modifier, key).identifier
    if hasattr(modifier, "properties"):
        return getattr(modifier.properties.inputs, identifier), "value"
    return modifier, f'["{identifier}"]'


def get_input(modifier: bpy.types.NodesModifier, key: str) -> Any:
    owner, name = input_property(modifier, key)
    return owner.value if name == "value" else owner.get(name[2:-2])


def set_input(modifier: bpy.types.NodesModifier, key: str, value: Any) -> None:
    owner, name = input_property(modifier, key)
    if name == "value":
        owner.value = value
    else:
        owner[name[2:-2]] = float(value) if input_socket(modifier, key).socket_type == "NodeSocketFloat" else value
    modifier.id_data.update_tag()


@contextmanager
def switched_off(modifier: bpy.types.Modifier | None) -> Iterator[None]:
    shown = modifier and modifier.show_viewport
    try:
        if modifier and shown:
            modifier.show_viewport = False
        yield
    finally:
        if modifier and shown:
            modifier.show_viewport = True
