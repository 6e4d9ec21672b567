"""The default alarm: a lasting rise of amplitude or kurtosis over the bearing's own past, on any channel."""

import numpy as np

from rulcore.core.bearing import Bearing
from rulcore.core.offsets import AMPLITUDES
from rulcore.health.index import HealthIndex, first_row
from rulcore.health.levels import Level, levels_of, missing_statistics
from rulcore.health.trailing import forward_fill, lagged, running_mean, trailing_median, trailing_minimum

WATCHED = (AMPLITUDES, ("kurtosis",))
"""Of each of these, a channel gives the first statistic that it has."""
AMPLITUDE_RISE = 1.4
"""The RMS about the mean must reach this multiple of its baseline, which is about twice the variance."""
KURTOSIS_RISE = 2.0
NOISE_MARGIN = 4.0
"""The rise must also be this many times the mean change from one snapshot to the next."""
LARGEST_STEP = 2.0
"""A change of amplitude by a larger factor counts as this much noise, so that one knock does not mask later rises."""
PERSISTENCE_SECONDS = 60.0
"""Knocks on a rig come in bursts, so a rise must last this long, within the limits in snapshots below."""
FEWEST_SNAPSHOTS, MOST_SNAPSHOTS = 3, 7
WARM_UP = 5
"""The snapshots that set the baseline before any is judged."""


def alarm_index(bearing: Bearing) -> HealthIndex:
    """The largest lasting rise of any statistic, as a share of the rise that raises the alarm."""
    watched = [level for statistics in WATCHED for level in levels_of(bearing, statistics)]
    if not watched:
        raise missing_statistics(bearing, (*AMPLITUDES, "kurtosis"))
    persistence = persistence_snapshots(bearing)
    lasting, baseline, limit = np.stack([_track(level, persistence) for level in watched], axis=1)

    onset_row = first_row((lasting - baseline >= limit).any(axis=0))
    if onset_row is not None:  # Damage must not become the baseline.
        baseline[:, onset_row:], limit[:, onset_row:] = baseline[:, [onset_row]], limit[:, [onset_row]]
    index = np.fmax.reduce((lasting - baseline) / limit, axis=0, initial=0.0)
    return HealthIndex.of(bearing, "statistics", index, onset_row, threshold=1.0)


def alarm_onset(bearing: Bearing) -> int | None:
    """The snapshot at which the default alarm fires, or None."""
    return alarm_index(bearing).onset


def persistence_snapshots(bearing: Bearing) -> int:
    """For how many snapshots in a row a change must hold before it is believed."""
    return int(np.clip(1 + np.ceil(PERSISTENCE_SECONDS / bearing.facts.interval), FEWEST_SNAPSHOTS, MOST_SNAPSHOTS))


def _track(level: Level, persistence: int) -> np.ndarray:
    """Three rows: the level that the last snapshots all reached, the baseline before them, and the rise allowed."""
    values = level.values
    lasting = trailing_minimum(values, persistence)
    lasting[: WARM_UP + persistence - 1] = np.nan

    despiked = trailing_median(values, WARM_UP)
    despiked[:WARM_UP] = despiked[:WARM_UP][-1:]  # The first snapshots may be the odd ones. None this early is judged.
    baseline = lagged(running_mean(despiked), persistence)

    least_rise, largest_step = (
        (KURTOSIS_RISE, np.inf) if level.statistic == "kurtosis" else (AMPLITUDE_RISE, LARGEST_STEP)
    )
    steps = np.minimum(np.abs(values - lagged(values, 1)), np.log(largest_step))
    limit = np.maximum(np.log(least_rise), NOISE_MARGIN * lagged(running_mean(steps), persistence))
    return forward_fill(np.column_stack([lasting, baseline, limit]), level.measured, np.nan).T
