"""Where each splat's quad lies for the scene's camera: core/render/projection.py, written in nodes."""

from dataclasses import dataclass
from functools import reduce

import bpy

from .attributes import ROTATION, SCALE
from .nodes import Socket, Tree

REACH = 2.8  # a quad's half side, in standard deviations
# These two are our renderer's, whose module needs numba.
_DILATION = 0.3  # square pixels added to every ellipse
_MARGIN = 0.15  # slopes are clamped this share of the picture beyond each edge
_PANORAMIC = 2  # Camera.type as a driver reads it; the custom type comes after
_BUILT_REVISION = "splatelier_projection"


@dataclass
class _Axis:
    """One of the camera's axes, in the object's space. Its two forms differ if the object is scaled."""

    step: Socket  # the vector that is one world unit along it
    gradient: Socket  # of the coordinate along it


@dataclass
class _Extent:
    """The picture along one axis, in units of x / w, where w is the depth or, if orthographic, 1."""

    middle: Socket
    half: Socket  # with the margin
    pixel: Socket


def projected(tree: Tree, unseen: list[Socket], dilated: bool, revision: int) -> Socket:
    """A node whose outputs are "First" and "Second" (see `_Projection.sides`), "Ray" and "Has Camera".

    All splats share its group, since a tree twice as large takes about four times as long to build.
    """
    found = (one for one in bpy.data.node_groups if one.get(_BUILT_REVISION) == revision and not one.library)
    group = next(found, None) or _build_group(revision)
    return tree.node("GeometryNodeGroup", *unseen, _DILATION * dilated, node_tree=group)


def _build_group(revision: int) -> bpy.types.GeometryNodeTree:
    group = bpy.data.node_groups.new("Splat Projection", "GeometryNodeTree")
    for side, last in (("INPUT", {"Dilation": "Float"}), ("OUTPUT", {"Ray": "Vector", "Has Camera": "Float"})):
        for name, kind in ({"First": "Vector", "Second": "Vector"} | last).items():
            group.interface.new_socket(name, in_out=side, socket_type=f"NodeSocket{kind}")
    tree = Tree(group)
    inputs, view = tree.node("NodeGroupInput"), _Projection(tree)
    first, second = view.sides([inputs["First"], inputs["Second"]], inputs["Dilation"])
    tree.finish("NodeGroupOutput", first)
    output = next(node for node in group.nodes if node.type == "GROUP_OUTPUT")
    for socket, value in zip(output.inputs[1:4], (second, view.ray, view.has_camera), strict=True):
        tree.feed(socket, value)
    group[_BUILT_REVISION] = revision
    return group


class _Projection:
    """Fields on the splats, in the object's space. A panorama sees each splat on an optical axis of its own."""

    def __init__(self, tree: Tree) -> None:
        self._tree, camera = tree, tree.node("GeometryNodeInputActiveCamera")
        self._lens = lens = tree.node("GeometryNodeCameraInfo", camera)
        self.has_camera = tree.math("GREATER_THAN", lens["Focal Length"], 0)
        self._planar = tree.math("LESS_THAN", _scene_value(tree, "camera.data.type"), _PANORAMIC)
        self._perspective = 1 - lens["Is Orthographic"]
        eye = tree.node("GeometryNodeObjectInfo", camera, transform_space="RELATIVE")["Location"]
        self._offset = tree.node("GeometryNodeInputPosition") - eye
        *self._across, self._forward = self._axes(tree.node("GeometryNodeObjectInfo", camera))
        self._extents = self._extent(1, "x"), self._extent(2, "y")
        self._depth = self._dot(self._offset, self._forward.gradient)
        self._w = tree.switch("FLOAT", self._perspective, 1, self._depth)
        self.ray = tree.math("NORMALIZE", tree.switch("VECTOR", self._perspective, self._forward.step, self._offset))

    def sides(self, unseen: list[Socket], dilation: Socket) -> list[Socket]:
        """Two sides of one standard deviation: of the ellipse that the camera sees, else `unseen`, for reflections."""
        tree, (right, up) = self._tree, self._across
        rows = [self._jacobian_row(axis, extent) for axis, extent in zip(self._across, self._extents, strict=True)]
        xx, xy, yy = self._dot(rows[0], rows[0]), self._dot(*rows), self._dot(rows[1], rows[1])
        pixel_x, pixel_y = (extent.pixel * self._w for extent in self._extents)
        xx, yy = xx + dilation * pixel_x * pixel_x, yy + dilation * pixel_y * pixel_y
        # The columns of the covariance's Cholesky factor. Lying at the centre's depth, quads are hit in sorted order.
        width, height = tree.math("SQRT", xx), tree.math("SQRT", yy)
        shear = xy / width
        ellipse = right.step * width + up.step * shear, up.step * tree.math("SQRT", yy - shear * shear)
        planes = self._planes()
        reaches = (0, 0, *(REACH * size for size in (width, width, height, height)))
        seen = reduce(
            Socket.__mul__,
            (tree.math("LESS_THAN", beyond, reach) for (beyond, _), reach in zip(planes, reaches, strict=True)),
        )
        shrink = self._clear_of(planes, unseen)
        return [tree.switch("VECTOR", seen, flat * shrink, side) for flat, side in zip(unseen, ellipse, strict=True)]

    def _axes(self, pose: Socket) -> list[_Axis]:
        """Right, up and forward. As in Blender's renderers, the camera's own scale does not count."""
        tree = self._tree

        def direction(vector: Socket | tuple[int, ...], matrix: Socket) -> Socket:
            return tree.node("FunctionNodeTransformDirection", vector, matrix)

        model = tree.node("GeometryNodeObjectInfo", tree.node("GeometryNodeSelfObject"))
        inverse, transpose = (tree.node(f"FunctionNode{name}Matrix", model) for name in ("Invert", "Transpose"))
        outward = direction(self._offset, model)
        across = tree.math("CROSS_PRODUCT", outward, (0.53, 0.67, 0.52))  # any direction that no grid lies along
        radial = across, tree.math("CROSS_PRODUCT", across, outward), outward
        world = [
            tree.math("NORMALIZE", tree.switch("VECTOR", self._planar, own, direction(local, pose)))
            for own, local in zip(radial, ((1, 0, 0), (0, 1, 0), (0, 0, -1)), strict=True)
        ]
        return [_Axis(direction(axis, inverse), direction(axis, transpose)) for axis in world]

    def _extent(self, row: int, name: str) -> _Extent:
        """The picture spans -1 to 1 in zoom * x / w - shift."""
        matrix = self._tree.node("FunctionNodeSeparateMatrix", self._lens["Projection Matrix"])
        zoom = matrix[f"Column {row} Row {row}"]
        shift = matrix[f"Column 3 Row {row}"] - matrix[f"Column 4 Row {row}"]
        size, percentage = (_scene_value(self._tree, f"render.resolution_{end}") for end in (name, "percentage"))
        return _Extent(
            middle=self._planar * shift / zoom,
            half=self._tree.math("DIVIDE", 1 + 2 * _MARGIN, zoom),
            pixel=self._planar * 2 / (zoom * size * percentage / 100),
        )

    def _jacobian_row(self, axis: _Axis, extent: _Extent) -> Socket:
        """One row of w J R S. Far outside the picture J would blow a splat up, so its slope is held near the edge."""
        tree, slope = self._tree, self._dot(self._offset, axis.gradient) / self._w
        slope = tree.node("ShaderNodeClamp", slope, extent.middle - extent.half, extent.middle + extent.half)
        row = axis.gradient - self._forward.gradient * (slope * self._perspective)
        back = tree.node("FunctionNodeInvertRotation", tree.attribute(ROTATION, "QUATERNION"))
        return tree.node("FunctionNodeRotateVector", row, back) * tree.attribute(SCALE, "FLOAT_VECTOR")

    def _planes(self) -> list[tuple[Socket, Socket]]:
        """How far a centre is beyond each plane of the frustum, and the gradient of that: near, far, then the sides."""
        forward = self._forward.gradient
        planes = [(self._lens["Clip Start"] - self._depth, forward), (self._depth - self._lens["Clip End"], forward)]
        for axis, extent in zip(self._across, self._extents, strict=True):
            for sign in (-1, 1):
                edge, outward = extent.half + sign * extent.middle, axis.gradient * sign
                beyond = self._dot(self._offset, outward) - edge * self._w
                planes.append((beyond, outward - forward * (edge * self._perspective)))
        return planes

    def _clear_of(self, planes: list[tuple[Socket, Socket]], sides: list[Socket]) -> Socket:
        """The largest factor, up to 1, at which a quad stays wholly beyond one of the planes."""
        tree, factors = self._tree, []
        for beyond, gradient in planes:
            first, second = (tree.math("ABSOLUTE", self._dot(side, gradient)) for side in sides)
            factors.append(beyond / (REACH * (first + second) + 1e-20))  # Blender's x / 0 is 0
        largest = reduce(lambda a, b: tree.math("MAXIMUM", a, b), factors)
        return tree.node("ShaderNodeClamp", largest, 0, self._planar)

    def _dot(self, first: Socket, second: Socket) -> Socket:
        return self._tree.math("DOT_PRODUCT", first, second)


def _scene_value(tree: Tree, path: str) -> Socket:
    """A property of the scene that no node reads, or 0. Its driver runs no Python, so an untrusted file renders too."""
    value: Socket = tree.node("ShaderNodeValue", label=path)
    driver: bpy.types.Driver = value.output.driver_add("default_value").driver
    driver.type, variable = "SUM", driver.variables.new()
    variable.type = "CONTEXT_PROP"
    target = variable.targets[0]
    target.context_property, target.data_path, target.use_fallback_value = "ACTIVE_SCENE", path, True
    return value
