"""From a bearing's cached envelope spectra to a verdict with its evidence."""

import math
from itertools import chain

import numpy as np

from rulcore.core.bearing import Bearing
from rulcore.core.errors import RulcoreError
from rulcore.core.fault_frequencies import FaultFrequencies, fault_frequencies
from rulcore.core.signal_quality import REFERENCE_SNAPSHOTS
from rulcore.diagnosis.attribution import find_families
from rulcore.diagnosis.families import FEWEST_HARMONICS
from rulcore.diagnosis.lines import find_peaks
from rulcore.diagnosis.verdict import Diagnosis, Evidence

LINE_MARGIN = 3.0
"""Noise alone puts one bin in 500 at this multiple of its median."""
FAMILY_MARGIN = 5.0
"""Healthy bearings show faint fault lines too, so a verdict needs more than lines that are surely there."""
ATYPICAL_MARGIN = 12.0
"""For a family that is not typical of a defect, until the vibration has grown by `GROWTH` since the first snapshots."""
GROWTH = 2.0
FEWEST_IMPACTS, ENOUGH_IMPACTS = 4, 8
"""A line stands about as many times above its own leakage as there are impacts in the snapshot, so few may not do."""
WINDOW_SECONDS = 1.0
"""Shorter snapshots are averaged until they make up this much signal."""
MOST_AVERAGED = 16
WINDOWS = 3


def diagnose(bearing: Bearing, *, snapshot: int | None = None) -> Diagnosis:
    """Name a bearing's fault from the cached envelope spectra of all its channels.

    Parameters
    ----------
    bearing : Bearing
        It needs the `envelope` group, a speed and a geometry.
    snapshot : int, optional
        Judge this snapshot alone. By default, the latest ones that carry a signal are judged.

    Examples
    --------
    >>> bearing = rulcore.Cache("data_cache")["Bearing1"]
    >>> print(rulcore.diagnose(bearing).fault, rulcore.diagnose(bearing, snapshot=1).fault)
    outer_race None
    """
    axis = bearing.spectra().frequencies[f"{bearing.facts.channels[0]}_envelope"]
    rates = _fault_frequencies_of(bearing)
    resolution = float(axis[1])
    impacts = {
        fault: rate / resolution for fault, rate in rates.impact_rates.items() if FEWEST_HARMONICS * rate <= axis[-1]
    }
    faults = [fault for fault, count in impacts.items() if count >= FEWEST_IMPACTS]
    windows = _averaging_windows(bearing, snapshot, min(math.ceil(WINDOW_SECONDS * resolution), MOST_AVERAGED))
    found = [
        [
            evidence
            for channel in bearing.facts.channels
            for evidence in _find_evidence(bearing, channel, rows[bearing.has_signal[channel][rows]], rates, faults)
        ]
        for rows in windows
    ]
    shown = [
        {one.family.fault for one in _best_per_fault(window, rates.shaft) if one.is_conclusive} for window in found
    ]
    return Diagnosis(
        snapshots=tuple(sorted(number for rows in windows for number in bearing.snapshots[rows].tolist())),
        frequencies=rates,
        evidence=_best_per_fault(list(chain(*found)), rates.shaft),
        unresolved=tuple(fault for fault in rates.impact_rates if impacts.get(fault, 0) < ENOUGH_IMPACTS),
        lasting=tuple(fault for fault in faults if len(windows) > 1 and all(fault in window for window in shown)),
    )


def average_spectrum(spectra: np.ndarray) -> np.ndarray:
    """The root mean square of rows of amplitudes."""
    return np.sqrt(np.square(spectra, dtype=np.float64).mean(axis=0))


def _fault_frequencies_of(bearing: Bearing) -> FaultFrequencies:
    facts = bearing.facts
    if facts.speed_rpm and facts.geometry:
        return fault_frequencies(facts.geometry, facts.speed_rpm)
    missing = [] if facts.speed_rpm else ["speed_rpm"]
    if not facts.geometry:
        missing.append("geometry (balls, ball_diameter_mm, pitch_diameter_mm, contact_angle_degrees)")
    raise RulcoreError(
        f"Diagnosing {facts.full_name} needs its {' and '.join(missing)}. Add that to rulcore.toml beside the data "
        "(for arrays, to their Facts) and extract again."
    )


def _averaging_windows(bearing: Bearing, snapshot: int | None, size: int) -> list[np.ndarray]:
    """The groups of rows that are each judged as one spectrum, the latest first."""
    valid = bearing.rows_with("envelope")
    if snapshot is None:
        return [valid[max(end - size, 0) : end] for end in range(len(valid), 0, -size)[:WINDOWS]]
    if snapshot not in bearing.snapshots:
        first, last = bearing.snapshots[[0, -1]]
        gaps = ", with gaps" if last - first >= len(bearing) else ""
        raise RulcoreError(f"{bearing.facts.full_name} has no snapshot {snapshot}. It has {first} to {last}{gaps}.")
    if snapshot in bearing.snapshots[np.setdiff1d(bearing.live_rows, valid)]:
        raise RulcoreError(
            f"Snapshot {snapshot} of {bearing.facts.full_name} has no spectra, as its file was gone when they were "
            "computed. Choose a later snapshot."
        )
    return [valid[bearing.snapshots[valid] == snapshot]]


def _find_evidence(
    bearing: Bearing, channel: str, rows: np.ndarray, rates: FaultFrequencies, faults: list[str]
) -> list[Evidence]:
    """The families in the full-band and kurtosis-band envelope spectra of some rows of one channel."""
    if not len(rows):
        return []
    table = bearing.spectra()
    snapshots = tuple(bearing.snapshots[rows].tolist())
    low, high = (table.columns[f"{channel}_band_{edge}"][rows] for edge in ("low", "high"))
    level = bearing[f"{channel}_std"]
    reference_rows = np.flatnonzero(bearing.has_signal[channel][: rows[-1] + 1])[:REFERENCE_SNAPSHOTS]
    has_grown = level[rows].mean() > GROWTH * np.median(level[reference_rows])
    evidence = []
    for feature, band in (("envelope", None), ("band_envelope", (float(low.min()), float(high.max())))):
        spectra = table.columns[f"{channel}_{feature}"][rows]
        if not spectra.any():
            continue
        # Averaging steadies the noise, so lower lines are as sure. Loud snapshots outweigh quiet ones in it.
        powers = np.square(spectra, dtype=np.float64).sum(axis=1)
        noise_ratio = float(np.linalg.norm(powers / powers.sum()))
        resolution = float(table.frequencies[f"{channel}_{feature}"][1])
        peaks = find_peaks(average_spectrum(spectra), resolution, floor_width=rates.shaft)
        for family in find_families(peaks, 1 + (LINE_MARGIN - 1) * noise_ratio, rates, faults):
            margin = FAMILY_MARGIN if family.typical or has_grown else ATYPICAL_MARGIN
            evidence.append(Evidence(family, channel, band, snapshots, 1 + (margin - 1) * noise_ratio))
    return evidence


def _best_per_fault(found: list[Evidence], shaft: float) -> tuple[Evidence, ...]:
    best: dict[str, Evidence] = {}
    for evidence in sorted(found, key=lambda one: (one.is_conclusive, one.family.strength / one.margin), reverse=True):
        # What one spectrum shows clearly also accounts for lines in another that shows it poorly.
        carriers = np.array([better.family.frequency for better in best.values() if better.is_conclusive])
        explained = carriers[:, None] + shaft * np.arange(-2, 3)
        if not (np.abs(explained / evidence.family.frequency - 1) < 0.01).any():
            best.setdefault(evidence.family.fault, evidence)
    # A damaged ball rides in the cage, so it makes cage lines too, and sharper ones than its own.
    if "ball" in best and "cage" in best:
        ball = best["ball"].family
        if best["ball"].is_conclusive or (not best["cage"].family.typical and len(ball.harmonics) > 1):
            del best["cage"]
    return tuple(best.values())
