"""LabVIEW measurement files, through lvm_read."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from rulcore.core.errors import RulcoreError
from rulcore.recordings.formats.files import decoding, once_per_file, read_decoded
from rulcore.recordings.formats.rates import Rate
from rulcore.recordings.formats.samples import Column, Samples
from rulcore.recordings.formats.text import open_text, refuse_if_huge

_SEGMENT_HEADER = re.compile(r"^Channels([\t,;])", re.MULTILINE)


@contextmanager
def open_lvm(path: Path, start: int, count: int | None) -> Iterator[Samples]:
    """A file that LabVIEW was told to write without segment headers is plain text."""
    if not count:
        refuse_if_huge(path)
    with decoding(path, "LabVIEW"):
        columns = _load_once(path) if count else _load(path)
    if columns is None:
        with open_text(path, start, count) as samples:
            yield samples
    else:
        yield Samples(path, columns, start, count)


def _load(path: Path) -> list[Column] | None:
    import lvm_read

    text = read_decoded(path)
    if not (header := _SEGMENT_HEADER.search(text)) or not text.startswith("LabVIEW Measurement"):
        return None
    # Early versions do not state their decimal mark. Taking it for a comma does no harm to points.
    default = "Decimal_Separator\t,\n" if header[1] == "\t" else ""
    # lvm_read.read would unpickle a file beside this one even with read_from_pickle=False, so it gets the text.
    file = lvm_read.read_str(default + text.rstrip() + "\n", header[1])
    segments = [file[number] for number in range(file["Segments"]) if len(file[number]["data"])]
    if not segments:
        raise RulcoreError(f"{path} has a header but no samples.")
    parts = [_segment_columns(segment, file.get("X_Columns") != "No") for segment in segments]
    if any(_facts(part) != _facts(parts[0]) for part in parts):
        raise RulcoreError(f"{path} has segments that differ in channels, units or sample rate. Save them apart.")
    columns = [
        replace(same[0], series=np.concatenate([column.series[:] for column in same]))
        for same in zip(*parts, strict=True)
    ]
    return columns + _sample_numbers(segments, parts)


_load_once = once_per_file(_load)


def _facts(columns: list[Column]) -> list[tuple[str, str, Rate | None]]:
    return [(column.name, column.stated_unit, column.rate) for column in columns]


def _segment_columns(segment: dict[str, Any], has_times: bool) -> list[Column]:
    """The header's values stand above their columns, from the second on. A channel without samples is left out."""

    def stated(key: str, place: int) -> Any:
        return dict(enumerate(segment.get(key, ()), has_times)).get(place, "")

    columns = []
    for place, (name, values) in enumerate(zip(segment["Channel names"], segment["data"].T, strict=False)):
        filled = np.flatnonzero(~np.isnan(values))
        if name == "Comment" or not filled.size:
            continue
        values = values[: filled[-1] + 1]
        if name == "X_Value":
            columns.append(Column(name, values, "s", is_time=True))
        elif stated("X_Dimension", place) == "Frequency":
            columns.append(Column(name, values, problem="is a spectrum. Save the time signal"))
        else:
            columns.append(Column(name, values, stated("Y_Unit_Label", place), _rate(stated("Delta_X", place))))
    return columns


def _rate(step: Any) -> Rate | None:
    """LabVIEW writes six decimals, or seven digits and an exponent, and 1 for samples that were given no timing."""
    if not isinstance(step, float) or not 1e-12 < step < 1:
        return None
    return Rate.of_step(step, "its Delta_X", min(0.005, 5e-7 / step) if round(step, 6) == step else 5e-7)


def _sample_numbers(segments: list[dict[str, Any]], parts: list[list[Column]]) -> list[Column]:
    """Each sample's number by the start of its segment, which shows the pauses between segments."""
    place, rate = next(((place, column.rate) for place, column in enumerate(parts[0]) if column.rate), (0, None))
    if len(segments) == 1 or not rate:
        return []
    starts = np.array([segment.get("X0", [0])[0] for segment in segments], float)
    if not np.ptp(starts) and all("Time" in segment for segment in segments):
        clocks = [segment["Time"][0].replace(",", ".").split(":") for segment in segments]
        starts = np.array(clocks, float) @ [3600, 60, 1]
    lengths = np.array([len(part[place]) for part in parts])
    pauses = np.round(np.diff(starts) * rate.hertz) - lengths[:-1]
    # The computer's clock jitters, and whatever is lost is a whole write or more.
    pauses = np.append(0, np.where(pauses > lengths[:-1] / 2, pauses, 0))
    numbers = np.arange(lengths.sum()) + np.repeat(np.cumsum(pauses), lengths)
    return [Column("", numbers, label="index", is_time=True)]
