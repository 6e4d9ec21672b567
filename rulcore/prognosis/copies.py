"""Telling whether two bearings are one run, whatever they are called."""

from rulcore.core.bearing import Bearing
from rulcore.core.copies import Fingerprint, find_copies


def same_run(a: Bearing, b: Bearing) -> bool:
    """Whether two bearings are copies of one run: renamed, cut at either end, thinned, rounded or rescaled.

    Parameters
    ----------
    a, b : Bearing
        They are compared by the values of their statistics.

    Examples
    --------
    >>> first, second, *_ = rulcore.Cache("data_cache").bearings()
    >>> same_run(first, first.until(20)), same_run(first, second)
    (True, False)
    """
    return bool(find_copies([Fingerprint.of(a), Fingerprint.of(b)]))
