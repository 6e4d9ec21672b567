"""PRONOSTIA, also called FEMTO and PHM 2012 (Nectoux et al., 2012): ``<set>/Bearing<C>_<N>/acc_<snapshot>.csv``."""

import re
from contextlib import suppress
from itertools import product

from rulcore.core.facts import Facts, Geometry
from rulcore.recordings.folder import Folder
from rulcore.recordings.formats.delimited import Dialect, split
from rulcore.recordings.formats.text_layout import TextLayout
from rulcore.recordings.reader import SnapshotReader
from rulcore.recordings.recording import Recording

_FILE = re.compile(r"acc_([0-9]+)\.csv", re.IGNORECASE)
_SETS = ("learning_set", "test_set", "full_test_set")
_RPM_AND_NEWTONS = {"1": (1800.0, 4000.0), "2": (1650.0, 4200.0), "3": (1500.0, 5000.0)}
# The snapshots of the whole run, and of the cut-off copy in Test_set where there is one.
_SNAPSHOTS = {
    "Bearing1_1": (2803, None),
    "Bearing1_2": (871, None),
    "Bearing1_3": (2375, 1802),
    "Bearing1_4": (1428, 1139),
    "Bearing1_5": (2463, 2302),
    "Bearing1_6": (2448, 2302),
    "Bearing1_7": (2259, 1502),
    "Bearing2_1": (911, None),
    "Bearing2_2": (797, None),
    "Bearing2_3": (1955, 1202),
    "Bearing2_4": (751, 612),
    "Bearing2_5": (2311, 2002),
    "Bearing2_6": (701, 572),
    "Bearing2_7": (230, 172),
    "Bearing3_1": (515, None),
    "Bearing3_2": (1637, None),
    "Bearing3_3": (434, 352),
}


def find_pronostia(folder: Folder) -> list[Recording]:
    """A bearing is known by its name, its files' names and their six columns."""
    name = folder.path.name.capitalize()
    if name not in _SNAPSHOTS or not (files := folder.numbered(_FILE)):
        return []
    separator = next(filter(None, map(_separator, folder.openings([file for _, file in files]))), None)
    if separator is None:
        return []
    whole, cut_at = _SNAPSHOTS[name]
    subset, last = folder.path.parent.name.lower(), files[-1][0]
    if subset in _SETS:
        is_cut = subset == "test_set"
    else:
        folder.note_recognised("PRONOSTIA")
        is_cut = last == cut_at
    speed, load = _RPM_AND_NEWTONS[name[-3]]
    facts = Facts(
        dataset="pronostia",
        name=f"{name}-cut" if is_cut else name,
        interval=10.0,
        channels=("horizontal", "vertical"),
        sample_rate=25_600.0,
        condition=f"{speed:.0f}rpm{load:.0f}N",
        speed_rpm=speed,
        load_newtons=load,
        load_rating_newtons=4000.0,
        geometry=Geometry(balls=13, ball_diameter_mm=3.5, pitch_diameter_mm=25.6),
        failed=not is_cut,
    )
    # The clock is left unparsed: some of its values are wrong, and the file numbers give the time.
    usual = TextLayout(Dialect(separator, 6), columns=(4, 5), names=("", ""))
    return [folder.numbered_run(facts, files, SnapshotReader(channels=2, clock_columns=4, usual=usual), whole)]


def _separator(opening: bytes) -> str | None:
    """The separator, which differs between bearings, if a row has six cells and starts with a time of day."""
    for line, separator in product(opening.decode(errors="replace").splitlines(), ",;\t"):
        cells = split(line, separator)
        with suppress(ValueError):
            if len(cells) == 6 and all(float(cell).is_integer() and float(cell) >= 0 for cell in cells[:3]):
                return separator
    return None
