"""Fuzzy entropy (Chen, Wang, Xie and Yu, 2007): its definition, and the choice of a way to sum the memberships."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rulcore.core.errors import RulcoreError
from rulcore.kernels.compilation import kernel
from rulcore.kernels.entropy.fuzzy_boxes import log_boxed_sum
from rulcore.kernels.entropy.fuzzy_direct import direct_sum
from rulcore.kernels.entropy.fuzzy_factors import EXPONENTIALS
from rulcore.kernels.entropy.fuzzy_octants import octant_sum
from rulcore.kernels.entropy.fuzzy_sweep import swept_sum
from rulcore.kernels.moments import mean_and_deviation
from rulcore.kernels.signals import check_delay, check_integer, check_positive, measure_rows

_FINEST_SWEPT_R = 0.01  # Below it a sweep needs many slabs, and the boxes leave out most pairs.
_STEEPEST_IN_FLOAT32 = 50
_MOST_DIRECT = {2: 200, 3: 480, 4: 1100}  # By length, the count of templates from which a sweep, or the boxes, pay.


def fuzzy_entropy(x: ArrayLike, *, m: int = 2, r: float = 0.2, n: float = 2, delay: int = 1) -> Any:
    """Fuzzy entropy in nats.

    Two templates at Chebyshev distance d match to the degree ``exp(-(d / (r * x.std())) ** n)``. The entropy is the log
    of the ratio of the summed degrees at lengths `m` and ``m + 1``, over all pairs of the first ``N - m * delay``
    templates. The result is within 1e-5 of that definition and always finite; a constant gives 0.

    With `n` 1 or 2 and a usual `r`, the time grows as N log N up to ``m = 2``, and as N ** 1.5 at ``m = 3``. Otherwise
    it grows as N squared.

    Parameters
    ----------
    x : array of shape (..., N)
        One signal, which gives a float, or a batch, which gives an array.
    m, delay : int
        A template is `m` samples (1 to 32), `delay` apart, minus their mean.
    r : float
        The tolerance, in standard deviations of the signal: 1e-6 to 1e6.
    n : float
        The exponent of the membership function: 0.5 to 16.

    Examples
    --------
    >>> round(rulcore.fuzzy_entropy([4, 7, 9, 10, 6, 11, 3], r=0.5), 4)
    1.6999
    """
    m, delay = check_integer("m", m, 1, 32), check_delay(delay)
    r, n = _check_range("r", r, 1e-6, 1e6), _check_range("n", n, 0.5, 16)
    return measure_rows(_entropies, x, m, r, n, delay, shortest=m * delay + 2, cost=200)


def _check_range(name: str, value: float, lowest: float, highest: float) -> float:
    if not lowest <= check_positive(name, value) <= highest:
        raise RulcoreError(f"{name} must be from {lowest:g} to {highest:g}, got {value!r}.")
    return float(value)


def _entropies(rows: np.ndarray, *settings: Any) -> np.ndarray:
    return np.array([_entropy(row, *settings) for row in rows])


def _entropy(signal: np.ndarray, m: int, r: float, n: float, delay: int) -> float:
    shorter, longer = log_sums(in_units_of_r(signal, r), m, r, n, delay)
    return shorter - longer


def in_units_of_r(signal: np.ndarray, r: float) -> np.ndarray:
    """A signal less its mean, over its tolerance. A constant becomes zeros."""
    lowest, highest = signal.min(), signal.max()
    if lowest == highest:
        return np.zeros(len(signal))
    if abs(exponent := math.frexp(max(-lowest, highest))[1]) > 900:  # Differences could overflow or vanish.
        signal = np.ldexp(signal, -exponent)
        signal.setflags(write=False)
    return _scaled(signal, *mean_and_deviation(signal), r)


def log_sums(scaled: np.ndarray, m: int, r: float, n: float, delay: int) -> tuple[float, float]:
    """The logs of the summed memberships at lengths `m` and ``m + 1``, of a signal in units of the tolerance."""
    count = len(scaled) - m * delay
    if scaled[0] == scaled[-1] and np.ptp(scaled) == 0:
        return (math.log(math.comb(count, 2)),) * 2
    return _log_sum(scaled, m, delay, count, r, n), _log_sum(scaled, m + 1, delay, count, r, n)


def _log_sum(signal: np.ndarray, length: int, delay: int, count: int, r: float, n: float) -> float:
    """The log of the summed memberships of all pairs of the first `count` templates."""
    if length == 1:
        return math.log(math.comb(count, 2))
    # Rounding moves a membership in proportion to n / r, and without bound near zero distance if n < 1.
    float32 = 1 <= n <= _STEEPEST_IN_FLOAT32 * r
    separable = n in EXPONENTIALS and r >= _FINEST_SWEPT_R
    # The errors of the quick ways are absolute, which is too coarse if most templates match no other.
    if float32 and count <= _MOST_DIRECT.get(length if separable else 0, _MOST_DIRECT[4]):
        total, least = direct_sum(signal, length, delay, count, n), 1.0
    elif separable and length <= 3:
        total, least = swept_sum(signal, length, delay, count, n), count / 2
    elif separable and length == 4 and float32 and count * r**3 > 2:  # Or else noise would have too few matches.
        total, least = octant_sum(signal, delay, count, n), count / 2
    else:
        total = least = 0.0
    return math.log(total) if total > least else log_boxed_sum(signal, length, delay, count, n, float32)


@kernel
def _scaled(signal: np.ndarray, mean: float, deviation: float, r: float) -> np.ndarray:
    scaled = np.empty(len(signal))
    for i in range(len(signal)):
        scaled[i] = (signal[i] - mean) / deviation * (1 / r)
    return scaled
