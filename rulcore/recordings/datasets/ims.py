"""NASA IMS (Lee, Qiu, Yu and Lin, 2007): a file per snapshot, named by its time, with four bearings side by side."""

import re
from dataclasses import dataclass

from rulcore.core.facts import Facts, Geometry
from rulcore.recordings.folder import Folder
from rulcore.recordings.formats.delimited import Dialect
from rulcore.recordings.formats.text_layout import TextLayout
from rulcore.recordings.names.numbering import timed_snapshots
from rulcore.recordings.names.times import find_times
from rulcore.recordings.reader import SnapshotReader
from rulcore.recordings.recording import Recording

_FILE = re.compile(r"200[34](?:\.\d\d){5}(?:\.txt|\.csv)?", re.IGNORECASE)
_BEARINGS = 4


@dataclass(frozen=True)
class _Test:
    """`last_file` is the last with vibration. Tests 2 and 3 end with files from after the rig stopped."""

    dataset: str
    first_file: str
    last_file: str
    channels: int
    failed: tuple[int, ...]


_TESTS = (
    _Test("ims-1", "2003.10.22.12.06.24", "2003.11.25.23.39.56", channels=2, failed=(3, 4)),
    _Test("ims-2", "2004.02.12.10.32.39", "2004.02.19.06.02.39", channels=1, failed=(1,)),
    # The data set's read-me ends this test on 4 April, but the published files go on for two more weeks.
    _Test("ims-3", "2004.03.04.09.27.46", "2004.04.18.02.32.55", channels=1, failed=(3,)),
)


def find_ims(folder: Folder) -> list[Recording]:
    """A test is known by the dates in its files' names."""
    files = sorted(filter(_FILE.fullmatch, folder.files))
    recordings = []
    for test in _TESTS:
        own = [file for file in files if test.first_file[:10] <= file[:10] <= test.last_file[:10]]
        if own and (times := find_times(folder.path, own)):
            snapshots = timed_snapshots(folder.path, own, times)
            missing_end = test.last_file if own[-1] < test.last_file else None
            recordings += [
                folder.published_run(_facts(test, bearing), snapshots, _reader(test, bearing), missing_end)
                for bearing in range(1, _BEARINGS + 1)
            ]
    return recordings


def _facts(test: _Test, bearing: int) -> Facts:
    return Facts(
        dataset=test.dataset,
        name=f"Bearing{bearing}",
        interval=600.0,
        channels=("channel1", "channel2")[: test.channels],
        sample_rate=20_480.0,  # The read-me says 20 kHz, at which the fault lines fall 2.3% below their places.
        condition="2000rpm6000lb",
        speed_rpm=2000.0,
        load_newtons=26_689.0,
        geometry=Geometry(balls=16, ball_diameter_mm=8.407, pitch_diameter_mm=71.501, contact_angle_degrees=15.17),
        machine=test.dataset,
        failed=bearing in test.failed,
    )


def _reader(test: _Test, bearing: int) -> SnapshotReader:
    width = _BEARINGS * test.channels
    return SnapshotReader(
        channels=width,
        keep=tuple(range((bearing - 1) * test.channels, bearing * test.channels)),
        usual=TextLayout(Dialect("\t", width), tuple(range(width)), ("",) * width),
    )
