"""Approximate entropy (Pincus 1991) and sample entropy (Richman and Moorman 2000)."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rulcore.core.errors import RulcoreError
from rulcore.kernels.compilation import kernel
from rulcore.kernels.entropy.matching import count_matches
from rulcore.kernels.entropy.ranking import HIGH, LOW, RANK, rank_templates, sort_samples
from rulcore.kernels.moments import mean_and_deviation
from rulcore.kernels.signals import check_delay, check_integer, check_positive, measure_rows
from rulcore.kernels.simd.vectors import summing_kernel

LONGEST = 2**24  # The time is quadratic, and minutes at this length.
_LOW_HALF = 2**32 - 1


def approximate_entropy(x: ArrayLike, *, m: int = 2, r: float = 0.2, delay: int = 1) -> Any:
    """Approximate entropy in nats: a float for one signal, an array for a batch of shape ``(..., n)``.

    Templates hold `m` samples, `delay` apart. Two match when their Chebyshev distance is at most `r` standard
    deviations, and each matches itself. A constant gives 0.
    """
    return _measure(x, m, r, delay, 0)


def sample_entropy(x: ArrayLike, *, m: int = 2, r: float = 0.2, delay: int = 1) -> Any:
    """Sample entropy in nats: a float for one signal, an array for a batch of shape ``(..., n)``.

    It is minus the log of the share of matching pairs of `m` samples that still match with one more. The settings are
    those of `approximate_entropy`, and no template matches itself. A constant gives 0. Where no pair matches at
    ``m + 1`` samples the measure is undefined, and the value is NaN.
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
    tolerance = min(r * mean_and_deviation(signal)[1], np.finfo(np.float64).max)
    templates = rank_templates(order, ascending, tolerance, m, delay)
    counts = count_matches(templates, sample_only)
    longer = signal.size - m * delay  # The number of templates of m + 1 samples.
    shorter_pairs = longer_pairs = -longer
    for rank in range(counts.size):
        shorter_pairs += counts[rank] & _LOW_HALF
        longer_pairs += counts[rank] >> 32
    shorter_pairs -= _pairs_with_last_templates(templates)
    sample = np.log(shorter_pairs / longer_pairs) if longer_pairs else np.nan
    if sample_only:
        return np.nan, sample
    return _mean_log_share(counts, np.int64(0), longer + delay) - _mean_log_share(counts, np.int64(32), longer), sample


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


@kernel
def _pairs_with_last_templates(templates: np.ndarray) -> int:
    """The matches, at length m, of templates with no next sample. Sample entropy leaves them out."""
    m, n = templates.shape[0] - 1, templates.shape[2]
    pairs = 0
    for last in range(n):
        if templates[m, RANK, last] == n:
            for other in range(templates[0, LOW, last], templates[0, HIGH, last]):
                match = True
                for k in range(1, m):
                    rank = templates[k, RANK, other]
                    match &= (templates[k, LOW, last] <= rank) & (rank < templates[k, HIGH, last])
                pairs += match * (1 + (templates[m, RANK, other] < n))
    return pairs
