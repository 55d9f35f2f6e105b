"""The Display modifier turns splats into what this Blender can draw: native splats, soft quads or points."""

import bpy
import numpy as np

from ..core.analysis.settings import RAMP
from ..core.harmonics import SH_0, basis, to_dc
from .attributes import BASE, HARMONIC, MARKED, ROTATION, SCALE, SHOWN_MAP, harmonic_count
from .counts import report_count
from .file_info import meta_of
from .materials import COLOUR, OFFSET, splat_material
from .modifiers import DISPLAY, find_modifier, new_input, own_modifier
from .nodes import Socket, Tree
from .projection import REACH, projected

NATIVE = bpy.app.version >= (5, 3)
AS_POINTS, PERCENTAGE, LIT = "Points", "Percentage", "Lit"
_BUILT_NATIVE, _BUILT_REVISION = "splatelier_native", "splatelier_revision"
_REVISION = 2  # raise it with each change to this tree or the projection's, so that saved files get the change
_MOST_GAUSSIANS = 500_000  # without native splats, a larger scene starts as points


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
    modifier.node_group[_BUILT_NATIVE], modifier.node_group[_BUILT_REVISION] = NATIVE, _REVISION
    tree = Tree(modifier.node_group)
    inputs, in_viewport = tree.node("NodeGroupInput"), tree.node("GeometryNodeIsViewport")
    report_count(tree, inputs["Geometry"])
    splats = _thinned(tree, inputs["Geometry"], tree.switch("FLOAT", in_viewport, 100, inputs[PERCENTAGE]))
    if SHOWN_MAP in obj.data.attributes:
        splats = _mapped(tree, splats, in_viewport)
    splats = _marked(tree, splats, in_viewport)
    if NATIVE:
        gaussians = _native(tree, splats, inputs[LIT])
    else:
        gaussians = _with_material(tree, _soft_quads(tree, splats, in_viewport, obj), "QUADS", inputs[LIT])
    points = _with_material(tree, _points(tree, splats), "POINTS", inputs[LIT])
    tree.finish("NodeGroupOutput", tree.switch("GEOMETRY", in_viewport * inputs[AS_POINTS], gaussians, points))


def is_for_another_blender(obj: bpy.types.Object) -> bool:
    """Whether its tree was built on the other side of native splats, or by an older release."""
    if (modifier := find_modifier(obj, DISPLAY)) is None:
        return False
    group = modifier.node_group
    return bool(group.get(_BUILT_NATIVE)) != NATIVE or group.get(_BUILT_REVISION, 0) < _REVISION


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


def _soft_quads(tree: Tree, splats: Socket, in_viewport: Socket, obj: bpy.types.Object) -> Socket:
    """Each splat as the scene's camera sees it. Nodes do not know the viewport's eye, so there the quads lie flat."""
    flat = _longest_axes(tree)
    # An antialiased splat fades as it is widened, which Blender's pixel filter does by itself.
    view = projected(tree, flat, dilated=not meta_of(obj).get("antialiased"), revision=_REVISION)
    terms = basis(*tree.xyz(view["Ray"]))[: harmonic_count(obj.data)]
    sheen = sum((tree.attribute(f"{HARMONIC}{k}", "FLOAT_VECTOR") * term for k, term in enumerate(terms)), 0.0)
    facing = _quads(tree, _coloured(tree, splats, sheen), view["First"], view["Second"])
    lying = _quads(tree, _coloured(tree, splats), *flat)
    return tree.switch("GEOMETRY", (1 - in_viewport) * view["Has Camera"], lying, facing)


def _longest_axes(tree: Tree) -> list[Socket]:
    x, y, z = tree.xyz(tree.attribute(SCALE, "FLOAT_VECTOR"))
    thinnest = tree.math("MINIMUM", x, tree.math("MINIMUM", y, z))
    first = tree.mix(tree.math("GREATER_THAN", x, thinnest), (0, 1, 0), (1, 0, 0))
    second = tree.mix(tree.math("GREATER_THAN", tree.math("MINIMUM", x, y), thinnest), (0, 0, 1), (0, 1, 0))
    return [_stretched(tree, first), _stretched(tree, second)]


def _stretched(tree: Tree, direction: Socket) -> Socket:
    """From a splat's unit ball to the object's space."""
    scaled = direction * tree.attribute(SCALE, "FLOAT_VECTOR")
    return tree.node("FunctionNodeRotateVector", scaled, tree.attribute(ROTATION, "QUATERNION"))


def _quads(tree: Tree, splats: Socket, first: Socket, second: Socket) -> Socket:
    """One quad per splat, spanned by two sides that are each one standard deviation long."""
    square = tree.node("GeometryNodeMeshGrid", 2 * REACH, 2 * REACH, 2, 2)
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
