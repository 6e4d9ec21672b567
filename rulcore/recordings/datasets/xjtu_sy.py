"""XJTU-SY (Wang, Lei, Li and Li, 2020): ``<condition>/Bearing<C>_<N>/<snapshot>.csv``."""

import re

from rulcore.core.facts import Facts, Geometry
from rulcore.recordings.folder import Folder
from rulcore.recordings.formats.delimited import Dialect
from rulcore.recordings.formats.text_layout import TextLayout
from rulcore.recordings.reader import SnapshotReader
from rulcore.recordings.recording import Recording

CHANNELS = {"horizontal_vibration_signals": "horizontal", "vertical_vibration_signals": "vertical"}
"""The published headings, in lower case, and the channels' names."""

_BEARING = re.compile(r"Bearing([1-3])_([1-5])", re.IGNORECASE)
_FILE = re.compile(r"([0-9]+)\.csv", re.IGNORECASE)
_HEADER = b"Horizontal_vibration_signals,Vertical_vibration_signals\r\n"
_READER = SnapshotReader(
    channels=2, headings=tuple(CHANNELS), usual=TextLayout(Dialect(",", 2, _HEADER), (0, 1), tuple(CHANNELS))
)
# Name, rpm, newtons, and the snapshots of bearings 1 to 5.
_CONDITIONS = {
    "1": ("35Hz12kN", 2100.0, 12_000.0, (123, 161, 158, 122, 52)),
    "2": ("37.5Hz11kN", 2250.0, 11_000.0, (491, 161, 533, 42, 339)),
    "3": ("40Hz10kN", 2400.0, 10_000.0, (2538, 2496, 371, 1515, 114)),
}


def find_xjtu_sy(folder: Folder) -> list[Recording]:
    """A bearing is known by its name, and by its condition's folder above it or the published header."""
    bearing = _BEARING.fullmatch(folder.path.name)
    if not bearing or not (files := folder.numbered(_FILE)):
        return []
    condition, speed, load, lives = _CONDITIONS[bearing[1]]
    if folder.path.parent.name.lower() != condition.lower():
        heads = folder.first_bytes([name for _, name in files])
        if not any(all(heading.encode() in head.lower() for heading in CHANNELS) for head in heads):
            return []
        folder.note_recognised("XJTU-SY")
    facts = Facts(
        dataset="xjtu-sy",
        name=folder.path.name.capitalize(),
        interval=60.0,
        channels=tuple(CHANNELS.values()),
        sample_rate=25_600.0,
        condition=condition,
        speed_rpm=speed,
        load_newtons=load,
        load_rating_newtons=12_820.0,
        geometry=Geometry(balls=8, ball_diameter_mm=7.92, pitch_diameter_mm=34.55),
        failed=True,
    )
    return [folder.numbered_run(facts, files, _READER, lives[int(bearing[2]) - 1])]
