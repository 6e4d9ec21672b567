"""Health indices and the onset of damage."""

from collections.abc import Iterable
from dataclasses import replace

from rulcore.core.bearing import Bearing
from rulcore.core.errors import RulcoreError
from rulcore.health.entropy_codes import ENCODERS, entropy_index
from rulcore.health.index import STATES, Episode, HealthIndex, smooth
from rulcore.health.tracker import HealthTracker, alarm_onset
from rulcore.health.trends import GROUPS_READ

__all__ = ["GROUPS_READ", "METHODS", "STATES", "Episode", "HealthIndex", "HealthTracker", "alarm_onset", "health_index"]

METHODS = ("statistics", *ENCODERS)


def health_index(
    bearing: Bearing, *, method: str = "statistics", others: Iterable[Bearing] = (), seed: int = 0
) -> HealthIndex:
    """A bearing's `state` and its `reason`, its `states` and `index` at each snapshot, and its first alarm (`onset`).

    Parameters
    ----------
    bearing : Bearing
        The bearing to follow.
    method : str
        "statistics" is the default alarm. "dae" and "pca" take the index and the onset from six entropies instead.
    others : iterable of Bearing
        "dae" and "pca" are fitted to those that share the bearing's data set and condition, never to the bearing itself
        or a copy of it. Pass ``cache.bearings()``.
    seed : int
        It fixes the training of "dae".

    Examples
    --------
    >>> cache = rulcore.Cache("data_cache")
    >>> rulcore.health_index(cache["Bearing1"]).onset
    19
    >>> rulcore.health_index(cache["Bearing1"], method="pca", others=cache.bearings()).index.shape
    (28,)
    """
    if method not in METHODS:
        raise RulcoreError(f"There is no health method {method!r}. Choose one of: {', '.join(METHODS)}.")
    if method == "statistics":
        return HealthTracker().update(bearing)
    index, onset, threshold = entropy_index(bearing, method, others, seed)
    states = HealthTracker().update(bearing)
    return replace(states, method=method, index=index, smoothed=smooth(index), onset=onset, threshold=threshold)
