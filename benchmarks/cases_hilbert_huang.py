"""Speed cases of the Hilbert-Huang transform, after the decomposition: both sides get the same modes."""

from collections.abc import Iterator, Mapping
from functools import cache

import numpy as np
from scipy.signal import hilbert

import rulcore
from benchmarks.case import Case

_SAMPLE_RATE = 25_600
_LINES = 512


def with_scipy(imfs: np.ndarray) -> np.ndarray:
    """The marginal spectrum by the shortest way through SciPy and NumPy."""
    analytic = hilbert(imfs)
    lines = np.rint(np.gradient(np.unwrap(np.angle(analytic)), axis=-1) * (_LINES / np.pi)).astype(int)
    sums = np.bincount(lines.ravel() + _LINES, np.abs(analytic).ravel(), 2 * _LINES + 1)
    return sums[_LINES:] / imfs.shape[-1]


def _case(signal: np.ndarray, setting: str) -> Case:
    imfs = cache(lambda: rulcore.emd(signal, max_imfs=8).imfs)

    def ours() -> np.ndarray:
        return rulcore.hilbert_spectrum(imfs(), _SAMPLE_RATE).marginal(lines=_LINES).amplitudes

    def error_relative_to_highest_line() -> float:
        expected = with_scipy(imfs())
        return abs(ours() - expected).max() / expected.max()

    return Case("HHT", setting, ours, "SciPy", lambda: with_scipy(imfs()), error_relative_to_highest_line, 1e-9, 1)


def cases(signal: np.ndarray, setting: str, quick: bool) -> Iterator[Case]:
    yield _case(signal, setting)


def off_path_cases(signals: Mapping[str, np.ndarray]) -> Iterator[Case]:
    yield from (_case(signal, name) for name, signal in signals.items() if signal.ndim == 1)
