"""Which families of one envelope spectrum are faults, and which are shaft harmonics or another fault's lines."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rulcore.core.fault_frequencies import FaultFrequencies
from rulcore.diagnosis.families import ORDERS, SPEED_ERROR, Family, fit_family, search_range
from rulcore.diagnosis.lines import Lines

NEIGHBOURS = np.array([-2, -1, 1, 2])
"""The shaft sidebands that are looked at."""
CONTRAST = 1.5
"""The multiple of the lines between its harmonics at which a family stands out from them."""
SIDEBAND_SHARE = 0.5
"""Lines under this share of those a shaft turn or two away are the sidebands, not the carriers."""
TYPICAL_ERROR = 0.025
TYPICAL_CONTRAST = 2.5
"""A family further than `TYPICAL_ERROR` from its place is typical only at this multiple of its second sidebands."""
SAME_SPEED = 0.001
NEAR_STATED_SPEED = 1.25 * SPEED_ERROR
ATTEMPTS = 3


def find_families(peaks: Lines, margin: float, rates: FaultFrequencies, faults: list[str]) -> list[Family]:
    """At most one family for each of `faults`. The largest takes its lines and sidebands, and the rest look again.

    A peak counts as a line from `margin` times the noise floor.
    """
    unclaimed = peaks.where(peaks.heights >= margin)
    spectrum = _Spectrum(peaks, unclaimed, rates)
    families: list[Family] = []
    while candidates := [found for fault in faults if (found := spectrum.candidate(fault, unclaimed))]:
        complete = [candidate for candidate in candidates if candidate.family.is_complete]
        if not complete:
            return families + [candidate.family for candidate in candidates]
        # Cage lines come last, since a ball's defect makes them too.
        largest = max(complete, key=lambda candidate: (candidate.family.fault != "cage", candidate.weight()))
        families.append(replace(largest.family, typical=largest.is_typical()))
        unclaimed = unclaimed.without(largest.explained_frequencies())
        faults = [candidate.family.fault for candidate in candidates if candidate is not largest]
    return families


@dataclass(frozen=True)
class _Spectrum:
    """`peaks` include the faint ones, which are not among the `lines`."""

    peaks: Lines
    lines: Lines
    rates: FaultFrequencies

    def candidate(self, fault: str, unclaimed: Lines) -> "_Candidate | None":
        for _ in range(ATTEMPTS):
            family = fit_family(unclaimed, fault, self.rates)
            if family is None:
                break
            candidate = _Candidate(self, family)
            if fault == "cage" or not candidate.has_other_source():
                return candidate
            unclaimed = unclaimed.without(family.line_frequencies)
        return None

    @cached_property
    def shaft(self) -> float:
        """The frequency of the shaft's own line where that clearly differs from the stated speed, or else that."""
        stated = self.rates.shaft
        errors = np.abs(self.lines.frequencies - stated)
        near = np.flatnonzero(errors <= NEAR_STATED_SPEED * stated)
        if not len(near):
            return stated
        line = near[self.lines.amplitudes[near].argmax()]
        return float(self.lines.frequencies[line]) if errors[line] > 0.15 * self.lines.resolution else stated


@dataclass(frozen=True)
class _Candidate:
    """A family, with the lines around it."""

    spectrum: _Spectrum
    family: Family

    def has_other_source(self) -> bool:
        return self._is_shaft_order() or self._is_sidebands() or self._is_part_of_comb()

    def is_typical(self) -> bool:
        if self.family.fault == "cage":
            return len(self.family.harmonics) == len(ORDERS)
        is_in_place = abs(self._frequency_ratio - 1) <= TYPICAL_ERROR
        return is_in_place or self._stands_out(np.array([2 * self._shaft]), TYPICAL_CONTRAST)

    def weight(self) -> float:
        """Where two faults fit the same lines, their sidebands decide, and failing that their expected places."""
        sidebands = self._around(np.array([self._modulation]))[0] if self._modulation else 0
        return (self.family.total_amplitude + sidebands) * (1 - abs(self._frequency_ratio - 1))

    def explained_frequencies(self) -> np.ndarray:
        """Where the fault can make lines. Unbalance adds shaft sidebands to any fault."""
        family = self.family
        if family.fault == "cage":
            return family.line_frequencies
        carriers = family.frequency * np.arange(3 * len(ORDERS))[:, None]
        explained = [family.line_frequencies, carriers + self._shaft * np.arange(-3, 4)]
        if family.fault == "ball":  # Unequal blows on the two races add the odd multiples of BSF.
            explained.append(carriers / 2 + self._modulation * np.arange(-4, 5))
        return np.concatenate(explained, axis=None)

    def _is_shaft_order(self) -> bool:
        """Gears, blades and couplings repeat a whole number of times in a turn, which a rolling bearing never does."""
        spectrum, spacing = self.spectrum, self.family.frequency / self._order
        is_stated = spectrum.shaft == spectrum.rates.shaft
        precision = SAME_SPEED if is_stated else min(0.1 * spectrum.lines.resolution / spectrum.shaft, 4 * SAME_SPEED)
        if abs(spacing / spectrum.shaft - 1) < precision:
            return True
        if self._sideband_spacing is None:
            return False
        speed, doubt = self._sideband_spacing
        if abs(speed - spacing) > doubt:
            return False
        expected_gap = abs(self.family.frequency / self._frequency_ratio / self._order - spectrum.rates.shaft)
        # Where the spectrum is too coarse to be sure, only the shape of the comb can tell.
        return abs(speed - spacing) < expected_gap / 2 or not self._stands_out_of_combs(np.array([self._order]))

    def _is_sidebands(self) -> bool:
        return self.family.total_amplitude < SIDEBAND_SHARE * self._beside(self._shaft * NEIGHBOURS).max()

    def _is_part_of_comb(self) -> bool:
        """Whether the lines are just every n-th tooth of a finer comb, as BPFO is of the cage's harmonics."""
        finest = max(search_range("cage", self.spectrum.rates)[0], 2 * self.spectrum.peaks.resolution)
        teeth = np.arange(2, int(self.family.frequency / finest) + 1)
        if self._sideband_spacing is not None:  # Then the shaft's comb has been told from sidebands already.
            teeth = teeth[teeth != self._order]
        if self.family.fault == "ball":  # Exactly midway lie the ball's own odd multiples of BSF.
            teeth = teeth[teeth % 2 == 1]
        return not self._stands_out_of_combs(teeth)

    @cached_property
    def _frequency_ratio(self) -> float:
        """The family's frequency over the expected one."""
        return self.family.frequency / self.spectrum.rates.impact_rates[self.family.fault]

    @cached_property
    def _order(self) -> int:
        """The nearest shaft harmonic."""
        return max(round(self.family.frequency / self.spectrum.shaft), 1)

    @cached_property
    def _shaft(self) -> float:
        return self._sideband_spacing[0] if self._sideband_spacing else self.spectrum.shaft

    @cached_property
    def _modulation(self) -> float:
        """How often the defect passes through the load zone."""
        cage = self._frequency_ratio * self.spectrum.rates.ftf
        return {"inner_race": self._shaft, "ball": cage}.get(self.family.fault, 0)

    @cached_property
    def _sideband_spacing(self) -> tuple[float, float] | None:
        """The shaft's speed and three standard errors, if enough lines lie whole turns away from the harmonics.

        Many of those fix the speed far better than the shaft's own line does.
        """
        lines, anchors = self.spectrum.lines, self.family.line_frequencies[:, None]
        turns = NEIGHBOURS[2 * np.abs(NEIGHBOURS) < self._order]  # Further ones lie nearer the next harmonic.
        offsets = turns * self.spectrum.shaft
        index, distance = lines.nearest(anchors + offsets)
        met = distance <= 0.5 * lines.resolution + NEAR_STATED_SPEED * np.abs(offsets)
        if met.sum() < max(0.4 * met.size, 2):
            return None
        speeds = ((lines.frequencies[index] - anchors) / turns)[met]
        weights = (turns**2 * lines.heights[index])[met]
        weights /= weights.sum()
        speed = float(weights @ speeds)
        return speed, max(3 * math.sqrt(weights @ (speeds - speed) ** 2 / len(speeds)), SAME_SPEED * speed)

    def _stands_out_of_combs(self, teeth: np.ndarray) -> bool:
        """Of combs with so many teeth to a harmonic. It looks midway, where true sidebands have died away."""
        return self._stands_out(teeth // 2 * self.family.frequency / teeth, CONTRAST)

    def _stands_out(self, offsets: np.ndarray, contrast: float) -> bool:
        return bool((self.family.total_amplitude >= contrast * self._around(offsets)).all())

    def _around(self, offsets: np.ndarray) -> np.ndarray:
        return (self._beside(-offsets) + self._beside(offsets)) / 2

    def _beside(self, offsets: np.ndarray) -> np.ndarray:
        """For each offset in Hz, the total amplitude of the peaks that far from the harmonics."""
        peaks = self.spectrum.peaks
        tolerances = 0.5 * peaks.resolution + 0.005 * np.abs(offsets)
        return peaks.amplitudes_at(self.family.line_frequencies[:, None] + offsets, tolerances).sum(axis=0)
