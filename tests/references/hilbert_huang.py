"""The Hilbert-Huang transform from its definitions, with a Fourier matrix and loops."""

import numpy as np


def amplitude_and_frequency(mode, sample_rate):
    n = len(mode)
    lines = np.arange(n // 2 + 1)
    waves = np.exp(2j * np.pi * np.outer(np.arange(n), lines) / n)
    weights = np.where((lines == 0) | (2 * lines == n), 1, 2) / n
    analytic = waves @ (weights * (mode @ waves.conj()))
    return np.abs(analytic), np.gradient(np.unwrap(np.angle(analytic))) * sample_rate / (2 * np.pi)


def marginal_amplitudes(modes, sample_rate, lines):
    sums = np.zeros(lines + 1)
    for mode in modes:
        for amplitude, frequency in zip(*amplitude_and_frequency(mode, sample_rate), strict=True):
            if (line := round(frequency / (sample_rate / 2) * lines)) >= 0:
                sums[line] += amplitude / len(mode)
    return sums
