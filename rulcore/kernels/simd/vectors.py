"""Explicit vectors for kernels, for the loops that the compiler cannot vectorise by itself.

A float32 vector has `LANES` lanes and a float64 vector has 8. Vectors take ``+ - * /``, ``abs`` and comparisons, with
one another or with scalars; a comparison gives a mask, and masks take ``&`` and ``|``. Nothing checks bounds. All of it
is generic LLVM code that runs on any processor.
"""

import operator
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

# The features that Numba compiles for, which NUMBA_CPU_FEATURES may set, and which key its disk cache.
FEATURES = cpu_target.target_context.codegen().magic_tuple()[2].split(",")
LANES = 16 if "+avx512f" in FEATURES else 8 if "+avx2" in FEATURES else 4

inner_kernel: Any = partial(numba.njit, error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True)
"""Decorates a function that only kernels call, which may so take and return vectors and pointers."""

summing_kernel: Any = inner_kernel(fastmath={"reassoc", "contract"}, forceinline=True)
"""Decorates an inner kernel whose sums the compiler may reorder, so as to vectorise them.

It is inlined, and any inner kernel that calls it must be. Otherwise each caller optimises a copy of its own, perhaps to
another order, and a process runs whichever copy it happened to compile or load first.
"""

_INT = ir.IntType(32)


class Vector(types.Type):
    """Numba's type for a vector, or for a mask if `dtype` is boolean."""

    def __init__(self, dtype: Any, lanes: int | None = None) -> None:
        self.dtype = dtype
        self.lanes = lanes or {types.float64: 8, types.float32: LANES}.get(dtype, max(LANES, 8))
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


def shuffle(builder: Any, first: Any, second: Any, lanes: Sequence[int]) -> Any:
    """Emit the `lanes` of two vectors, laid end to end."""
    return builder.shuffle_vector(first, second, ir.VectorType(_INT, len(lanes))(list(lanes)))


def repeat(builder: Any, scalar: Any, lanes: int) -> Any:
    """Emit a vector with `scalar` in every lane."""
    single = builder.insert_element(ir.VectorType(scalar.type, lanes)(None), scalar, _INT(0))
    return shuffle(builder, single, single, [0] * lanes)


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
def prefetch(typing: Any, source: Any, offset: Any) -> Any:
    """Start to bring the item at `offset` from a pointer into the second-level cache. It need not exist."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = builder.bitcast(builder.gep(values[0], values[1:]), cgutils.voidptr_t)
        call_llvm(builder, "llvm.prefetch.p0", ir.VoidType(), address, _INT(0), _INT(2), _INT(1))

    return types.void(source, types.intp), generate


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
