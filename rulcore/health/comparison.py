"""Each trend against its own past at like speed and load. One kernel, whose state is arrays of a fixed size."""

from typing import Any, TypeAlias

import numpy as np

from rulcore.core.running import LIKE_LOAD, LIKE_SPEED
from rulcore.core.signal_quality import REFERENCE_SNAPSHOTS, SILENCE
from rulcore.kernels.compilation import kernel

NOISE_MARGIN = 4.0
"""A rise must be this many times the mean change from one snapshot to the next."""
STEEPEST_SPEED, STEEPEST_LOAD = 3.0, 1.0
"""Levels may grow with these powers of speed and load. A rise that they explain does not count."""
CLEARED = 0.7
"""A rise has gone when it is under this share of the least that counts."""
MOST_POINTS = 256
_LOG_SILENCE = np.log(SILENCE)
_FULL_WEIGHT = 20.0

Record: TypeAlias = Any
"""One of the structured types below, or an array of it. Numba reads their fields as attributes."""
POINT = np.dtype([(name, "f8") for name in ("speed", "load", "duty", "visits")])
"""An operating point, for which each trend has a baseline. Speed and load are logarithms, as all values here."""
BASELINE = np.dtype([("count", "f8"), ("mean", "f8"), ("first", "f8", REFERENCE_SNAPSHOTS)])
RECENT = np.dtype([("point", "i8"), *((name, "f8") for name in ("rise", "allowance", "to_learn", "change"))])
"""One of a trend's last values, which waits to be learnt."""
TREND = np.dtype(
    [(name, "f8") for name in ("watch_rise", "alarm_rise", "largest_change")]
    + [("amplitude", "i8")]  # The trend that tells whether this one's channel is silent, or -1.
    + [(name, "f8") for name in ("value", "rise", "changes", "change_count", "lasting", "alarm", "watch")]
    + [(name, "i8") for name in ("of_rotor", "point", "judged", "alarm_hold", "watch_hold")]
)
"""`alarm` and `watch` are the lasting rise as a share of each limit. A hold counts down once the rise has gone."""


@kernel
def judge(
    values: np.ndarray,
    clipped: np.ndarray,
    conditions: np.ndarray,
    persistence: int,
    trends: Record,
    points: Record,
    baselines: Record,
    recent: Record,
    out: Record,
) -> None:
    """Judge each row of `values` (rows, trends), taken at its `conditions` (log speed, log load, duty).

    `out` starts as zeros, and gets the fields of a `Judgement` for each row. The other records are the state.
    """
    near, weights = np.empty(MOST_POINTS, np.int64), np.empty(MOST_POINTS)
    alarmed = False
    for trend in trends:
        alarmed |= trend.alarm_hold > 0
    for row in range(len(values)):
        count = _like_points(conditions[row], points, baselines, near, weights)
        own, has_baseline, has_signal, rises, channels = near[0], False, False, 0.0, 0
        for number in range(len(trends)):
            trend, value = trends[number], values[row, number]
            if clipped[row, number] and trend.value > value:  # Clipping must not pass for a recovery.
                value = trend.value
            level = trend.amplitude
            is_silent = (
                level >= 0 and level != number and (values[row, level] == -np.inf or trends[level].rise <= _LOG_SILENCE)
            )
            if is_silent or not np.isfinite(value):
                continue
            usual, allowance = _baseline_at(conditions[row], points, baselines[:, number], near[:count], weights)
            if np.isnan(usual):
                # Damage must not become the baseline. But a new duty lies below a level that was healthy.
                if not alarmed or conditions[row, 2] > 0:
                    watched = trend.lasting if trend.watch_hold > 0 and not alarmed else 0.0
                    _learn_first(trend, baselines[own, number], value, watched, own)
                has_signal = True
            elif trend.amplitude == number and value - usual <= _LOG_SILENCE:
                trend.rise = value - usual
                continue
            else:
                _compare(
                    trend, recent[number], baselines[:, number], value, usual, allowance, own, persistence, alarmed
                )
                has_baseline = has_signal = True
                if trend.amplitude == number:
                    rises, channels = rises + trend.rise, channels + 1
            trend.value, trend.point = value, own

        result = out[row]
        result.rise, result.has_baseline, result.has_signal = rises / channels, has_baseline, has_signal
        result.alarm_trend = result.watch_trend = result.rotor_trend = -1
        worst_alarm = worst_watch = -np.inf
        for number in range(len(trends)):
            trend = trends[number]
            result.alarm, result.warning = max(result.alarm, trend.alarm), max(result.warning, trend.watch)
            if trend.of_rotor and trend.watch_hold > 0:
                result.rotor_trend = number
            if trend.alarm_hold > 0 and trend.alarm > worst_alarm:
                worst_alarm, result.alarm_trend, result.alarm_rise = trend.alarm, number, trend.lasting
            if trend.watch_hold > 0 and trend.watch > worst_watch:
                worst_watch, result.watch_trend, result.watch_rise = trend.watch, number, trend.lasting
        alarmed = result.alarm_trend >= 0


@kernel
def _like_points(
    condition: np.ndarray, points: Record, baselines: Record, near: np.ndarray, weights: np.ndarray
) -> int:
    """List the like operating points in `near`, its own first, with weights that fall with distance. Count them."""
    count, nearest, least, spare = 1, -1, 0.25, 0
    for number in range(len(points)):
        point = points[number]
        if point.visits < points[spare].visits:
            spare = number
        if point.visits == 0:
            break
        distance = ((condition[0] - point.speed) / LIKE_SPEED) ** 2 + ((condition[1] - point.load) / LIKE_LOAD) ** 2
        if point.duty == condition[2] and distance < 1:
            weights[number] = (1 - distance) ** 2
            near[count] = number
            count += 1
            if distance < least:
                nearest, least = number, distance
    if nearest < 0:
        nearest, weights[spare], points[spare].visits, points[spare].duty = spare, 1.0, 0, condition[2]
        for baseline in baselines[spare]:
            baseline.count = 0
    point = points[nearest]
    point.visits += 1
    if point.visits <= _FULL_WEIGHT:
        point.speed += (condition[0] - point.speed) / point.visits
        point.load += (condition[1] - point.load) / point.visits
    near[0] = nearest
    for position in range(1, count):
        if near[position] == nearest:
            near[position] = near[count - 1]
            return count - 1
    return count


@kernel
def _baseline_at(
    condition: np.ndarray, points: Record, baselines: Record, near: np.ndarray, weights: np.ndarray
) -> tuple[float, float]:
    """A trend's baseline, or NaN if too little was seen there, and how far a higher speed or load may raise it."""
    seen = total = usual = speed = load = 0.0
    for number in near:
        weight = weights[number] * min(baselines[number].count, _FULL_WEIGHT)
        seen += baselines[number].count
        total += weight
        usual += weight * baselines[number].mean
        speed += weight * (condition[0] - points[number].speed)
        load += weight * (condition[1] - points[number].load)
    if seen < REFERENCE_SNAPSHOTS or total < 1:
        return np.nan, 0.0
    return usual / total, (STEEPEST_SPEED * max(speed, 0.0) + STEEPEST_LOAD * max(load, 0.0)) / total


@kernel
def _learn_first(trend: Record, baseline: Record, value: float, watched: float, point: int) -> None:
    """A new point starts from the median of its first values, less a rise that is being `watched`."""
    count = min(int(baseline.count), REFERENCE_SNAPSHOTS - 1)
    if count and trend.point == point:
        trend.changes += min(abs(value - trend.value), trend.largest_change)
    trend.change_count += trend.point == point or trend.change_count == 0
    value -= watched
    first, position = baseline.first, count
    while position and first[position - 1] > value:
        first[position] = first[position - 1]
        position -= 1
    first[position] = value
    baseline.count, baseline.mean = count + 1, (first[count // 2] + first[(count + 1) // 2]) / 2
    if trend.rise <= _LOG_SILENCE:
        trend.rise = 0.0


@kernel
def _compare(
    trend: Record,
    recent: Record,
    baselines: Record,
    value: float,
    usual: float,
    allowance: float,
    point: int,
    persistence: int,
    alarmed: bool,
) -> None:
    """Judge a value. It is learnt only `persistence` snapshots later, once it has not turned out to start an alarm."""
    slot = recent[trend.judged % persistence]
    if trend.judged >= persistence and slot.point >= 0 and not alarmed:
        baseline = baselines[slot.point]
        baseline.count += 1
        baseline.mean += (slot.to_learn - baseline.mean) / baseline.count
        trend.changes += slot.change
        trend.change_count += 1
    noise = NOISE_MARGIN * trend.changes / max(trend.change_count, 1.0)
    watch_limit, alarm_limit = max(trend.watch_rise, noise), max(trend.alarm_rise, noise)

    rise = value - usual
    slot.point, slot.rise, slot.allowance = -1 if alarmed else point, rise, allowance
    slot.to_learn = usual + min(
        max(rise, -watch_limit), watch_limit + allowance
    )  # One knock must not move the baseline.
    slot.change = min(abs(rise - trend.rise), trend.largest_change)
    trend.rise = rise
    trend.judged += 1
    if trend.judged < persistence:
        return
    trend.lasting = np.inf
    for earlier in recent[:persistence]:
        trend.lasting = min(trend.lasting, earlier.rise - earlier.allowance)
    trend.alarm, trend.watch = trend.lasting / alarm_limit, trend.lasting / watch_limit
    trend.alarm_hold = _hold(trend.alarm_hold, trend.alarm, (rise - allowance) / trend.alarm_rise, persistence)
    trend.watch_hold = _hold(trend.watch_hold, trend.watch, (rise - allowance) / trend.watch_rise, persistence)


@kernel
def _hold(hold: int, lasting: float, latest: float, persistence: int) -> int:
    """A state ends after twice as many calm snapshots in a row as raised it."""
    if lasting >= 1 or (hold > 0 and latest >= CLEARED):
        return 2 * persistence
    return max(hold - 1, 0)
