"""Local times that carry no UTC offset, across the nights when the clocks change."""

from datetime import UTC, datetime

import numpy as np

_HOUR = 3600
_MONTHS = {_HOUR: (3, 4, 9, 10), -_HOUR: (3, 4, 9, 10, 11)}
"""When the clocks go forward, and when back, in either hemisphere."""


def clock_changes(times: np.ndarray) -> np.ndarray:
    """The seconds by which the clock has been moved at each of some times, given in the order that they were written.

    A change shows as a step that is an hour off the usual one, in the small hours of a Sunday in spring or autumn.
    """
    steps = np.diff(times)
    usual = float(np.median(steps)) if len(steps) else 0
    if usual < 0:
        return clock_changes(times[::-1])[::-1]
    changes = np.zeros(len(times))
    # In hourly rows, an hour too many is as likely a row that is missing.
    for change in (-_HOUR, _HOUR) if usual < _HOUR / 2 + 1 else (-_HOUR,):
        is_off = np.abs(steps - change - usual) < usual / 2
        for row in np.flatnonzero(is_off & ((steps <= 0) | (change > 0))):
            if _may_change(times[row], usual, _MONTHS[change]):
                changes[row + 1] = change
    return changes.cumsum()


def _may_change(last: float, step: float, months: tuple[int, ...]) -> bool:
    """Whether a full hour from 1 to 4 on such a Sunday comes within about a step after the `last` time."""
    hour = datetime.fromtimestamp((last // _HOUR + 1) * _HOUR, UTC)
    is_next = hour.timestamp() - last <= 1.5 * step
    return is_next and hour.weekday() == 6 and hour.month in months and 1 <= hour.hour <= 4
