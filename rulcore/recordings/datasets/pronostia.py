"""PRONOSTIA, also called FEMTO and PHM 2012 (Nectoux et al., 2012): ``<set>/Bearing<C>_<N>/acc_<snapshot>.csv``."""

import re
from contextlib import suppress
from itertools import product
from typing import NamedTuple

from rulcore.core.facts import Facts, Geometry
from rulcore.recordings.folder import Folder
from rulcore.recordings.formats.delimited import Dialect, split
from rulcore.recordings.formats.text_layout import TextLayout
from rulcore.recordings.reader import SnapshotReader
from rulcore.recordings.recording import Recording

_FILE = re.compile(r"acc_([0-9]+)\.csv", re.IGNORECASE)
_SETS = ("learning_set", "test_set", "full_test_set")
_RPM_AND_NEWTONS = {"1": (1800.0, 4000.0), "2": (1650.0, 4200.0), "3": (1500.0, 5000.0)}
INTERVAL = 10.0
CUT_SUFFIX = "-cut"


class Run(NamedTuple):
    """The snapshots of a whole run. A test bearing has the challenge's `cut_off`, and its true `seconds_left` there."""

    snapshots: int
    cut_off: int | None = None
    seconds_left: int | None = None


RUNS = {
    "Bearing1_1": Run(2803),
    "Bearing1_2": Run(871),
    "Bearing1_3": Run(2375, 1802, 5730),
    "Bearing1_4": Run(1428, 1139, 339),
    "Bearing1_5": Run(2463, 2302, 1610),
    "Bearing1_6": Run(2448, 2302, 1460),
    "Bearing1_7": Run(2259, 1502, 7570),
    "Bearing2_1": Run(911),
    "Bearing2_2": Run(797),
    "Bearing2_3": Run(1955, 1202, 7530),
    "Bearing2_4": Run(751, 612, 1390),
    "Bearing2_5": Run(2311, 2002, 3090),
    "Bearing2_6": Run(701, 572, 1290),
    "Bearing2_7": Run(230, 172, 580),
    "Bearing3_1": Run(515),
    "Bearing3_2": Run(1637),
    "Bearing3_3": Run(434, 352, 820),
}


def find_pronostia(folder: Folder) -> list[Recording]:
    """A bearing is known by its name, its files' names and their six columns."""
    name = folder.path.name.capitalize()
    if name not in RUNS or not (files := folder.numbered(_FILE)):
        return []
    separator = next(filter(None, map(_separator, folder.openings([file for _, file in files]))), None)
    if separator is None:
        return []
    whole, cut_at, _ = RUNS[name]
    subset, last = folder.path.parent.name.lower(), files[-1][0]
    if subset in _SETS:
        is_cut = subset == "test_set"
    else:
        folder.note_recognised("PRONOSTIA")
        is_cut = last == cut_at
    speed, load = _RPM_AND_NEWTONS[name[-3]]
    facts = Facts(
        dataset="pronostia",
        name=name + CUT_SUFFIX if is_cut else name,
        interval=INTERVAL,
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
