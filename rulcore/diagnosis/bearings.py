"""Diagnosing a bearing from its cached spectra."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from rulcore.core.bearing import Bearing
from rulcore.core.errors import RulcoreError
from rulcore.core.facts import FaultOrders, Geometry
from rulcore.core.fault_frequencies import FaultFrequencies, fault_frequencies
from rulcore.diagnosis.history import FaultHistory, running_rows
from rulcore.diagnosis.judgement import at_speed, judge, stated_speed
from rulcore.diagnosis.neighbours import loudest_neighbour, neighbours_of
from rulcore.diagnosis.shaft_speed import ShaftSpeed
from rulcore.diagnosis.stored import has_modulation, stored_spectrum
from rulcore.diagnosis.verdict import Diagnosis

JUDGED_SECONDS = 3.0
FEWEST_JUDGED, MOST_JUDGED = 3, 16


def diagnose(
    bearing: Bearing,
    *,
    snapshot: int | None = None,
    speed_rpm: float | tuple[float, float] | None = None,
    geometry: Geometry | FaultOrders | None = None,
    others: Iterable[Bearing] | None = None,
) -> Diagnosis:
    """Name a bearing's fault from the cached spectra of all its channels.

    Parameters
    ----------
    bearing : Bearing
        It needs the `envelope` group.
    snapshot : int, optional
        Judge this snapshot alone. By default, the latest ones at which the machine ran are judged.
    speed_rpm : float or (low, high), optional
        By default each snapshot's own speed, or else the bearing's.
    geometry : Geometry or FaultOrders, optional
        By default the bearing's.
    others : iterable of Bearing, optional
        Those that share its `machine` may be the source of its lines. By default they are looked for in its cache.

    Examples
    --------
    >>> bearing = rulcore.Cache("data_cache")["Bearing1"]
    >>> print(rulcore.diagnose(bearing).fault, rulcore.diagnose(bearing, snapshot=1).fault)
    outer_race None
    """
    facts, rows = bearing.facts, _judged_rows(bearing, snapshot)
    own, geometry = bearing.operation.speed_rpm, geometry or facts.geometry
    speeds = {row: own[row] for row in rows if own[row] > 0} if speed_rpm is None else dict.fromkeys(rows, speed_rpm)
    missing = ["speed_rpm"] * bool(len(rows) and not speeds) + ["geometry"] * (not geometry)
    if missing or not geometry:
        raise RulcoreError(
            f"Diagnosing {facts.full_name} needs its {' and '.join(missing)}. Add that to rulcore.toml beside the data "
            "(for arrays, to their Facts) and extract again."
        )
    orders = fault_frequencies(geometry, 60)
    found = {row: _judge_row(bearing, row, stated_speed(speed), orders) for row, speed in speeds.items()}
    if not found:
        hertz = (facts.speed_rpm or 0) / 60
        return Diagnosis(frequencies=at_speed(orders, hertz), speed=ShaftSpeed(hertz, hertz))
    votes = Counter(one.fault for one in found.values() if one.fault)
    row = max(reversed(found), key=lambda row: (votes[found[row].fault or ""], found[row].severity or 0))
    diagnosis = replace(found[row], snapshots=tuple(bearing.snapshots[list(found)].tolist()))
    if not diagnosis.finding or not (neighbours := neighbours_of(bearing, others)):
        return diagnosis
    history = FaultHistory(bearing) if bearing.is_diagnosable else None
    evidence = [
        replace(one, heard_from=loudest_neighbour(bearing, neighbours, one.family, row, history))
        if one.is_notable
        else one
        for one in diagnosis.evidence
    ]
    return replace(diagnosis, evidence=tuple(evidence))


def _judged_rows(bearing: Bearing, snapshot: int | None) -> np.ndarray:
    resolution = bearing.spectra().frequencies[f"{bearing.facts.channels[0]}_envelope"][1]
    rows = running_rows(bearing)
    if snapshot is None:
        return rows[-int(np.clip(math.ceil(JUDGED_SECONDS * resolution), FEWEST_JUDGED, MOST_JUDGED)) :]
    if snapshot not in bearing.snapshots:
        first, last = bearing.snapshots[[0, -1]]
        gaps = ", with gaps" if last - first >= len(bearing) else ""
        raise RulcoreError(f"{bearing.facts.full_name} has no snapshot {snapshot}. It has {first} to {last}{gaps}.")
    if snapshot in bearing.snapshots[bearing.rows_without("envelope")]:
        raise RulcoreError(
            f"Snapshot {snapshot} of {bearing.facts.full_name} has no spectra, as its file was gone when they were "
            "computed. Choose a later snapshot."
        )
    return rows[bearing.snapshots[rows] == snapshot]


def _judge_row(bearing: Bearing, row: int, speed: ShaftSpeed, orders: FaultFrequencies) -> Diagnosis:
    spectrum, is_plain = stored_spectrum(bearing, row)
    notes = ["This rests on plain envelope spectra, which show less than the modulation spectra."] * is_plain
    if not has_modulation(bearing):
        notes.append(bearing.extraction_advice("envelope"))
    return replace(judge(spectrum, speed, orders), snapshot=int(bearing.snapshots[row]), notes=tuple(notes))
