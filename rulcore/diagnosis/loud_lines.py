"""Race faults in snapshots too short for a verdict: 0.1 s may show one loud line, but seldom three harmonics.

One such line proves nothing, so it names no fault. The health states count it once it stays for several snapshots.
"""

import numpy as np

from rulcore.core.bearing import Bearing
from rulcore.core.fault_frequencies import fault_frequencies
from rulcore.diagnosis.judgement import MAINS_HZ

RACES = ("outer_race", "inner_race")
LOUD_LINE = 0.25
"""As a share of the RMS. Healthy bearings' race lines stay under half of that, but for noise in short snapshots."""
TOLERANCE = 0.02
"""Less than a verdict allows for slip, since no harmonics bear the line out."""


def loud_races(rows: Bearing) -> list[str]:
    """For each row, the race at whose frequency a channel has a loud highest line, or ""."""
    assert rows.facts.geometry, "only bearings that can be diagnosed are asked about"
    orders, shaft = fault_frequencies(rows.facts.geometry, 60).impact_rates, rows.operation.speed_rpm / 60
    races = np.full(len(rows), "", "U10")
    for channel in rows.facts.channels:
        columns = [f"{channel}_{feature}" for feature in ("envelope_line_frequency", "envelope_line", "std")]
        if not all(column in rows for column in columns):
            continue
        hertz, line, level = (rows[column].astype(float) for column in columns)
        half_line = rows.groups["envelope"].frequencies[f"{channel}_envelope"][1] / 2
        with np.errstate(divide="ignore", invalid="ignore"):
            rivals = [np.round(hertz / shaft) * shaft, *MAINS_HZ]  # Blades and motors make lines too.
        for race in RACES:
            miss = np.abs(hertz - orders[race] * shaft)
            is_nearest = np.all([miss < np.abs(hertz - rival) for rival in rivals], axis=0)
            fits = is_nearest & (miss < TOLERANCE * hertz + half_line)
            races[fits & (line > LOUD_LINE * level)] = race
    return races.tolist()
