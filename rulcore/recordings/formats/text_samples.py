"""Samples from CSV and other delimited text."""

import os
from pathlib import Path

import numpy as np

from rulcore.core.errors import RulcoreError
from rulcore.recordings.formats.delimited import HEAD_BYTES, Cells, decode, reading
from rulcore.recordings.formats.samples import Samples, once_per_file
from rulcore.recordings.formats.text_layout import TextLayout, find_layout, lacks_clock
from rulcore.recordings.recording import MAX_SAMPLES, check_size

_BLOCK_BYTES = 2**22
_IS_CONTENT = ~np.isin(np.arange(256), list(b' \t\r\n,;|"'))


def read_text(path: Path, usual: TextLayout | None = None) -> Samples:
    """A whole file. One that is laid out like `usual` goes straight to the parser, outside the interpreter lock."""
    with reading(path), path.open("rb") as file:
        size = os.fstat(file.fileno()).st_size
        if size > 4 * MAX_SAMPLES:
            _refuse_if_huge(path, file.read(HEAD_BYTES), size)
            file.seek(0)
        data = file.read()
    layout, values = usual, None
    if layout and data.startswith(layout.dialect.preamble):
        values = _parse_clean(data, layout, layout.dialect.first_line - 1)
    if layout is None or values is None:
        data = decode(path, data).encode()
        layout = find_layout(path, data)
        values = _parse(path, data[len(layout.dialect.preamble) :], layout, layout.dialect.first_line)
    _refuse_if_cut(path, data, layout, usually_ends_line=bool(usual and usual.ends_line))
    if layout.clocks:
        _refuse_footer(path, data.rstrip(), layout)
    return Samples(values, layout.names, values.shape[1], layout=layout)


def read_text_piece(path: Path, start: int, count: int) -> Samples:
    """`count` rows of a long file, from a `start` that is a multiple of `count`."""
    layout, offsets, lines, length = _index(path, count)
    piece = min(start // count, len(offsets) - 1)
    with reading(path), path.open("rb") as file:
        file.seek(offsets[piece])
        body = file.read(offsets[piece + 1] - offsets[piece] if piece + 1 < len(offsets) else -1)
    return Samples(_parse(path, decode(path, body).encode(), layout, lines[piece]), layout.names, length)


def _parse(path: Path, body: bytes, layout: TextLayout, first_line: int) -> np.ndarray:
    values = _parse_clean(body, layout, 0)
    if values is None:
        values = Cells.parse(path, body, layout.dialect, first_line).numbers(list(layout.columns))
    return values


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
    values = np.empty((len(layout.columns), frame.height))
    for row, column in zip(values, layout.columns, strict=True):
        row[:] = frame.to_series(column).to_numpy()
    return values if values.size and np.isfinite(values).all() else None


def _refuse_if_huge(path: Path, head: bytes, size: int) -> None:
    """Judge the number of rows from the first ones, leaving room for later ones to be twice as wide."""
    layout = find_layout(path, head)
    rows_in_head = max(1, head.count(layout.dialect.newline))
    check_size(path, size * rows_in_head // len(head) // 2, 0)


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


def _refuse_footer(path: Path, data: bytes, layout: TextLayout) -> None:
    newline = layout.dialect.newline
    if lacks_clock(data[data.rfind(newline) + 1 :].decode(errors="replace"), layout):
        raise RulcoreError(f"{path}, line {data.count(newline) + 1}: the row has no time, so it is no sample.")


@once_per_file
def _index(path: Path, count: int) -> tuple[TextLayout, list[int], list[int], int]:
    """The layout, the byte and the line at which every `count`-th row starts, and the number of rows."""
    with reading(path), path.open("rb") as file:
        layout = find_layout(path, file.read(HEAD_BYTES).replace(b"\xef\xbb\xbf", b"   ", 1))
        newline = layout.dialect.newline
        offset, line, rows = len(layout.dialect.preamble), layout.dialect.first_line, 0
        offsets: list[int] = []
        lines: list[int] = []
        while True:
            file.seek(offset)
            block = file.read(_BLOCK_BYTES)
            if len(block) == _BLOCK_BYTES:
                block = block[: block.rfind(newline) + 1] or block
            if not block:
                return layout, offsets or [offset], lines or [line], rows
            characters = np.frombuffer(block, np.uint8)
            starts = np.append(0, np.flatnonzero(characters[:-1] == newline[0]) + 1)
            filled = np.flatnonzero(np.logical_or.reduceat(_IS_CONTENT[characters], starts))
            firsts = filled[-rows % count :: count]
            offsets += (offset + starts[firsts]).tolist()
            lines += (line + firsts).tolist()
            offset, line, rows = offset + len(block), line + len(starts), rows + len(filled)
