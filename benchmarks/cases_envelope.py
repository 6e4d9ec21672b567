"""Speed cases of the envelope spectrum."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
from scipy import fft
from scipy.signal import hilbert

import rulcore
from benchmarks.case import Case
from tests.references.envelope import envelope_amplitudes

_SAMPLE_RATE = 25_600
_BAND = (2_000.0, 8_000.0)


def with_scipy(x: np.ndarray, band: tuple[float, float] | None) -> np.ndarray:
    """The shortest way through SciPy, in the input's precision."""
    n = x.shape[-1]
    x = x - x.mean(axis=-1, keepdims=True)
    if band is None:
        envelope = np.abs(hilbert(x))
    else:
        spectrum, frequencies = fft.rfft(x), fft.rfftfreq(n, 1 / _SAMPLE_RATE)
        spectrum[..., (frequencies < band[0]) | (frequencies > band[1])] = 0
        envelope = np.abs(fft.ifft(spectrum, n))
    envelope -= envelope.mean(axis=-1, keepdims=True)
    return np.abs(fft.rfft(envelope)) * ((2 if band is None else 4) / n)


def _case(signal: np.ndarray, setting: str, band: tuple[float, float] | None = None) -> Case:
    def ours() -> np.ndarray:
        return rulcore.envelope_spectrum(signal, _SAMPLE_RATE, band=band).amplitudes

    def error_relative_to_highest_line() -> float:
        expected = envelope_amplitudes(signal, _SAMPLE_RATE, band)
        return abs(ours() - expected).max() / expected.max()

    return Case(
        kernel="Envelope",
        setting=setting,
        ours=ours,
        peer_name="SciPy",
        peer=lambda: with_scipy(signal, band),
        error=error_relative_to_highest_line,
        tolerance=1e-5 if signal.dtype == np.float32 else 1e-9,
        floor=1,
        rows=signal.size // signal.shape[-1],
    )


def cases(signal: np.ndarray, setting: str, quick: bool) -> Iterator[Case]:
    batch = np.array([np.roll(signal, 61 * row) for row in range(32)], np.float32)
    yield replace(_case(batch, setting), goal=1)


def off_path_cases(signals: Mapping[str, np.ndarray]) -> Iterator[Case]:
    for name, signal in {**signals, "2,187": signals["2,560"][:2_187]}.items():
        yield _case(signal, name)
        yield _case(signal, f"{name}, band", _BAND)
