"""PRONOSTIA, also called FEMTO and PHM 2012 (Nectoux et al., 2012): ``<set>/Bearing<C>_<N>/acc_<snapshot>.csv``."""

import re
from contextlib import suppress
from itertools import product

from rulcore.core.facts import Facts, Geometry
from rulcore.core.pronostia_runs import CUT_SUFFIX, INTERVAL, RUNS
from rulcore.recordings.folder import Folder
from rulcore.recordings.formats.delimited import Dialect, split
from rulcore.recordings.formats.text_layout import TextLayout
from rulcore.recordings.reader import SnapshotReader
from rulcore.recordings.recording import Recording

_FILE = re.compile(r"acc_([0-9]+)\.csv", re.IGNORECASE)
_SETS = ("learning_set", "test_set", "full_test_set")
_RPM_AND_NEWTONS = {"1": (1800.0, 4000.0), "2": (1650.0, 4200.0), "3": (1500.0, 5000.0)}


def find_pronostia(folder: Folder) -> list[Recording]:
    """A bearing is known by its name, its files' names and their six columns."""
    name = folder.path.name.capitalize()
    if name not in RUNS or not (files := folder.numbered(_FILE)):
        return []
    separator = next(filter(None, map(_separator, folder.first_bytes([file for _, file in files]))), None)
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


def _separator(head: bytes) -> str | None:
    """The separator, which differs between bearings, if a row has six cells and starts with a time of day."""
    for line, separator in product(head.decode(errors="replace").splitlines(), ",;\t"):
        cells = split(line, separator)
        with suppress(ValueError):
            if len(cells) == 6 and all(float(cell).is_integer() and float(cell) >= 0 for cell in cells[:3]):
                return separator
    return None
