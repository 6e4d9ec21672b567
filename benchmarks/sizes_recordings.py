"""Size cases of finding recordings, and of reading each file format."""

from collections.abc import Callable, Iterable
from datetime import datetime, timedelta
from functools import cache, partial
from itertools import count
from pathlib import Path

import numpy as np

from benchmarks.sizes_case import SAMPLE_RATE, Call, Case, case, shared_folder, signal
from rulcore.recordings import discover, read_feature_table
from rulcore.recordings.signal_file import read_signal_file

_YEARS = count(1971)
"""What a name says is remembered, so each timing gets other dates."""
_LVM_HEADER = """LabVIEW Measurement\t
Separator\tTab
X_Columns\tOne
***End_of_Header***\t
\t
Channels\t1\t
Samples\t{}\t
Delta_X\t3.906250E-5\t
***End_of_Header***\t\t
X_Value\tx\tComment"""


def _times(number: int, minutes: int) -> list[datetime]:
    start = datetime(next(_YEARS), 1, 1)
    return [start + timedelta(minutes=minutes * step) for step in range(number)]


def _plant(names: Iterable[str], facts: str = "") -> Path:
    np.save(source := Path("snapshot.npy"), signal(512))
    for path in map(Path("plant").joinpath, names):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.hardlink_to(source)
    Path("plant/rulcore.toml").write_text(f"sample_rate = {SAMPLE_RATE}\ninterval = 3600\n{facts}")
    return Path("plant")


def _discovery(pattern: str, files: int) -> Call:
    names = (pattern.format(number=number, time=time) for number, time in enumerate(_times(files, 60), start=1))
    return partial(discover, _plant(names))


_LAYOUTS = {
    "numbered files": "pump/{number}.npy",
    "dates in the names": "pump/acc_{time:%d-%m-%Y_%H-%M}.npy",
    "a folder per day": "pump/{time:%Y-%m-%d/%H%M%S}.npy",
}
layouts = [Case(f"discover, {name}", 1000, "files", partial(_discovery, one)) for name, one in _LAYOUTS.items()]


@case("discover, many bearings with one operation log", 20, "bearings")
def shared_log(bearings: int) -> Call:
    times, pumps = _times(600, 1), [f"pump{number}" for number in range(bearings)]
    plant = _plant(
        (f"{pump}/{time:%Y-%m-%d_%H-%M}.npy" for pump in pumps for time in times[::60]), 'operation = "log.csv"'
    )
    rows = (f"{time},{pump},1500\n" for time in times for pump in pumps)
    (plant / "log.csv").write_text("time,bearing,speed_rpm\n" + "".join(rows))
    return lambda: [recording.operation() for recording in discover(plant)]


@case("read_feature_table, dates day first", 10_000, "rows")
def dated_table(rows: int) -> Call:
    lines = (f"{time:%d.%m.%Y %H:%M},{rms:.5f}\n" for time, rms in zip(_times(rows, 10), 9 + signal(rows), strict=True))
    Path("pump.csv").write_text("time,rms\n" + "".join(lines))
    return partial(read_feature_table, "pump.csv")


def _save_mat(path: Path, x: np.ndarray) -> None:
    from scipy.io import savemat

    savemat(path, {"x": x})


def _save_wav(path: Path, x: np.ndarray) -> None:
    import soundfile

    soundfile.write(path, x / np.abs(x).max(), SAMPLE_RATE)


def _save_tdms(path: Path, x: np.ndarray) -> None:
    from nptdms import ChannelObject, TdmsWriter

    with TdmsWriter(path) as file:
        for segment in np.array_split(x, len(x) // 1000):
            file.write_segment([ChannelObject("rig", "x", segment)])


def _save_uff(path: Path, x: np.ndarray) -> None:
    import pyuff

    kinds = {"abscissa_spec_data_type": 17, "ordinate_spec_data_type": 12, "orddenom_spec_data_type": 0}
    places = dict.fromkeys(("rsp_node", "rsp_dir", "ref_node", "ref_dir"), 1)
    times = np.arange(len(x)) / SAMPLE_RATE
    record = pyuff.prepare_58(func_type=1, data=x, x=times, abscissa_spacing=1, **kinds, **places)
    pyuff.UFF(str(path)).write_sets(record, "add")


def _save_lvm(path: Path, x: np.ndarray) -> None:
    rows = np.column_stack([np.arange(len(x)) / SAMPLE_RATE, x])
    np.savetxt(path, rows, "%.7f", "\t", header=_LVM_HEADER.format(len(x)), comments="")


_WRITERS: dict[str, Callable[[Path, np.ndarray], object]] = {
    "csv": partial(np.savetxt, fmt="%.6f"),
    "txt": lambda path, x: np.savetxt(path, np.column_stack([x, x[::-1]]), fmt="%12.6f"),
    "npy": np.save,
    "npz": np.savez,
    "mat": _save_mat,
    "wav": _save_wav,
    "tdms": _save_tdms,
    "uff": _save_uff,
    "lvm": _save_lvm,
}


@cache
def _file(suffix: str, samples: int) -> Path:
    _WRITERS[suffix](path := shared_folder() / f"pump.{suffix}", signal(samples))
    return path


def _reading(suffix: str, samples: int) -> Call:
    return partial(read_signal_file, _file(suffix, samples), sample_rate=SAMPLE_RATE)


formats = [Case(f"read_signal_file, {suffix}", 32_768, "samples", partial(_reading, suffix)) for suffix in _WRITERS]
