"""Scoring an alarm against known onsets of damage."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rulcore.core.errors import RulcoreError


@dataclass(frozen=True)
class OnsetScores:
    """`delays` has the snapshots from onset to alarm of each bearing, or None where the alarm was false or silent."""

    delays: list[int | None]
    mean_delay: float
    false_alarms: int
    missed: int


def score_onsets(alarms: Sequence[int | None], onsets: Sequence[int | None], *, tolerance: int = 0) -> OnsetScores:
    """Compare each bearing's alarm with its true onset, both snapshots or None.

    An alarm is false if there was no onset, or if it came more than `tolerance` snapshots before it.

    Parameters
    ----------
    alarms, onsets : sequence of int or None
        One of each per bearing.
    tolerance : int
        The snapshots by which an alarm may be early.

    Examples
    --------
    >>> score_onsets(alarms=[80, 12, None], onsets=[76, 30, 50])
    OnsetScores(delays=[4, None, None], mean_delay=4.0, false_alarms=1, missed=1)
    """
    if len(alarms) != len(onsets):
        raise RulcoreError(f"Give one alarm and one onset per bearing, not {len(alarms)} and {len(onsets)}.")
    pairs = list(zip(alarms, onsets, strict=True))
    delays = [
        None if alarm is None or onset is None or alarm < onset - tolerance else alarm - onset for alarm, onset in pairs
    ]
    true_alarms = [delay for delay in delays if delay is not None]
    return OnsetScores(
        delays,
        mean_delay=float(np.mean(true_alarms)) if true_alarms else np.nan,
        false_alarms=sum(alarm is not None for alarm in alarms) - len(true_alarms),
        missed=sum(alarm is None and onset is not None for alarm, onset in pairs),
    )
