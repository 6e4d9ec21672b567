"""Reading a piece of a long text file, through an index of where each piece starts."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rulcore.core.errors import RulcoreError
from rulcore.recordings.formats.delimited import HEAD_BYTES
from rulcore.recordings.formats.files import decode, once_per_file, reading
from rulcore.recordings.formats.samples import Samples
from rulcore.recordings.formats.text_doubts import count_settings
from rulcore.recordings.formats.text_layout import TextLayout, find_layout
from rulcore.recordings.formats.text_values import as_columns, parse, parse_clean, settings_note, without_footer

_BLOCK_BYTES = 2**22
_IS_CONTENT = ~np.isin(np.arange(256), list(b' \t\r\n,;|"'))
_WIDE_CHARACTERS = {b"\xff\xfe": "<u2", b"\xfe\xff": ">u2"}


@dataclass(frozen=True)
class _Index:
    """The byte and the line at which each piece of a long file starts. UTF-16 needs its `mark` before each."""

    layout: TextLayout
    mark: bytes
    offsets: list[int]
    lines: list[int]
    length: int
    settings: int


def read_piece(path: Path, start: int, count: int) -> Samples:
    index = _index(path, count)
    layout, offsets, piece = index.layout, index.offsets, start // count
    values: np.ndarray = np.empty((len(layout.columns) + len(layout.clocks), 0))
    if start + count <= index.length:
        with reading(path), path.open("rb") as file:
            file.seek(offsets[piece])
            body = file.read(offsets[piece + 1] - offsets[piece] if piece + 1 < len(offsets) else -1)
        clean = parse_clean(body, layout, 0)
        text = decode(path, index.mark + body).encode() if clean is None else body
        values = parse(path, text, layout, index.lines[piece]) if clean is None else clean
    return Samples(
        path, as_columns(path, values, layout, index.length), start, count, notes=settings_note(layout, index.settings)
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
            values = parse(path, without_footer(text, layout)[len(dialect.preamble) :], layout, dialect.first_line)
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
    footer = ending[len(without_footer(ending, layout)) :].split(dialect.newline)
    return _Index(layout, mark, offsets, lines, rows - sum(bool(row.strip(b' \t\r,;|"')) for row in footer), settings)
