"""The Display modifier turns splats into what this Blender can draw: native splats, soft quads or points."""

import bpy
import numpy as np

from ..core.analysis.settings import RAMP
from ..core.harmonics import SH_0, basis, to_dc
from .attributes import BASE, HARMONIC, MARKED, ROTATION, SCALE, SHOWN_MAP, harmonic_count
from .materials import COLOUR, OFFSET, splat_material
from .modifiers import DISPLAY, find_modifier, new_input, own_modifier
from .nodes import Socket, Tree

NATIVE = bpy.app.version >= (5, 3)
AS_POINTS, PERCENTAGE, LIT = "Points", "Percentage", "Lit"
_BUILT_NATIVE = "splatelier_native"
_MOST_GAUSSIANS = 500_000  # without native splats, a larger scene starts as points
_REACH = 2.8  # a quad's half side, in standard deviations


def build_display(obj: bpy.types.Object) -> None:
    is_new = find_modifier(obj, DISPLAY) is None
    modifier = own_modifier(obj, DISPLAY)
    if is_new:
        heavy = not NATIVE and len(obj.data.points) > _MOST_GAUSSIANS
        new_input(
            modifier, AS_POINTS, "Bool", heavy, description="Draw light points in the viewport; renders stay soft"
        )
        new_input(
            modifier, PERCENTAGE, "Float", 100.0, subtype="PERCENTAGE", min_value=0, max_value=100,
            description="The share of splats that the viewport draws. Renders and exports always have them all",
        )  # fmt: skip
        new_input(modifier, LIT, "Bool", False, description="Let the scene's lamps light the splat")
    if NATIVE:
        obj.data.type = "GAUSSIAN_SPLAT"
    modifier.node_group[_BUILT_NATIVE] = NATIVE
    tree = Tree(modifier.node_group)
    inputs, in_viewport = tree.node("NodeGroupInput"), tree.node("GeometryNodeIsViewport")
    splats = _thinned(tree, inputs["Geometry"], tree.switch("FLOAT", in_viewport, 100, inputs[PERCENTAGE]))
    if SHOWN_MAP in obj.data.attributes:
        splats = _mapped(tree, splats, in_viewport)
    splats = _marked(tree, splats, in_viewport)
    if NATIVE:
        gaussians = _native(tree, splats, inputs[LIT])
    else:
        quads = tree.switch(
            "GEOMETRY", in_viewport, _facing_quads(tree, splats, harmonic_count(obj.data)), _flat_quads(tree, splats)
        )
        gaussians = _with_material(tree, quads, "QUADS", inputs[LIT])
    points = _with_material(tree, _points(tree, splats), "POINTS", inputs[LIT])
    tree.finish("NodeGroupOutput", tree.switch("GEOMETRY", in_viewport * inputs[AS_POINTS], gaussians, points))


def is_for_another_blender(obj: bpy.types.Object) -> bool:
    modifier = find_modifier(obj, DISPLAY)
    return modifier is not None and bool(modifier.node_group.get(_BUILT_NATIVE)) != NATIVE


def _thinned(tree: Tree, splats: Socket, percentage: Socket) -> Socket:
    dropped = tree.node("FunctionNodeRandomValue", 1 - percentage / 100, data_type="BOOLEAN")
    some = tree.node("GeometryNodeDeleteGeometry", splats, dropped)
    return tree.switch("GEOMETRY", tree.math("LESS_THAN", percentage, 100), splats, some)


def _mapped(tree: Tree, splats: Socket, in_viewport: Socket) -> Socket:
    value, (sound, middle, weak) = tree.attribute(SHOWN_MAP, "FLOAT"), map(tuple, to_dc(np.array(RAMP)))
    colour = tree.mix(2 * value - 1, tree.mix(2 * value, sound, middle), weak)
    shown = tree.store(
        splats, BASE, "FLOAT_COLOR", tree.colour(colour, tree.alpha(tree.attribute(BASE, "FLOAT_COLOR")))
    )
    is_shown = in_viewport * tree.sample(splats, "BOOLEAN", value["Exists"], 0)
    return tree.switch("GEOMETRY", is_shown, splats, tree.remove(shown, f"{HARMONIC}*"))


def _marked(tree: Tree, splats: Socket, in_viewport: Socket) -> Socket:
    """Floaters are often tiny or faint, so they are drawn opaque and larger."""
    marked, scale = tree.attribute(MARKED, "BOOLEAN"), tree.attribute(SCALE, "FLOAT_VECTOR")
    shown = tree.store(splats, BASE, "FLOAT_COLOR", (*to_dc(np.array([1, 0, 0.6])), 1), marked)
    ball = tree.math("DOT_PRODUCT", scale, (0.5, 0.5, 0.5)) * (1, 0.98, 0.96)
    shown = tree.store(shown, SCALE, "FLOAT_VECTOR", ball, marked)
    return tree.switch("GEOMETRY", in_viewport * tree.sample(splats, "BOOLEAN", marked["Exists"], 0), splats, shown)


def _with_material(tree: Tree, geometry: Socket, shape: str, lit: Socket) -> Socket:
    material = tree.switch("MATERIAL", lit, splat_material(shape, False), splat_material(shape, True))
    return tree.node("GeometryNodeSetMaterial", geometry, named={"Material": material})


def _native(tree: Tree, splats: Socket, lit: Socket) -> Socket:
    splats = tree.node("GeometryNodePointsSetType", splats, "3D Gaussian Splat")
    with_lamps = tree.node("GeometryNodeSetMaterial", splats, named={"Material": splat_material("NATIVE", True)})
    return tree.switch("GEOMETRY", lit, splats, with_lamps)


def _coloured(tree: Tree, splats: Socket, sheen: Socket | float = 0.0) -> Socket:
    """The splats with their final colour, and without the attributes that would be copied in vain."""
    base = tree.attribute(BASE, "FLOAT_COLOR")
    colour = tree.colour(tree.math("MAXIMUM", base * SH_0 + 0.5 + sheen, 0), tree.alpha(base))
    splats = tree.store(splats, COLOUR, "FLOAT_COLOR", colour)
    return tree.remove(tree.remove(tree.remove(splats, "radiance:*"), "file:*"), "carrier:*")


def _points(tree: Tree, splats: Socket) -> Socket:
    x, y, z = tree.xyz(tree.attribute(SCALE, "FLOAT_VECTOR"))
    middle = tree.math("MAXIMUM", tree.math("MINIMUM", x, y), tree.math("MINIMUM", tree.math("MAXIMUM", x, y), z))
    # A solid ball would show a faint splat far too strongly, so it shrinks with the opacity.
    radius = middle * tree.alpha(tree.attribute(BASE, "FLOAT_COLOR"))
    points = _coloured(tree, tree.node("GeometryNodeSetPointRadius", splats, named={"Radius": radius}))
    return tree.node("GeometryNodePointsSetType", points, "Points") if NATIVE else points


def _flat_quads(tree: Tree, splats: Socket) -> Socket:
    """Nodes do not know the viewport's eye, so each quad lies along its splat's two longest axes."""
    scale = tree.attribute(SCALE, "FLOAT_VECTOR")
    x, y, z = tree.xyz(scale)
    thinnest = tree.math("MINIMUM", x, tree.math("MINIMUM", y, z))
    first = tree.mix(tree.math("GREATER_THAN", x, thinnest), (0, 1, 0), (1, 0, 0))
    second = tree.mix(tree.math("GREATER_THAN", tree.math("MINIMUM", x, y), thinnest), (0, 0, 1), (0, 1, 0))
    return _quads(tree, _coloured(tree, splats), _stretched(tree, first), _stretched(tree, second))


def _facing_quads(tree: Tree, splats: Socket, harmonics: int) -> Socket:
    """Each splat's outline from the scene camera, at the depth of its centre: the picture that it was trained for."""
    camera = tree.node("GeometryNodeInputActiveCamera")
    pose = tree.node("GeometryNodeObjectInfo", camera, transform_space="RELATIVE")
    eye = pose["Location"]
    forward = tree.node("FunctionNodeTransformDirection", (0, 0, -1), pose)
    outward = tree.math("NORMALIZE", tree.node("GeometryNodeInputPosition") - eye)
    ray = tree.switch("VECTOR", tree.node("GeometryNodeCameraInfo", camera)["Is Orthographic"], outward, forward)
    terms = basis(*tree.xyz(ray))[:harmonics]
    sheen = sum((tree.attribute(f"{HARMONIC}{k}", "FLOAT_VECTOR") * term for k, term in enumerate(terms)), 0.0)
    # Where the Gaussian is a unit ball, its outline is any circle across the ray.
    back = tree.node("FunctionNodeInvertRotation", tree.attribute(ROTATION, "QUATERNION"))
    scale = tree.math("MAXIMUM", tree.attribute(SCALE, "FLOAT_VECTOR"), 1e-12)
    along = tree.math("NORMALIZE", tree.node("FunctionNodeRotateVector", ray, back) / scale)
    first = tree.math("NORMALIZE", tree.math("CROSS_PRODUCT", along, (0.53, 0.67, 0.52)))
    sides = [_stretched(tree, side) for side in (first, tree.math("CROSS_PRODUCT", first, along))]
    slide = ray / tree.math("DOT_PRODUCT", ray, forward)
    flattened = [side - slide * tree.math("DOT_PRODUCT", side, forward) for side in sides]
    return _quads(tree, _coloured(tree, splats, sheen), *flattened)


def _stretched(tree: Tree, direction: Socket) -> Socket:
    """From a splat's unit ball to the object's space."""
    scaled = direction * tree.attribute(SCALE, "FLOAT_VECTOR")
    return tree.node("FunctionNodeRotateVector", scaled, tree.attribute(ROTATION, "QUATERNION"))


def _quads(tree: Tree, splats: Socket, first: Socket, second: Socket) -> Socket:
    """One quad per splat, spanned by two sides that are each one standard deviation long."""
    square = tree.node("GeometryNodeMeshGrid", 2 * _REACH, 2 * _REACH, 2, 2)
    square = tree.store(square, OFFSET, "FLOAT2", tree.node("GeometryNodeInputPosition"))
    count = tree.node("GeometryNodeAttributeDomainSize", splats, component="POINTCLOUD")
    quads = tree.node("GeometryNodeDuplicateElements", square, named={"Amount": count}, domain="FACE")
    splat = tree.whole("DIVIDE", tree.node("GeometryNodeInputIndex"), 4)
    fields = (tree.node("GeometryNodeInputPosition"), first, second)
    centre, first, second = (tree.sample(splats, "FLOAT_VECTOR", field, splat) for field in fields)
    x, y, _ = tree.xyz(tree.node("GeometryNodeInputPosition"))
    quads = tree.node("GeometryNodeSetPosition", quads, named={"Position": centre + first * x + second * y})
    colour = tree.sample(splats, "FLOAT_COLOR", tree.attribute(COLOUR, "FLOAT_COLOR"), splat)
    return tree.store(quads, COLOUR, "FLOAT_COLOR", colour)
