"""The headings and cells of a CSV, Parquet or Excel table, or a frame. All become text, to share every check."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from rulcore.core.errors import RulcoreError
from rulcore.core.optional import import_extra
from rulcore.core.units import quantity_of
from rulcore.recordings.feature_table.frames import FrameColumns
from rulcore.recordings.feature_table.headings import is_known
from rulcore.recordings.formats.delimited import HEAD_LINES, SEPARATORS, Cells, Head, split
from rulcore.recordings.formats.files import read_decoded, reading

if TYPE_CHECKING:
    import polars as pl

FORMULA_START = r"'*[=+\-@\t\r]"
"""In CSV, an apostrophe before this keeps a spreadsheet from running the text as a formula."""
_NUMBER = r"^[-+\u2212]?[\d.,]+([eE][-+]?\d+)?$"
_STARTS_NUMBER = re.compile(r"[-+.]?\d(?!/min)")
_DOTTED_DATE = r"^\d+\.\d\d?\.\d"
_LONGEST_HEADING = 300
_FRAME = Path("The frame")
"""What errors call a frame, in the place of a file's path."""


@dataclass(frozen=True)
class Sheet:
    """`name` is the file's, or the sheet's if a workbook holds several tables."""

    name: str
    headings: list[str]
    cells: Cells

    @property
    def source(self) -> str:
        """The file's full path. A frame has none."""
        return "" if self.cells.path is _FRAME else str(self.cells.path.resolve())

    @property
    def dataset(self) -> str:
        return self.name if self.cells.path is _FRAME else self.cells.path.stem

    def column(self, place: int) -> "pl.Series":
        return self.cells.frame.to_series(place)

    def is_numeric(self, place: int) -> bool:
        """Whether any cell is a number, so that a mistyped one is named and not taken for a remark."""
        column = self.column(place)
        return bool((column.str.contains(_NUMBER) & ~column.str.contains(_DOTTED_DATE)).any())

    def text(self, place: int) -> list[str]:
        column = self.column(place)
        if (control := column.str.contains(r"\p{Cc}")).any():
            row = control.arg_true()[0]
            cause = f"{column[row]!r} holds a tab, a line break or another control character. Remove it"
            raise self.cells.error(row, cause)
        if self.cells.place == "line":
            column = column.str.replace(f"^'({FORMULA_START})", "$1")
        return column.str.normalize("NFC").to_list()


class NoRowsError(RulcoreError):
    pass


def read_sheets(table: Path | FrameColumns, *, is_growing: bool = False) -> list[Sheet]:
    """The last line of a file that `is_growing` may be half written."""
    read = {".parquet": _read_parquet, ".xlsx": _read_workbook, ".xlsm": _read_workbook, ".xls": _read_workbook}
    if isinstance(table, Path) and table.suffix.lower() not in read:
        return [read_csv(table, read_decoded(table).encode(), is_growing=is_growing)]
    return _with_rows(read[table.suffix.lower()](table) if isinstance(table, Path) else _read_frame(table))


def _with_rows(found: list[Sheet]) -> list[Sheet]:
    if not (sheets := [sheet for sheet in map(_tidied, found) if len(sheet.cells.lines)]):
        raise NoRowsError(f"{found[0].cells.path} has a header but no rows.")
    return sheets


def no_header(path: Path, start: str) -> RulcoreError:
    return RulcoreError(
        f"{path} needs a header with the column snapshot or time, and one per feature, such as horizontal_rms. "
        f"It starts with {start[:80]!r}."
    )


def read_csv(path: Path, data: bytes, *, is_growing: bool) -> Sheet:
    head = Head.of(path, data)
    candidates = [
        ((separator != " ", known, -row), separator, row)
        for separator in SEPARATORS
        for known, row in _possible_headers([split(line, separator) for line in head.lines])
    ]
    if not candidates:
        raise no_header(path, head.lines[0].strip())
    _, separator, row = max(candidates, key=lambda candidate: candidate[0])
    headings = [re.sub(f"^'({FORMULA_START})", r"\1", heading) for heading in split(head.lines[row], separator)]
    dialect = head.dialect(separator, len(headings), row + 1)
    if is_growing and (last := data.rpartition(dialect.newline)[2]).count(separator.encode()) < len(headings) - 1:
        data = data.removesuffix(last)
    cells = Cells.parse(path, data[len(dialect.preamble) :], dialect, dialect.first_line)
    cells.refuse_short_rows(data, dialect)
    return _with_rows([Sheet(path.stem, headings, cells)])[0]


def _possible_headers(rows: Sequence[Sequence[str]]) -> Iterator[tuple[float, int]]:
    """How many known headings a row has, and its place, if it has more than the next: a title's next has as many."""
    counts = []
    for place, row in enumerate(rows):
        if sum(map(bool, row)) > 1 or (len(row) > 1 and not row[0]):
            words = [cell for cell in row if len(cell) <= _LONGEST_HEADING and not re.match(_NUMBER, cell)]
            counts.append((sum(map(is_known, words)) + (not row[0]) / 2, place))  # Pandas leaves its index unnamed.
    return (this for this, following in pairwise([*counts, (0, 0)]) if this[0] > following[0])


def _read_parquet(path: Path) -> list[Sheet]:
    import polars as pl

    try:
        with reading(path), path.open("rb") as file:
            frame = pl.read_parquet(file)
        headings = frame.columns
        frame.columns = list(map(str, range(frame.width)))  # Polars takes some names for patterns.
        durations = pl.format("0:00:{}", pl.selectors.duration().dt.total_microseconds() / 1e6).name.keep()
        # The shortest text of a float64 reads back exactly.
        frame = frame.with_columns(durations).cast({pl.Float32: pl.Float64}).cast(pl.String).fill_null("")
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise RulcoreError(f"{path} is not a Parquet table of numbers and text: {error}") from error
    return [Sheet(path.stem, headings, Cells(path, frame, np.arange(1, frame.height + 1), place="row"))]


def _read_frame(table: FrameColumns) -> list[Sheet]:
    """Errors count its rows from 0, as pandas and polars do."""
    import polars as pl

    if not table.headings:
        raise no_header(_FRAME, "")
    frame = pl.DataFrame([pl.Series(str(place), values, nan_to_null=True) for place, values in enumerate(table.values)])
    frame = frame.cast({pl.Float32: pl.Float64}).cast(pl.String).select(pl.all().fill_null("").str.strip_chars())
    return [Sheet("table", table.headings, Cells(_FRAME, frame, np.arange(frame.height), place="row"))]


def _read_workbook(path: Path) -> list[Sheet]:
    fastexcel = import_extra("fastexcel", "formats")
    with reading(path):
        data = path.read_bytes()
    sheets, start = [], ""
    try:
        workbook = fastexcel.read_excel(data)
        for name in workbook.sheet_names:
            as_text, as_numbers = (
                workbook.load_sheet(name, header_row=None, skip_rows=0, dtypes=kind) for kind in ("string", "float")
            )
            if as_text.visible != "visible" or not as_text.width:
                continue
            frame = _exact_text(as_text.to_polars(), as_numbers.to_polars())
            rows = frame.head(HEAD_LINES).rows()
            start = start or ", ".join(filter(None, next(filter(any, rows), ())))
            if found := max(_possible_headers(rows), key=lambda candidate: candidate[0], default=None):
                lines = np.arange(found[1] + 1, frame.height) + 1
                cells = Cells(path, frame[found[1] + 1 :], lines, place=f"sheet {name!r}, row")
                sheets.append(Sheet(name, [" ".join(cell.split()) for cell in rows[found[1]]], cells))
    except fastexcel.FastExcelError as error:
        raise RulcoreError(
            f"{path} is damaged, or is not an Excel workbook. Save it again, as .xlsx or CSV."
        ) from error
    if not sheets:
        raise no_header(path, start)
    return sheets if len(sheets) > 1 else [replace(sheets[0], name=path.stem)]


def _exact_text(text: "pl.DataFrame", numbers: "pl.DataFrame") -> "pl.DataFrame":
    """The library writes numbers to nine decimals, and a time with no date as one at the start of Excel's calendar."""
    import polars as pl

    columns = []
    for cells, values in zip(text, numbers, strict=True):
        rounded = (cells.cast(pl.Float64, strict=False) != values).fill_null(False)
        columns.append(values.cast(pl.String).zip_with(rounded, cells))
    cell = pl.all().fill_null("").str.strip_chars()
    return pl.DataFrame(columns).select(cell.str.replace("^1899-12-31 ", "").str.replace(r"^1900-01-(\d\d)", "$1 days"))


def _tidied(sheet: Sheet) -> Sheet:
    """Without empty rows and repeats of the header, and with a row of units moved up into the headings."""
    import polars as pl

    headings, frame = sheet.headings, sheet.cells.frame
    if any(len(heading) > _LONGEST_HEADING for heading in headings):
        raise RulcoreError(f"{sheet.cells.path} has a heading of over {_LONGEST_HEADING} characters. Shorten it.")
    is_header = pl.all_horizontal(pl.nth(place) == heading for place, heading in enumerate(headings))
    keep = frame.select(pl.any_horizontal(pl.all() != "") & ~is_header).to_series().to_numpy(writable=True)
    first = frame.row(int(keep.argmax())) if keep.any() else ()
    if any(quantity_of(cell) or cell == "-" for cell in first) and not any(map(_STARTS_NUMBER.match, first)):
        keep[keep.argmax()] = False
        units = [cell.strip("[]()") for cell in first]
        headings = [
            f"{heading} [{unit}]" if quantity_of(unit) and heading[-1:] not in "])" else heading
            for heading, unit in zip(headings, units, strict=True)
        ]
    return Sheet(sheet.name, headings, replace(sheet.cells, frame=frame.filter(keep), lines=sheet.cells.lines[keep]))
