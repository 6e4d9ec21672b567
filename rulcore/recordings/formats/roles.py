"""Which columns of a file tell the time, which measure something else, and which are vibration."""

import re
from functools import lru_cache

import numpy as np

from rulcore.core.units import quantity_of, words_of
from rulcore.recordings.formats.samples import SHORTEST_SIGNAL, TIME_NAME, Column, Samples

EARLIEST_UNIX_TIME = 5e8
_FEW_SAMPLES = 32
_COUNTS_PER_G = (2**13, 2**14)
"""Of 16-bit sensors in their finest ranges."""
_GREATEST_BIAS = 15
"""Gravity in g or m/s², and the bias voltage of an IEPE sensor, stay below this."""


def _words(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![a-zé])(?:{pattern})(?![a-zé])")


# These outweigh a sign of vibration, as in acc_temp. The others do not, as in vib_load_side or "speed [mm/s]".
_SURE_WORDS = {
    "temperature": _words(r"[a-z]*temp|tmp|[a-z]*temp[eé]rat[a-z]*|thermo[a-z]*|rtd|pt100|deg ?[cf]|温度"),
    "speed": _words(r"(?<!\d)(?<!\d )[a-z]*rpm|tach[a-z]*|drehzahl|key ?phasor|encoder|转速"),
}
_OTHER_WORDS = {
    "speed": _words(r"(?<!high )(?<!low )(?:shaft|motor|rot|rotor)?speed|gyro[a-z]*"),
    "load": _words(r"(?<!no )load|force|torque|kraft|drehmoment|power|载荷"),
    "process value": _words(r"current|press[a-z]*|humidity|flow|angle|battery|revolutions"),
    "label": _words(r"label|class|status|flag|alarm|rul"),
}
_VIBRATION_WORDS = _words(r"acc[a-zé]*|vib[a-z]*|vel[a-z]*|disp[a-z]*|beschl[a-z]*|schwing[a-z]*|振动")
_FREQUENCY_WORDS = _words(r"freq|frequen[a-z]*")
_PLACE_WORDS = _words(r"a?[xyz]|horiz[a-z]*|vert[a-z]*|axial|radial|n?de|fe")


@lru_cache(maxsize=1024)
def stated_quantity(heading: str, unit: str = "") -> str:
    """What a column measures by its heading and unit: vibration, another quantity, or empty if they do not say."""
    words, by_unit = words_of(heading), quantity_of(unit)
    for quantity, pattern in _SURE_WORDS.items():
        if pattern.search(words) or by_unit == quantity:
            return quantity
    if by_unit == "vibration" or _VIBRATION_WORDS.search(words):
        return "vibration"
    words = re.sub(r"[a-z]+ (?:side|end|zone)\b", "", words)  # The pressure side is where a sensor sits.
    for quantity, pattern in _OTHER_WORDS.items():
        if pattern.search(words) or by_unit == quantity:
            return quantity
    return "vibration" if _PLACE_WORDS.search(words) else ""


def _stated(column: Column) -> str:
    return stated_quantity(column.label or column.name, column.stated_unit)


def other_quantity(column: Column) -> str:
    """What the file says that a column measures, unless that is or may be vibration."""
    return _stated(column).removeprefix("vibration")


def is_named_time(column: Column) -> bool:
    return column.is_time or bool(TIME_NAME.fullmatch(column.label or column.name))


def is_frequency_axis(samples: Samples, place: int) -> bool:
    column = samples.columns[place]
    if column.stated_unit != "Hz" and not _FREQUENCY_WORDS.search((column.label or column.name).lower()):
        return False
    values = samples.values(place)
    return len(values) > _FEW_SAMPLES and bool((values[1:] > values[:-1]).all() and values[0] < values[-1] / 10)


def channel_places(samples: Samples) -> list[int]:
    """The longest columns that do not tell the time. Longer ones that measure something else yield to them."""
    lengths = {len(column) for column in samples.columns if not column.problem and not column.is_time}
    longest: list[int] = []
    for rank, length in enumerate(sorted(lengths, reverse=True)):
        if rank and length < SHORTEST_SIGNAL:
            break
        group = samples.as_long_as(length)
        times = time_places(samples, group)
        places = [place for place in group if place not in times]
        if not all(other_quantity(samples.columns[place]) for place in places):
            return places
        longest = longest or places
    return longest


def time_places(samples: Samples, group: list[int]) -> list[int]:
    """Those of some equally long columns that are a time or a sample index, by name or by their values."""
    axes = [place for place in group if samples.columns[place].is_time]
    group = [place for place in group if place not in axes]
    times: list[int] = []
    for rank, place in enumerate(group):
        column = samples.columns[place]
        leads = len(times) == rank
        # A few samples may rise by chance, and where the rate is stated they need no time.
        may_count = not (column.rate and len(column) < _FEW_SAMPLES)
        if is_named_time(column) or (
            may_count and _counts(samples.values(place), leads) and not other_quantity(column)
        ):
            times.append(place)
    if len(group) > 1 and not times and samples.columns[group[0]].name == "t" and _is_flat(samples.values(group[0])):
        times = group[:1]  # A time too coarse to move within a snapshot.
    # Hours, minutes and seconds hardly move within a snapshot; they stand before the fraction that does.
    if times and times[-1] < group[-1]:
        before = group[: group.index(times[-1]) + 1]
        if all(place in times or _stands(samples.values(place)) for place in before):
            times = before
    return times + axes


def _counts(values: np.ndarray, leads: bool) -> bool:
    """Whether a column only rises, apart from jitter or a rare wrap as at the end of a second."""
    start = values[:65]
    if len(values) < 2 or (np.count_nonzero(start[1:] < start[:-1]) > 1 and not _climbs(start)):
        return False
    rises, falls = np.count_nonzero(values[1:] > values[:-1]), np.count_nonzero(values[1:] < values[:-1])
    if falls == 0 and values[0] > EARLIEST_UNIX_TIME:
        return True
    # A temperature creeps up too, but by few steps and from well above zero.
    if rises < 5 and values[0] > _GREATEST_BIAS and not leads:
        return False
    return bool((rises and rises >= 100 * falls) or _climbs(values))


def _climbs(values: np.ndarray) -> bool:
    """Whether most of the way that a long column travels is net gain. Vibration comes back."""
    with np.errstate(invalid="ignore", over="ignore"):
        return bool(len(values) > 64 and np.abs(values[1:] - values[:-1]).sum() < 2 * (values[-1] - values[0]))


def _is_flat(values: np.ndarray) -> bool:
    return bool((values == values[:1]).all())


def _is_whole(values: np.ndarray) -> bool:
    return bool((values == values.round()).all())


def _stands(values: np.ndarray) -> bool:
    return _is_whole(values) and int(np.count_nonzero(values[1:] != values[:-1])) <= 1 + len(values) // 100


def not_vibration(samples: Samples, places: list[int]) -> dict[int, str]:
    """The channels that measure something else, each with the reason to think so."""
    columns = {place: samples.columns[place] for place in places}
    reasons = {place: f"a {quantity}" for place in places if (quantity := other_quantity(columns[place]))}
    with np.errstate(all="ignore"):
        if len(reasons) == len(places):
            # A word such as temp may be meant otherwise, if nothing else could be the vibration and it looks like it.
            return {
                place: reason
                for place, reason in reasons.items()
                if quantity_of(columns[place].stated_unit) not in ("", "signal") or not swings(samples.values(place))
            }
        rest = {place: samples.values(place) for place in places if place not in reasons}
        lively = {place: values for place, values in rest.items() if _is_lively(values)}
        for place, values in rest.items():
            others = [other for key, other in lively.items() if key != place]
            if others and not _stated(columns[place]) and (reason := _unlike_vibration(values, others)):
                reasons[place] = reason
    return reasons


def _is_lively(values: np.ndarray) -> bool:
    if len(values) <= _FEW_SAMPLES or np.mean(values[1:] != values[:-1]) <= 0.5:
        return False
    return not is_pulses(values) and not _drifts(values)


def swings(values: np.ndarray) -> bool:
    return _is_lively(values) and abs(values.mean()) < values.std()


def _drifts(values: np.ndarray) -> bool:
    level, spread = values.mean(), values.std()
    if abs(level) < _GREATEST_BIAS and np.count_nonzero(np.diff(values > level)) >= 4:
        return False  # A slow tone on top of gravity.
    return spread < 0.05 * abs(level) and np.diff(values).std() < 0.02 * spread


def is_pulses(values: np.ndarray) -> bool:
    """Whether the values switch between two levels and rest on each, as a tachometer's do."""
    level = (values - values.min()) / np.ptp(values)
    high = level > 0.5
    edges = np.count_nonzero(high[1:] != high[:-1])
    rests = min(int(high.sum()), int((~high).sum())) >= edges or np.isin(level, (0, 1)).all()
    return bool(edges >= 2 and rests and np.mean(np.abs(level - high) < 0.1) > 0.99)


def _unlike_vibration(values: np.ndarray, others: list[np.ndarray]) -> str:
    """Judged beside the `others`, which do vibrate. One that rests near zero is a dead sensor, and may come back."""
    level, spread = abs(values.mean()), values.std()
    if is_pulses(values):
        return "pulses like a tachometer's"
    is_near_zero = level <= max(spread, min(0.5, others[0].std()))
    if not is_near_zero and (np.mean(values[1:] != values[:-1]) < 0.05 or _drifts(values)):
        return f"steady at {values.mean():.4g}"
    # Gravity is near 1,000 in mg or cm/s², and anywhere in raw counts, but its axis shakes about as the others do.
    centred = [other for other in others if abs(other.mean()) < max(_GREATEST_BIAS, other.std())]
    may_be_gravity = any(
        (850 < level < 1100 or _is_whole(other)) and spread / 10 < other.std() < spread * 10 for other in centred
    )
    may_be_gravity |= _is_whole(values) and any(abs(level / counts - 1) < 0.05 for counts in _COUNTS_PER_G)
    if centred and level > max(_GREATEST_BIAS, 10 * spread) and not may_be_gravity:
        return f"steady at {values.mean():.4g}"
    return ""
