"""Keeping a mask's shape on the same points while Blender changes their coordinates or their object."""

from typing import Any, NamedTuple

import bpy
import numpy as np
from mathutils import Matrix

from ..core.support.arrays import Array
from .masks import mask_frame, masks_of, shown_size
from .modifiers import MIX, find_modifier, get_input, set_input


class Placement(NamedTuple):
    matrix: Array  # of the shape, in the splat's coordinates
    size: float  # of an empty
    scale: float  # of the shape in the world, where the soft edge is measured

    def moved(self, matrix: Array) -> "Placement":
        return self._replace(matrix=matrix @ self.matrix)


def placement_of(obj: bpy.types.Object, mask: Any) -> Placement:
    shape, frame = mask.shape, mask_frame(obj, mask)
    if shape.parent == frame and not shape.constraints:
        matrix = np.array(shape.matrix_parent_inverse @ shape.matrix_basis)  # true before Blender has evaluated it
    else:
        matrix = np.array(frame.matrix_world.inverted_safe() @ shape.matrix_world)
    return Placement(matrix, shown_size(shape), _scale_in_world(frame, matrix))


def _scale_in_world(frame: bpy.types.Object, matrix: Array) -> float:
    return float(np.cbrt(abs(np.linalg.det(np.array(frame.matrix_world) @ matrix))))


def place_shape(obj: bpy.types.Object, mask: Any, wanted: Placement) -> None:
    """A shape that other masks use stays where it is, and this mask gets a copy."""
    shape, now = mask.shape, placement_of(obj, mask)
    is_shared = sum(one.shape == shape for other in bpy.data.objects for one in masks_of(other)) > 1
    # Blender keeps these in place by itself: a mesh takes an Apply into its vertices, and keyframes go on playing.
    is_kept = mask_frame(obj, mask) == obj and (shape.type == "MESH" or shape.animation_data) and not is_shared
    if is_kept or (np.allclose(now.matrix, wanted.matrix, rtol=1e-4, atol=1e-4) and now.size == wanted.size):
        return
    if is_shared or shape.library:
        shape = shape.copy()
        for collection in obj.users_collection:
            collection.objects.link(shape)
    attach_shape(obj, mask, shape, wanted)


def attach_shape(obj: bpy.types.Object, mask: Any, shape: bpy.types.Object, placement: Placement) -> None:
    inverse = Matrix(placement.matrix) @ shape.matrix_basis.inverted_safe()  # a basis could not hold a shear
    shape.parent, shape.matrix_parent_inverse, shape.empty_display_size = obj, inverse, placement.size
    mask.shape = shape
    mix, growth = find_modifier(obj, MIX), _scale_in_world(obj, placement.matrix) / (placement.scale or 1)
    set_input(mix, mask.softness_input, growth * get_input(mix, mask.softness_input))
