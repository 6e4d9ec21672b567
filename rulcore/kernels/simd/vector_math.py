"""Exponentials and powers of float64 vectors, good to about eight digits, and the small steps they are made of."""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, register_jitable

from rulcore.kernels.simd.vectors import Vector, fma, inner_kernel, where

_DOUBLES = Vector(types.float64)
DOUBLE_LANES = _DOUBLES.lanes
_WORDS = ir.VectorType(ir.IntType(64), DOUBLE_LANES)
_MANTISSA_BITS = 52
_BIAS = 1023
_ROUNDER = 1.5 * 2.0**_MANTISSA_BITS + _BIAS  # Adding it rounds to a whole number, left biased in the lowest bits.
_LOG2_E = math.log2(math.e)


@intrinsic
def lanes(typing: Any, vector: Any) -> Any:
    """The lanes of a vector as a tuple."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        items = [builder.extract_element(values[0], ir.IntType(32)(lane)) for lane in range(vector.lanes)]
        return context.make_tuple(builder, signature.return_type, items)

    return types.UniTuple(vector.dtype, vector.lanes)(vector), generate


@intrinsic
def _low_bits_as_exponent(typing: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.bitcast(builder.shl(builder.bitcast(values[0], _WORDS), _WORDS(_MANTISSA_BITS)), values[0].type)

    return _DOUBLES(_DOUBLES), generate


@intrinsic
def _biased_exponent(typing: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.uitofp(builder.lshr(builder.bitcast(values[0], _WORDS), _WORDS(_MANTISSA_BITS)), values[0].type)

    return _DOUBLES(_DOUBLES), generate


@inner_kernel(forceinline=True)
def maximum(first: Any, second: Any) -> Any:
    return where(first > second, first, second)


@inner_kernel(forceinline=True)
def minimum(first: Any, second: Any) -> Any:
    return where(first < second, first, second)


@inner_kernel(forceinline=True)
def exp(x: Any) -> Any:
    """``e ** x`` for x up to 700. It is exactly 1 at 0, and stays at 2 ** -1000 below about -693."""
    x = maximum(x * _LOG2_E, -1000.0)
    rounded = x + _ROUNDER
    rest = x - (rounded - _ROUNDER)
    # (2 ** rest - 1) / rest, interpolated at the Chebyshev points of [-1/2, 1/2].
    slope = fma(fma(0.00015453162941980736, rest, 0.0013390863364174759), rest, 0.00961808255728395)
    slope = fma(fma(fma(slope, rest, 0.055503571142201544), rest, 0.24022650760568132), rest, 0.6931471880262287)
    return fma(slope, rest, 1.0) * _low_bits_as_exponent(rounded)


@inner_kernel(forceinline=True)
def power(x: Any, n: float) -> Any:
    """``x ** n`` for x >= 0 and n > 0. A result above ``e ** 700`` is only sure to be that large."""
    if n == 2:
        return x * x
    if n == int(n):
        product = x
        for _ in range(1, int(n)):
            product = product * x
        return product
    octave = _biased_exponent(x * math.sqrt(2)) - _BIAS
    near_one = x * _low_bits_as_exponent(_ROUNDER - octave)
    z = (near_one - 1) / (near_one + 1)
    square = z * z
    arctanh = z * fma(fma(fma(fma(1 / 9, square, 1 / 7), square, 1 / 5), square, 1 / 3), square, 1.0)
    return exp(minimum(fma(octave, n / _LOG2_E, arctanh * (2 * n)), 700.0))


@register_jitable
def aligned_empty(size: int, dtype: Any) -> np.ndarray:
    """An array that starts on a cache line, so that its vectors do not straddle two."""
    spare = np.empty(size + 16, dtype)
    start = -np.int64(spare.ctypes.data) % 64 // spare.itemsize
    return spare[start : start + size]
