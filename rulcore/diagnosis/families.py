"""Harmonic families: the lines of an envelope spectrum at the multiples of one fault frequency."""

import math
from dataclasses import dataclass

import numpy as np

from rulcore.core.fault_frequencies import FaultFrequencies
from rulcore.diagnosis.lines import Lines

ORDERS = np.arange(1, 7)
FEWEST_HARMONICS = 3
SPEED_ERROR = 0.03
CAGE_ERRORS = (-0.02, 0.01)
"""Slip slows the cage, and thrust speeds it up by widening the contact angle. BPFI moves the other way."""
TRIED_FREQUENCIES = 81


@dataclass(frozen=True)
class Harmonic:
    """`frequency` is in Hz, `amplitude` in the signal's unit, and `height` a multiple of the noise floor."""

    order: int
    frequency: float
    amplitude: float
    height: float


@dataclass(frozen=True)
class Family:
    """Lines at the multiples of one `frequency`, the first among them.

    It is not `typical` of a defect if healthy bearings show its like: a few cage harmonics, from balls of unequal size,
    or harmonics well off their place and hardly above their shaft sidebands, from one knock in each turn.
    """

    fault: str
    frequency: float
    harmonics: tuple[Harmonic, ...]
    typical: bool = True

    @property
    def strength(self) -> float:
        """The geometric mean height of the three highest harmonics. A missing one counts as the floor."""
        heights = sorted((harmonic.height for harmonic in self.harmonics), reverse=True)
        return math.prod(heights[:FEWEST_HARMONICS]) ** (1 / FEWEST_HARMONICS)

    @property
    def is_complete(self) -> bool:
        return len(self.harmonics) >= FEWEST_HARMONICS

    @property
    def line_frequencies(self) -> np.ndarray:
        return np.array([harmonic.frequency for harmonic in self.harmonics])

    @property
    def total_amplitude(self) -> float:
        return sum(harmonic.amplitude for harmonic in self.harmonics)


def search_range(fault: str, rates: FaultFrequencies) -> tuple[float, float]:
    """Where speed error and slip can put a fault's first harmonic, in Hz."""
    rate = rates.impact_rates[fault]
    shifted = [rate + error * (-rates.bpfo if fault == "inner_race" else rate) for error in CAGE_ERRORS]
    return min(shifted) * (1 - SPEED_ERROR), max(shifted) * (1 + SPEED_ERROR)


def fit_family(lines: Lines, fault: str, rates: FaultFrequencies) -> Family | None:
    """The frequency in the fault's range whose multiples meet the most and the highest lines, its own among them."""
    if not len(lines):
        return None
    lowest, highest = search_range(fault, rates)
    targets = np.linspace(lowest, highest, TRIED_FREQUENCIES)[:, None] * ORDERS
    index, distance = lines.nearest(targets)
    misfit = distance / lines.tolerance(targets)
    met = (misfit <= 1) & (misfit[:, :1] <= 1)
    best = (met * np.log(lines.heights[index]) * (2 - misfit**2)).sum(axis=1).argmax()
    if not met[best, 0]:
        return None
    orders, found = ORDERS[met[best]], index[best, met[best]]
    frequencies, heights = lines.frequencies[found], lines.heights[found]
    frequency = float((heights * orders) @ frequencies / (heights @ orders**2))
    columns = (orders, frequencies, lines.amplitudes[found], heights)
    family = Family(fault, frequency, tuple(map(Harmonic, *(column.tolist() for column in columns))))
    return family if lowest <= frequency <= highest else None
