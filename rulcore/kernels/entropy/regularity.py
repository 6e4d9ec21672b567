"""Approximate entropy (Pincus 1991) and sample entropy (Richman and Moorman 2000)."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rulcore.core.errors import RulcoreError
from rulcore.kernels.compilation import kernel
from rulcore.kernels.entropy.rank_ranges import HIGH, LOW, RANK, rank_templates, sort_samples
from rulcore.kernels.entropy.template_matches import count_matches
from rulcore.kernels.moments import mean_and_deviation
from rulcore.kernels.signals import check_delay, check_integer, check_positive, measure_rows
from rulcore.kernels.simd.vectors import inner_kernel, summing_kernel

LONGEST = 2**24  # The time is quadratic, and minutes at this length.
_LOW_HALF = 2**32 - 1


def approximate_entropy(x: ArrayLike, *, m: int = 2, r: float = 0.2, delay: int = 1) -> Any:
    """Approximate entropy in nats.

    Two templates match when their Chebyshev distance is at most the tolerance, and each matches itself. A constant
    gives 0.

    Parameters
    ----------
    x : array of shape (..., n)
        One signal, which gives a float, or a batch, which gives an array.
    m, delay : int
        A template is `m` samples (1 to 32), `delay` apart.
    r : float
        The tolerance, in standard deviations of the signal.

    Examples
    --------
    >>> noise, tone = np.random.default_rng(0).normal(size=2048), np.sin(0.1 * np.arange(2048))
    >>> rulcore.approximate_entropy([noise, tone]).round(2).tolist()
    [1.9, 0.28]
    """
    return _measure(x, m, r, delay, 0)


def sample_entropy(x: ArrayLike, *, m: int = 2, r: float = 0.2, delay: int = 1) -> Any:
    """Sample entropy in nats.

    It is minus the log of the share of matching pairs of templates that still match with one more sample. No template
    matches itself. A constant gives 0. Where no pair matches at ``m + 1`` samples it is undefined, and gives NaN.

    Parameters
    ----------
    x : array of shape (..., n)
        One signal, which gives a float, or a batch, which gives an array.
    m, delay : int
        A template is `m` samples (1 to 32), `delay` apart.
    r : float
        The tolerance, in standard deviations of the signal.

    Examples
    --------
    >>> noise, tone = np.random.default_rng(0).normal(size=2048), np.sin(0.1 * np.arange(2048))
    >>> rulcore.sample_entropy([noise, tone], m=3, r=0.15).round(2).tolist()
    [2.55, 0.13]
    """
    return _measure(x, m, r, delay, 1)


def regularity_entropies(signal: ArrayLike, *, m: int = 2, r: float = 0.2) -> tuple[float, float]:
    """Approximate and sample entropy of one signal, for the price of the first."""
    approximate, sample = _measure(signal, m, r, 1, slice(None))
    return approximate, sample


def _measure(x: ArrayLike, m: int, r: float, delay: int, wanted: int | slice) -> Any:
    m, r, delay = check_integer("m", m, 1, 32), check_positive("r", r), check_delay(delay)
    return measure_rows(_measure_rows, x, m, r, delay, wanted, shortest=m * delay + 2, cost=20)


def _measure_rows(rows: np.ndarray, m: int, r: float, delay: int, wanted: int | slice) -> np.ndarray:
    if rows.shape[1] > LONGEST:
        raise RulcoreError(
            f"Approximate and sample entropy take at most {LONGEST:,} samples, got {rows.shape[1]:,}. "
            "Cut the signal into rows of a batch."
        )
    return np.array([_entropies(row, *sort_samples(row), m, r, delay, wanted == 1)[wanted] for row in rows])


@kernel
def _entropies(
    signal: np.ndarray, order: np.ndarray, ascending: np.ndarray, m: int, r: float, delay: int, sample_only: bool
) -> tuple[float, float]:
    templates = rank_templates(order, ascending, tolerance_of(signal, r), m, delay)
    counts = count_matches(templates, sample_only)
    longer = signal.size - m * delay  # The number of templates of m + 1 samples.
    shorter_pairs, longer_pairs = _pairs(templates, counts, longer)
    sample = np.log(shorter_pairs / longer_pairs) if longer_pairs else np.nan
    if sample_only:
        return np.nan, sample
    return _mean_log_share(counts, np.int64(0), longer + delay) - _mean_log_share(counts, np.int64(32), longer), sample


@kernel
def tolerance_of(signal: np.ndarray, r: float) -> float:
    return min(r * mean_and_deviation(signal)[1], np.finfo(np.float64).max)


@kernel
def ranked_pairs(order: np.ndarray, ascending: np.ndarray, tolerance: float, m: int, delay: int) -> tuple[int, int]:
    """Sample entropy's matching pairs at lengths `m` and ``m + 1``, from what `sort_samples` returns."""
    templates = rank_templates(order, ascending, tolerance, m, delay)
    return _pairs(templates, count_matches(templates, np.bool_(True)), order.size - m * delay)


@inner_kernel
def _pairs(templates: np.ndarray, counts: np.ndarray, longer: int) -> tuple[int, int]:
    shorter_pairs = longer_pairs = -longer
    for rank in range(counts.size):
        shorter_pairs += counts[rank] & _LOW_HALF
        longer_pairs += counts[rank] >> 32
    return (shorter_pairs - _pairs_with_last_templates(templates)) // 2, longer_pairs // 2


@summing_kernel
def _mean_log_share(counts: np.ndarray, shift: int, templates: int) -> float:
    """Pincus's phi. One logarithm serves the product of 32 shares, which `LONGEST` keeps from underflowing."""
    total = 0.0
    for start in range(0, counts.size, 32):
        product = 1.0
        for rank in range(start, min(start + 32, counts.size)):
            count = counts[np.uint64(rank)] >> shift & _LOW_HALF
            product *= count / templates if count else 1.0
        total += np.log(product)
    return total / templates


@inner_kernel
def _pairs_with_last_templates(templates: np.ndarray) -> int:
    """The matches, at length m, of templates with no next sample. Sample entropy leaves them out."""
    m, n = templates.shape[0] - 1, templates.shape[2]
    pairs, weights = 0, np.empty(n, np.uint32)
    for last in range(n):
        if templates[m, RANK, last] == n:
            first, stop = templates[0, LOW, last], templates[0, HIGH, last]
            ranks = templates[m, RANK, first:stop]
            for other in range(ranks.size):
                weights[other] = 1 + (ranks[other] < n)
            for k in range(1, m):
                ranks, low, high = templates[k, RANK, first:stop], templates[k, LOW, last], templates[k, HIGH, last]
                for other in range(ranks.size):
                    weights[other] *= (low <= ranks[other]) & (ranks[other] < high)
            for other in range(ranks.size):
                pairs += weights[other]
    return pairs
