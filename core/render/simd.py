"""A SIMD vector of sixteen float32 values, which kernels use as one number.

numba seldom vectorises a loop as short as one splat's pixels. With this type a formula is written once, and serves
a block of pixels on the CPU and a single pixel on CUDA. LLVM splits it to fit AVX2 or NEON.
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

from ..support.arrays import Array
from ..support.kernels import inlined

SIMD_WIDTH = 16  # one AVX-512 register
Vector = Any  # in annotations; it exists only inside kernels
_FLOATS, _INTS = ir.VectorType(ir.FloatType(), SIMD_WIDTH), ir.VectorType(ir.IntType(32), SIMD_WIDTH)
_FAST = ("contract", "nsz", "arcp", "nnan")  # with nnan, multiplying by a comparison becomes a mask
_EXP2 = (0.0018775767, 0.0089893397, 0.055826318, 0.24015361, 0.69315308, 0.99999994)  # minimax for 2 ** x on 0..1


class _VectorType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Float32x16")


_VECTOR = _VectorType()
register_model(_VectorType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


def _broadcast(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    """A vector as it is; a number in every element."""
    if kind == _VECTOR:
        return value
    first = builder.insert_element(_FLOATS(None), context.cast(builder, value, kind, types.float32), ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, _INTS(None))


def _pointer(context: Any, builder: Any, kind: Any, array: Any, index: Any) -> Any:
    return builder.bitcast(
        builder.gep(context.make_array(kind)(context, builder, array).data, [index]), _FLOATS.as_pointer()
    )


def _call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    signature = ir.FunctionType(result, [value.type for value in values])
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.v{SIMD_WIDTH}f32")
    return builder.call(function, values, fastmath=("reassoc", *_FAST))


@intrinsic
def load(typing: Any, array: Any, index: Any) -> Any:
    """The values of a contiguous float32 array from the flat `index` on."""
    return _VECTOR(array, types.intp), lambda context, builder, _, values: builder.load(
        _pointer(context, builder, array, *values), align=4
    )


@intrinsic
def store(typing: Any, array: Any, index: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        builder.store(
            _broadcast(context, builder, vector, values[2]), _pointer(context, builder, array, *values[:2]), align=4
        )

    return types.void(array, types.intp, vector), emit


@intrinsic
def reduce_sum(typing: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return _call(builder, "vector.reduce.fadd", ir.FloatType(), ir.FloatType()(0), *values)

    return types.float32(_VECTOR), emit


@intrinsic
def reduce_sums(typing: Any, group: Any) -> Any:
    """The sums of up to 16 vectors as the first elements of one, for the price of about three `reduce_sum`s."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        parts = cgutils.unpack_tuple(builder, values[0]) + [_FLOATS(0.0)] * (SIMD_WIDTH - len(group))
        even, odd = (_INTS(list(range(first, 2 * SIMD_WIDTH, 2))) for first in (0, 1))
        while len(parts) > 1:
            parts = [
                builder.fadd(builder.shuffle_vector(a, b, even), builder.shuffle_vector(a, b, odd))
                for a, b in zip(parts[::2], parts[1::2], strict=True)
            ]
        return parts[0]

    return _VECTOR(group), emit


@intrinsic
def bits_above(typing: Any, vector: Any, level: Any) -> Any:
    """One bit for each element that exceeds `level`."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        above = builder.fcmp_ordered(">", values[0], _broadcast(context, builder, level, values[1]))
        return builder.zext(builder.bitcast(above, ir.IntType(SIMD_WIDTH)), ir.IntType(64))

    return types.int64(_VECTOR, level), emit


@intrinsic
def _abs(typing: Any, vector: Any) -> Any:
    return _VECTOR(_VECTOR), lambda context, builder, _, values: _call(builder, "fabs", _FLOATS, *values)


@intrinsic
def _exp(typing: Any, vector: Any) -> Any:
    """e^x = 2^floor(y) 2^(y - floor(y)) with y = x / ln 2, which is clamped at -60 to keep clear of denormals."""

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

    return _VECTOR(_VECTOR), emit


def _define(function: Any, build: Callable[[Any, Any, Any], Any]) -> None:
    """Make `function` work on two vectors, or on a vector and a number."""

    @intrinsic
    def operation(typing: Any, a: Any, b: Any) -> Any:
        def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
            return build(
                builder, _broadcast(context, builder, a, values[0]), _broadcast(context, builder, b, values[1])
            )

        return _VECTOR(a, b), emit

    overload(function)(lambda a, b: (lambda a, b: operation(a, b)) if _VECTOR in (a, b) else None)


overload(math.exp)(lambda x: (lambda x: _exp(x)) if x == _VECTOR else None)
overload(abs)(lambda x: (lambda x: _abs(x)) if x == _VECTOR else None)
_define(operator.truediv, lambda builder, a, b: builder.fdiv(a, b, flags=_FAST))
_define(operator.add, lambda builder, a, b: builder.fadd(a, b, flags=_FAST))
_define(operator.sub, lambda builder, a, b: builder.fsub(a, b, flags=_FAST))
_define(operator.mul, lambda builder, a, b: builder.fmul(a, b, flags=_FAST))
# A comparison gives 1 or 0 in each element, so that multiplying by it masks, as it does with plain numbers.
_define(operator.ge, lambda builder, a, b: builder.uitofp(builder.fcmp_ordered(">=", a, b), _FLOATS))


@inlined
def add(array: Array, index: int, vector: Any) -> None:
    store(array, index, load(array, index) + vector)


@inlined
def scratch(size: int) -> Array:
    """A kernel's own zeros, which start on a cache line."""
    buffer = np.zeros(size + SIMD_WIDTH, np.float32)
    skip = (SIMD_WIDTH - np.int64(buffer.ctypes.data) // 4 % SIMD_WIDTH) % SIMD_WIDTH
    return buffer[skip : skip + size]
