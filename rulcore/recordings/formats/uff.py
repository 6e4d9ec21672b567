"""The time records of Universal files (data set 58, as text or binary), through pyuff."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rulcore.core.errors import RulcoreError
from rulcore.core.units import seconds_in, unit_named
from rulcore.recordings.formats.files import decoding, once_per_file
from rulcore.recordings.formats.rates import Rate
from rulcore.recordings.formats.samples import Column, Samples
from rulcore.recordings.recording import check_size

_GENERAL, _TIME_RESPONSE, _FREQUENCY = 0, 1, 18
_REAL_TYPES = (2, 4)
_FUNCTIONS = {
    2: "an auto spectrum",
    3: "a cross spectrum",
    4: "a frequency response function",
    6: "a coherence",
    9: "a power spectral density",
    12: "a spectrum",
}
_QUANTITIES = {5: "temperature", 9: "force", 11: "velocity", 12: "acceleration", 13: "force", 19: "rpm"}
_DIRECTIONS = {1: "X", 2: "Y", 3: "Z"}
_STEP_ERROR = 5e-6  # The increment is written with six digits.


@contextmanager
def open_uff(path: Path, start: int, count: int | None) -> Iterator[Samples]:
    with decoding(path, "UFF"):
        columns = _load_once(path, True) if count else _load(path, False)
    yield Samples(path, columns, start, count)


def _load(path: Path, is_long: bool) -> list[Column]:
    import pyuff

    path.stat()  # pyuff takes a missing file for an empty one.
    file = pyuff.UFF(str(path))
    sets = [number for number, kind in enumerate(file.get_set_types()) if kind == 58]
    if not sets:
        raise RulcoreError(f"{path} holds no whole data set 58, which is where a Universal file keeps a time record.")
    headers = [file.read_sets(number, header_only=True) for number in sets]
    has_signal = any(not _problem(header) for header in headers)
    columns = []
    for number, header, name in zip(sets, headers, _unique_names(headers), strict=True):
        aliases = tuple(filter(None, _names(header)))
        if problem := _problem(header):
            columns.append(Column.unreadable(name, 0 if has_signal else header["num_pts"], problem, aliases))
            continue
        check_size(path, 0 if is_long else header["num_pts"], 0)
        columns += _record_columns(path, file.read_sets(number), name, aliases)
    return columns


_load_once = once_per_file(_load)


def _problem(header: dict[str, Any]) -> str:
    is_timed = header["func_type"] in (_GENERAL, _TIME_RESPONSE) and header["abscissa_spec_data_type"] != _FREQUENCY
    if is_timed and header["ord_data_type"] in _REAL_TYPES and _unit(header, "abscissa") != "Hz":
        return ""
    kind = _FUNCTIONS.get(header["func_type"], "another kind of function")
    return f"is {kind}, not a time record. Export the time signal"


def _record_columns(path: Path, record: dict[str, Any], name: str, aliases: tuple[str, ...]) -> list[Column]:
    length = record["num_pts"]
    if len(record["data"]) < length:
        raise RulcoreError(f"{path} is cut off: a record has {len(record['data']):,} of its {length:,} samples.")
    time_unit = _unit(record, "abscissa") if seconds_in(_unit(record, "abscissa")) else "s"
    step = record["abscissa_inc"] * (seconds_in(time_unit) or 0) if record["abscissa_spacing"] else 0
    rate = Rate.of_step(step, "its abscissa increment", _STEP_ERROR) if 1e-12 < step < 1 else None
    label = f"{name} {_QUANTITIES.get(record['ordinate_spec_data_type'], '')}".strip()
    signal = Column(name, record["data"][:length], _unit(record, "ordinate"), rate, aliases, label)
    if record["abscissa_spacing"]:
        return [signal]
    return [signal, Column("", record["x"][:length], time_unit, is_time=True)]


def _unit(header: dict[str, Any], axis: str) -> str:
    """pyuff reads headers as UTF-8, which loses the three signs that units have in Windows-1252."""
    unit = header.get(f"{axis}_axis_units_lab", "")
    for lost, sign in (("(?<=s)\ufffd", "²"), ("\ufffd(?=[CF])", "°"), ("\ufffd", "µ")):
        unit = re.sub(lost, sign, unit)
    return unit_named(unit)


def _names(header: dict[str, Any]) -> list[str]:
    """A record's title, its measuring point, that with its direction, and the label of its axis."""
    title, point, label = (
        "" if header.get(key, "").upper() in ("", "NONE") else header[key]
        for key in ("id1", "rsp_ent_name", "ordinate_axis_lab")
    )
    direction = _DIRECTIONS.get(abs(header["rsp_dir"]), "")
    return [title, point, direction and f"{point or header['rsp_node']}_{direction}", label]


def _unique_names(headers: list[dict[str, Any]]) -> list[str]:
    """The first kind of name that tells the time records apart."""
    for names in zip(*map(_names, headers), strict=True):
        of_signals = [name for name, header in zip(names, headers, strict=True) if not _problem(header)]
        if all(of_signals) and len(set(of_signals)) == len(of_signals):
            return list(names)
    return [""] * len(headers)
