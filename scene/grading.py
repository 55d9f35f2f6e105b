"""A layer's grade, as nodes of the Mix modifier."""

from typing import Any

from ..core.colour import LUMA
from ..core.harmonics import SH_0
from .inputs import OF_GRADE
from .nodes import Socket, Tree


def graded(tree: Tree, inputs: Socket, layer: Any, paint: Socket, unpainted: Socket) -> Socket:
    """Colours are harmonic coefficients, which are 0 at middle grey. With Y the luma:

    tone = lerp(Y(paint), Y(unpainted), keep light)
    result = clamp(contrast (tone + saturation (paint - Y(paint))) + brightness)
    """
    brightness, contrast, saturation, keep = values = [inputs[getattr(layer, field)] for field in OF_GRADE]
    own, original = (tree.math("DOT_PRODUCT", colour, LUMA) for colour in (paint, unpainted))
    result = ((paint - own) * saturation + tree.mix(keep, own, original)) * contrast + brightness / SH_0
    result = tree.math("MINIMUM", tree.math("MAXIMUM", result, -0.5 / SH_0), 0.5 / SH_0)
    changes = (tree.math("ABSOLUTE", value - one.first) for value, one in zip(values, OF_GRADE.values(), strict=True))
    return tree.switch("VECTOR", tree.math("GREATER_THAN", sum(changes), 0), paint, result)
