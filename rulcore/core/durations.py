"""Lengths of time in the unit that a person would use."""

HOUR, DAY, YEAR = 60.0, 24 * 60.0, 365.25 * 24 * 60
"""In minutes."""
_UNITS = (("min", 1.0, 3 * HOUR), ("hours", HOUR, 3 * DAY), ("days", DAY, 2 * YEAR))


def fitting_unit(minutes: float) -> tuple[str, float]:
    """The name of the unit for a time of this length, and the minutes in it."""
    return next(((name, size) for name, size, limit in _UNITS if minutes < limit), ("years", YEAR))


def duration_text(minutes: float) -> str:
    """A time with its unit.

    >>> [duration_text(minutes) for minutes in (8.25, 123, 2000, 30_000, 2e6)]
    ['8.2 min', '123 min', '33 hours', '21 days', '3.8 years']
    """
    name, size = fitting_unit(minutes)
    count = minutes / size
    return f"{count:,.0f} {name}" if count >= 10 else f"{count:.1f}".removesuffix(".0") + f" {name}"
