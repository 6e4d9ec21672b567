"""Where the highest line of each snapshot's envelope spectrum lies: at the shaft's speed, or at a race's frequency."""

from collections import deque

import numpy as np

from rulcore.core.bearing import Bearing
from rulcore.core.fault_frequencies import fault_frequencies

RACES = ("outer_race", "inner_race")
LOUD_LINE = 0.25
"""As a share of the RMS. Healthy bearings' race lines stay under half of that, but for noise in short snapshots."""
SLIP = 0.02
SNAPSHOTS, FEWEST_VOTES = 10, 3


def is_shaft_line(rows: Bearing, channel: str) -> np.ndarray:
    """False where that is unknown. A swing once a turn comes from the rotor or the load, and is no impact."""
    if (column := f"{channel}_envelope_line_frequency") not in rows:
        return np.zeros(len(rows), bool)
    return np.abs(rows[column] * 60 - rows.operation.speed_rpm) < rows.operation.speed_rpm / 5


def loud_races(rows: Bearing) -> list[str]:
    """For each row, the race at whose frequency a channel has a loud highest line, or ""."""
    from rulcore.diagnosis.judgement import MAINS_HZ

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
            fits = np.all([miss < np.abs(hertz - rival) for rival in rivals], axis=0) & (
                miss < SLIP * hertz + half_line
            )
            races[fits & (line > LOUD_LINE * level)] = race
    return races.tolist()


class RaceLines:
    """A line that stays put shows damage that one snapshot is too short to name. `race` is whose it is, or ""."""

    def __init__(self) -> None:
        self.race = ""
        self._recent: deque[str] = deque(maxlen=SNAPSHOTS)

    def add(self, race: str) -> None:
        self._recent.append(race)
        if race and self._recent.count(race) >= max(FEWEST_VOTES, len(self._recent) / 2):
            self.race = race
        elif self.race not in self._recent:
            self.race = ""
