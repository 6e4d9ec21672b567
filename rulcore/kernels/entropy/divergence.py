"""Relative entropy: how far a signal's amplitudes have moved from a reference's."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rulcore.core.errors import RulcoreError
from rulcore.kernels.compilation import kernel
from rulcore.kernels.signals import as_rows, check_integer, measure_rows
from rulcore.kernels.simd.vector_math import DOUBLE_LANES, lanes, maximum, minimum
from rulcore.kernels.simd.vectors import broadcast, inner_kernel, load

_SMOOTHING = 0.5  # Added to every count: the Krichevsky-Trofimov estimate.
_CHUNK = 512  # Samples whose bins are found by one vector loop, and then counted from the nearest cache.
_TALLIES = 4  # Neighbours count apart, so that one need not wait for the other to be stored.
_ROUNDING = 4 * np.finfo(np.float64).eps


def relative_entropy(x: ArrayLike, reference: ArrayLike, *, bins: int = 64) -> Any:
    """The Kullback-Leibler divergence, in nats, of a signal's amplitude histogram from that of a reference.

    A sample on an edge goes to the upper bin. Half a sample is added to every bin, so the result is finite.

    Parameters
    ----------
    x : array of shape (..., n)
        One signal, which gives a float, or a batch, which gives an array.
    reference : array
        One signal of any length. A constant has no range, and is an error.
    bins : int
        They divide the reference's range equally, and the outer two are open-ended.

    Examples
    --------
    >>> noise, tone = np.random.default_rng(0).normal(size=2048), np.sin(0.1 * np.arange(2048))
    >>> rulcore.relative_entropy([noise, 3 * noise, tone], reference=noise).round(2).tolist()
    [0.0, 1.61, 0.48]
    """
    bins = check_integer("bins", bins, 2, 2**16)
    references, batch_shape = as_rows(reference, shortest=2)
    if batch_shape:
        raise RulcoreError(f"The reference must be one signal, got shape {np.shape(reference)}.")
    return measure_rows(_divergences, x, references, bins, shortest=1)


@inner_kernel
def _extremes(references: np.ndarray) -> tuple[float, float]:
    whole = references.size - references.size % DOUBLE_LANES
    lows = highs = broadcast(references[0, 0])
    for index in range(0, whole, DOUBLE_LANES):
        samples = load(references, index)
        lows, highs = minimum(samples, lows), maximum(samples, highs)
    lowest, highest = min(lanes(lows)), max(lanes(highs))
    for sample in references[0, whole:]:
        lowest, highest = min(lowest, sample), max(highest, sample)
    return lowest, highest


@kernel
def _divergences(rows: np.ndarray, references: np.ndarray, bins: int) -> np.ndarray:
    lowest, highest = _extremes(references)
    if lowest == highest:
        raise RulcoreError("The reference is constant, so it fixes no bins. Use one that varies.")
    divergences = np.zeros(len(rows))
    expected = _shares(references[0], lowest, highest, bins)
    for row in range(len(rows)):
        observed = _shares(rows[row], lowest, highest, bins)
        for place in range(bins):
            divergences[row] += observed[place] * np.log(observed[place] / expected[place])
    return divergences


@inner_kernel
def _shares(signal: np.ndarray, lowest: float, highest: float, bins: int) -> np.ndarray:
    # Quantised samples do land on edges, and must stay in their bins when a scale or an offset rounds them.
    origin = lowest - _ROUNDING * max(abs(lowest), abs(highest))
    density = bins / (highest - lowest)
    last = bins - 1.0
    counts = np.zeros(_TALLIES * bins, np.uint32)
    places = np.empty(_CHUNK, np.int32)
    for start in range(0, signal.size, _CHUNK):
        chunk = signal[start : start + _CHUNK]
        for index in range(chunk.size):
            position = (chunk[index] - origin) * density
            position = position if position > 0 else 0.0
            places[index] = _TALLIES * np.int32(position if position < last else last) + index % _TALLIES
        for index in range(chunk.size):
            counts[np.uint32(places[index])] += 1
    shares = np.empty(bins)
    for place in range(bins):
        count = 0
        for tally in range(_TALLIES):
            count += counts[_TALLIES * place + tally]
        shares[place] = (count + _SMOOTHING) / (signal.size + _SMOOTHING * bins)
    return shares
