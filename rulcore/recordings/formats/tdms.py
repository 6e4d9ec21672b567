"""National Instruments' TDMS files, through npTDMS, which applies the scaling that a file holds."""

import os
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rulcore.core.errors import RulcoreError
from rulcore.core.units import seconds_in, unit_named
from rulcore.recordings.formats.arrays import Seconds
from rulcore.recordings.formats.files import decoding, once_per_file
from rulcore.recordings.formats.rates import Rate, rate_in_properties
from rulcore.recordings.formats.samples import Column, Samples
from rulcore.recordings.formats.speeds import speed_in_properties


@contextmanager
def open_tdms(path: Path, start: int, count: int | None) -> Iterator[Samples]:
    with decoding(path, "TDMS"):
        from nptdms import TdmsFile

        if count:
            columns, lock = _open_long(path, os.getpid())
            with lock:
                yield Samples(path, columns, start, count)
        else:
            with path.open("rb") as stream, TdmsFile.open(stream) as file:
                if file.file_status.incomplete_final_segment:
                    raise RulcoreError(f"{path} is cut off inside its last segment.")
                yield Samples(path, _columns(path, file))


@once_per_file
def _open_long(path: Path, _process: int) -> tuple[list[Column], threading.Lock]:
    """Opening reads the header of every segment, so a long recording stays open, once for each process."""
    from nptdms import TdmsFile

    return _columns(path, TdmsFile.open(path)), threading.Lock()


def _columns(path: Path, file: Any) -> list[Column]:
    channels = [(group, channel) for group in file.groups() for channel in group.channels() if len(channel) > 1]
    names = Counter(channel.name for _, channel in channels)
    columns = []
    for group, channel in channels:
        full_name = f"{group.name}/{channel.name}"
        name, properties = channel.name if names[channel.name] == 1 else full_name, channel.properties
        axis = unit_named(str(properties.get("wf_xunit_string", ""))) or "s"
        if channel.dtype.kind == "M":
            columns.append(Column(name, Seconds(channel), "s", is_time=True))
        elif channel.dtype.kind == "c" or axis == "Hz":
            columns.append(Column.unreadable(name, len(channel), "is a spectrum. Save the time signal", (full_name,)))
        elif channel.dtype.kind in "iuf":
            rate = _waveform_rate(properties.get("wf_increment"), axis)
            speed = None
            for holder in (channel, group, file):
                rate = rate or rate_in_properties(holder.properties)
                speed = speed or speed_in_properties(holder.properties)
            unit = str(properties.get("unit_string") or properties.get("NI_UnitDescription", ""))
            columns.append(Column(name, channel, unit, rate, (full_name, channel.name), channel.name, speed_rpm=speed))
    if not columns:
        raise RulcoreError(f"{path} holds no channel of numbers.")
    return columns


def _waveform_rate(increment: Any, unit: str) -> Rate | None:
    """LabVIEW writes an increment of 1 for samples that were given no timing."""
    seconds = increment * (seconds_in(unit) or 0) if isinstance(increment, int | float) else 0
    return Rate.of_step(seconds, "its wf_increment", 0) if 1e-12 < seconds < 1 else None
