"""Sixteen float32 values as one number in kernels.

numba seldom vectorises a loop as short as one splat's pixels. With this type a formula is written once, and serves
a block of pixels on the processor and a single pixel on CUDA. LLVM splits it to fit AVX2 or NEON.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from ..arrays import Array
from ..kernels import inlined

WIDTH = 16
_FLOATS, _INTS = ir.VectorType(ir.FloatType(), WIDTH), ir.VectorType(ir.IntType(32), WIDTH)
_FAST = ("contract", "nsz", "arcp", "nnan")  # with nnan, multiplying by a comparison becomes a mask
_EXP2 = (0.0018775767, 0.0089893397, 0.055826318, 0.24015361, 0.69315308, 0.99999994)  # 2 ** x on 0..1


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


LANES = _LanesType()
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


def _spread(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    """Lanes as they are; a number in every lane."""
    if kind == LANES:
        return value
    first = builder.insert_element(_FLOATS(None), context.cast(builder, value, kind, types.float32), ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, _INTS(None))


def _pointer(context: Any, builder: Any, kind: Any, array: Any, index: Any) -> Any:
    return builder.bitcast(
        builder.gep(context.make_array(kind)(context, builder, array).data, [index]), _FLOATS.as_pointer()
    )


def _call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    signature = ir.FunctionType(result, [value.type for value in values])
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.v{WIDTH}f32")
    return builder.call(function, values, fastmath=("reassoc", *_FAST))


@intrinsic
def load(typing: Any, array: Any, index: Any) -> Any:
    """The values of a contiguous float32 array from the flat `index` on."""
    return LANES(array, types.intp), lambda context, builder, _, values: builder.load(
        _pointer(context, builder, array, *values), align=4
    )


@intrinsic
def store(typing: Any, array: Any, index: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        builder.store(
            _spread(context, builder, lanes, values[2]), _pointer(context, builder, array, *values[:2]), align=4
        )

    return types.void(array, types.intp, lanes), emit


@intrinsic
def total(typing: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return _call(builder, "vector.reduce.fadd", ir.FloatType(), ir.FloatType()(0), *values)

    return types.float32(LANES), emit


@intrinsic
def totals(typing: Any, group: Any) -> Any:
    """The sums of up to 16 lanes as the first lanes of one, for the price of about three `total`s."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        parts = cgutils.unpack_tuple(builder, values[0]) + [_FLOATS(0.0)] * (WIDTH - len(group))
        even, odd = (_INTS(list(range(first, 2 * WIDTH, 2))) for first in (0, 1))
        while len(parts) > 1:
            parts = [
                builder.fadd(builder.shuffle_vector(a, b, even), builder.shuffle_vector(a, b, odd))
                for a, b in zip(parts[::2], parts[1::2], strict=True)
            ]
        return parts[0]

    return LANES(group), emit


@intrinsic
def bits_above(typing: Any, lanes: Any, level: Any) -> Any:
    """One bit for each lane that exceeds `level`."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        above = builder.fcmp_ordered(">", values[0], _spread(context, builder, level, values[1]))
        return builder.zext(builder.bitcast(above, ir.IntType(WIDTH)), ir.IntType(64))

    return types.int64(LANES, level), emit


@intrinsic
def _abs(typing: Any, lanes: Any) -> Any:
    return LANES(LANES), lambda context, builder, _, values: _call(builder, "fabs", _FLOATS, *values)


@intrinsic
def _exp(typing: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        x, least = builder.fmul(values[0], _FLOATS(1 / math.log(2))), _FLOATS(-60.0)
        x = builder.select(builder.fcmp_ordered(">", x, least), x, least)
        whole = _call(builder, "floor", _FLOATS, x)
        x = builder.fsub(x, whole)
        square, (c5, c4, c3, c2, c1, c0) = builder.fmul(x, x), map(_FLOATS, _EXP2)

        def line(slope: Any, at: Any, shift: Any) -> Any:
            return builder.fadd(builder.fmul(slope, at, flags=_FAST), shift, flags=_FAST)

        # In pairs, since blending waits on this chain more than on anything else.
        power = line(line(line(c5, x, c4), square, line(c3, x, c2)), square, line(c1, x, c0))
        exponent = builder.shl(builder.fptosi(whole, _INTS), _INTS(23))
        return builder.bitcast(builder.add(builder.bitcast(power, _INTS), exponent), _FLOATS)

    return LANES(LANES), emit


def _define(function: Any, build: Callable[[Any, Any, Any], Any]) -> None:
    """Make `function` work on two lanes, or on lanes and a number."""

    @intrinsic
    def operation(typing: Any, a: Any, b: Any) -> Any:
        def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
            return build(builder, _spread(context, builder, a, values[0]), _spread(context, builder, b, values[1]))

        return LANES(a, b), emit

    overload(function)(lambda a, b: (lambda a, b: operation(a, b)) if LANES in (a, b) else None)


overload(math.exp)(lambda x: (lambda x: _exp(x)) if x == LANES else None)
overload(abs)(lambda x: (lambda x: _abs(x)) if x == LANES else None)
_define(operator.truediv, lambda builder, a, b: builder.fdiv(a, b, flags=_FAST))
_define(operator.add, lambda builder, a, b: builder.fadd(a, b, flags=_FAST))
_define(operator.sub, lambda builder, a, b: builder.fsub(a, b, flags=_FAST))
_define(operator.mul, lambda builder, a, b: builder.fmul(a, b, flags=_FAST))
# A comparison gives 1 or 0 in each lane, so that multiplying by it masks, as it does with plain numbers.
_define(operator.ge, lambda builder, a, b: builder.uitofp(builder.fcmp_ordered(">=", a, b), _FLOATS))


@inlined
def add(array: Array, index: int, lanes: Any) -> None:
    store(array, index, load(array, index) + lanes)


@inlined
def scratch(size: int) -> Array:
    """A kernel's own zeros, which start on a cache line."""
    buffer = np.zeros(size + WIDTH, np.float32)
    skip = (WIDTH - np.int64(buffer.ctypes.data) // 4 % WIDTH) % WIDTH
    return buffer[skip : skip + size]
