"""Fourier transforms in the shapes that `scipy.fft` is quickest at.

It transforms four rows at once in the lanes of a vector, and any that are left over one by one, at under half the pace.
"""

from functools import lru_cache

import numpy as np
from scipy import fft

from rulcore.kernels.compilation import kernel

SCIPY_LANES = 4
_SHORTEST_SPLIT = 4096


def real_spectra(signals: np.ndarray) -> np.ndarray:
    """``scipy.fft.rfft``. A few long signals are each dealt out into four rows, whose transforms are then joined."""
    n = signals.shape[-1]
    if n < _SHORTEST_SPLIT or n % 4 or signals.size >= SCIPY_LANES * n:
        return fft.rfft(signals)
    quarters = fft.rfft(signals.reshape(-1, n // 4, 4), axis=1)
    spectra = np.empty((*signals.shape[:-1], n // 2 + 1), quarters.dtype)
    _join_quarters(quarters, _twiddles(n, quarters.dtype), spectra.reshape(-1, n // 2 + 1))
    return spectra


@lru_cache(8)
def _twiddles(n: int, dtype: np.dtype) -> np.ndarray:
    return np.exp(np.arange(n // 8 + 1) * (-2j * np.pi / n)).astype(dtype)


@kernel(fastmath={"contract"})
def _join_quarters(quarters: np.ndarray, twiddles: np.ndarray, spectra: np.ndarray) -> None:
    """The last step of a radix-4 transform. A real signal's symmetry gives two of each four lines as conjugates."""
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
