"""Recognising columns that give away the end of a life, by their names or by their values."""

import operator
import re
from functools import lru_cache

import numpy as np

from rulcore.core.bearing import Bearing

FEWEST_ROWS = 4
FIRST_LOOK = 16
NAMES_REMEMBERED = 4096
STRAIGHTNESS = 0.01
"""How far a ramp may stray from its line, as a share of its range, beyond what rounding explains."""
MINUTES_PER_UNIT = np.array([1 / 60_000, 1 / 60, 1, 60, 1440])

# The patterns match a name's words, in lower case and joined by single spaces.
_TIME = "(time|sec(ond)?|min(ute)?|h(ou)?r|day|week|cycle|rev(olution)?|step|snapshot|file|row)s?"
_LIFE = "life(time|span)?"
_LABEL_NAME = re.compile(
    rf"""\b(
        (true|actual|norm|log)?(r\ ?u\ ?l|t\ ?t\ ?f)(s|h|{_TIME}|norm\w*|pct|percent|clip\w*|true|label|target)?
        | tte | eol | rlt | countdown | ground\ ?truth | y\ (true|train|test) | restlebensdauer
        | (remaining|residual|useful|total|percent|pct|normali[sz]ed|endof)*{_LIFE}
          (left|used|remaining|frac\w*|percent\w*|pct|ratio|{_TIME})?
        | {_TIME}\ ?(left|remain\w*|to\ ?(go|end|event)|until\ ?end) | remain(ing)?({_TIME})?
        | (total|max|final|last|end)\ ?{_TIME}$
        | ({_TIME}(to|until|before))?fail(s|ed|ure)?({_TIME})?
        | (class|fault)?labels? | targets? | outcome | censored | ^event$
        | (true\ )?class$ | (health|degradation|damage)\ (stage|state)
    )\b | ^(true\ )?fraction$""",
    re.VERBOSE,
)
_MEASUREMENT_NAME = re.compile(
    r"""\b(rms|std|variance|mean|peak|kurtosis|skewness|factor|clipped|entropy|energy|modes)$
    | \b(speed|rpm|load|torque|temp(erature)?|pressure|current|frequency|hz)\b""",
    re.VERBOSE,
)
_SURE_LABEL_NAME = re.compile(rf"\b(rul|ttf|remaining (useful )?{_LIFE}|{_TIME} (to|until) fail\w*|{_LIFE} factor)\b")
"""These name a label even beside a measurement's word, as in "RUL at rated load"."""
_COUNTER_NAME = re.compile(r"\b(rev(olution)?s?|cycles?|cum(ulative)?)\b")


def label_columns(bearing: Bearing) -> list[str]:
    """The scalar columns that tell how long the bearing will live, such as its RUL or life fraction.

    The values are judged over the whole run, so a prediction must not depend on what this says of the bearing that
    is being predicted.
    """
    return [
        column
        for table in bearing.groups.values()
        for column in table.scalars
        if has_label_name(bearing, column) or _has_label_values(bearing, column)
    ]


def has_label_name(bearing: Bearing, column: str) -> bool:
    """Whether a name such as ``RUL (h)`` or ``horizontal_timeToFailure`` is a label's. ``target_speed`` is not."""
    return _is_label_name(column, tuple(bearing.facts.channels))


@lru_cache(maxsize=NAMES_REMEMBERED)
def _is_label_name(column: str, channels: tuple[str, ...]) -> bool:
    forms = [_words(column.removeprefix(f"{channel}_")) for channel in channels]
    if any(map(_SURE_LABEL_NAME.search, forms)):
        return True
    return not _MEASUREMENT_NAME.search(_words(column)) and any(map(_LABEL_NAME.search, [_words(column), *forms]))


def _words(name: str) -> str:
    return " ".join(re.findall("[a-z]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower()))


def _has_label_values(bearing: Bearing, column: str) -> bool:
    if _goes_both_ways(bearing[column][-FIRST_LOOK:].tolist()):
        return False
    known = np.isfinite(bearing[column])
    values = np.asarray(bearing[column], float)[known]
    steps = np.diff(values)
    if len(values) < FEWEST_ROWS or steps.min() < 0 < steps.max():
        return False
    words = _words(column)
    is_measurement = bool(_MEASUREMENT_NAME.search(words))
    if not steps.any():
        return not is_measurement and _is_whole_life(values[0], bearing)

    moving = slice(np.flatnonzero(steps)[0], None)  # A clipped label is level at first.
    clocks = (bearing.age_minutes, bearing.operation.elapsed_minutes, bearing.snapshots, np.arange(len(bearing)))
    slopes = [_slope(clock[known][moving], values[moving]) for clock in clocks]
    is_straight = np.count_nonzero(steps) > 1 and not np.isnan(slopes).all()
    first, last, step = values[0], values[-1], 1.001 * np.abs(steps).max()
    if is_measurement:  # Made-up vibration is often an exact ramp.
        return bool(is_straight and first > 0 and last == 0)
    if np.count_nonzero(steps) == 1:  # A flag for the last part of the life.
        return {first, last} == {0, 1} and moving.start >= len(steps) / 2

    keeps_time = _is_near(np.abs(slopes[:2])[:, None], 1 / MINUTES_PER_UNIT) or _is_near(np.abs(slopes[2:]), 1)
    lands_on_zero = abs(last) <= (step if is_straight else max(1e-6 * abs(first), 1.001 * abs(steps[-1])))
    if last < first:  # The RUL of a run that was cut off stops short of zero, and so does its fraction.
        return bool(lands_on_zero or (is_straight and (keeps_time or first in (1, 100))))
    if keeps_time and first >= 0 and steps[: len(steps) // 10 + 1].any():  # The age gives nothing away.
        return False
    from_zero = is_straight and abs(first) <= step and not _COUNTER_NAME.search(words)
    return bool(from_zero or (lands_on_zero and first < 0) or np.isclose(last, [1, 100], rtol=1e-6).any())


def _goes_both_ways(values: list[float]) -> bool:
    """Whatever is measured does, and a few values usually show it."""
    return any(map(operator.lt, values, values[1:])) and any(map(operator.gt, values, values[1:]))


def _slope(clock: np.ndarray, values: np.ndarray) -> float:
    """The slope of a ramp, rounded or not, and NaN for anything else."""
    if not np.ptp(clock):
        return np.nan
    slope, intercept = np.polyfit(clock - clock[0], values, 1)
    steps = np.abs(np.diff(values))
    rounding = np.diff(np.unique(steps.round(9))).min(initial=np.inf)  # Rounded steps differ by one last digit.
    tolerance = STRAIGHTNESS * np.ptp(values) + (rounding if np.isfinite(rounding) else 0)
    return slope if np.abs(intercept + slope * (clock - clock[0]) - values).max() <= tolerance else np.nan


def _is_whole_life(value: float, bearing: Bearing) -> bool:
    age = bearing.end_minutes or bearing.age_minutes[-1]
    ends = (
        age,
        age - bearing.age_minutes[0],
        age - 60 * bearing.facts.prior_hours,
        bearing.operation.elapsed_minutes[-1],
    )
    minutes = np.add.outer(ends, [0, bearing.facts.interval / 60]).reshape(-1, 1)
    counts = [len(bearing), len(bearing) - 1, bearing.snapshots[-1], bearing.snapshots[-1] - 1]
    lives = minutes / MINUTES_PER_UNIT
    is_rounded = any(value in lives[lives.round(digits) >= 10.0**-digits * 5].round(digits) for digits in range(3))
    return value in counts or is_rounded or _is_near(value, lives)


def _is_near(values: float | np.ndarray, targets: float | np.ndarray) -> bool:
    return bool(np.isclose(values, targets, rtol=0.005, atol=0).any())
