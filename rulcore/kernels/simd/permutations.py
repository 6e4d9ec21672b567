"""Moving float32 numbers between the lanes of vectors: in fixed patterns, or as the bits of a word say.

LLVM has no generic form of the latter, and would move one lane at a time. So each family of processors gets its own
instruction here, and only unknown ones are served lane by lane.
"""

from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from rulcore.kernels.simd.vectors import FEATURES, LANES, Vector, call_llvm, repeat, shuffle

COMPRESSES_BYTES = "+avx512vbmi2" in FEATURES
"""Whether `compress_four` may be used."""

_BYTE, _INT, _LONG = ir.IntType(8), ir.IntType(32), ir.IntType(64)
_INDICES = ir.VectorType(_INT, LANES)
_FLOATS = Vector(types.float32)


def _rearrange(lanes: Sequence[int], first: Any, *others: Any) -> Any:
    """The signature and code of an intrinsic that picks `lanes` from its first two arguments, laid end to end."""
    return first(first, *others), lambda context, builder, _, values: shuffle(builder, values[0], values[1], lanes)


def _slide(start: int, first: Any, *others: Any) -> Any:
    """Like `_rearrange`, for the `LANES` lanes from `start` on."""
    if LANES == 4 or (LANES == 8 and start % 2 == 0):
        return _rearrange(range(start, start + LANES), first, *others)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        # LLVM chooses these instructions only for integers. Its choice for floats slows a loop by up to a half.
        binding.initialize_native_asmparser()
        low, high = values[:2]
        instruction = f"valignd $${start}"
        if LANES == 8:  # It slides each half apart.
            middle = shuffle(builder, low, high, range(4, 12))
            instruction, low, high = f"vpalignr $${start % 4 * 4}", *((low, middle) if start < 4 else (middle, high))
        slide = ir.InlineAsm(ir.FunctionType(low.type, [low.type] * 2), f"{instruction}, $1, $2, $0", "=v,v,v")
        return builder.call(slide, [low, high], attrs=["readnone", "nounwind"])

    return first(first, *others), generate


@intrinsic(prefer_literal=True)
def ahead(typing: Any, vector: Any, following: Any, count: Any) -> Any:
    """The items `count` places after those of `vector`, given the vector that follows it. `count` is a constant."""
    return _slide(count.literal_value, vector, following, count)


@intrinsic(prefer_literal=True)
def behind(typing: Any, previous: Any, vector: Any, count: Any) -> Any:
    """The items `count` places before those of `vector`, given the vector before it. `count` is a constant."""
    return _slide(LANES - count.literal_value, previous, vector, count)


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
def joined_bits(typing: Any, masks: Any) -> Any:
    """A tuple of four masks as one integer, with lane 0 of the first in the lowest bit."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        a, b, c, d = parts = cgutils.unpack_tuple(builder, values[0])
        if LANES == 8:  # AVX2 joins masks slowly, and integers fast.
            words = [builder.zext(builder.bitcast(part, _BYTE), _LONG) for part in parts]
            return reduce(builder.or_, (builder.shl(word, _LONG(8 * place)) for place, word in enumerate(words)))
        low, high = shuffle(builder, a, b, range(2 * LANES)), shuffle(builder, c, d, range(2 * LANES))
        word = builder.bitcast(shuffle(builder, low, high, range(4 * LANES)), ir.IntType(4 * LANES))
        return builder.zext(word, _LONG)

    return types.int64(masks), generate


def _is_arm(builder: Any) -> bool:
    return builder.module.triple.startswith(("aarch64", "arm64"))


def _lane_bits() -> np.ndarray:
    """A row for each word of `LANES` bits."""
    return np.arange(2**LANES)[:, None] >> np.arange(LANES) & 1


def _look_up(context: Any, builder: Any, name: str, table: np.ndarray, kind: Any, word: Any) -> Any:
    """The row of a table that the lowest bits of `word` pick."""
    rows = context.insert_unique_const(builder.module, f"simd.{name}", cgutils.make_bytearray(table.tobytes()))
    rows.align = 64
    address = builder.gep(builder.bitcast(rows, kind.as_pointer()), [builder.and_(word, word.type(len(table) - 1))])
    return builder.load(address, typ=kind)


def _look_up_indices(context: Any, builder: Any, name: str, lanes: np.ndarray, word: Any) -> Any:
    """A row of lane numbers, as `_permute` takes them: 128-bit processors number each lane's four bytes."""
    indices = lanes * 0x04040404 + 0x03020100 if LANES == 4 else lanes
    return _look_up(context, builder, name, indices.astype(np.uint32), _INDICES, word)


def _permute(builder: Any, vector: Any, indices: Any) -> Any:
    if LANES > 4:
        name = "llvm.x86.avx512.permvar.sf.512" if LANES == 16 else "llvm.x86.avx2.permps"
        return call_llvm(builder, name, vector.type, vector, indices)
    if _is_arm(builder) or "+ssse3" in FEATURES or "+sse4.2" in FEATURES:
        name = "llvm.aarch64.neon.tbl1.v16i8" if _is_arm(builder) else "llvm.x86.ssse3.pshuf.b.128"
        as_bytes = [builder.bitcast(operand, ir.VectorType(_BYTE, 16)) for operand in (vector, indices)]
        return builder.bitcast(call_llvm(builder, name, as_bytes[0].type, *as_bytes), vector.type)
    result = vector
    for lane in map(_INT, range(LANES)):
        item = builder.extract_element(vector, builder.lshr(builder.extract_element(indices, lane), _INT(26)))
        result = builder.insert_element(result, item, lane)
    return result


@intrinsic
def count_lanes(typing: Any, word: Any) -> Any:
    """How many of the lowest `LANES` bits are set."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if _is_arm(builder):  # It counts bits only in vector registers, and the way there and back is slow.
            return _look_up(context, builder, "counts", _lane_bits().sum(axis=1, dtype=np.int64), _LONG, *values)
        return builder.ctpop(builder.and_(values[0], _LONG(2**LANES - 1)))

    return types.int64(types.int64), generate


@intrinsic(prefer_literal=True)
def ranks(typing: Any, words: Any, word: Any, first: Any, part: Any) -> Any:
    """Indices for `permute`: for each of `LANES` bits, how many are set after bit `first` and up to that one.

    `words` points to the bits, and `word` holds those from `first` on, which is a multiple of `LANES`. The constant
    `part`, 0 to 3, says how many vectors after `first` the bits start. A rank must be less than `LANES`.
    """
    skipped = part.literal_value * LANES

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def bits_from(bit: int) -> Any:  # Read from memory, from where they reach a vector sooner than from a register.
            bit = builder.add(values[2], _LONG(bit))
            address = builder.gep(builder.bitcast(values[0], _BYTE.as_pointer()), [builder.lshr(bit, _LONG(3))])
            word = builder.load(builder.bitcast(address, _INT.as_pointer()), align=1, typ=_INT)
            return builder.lshr(word, builder.trunc(builder.and_(bit, _LONG(7)), _INT))

        if LANES == 16:
            start = skipped // 32 * 32
            masks = _INDICES([(2 << bit) - 2 for bit in range(skipped - start, skipped - start + LANES)])
            own = call_llvm(
                builder, "llvm.ctpop.v16i32", _INDICES, builder.and_(repeat(builder, bits_from(start), LANES), masks)
            )
        else:
            start, table = skipped, _lane_bits().cumsum(axis=1) - _lane_bits()[:, :1]
            own = _look_up_indices(context, builder, "ranks", table, bits_from(start))
        if not start:
            return own
        before = builder.ctpop(builder.and_(values[1], _LONG((2 << start) - 2)))
        steps = np.arange(LANES, dtype=np.uint32) * (0x04040404 if LANES == 4 else 1)
        return builder.add(own, repeat(builder, _look_up(context, builder, "steps", steps, _INT, before), LANES))

    return Vector(types.int32, LANES)(words, types.int64, types.int64, part), generate


@intrinsic
def permute(typing: Any, vector: Any, indices: Any) -> Any:
    """``vector[indices]``, for indices from `ranks`."""
    return _FLOATS(_FLOATS, indices), lambda context, builder, _, values: _permute(builder, *values)


@intrinsic
def compress(typing: Any, vector: Any, word: Any) -> Any:
    """The numbers and the values of the lanes whose bits are set, moved to the front. Later lanes hold anything."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lanes, chosen = values
        if LANES == 16:
            results = [_compress(builder, "f32", source, chosen) for source in (lanes.type(list(range(LANES))), lanes)]
        else:
            order = np.argsort(1 - _lane_bits(), axis=1, kind="stable")
            results = [
                _look_up(context, builder, "numbers", order.astype(np.float32), lanes.type, chosen),
                _permute(builder, lanes, _look_up_indices(context, builder, "order", order, chosen)),
            ]
        return context.make_tuple(builder, signature.return_type, results)

    return types.UniTuple(_FLOATS, 2)(_FLOATS, types.int64), generate


def _compress(builder: Any, element: str, vector: Any, word: Any) -> Any:
    count = vector.type.count
    mask = builder.bitcast(builder.trunc(word, ir.IntType(count)), ir.VectorType(ir.IntType(1), count))
    # Merging into the source itself avoids the false dependency that the zeroing form has on AMD processors.
    return call_llvm(builder, f"llvm.x86.avx512.mask.compress.v{count}{element}", vector.type, vector, vector, mask)


@intrinsic(prefer_literal=True)
def compress_four(typing: Any, vectors: Any, word: Any, part: Any) -> Any:
    """`compress` for a tuple of four vectors, laid end to end. The constant `part` picks a vector of the result."""
    wanted = range(part.literal_value * LANES, (part.literal_value + 1) * LANES)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        sources = cgutils.unpack_tuple(builder, values[0])
        kind, name = sources[0].type, "llvm.x86.avx512.vpermi2var.ps.512"
        chosen = _compress(builder, "i8", ir.VectorType(_BYTE, 64)(list(range(64))), values[1])
        indices = builder.zext(shuffle(builder, chosen, chosen, wanted), _INDICES)
        low, high = (call_llvm(builder, name, kind, sources[at], indices, sources[at + 1]) for at in (0, 2))
        picked = builder.select(builder.icmp_signed("<", indices, _INDICES([32] * LANES)), low, high)
        return context.make_tuple(builder, signature.return_type, [builder.sitofp(indices, kind), picked])

    return types.UniTuple(_FLOATS, 2)(vectors, types.int64, part), generate
