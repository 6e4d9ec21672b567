"""Samples from CSV and other delimited text."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import zip_longest
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from rulcore.core.errors import RulcoreError
from rulcore.core.forks import uses_polars
from rulcore.recordings.formats.delimited import HEAD_BYTES, Cells, decode, reading
from rulcore.recordings.formats.samples import Column, Piece, Samples, once_per_file
from rulcore.recordings.formats.text_doubts import count_settings, refuse_lost_thousands
from rulcore.recordings.formats.text_header import MOST_FOOTER_LINES, is_footer
from rulcore.recordings.formats.text_layout import TextLayout, find_layout
from rulcore.recordings.recording import MAX_SAMPLES, check_size

if TYPE_CHECKING:
    import polars as pl

_BLOCK_BYTES = 2**22
_IS_CONTENT = ~np.isin(np.arange(256), list(b' \t\r\n,;|"'))
_WIDE_CHARACTERS = {b"\xff\xfe": "<u2", b"\xfe\xff": ">u2"}


@contextmanager
def open_text(path: Path, start: int, count: int | None, usual: TextLayout | None = None) -> Iterator[Samples]:
    """A whole file, or `count` rows of a long one from a `start` that is a multiple of `count`."""
    yield _read_piece(path, start, count) if count else _read_whole(path, usual)


def _read_whole(path: Path, usual: TextLayout | None) -> Samples:
    """A file that is laid out like `usual` goes straight to the parser, outside the interpreter lock."""
    refuse_if_huge(path)
    with reading(path):
        saved = path.read_bytes()
    layout, values = usual, None
    if layout and saved.startswith(layout.dialect.preamble):
        data = _without_footer(saved, layout)
        values = _parse_clean(data, layout, layout.dialect.first_line - 1)
    if layout is None or values is None:
        data = decode(path, saved).encode()
        layout = find_layout(path, data)
        body = data[len(layout.dialect.preamble) :]
        values = _parse(path, _without_footer(body, layout), layout, layout.dialect.first_line)
        if saved.endswith(body):  # Files with the same header, as it was saved, will need no decoding.
            data, layout = saved, replace(layout, dialect=replace(layout.dialect, preamble=saved[: -len(body)]))
        data = _without_footer(data, layout)
    _refuse_if_cut(path, data, layout, usually_ends_line=bool(usual and usual.ends_line))
    settings = count_settings(path, values, layout.dialect.first_line)
    values = values[:, settings:]
    columns = _columns(path, values, layout, values.shape[1])
    return Samples(path, columns, layout=layout, notes=_settings_note(layout, settings), block=values)


def _settings_note(layout: TextLayout, settings: int) -> tuple[str, ...]:
    return (
        (f"the numbers above line {layout.dialect.first_line + settings} are taken for a logger's settings",)
        if settings
        else ()
    )


def _columns(path: Path, values: np.ndarray, layout: TextLayout, length: int) -> list[Column]:
    numbers, clocks = values[: len(layout.columns)], values[len(layout.columns) :]
    refuse_lost_thousands(path, numbers)
    return [
        Column(name, Piece(row, length), unit or "", layout.rate, speed_rpm=layout.speed_rpm)
        for row, name, unit in zip_longest(numbers, layout.names, layout.units)
    ] + [Column("", Piece(row, length), "s", is_time=True) for row in clocks]


@uses_polars
def _parse(path: Path, body: bytes, layout: TextLayout, first_line: int) -> np.ndarray:
    """A row of values for each column of numbers, and then for each clock."""
    if (values := _parse_clean(body, layout, 0)) is not None:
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
def _parse_clean(data: bytes, layout: TextLayout, skip_lines: int) -> np.ndarray | None:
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


def refuse_if_huge(path: Path) -> None:
    """Judge the number of rows from the first ones, leaving room for later ones to be twice as wide."""
    with reading(path):
        if (size := path.stat().st_size) > 4 * MAX_SAMPLES:
            with path.open("rb") as file:
                head = file.read(HEAD_BYTES)
            lines = max(1, head.count(b"\n") or head.count(b"\r"))
            check_size(path, size * lines // len(head) // 2, 0)


def _refuse_if_cut(path: Path, data: bytes, layout: TextLayout, usually_ends_line: bool) -> None:
    """Notice a file that stops inside its last number, by that number having fewer decimals than all above it."""
    if not data[-1:].isdigit() and data[-1:] != b".":
        return
    newline, separator = layout.dialect.newline, layout.dialect.separator.encode()
    mark = b"," if layout.decimal_comma else b"."
    rows = [row.strip() for row in data[max(len(layout.dialect.preamble), len(data) - 2**14) :].split(newline)[1:]]
    decimals = [len(row.rpartition(separator)[2].partition(mark)[2]) for row in rows if row]
    above = set(decimals[:-1])
    if len(decimals) > 50 and decimals[-1] < min(above) and (usually_ends_line or len(above) == 1):
        raise RulcoreError(f"{path}, line {data.count(newline) + 1}: the file is cut off inside its last number.")


def _without_footer(data: bytes, layout: TextLayout) -> bytes:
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


@dataclass(frozen=True)
class _Index:
    """The byte and the line at which each piece of a long file starts. UTF-16 needs its `mark` before each."""

    layout: TextLayout
    mark: bytes
    offsets: list[int]
    lines: list[int]
    length: int
    settings: int


def _read_piece(path: Path, start: int, count: int) -> Samples:
    index = _index(path, count)
    layout, offsets, piece = index.layout, index.offsets, start // count
    values: np.ndarray = np.empty((len(layout.columns) + len(layout.clocks), 0))
    if start + count <= index.length:
        with reading(path), path.open("rb") as file:
            file.seek(offsets[piece])
            body = file.read(offsets[piece + 1] - offsets[piece] if piece + 1 < len(offsets) else -1)
        clean = _parse_clean(body, layout, 0)
        text = decode(path, index.mark + body).encode() if clean is None else body
        values = _parse(path, text, layout, index.lines[piece]) if clean is None else clean
    return Samples(
        path, _columns(path, values, layout, index.length), start, count, notes=_settings_note(layout, index.settings)
    )


def _characters(block: bytes, mark: bytes) -> np.ndarray:
    kind = np.dtype(_WIDE_CHARACTERS.get(mark, "u1"))
    return np.frombuffer(block, kind, len(block) // kind.itemsize)


def _whole_lines(block: bytes, mark: bytes) -> bytes:
    characters = _characters(block, mark)
    ends = np.flatnonzero((characters == ord("\n")) | (characters == ord("\r")))
    return characters[: ends[-1] + 1].tobytes() if ends.size else block


def _head_layout(path: Path, head: bytes) -> tuple[TextLayout, bytes]:
    """The layout of a file of any length from its first bytes, and those as UTF-8."""
    text = decode(path, _whole_lines(head, head[:2]) if len(head) == HEAD_BYTES else head).encode()
    return find_layout(path, text), text


@once_per_file
def _index(path: Path, count: int) -> _Index:
    with reading(path), path.open("rb") as file:
        head = file.read(HEAD_BYTES)
        mark = head[:2] if head[:2] in _WIDE_CHARACTERS else b""
        layout, text = _head_layout(path, head)
        dialect, settings, values = layout.dialect, 0, None
        with suppress(RulcoreError):  # A bad line spoils only its own snapshot.
            values = _parse(path, _without_footer(text, layout)[len(dialect.preamble) :], layout, dialect.first_line)
        if values is not None:
            settings = count_settings(path, values, dialect.first_line)
        offset, line, rows = len(mark), 1, -settings
        offsets: list[int] = []
        lines: list[int] = []
        tail = np.empty(0, np.uint8)
        while True:
            file.seek(offset)
            block = file.read(_BLOCK_BYTES)
            characters = _characters(block, mark)
            if not characters.size:
                break
            starts = np.append(0, np.flatnonzero(characters == dialect.newline[0]) + 1)
            if starts[-1] == len(characters) or (len(block) == _BLOCK_BYTES and starts[-1]):
                characters, starts = characters[: starts[-1]], starts[:-1]
            narrow = characters.clip(max=255).astype(np.uint8) if mark else characters
            filled = np.flatnonzero(np.logical_or.reduceat(_IS_CONTENT[narrow], starts))
            filled = filled[line + filled >= dialect.first_line]
            firsts = filled[-rows % count if rows >= 0 else -rows :: count]
            offsets += (offset + starts[firsts] * characters.itemsize).tolist()
            lines += (line + firsts).tolist()
            tail = np.append(tail, narrow[-HEAD_BYTES:])[-HEAD_BYTES:]
            offset, line, rows = offset + characters.nbytes, line + len(starts), rows + len(filled)
    ending = tail.tobytes()
    footer = ending[len(_without_footer(ending, layout)) :].split(dialect.newline)
    return _Index(layout, mark, offsets, lines, rows - sum(bool(row.strip(b' \t\r,;|"')) for row in footer), settings)
