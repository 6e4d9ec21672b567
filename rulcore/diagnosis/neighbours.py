"""Which of the bearings of one machine a line comes from."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np

from rulcore.cache import Cache
from rulcore.cache.manifest import read_manifests
from rulcore.core.bearing import Bearing, as_bearings
from rulcore.core.errors import RulcoreError
from rulcore.diagnosis.families import Family
from rulcore.diagnosis.history import FaultHistory
from rulcore.diagnosis.lines import FEWEST_HARMONICS
from rulcore.diagnosis.shaft_speed import SLIP
from rulcore.kernels.spectral.modulation import noise_floor

LOUDER = 1.25
"""Two sensors that hear the same knocks equally differ by less than this."""


def neighbours_of(bearing: Bearing, others: Iterable[Bearing] | None) -> list[Bearing]:
    """The other bearings of its machine whose amplitudes can be compared with its own."""
    facts = bearing.facts
    if not facts.machine:
        return []
    if others is None:
        others = _cached_with(bearing) if bearing.cache else []
    return [other for other in as_bearings(others) if other.facts.is_neighbour_of(facts) and other.has_spectra]


def _cached_with(bearing: Bearing) -> Iterator[Bearing]:
    for manifest in read_manifests(Path(bearing.cache)):
        if manifest.facts.is_neighbour_of(bearing.facts):
            with suppress(RulcoreError):  # A neighbour that cannot be read must not cost this bearing its verdict.
                yield Cache(bearing.cache)[manifest.facts.full_name]


def loudest_neighbour(
    bearing: Bearing, neighbours: list[Bearing], family: Family, row: int, history: FaultHistory | None
) -> str | None:
    """The one where a family of `row` is strongest, if it was also stronger there when the bearing first showed it."""

    def ratio(other: Bearing, row: int, frequency: float, slip: float) -> float:
        theirs = row_at(other, bearing, row)
        own = _amplitude(bearing, row, frequency, slip)
        return np.nan if theirs is None else _amplitude(other, theirs, frequency, slip) / max(own, 1e-300)

    now = {other: ratio(other, row, family.frequency, 0.002) for other in neighbours}
    if not (louder := [other for other in neighbours if now[other] > LOUDER]):
        return None
    first = history.first_row(family.fault, row) if history else None
    first, speeds = row if first is None else first, bearing.operation.speed_rpm
    then = family.frequency * np.nan_to_num(speeds[first] / speeds[row], nan=1)
    # The ratio is NaN for a neighbour that had not been fitted then.
    sources = [other for other in louder if not ratio(other, first, then, SLIP / 2) <= 1]
    return max(sources, key=now.__getitem__).facts.name if sources else None


def rounds_after(other: Bearing, bearing: Bearing, row: int) -> np.ndarray:
    """By how many rounds each row of `other` follows this one: by the clock if both have one, or else by number."""
    later = (other.operation.time - bearing.operation.time[row]) / np.timedelta64(1, "s") / bearing.facts.interval
    return other.snapshots - bearing.snapshots[row] if np.isnan(later).all() else later


def row_at(other: Bearing, bearing: Bearing, row: int) -> int | None:
    """The row of `other` from the same round of measurements."""
    apart = np.abs(rounds_after(other, bearing, row))
    return int(np.nanargmin(apart)) if np.nanmin(apart) <= 0.5 else None


def _amplitude(bearing: Bearing, row: int, frequency: float, slip: float) -> float:
    """The root of the power that swings at a family's first harmonics, in its loudest channel."""
    table, loudest = bearing.spectra(), 0.0
    targets = frequency * np.arange(1, FEWEST_HARMONICS + 1)[:, None]
    for channel in bearing.facts.channels:
        axis, amplitudes = table.frequencies[f"{channel}_envelope"], np.nan_to_num(bearing[f"{channel}_envelope"][row])
        near = np.abs(axis - targets) <= axis[1] + slip * targets
        swing = ((amplitudes - 2 * noise_floor(amplitudes)) * near).max(axis=1).sum()
        # Noise flattens an envelope's swing in proportion, so it is the product with the level that tells.
        loudest = np.fmax(loudest, swing * bearing[f"{channel}_std"][row])
    return float(np.sqrt(loudest))
