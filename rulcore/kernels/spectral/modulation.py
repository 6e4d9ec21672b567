"""How deeply a signal's power swings at each rate, in whichever frequency band shows that best."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from scipy import fft

from rulcore.kernels.spectral.transforms import band_envelopes, real_spectra, squared_magnitudes

BPFI_MULTIPLE = 5.25
"""Envelope spectra reach this far: five harmonics of the fastest fault, with room for a speed error."""
FEWEST_LINES = 32
ENOUGH_TURNS = 40
"""A recording of twice as many is averaged in segments, so that it gets steadier, not sharper."""
RESONANCE_HZ = 1000.0
"""Impacts ring over about this width, so bands are halved no further."""
FLOOR_LINES = 48
_BLOCKS, _KNOCKED_BLOCKS = 64, 5
_HIGHEST = 1e4  # It fits in float16.
_SILENCE = 1e-6  # Where the power is this far under the loudest, as beyond a filter, only distortion is left.


def lines_up_to(top_hz: float, sample_rate: float, length: int) -> int:
    """The number of lines in an envelope spectrum of `length` samples, with the one at 0 Hz."""
    return min(max(int(top_hz / (sample_rate / length)), FEWEST_LINES), length // 2) + 1


@dataclass(frozen=True)
class ModulationGrid:
    """The lines and bands for `length` samples in `segments`, as far as the first `lines` of their spectrum reach."""

    sample_rate: float
    length: int
    lines: int
    segments: int

    @classmethod
    def at_speed(cls, sample_rate: float, length: int, lines: int, shaft_hz: float) -> "ModulationGrid":
        enough = int(shaft_hz * length / sample_rate / ENOUGH_TURNS)
        return cls(sample_rate, length, lines, max(min(enough, lines // FEWEST_LINES), 1))

    @cached_property
    def frequencies(self) -> np.ndarray:
        return np.arange((self.lines - 1) // self.segments + 1) * (self.sample_rate / (self.length // self.segments))

    @cached_property
    def tone_frequencies(self) -> np.ndarray:
        """These reach past the shaft's first harmonics."""
        return self.frequencies[: len(self.frequencies) // 4]

    @cached_property
    def band_counts(self) -> list[int]:
        """A band's envelope holds nothing faster than its width."""
        most = min(self.length // 2 // (self.lines - 1), max(self.sample_rate / 2 / RESONANCE_HZ, 4))
        return [count for count in (1, 2, 4, 8, 16, 32) if count <= most]

    @cached_property
    def bands(self) -> np.ndarray:
        """A row of edges in Hz for the whole range, its halves, its quarters and so on, overlapping by half."""
        shares = [(start / count, (start + 2) / count) for count in self.band_counts for start in range(2 * count - 1)]
        return np.array(shares) * self.sample_rate / 4


@dataclass(frozen=True)
class Modulation:
    """Per line of a grid, from the squared envelope spectra of all its bands.

    `depth` is the largest swing of a band's power beyond the noise, as a share of its mean: up to 1, for sharp impacts
    in silence. `band` is the row of the band that has it. `height` is the largest multiple of the noise floor, and
    `tone_height` that multiple in the signal's own spectrum.
    """

    depth: np.ndarray
    height: np.ndarray
    band: np.ndarray
    tone_height: np.ndarray


def modulation_spectrum(signal: np.ndarray, grid: ModulationGrid) -> Modulation:
    """`signal` is float32 with no mean and a peak near 1."""
    segments, lines = grid.segments, len(grid.frequencies)
    signal = _faded(signal)[: len(signal) // segments * segments]
    whole = real_spectra(signal)
    in_segments = whole[None] if segments == 1 else real_spectra(signal.reshape(segments, -1))
    tones = _mean_amplitudes(in_segments[None], len(grid.tone_frequencies))[0]
    spectrum = _flattened(whole[1:], max(lines * segments // 4, 8))

    swings = np.concatenate([_squared_envelope_spectra(spectrum, count, segments, lines) for count in grid.band_counts])
    floors = noise_floor(swings)
    heights = swings / floors
    depths = swings - floors * np.float32(1 + segments**-0.5)  # Less a standard error, as the best band is picked.
    depth, height, tone_height = (
        np.minimum(values, _HIGHEST).astype(np.float16)
        for values in (depths.max(axis=0), heights.max(axis=0), tones / noise_floor(tones))
    )
    return Modulation(depth, height, depths.argmax(axis=0).astype(np.uint8), tone_height)


def noise_floor(amplitudes: np.ndarray) -> np.ndarray:
    """The running median along the last axis."""
    windows, below, shares = _floor_windows(amplitudes.shape[-1])
    sorted_windows = amplitudes.take(windows, axis=-1)
    sorted_windows.sort()
    medians = sorted_windows[..., windows.shape[1] // 2]
    low, high = medians.take(below, axis=-1), medians.take(below + 1, axis=-1, mode="clip")
    return np.maximum(low + (high - low) * shares, 1e-20)


@lru_cache(16)
def _floor_windows(lines: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The lines of each window; and for each line the window below it, and its share of the way to the next."""
    width = min(FLOOR_LINES, lines - 1)
    step = max(width // 2, 1)
    windows = np.arange(1, lines - width + 1, step)[:, None] + np.arange(width)
    places = np.clip((np.arange(lines, dtype=np.float32) - 1 - width / 2) / step, 0, len(windows) - 1)
    return windows, places.astype(np.intp), places % 1


def _faded(signal: np.ndarray) -> np.ndarray:
    """Faded out at a stray knock, and at the ends, where a loud tone's jump would be one. Either drowns every band."""
    edges = _even_edges(len(signal), _BLOCKS)
    peaks = np.maximum.reduceat(np.abs(signal), edges[:-1])
    is_usual = peaks <= 2 * np.sort(peaks)[-1 - _KNOCKED_BLOCKS]
    gains = np.concatenate([[0], is_usual[1:] & is_usual[:-1], [0]], dtype=np.float32)
    faded = signal.copy()
    for block in np.flatnonzero(gains[:-1] * gains[1:] == 0):
        part = faded[edges[block] : edges[block + 1]]
        part *= gains[block] + (gains[block + 1] - gains[block]) / max(len(part) - 1, 1) * np.arange(len(part))
    return faded


@lru_cache(16)
def _even_edges(length: int, parts: int) -> np.ndarray:
    return np.linspace(0, length, parts + 1).astype(np.intp)


def _flattened(spectrum: np.ndarray, width: int) -> np.ndarray:
    """Pre-whitened by its mean power over `width` lines, which keeps the harmonics of strictly periodic impacts."""
    edges = _even_edges(len(spectrum), max(len(spectrum) // width, 1))
    sizes = edges[1:] - edges[:-1]
    power = np.add.reduceat(squared_magnitudes(spectrum), edges[:-1]) / sizes
    gains = np.maximum(power, _SILENCE * power.max() + 1e-30) ** -0.5
    return spectrum * np.repeat(gains.astype(np.complex64), sizes)


def _squared_envelope_spectra(spectrum: np.ndarray, count: int, segments: int, lines: int) -> np.ndarray:
    """The squared envelope spectrum over its mean, for each band that is one part in `count` of `spectrum`."""
    width = len(spectrum) // count
    bands = min(2 * count - 1, (len(spectrum) - width) // (width // 2) + 1)
    size = fft.next_fast_len(max(width // segments + lines, 2 * lines), real=True)  # Keeps aliases off the lines.
    power = squared_magnitudes(band_envelopes(spectrum, width, bands, size * segments).ravel())
    amplitudes = _mean_amplitudes(real_spectra(power.reshape(-1, segments, size))[:bands], lines)
    return amplitudes / np.float32(width * size)  # Flattened, each line has a power of 1, or less if it is silent.


def _mean_amplitudes(spectra: np.ndarray, lines: int) -> np.ndarray:
    """The RMS of the first `lines` of ``spectra[band, segment]`` over the segments, with 0 for the mean."""
    bands, segments, _ = spectra.shape
    power = squared_magnitudes(spectra[..., :lines].ravel()).reshape(bands, segments, -1).sum(axis=1)
    power[:, 0] = 0
    return np.sqrt(power / segments)
