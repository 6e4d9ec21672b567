"""Harmonic families: the lines at the multiples of one fault's rate that no other source accounts for."""

from dataclasses import dataclass

import numpy as np

from rulcore.core.fault_frequencies import FaultFrequencies
from rulcore.diagnosis.lines import FEWEST_HARMONICS, Lines
from rulcore.diagnosis.shaft_speed import SLIP, ShaftSpeed

ORDERS = np.arange(1, 7)
COMPARABLE = 0.7
"""Lines of one source differ in depth, from band to band and by chance, down to about this ratio."""
_SIDEBANDS = np.array([-3, -2, -1, 1, 2, 3])
_MULTIPLES = np.arange(2, 41)


@dataclass(frozen=True)
class Harmonic:
    """`frequency` is in Hz, `depth` that of the modulation, from 0 to 1, and `height` a multiple of the noise floor."""

    order: int
    frequency: float
    depth: float
    height: float


@dataclass(frozen=True)
class Family:
    """Lines at the multiples of one `frequency`, the first among them.

    `sidebands` is the summed depth of those that the fault should have: one shaft turn from an inner race's harmonics,
    and one cage turn from a ball's.
    """

    fault: str
    frequency: float
    harmonics: tuple[Harmonic, ...]
    sidebands: float

    @property
    def depth(self) -> float:
        """That of the first harmonic, which for impacts is about their share of the band's power."""
        if self.fault != "cage":
            return self.harmonics[0].depth
        # A damaged ball swells and fades with the cage, which makes a few harmonics. Only knocks make them all.
        depths = [harmonic.depth for harmonic in self.harmonics]
        return min(depths[0], sorted([0.0] * len(ORDERS) + depths)[1 - len(ORDERS)])

    @property
    def total_depth(self) -> float:
        """That of the first harmonics together, by which faults are ranked."""
        if self.fault == "cage":
            return FEWEST_HARMONICS * self.depth
        return sum(harmonic.depth for harmonic in self.harmonics if harmonic.order <= FEWEST_HARMONICS)

    @property
    def strength(self) -> float:
        """The geometric mean height of the three highest harmonics. A missing one counts as the floor."""
        heights = sorted(harmonic.height for harmonic in self.harmonics)
        return float(np.prod(heights[-FEWEST_HARMONICS:]) ** (1 / FEWEST_HARMONICS))


def candidate_rates(lines: Lines) -> np.ndarray:
    """The rates of which a line may be the first, second or third harmonic."""
    return (lines.frequencies / ORDERS[:FEWEST_HARMONICS, None]).ravel()


def find_family(lines: Lines, fault: str, speed: ShaftSpeed, orders: FaultFrequencies) -> Family | None:
    """The deepest family within the fault's range. `orders` are the fault frequencies at one turn a second."""
    order = orders.impact_rates[fault]
    rates = candidate_rates(lines)
    rates = rates[(order * speed.low * (1 - SLIP) <= rates) & (rates <= order * speed.high * (1 + SLIP))]
    if not len(rates):
        return None
    frequencies, depths, heights = lines.at(rates[:, None] * ORDERS)
    rates = (heights * frequencies) @ ORDERS / (heights @ ORDERS**2)
    scores = depths.sum(axis=1) * (depths[:, 0] > 0)
    if fault != "cage":
        multiples = (
            _MULTIPLES[1:] if fault == "ball" else _MULTIPLES
        )  # Unequal blows on the two races make lines midway.
        scores *= ~is_shaft_order(rates, speed, lines.resolution) & ~_is_harmonic_of_slower(
            rates, depths[:, 0], lines, multiples
        )
        for centres in (rates, frequencies[:, 0]):  # Among dense sidebands, a family may be made of several kinds.
            scores *= _deepest_carrier(centres, lines, speed, orders) <= depths[:, :FEWEST_HARMONICS].sum(axis=1)
    if not scores.any():
        return None
    best = scores.argmax()
    columns = (column[depths[best] > 0].tolist() for column in (ORDERS, frequencies[best], depths[best], heights[best]))
    harmonics = tuple(map(Harmonic, *columns))
    spacing = speed.hertz * {"inner_race": 1, "ball": orders.ftf}.get(fault, 0)
    beside = lines.at(rates[best] * ORDERS[:FEWEST_HARMONICS, None] + [-spacing, spacing])[1]
    return Family(fault, float(rates[best]), harmonics, float(beside.sum()) if spacing > 2 * lines.resolution else 0.0)


def is_shaft_order(rates: np.ndarray, speed: ShaftSpeed, resolution: float) -> np.ndarray:
    """Gears, blades and couplings repeat a whole number of times in a turn, which a rolling bearing never does."""
    turns = np.rint(rates / speed.hertz)
    tolerance = 0.15 * resolution + 0.001 * rates + turns * ((speed.high - speed.hertz) if speed.confirmed else 0)
    return np.abs(rates - turns * speed.hertz) <= tolerance


def _deepest_carrier(rates: np.ndarray, lines: Lines, speed: ShaftSpeed, orders: FaultFrequencies) -> np.ndarray:
    """The deepest family a few shaft or cage turns away. A carrier is deeper than its sidebands."""
    carriers = (rates[:, None] + np.outer([speed.hertz, speed.hertz * orders.ftf], _SIDEBANDS).ravel())[..., None]
    totals = lines.at(carriers * ORDERS[:FEWEST_HARMONICS])[1].sum(axis=-1)
    totals *= ~is_shaft_order(carriers[..., 0], speed, 3 * lines.resolution)  # Looseness carries no sidebands.
    is_fault = (np.abs(carriers / speed.hertz / list(orders.impact_rates.values()) - 1) <= SLIP).any(axis=-1)
    return (totals * np.where(is_fault, 1, COMPARABLE**0.5)).max(axis=1)  # A near tie goes to the fault's rate.


def _is_harmonic_of_slower(rates: np.ndarray, depths: np.ndarray, lines: Lines, multiples: np.ndarray) -> np.ndarray:
    """Whether each is a harmonic of slower knocks, as BPFO is of the cage's. Then the lower ones are about as deep."""
    spacings = rates[:, None] / multiples
    below = lines.at(np.stack([spacings, spacings * (multiples // 2), spacings * (multiples - 1)]))[1].min(axis=0)
    return ((below >= COMPARABLE * depths[:, None]) & (spacings >= 2 * lines.resolution)).any(axis=1)
