"""Numbers in text that can be read in two ways: pairs of integers, thousands separators, and settings as samples."""

import re
from pathlib import Path

import numpy as np

from rulcore.core.errors import RulcoreError
from rulcore.recordings.formats.delimited import split
from rulcore.recordings.formats.text_cells import NUMBER

_PAIR = re.compile(r"\s*([-+]?\d+),(\d+)\s*")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_GROUPED_LINE = re.compile(r"\s*[-+]?(?:(?:[1-9]\d?[, ](?=\d{3}))?\d{1,3}(?:\.\d+)?|[1-9]\d? \d{3},\d+)\s*")
_ENOUGH_LINES = 100
"""One decimal in ten starts with a zero, so as many without any are integers."""
_MOST_SETTINGS = 8
_PLAIN_NUMBERS = "Save the numbers with decimal points, and without thousands separators."


def is_pair_of_integers(path: Path, lines: list[str]) -> bool:
    """Tell ``512,498`` from ``0,498``: integers are not padded with zeros, and two columns have two headings."""
    matches = [_PAIR.fullmatch(line) for line in lines]
    pairs = [(match[1].lstrip("+"), match[2]) for match in matches if match]
    if len(pairs) < len(lines) / 2:
        return False
    if any(re.match(r"-?0\d", left) for left, _ in pairs):
        return True
    if any(left == "-0" or re.match(r"0\d", right) for left, right in pairs):
        return False
    first = next(row for row, match in enumerate(matches) if match)
    above = lines[first - 1].strip() if first else ""
    if len(split(above, ",")) == 2:
        return True
    widths, lefts = {len(right) for _, right in pairs}, {left for left, _ in pairs}
    if widths == {3} and (len(lefts) < 3 or len(pairs) < len(lines) - _MOST_SETTINGS) and max(map(len, lefts)) < 4:
        return False  # Decimals or thousands, which is settled later.
    is_heading = bool(re.fullmatch(r"[^\s#%]+(?: ?[\[(].*[\])])?", above))
    if len(pairs) < _ENOUGH_LINES:
        return not is_heading
    # Only with a single digit can decimals go without a leading zero for so long.
    if widths != {1}:
        return True
    if is_heading or any(len(left.lstrip("-")) > 1 for left in lefts):
        return False
    raise RulcoreError(
        f"{path}: {lines[first].strip()!r} may be one number with a decimal comma, or two channels. "
        "Add a header with a name for each channel."
    )


def refuse_grouped_digits(path: Path, lines: list[str], first: int, separator: str, shape: str, named: bool) -> None:
    """Refuse text in which every comma, or the one between two columns, may as well set off thousands."""
    rows = [line for line in lines[first:] if line.strip()]
    if len(rows) < 20 or separator == ";":
        return
    may_be_one = separator in ", " and shape == NUMBER * 2 and not named and all(map(_GROUPED_LINE.fullmatch, rows))
    if may_be_one and _may_be_thousands(rows, separator):
        raise RulcoreError(
            f"{path}: {rows[-1].strip()!r} may be one number with a thousands separator, or two channels. "
            "Save it without thousands separators, or add a header with a name for each channel."
        )
    cells = (cell for row in rows if "," in row for cell in split(row, separator) if "," in cell)
    if (separator != "," or '"' in rows[0]) and (example := next(cells, "")):
        is_doubtful = _GROUPED.fullmatch(example) and all(map(_GROUPED.fullmatch, cells))
        if is_doubtful:
            raise RulcoreError(
                f"{path}: the comma in {example!r} may be a decimal mark or a thousands separator. {_PLAIN_NUMBERS}"
            )


def _may_be_thousands(rows: list[str], separator: str) -> bool:
    """A number that passes from one thousand to the next is padded with zeros there, or loses its first part."""
    cells = [split(row, separator) for row in rows]
    return len({row[0] for row in cells}) < 3 or any(len(row) < 2 or row[1].startswith("0") for row in cells)


def refuse_lost_thousands(path: Path, values: np.ndarray) -> None:
    """Notice counts such as 987 and 1.234, which were read as whole numbers and as thousandths."""
    for column in values:
        start = np.abs(column[:16])
        if ((start < 1) & (start > 0)).any() or start.max(initial=0) >= 1000:
            continue
        is_whole = column == column.round()
        if is_whole.all() or not is_whole.any():
            continue
        whole, broken = np.abs(column[is_whole]), np.abs(column[~is_whole])
        are_thousandths = broken.min() > 1 and np.allclose(broken, broken.round(3), rtol=0, atol=1e-9)
        if are_thousandths and 100 <= whole.max() < 1000 and np.quantile(whole, 0.9) > 10 * np.median(broken):
            raise RulcoreError(
                f"{path} has values such as {broken[0]:.3f} among whole numbers up to {whole.max():.0f}, "
                f"so their mark may be a thousands separator. {_PLAIN_NUMBERS}"
            )


def _has_odd_integer(values: np.ndarray, row: int) -> bool:
    """Whether a row has a whole number other than zero in a column of decimals."""
    has_decimals = np.mean(values != values.round(), axis=1) > 0.9
    return any(value and value.is_integer() for value in values[has_decimals, row])


def count_settings(path: Path, values: np.ndarray, first_line: int) -> int:
    """How many of the first rows are a logger's settings, such as ``25600,2048``, far beyond all the samples."""
    if values.shape[1] < 4 * _MOST_SETTINGS:
        return 0
    head = np.abs(values[:, : 8 * _MOST_SETTINGS])
    suspects = head[:, :_MOST_SETTINGS].max(axis=1) > 4 * head[:, _MOST_SETTINGS:].max(axis=1)
    settings, doubt = 0, None
    for column in values[suspects] if suspects.any() else ():
        start, rest = column[:_MOST_SETTINGS], column[_MOST_SETTINGS:]
        peak = np.abs(rest).max()
        if not peak or np.mean(rest[1:] >= rest[:-1]) > 0.9:
            continue  # Silence, or a clock that has just wrapped.
        has_decimals = np.mean(rest != rest.round()) > 0.5
        for row in np.flatnonzero(start > 4 * peak).tolist():
            is_whole = start[row].is_integer() or _has_odd_integer(values, row)
            if (is_whole and has_decimals) or len(column) - row - 1 in values[:, row]:
                settings = max(settings, row + 1)
            elif is_whole or start[row] > 100 * peak:
                doubt = max(doubt or (0, 0.0), (row, start[row]))
    if doubt and doubt[0] >= settings:
        raise RulcoreError(
            f"{path}, line {first_line + doubt[0]}: {doubt[1]:g} is far beyond all the later values, so it may be a "
            "logger's setting and no sample. Remove the line, or start it with #."
        )
    return settings
