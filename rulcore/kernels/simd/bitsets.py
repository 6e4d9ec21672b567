"""Sets of the numbers below `WIDTH`, as ``uint64`` vectors, which `vectors` loads, stores and intersects."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from rulcore.kernels.simd.vectors import Vector, call_llvm, repeat

_BITSET = Vector(types.uint64)
WORDS = _BITSET.lanes
WIDTH = 64 * WORDS
_VECTOR = ir.VectorType(ir.IntType(64), WORDS)


def _positions(builder: Any, member: Any) -> Any:
    """For each word, how far `member` lies above the word's first."""
    return builder.sub(repeat(builder, member, WORDS), _VECTOR(list(range(0, WIDTH, 64))))


def _shifted(builder: Any, word: int, positions: Any) -> Any:
    inside = builder.icmp_unsigned("<", positions, _VECTOR([64] * WORDS))
    return builder.select(inside, builder.shl(_VECTOR([word] * WORDS), positions), _VECTOR(None))


@intrinsic
def only(typing: Any, member: Any) -> Any:
    """The set of one member."""
    return _BITSET(types.int64), lambda context, builder, _, values: _shifted(builder, 1, _positions(builder, *values))


@intrinsic
def onwards(typing: Any, member: Any) -> Any:
    """The set of all numbers from `member` on. It may lie outside the range."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        positions, zeros = _positions(builder, *values), _VECTOR(None)
        return _shifted(builder, -1, builder.select(builder.icmp_signed(">", positions, zeros), positions, zeros))

    return _BITSET(types.int64), generate


@intrinsic
def toggle(typing: Any, left: Any, right: Any) -> Any:
    """The members of exactly one of two sets."""
    return _BITSET(_BITSET, _BITSET), lambda context, builder, _, sets: builder.xor(*sets)


@intrinsic
def sizes(typing: Any, left: Any, right: Any) -> Any:
    """The sizes of two sets, in the low and the high 32 bits, so that one sum across the words serves both."""

    def generate(context: Any, builder: Any, signature: Any, sets: Any) -> Any:
        low, high = (call_llvm(builder, f"llvm.ctpop.v{WORDS}i64", _VECTOR, members) for members in sets)
        both = builder.or_(low, builder.shl(high, _VECTOR([32] * WORDS)))
        return call_llvm(builder, f"llvm.vector.reduce.add.v{WORDS}i64", _VECTOR.element, both)

    return types.int64(_BITSET, _BITSET), generate
