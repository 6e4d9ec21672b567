"""The shaft speeds that files state, in settings and in columns."""

import math
import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from numbers import Real
from typing import Any

from rulcore.core.units import name_and_unit, unit_named, words_of

NO_READING = (-999, -9999, -99999, -32768, 32767, 65535)
"""What controllers and historians write in place of a speed or load."""
_RPM_IN = {"rpm": 1.0, "Hz": 60.0, "rps": 60.0, "rad/s": 30 / math.pi}
_SLOWEST_BARE_RPM = 200
"""A smaller speed that names no unit may as well be in Hz or per cent."""
_NAME = re.compile(
    r"(?:(?:x\d+|shaft|rotor|rot|rotation(?:al)?|rotating|running|motor|spindle|actual|mean|avg|average|tach[a-z]*) ?)*"
    r"(?:speed|drehzahl|转速|(?:speed ?)?(?P<rpm>rpm))|(?:shaft|rotation(?:al)?|rotating) ?(?:rate|freq(?:uency)?)"
)
_NOT_ACTUAL = re.compile(r"\b(?:max|min(?!\b)|rated|nominal|limit|set|target|ref|cmd|command|soll)")
_SETTING = re.compile(
    r"(?P<name>[^\t:=,;|]{1,40})[\t:=][\s:=\"]*(?P<number>-?(?:(?P<grouped>[1-9]\d?[.,' \xa0\u202f]\d{3}(?![\d.,]))"
    r"|\d{1,6}(?:[.,]\d+)?(?:e[-+]?\d\d?)?))(?![\d:/.-])"
    r"(?:\s*(?P<unit>(?:[^\W\d]|1/|%)[^\s,;|:=]*+)(?! ?[:=]|\t\d))?"
)


@lru_cache(maxsize=1024)
def speed_unit(heading: str, unit: str = "") -> str | None:
    """The unit of a shaft's speed, empty if it names none, and None if this is no such speed."""
    name, own = name_and_unit(heading.strip(' #%"'))
    if not (match := _NAME.fullmatch(words_of(name).strip())):
        return None
    unit = unit_named(unit) or own or ("rpm" if match["rpm"] else "")
    return unit if not unit or unit in _RPM_IN else None


def column_speed_unit(heading: str, unit: str) -> str | None:
    """As `speed_unit`, but a column in rpm may have any name that is not that of a set point."""
    return "rpm" if unit == "rpm" and not _NOT_ACTUAL.search(words_of(heading)) else speed_unit(heading, unit)


def rpm_per(unit: str, typical: float) -> float | None:
    """The factor to rpm from a `speed_unit`, if a `typical` value leaves no doubt of it."""
    return _RPM_IN.get(unit or ("rpm" if abs(typical) >= _SLOWEST_BARE_RPM or not typical else ""))


def agreed_speed(speeds: Iterable[float | None]) -> float | None:
    """None also where they differ, as those of two shafts do."""
    known = [speed for speed in speeds if speed is not None]
    return known[0] if known and max(known) <= 1.02 * min(known) else None


def speed_in_text(lines: Iterable[str]) -> float | None:
    """In rpm, from lines such as ``RPM: 1480`` or ``Shaft speed [Hz]<tab>24,7``."""
    speeds = []
    for match in (match for line in lines for match in _SETTING.finditer(line[:500])):
        if (unit := speed_unit(match["name"], match["unit"] or "")) is None:
            continue
        number = match["number"]
        if match["grouped"] and unit in ("", "rpm"):
            if "." in number:  # 1.480 is a thousand and more in Germany.
                continue
            number = re.sub(r"\D", "", number)
        if re.fullmatch(r"[-+.,e\d]+", number):
            speeds.append(_in_rpm(float(number.replace(",", ".")), unit))
    return agreed_speed(speeds)


def speed_in_properties(properties: Mapping[str, Any]) -> float | None:
    """In rpm, from MATLAB's variables or TDMS's properties."""
    if {"gs", "sr"} <= properties.keys():  # MFPT's layout. Elsewhere, a `rate` is more likely that of the samples.
        properties = {**properties, "shaft rate [Hz]": properties.get("rate")}
    return speed_in_text(
        f"{name} = {value if isinstance(value, str) else format(float(value), '.9e')}"
        for name, value in properties.items()
        if isinstance(value, Real | str)
    )


def _in_rpm(value: float, unit: str) -> float | None:
    """A setting of 0 is one that nobody filled in."""
    factor = rpm_per(unit, value)
    return abs(value) * factor if factor and 0 < abs(value) < 1e6 and value not in NO_READING else None
