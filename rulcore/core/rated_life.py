"""The life that a bearing's catalogue promises."""

import math

from rulcore.core.errors import RulcoreError


def rated_life_hours(
    load_rating_newtons: float | None,
    load_newtons: float | None,
    speed_rpm: float | None,
    *,
    load_factor: float = 1.0,
    rollers: bool = False,
) -> float:
    """L10, the life that nine bearings in ten reach under a radial load.

    Parameters
    ----------
    load_rating_newtons, load_newtons, speed_rpm : float
        The dynamic load rating, the radial load and the shaft's speed, as in `Facts`.
    load_factor : float
        1.0 to 1.2 for no or slight shocks.
    rollers : bool
        Use the exponent of roller bearings, 10/3, in place of 3.

    Examples
    --------
    >>> round(rated_life_hours(12820, 12000, 2100), 3)
    9.677
    """
    rating = _positive("load_rating_newtons", load_rating_newtons)
    load = _positive("load_factor", load_factor) * _positive("load_newtons", load_newtons)
    return 1e6 / (60 * _positive("speed_rpm", speed_rpm)) * (rating / load) ** (10 / 3 if rollers else 3)


def _positive(name: str, value: float | None) -> float:
    if value is None or not 0 < value < math.inf:
        raise RulcoreError(f"The rated life needs a positive {name}, not {value}.")
    return value
