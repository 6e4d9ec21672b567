"""Dispersion entropy (Rostaghi and Azami 2016)."""

import math
from functools import cache
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rulcore.kernels.compilation import kernel
from rulcore.kernels.entropy.symbol_words import MOST_SYMBOLS, count_words, encode_words, shannon, symbolise, tally
from rulcore.kernels.moments import mean_and_deviation
from rulcore.kernels.signals import check_delay, check_integer, measure_rows
from rulcore.kernels.simd.vectors import inner_kernel


def dispersion_entropy(x: ArrayLike, *, m: int = 2, classes: int = 6, delay: int = 1, normalize: bool = False) -> Any:
    """Dispersion entropy in nats: the entropy of the words that the samples' classes make. A constant gives 0.

    Parameters
    ----------
    x : array of shape (..., n)
        One signal, which gives a float, or a batch, which gives an array.
    m, delay : int
        A word is the classes of `m` samples, `delay` apart.
    classes : int
        From 2 to 256. They are equally likely under a normal distribution with the signal's mean and standard
        deviation. A sample on a boundary goes to the upper class.
    normalize : bool
        Divide by the largest value, ``m * log(classes)``.

    Examples
    --------
    >>> noise, tone = np.random.default_rng(0).normal(size=2048), np.sin(0.1 * np.arange(2048))
    >>> rulcore.dispersion_entropy([noise, tone], normalize=True).round(2).tolist()
    [1.0, 0.61]
    """
    m, delay = check_integer("m", m, 1, 62), check_delay(delay)
    classes = check_integer("classes", classes, 2, MOST_SYMBOLS)
    possible = count_words(classes, m)
    entropy = measure_rows(_entropies, x, class_boundaries(classes), m, delay, possible, shortest=(m - 1) * delay + 1)
    return entropy / math.log(possible) if normalize else entropy


@cache
def class_boundaries(classes: int) -> np.ndarray:
    """Where the classes meet, in standard deviations, so that no sample needs the distribution function."""
    rounds_to_half = 2**-55 * math.sqrt(math.tau)  # This far below the mean, that function still gives exactly 0.5.
    return np.array([NormalDist().inv_cdf(k / classes) or -rounds_to_half for k in range(1, classes)])


@kernel
def _entropies(rows: np.ndarray, boundaries: np.ndarray, m: int, delay: int, possible: int) -> np.ndarray:
    entropies = np.empty(len(rows))
    for row in range(len(rows)):
        codes = dispersion_patterns(rows[row], mean_and_deviation(rows[row]), boundaries, m, delay)
        entropies[row] = shannon(tally(codes, possible)[1], codes.size)
    return entropies


@inner_kernel
def dispersion_patterns(
    signal: np.ndarray, moments: tuple[float, float], boundaries: np.ndarray, m: int, delay: int
) -> np.ndarray:
    """The code of each word, with classes placed by `moments`, a mean and a standard deviation."""
    thresholds = np.empty(boundaries.size)
    for k in range(boundaries.size):
        thresholds[k] = boundaries[k] * moments[1]
    return encode_words(symbolise(signal, moments[0], thresholds), boundaries.size + 1, m, delay)
