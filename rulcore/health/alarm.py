"""The statistics that can raise an alarm, and for how long they must stay up."""

from math import ceil

from rulcore.core.bearing import Bearing
from rulcore.core.offsets import AMPLITUDES

WATCHED = (AMPLITUDES, ("kurtosis",))
"""Of each of these, a channel gives the first statistic that it has."""
PERSISTENCE_SECONDS = 60.0
"""Knocks on a rig come in bursts, so a rise must last this long, within the limits in snapshots below."""
FEWEST_SNAPSHOTS, MOST_SNAPSHOTS = 3, 7


def persistence_snapshots(bearing: Bearing) -> int:
    """For how many snapshots in a row a change must hold before it is believed."""
    return min(max(1 + ceil(PERSISTENCE_SECONDS / bearing.facts.interval), FEWEST_SNAPSHOTS), MOST_SNAPSHOTS)
