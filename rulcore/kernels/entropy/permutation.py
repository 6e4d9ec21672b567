"""Permutation entropy (Bandt and Pompe 2002)."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rulcore.kernels.compilation import kernel
from rulcore.kernels.entropy.symbol_words import shannon, tally
from rulcore.kernels.signals import check_delay, check_integer, measure_rows
from rulcore.kernels.simd.vectors import inner_kernel


def permutation_entropy(x: ArrayLike, *, m: int = 3, delay: int = 1, normalize: bool = False) -> Any:
    """Permutation entropy in nats: the entropy of the ordinal patterns of the signal.

    Of two equal samples the earlier ranks lower, so a constant gives 0.

    Parameters
    ----------
    x : array of shape (..., n)
        One signal, which gives a float, or a batch, which gives an array.
    m, delay : int
        A pattern is the order of `m` samples (2 to 20), `delay` apart.
    normalize : bool
        Divide by the largest value, ``log(m!)``.

    Examples
    --------
    >>> nats = rulcore.permutation_entropy([4, 7, 9, 10, 6, 11, 3])
    >>> print(f"{nats / np.log(2):.3f} bits")
    1.522 bits
    """
    m, delay = check_integer("m", m, 2, 20), check_delay(delay)
    possible, shortest = math.factorial(m), (m - 1) * delay + 1
    if m == 3:
        entropy = measure_rows(_triple_entropies, x, delay, shortest=shortest)
    else:
        entropy = measure_rows(_entropies, x, m, delay, possible, shortest=shortest)
    return entropy / math.log(possible) if normalize else entropy


@kernel
def _entropies(rows: np.ndarray, m: int, delay: int, possible: int) -> np.ndarray:
    entropies = np.empty(len(rows))
    for row in range(len(rows)):
        codes = ordinal_patterns(rows[row], m, delay)
        entropies[row] = shannon(tally(codes, possible)[1], codes.size)
    return entropies


@inner_kernel
def ordinal_patterns(signal: np.ndarray, m: int, delay: int) -> np.ndarray:
    """The Lehmer code of each pattern: for each of its samples, how many later ones are smaller."""
    codes = np.zeros(signal.size - (m - 1) * delay, np.int64)
    weight = 1
    for position in range(m - 2, -1, -1):
        earlier = signal[position * delay :]
        for following in range(position + 1, m):
            later = signal[following * delay :]
            for index in range(codes.size):
                codes[index] += weight if later[index] < earlier[index] else 0
        weight *= m - position
    return codes


@kernel
def _triple_entropies(rows: np.ndarray, delay: int) -> np.ndarray:
    """The six orderings of three samples are few enough to count in vector registers."""
    entropies = np.empty(len(rows))
    counts = np.empty(6, np.int64)
    windows = rows.shape[1] - 2 * delay
    for row in range(len(rows)):
        first, second, third = rows[row], rows[row, delay:], rows[row, 2 * delay :]
        valleys = peaks = low_valleys = low_peaks = falls = 0
        for index in range(windows):
            a, b, c = first[index], second[index], third[index]
            valley, peak = (b < a) & (b <= c), (a <= b) & (c < b)
            valleys += valley
            peaks += peak
            low_valleys += valley & (c < a)
            low_peaks += peak & (c < a)
            falls += (b < a) & (c < b)
        counts[0], counts[1], counts[2], counts[3] = low_valleys, valleys - low_valleys, low_peaks, peaks - low_peaks
        counts[4], counts[5] = falls, windows - valleys - peaks - falls
        entropies[row] = shannon(counts, windows)
    return entropies
