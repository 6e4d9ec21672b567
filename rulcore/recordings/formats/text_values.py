"""From rows of text, laid out in a known way, to columns of numbers."""

from itertools import zip_longest
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from rulcore.core.forks import uses_polars
from rulcore.recordings.formats.delimited import Cells
from rulcore.recordings.formats.samples import Column, Piece
from rulcore.recordings.formats.text_doubts import refuse_lost_thousands
from rulcore.recordings.formats.text_header import MOST_FOOTER_LINES, is_footer
from rulcore.recordings.formats.text_layout import TextLayout

if TYPE_CHECKING:
    import polars as pl


def settings_note(layout: TextLayout, settings: int) -> tuple[str, ...]:
    return (
        (f"the numbers above line {layout.dialect.first_line + settings} are taken for a logger's settings",)
        if settings
        else ()
    )


def as_columns(path: Path, values: np.ndarray, layout: TextLayout, length: int) -> list[Column]:
    numbers, clocks = values[: len(layout.columns)], values[len(layout.columns) :]
    refuse_lost_thousands(path, numbers)
    return [
        Column(name, Piece(row, length), unit or "", layout.rate, speed_rpm=layout.speed_rpm)
        for row, name, unit in zip_longest(numbers, layout.names, layout.units)
    ] + [Column("", Piece(row, length), "s", is_time=True) for row in clocks]


@uses_polars
def parse(path: Path, body: bytes, layout: TextLayout, first_line: int) -> np.ndarray:
    """A row of values for each column of numbers, and then for each clock."""
    if (values := parse_clean(body, layout, 0)) is not None:
        return values
    cells = Cells.parse(path, body, layout.dialect, first_line)
    clocks = [_seconds(cells.frame.to_series(column)) for column in layout.clocks]
    if layout.sparse:
        cells.numbers([column for column in layout.columns if column not in layout.sparse])
    values = cells.numbers(list(layout.columns), allow_missing=bool(layout.sparse))
    if clocks and (untimed := np.isnan(clocks).any(axis=0)).any():
        raise cells.error(int(untimed.argmax()), "the row has no time, so it is no sample")
    return np.vstack([values, *clocks])


@uses_polars
def parse_clean(data: bytes, layout: TextLayout, skip_lines: int) -> np.ndarray | None:
    """The values, or None if anything is out of the ordinary."""
    import polars as pl

    dialect = layout.dialect
    if layout.decimal_comma and data.find(b".", len(dialect.preamble) if skip_lines else 0) >= 0:
        return None  # The parser would take a thousands separator for a second decimal mark.
    try:
        frame = pl.read_csv(
            data,
            has_header=False,
            skip_lines=skip_lines,
            separator=dialect.separator,
            eol_char=dialect.newline.decode(),
            quote_char=None,
            decimal_comma=layout.decimal_comma,
            schema={str(i): pl.Float64 if i in layout.columns else pl.String for i in range(dialect.width)},
        )
    except pl.exceptions.PolarsError:
        return None
    values = np.empty((len(layout.columns) + len(layout.clocks), frame.height))
    for row, column in zip(values, layout.columns + layout.clocks, strict=True):
        row[:] = frame.to_series(column).to_numpy() if column in layout.columns else _seconds(frame.to_series(column))
        if column not in layout.sparse and not np.isfinite(row).all():
            return None
    return values if values.size else None


def _seconds(clock: "pl.Series") -> np.ndarray:
    """Times such as 10:00:00.125 or 00:00.125 in seconds of a twelve-hour dial, and NaN where there is none."""
    import polars as pl

    parts = clock.str.split_exact(":", 3).struct.unnest()
    first, second, third, fourth = (pl.col(name) for name in parts.columns)
    if parts[0, 2] is None:
        hours, minutes, seconds = pl.lit(0), first, second
    else:
        hours, minutes, seconds = first.str.tail(2).str.strip_chars(' T"').cast(pl.Int8, strict=False), second, third
        if parts[0, 3] is not None and parts[0, 2].isdigit():
            seconds = third + "." + fourth.str.zfill(3)
    if not all(str(part or 0).replace(".", "").isdigit() for part in parts.row(0)[1:]):
        seconds = seconds.str.extract(r"^[\d.,]+", 0).str.replace(",", ".", literal=True)
    minutes = minutes.str.tail(2).str.strip_chars(' T"').cast(pl.Int8, strict=False)
    total = (hours % 12) * 3600.0 + minutes * 60.0 + seconds.cast(pl.Float64, strict=False)
    return parts.select(total).to_series().to_numpy()


def without_footer(data: bytes, layout: TextLayout) -> bytes:
    """A remark that repeats, such as ERR, stands for samples that are missing, and stays."""
    dialect, end, kept = layout.dialect, len(data), len(data)
    remarks = set()
    for _ in range(MOST_FOOTER_LINES):
        start = data.rfind(dialect.newline, 0, end - 1) + 1
        line = data[start:end].decode(errors="replace").strip()
        if line.strip(',;|"'):
            if not is_footer(line, dialect.separator, dialect.width, layout.starts_with_text):
                break
            if line in remarks and any(map(str.isalpha, line)):
                return data
            remarks.add(line)
            kept = start
        if not (end := start):
            break
    return data[:kept]
