"""Samples from CSV and other delimited text."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from rulcore.core.errors import RulcoreError
from rulcore.recordings.formats.delimited import HEAD_BYTES
from rulcore.recordings.formats.files import decode, reading
from rulcore.recordings.formats.samples import Samples
from rulcore.recordings.formats.text_doubts import count_settings
from rulcore.recordings.formats.text_layout import TextLayout, find_layout
from rulcore.recordings.formats.text_pieces import read_piece
from rulcore.recordings.formats.text_values import as_columns, parse, parse_clean, settings_note, without_footer
from rulcore.recordings.recording import MAX_SAMPLES, check_size


@contextmanager
def open_text(path: Path, start: int, count: int | None, usual: TextLayout | None = None) -> Iterator[Samples]:
    """A whole file, or `count` rows of a long one from a `start` that is a multiple of `count`."""
    yield read_piece(path, start, count) if count else _read_whole(path, usual)


def _read_whole(path: Path, usual: TextLayout | None) -> Samples:
    """A file that is laid out like `usual` goes straight to the parser, outside the interpreter lock."""
    refuse_if_huge(path)
    with reading(path):
        saved = path.read_bytes()
    layout, values = usual, None
    if layout and saved.startswith(layout.dialect.preamble):
        data = without_footer(saved, layout)
        values = parse_clean(data, layout, layout.dialect.first_line - 1)
    if layout is None or values is None:
        data = decode(path, saved).encode()
        layout = find_layout(path, data)
        body = data[len(layout.dialect.preamble) :]
        values = parse(path, without_footer(body, layout), layout, layout.dialect.first_line)
        if saved.endswith(body):  # Files with the same header, as it was saved, will need no decoding.
            data, layout = saved, replace(layout, dialect=replace(layout.dialect, preamble=saved[: -len(body)]))
        data = without_footer(data, layout)
    _refuse_if_cut(path, data, layout, usually_ends_line=bool(usual and usual.ends_line))
    settings = count_settings(path, values, layout.dialect.first_line)
    values = values[:, settings:]
    columns = as_columns(path, values, layout, values.shape[1])
    return Samples(path, columns, layout=layout, notes=settings_note(layout, settings), block=values)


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
