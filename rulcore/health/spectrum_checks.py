"""Paper 1's check of an onset: do the spectra show a fault frequency there, and did they just before?"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from rulcore.core.bearing import Bearing
from rulcore.diagnosis import Diagnosis, diagnose
from rulcore.health.alarm import persistence_snapshots
from rulcore.health.index import HealthIndex


@dataclass(frozen=True)
class SpectrumCheck:
    """One snapshot's diagnosis, and the highest line (Hz, amplitude) of its first channel's envelope spectrum."""

    snapshot: int
    diagnosis: Diagnosis
    line_frequency: float
    line_amplitude: float


def check_spectra(
    bearing: Bearing, health: HealthIndex, *, others: Iterable[Bearing] | None = None
) -> list[SpectrumCheck]:
    """Diagnose the last snapshot before the rise that set off the onset, and the onset itself.

    The list is empty without an onset, envelope spectra of that time, or the bearing's speed and geometry.

    Parameters
    ----------
    bearing : Bearing
        The bearing whose onset is checked.
    health : HealthIndex
        What `health_index` gave for it.
    others : iterable of Bearing, optional
        As for `diagnose`.

    Examples
    --------
    >>> bearing = rulcore.Cache("data_cache")["Bearing1"]
    >>> before, at_onset = check_spectra(bearing, rulcore.health_index(bearing))
    >>> print(before.diagnosis.fault, at_onset.diagnosis.fault)
    None outer_race
    """
    facts = bearing.facts
    if health.onset is None or "envelope" not in bearing.groups or not (facts.speed_rpm and facts.geometry):
        return []
    onset_row = int(np.searchsorted(bearing.snapshots, health.onset))
    earlier = np.flatnonzero(health.judged[:onset_row])
    rise_rows = persistence_snapshots(bearing) if health.method == "statistics" else 1
    if len(earlier) < rise_rows:  # An alarm on the velocity can come with the first file.
        return []
    frequencies, amplitudes = (bearing[f"{facts.channels[0]}_envelope_line{end}"] for end in ("_frequency", ""))
    rows = (earlier[-rise_rows], onset_row)
    if np.isin(rows, bearing.rows_without("envelope")).any():
        return []
    checks, others = [], others and list(others)
    for row in rows:
        snapshot = int(bearing.snapshots[row])
        diagnosis = diagnose(bearing, snapshot=snapshot, others=others)
        checks.append(SpectrumCheck(snapshot, diagnosis, float(frequencies[row]), float(amplitudes[row])))
    return checks
