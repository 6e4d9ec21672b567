"""Units as files spell them, and what they measure."""

import re
import unicodedata
from functools import lru_cache

# Each unit under the name that rulcore gives it, followed by its other spellings once `_bare` has tidied them.
_QUANTITIES = {
    "vibration": (
        "g gs g's gn gpk", "mg millig", "m/s² m/s/s ms-2 ms2 mps2 m/ss meterspersecondsquared",
        "mm/s² mm/s/s mmps2", "cm/s² gal", "in/s²", "ft/s²", "m/s ms-1 mps", "mm/s mms mms-1 mmps", "µm/s um/s",
        "in/s ips inch/s", "m", "mm", "µm um micron microns", "mil mils", "in inch",
    ),
    "signal": ("V volt volts", "mV millivolt millivolts", "µV uv", "Pa pascal pascals", "counts count lsb adc", "EU"),
    "time": ("s second seconds", "ms millisecond milliseconds", "µs us microsecond microseconds", "ns", "min", "h"),
    "temperature": ("°C degc degreec degreesc celsius oc", "°F degf degreef degreesf fahrenheit", "K kelvin"),
    "speed": ("rpm 1/min r/min rev/min u/min tr/min min-1", "rps rev/s", "rad/s", "°/s deg/s dps", "Hz"),
    "load": ("N newton newtons", "kN", "lbf lb lbs", "kgf kg", "N·m n-m", "W", "kW"),
    "process value": ("bar", "kPa", "MPa", "psi", "A amp amps ampere", "% %rh", "ml", "l/min", "° deg", "rad"),
}  # fmt: skip
MILLIMETRES = {"m/s": 1e3, "mm/s": 1, "µm/s": 1e-3, "in/s": 25.4}
MILLIMETRES |= {"g": 9806.65, "mg": 9.80665, "m/s²": 1e3, "cm/s²": 10, "mm/s²": 1, "in/s²": 25.4, "ft/s²": 304.8}
"""Each unit of velocity in mm/s, and each of acceleration in mm/s²."""
_SECONDS = {
    r"ns|nano(?:second)?s?": 1e-9,
    r"[uµ]s|micro(?:second)?s?": 1e-6,
    r"ms|milli(?:second)?s?": 1e-3,
    r"s|secs?|seconds?": 1.0,
    r"mins?|minutes?": 60.0,
    r"h|hrs?|hours?": 3600.0,
    r"d|days?": 86400.0,
}
TIME_UNIT = "|".join(_SECONDS)
_NO_UNIT = ("", "-", "none", "1", "a.u.", "au", "unknown", "n/a", "unitless")
_IN_BRACKETS = re.compile(r"(.*?)[ _]*[\[({]([^\[({]*)[\])}]")
_SEPARATOR = re.compile(r"(?:[ _]+in)?[ _]+(?:/ *)?|/")
_MAY_NAME_A_SENSOR = re.compile(r"[a-fh-rt-z]|in|min|oc|gs|bar|mil|adc|amp|counts?|eu", re.IGNORECASE)


def _bare(text: str) -> str:
    text = unicodedata.normalize("NFKC", text.replace("º", "°")).casefold().replace("\N{MINUS SIGN}", "-")
    return re.sub(r"[\s^*·\[\](){}]", "", re.sub(r"secs?(?![a-z])", "s", text)).replace("_", "/")


_UNITS = {
    _bare(spelling): (spellings.split()[0], quantity)
    for quantity, units in _QUANTITIES.items()
    for spellings in units
    for spelling in spellings.split()
}


@lru_cache(maxsize=1024)
def unit_named(text: str) -> str:
    """One name for all the spellings of a unit. An unknown one stays as it is written."""
    bare = _bare(text)
    return "" if bare in _NO_UNIT else _UNITS.get(bare, (text.strip(" []()"),))[0]


@lru_cache(maxsize=1024)
def quantity_of(unit: str) -> str:
    return _UNITS.get(_bare(unit), ("", ""))[1]


def is_acceleration(unit: str) -> bool:
    return (name := unit_named(unit)) in MILLIMETRES and not name.endswith("/s")


def one_g(unit: str) -> float | None:
    """Standard gravity in a unit of acceleration. None for any other unit."""
    return MILLIMETRES["g"] / MILLIMETRES[unit_named(unit)] if is_acceleration(unit) else None


@lru_cache(maxsize=1024)
def seconds_in(unit: str) -> float | None:
    """How long a unit of time is. None for any other word."""
    return next((seconds for spellings, seconds in _SECONDS.items() if re.fullmatch(spellings, unit)), None)


def words_of(heading: str) -> str:
    """In lower case, with spaces between them."""
    return re.sub(r"[\W_]+", " ", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading)).lower()


def is_surely_unit(text: str) -> bool:
    """Whether a word by itself is a unit. A, C or N may as well name a sensor."""
    return bool(quantity_of(text)) and not _MAY_NAME_A_SENSOR.fullmatch(text)


@lru_cache(maxsize=1024)
def name_and_unit(heading: str) -> tuple[str, str]:
    """The parts of ``de [m/s²]``, ``de (g)``, ``de_mm_s``, ``de / g`` or ``de in g``."""
    if match := _IN_BRACKETS.fullmatch(heading):
        name, unit = match.groups()
        is_unit = quantity_of(unit) and unit not in ("A", "H", "K", "M", "N", "S", "W")  # Axial, horizontal, north ...
        if is_unit or "/" in unit:
            return name, unit_named(unit)
    if is_surely_unit(heading):
        return heading, unit_named(heading)
    for separator in _SEPARATOR.finditer(heading[:200]):
        if is_surely_unit(unit := heading[separator.end() :]):
            return heading[: separator.start()], unit_named(unit)
    return heading, ""
