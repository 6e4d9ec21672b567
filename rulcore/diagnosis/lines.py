"""The lines of a recording's modulation spectrum: peaks that noise would seldom make."""

import math
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np
from scipy.special import gammainccinv

from rulcore.kernels.spectral.modulation import Modulation

FALSE_ALARM_RATE = 1e-4
"""How often Gaussian noise may show a complete family. A fault needs depth too, which noise all but never has."""
FEWEST_HARMONICS = 3
_WIDEST = 3
_FAMILIES_TRIED = 1000  # About 4 faults, 25 places for each, and 10 ways to choose the upper harmonics.


@dataclass(frozen=True)
class Lines:
    """Peaks in rising order of frequency. `heights` are multiples of the noise floor; `resolution` is in Hz."""

    frequencies: np.ndarray
    depths: np.ndarray
    heights: np.ndarray
    resolution: float

    def at(self, targets: np.ndarray) -> np.ndarray:
        """The frequencies, depths and heights of the lines at some frequencies, or zeros where there is none."""
        if not len(self.frequencies):
            return np.zeros((3, *targets.shape))
        index = np.searchsorted((self.frequencies[1:] + self.frequencies[:-1]) / 2, targets)
        found = np.array([self.frequencies, self.depths, self.heights]).take(index, axis=1)
        # Slip and a wandering speed move a line in proportion to its frequency.
        return found * (np.abs(found[0] - targets) <= 0.5 * self.resolution + 0.002 * targets)


@dataclass(frozen=True)
class Spectrum:
    """The `Modulation` of each of a recording's channels, each the average of so many `segments`."""

    frequencies: np.ndarray
    channels: dict[str, Modulation] = field(repr=False)
    bands: np.ndarray
    segments: int

    @property
    def margin(self) -> float:
        """The multiple of the noise floor from which a peak is a line."""
        return _margin(self.segments, len(self.channels) * len(self.bands))

    def largest(self, quantity: str) -> np.ndarray:
        return np.max([getattr(one, quantity) for one in self.channels.values()], axis=0).astype(float)

    def lines(self) -> Lines:
        return _peaks(self.largest("height"), self.largest("depth"), self.margin, self.frequencies[1])

    def tones(self) -> Lines:
        """The lines of the signal's own spectrum. They have no depth."""
        heights = self.largest("tone_height")
        return _peaks(heights, np.zeros(len(heights)), self.margin, self.frequencies[1])

    def place_of(self, frequency: float) -> tuple[str, tuple[float, float] | None]:
        """The channel and band (None for the whole range) in which a line is deepest."""
        line = round(frequency / self.frequencies[1])
        channel = max(self.channels, key=lambda name: self.channels[name].depth[line])
        row = int(self.channels[channel].band[line])
        return channel, tuple(self.bands[row].tolist()) if row else None


@lru_cache
def _margin(segments: int, spectra: int) -> float:
    """Noise power averaged over segments follows a gamma law, and each spectrum is one more chance."""
    chances = 3 * spectra  # The floor's own error adds to them.
    chance = (FALSE_ALARM_RATE / _FAMILIES_TRIED) ** (1 / FEWEST_HARMONICS) / chances
    return math.sqrt(gammainccinv(segments, chance) / gammainccinv(segments, 0.5))


def _peaks(heights: np.ndarray, depths: np.ndarray, margin: float, resolution: float) -> Lines:
    # Slip spreads a line over about a hundredth of its frequency either way. Bin 0 is the removed mean.
    bins = np.flatnonzero(heights[2:-1] >= margin) + 2
    steps = np.arange(-_WIDEST, _WIDEST + 1)
    around = np.minimum(bins[:, None] + steps, len(heights) - 1)
    spread = (np.abs(steps) <= 1 + bins[:, None] // 100) & (heights[around] >= margin)
    is_peak = (heights[around] * spread).argmax(axis=1) == _WIDEST
    bins, line_depths = bins[is_peak], np.linalg.norm(depths[around] * spread, axis=1)[is_peak]
    # Without a window, a tone between two bins shares itself between them in inverse proportion to its distance.
    peak, left, right = heights[bins], heights[bins - 1], heights[bins + 1]
    neighbour = np.sqrt(np.maximum(np.maximum(left, right) ** 2 - (margin / 2) ** 2, 0))
    offset = np.sign(right - left) * neighbour / (peak + neighbour)
    return Lines((bins + offset) * resolution, np.minimum(line_depths, 1), peak, resolution)
