"""Checking the types in a file's JSON as it is loaded, so that a later TypeError is never the file's fault."""

import json
from typing import Any

NUMBER = int | float
ANY_KEY = "*"


def load_json(text: bytes, schema: Any) -> Any:
    """A schema is a type, a list of one schema, a tuple of alternatives, or a dict of schemas for keys that may appear.

    A key whose value is null counts as absent. A mismatch raises ValueError, as bad syntax does.
    """
    value = json.loads(text, object_hook=lambda table: {key: one for key, one in table.items() if one is not None})
    if (path := _mismatch(value, schema)) is not None:
        raise ValueError(f"{path.lstrip('.') or 'its JSON'} is of the wrong type")
    return value


def _mismatch(value: Any, schema: Any) -> str | None:
    """The path to the first value that does not fit."""
    if isinstance(schema, tuple):
        return None if any(_mismatch(value, one) is None for one in schema) else ""
    if not isinstance(value, type(schema) if isinstance(schema, dict | list) else schema):
        return ""
    if isinstance(value, dict) and isinstance(schema, dict):
        parts = [(f".{key}", one, schema.get(key, schema.get(ANY_KEY, object))) for key, one in value.items()]
    else:
        parts = [(f"[{index}]", one, schema[0]) for index, one in enumerate(value)] if isinstance(schema, list) else []
    return next((step + rest for step, one, own in parts if (rest := _mismatch(one, own)) is not None), None)
