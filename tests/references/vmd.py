"""Algorithm 2 of Dragomiretskiy and Zosso (2014), on the complex spectrum of the mirrored signal."""

import numpy as np


def variational_modes(x, modes=5, alpha=2000, tau=0, tol=1e-7):
    """The modes and their centres, slowest first, and the number of iterations."""
    n, half = len(x), len(x) // 2
    spectrum = np.fft.rfft(np.pad(np.asarray(x, float), (half, n - half), "symmetric"))
    frequencies = np.fft.rfftfreq(2 * n)
    spectra, multiplier = np.zeros((modes, n + 1), complex), np.zeros(n + 1, complex)
    centres, iterations, change = np.arange(modes) / (2 * modes), 0, np.inf
    while iterations < 498 and change > tol * np.var(x) / 20**2:
        before = spectra.copy()
        for k in range(modes):
            others = np.delete(spectra, k, axis=0).sum(axis=0)
            spectra[k] = (spectrum - others + multiplier / 2) / (1 + alpha * (frequencies - centres[k]) ** 2)
            centres[k] = np.average(frequencies, weights=np.abs(spectra[k]) ** 2)
        multiplier += tau * (spectrum - spectra.sum(axis=0))
        iterations, change = iterations + 1, np.sum(np.abs(spectra - before) ** 2) / (2 * n)
    if n % 2 == 0:
        spectra[:, n] = spectra[:, n - 1]  # Not in the paper, but in vmdpy.
    order = np.argsort(centres)
    return np.fft.irfft(spectra)[order, half : half + n], centres[order], iterations
