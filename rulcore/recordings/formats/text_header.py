"""The lines above and below the samples of a text file: headings, units, a logger's preamble and a footer."""

import re
from dataclasses import dataclass
from itertools import chain, islice, pairwise

from rulcore.core.units import is_surely_unit, name_and_unit, quantity_of
from rulcore.recordings.formats.delimited import split
from rulcore.recordings.formats.rates import Rate, rate_in_text
from rulcore.recordings.formats.roles import stated_quantity
from rulcore.recordings.formats.samples import TIME_NAME
from rulcore.recordings.formats.speeds import speed_in_text
from rulcore.recordings.formats.text_cells import CLOCK, EMPTY, NUMBER, OTHER, SPOILT_NUMBER, WORD, kind_of, shape_of

MOST_FOOTER_LINES = 40
_IN_BRACKETS = re.compile(r"[\[(].*[\])]")
_UNITS_LINE = re.compile(
    r"[#%\s\"]*(?:y[ _]?|eng\w*\.? |vertical |channel |signal )?(?:units?(?:[ _]label)?|einheit(?:en)?|unités?)"
    r"[\s\"]*[:=,;|\t ](.*)",
    re.IGNORECASE,
)
_UNITS_AMONG_OTHERS = re.compile(r"(?<!time.)\bunits?\"? ?[:=] ?\"?([^\s,;\"}]+)", re.IGNORECASE)
_REMARKS = re.compile(r"comment|remark|note|event|marker", re.IGNORECASE)
_REMARK_START = re.compile(r'"?(?:[^-+\u2212.\d\0"]|[-+]{2}|\d+ [^\W\d])')
_SUMMARY = re.compile(
    r"(?:total|sum|mean|av[eg]|median|m(?:in|ax)|rms|std|peak|count|samples|rows|records|end|stop|checksum|crc)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Header:
    """`first` is the line of the first sample, from 0. There is a heading and a unit, perhaps empty, per cell."""

    first: int
    names: list[str]
    units: list[str]
    rate: Rate | None
    speed_rpm: float | None


def find_header(lines: list[str], separator: str, usual: str, has_decimals: bool) -> Header:
    """From the first lines of a file whose rows of samples have the `usual` shape."""
    first = _first_valid_row(lines, separator, usual, has_decimals)
    if has_decimals and _is_numbered_header(split(lines[first], separator)):
        first, names, units = first + 1, list[str](), list[str]()
    else:
        first, names, units = _rows_above(lines[:first], separator, usual, has_decimals)
    settings = _settings([split(line, separator) if separator != " " else [line] for line in lines[:first]])
    units = units or _stated_units(lines[:first], separator, len(usual))
    width = max(len(usual), len(names))
    blank = [""] * width
    return Header(
        first, (names + blank)[:width], (units + blank)[:width], rate_in_text(settings), speed_in_text(settings)
    )


def _first_valid_row(lines: list[str], separator: str, usual: str, has_decimals: bool) -> int:
    """Whole numbers just above a header are settings, though they have the shape of a sample."""
    rows = (row for row, line in enumerate(lines) if shape_of(split(line, separator)) == usual)
    first = next(rows)
    for above, valid in pairwise(chain([first], islice(rows, 8))) if has_decimals else ():
        if not _are_settings(split(lines[above], separator)):
            break
        if any(_headings(line, separator, usual) for line in lines[above + 1 : valid]):
            return valid
    return first


def _rows_above(lines: list[str], separator: str, usual: str, has_decimals: bool) -> tuple[int, list[str], list[str]]:
    """From the lines above the first valid row: where the samples start, and the headings and units if there are any.

    A damaged row of samples among these lines counts as a sample, so that it is reported and not passed over. One
    that could also be a logger's ``name,value``, or its bare settings, counts only below a header.
    """
    first = first_below_header = len(lines)
    units: list[str] = []
    for row in reversed(range(len(lines))):
        cells = _cells(lines[row], separator)
        shape = shape_of(cells)
        if _is_numbered_header(cells):
            break
        if _is_units_row(cells, _headings(lines[row - 1], separator, usual) if row else []):
            units = cells if any(cell.strip("-") for cell in cells) else units
        elif has_decimals and len(cells) != len(usual) and _are_settings(cells):
            first_below_header = row
        elif _is_damaged_row(cells, shape, usual):
            first = first_below_header = row
        elif NUMBER not in shape:
            headings = _headings(lines[row], separator, usual)
            return first_below_header if headings else first, headings, units
        elif first_below_header == first and len(cells) == len(usual) and re.search(r"\d[.,]\d", " ".join(cells)):
            first_below_header = row
        else:
            break
    return first, [], units


def _cells(line: str, separator: str) -> list[str]:
    return split(line.lstrip("#%") if re.match(r"[#%]+(?:\s|[a-zA-Z]+(?![A-Z/0]*[!?]))", line) else line, separator)


def _headings(line: str, separator: str, usual: str) -> list[str]:
    """The headings, if the line can be a header. Between spaces, a unit in brackets belongs to the word before it."""
    headings = split(line.lstrip("#%"), separator)
    if separator == " " and len(headings) > len(usual):
        headings = re.findall(r"\S+(?: [\[(][^\])]*[\])])?", " ".join(headings))
    is_header = len(headings) >= len(usual) and not any(re.search(r"=|: |:$", cell) for cell in headings)
    if not is_header or {NUMBER, CLOCK} & set(shape_of(split(line, separator))):
        return []
    # A last column of remarks or slow readings is empty in most rows.
    is_sparse = separator != " " and all(_REMARKS.match(name) or is_slow(name) for name in headings[len(usual) :])
    return headings if is_sparse else headings[: len(usual)]


def is_slow(heading: str, unit: str = "") -> bool:
    """Whether a column measures something such as a temperature, which a logger may not write in every row."""
    return stated_quantity(heading, unit or name_and_unit(heading)[1]) not in ("", "vibration")


def _is_units_row(cells: list[str], above: list[str]) -> bool:
    """Below headings one known unit is enough, or the same word under each."""
    filled = [cell for cell in cells if cell.strip("-")]
    are_units = [is_surely_unit(cell) or cell in ("V", "v") or bool(_IN_BRACKETS.fullmatch(cell)) for cell in filled]
    if all(are_units):
        return True
    if not above or len(cells) > len(above) or NUMBER in shape_of(cells):
        return False
    if (all(map(quantity_of, filled)) and max(map(len, filled)) > 1) or len(set(filled)) == 1 < len(filled):
        return True
    is_header = any(
        TIME_NAME.fullmatch(cell) or name_and_unit(cell)[0] != cell for cell in filled if not quantity_of(cell)
    )
    return not is_header and any(map(is_surely_unit, filled))


def _are_settings(cells: list[str]) -> bool:
    """Whether a row among decimals has only whole numbers, or a large one such as a sample rate."""
    numbers = " ".join(cells).split()
    is_large = any(re.fullmatch(r"\d{3,}(?:[.,]0*)?", number) for number in numbers)
    return set(shape_of(numbers)) == {NUMBER} and (is_large or all(map(str.isdecimal, numbers)))


def _is_numbered_header(cells: list[str]) -> bool:
    """Whether this is the ``0,1,2`` or ``,0,1`` that pandas writes above unnamed columns."""
    numbers = [str(column) for column in range(len(cells))]
    return len(cells) > 1 and cells in (numbers, ["", *numbers[:-1]])


def _is_damaged_row(cells: list[str], shape: str, usual: str) -> bool:
    starts_alike = (shape[0] == usual[0] and shape[0] in (NUMBER, CLOCK)) or (shape[0] == EMPTY and NUMBER in shape)
    mostly_numbers = len(shape) == len(usual) and shape.count(NUMBER) > len(shape) / 2
    is_setting = shape[0] in (WORD, OTHER) and rate_in_text(["\t".join(cells)])
    is_spoilt = shape[0] == OTHER and bool(SPOILT_NUMBER.fullmatch(cells[0]))
    return (starts_alike or mostly_numbers or is_spoilt) and not is_setting


def _settings(preamble: list[list[str]]) -> list[str]:
    """Lines in which each value follows its name. A setting's value stands after its name, or below it."""
    beside = ["\t".join(cells) for cells in preamble]
    below = [
        f"{name}\t{value}"
        for names, values in pairwise(preamble)
        if len(names) == len(values) > 1
        for name, value in zip(names, values, strict=True)
        if not re.search(r"\d", name)
    ]
    # Cells are split at a comma that may belong to the figure, as in "Sample rate: 25,600 Hz".
    return [re.sub(r"([:=] *\d+)\t(\d{1,3} *(?:[kK]?[HSRr]\S*)?(?:\t|$))", r"\1,\2", line) for line in beside + below]


def _stated_units(lines: list[str], separator: str, width: int) -> list[str]:
    """From a line such as ``Units: g``. Several units are those of the last columns, as the time stands first."""
    for line in lines:
        match = _UNITS_LINE.fullmatch(line.strip()) or _UNITS_AMONG_OTHERS.search(line)
        if match and (units := split(match[1].lstrip(" :="), separator)):
            if all(quantity_of(unit) in ("", "time") for unit in units):
                continue  # It names a machine, or speaks of the time alone.
            return units * width if len(units) == 1 else ([""] * width + units)[-width:]
    return []


def is_footer(line: str, separator: str, width: int, starts_with_text: bool) -> bool:
    """Whether a last line is a remark or a summary, and no row of samples, whole or damaged."""
    if not _REMARK_START.match(line):
        return False
    cells = split(line, separator)
    if not cells or kind_of(cells[0]) not in (WORD, OTHER) or SPOILT_NUMBER.fullmatch(cells[0]):
        return False
    if NUMBER not in shape_of(cells):
        return True
    is_remark = len(cells) != width or not cells[0].isalnum()
    return bool(_SUMMARY.match(cells[0])) or (is_remark and not starts_with_text)
