"""What Splatelier keeps in the user's folder, so that it does not pile up unseen."""

import bpy

from ..core.support.storage import Store, describe_size
from ..operators.base import Job


def draw_store(layout: bpy.types.UILayout, store: Store) -> None:
    if count := len(store.entries()):
        row = layout.row(align=True)
        row.enabled = not Job.waiting_for
        row.label(text=f"{store.label}: {count}, {describe_size(store.size())}")
        row.operator("splatelier.clear_storage", text="", icon="TRASH").kind = store.name
