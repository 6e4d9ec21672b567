"""Where a date and a time of day stand in a text. Date parsers cannot find them among a file name's other numbers."""

import math
import re
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

MONTHS = (
    ("jan", "january", "januar", "janv", "janvier", "ene", "enero"),
    ("feb", "february", "februar", "févr", "février", "febrero"),
    ("mar", "march", "mär", "märz", "mrz", "mars", "marzo"),
    ("apr", "april", "avr", "avril", "abr", "abril"),
    ("may", "mai", "mayo"),
    ("jun", "june", "juni", "juin", "junio"),
    ("jul", "july", "juli", "juil", "juillet", "julio"),
    ("aug", "august", "août", "ago", "agosto"),
    ("sep", "sept", "september", "septembre", "septiembre"),
    ("oct", "october", "okt", "oktober", "octobre", "octubre"),
    ("nov", "november", "novembre", "noviembre"),
    ("dec", "december", "dez", "dezember", "déc", "décembre", "dic", "diciembre"),
)
ZONE_HOURS = {
    **{"Z": 0, "UTC": 0, "GMT": 0, "BST": 1, "CET": 1, "CEST": 2, "MEZ": 1, "MESZ": 2, "EET": 2, "EEST": 3},
    **{"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7},
    **{"AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13},
}
MONTH = rf"(?<![a-z])(?:{'|'.join(name for names in MONTHS for name in names)})(?![^\W\d_t])(?!t[a-z])"
WEEKDAY = r"(?<![a-z])(?:(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?)(?![a-z])"
UNIX_TIME = re.compile(r"(?<!\d)(1\d{9})((?:\d{3}){0,3})(?:[.,](\d+))?(?!\d)")

_YEAR, _PADDED_MONTH, _PADDED_DAY = r"(?:19|20)\d\d", r"(?:0[1-9]|1[0-2])", r"(?:0[1-9]|[12]\d|3[01])"
_DAY = r"(?:[12]\d|3[01]|0?[1-9])"
_GAP = r"(?:st|nd|rd|th|er)?(?: of| de)?[-_./, ]{0,2}"
_PACKED_END = r"(?=(?:\d\d|\d{4}|\d{6}|\d{9}|\d{12})?(?!\d))"  # A time of day may follow with no gap.

_CLOCK = re.compile(
    rf"""
    (?P<before>上午|下午|午前|午後|오전|오후)? \ ? (?<!\d)
    (?: (?P<long>   \d\d? (?P<mark>[-_.:\ ]) \d\d? (?P=mark) \d\d?
                    (?: (?![-:]\d\d[-:]\d\d(?!\d)) | (?=-(?:0[3-9]|10)[-:][03]0(?![-:]?\d)) ) )
      | (?P<worded> \d\d? [h时時点시] (?: [-_\ ]? \d\d? (?: (?:min|[m分분]) (?: [-_\ ]? \d\d? )? )? )? (?!z) )
      | (?P<short>  \d\d? : \d\d? | \d\d? [-.] \d\d | \d\d? [_\ ] \d\d (?![-.:]\d\d(?!\d)) )
      | (?P<packed> \d{{3,6}} )
      | (?P<hour>   \d\d? (?=[-_\ ]?[ap]m) | (?:(?<=^)|(?<=^\D)) \d\d ) )
    (?P<fraction> [.,]\d+ | [-_:]? \d{{3}} (?:\d{{3}})? (?![-_.:]\d\d?(?!\d)) )? (?!\d) [s秒초]?
    (?: [-_\ \u202f]? (?P<after>[ap]) \.?\ ?m \.? (?![a-z]) )?
    (?: [_\ ]? (?:UTC|GMT)? (?P<offset> (?: \+\d\d? | -(?!0[0-2](?![-_:.]?\d)) (?:0\d|1[0-2]) | (?<=[CT])-\d )
                                        (?: [-_:.]? (?:00|30|45) )? ) (?!\d)
      | [-_\ ]? (?P<zone> (?-i:{"|".join(ZONE_HOURS)}) ) (?![a-z]) )?
    """,
    re.IGNORECASE | re.VERBOSE,
)
_AFTERNOON = ("p", "P", "下午", "午後", "오후")
_CODES = {"Y": r"\d{4}", "y": r"\d\d", "j": r"\d{1,3}", "f": r"\d{1,6}", "z": r"(?:Z|[-+]\d\d:?\d\d)", "%": "%"}
_CODES |= dict.fromkeys("mdHIMSUWVwu", r"\d\d?") | dict.fromkeys("aAbBpZ", "[a-z]+") | {"G": r"\d{4}"}


class TimeOfDay(NamedTuple):
    """A possible time of day. `seconds` is NaN if no clock shows it. `rest` is the text less its date and this.

    `fields` counts hours, minutes and seconds. `bare` holds the digits if nothing but their place calls them a time,
    and `bare_fraction` says the same of the `fraction` of a second. It `follows` the date if no number lies between.
    `with_tail` is the rest with the fraction and the UTC offset left in, for where they prove to be counts.
    """

    seconds: float
    fraction: float = 0.0
    zone: str = ""
    rest: str = ""
    fields: int = 3
    bare: str = ""
    bare_fraction: bool = False
    follows: bool = True
    with_tail: str = ""


class Stamp(NamedTuple):
    """A date's three fields as written, the text less the date, and its possible times of day, likeliest first."""

    date: tuple[str, ...]
    rest: str
    clocks: tuple[TimeOfDay, ...]


@dataclass(frozen=True, eq=False)
class Spelling:
    """A way to write a date. `orders` are what its fields may mean. A `time_format` says all that itself."""

    pattern: re.Pattern[str]
    orders: tuple[str, ...]
    has_short_year: bool = False
    time_format: str | None = None

    def stamps(self, text: str) -> tuple[Stamp, ...]:
        """Each date in a text. The rest loses all others, or just repeats where dates look like times of day."""
        stamps = []
        start = 0
        while match := self.pattern.search(text, start):
            start = match.start() + 1 if self.has_short_year else match.end()  # pump_02_28_03_24 holds two.
            before, after = text[: match.start()], text[match.end() :]
            before, after = (
                part.replace(match[0], "|") if self.has_short_year else self.pattern.sub("|", part)
                for part in (before, after)
            )
            after = match.groupdict().get("clock", "") + after
            rest = f"{before}|{after}"
            if not self.time_format:
                stamps.append(Stamp(match.group("first", "second", "third"), rest, _clocks(before, after)))
                continue
            try:
                time = datetime.strptime(match[0], self.time_format)
            except ValueError:
                continue
            seconds = time.hour * 3600 + time.minute * 60 + time.second
            clock = TimeOfDay(seconds, time.microsecond / 1e6, time.strftime("%z"), rest)
            clocks = (clock,) if re.search("%[HIM]", self.time_format) else _clocks(before, after)
            stamps.append(Stamp((f"{time.year:04}", str(time.month), str(time.day)), rest, clocks))
        return tuple(stamps)


def _spelling(first: str, gap: str, second: str, next_gap: str, third: str, end: str, orders: str) -> Spelling:
    pattern = rf"(?<!\d)(?P<first>{first}){gap}(?P<second>{second}){next_gap}(?P<third>{third}){end}"
    return Spelling(re.compile(pattern, re.IGNORECASE), tuple(orders.split()), _YEAR not in (first, third))


_MARK, _SAME_MARK = r"(?P<mark>[-_./ ]|\. )", "(?P=mark)"
_END = r"(?=(?:\d{4}|\d{6})?(?!\d))"
_NO_DATE_FOLLOWS = rf"{_END}(?!(?:[-_./ ]\d\d){{2}}\D+(?:\d{{4}}|\d\d\D\d\d)(?!\d))"
_NO_YEAR_BEFORE = rf"(?<!{_YEAR}[-_./ ])"
SPELLINGS = (
    _spelling(_NO_YEAR_BEFORE + _DAY, _GAP, MONTH, _GAP, _YEAR, _NO_DATE_FOLLOWS, "dmy"),
    _spelling(_NO_YEAR_BEFORE + MONTH, _GAP, _DAY, _GAP, _YEAR, _NO_DATE_FOLLOWS, "mdy"),
    _spelling(
        rf"{_NO_YEAR_BEFORE}(?:{_PADDED_DAY}|[1-9](?![_ ]))",
        _MARK,
        _DAY,
        _SAME_MARK,
        _YEAR,
        _NO_DATE_FOLLOWS,
        "dmy mdy",
    ),
    _spelling(_YEAR, _MARK, "1[0-2]|0?[1-9]", _SAME_MARK, _DAY, _END, "ymd"),
    _spelling(_YEAR, "[年년][/ ]?", r"\d\d?", "[月월][/ ]?", r"\d\d?", "[日일号]", "ymd"),
    _spelling(_YEAR, "/?", _PADDED_MONTH, "[-/]?", _PADDED_DAY, _PACKED_END, "ymd"),
    _spelling(_YEAR, "[-_]", _PADDED_MONTH, "/", _PADDED_DAY, _END, "ymd"),
    _spelling(_YEAR, _GAP, MONTH, _GAP, _DAY, _END, "ymd"),
    _spelling(MONTH, _GAP, _DAY, r"(?P<clock>[-_ ]\d\d?\D\d\d\D.*?)(?<![-+\d])", _YEAR, _END, "mdy"),  # As C's ctime.
    _spelling(_DAY, _MARK, _DAY, _SAME_MARK, _YEAR, _END, "dmy mdy"),
    _spelling(_PADDED_DAY, "", _PADDED_DAY, "", _YEAR, _PACKED_END, "dmy mdy"),
    _spelling(r"\d\d?", "(?P<mark>[-_./ ]?)", MONTH, _SAME_MARK, r"\d\d", r"(?![\d:])", "dmy ymd"),
    _spelling(MONTH, "[-_./ ]?", _DAY, "[-_./, ]{1,2}", r"\d\d", r"(?![\d:])", "mdy"),
    _spelling(r"\d\d|\d(?![_ ])", _MARK, r"\d\d?", _SAME_MARK, r"(?!00)\d\d|(?<![_ ])\d", r"(?!\d)", "ymd dmy mdy"),
    _spelling(r"(?!00)\d\d", "", _PADDED_DAY, "", r"\d\d", _PACKED_END, "ymd dmy mdy"),
)
"""The first that fits a whole series is taken. The year last comes first, as 28_03_2024_10_10 also holds 2024_10_10."""


@lru_cache
def spelling_of(time_format: str) -> Spelling:
    """The spelling that strptime codes describe."""
    parts = re.split("%(.)", time_format)
    pattern = "".join(_CODES[part] if place % 2 else re.escape(part) for place, part in enumerate(parts))
    return Spelling(re.compile(rf"(?<!\d){pattern}(?!\d)", re.IGNORECASE), ("ymd",), time_format=time_format)


def is_time_format(text: str) -> bool:
    """Whether strptime would take it: known codes, none twice."""
    codes = re.findall("%(.?)", text.replace("%%", ""))
    return 0 < len(codes) == len(set(codes)) and set(codes) <= _CODES.keys()


@lru_cache(maxsize=2**12)  # Most series have the same times of day again each day.
def _clocks(before: str, after: str) -> tuple[TimeOfDay, ...]:
    text = f"{after}||{before}"
    clocks = [_clock(match, follows=match.start() < len(after)) for match in _CLOCK.finditer(text)]
    return tuple(sorted(clocks, key=lambda clock: (-clock.fields, bool(clock.bare))))


def _clock(match: re.Match[str], follows: bool) -> TimeOfDay:
    written = match["long"] or match["worded"] or match["short"] or match["packed"] or match["hour"]
    is_unpadded = bool(re.fullmatch(r"\d(?:\d\d)+|\d[_ ]\d\d", written))
    fields = [int(field) for field in re.findall(r"\d\d?", "0" * is_unpadded + written)]
    hour, minute, second = (*fields, 0, 0)[:3]
    if half := match["before"] or match["after"]:
        hour = hour % 12 + 12 * (half in _AFTERNOON or hour > 12)
    is_valid = (hour < 24 and minute < 60 and second <= 60) or fields in ([24, 0], [24, 0, 0])
    fraction, start = match["fraction"] or "", match.string[: match.start()]
    # Only seconds have a fraction. Such digits after the minutes are a count.
    count, fraction = ("", fraction) if len(fields) == 3 else (fraction, "")
    return TimeOfDay(
        seconds=hour * 3600 + minute * 60 + second if is_valid else math.nan,
        fraction=float("0." + fraction.lstrip(".,-_:")),
        zone=_offset(match["offset"]) if match["offset"] else match["zone"] or "",
        rest=f"{start}|{count}|{match.string[match.end() :]}",
        fields=len(fields),
        bare=written if (written.isdigit() or is_unpadded) and not half and start[-1:] != "T" else "",
        bare_fraction=fraction.startswith(("-", "_")),
        with_tail=f"{start}|{match.string[match.start() + match[0].index(written) + len(written) :]}",
        follows=follows and not re.search(r"\d", start),
    )


def _offset(written: str) -> str:
    digits = re.sub(r"\D", "", written)
    return f"{written[0]}{digits.zfill(4) if len(digits) > 2 else digits.zfill(2)}"
