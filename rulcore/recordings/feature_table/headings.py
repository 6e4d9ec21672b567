"""What a table's headings mean: a key, a time, or a feature of a channel in some unit."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from rulcore.core.units import TIME_UNIT, name_and_unit, seconds_in, unit_named
from rulcore.recordings.datasets import xjtu_sy
from rulcore.recordings.formats.roles import stated_quantity
from rulcore.recordings.formats.samples import TIME_NAME
from rulcore.recordings.formats.speeds import column_speed_unit, rpm_per, speed_unit

ONLY_CHANNEL = "channel1"
IN_SIGNAL_UNITS = ("peak_to_peak", "rms", "peak", "std")
_STATISTICS = (
    *IN_SIGNAL_UNITS, "crest_factor", "shape_factor", "impulse_factor",
    "kurtosis", "skewness", "mean", "variance", "clipped",
)  # fmt: skip
_ANY_STATISTIC = "|".join(_STATISTICS).replace("_", "[ _-]?")
_DIRECTION = r"[xyzhv]|horizontal|vertical|axial|radial|n?de|fe|ch(?:annel)?\d+"
_STATISTIC_NAMES = (
    re.compile(rf"(?:(?P<channel>.+?)[ _])??(?P<statistic>{_ANY_STATISTIC})", re.IGNORECASE),
    re.compile(rf"(?P<statistic>{_ANY_STATISTIC})[ _]+[\[(]?(?P<channel>{_DIRECTION})[\])]?", re.IGNORECASE),
)
_IN_SQUARE_BRACKETS = re.compile(rf"(.+?)[ _]*(?:\[(?!(?:{_DIRECTION})\])([^\]]*)\]|\(-\))", re.IGNORECASE)
_VOLTS = ("(V)", "[V]")
_KEYS = {
    "dataset": r"data_?set",
    "condition": r"condition",
    "bearing": r"bearing(_?(id|name|no|number))?",
    "snapshot": r"snapshot(_?(id|no|number|index))?",
    "failed": r"(is_?|has_?)?failed",
    "rulcore": r"rulcore",
    "machine": r"machine(_?(id|name))?",
    "machine_class": r"machine_class",
    "prior_hours": r"prior_hours",
    "expected_life_hours": r"expected_life_hours",
}
_LOAD = r"(?:radial_?)?load_?{tag}(?:in_)?(?:n|newtons?|(?P<kilo>kn))"
_MACHINE = re.compile(
    r"(machine|unit|asset|equipment|device|sensor|pump|motor|run|test|serial|name|id)(_?(id|name|no))?"
)
_TIME = re.compile(
    r"(?:(?P<age>age|(?:elapsed|operating|running|run)(?:_?time)?|time_?elapsed)|time|t|zeit)?"
    rf"_?(?:in_)?(?P<unit>{TIME_UNIT})?"
)
_CALENDAR = re.compile(
    r"year|month|datum|uhrzeit|zeitstempel|(local_|measurement_|acquisition_)?(date_?time|time_?stamp|time|date)"
    r"(_(local|utc))?|(measured|recorded|acquired)_at"
)


def key_of(heading: str) -> str | None:
    """The key column that a heading stands for, such as ``bearing`` for "Bearing ID"."""
    return next((key for key, pattern in _KEYS.items() if re.fullmatch(pattern, words(heading))), None)


def condition_columns(headings: Sequence[str]) -> dict[str, tuple[int, float]]:
    """The places of ``speed_rpm`` and ``load_newtons``, each with the factor to that unit. Those very names win."""
    found: dict[str, tuple[int, float]] = {}
    for place, heading in enumerate(headings):
        if (condition := condition_of(heading)) and (condition[0] not in found or words(heading) == condition[0]):
            found[condition[0]] = place, condition[1]
    return found


def condition_of(heading: str, *, is_tag: bool = False) -> tuple[str, float] | None:
    """Which of the two a column holds, and the factor to that unit. A historian's tag has other words beside."""
    if unit := column_speed_unit(heading, name_and_unit(heading)[1]) if is_tag else speed_unit(heading):
        return "speed_rpm", rpm_per(unit, 0) or 1.0
    pattern = r"(?:.+_)?" + _LOAD.format(tag="(?:_.+_)?") if is_tag else _LOAD.format(tag="")
    match = re.fullmatch(pattern, words(heading))
    return ("load_newtons", 1000.0 if match["kilo"] else 1.0) if match else None


def words(heading: str) -> str:
    return "_".join(re.findall(r"[^\W_]+", heading.lower()))


def is_row_label(heading: str) -> bool:
    """Whether this is how pandas heads its index."""
    return heading.lower() in ("", "index", "unnamed: 0", "__index_level_0__")


def names_a_machine(heading: str) -> bool:
    return bool(_MACHINE.fullmatch(words(heading)))


def is_statistic(heading: str) -> bool:
    return _channel_and_statistic(_name_and_unit(heading)[0]) is not None


def is_known(heading: str) -> bool:
    return bool(
        key_of(heading) or TimeHeading.of(heading) or is_statistic(heading) or condition_of(heading, is_tag=True)
    )


@dataclass(frozen=True)
class TimeHeading:
    """`seconds` is the length of the unit, if one is named. An age counts from the start of the bearing's life."""

    seconds: float | None
    is_age: bool

    @classmethod
    def of(cls, heading: str) -> "TimeHeading | None":
        name = words(heading)
        # Alone, a short unit may be a feature, as Min is beside Max.
        if (match := _TIME.fullmatch(name)) and (heading == "t" or (len(name) > 2 and name != "min")):
            return cls(seconds_in(match["unit"] or ""), bool(match["age"]))
        return cls(None, False) if TIME_NAME.fullmatch(heading) or _CALENDAR.fullmatch(name) else None


@dataclass(frozen=True)
class Feature:
    """`name` is ``<channel>_<feature>``, or a bare name for a feature of no channel. `unit` may be empty."""

    name: str
    unit: str


def name_features(headings: Sequence[str], known: Sequence[str] = ()) -> tuple[tuple[str, ...], dict[str, Feature]]:
    """The channels, starting with the `known` ones, and the feature under each heading."""
    parts = {heading: _name_and_unit(heading) for heading in headings}
    if any(heading.endswith(("(H)", "[H]")) for heading in headings):  # Beside it, V is vertical and not volts.
        parts |= {heading: (heading, "") for heading in headings if heading.endswith(_VOLTS)}
    counts = Counter(found[0] for name, _ in parts.values() if (found := _channel_and_statistic(name)))
    # horizontal_mode1_kurtosis is a feature of horizontal. x_axial is a channel beside x only if it has as much.
    own = [
        name
        for name in counts
        if not any(name.startswith(f"{other}_") and counts[other] > counts[name] for other in counts)
    ]
    channels = tuple(dict.fromkeys([*known, *own])) or (ONLY_CHANNEL,)
    features: dict[str, Feature] = {}
    first_units: dict[str, str] = {}
    for heading, (name, unit) in parts.items():
        name = "_".join(_channel_and_statistic(name) or _channel_and_feature(name, channels))
        if first_units.setdefault(name, unit) != unit:  # RMS in g, and again in mm/s.
            name = f"{name}_{words(unit) or 2}"
        features[heading] = Feature(name, unit)
    return channels, features


def _name_and_unit(heading: str) -> tuple[str, str]:
    """A unit without brackets is split off a statistic alone, so that speed_rpm keeps its name."""
    if _channel_and_statistic(heading) and not heading.endswith(_VOLTS):
        return heading, ""
    name, unit = name_and_unit(heading)
    if unit and name and (heading.endswith((")", "]")) or _channel_and_statistic(name)):
        return name, unit
    if match := _IN_SQUARE_BRACKETS.fullmatch(heading):
        return match[1], unit_named(match[2] or "")
    return heading, ""


def _channel_and_statistic(name: str) -> tuple[str, str] | None:
    """A channel's name keeps its capitals unless they are the style of the header, as in Horizontal_RMS."""
    match = next(filter(None, (pattern.fullmatch(name) for pattern in _STATISTIC_NAMES)), None)
    if not match or stated_quantity(name) not in ("", "vibration"):
        return None
    channel, letters = match["channel"] or ONLY_CHANNEL, words(match["statistic"]).replace("_", "")
    statistic = next(known for known in _STATISTICS if known.replace("_", "") == letters)
    keeps_case = match["statistic"].islower() and channel.lower() not in xjtu_sy.CHANNELS.values()
    return channel if keeps_case else channel.lower(), statistic


def _channel_and_feature(name: str, channels: tuple[str, ...]) -> tuple[str, ...]:
    """For a feature of the user's own. One such as a temperature may belong to no channel."""
    for channel in sorted(channels, key=len, reverse=True):
        if _lowered(name).startswith(f"{_lowered(channel)}_"):
            return channel, _lowered(name[len(channel) + 1 :])
    return (ONLY_CHANNEL, _lowered(name)) if channels == (ONLY_CHANNEL,) else (_lowered(name),)


def _lowered(name: str) -> str:
    return name.lower().replace(" ", "_")
