"""Cepstrum pre-whitening (Borghesani, Pennacchi, Randall, Sawalhi and Ricci, 2013)."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft

from rulcore.kernels.parallel import spread
from rulcore.kernels.signals import as_rows
from rulcore.kernels.spectral.envelope import SAMPLES_WORTH_A_THREAD, centre_rows


def prewhiten(x: ArrayLike) -> np.ndarray:
    """The signal with every line of its spectrum set to one size, and the phases kept.

    This is cepstrum pre-whitening. It removes tones and resonances, and leaves impacts. The result has the shape of
    `x`, a mean of 0 and an RMS of 1. A line that is exactly zero stays so, and a constant gives zeros.

    Parameters
    ----------
    x : array of shape (..., n)
        At least 4 samples, all finite.

    Examples
    --------
    >>> x = 100 * np.sin(2 * np.pi * 50 * np.arange(1000) / 1000)
    >>> x[300] += 1
    >>> int(rulcore.prewhiten(x).argmax())
    300
    """
    rows, batch_shape = as_rows(x, shortest=4)
    count, n = rows.shape
    white = np.empty(rows.shape)

    def fill(part: slice) -> None:
        lines = whitened(fft.rfft(centre_rows(rows[part])[0]))
        lines[:, 0] = 0
        signals = fft.irfft(lines, n, overwrite_x=True)
        np.divide(signals, np.sqrt(np.vecdot(signals, signals)[:, None] / n).clip(1e-300), out=white[part])

    spread(fill, count, grain=1 + SAMPLES_WORTH_A_THREAD // n)
    return white.reshape(*batch_shape, n)


def whitened(lines: np.ndarray) -> np.ndarray:
    """Complex spectral lines at a magnitude of one, in their own type. Zeros stay."""
    sizes = np.abs(lines)
    return lines * (1 / np.maximum(sizes, np.finfo(sizes.dtype).tiny))
