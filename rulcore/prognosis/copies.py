"""Telling whether a bearing is a run that a model has seen, whatever it is called."""

from collections.abc import Sequence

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
    return original_of(a, [Fingerprint.of(b)]) is not None


def original_of(bearing: Bearing, runs: Sequence[Fingerprint]) -> str | None:
    """The name of the first of these runs of which the bearing is a copy, if there is one."""
    copies = find_copies([Fingerprint.of(bearing), *runs])
    return next((run.name for index, run in enumerate(runs, start=1) if (0, index) in copies), None)
