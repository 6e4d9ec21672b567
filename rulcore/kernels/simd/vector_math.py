"""Exponentials and powers of vectors, good to about eight digits in float64, and the small steps they are made of."""

import math
from functools import reduce
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, register_jitable

from rulcore.kernels.simd.vectors import Vector, fma, inner_kernel, repeat, where

_DOUBLES = Vector(types.float64)
DOUBLE_LANES = _DOUBLES.lanes
_LOG2_E = math.log2(math.e)


@intrinsic
def lanes(typing: Any, vector: Any) -> Any:
    """The lanes of a vector as a tuple."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        items = [builder.extract_element(values[0], ir.IntType(32)(lane)) for lane in range(vector.lanes)]
        return context.make_tuple(builder, signature.return_type, items)

    return types.UniTuple(vector.dtype, vector.lanes)(vector), generate


@intrinsic
def as_doubles(typing: Any, vector: Any) -> Any:
    """A float64 vector with the same sum, in which a long sum of float32 vectors loses no digits."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        wide = ir.VectorType(ir.DoubleType(), vector.lanes)
        widened = values[0] if vector.dtype == types.float64 else builder.fpext(values[0], wide)
        picks = np.minimum(np.arange(max(vector.lanes, DOUBLE_LANES)), vector.lanes).reshape(-1, DOUBLE_LANES)
        indices = ir.VectorType(ir.IntType(32), DOUBLE_LANES)
        return reduce(builder.fadd, [builder.shuffle_vector(widened, wide(None), indices(p)) for p in picks.tolist()])

    return _DOUBLES(vector), generate


@intrinsic
def lanes_from(typing: Any, vector: Any, first: Any) -> Any:
    """The mask of a vector's lanes from `first` on, which may lie outside it."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        numbers = ir.VectorType(ir.IntType(32), vector.lanes)(list(range(vector.lanes)))
        return builder.icmp_signed(">=", numbers, repeat(builder, values[1], vector.lanes))

    return Vector(types.boolean, vector.lanes)(vector, types.int32), generate


@intrinsic
def _number_format(typing: Any, vector: Any) -> Any:
    """Of a vector's type: a rounder, the exponent's bias, and the most octaves that `exp` goes down.

    Adding the rounder rounds to a whole number, left biased in the lowest bits.
    """
    number = np.finfo(vector.dtype.name)
    constants = 1.5 * 2.0**number.nmant + number.maxexp - 1, number.maxexp - 1.0, number.maxexp - 24.0
    kind = types.UniTuple(types.float64, 3)
    return kind(vector), lambda context, builder, *_: context.get_constant_generic(builder, kind, constants)


def _words(vector: Any) -> tuple[Any, Any]:
    """The integer type of a vector's bits, and the length of the mantissa in each of its lanes."""
    words = ir.VectorType(ir.IntType(vector.dtype.bitwidth), vector.lanes)
    return words, words(int(np.finfo(vector.dtype.name).nmant))


@intrinsic
def _low_bits_as_exponent(typing: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        words, mantissa = _words(vector)
        return builder.bitcast(builder.shl(builder.bitcast(values[0], words), mantissa), values[0].type)

    return vector(vector), generate


@intrinsic
def _biased_exponent(typing: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        words, mantissa = _words(vector)
        return builder.uitofp(builder.lshr(builder.bitcast(values[0], words), mantissa), values[0].type)

    return vector(vector), generate


@inner_kernel(forceinline=True)
def maximum(first: Any, second: Any) -> Any:
    return where(first > second, first, second)


@inner_kernel(forceinline=True)
def minimum(first: Any, second: Any) -> Any:
    return where(first < second, first, second)


@inner_kernel(forceinline=True)
def exp(x: Any) -> Any:
    """``e ** x``, if it does not overflow. It is exactly 1 at 0.

    Its floor, which NaN gives too, is 2 ** -1000 in float64 and 2 ** -104 in float32.
    """
    rounder, _, octaves = _number_format(x)
    x = maximum(x * _LOG2_E, -octaves)
    rounded = x + rounder
    rest = x - (rounded - rounder)
    # (2 ** rest - 1) / rest, interpolated at the Chebyshev points of [-1/2, 1/2].
    slope = fma(fma(0.00015453162941980736, rest, 0.0013390863364174759), rest, 0.00961808255728395)
    slope = fma(fma(fma(slope, rest, 0.055503571142201544), rest, 0.24022650760568132), rest, 0.6931471880262287)
    return fma(slope, rest, 1.0) * _low_bits_as_exponent(rounded)


@inner_kernel(forceinline=True)
def power(x: Any, n: float) -> Any:
    """``x ** n`` for x >= 0 and n > 0. A result near the top of the type's range is only sure to be huge."""
    if n == 2:
        return x * x
    if n == int(n):
        product = x
        for _ in range(1, int(n)):
            product = product * x
        return product
    rounder, bias, octaves = _number_format(x)
    octave = _biased_exponent(x * math.sqrt(2)) - bias
    near_one = x * _low_bits_as_exponent(rounder - octave)
    z = (near_one - 1) / (near_one + 1)
    square = z * z
    arctanh = z * fma(fma(fma(fma(1 / 9, square, 1 / 7), square, 1 / 5), square, 1 / 3), square, 1.0)
    return exp(minimum(fma(octave, n / _LOG2_E, arctanh * (2 * n)), octaves / _LOG2_E))


@register_jitable
def aligned_empty(size: int, dtype: Any) -> np.ndarray:
    """An array that starts on a cache line, so that its vectors do not straddle two."""
    spare = np.empty(size + 16, dtype)
    start = -np.int64(spare.ctypes.data) % 64 // spare.itemsize
    return spare[start : start + size]
