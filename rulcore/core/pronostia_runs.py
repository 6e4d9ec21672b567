"""What the PHM 2012 challenge published of PRONOSTIA's runs."""

from typing import NamedTuple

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
