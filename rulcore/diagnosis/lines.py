"""The lines of a recording's modulation spectrum: peaks that noise would seldom make."""

import math
from dataclasses import dataclass, field, replace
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

    def shifted(self, origins: np.ndarray) -> "Lines":
        return replace(self, frequencies=self.frequencies + origins)

    def at(self, targets: np.ndarray, origins: np.ndarray | float = 0.0) -> np.ndarray:
        """The frequency, depth and height of the line at each of `targets` Hz above `origins`, or else zeros."""
        if not len(self.frequencies):
            return np.zeros((3, *targets.shape))
        index = np.searchsorted((self.frequencies[1:] + self.frequencies[:-1]) / 2, origins + targets)
        found = np.array([self.frequencies, self.depths, self.heights]).take(index, axis=1)
        # Slip and a wandering speed move a line in proportion to its frequency.
        return found * (np.abs(found[0] - origins - targets) <= 0.5 * self.resolution + 0.002 * targets)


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
        return noise_margin(self.segments, len(self.channels) * len(self.bands))

    def largest(self, quantity: str) -> np.ndarray:
        return np.max([getattr(one, quantity) for one in self.channels.values()], axis=0).astype(float)

    def lines(self) -> Lines:
        return self._lines(self.largest("height"), self.largest("depth"))

    def tones(self) -> Lines:
        """The lines of the signal's own spectrum. They have no depth."""
        heights = self.largest("tone_height")
        return self._lines(heights, np.zeros(len(heights)))

    def _lines(self, heights: np.ndarray, depths: np.ndarray) -> Lines:
        return find_lines(heights[None], depths[None], np.array([self.margin]), self.frequencies[1])[1]

    def place_of(self, frequency: float) -> tuple[str, tuple[float, float] | None]:
        """The channel and band (None for the whole range) in which a line is deepest."""
        line = round(frequency / self.frequencies[1])
        channel = max(self.channels, key=lambda name: self.channels[name].depth[line])
        row = int(self.channels[channel].band[line])
        return channel, tuple(self.bands[row].tolist()) if row else None


@lru_cache
def noise_margin(segments: int, spectra: int) -> float:
    """Noise power averaged over segments follows a gamma law, and each spectrum is one more chance."""
    chances = 3 * spectra  # The floor's own error adds to them.
    chance = (FALSE_ALARM_RATE / _FAMILIES_TRIED) ** (1 / FEWEST_HARMONICS) / chances
    return math.sqrt(gammainccinv(segments, chance) / gammainccinv(segments, 0.5))


def find_lines(
    heights: np.ndarray, depths: np.ndarray, margins: np.ndarray, resolution: float
) -> tuple[np.ndarray, Lines]:
    """The lines of several spectra, one after the other, and the row of each. `margins` has one for each row."""
    rows, bins = np.nonzero(heights[:, 2:-1] >= margins[:, None])
    bins, steps = bins + 2, np.arange(-_WIDEST, _WIDEST + 1)  # Bin 0 is the removed mean.
    around = rows[:, None], np.minimum(bins[:, None] + steps, heights.shape[1] - 1)
    near, margins = heights[around].astype(float), margins[rows]
    # Slip spreads a line over about a hundredth of its frequency either way.
    spread = (np.abs(steps) <= 1 + bins[:, None] // 100) & (near >= margins[:, None])
    is_peak = (near * spread).argmax(axis=1) == _WIDEST
    line_depths = np.linalg.norm(depths[around].astype(float) * spread, axis=1)[is_peak]
    # Without a window, a tone between two bins shares itself between them in inverse proportion to its distance.
    left, peak, right = near[is_peak, _WIDEST - 1 : _WIDEST + 2].T
    neighbour = np.sqrt(np.maximum(np.maximum(left, right) ** 2 - (margins[is_peak] / 2) ** 2, 0))
    offset = np.sign(right - left) * neighbour / (peak + neighbour)
    return rows[is_peak], Lines((bins[is_peak] + offset) * resolution, np.minimum(line_depths, 1), peak, resolution)
