"""Cepstrum pre-whitening (Borghesani, Pennacchi, Randall, Sawalhi and Ricci, 2013)."""

import numpy as np
from numpy.typing import ArrayLike

from rulcore.kernels.parallel import spread
from rulcore.kernels.signals import as_rows
from rulcore.kernels.spectral.envelope import SAMPLES_WORTH_A_THREAD, centre_rows
from rulcore.kernels.spectral.transforms import real_signals, real_spectra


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
        lines = real_spectra(centre_rows(rows[part])[0])
        lines[:, 0] = 0
        sizes = np.abs(lines)
        # By Parseval's theorem. Each line but the one at the Nyquist frequency stands for two.
        power = 2 * np.count_nonzero(sizes, axis=1) - (sizes[:, -1] > 0) * (1 - n % 2)
        lines *= n / np.sqrt(power.clip(1))[:, None] / sizes.clip(1e-290)
        white[part] = real_signals(lines, n)

    spread(fill, count, grain=1 + SAMPLES_WORTH_A_THREAD // n)
    return white.reshape(*batch_shape, n)
