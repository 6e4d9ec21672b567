"""Splitting a membership into a factor for each template, for exponents 1 and 2, so that sweeps can sum it.

For t >= 0 the membership exp(-t ** n) is a sum of at most four complex exponentials, so that of a difference splits
into a product: membership(a - b) = source(a) . target(b) for a >= b, each factor a vector of eight reals.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from rulcore.kernels.simd.vector_math import DOUBLE_LANES as WIDTH
from rulcore.kernels.simd.vector_math import aligned_empty
from rulcore.kernels.simd.vectors import broadcast, fma, inner_kernel, load

# exp(-t ** n) = Re sum(weight * exp(-rate * t)), as (rate, weight). For n = 2 this is a weighted minimax fit: for every
# t >= 0 its error is under 5e-8, and under 2e-6 of 1 - exp(-t ** 2), which matters to very smooth signals.
EXPONENTIALS = {
    1: [(1, 1), (0, 0), (0, 0), (0, 0)],
    2: [
        (3.3985210178916345 + 0.6457594241294407j, 5.263218577321301 + 10.585098667501528j),
        (3.3666105187584776 + 1.962864057627756j, -4.844784152613336 - 0.9758806588435778j),
        (3.2979890874652313 + 3.3706969552152914j, 0.5862531892565537 - 0.4588497205158298j),
        (3.1765968093469623 + 5.01041274866946j, -0.004687613964520665 + 0.02434147534938282j),
    ],
}
_SLAB = 380  # The exponentials fit in float64 over this range of a coordinate.
_OVERLAP = 30  # No pair farther apart than this counts.
_KNOTS_PER_UNIT = 4
_TAYLOR_TERMS = 7
_FIRST_KNOT = 2 * _TAYLOR_TERMS * WIDTH


def over_slabs(slab_sum: Callable[[float, float], float], lowest: float, highest: float) -> float:
    """Cover a range with overlapping slabs and count each pair once. All but the spikiest signals fit in one slab."""
    step, start = _SLAB - _OVERLAP, -_SLAB / 2
    first = min(0, math.floor((lowest - start) / step))
    last = max(0, math.floor((highest - start - _OVERLAP) / step))
    lows = [start + slab * step for slab in range(first, last + 1)]
    return sum(slab_sum(low, low + _SLAB) for low in lows) - sum(slab_sum(low, low + _OVERLAP) for low in lows[1:])


@cache
def factor_table(n: float) -> np.ndarray:
    """Taylor coefficients of exp(rate * t), real parts then imaginary, and then the two factors at each knot."""
    rates, weights = np.array(EXPONENTIALS[int(n)], complex).T
    taylor = np.array([(rates / _KNOTS_PER_UNIT) ** k / math.factorial(k) for k in range(_TAYLOR_TERMS)]).repeat(2, 1)
    knots = np.linspace(-_SLAB / 2, _SLAB / 2, _SLAB * _KNOTS_PER_UNIT + 1)[:, None]
    source, target = np.exp(-rates * knots), weights * np.exp(rates * knots)
    # With each number's product by i at hand, a complex product takes no shuffle of lanes.
    factors = np.stack([source, 1j * source, target.conj(), (1j * target).conj()], axis=1).view(np.float64)
    table = aligned_empty(_FIRST_KNOT + factors.size, np.float64)
    return np.concatenate([taylor.real, taylor.imag, factors], axis=None, out=table)


@inner_kernel(forceinline=True)
def _even_and_odd(table: np.ndarray, start: int, square: Any) -> tuple[Any, Any]:
    even = fma(load(table, start + 6 * WIDTH), square, load(table, start + 4 * WIDTH))
    even = fma(fma(even, square, load(table, start + 2 * WIDTH)), square, load(table, start))
    odd = fma(load(table, start + 5 * WIDTH), square, load(table, start + 3 * WIDTH))
    return even, fma(odd, square, load(table, start + WIDTH))


@inner_kernel(forceinline=True)
def factors(table: np.ndarray, value: float) -> tuple[Any, Any]:
    """The source and target vectors of a value, measured from the middle of its slab."""
    knot = np.rint(value * _KNOTS_PER_UNIT)
    rest = broadcast(value * _KNOTS_PER_UNIT - knot)
    real, real_odd = _even_and_odd(table, 0, rest * rest)
    imag, imag_odd = _even_and_odd(table, _TAYLOR_TERMS * WIDTH, rest * rest)
    at = _FIRST_KNOT + (int(knot) + _SLAB * _KNOTS_PER_UNIT // 2) * 4 * WIDTH
    source = fma(load(table, at), fma(-rest, real_odd, real), load(table, at + WIDTH) * fma(-rest, imag_odd, imag))
    at += 2 * WIDTH
    target = fma(load(table, at), fma(rest, real_odd, real), load(table, at + WIDTH) * fma(rest, imag_odd, imag))
    return source, target
