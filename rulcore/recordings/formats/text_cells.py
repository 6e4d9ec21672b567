"""The kinds of cell that a text file of samples holds. A row's shape is a letter for each of its cells."""

import re

from rulcore.recordings.formats.delimited import MISSING

NUMBER, CLOCK, WORD, OTHER, EMPTY = "ncwo_"
SPOILT_NUMBER = re.compile(r"#[A-Z/0]+[!?]|[-+(]?\d+\W\d+[^\s.:/]*")
_DATE = r"\d+ days?|\d{1,4}[-/.]\d\d?[-/.]\d{1,4}|\d\d?[- ][a-z]{3,9}[- ]\d{2,4}|[a-z]{3,9} \d\d?,? \d{4}"
_TIME = r"\d+:\d\d(?::\d\d)?(?:[.,:]\d+)?(?: ?[AP]M| ?UTC|Z|[-+]\d\d:?\d\d)?"
_KINDS = re.compile(
    rf"(?P<{NUMBER}>(?:[-+\u2212] *)?(?:(?:\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d+)?|inf|infinity))"
    rf"|(?P<{CLOCK}>(?=.*\d)(?:{_DATE})?[T ]?(?:{_TIME})?)"
    rf"|(?P<{WORD}>[^\W\d]+)",
    re.IGNORECASE,
)


def kind_of(cell: str) -> str:
    if not cell:
        return EMPTY
    if cell.lower() in MISSING:
        return NUMBER
    match = _KINDS.fullmatch(cell) if len(cell) < 64 else None
    return (match and match.lastgroup) or OTHER


def shape_of(cells: list[str]) -> str:
    return "".join(map(kind_of, cells))
