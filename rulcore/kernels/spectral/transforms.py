"""Fourier transforms in the shapes that `scipy.fft` is quickest at.

It transforms four rows at once in the lanes of a vector, and any that are left over one by one, at under half the pace.
So a few long signals are each dealt out into four rows, sample by sample, and one radix-4 step joins their transforms.
"""

from functools import lru_cache

import numpy as np
from scipy import fft

from rulcore.kernels.compilation import kernel

SCIPY_LANES = 4
_SHORTEST_SPLIT = 4096


def real_spectra(signals: np.ndarray) -> np.ndarray:
    """As ``scipy.fft.rfft``."""
    n = signals.shape[-1]
    if not is_dealt_out(n, signals.size // n):
        return fft.rfft(signals)
    quarters = fft.rfft(signals.reshape(-1, n // 4, 4), axis=1)
    spectra = np.empty((*signals.shape[:-1], n // 2 + 1), quarters.dtype)
    _join_quarters(quarters, _twiddles(n, quarters.dtype), spectra.reshape(-1, n // 2 + 1))
    return spectra


def real_signals(spectra: np.ndarray, n: int) -> np.ndarray:
    """As ``scipy.fft.irfft``, of ``n // 2 + 1`` lines."""
    rows = spectra.reshape(-1, n // 2 + 1)
    if not is_dealt_out(n, len(rows)):
        return fft.irfft(spectra, n)
    quarters = np.empty((len(rows), n // 8 + 1, 4), spectra.dtype)
    _part_quarters(rows, _twiddles(n, spectra.dtype), quarters)
    return fft.irfft(quarters, n // 4, axis=1).reshape(*spectra.shape[:-1], n)


def is_dealt_out(n: int, rows: int) -> bool:
    return n >= _SHORTEST_SPLIT and n % 4 == 0 and rows < SCIPY_LANES


@lru_cache(8)
def _twiddles(n: int, dtype: np.dtype) -> np.ndarray:
    return np.exp(np.arange(n // 8 + 1) * (-2j * np.pi / n)).astype(dtype)


@kernel(fastmath={"contract"})
def _join_quarters(quarters: np.ndarray, twiddles: np.ndarray, spectra: np.ndarray) -> None:
    """A real signal's symmetry gives two of each four lines as conjugates."""
    m, i = spectra.shape[1] // 2, np.complex64(1j)
    for row in range(len(spectra)):
        for k in range(len(twiddles)):
            w, squared = twiddles[k], twiddles[k] * twiddles[k]
            first, second = quarters[row, k, 0], quarters[row, k, 1] * w
            third, fourth = quarters[row, k, 2] * squared, quarters[row, k, 3] * (squared * w)
            spectra[row, k] = (first + third) + (second + fourth)
            spectra[row, m + k] = (first - third) - i * (second - fourth)
            spectra[row, m - k] = ((first - third) + i * (second - fourth)).conjugate()
            spectra[row, 2 * m - k] = ((first + third) - (second + fourth)).conjugate()


@kernel(fastmath={"contract"})
def _part_quarters(spectra: np.ndarray, twiddles: np.ndarray, quarters: np.ndarray) -> None:
    """The inverse of `_join_quarters`."""
    m, i, quarter = spectra.shape[1] // 2, np.complex64(1j), np.float32(0.25)
    for row in range(len(spectra)):
        for k in range(len(twiddles)):
            w = twiddles[k].conjugate()
            first, second = quarter * spectra[row, k], quarter * spectra[row, m + k]
            third, fourth = quarter * spectra[row, 2 * m - k].conjugate(), quarter * spectra[row, m - k].conjugate()
            quarters[row, k, 0] = (first + third) + (second + fourth)
            quarters[row, k, 1] = ((first - third) + i * (second - fourth)) * w
            quarters[row, k, 2] = ((first + third) - (second + fourth)) * (w * w)
            quarters[row, k, 3] = ((first - third) - i * (second - fourth)) * (w * w * w)


def band_envelopes(lines: np.ndarray, width: int, count: int, size: int) -> np.ndarray:
    """The complex envelopes, in `size` samples, of `count` bands of `width` lines that overlap by half.

    The inverse transform of a band's lines alone is its envelope, already decimated. It is not divided by `size`.
    Rows of zeros may follow, which fill the lanes of this transform and of the next.
    """
    idle = -count % SCIPY_LANES if count % SCIPY_LANES > 1 else 0
    bands = np.zeros((count + idle, size), lines.dtype)
    bands[:count, :width] = np.ndarray(
        (count, width), lines.dtype, lines, 0, (width // 2 * lines.itemsize, lines.itemsize)
    )
    return fft.ifft(bands, norm="forward", overwrite_x=True)


@kernel
def squared_magnitudes(values: np.ndarray) -> np.ndarray:
    """Of a contiguous row of complex64."""
    squares = np.empty(len(values), np.float32)
    for index in range(len(values)):
        squares[index] = values[index].real ** 2 + values[index].imag ** 2
    return squares
