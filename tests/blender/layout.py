"""A UILayout that draws nothing, but records its calls and checks them against Blender's RNA."""

from types import SimpleNamespace

import bpy
from window import instance

_RNA = bpy.types.UILayout.bl_rna
_TYPES = {"BOOLEAN": (bool, int), "INT": int, "FLOAT": (int, float), "STRING": str, "ENUM": str}
# The arguments that name a property, each with the argument that owns it.
_OWNERS = {"property": "data", "propname": "dataptr", "active_propname": "active_dataptr"}
_OWNERS["search_property"] = "search_data"


def check_value(rna, value):
    assert isinstance(value, _TYPES.get(rna.type, object)), f"{rna.identifier} cannot be {value!r}"
    if rna.type == "ENUM" and rna.enum_items:
        assert value in rna.enum_items, f"{rna.identifier} cannot be {value!r}"
    if rna.type in ("INT", "FLOAT") and rna.identifier != "factor":  # Blender clamps a progress bar
        assert rna.hard_min <= value <= rna.hard_max, f"{rna.identifier} cannot be {value!r}"


def check_property(owner, name):
    if name.startswith('["'):
        assert name[2:-2] in owner, f"{owner} has no {name}"
    else:
        assert name in owner.bl_rna.properties, f"{owner} has no {name}"


class Fields:
    """Takes only the values that a struct's RNA allows."""

    def __init__(self, rna):
        self.__dict__["_rna"] = rna

    def __setattr__(self, name, value):
        assert name in self._rna.properties, f"{self._rna.identifier} has no {name}"
        check_value(self._rna.properties[name], value)
        self.__dict__[name] = value


class Layout(Fields):
    def __init__(self, calls):
        super().__init__(_RNA)
        self.__dict__["_calls"] = calls

    def __getattr__(self, name):
        if name in _RNA.properties:
            return _RNA.properties[name].default
        assert name in _RNA.functions, f"UILayout has no {name}"
        return lambda *values, **named: self._call(_RNA.functions[name], values, named)

    def _call(self, function, values, named):
        name, inputs = function.identifier, {one.identifier: one for one in function.parameters if not one.is_output}
        required = [key for key, one in inputs.items() if one.is_required]
        assert len(values) <= len(required), f"{name} takes its optional arguments by keyword"
        given = dict(zip(required, values, strict=False), **named)
        assert set(required) <= set(given) <= set(inputs), f"{name} cannot take {list(given)}"
        for key, value in given.items():
            check_value(inputs[key], value)
            if _OWNERS.get(key) in given:
                check_property(given[_OWNERS[key]], value)
        self._calls.append(SimpleNamespace(function=name, **given))
        if "operator" in given:
            return _button(given)
        if name == "menu":
            assert issubclass(getattr(bpy.types, given["menu"]), bpy.types.Menu)
        if name == "template_list":
            self._draw_items(**given)
        if name.startswith("enum_item_"):
            return getattr(bpy.types.UILayout, name)(*values)
        outputs = [Layout(self._calls) if one.type == "POINTER" else 1 for one in function.parameters if one.is_output]
        return outputs[0] if len(outputs) == 1 else outputs or None

    def _draw_items(self, listtype_name, dataptr, propname, active_dataptr, active_propname, **_):
        cls = getattr(bpy.types, listtype_name)
        for index, item in enumerate(getattr(dataptr, propname)):
            arguments = (bpy.context, Layout(self._calls), dataptr, item, 0, active_dataptr, active_propname, index, 0)
            self._calls.append(SimpleNamespace(function="draw_item", list=cls))
            cls.draw_item(instance(cls), *arguments[: cls.draw_item.__code__.co_argcount - 1])


def _button(given):
    module, _, name = given["operator"].partition(".")
    operator = getattr(getattr(bpy.ops, module), name)
    operator.poll()  # Blender greys the button out by it
    rna = operator.get_rna_type()
    if "property" in given:
        assert rna.properties[given["property"]].type == "ENUM"
    return Fields(rna)
