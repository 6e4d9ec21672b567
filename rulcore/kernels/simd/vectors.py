"""Explicit vectors for kernels, for the loops that the compiler cannot vectorise by itself.

A float32 vector has `LANES` lanes and a float64 vector has 8. Vectors take ``+ - * /``, ``abs`` and comparisons, with
one another or with scalars; a comparison gives a mask, and masks take ``&`` and ``|``. Nothing checks bounds. All of it
is generic LLVM code that runs on any processor, except for x86 short cuts in `permute` and `compress`.
"""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

# The features that Numba compiles for, which NUMBA_CPU_FEATURES may set, and which key its disk cache.
_FEATURES = cpu_target.target_context.codegen().magic_tuple()[2].split(",")
_AVX512 = "+avx512f" in _FEATURES
LANES = 16 if _AVX512 else 8

inner_kernel: Any = partial(numba.njit, error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True)
"""Decorates a function that only kernels call, which may so take and return vectors and pointers."""

summing_kernel: Any = inner_kernel(fastmath={"reassoc", "contract"}, forceinline=True)
"""Decorates an inner kernel whose sums the compiler may reorder, so as to vectorise them.

It is inlined, and any inner kernel that calls it must be. Otherwise each caller optimises a copy of its own, perhaps to
another order, and a process runs whichever copy it happened to compile or load first.
"""

_INT = ir.IntType(32)
_INDICES = ir.VectorType(_INT, LANES)
_BITS = ir.IntType(LANES)


class Vector(types.Type):
    """Numba's type for a vector, or for a mask if `dtype` is boolean."""

    def __init__(self, dtype: Any, lanes: int | None = None) -> None:
        self.dtype = dtype
        self.lanes = lanes or (8 if dtype == types.float64 else LANES)
        super().__init__(f"Vector({dtype} x {self.lanes})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, ir.VectorType(manager.lookup(vector.dtype).get_value_type(), vector.lanes))


def call_llvm(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    """Emit a call of LLVM's own function `name`."""
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def _call_generic(builder: Any, name: str, first: Any, *others: Any) -> Any:
    return call_llvm(
        builder, f"llvm.{name}.v{first.type.count}{first.type.element.intrinsic_name}", first.type, first, *others
    )


def _shuffle(builder: Any, first: Any, second: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(_INT, len(lanes))(lanes))


def repeat(builder: Any, scalar: Any, lanes: int) -> Any:
    """Emit a vector with `scalar` in every lane."""
    single = builder.insert_element(ir.VectorType(scalar.type, lanes)(None), scalar, _INT(0))
    return _shuffle(builder, single, single, [0] * lanes)


def _first_vector(*kinds: Any) -> Any:
    return next((kind for kind in kinds if isinstance(kind, Vector)), None)


def _operands(context: Any, builder: Any, kinds: Any, values: Any) -> list[Any]:
    """The values, with each scalar among them repeated into a vector like the others."""
    vector = _first_vector(*kinds)
    return [
        value if kind == vector else repeat(builder, context.cast(builder, value, kind, vector.dtype), vector.lanes)
        for kind, value in zip(kinds, values, strict=True)
    ]


def _define_operator(function: Any, emit: Callable[..., Any], *, compares: bool = False) -> None:
    def result(left: Any, right: Any) -> Any:
        vector = _first_vector(left, right)
        return Vector(types.boolean, vector.lanes) if vector and compares else vector

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit(builder, *_operands(context, builder, signature.args, values))

    type_callable(function)(lambda context: result)
    for kinds in (Vector, Vector), (Vector, types.Number), (types.Number, Vector):
        lower_builtin(function, *kinds)(generate)


def _comparison(symbol: str) -> Callable[..., Any]:
    return lambda builder, left, right: builder.fcmp_ordered(symbol, left, right)


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define_operator(getattr(operator, _name), getattr(ir.IRBuilder, _instruction))
    _define_operator(getattr(operator, f"i{_name}"), getattr(ir.IRBuilder, _instruction))
for _name, _symbol in {"lt": "<", "le": "<=", "eq": "==", "ge": ">=", "gt": ">"}.items():
    _define_operator(getattr(operator, _name), _comparison(_symbol), compares=True)
_define_operator(operator.and_, ir.IRBuilder.and_)
_define_operator(operator.or_, ir.IRBuilder.or_)
for _function in abs, operator.neg:
    type_callable(_function)(lambda context: lambda vector: _first_vector(vector))
lower_builtin(abs, Vector)(lambda context, builder, signature, values: _call_generic(builder, "fabs", *values))
lower_builtin(operator.neg, Vector)(lambda context, builder, signature, values: builder.fneg(*values))


def _address(context: Any, builder: Any, kind: Any, source: Any, offset: Any) -> Any:
    start = context.make_array(kind)(context, builder, source).data if isinstance(kind, types.Array) else source
    return builder.gep(start, [offset])


@intrinsic
def pointer(typing: Any, source: Any, offset: Any) -> Any:
    """A pointer `offset` items into a contiguous array or another pointer. It does not keep the array alive."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _address(context, builder, source, *values)

    return types.CPointer(source.dtype)(source, types.intp), generate


@intrinsic
def load(typing: Any, source: Any, offset: Any) -> Any:
    """The vector that starts `offset` items into a contiguous array or a pointer."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = context.get_value_type(signature.return_type)
        address = builder.bitcast(_address(context, builder, source, *values), kind.as_pointer())
        return builder.load(address, align=1, typ=kind)

    return Vector(source.dtype)(source, types.intp), generate


@intrinsic
def store(typing: Any, target: Any, offset: Any, vector: Any) -> Any:
    """Write a vector `offset` items into a contiguous array or a pointer."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _address(context, builder, target, *values[:2])
        builder.store(values[2], builder.bitcast(address, values[2].type.as_pointer()), align=1)

    return types.void(target, types.intp, Vector(target.dtype)), generate


@intrinsic
def broadcast(typing: Any, scalar: Any) -> Any:
    """A vector with a float32 or float64 in every lane."""
    vector = Vector(scalar)
    return vector(scalar), lambda context, builder, signature, values: repeat(builder, values[0], vector.lanes)


@intrinsic
def lane_numbers(typing: Any) -> Any:
    """The float32 vector 0, 1, 2 and so on."""
    numbers = ir.VectorType(ir.FloatType(), LANES)([float(lane) for lane in range(LANES)])
    return Vector(types.float32)(), lambda *_: numbers


@intrinsic
def fma(typing: Any, first: Any, second: Any, addend: Any) -> Any:
    """``first * second + addend``, in one step where the processor can."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _call_generic(builder, "fmuladd", *_operands(context, builder, signature.args, values))

    return _first_vector(first, second, addend)(first, second, addend), generate


@intrinsic
def where(typing: Any, mask: Any, chosen: Any, other: Any) -> Any:
    """`chosen` in the lanes of the mask and `other` in the rest."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.select(values[0], *_operands(context, builder, signature.args[1:], values[1:]))

    return _first_vector(chosen, other)(mask, chosen, other), generate


def _rearrange(lanes: range | list[int], first: Any, *others: Any) -> Any:
    """The signature and code of an intrinsic that picks `lanes` from its first two arguments, laid end to end."""
    return first(first, *others), lambda context, builder, _, values: _shuffle(
        builder, values[0], values[1], list(lanes)
    )


@intrinsic(prefer_literal=True)
def ahead(typing: Any, vector: Any, following: Any, count: Any) -> Any:
    """The items `count` places after those of `vector`, given the vector that follows it. `count` is a constant."""
    return _rearrange(range(count.literal_value, count.literal_value + vector.lanes), vector, following, count)


@intrinsic(prefer_literal=True)
def behind(typing: Any, previous: Any, vector: Any, count: Any) -> Any:
    """The items `count` places before those of `vector`, given the vector before it. `count` is a constant."""
    start = vector.lanes - count.literal_value
    return _rearrange(range(start, start + vector.lanes), previous, vector, count)


@intrinsic(prefer_literal=True)
def unzip_pairs(typing: Any, first: Any, second: Any, parity: Any) -> Any:
    """Of two vectors, the even pairs of lanes (0, 1, 4, 5...) if the constant `parity` is 0, and the odd ones if 1."""
    lanes = [lane for lane in range(2 * first.lanes) if lane // 2 % 2 == parity.literal_value]
    return _rearrange(lanes, first, second, parity)


@intrinsic(prefer_literal=True)
def zip_pairs(typing: Any, even: Any, odd: Any, half: Any) -> Any:
    """Undo `unzip_pairs`: the first vector if the constant `half` is 0, and the second if 1."""
    lanes = [lane // 4 * 2 + lane % 2 + lane // 2 % 2 * even.lanes for lane in range(2 * even.lanes)]
    return _rearrange(lanes[half.literal_value * even.lanes :][: even.lanes], even, odd, half)


@intrinsic
def bits(typing: Any, mask: Any) -> Any:
    """A mask as an integer, with lane 0 in the lowest bit."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.zext(builder.bitcast(values[0], ir.IntType(mask.lanes)), ir.IntType(64))

    return types.int64(mask), generate


@intrinsic
def count_bits(typing: Any, word: Any) -> Any:
    """How many bits of an integer are set."""
    return types.int64(types.int64), lambda context, builder, signature, values: builder.ctpop(*values)


def _look_up(context: Any, builder: Any, name: str, table: np.ndarray, word: Any) -> Any:
    """The row of a table of lane numbers that the 8 lowest bits of `word` pick."""
    row = ir.VectorType(ir.IntType(8), LANES)
    rows = context.insert_unique_const(builder.module, name, cgutils.make_bytearray(table.astype(np.uint8).tobytes()))
    address = builder.gep(builder.bitcast(rows, row.as_pointer()), [builder.and_(word, word.type(255))])
    return builder.zext(builder.load(address, align=1, typ=row), _INDICES)


def _bits_of_each_byte() -> np.ndarray:
    return np.arange(256)[:, None] >> np.arange(8) & 1


def _permute(builder: Any, vector: Any, indices: Any) -> Any:
    if "+avx2" in _FEATURES:
        name = "llvm.x86.avx512.permvar.sf.512" if _AVX512 else "llvm.x86.avx2.permps"
        return call_llvm(builder, name, vector.type, vector, indices)
    result = vector
    for lane in map(_INT, range(LANES)):
        item = builder.extract_element(vector, builder.extract_element(indices, lane))
        result = builder.insert_element(result, item, lane)
    return result


@intrinsic(prefer_literal=True)
def ranks(typing: Any, word: Any, half: Any) -> Any:
    """Indices for `permute`: for each bit of `word`, how many lower bits are set.

    The constant `half` is 0 for the lowest `LANES` bits, and 1 for the next.
    """
    skipped = half.literal_value * LANES

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        word = builder.trunc(values[0], _INT)
        if _AVX512:
            below = _INDICES([2 ** (skipped + lane) - 1 for lane in range(LANES)])
            return _call_generic(builder, "ctpop", builder.and_(repeat(builder, word, LANES), below))
        flags = _bits_of_each_byte()
        own = _look_up(context, builder, "simd.ranks", flags.cumsum(axis=1) - flags, builder.lshr(word, _INT(skipped)))
        return builder.add(own, repeat(builder, builder.ctpop(builder.and_(word, _INT(2**skipped - 1))), LANES))

    return Vector(types.int32)(types.int64, half), generate


@intrinsic
def permute(typing: Any, vector: Any, indices: Any) -> Any:
    """``vector[indices]``, for float32."""
    return vector(Vector(types.float32), indices), lambda context, builder, _, values: _permute(builder, *values)


@intrinsic
def compress(typing: Any, vector: Any, word: Any) -> Any:
    """The float32 lanes whose bits are set in `word`, moved to the front. The lanes after them hold anything."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lanes, chosen = values
        if not _AVX512:
            order = np.argsort(1 - _bits_of_each_byte(), axis=1, kind="stable")
            return _permute(builder, lanes, _look_up(context, builder, "simd.compress", order, chosen))
        mask = builder.bitcast(builder.trunc(chosen, _BITS), ir.VectorType(ir.IntType(1), LANES))
        # Merging into the source itself avoids the false dependency that the zeroing form has on AMD processors.
        return call_llvm(builder, "llvm.x86.avx512.mask.compress.v16f32", lanes.type, lanes, lanes, mask)

    return vector(Vector(types.float32), types.int64), generate
