"""Working out, from its first lines, how a text file of samples is laid out."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

from rulcore.core.errors import RulcoreError
from rulcore.recordings.formats.delimited import SEPARATORS, Dialect, Head, split
from rulcore.recordings.formats.rates import Rate
from rulcore.recordings.formats.samples import TIME_NAME
from rulcore.recordings.formats.text_cells import CLOCK, EMPTY, NUMBER, OTHER, WORD, kind_of, shape_of
from rulcore.recordings.formats.text_doubts import is_pair_of_integers, refuse_grouped_digits
from rulcore.recordings.formats.text_header import find_header, is_slow
from rulcore.recordings.recording import MAX_CHANNELS, check_size

_SAMPLED_LINES = 24


@dataclass(frozen=True)
class TextLayout:
    """`columns` are those that hold numbers, with their `names` and `units`, empty where there are none.

    `clocks` are the columns with a time of day, and `sparse` those that may have empty cells. `ends_line` says
    whether the file ends with a line break.
    """

    dialect: Dialect
    columns: tuple[int, ...]
    names: tuple[str, ...]
    decimal_comma: bool = False
    ends_line: bool = True
    clocks: tuple[int, ...] = ()
    units: tuple[str, ...] = ()
    rate: Rate | None = None
    starts_with_text: bool = False
    sparse: tuple[int, ...] = ()
    speed_rpm: float | None = None


def find_layout(path: Path, data: bytes) -> TextLayout:
    """Find the separator, the header and the first row of samples, below any title or logger's preamble."""
    head = Head.of(path, data)
    filled = [line for line in head.lines if line.strip(' \t\r,;|"')]
    sample = filled[-_SAMPLED_LINES:]
    separator, shape = _usual_row(path, head, sample)
    if shape == NUMBER and is_pair_of_integers(path, filled):
        separator, shape = ",", NUMBER * 2
    if len(shape) > MAX_CHANNELS + 8:
        check_size(path, 0, len(shape))

    rows = [cells for line in sample if shape_of(cells := split(line, separator)) == shape]
    numbers = "".join(cell for cells in rows for cell in cells if kind_of(cell) == NUMBER)
    header = find_header(head.lines, separator, shape, has_decimals="." in numbers or "," in numbers)
    refuse_grouped_digits(path, head.lines, header.first, separator, shape, any(header.names))
    sparse = [place for place, name in enumerate(header.names) if is_slow(name, header.units[place])]
    columns = tuple(
        place
        for place, (kind, name) in enumerate(zip_longest(shape, header.names))
        if kind == NUMBER
        or (kind == EMPTY and name and not TIME_NAME.fullmatch(name))
        or (not kind and place in sparse)
    )
    return TextLayout(
        head.dialect(separator, len(header.names), header.first),
        columns,
        names=tuple(header.names[place] for place in columns),
        decimal_comma="," in numbers,
        ends_line=data.endswith(head.newline),
        clocks=tuple(place for place, kind in enumerate(shape) if kind == CLOCK and ":" in rows[0][place]),
        units=tuple(header.units[place] for place in columns),
        rate=header.rate,
        speed_rpm=header.speed_rpm,
        starts_with_text=shape[0] == WORD,
        sparse=tuple(place for place in sparse if place in columns) if set(columns) - set(sparse) else (),
    )


def _usual_row(path: Path, head: Head, sample: list[str]) -> tuple[str, str]:
    """The separator under which most lines are alike and hold numbers, and the kinds of their cells."""
    votes: Counter[tuple[str, str]] = Counter()
    for separator in SEPARATORS:
        shapes = (shape_of(split(line, separator)) for line in reversed(sample))
        votes.update((separator, shape) for shape in shapes if NUMBER in shape and OTHER not in shape)
    for (separator, shape), count in votes.most_common(1):
        if WORD not in shape or count > len(sample) / 2 > 1:
            return separator, shape
    if "bearing" in head.lines[0].lower() and "snapshot" in head.lines[0].lower():
        raise RulcoreError(f"{path} looks like a table of features, not of samples. Use `rulcore import` for it.")
    example = f": line {head.lines.index(sample[-1]) + 1} reads {sample[-1].strip()[:60]!r}" if sample else ""
    is_grouped = sample and re.search(r"\d[.,' \xa0\u202f]\d{3}[.,]\d|\d['\xa0\u202f]\d{3}", sample[-1])
    remedy = " Save the numbers without thousands separators." if is_grouped else ""
    raise RulcoreError(f"{path} holds no rows of numbers{example}.{remedy}")
