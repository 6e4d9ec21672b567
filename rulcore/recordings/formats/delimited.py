"""Delimited text as people save it, for snapshots and feature tables alike. Errors name the file and the line."""

import csv
import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from rulcore.core.errors import RulcoreError
from rulcore.recordings.formats.files import not_text

if TYPE_CHECKING:
    import polars as pl

SEPARATORS = ("\t", ";", "|", ",", " ")
HEAD_BYTES = 2**17
HEAD_LINES = 400
"""The header and the first values must lie within this many lines."""
MISSING = ("", "nan", "-nan", "na", "n/a", "#n/a", "null", "none")
_SPACED_SIGN = r"([-+])(?<!\S.) (?=\d)"  # With the sign first, the search skips ahead to each.


@dataclass(frozen=True)
class Dialect:
    """How a file's rows are written. `preamble` is every byte before the first row of values, header included."""

    separator: str
    width: int
    preamble: bytes = b""
    newline: bytes = b"\n"

    @property
    def first_line(self) -> int:
        return self.preamble.count(self.newline) + 1


@dataclass(frozen=True)
class Head:
    """The first whole lines of a text, given in UTF-8."""

    raw_lines: list[bytes]
    lines: list[str]
    newline: bytes

    @classmethod
    def of(cls, path: Path, data: bytes) -> "Head":
        head = data[:HEAD_BYTES]
        if not head.strip(b" \t\r\n\0"):
            raise RulcoreError(f"{path} is empty.")
        if b"\0" in head[:64]:
            raise not_text(path)
        newline = b"\r" if b"\r" in head and b"\n" not in head else b"\n"
        raw_lines = head.split(newline, HEAD_LINES)
        if len(raw_lines) > HEAD_LINES or (len(head) == HEAD_BYTES and len(raw_lines) > 1):
            raw_lines.pop()
        return cls(raw_lines, newline.join(raw_lines).decode(errors="replace").split(newline.decode()), newline)

    def dialect(self, separator: str, width: int, first_row: int) -> Dialect:
        preamble = b"".join(line + self.newline for line in self.raw_lines[:first_row])
        return Dialect(separator, width, preamble, self.newline)


def split(line: str, separator: str) -> list[str]:
    """The trimmed cells of one line, without empty ones at its end. A space stands for any run of white space."""
    line = re.sub(_SPACED_SIGN, r"\1", " ".join(line.split())) if separator == " " else line.replace("\r", "")
    quoted = '"' in line and len(line) < csv.field_size_limit()
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True)) if quoted else line.split(separator)
    cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


@dataclass(frozen=True)
class Cells:
    """The rows of a file that are not blank, as trimmed text, with the line that each came from."""

    path: Path
    frame: "pl.DataFrame"
    lines: np.ndarray
    place: str = "line"

    @classmethod
    def parse(cls, path: Path, body: bytes, dialect: Dialect, first_line: int) -> "Cells":
        import polars as pl

        if dialect.separator == " ":
            body = dialect.newline.join(b" ".join(line.split()) for line in body.split(dialect.newline))
            body = re.sub(_SPACED_SIGN.encode(), rb"\1", body)
        # A full first row fixes the width, and a spare column shows the rows that are too long.
        full_row = dialect.separator.join("x" * (dialect.width + 1)).encode() + dialect.newline
        try:
            frame = pl.read_csv(
                full_row + body,
                has_header=False,
                separator=dialect.separator,
                eol_char=dialect.newline.decode(),
                infer_schema=False,
                truncate_ragged_lines=True,
                encoding="utf8-lossy",
            )[1:]
        except pl.exceptions.PolarsError as error:
            rows = enumerate(body.split(dialect.newline), first_line)
            place = next((f", line {line}" for line, row in rows if row.count(b'"') % 2), "")
            raise RulcoreError(f"{path}{place}: the quotation marks do not pair up. Correct or remove them.") from error
        frame = frame.select(pl.all().str.strip_chars().fill_null(""))
        filled = frame.select(pl.any_horizontal(pl.all() != "")).to_series()
        frame = frame.filter(filled)
        cells = cls(path, frame[:, :-1], np.flatnonzero(filled.to_numpy()) + first_line)
        if (spare := frame[:, -1] != "").any():
            raise cells.error(spare.arg_true()[0], f"it has more than the {dialect.width} values of the other rows")
        return cells

    def refuse_short_rows(self, data: bytes, dialect: Dialect) -> None:
        """Where cells may be empty, tell a row that ends early from one whose last cells are empty."""
        if (suspects := (self.frame[:, -1] == "").arg_true()).len():
            lines, separator = data.split(dialect.newline), dialect.separator.encode()
            for row in suspects:
                if lines[self.lines[row] - 1].count(separator) < dialect.width - 1:
                    raise self.error(row, f"it has fewer than the {dialect.width} cells of the header")

    def error(self, row: int, cause: str) -> RulcoreError:
        return RulcoreError(f"{self.path}, {self.place} {self.lines[row]}: {cause}.")

    def numbers(self, columns: list[int], *, allow_missing: bool = False) -> np.ndarray:
        """Columns as float64, shape ``(columns, rows)``. The decimal mark is the one that most cells have."""
        import polars as pl

        text = self.frame[:, columns]
        commas, points = (
            text.select(pl.all().str.contains(mark, literal=True).sum()).to_numpy().sum() for mark in ",."
        )
        cell = pl.all().str.replace_all("\N{MINUS SIGN}", "-", literal=True).str.replace(r"^([-+]) +", "${1}")
        if commas > points:
            cell = cell.str.replace_many([",", "."], [".", "?"])
        values = np.array(text.select(cell.cast(pl.Float64, strict=False)).to_numpy().T, order="C")
        bad = ~np.isfinite(values)
        if allow_missing and bad.any():
            bad &= ~text.select(pl.all().str.to_lowercase().is_in(MISSING)).to_numpy().T
        if bad.any():
            row, column = divmod(int(bad.T.argmax()), len(columns))
            raise self.error(row, _problem(text[row, column], columns[column] + 1))
        return values


def _problem(cell: str, column: int) -> str:
    if not cell:
        return f"column {column} has no value; the row is short or cut off"
    problem = f"{cell[:40]!r} in column {column} is not a finite number"
    if re.fullmatch(r"[-+]?\d+([.,' \xa0\u202f]\d+)+", cell):
        return f"{problem}. Use one decimal mark throughout, and no thousands separators"
    return problem
