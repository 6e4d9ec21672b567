"""Working out, from its first lines, how a text file of samples is laid out."""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from rulcore.core.errors import RulcoreError
from rulcore.recordings.formats.delimited import MISSING, SEPARATORS, Dialect, Head, split
from rulcore.recordings.recording import MAX_CHANNELS, check_size

NUMBER, CLOCK, WORD, OTHER, EMPTY = "ncwo_"
_DATE = r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}|\d\d?[- ][a-z]{3,9}[- ]\d{2,4}|[a-z]{3,9} \d\d?,? \d{4}"
_TIME = r"\d+:\d\d(?::\d\d)?(?:[.,:]\d+)?(?: ?[AP]M| ?UTC|Z|[-+]\d\d:?\d\d)?"
_KINDS = re.compile(
    rf"(?P<{NUMBER}>[-+\u2212]?(?:(?:\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d+)?|inf|infinity))"
    rf"|(?P<{CLOCK}>(?:{_DATE})?[T ]?(?:{_TIME})?)"
    rf"|(?P<{WORD}>[^\W\d]+)",
    re.IGNORECASE,
)
_SPOILT_NUMBER = re.compile(r"#[A-Z/0]+[!?]|[-+(]?\d+\W\d+[^\s.:/]*")
_UNIT = re.compile(r"[\[(].*[\])]|-*|[mµun]?(?:s|sec|g|v)|volts?|m?m/s.{0,2}", re.IGNORECASE)
_SAMPLED_LINES = 24


@dataclass(frozen=True)
class TextLayout:
    """`columns` are those that hold numbers, and `names` their headings, empty where there are none.

    `clocks` are the columns of dates and times. `ends_line` says whether the file ends with a line break.
    """

    dialect: Dialect
    columns: tuple[int, ...]
    names: tuple[str, ...]
    decimal_comma: bool = False
    ends_line: bool = True
    clocks: tuple[int, ...] = ()


def find_layout(path: Path, data: bytes) -> TextLayout:
    """Find the separator, the header and the first row of samples, below any title or logger's preamble."""
    head = Head.of(path, data)
    filled = [line for line in head.lines if line.strip(' \t\r,;|"')]
    sample = filled[-_SAMPLED_LINES:]
    separator, shape = _usual_row(path, head, sample)
    if shape == NUMBER and _are_two_integers(filled):
        separator, shape = ",", NUMBER * 2
    if len(shape) > MAX_CHANNELS + 8:
        check_size(path, 0, len(shape))

    first = next(row for row, line in enumerate(head.lines) if _shape(split(line, separator)) == shape)
    decimals = "".join(cell for line in sample for cell in split(line, separator) if _kind(cell) == NUMBER)
    header: list[str]
    if _is_numbered_header(split(head.lines[first], separator)) and ("." in decimals or "," in decimals):
        first, header = first + 1, []
    else:
        first, header = _find_header(head.lines[:first], separator, shape)
    names = header or [""] * len(shape)
    columns = tuple(i for i, kind in enumerate(shape) if kind == NUMBER or (kind == EMPTY and names[i]))
    return TextLayout(
        head.dialect(separator, len(shape), first),
        columns,
        names=tuple(names[i] for i in columns),
        decimal_comma="," in decimals,
        ends_line=data.endswith(head.newline),
        clocks=tuple(i for i, kind in enumerate(shape) if kind == CLOCK),
    )


def lacks_clock(line: str, layout: TextLayout) -> bool:
    """Whether a row has something else where the others have their time, as a row of totals does."""
    shape = _shape(split(line, layout.dialect.separator))
    return bool(shape) and any(shape[column : column + 1] != CLOCK for column in layout.clocks)


def _kind(cell: str) -> str:
    if not cell:
        return EMPTY
    if cell.lower() in MISSING:
        return NUMBER
    match = _KINDS.fullmatch(cell) if len(cell) < 64 else None
    return (match and match.lastgroup) or OTHER


def _shape(cells: list[str]) -> str:
    return "".join(map(_kind, cells))


def _usual_row(path: Path, head: Head, sample: list[str]) -> tuple[str, str]:
    """The separator under which most lines are alike and hold numbers, and the kinds of their cells."""
    votes: Counter[tuple[str, str]] = Counter()
    for separator in SEPARATORS:
        shapes = (_shape(split(line, separator)) for line in reversed(sample))
        votes.update((separator, shape) for shape in shapes if NUMBER in shape and OTHER not in shape)
    for (separator, shape), count in votes.most_common(1):
        if WORD not in shape or count > len(sample) / 2 > 1:
            return separator, shape
    if "bearing" in head.lines[0].lower() and "snapshot" in head.lines[0].lower():
        raise RulcoreError(f"{path} looks like a table of features, not of samples. Use `rulcore import` for it.")
    example = f": line {head.lines.index(sample[-1]) + 1} reads {sample[-1].strip()[:60]!r}" if sample else ""
    raise RulcoreError(f"{path} holds no rows of numbers{example}.")


def _are_two_integers(lines: list[str]) -> bool:
    """Tell ``512,498`` from ``0,498``: integers never start with a zero, and two columns have two headings."""
    pairs = [line for line in lines if re.fullmatch(r"\s*[-+]?\d+,\d+\s*", line)]
    if len(pairs) < len(lines) / 2 or any(re.search(r"-0,|,0\d", line) for line in pairs):
        return False
    first = lines.index(pairs[0])
    return first == 0 or "," in lines[first - 1]


def _is_numbered_header(cells: list[str]) -> bool:
    """Whether this is the ``0,1,2`` or ``,0,1`` that pandas writes above unnamed columns."""
    numbers = [str(column) for column in range(len(cells))]
    return len(cells) > 1 and cells in (numbers, ["", *numbers[:-1]])


def _find_header(lines: list[str], separator: str, usual: str) -> tuple[int, list[str]]:
    """From the lines above the first sound row: where the samples start, and the headings if there are any.

    A damaged row of samples among these lines counts as a sample, so that it is reported and not passed over. One
    that could also be a logger's ``name,value`` counts only below a header.
    """
    first = first_below_header = len(lines)
    for row in reversed(range(len(lines))):
        cells = split(lines[row], separator)
        shape = _shape(cells)
        if _is_numbered_header(cells):
            break
        if all(_UNIT.fullmatch(cell) for cell in cells):
            continue
        if _is_damaged_row(cells, shape, usual):
            first = first_below_header = row
        elif NUMBER not in shape:
            headings = split(lines[row].lstrip("#%"), separator)
            is_header = len(headings) >= len(usual) and not any(re.search(r"=|: |:$", cell) for cell in headings)
            return (first_below_header, headings[: len(usual)]) if is_header else (first, [])
        elif first_below_header == first and len(cells) == len(usual) and re.search(r"\d[.,]\d", " ".join(cells)):
            first_below_header = row
        else:
            break
    return first, []


def _is_damaged_row(cells: list[str], shape: str, usual: str) -> bool:
    starts_alike = (shape[0] == usual[0] and shape[0] in (NUMBER, CLOCK)) or (shape[0] == EMPTY and NUMBER in shape)
    mostly_numbers = len(shape) == len(usual) and shape.count(NUMBER) > len(shape) / 2
    return starts_alike or mostly_numbers or (shape[0] == OTHER and bool(_SPOILT_NUMBER.fullmatch(cells[0])))
