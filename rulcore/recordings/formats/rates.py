"""The sample rates that files state, and whether they agree with another."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from decimal import Decimal
from numbers import Real
from pathlib import Path
from typing import Any

from rulcore.core.errors import RulcoreError
from rulcore.core.units import seconds_in, unit_named

TOLERANCE = 0.01
"""A logger's clock may be this far from its nominal rate. The fault frequencies are searched more widely."""
SLOWEST_HERTZ = 200
"""A figure without a unit that gives less is probably in kHz or ms, or is the speed of the shaft."""
_COARSEST_ERROR = 0.005
_OTHER_UNITS = (1, 1e3, 1e6, 1e7, 1e9, 1 / 60, 1 / 3600, 1 / 86_400)
_UNIT = r"(?:[km]?(?:hz|sa?/s(?:ec)?|sps|samples/s(?:ec(?:ond)?)?)|[mµμun]?s(?:ec(?:ond)?s?)?)(?![a-z/])"
_STATEMENT = re.compile(
    r"(?<![^\W_])(?:(?P<rate>sampl(?:e|es|ing)?[ _-]?(?:rate|freq(?:uency)?)|sampled at|samples per second"
    r"|(?:scan|acquisition)[ _]?rate|abtast(?:rate|frequenz)|fr[ée]quence d.[ée]chantillonnage|采样频?率)"
    r"|(?P<short>f_?s|sr|srate|odr)|(?<!\w[ _])(?P<vague>rate)"
    r"|(?P<step>sampl(?:e|ing)[ _-]?(?:interval|period|time)|time[ _]?step|delta[ _]?[xt]|[xt][ _]?increment|dt|ts))"
    rf"[ _]*(?:in )?[\[(]?(?P<before>{_UNIT})?[\])]?[\s:=,;|\"]*"
    r"(?P<number>(?:(?P<grouped>[1-9]\d{0,2}(?:[,' \xa0\u202f]\d{3})+(?!\d))|\d{1,12})"
    r"(?:[.,]\d{1,20})?(?:e[-+]?\d\d?\d?)?)"
    rf"(?![\d:/-])[\s,;|\"]*(?P<after>{_UNIT}|k\b|rpm|[mk]?[gv]\b|min|h\b)?",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Rate:
    """A sample rate, its `source` in words, and its relative `error` from rounding or jitter.

    Where the unit is not `certain`, `hertz` is what seconds or Hz would give. It can be checked but not relied on.
    """

    hertz: float
    source: str
    error: float = 0.0
    certain: bool = True

    @classmethod
    def of_step(cls, seconds: float, source: str, error: float, certain: bool = True) -> "Rate":
        error = max(error, 1e-7)
        return cls(_roundest(1 / seconds, error), source, error, certain)

    @property
    def is_trusted(self) -> bool:
        return self.certain and self.error <= 2 * _COARSEST_ERROR

    def allows(self, hertz: float) -> bool:
        factors = (1,) if self.certain else _OTHER_UNITS
        return any(abs(self.hertz * factor / hertz - 1) <= TOLERANCE + self.error for factor in factors)


def _roundest(hertz: float, error: float) -> float:
    """The likeliest rate within the error. Analysers count in powers of two, so a step of 0.000977 s is 1,024 Hz."""
    for digits in range(1, 9):
        for base in (1, 1024) if digits <= 2 else (1,):
            if abs((rounded := base * float(f"{hertz / base:.{digits}g}")) / hertz - 1) <= error:
                return rounded
    return hertz


def most_exact_rate(rates: Iterable[Rate]) -> float | None:
    """The most exact of a file's statements."""
    best = min((rate for rate in rates if rate.is_trusted), key=lambda rate: rate.error, default=None)
    return best.hertz if best else None


def check_rates(path: Path, rates: Iterable[Rate], hertz: float, whose: str, remedy: str) -> None:
    for rate in rates:
        if not rate.allows(hertz):
            doubt = "" if rate.certain else " (or a thousand or a million times that, as it names no unit)"
            raise RulcoreError(
                f"{path} is sampled at {rate.hertz:.8g} Hz{doubt} according to {rate.source}, "
                f"but {whose} {hertz:.8g} Hz. {remedy}"
            )


def rate_in_text(lines: Iterable[str]) -> Rate | None:
    """From lines such as ``Sample rate: 25.6 kHz``, ``fs=25600`` or ``dt [ms];0,039``."""
    matches = (match for line in lines for match in _STATEMENT.finditer(line[:500]))
    found = [(bool(match["vague"]), rate) for match in matches if (rate := _rate(match))]
    return min(found, key=lambda item: (item[0], item[1].error))[1] if found else None


def rate_in_properties(properties: Mapping[str, Any]) -> Rate | None:
    """From MATLAB's variables or TDMS's properties."""
    return rate_in_text(
        f"{name} = {value if isinstance(value, str) else float(value)}"
        for name, value in properties.items()
        if isinstance(value, Real | str)
    )


def _rate(match: re.Match[str]) -> Rate | None:
    unit, number = (match["after"] or match["before"] or "").lower(), match["number"]
    if match["grouped"] and not match["step"] and not unit.startswith(("k", "m")):
        number = re.sub(r"\D", "", match["grouped"]) + number[len(match["grouped"]) :]
    written = Decimal(re.sub(r"[\s']", "", number.replace(",", ".", 1)).partition(",")[0].replace("..", "."))
    value, source = float(written), "its " + repr(" ".join(match[0].split()).strip(' ,;|"'))
    if not 1e-12 < value < 1e12:
        return None
    if match["step"]:
        seconds = value * (seconds_in(unit_named(unit or "s")) or 1e9)
        error = min(_COARSEST_ERROR, 0.5 * 10.0 ** int(written.as_tuple().exponent) / value)
        # A longer step is the interval between snapshots, or in a unit that is not named.
        return Rate.of_step(seconds, source, error) if seconds <= (0.02 if unit else 1 / SLOWEST_HERTZ) else None
    if unit and not re.search(r"hz|/s|sps|^k$", unit):
        return None
    hertz = round(value * {"k": 1e3, "m": 1e6}.get(unit[:1], 1), 6)
    if hertz < (1000 if match["vague"] else SLOWEST_HERTZ if match["short"] else 0):
        return None
    may_be_thousands = not unit or re.fullmatch(r"\d+\.\d{3}", number)
    return Rate(hertz, source, certain=hertz >= SLOWEST_HERTZ or not may_be_thousands)
