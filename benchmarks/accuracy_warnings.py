"""The part of the accuracy suite that scores the states: how early they warn, and how often for nothing."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

import rulcore
from benchmarks.study import Study, Table
from rulcore import Bearing
from rulcore.core.durations import duration_text

DAMAGE_STARTS = {
    # XJTU-SY
    ("Bearing1_1", 123): 76, ("Bearing1_2", 161): 32, ("Bearing1_3", 158): 59, ("Bearing1_4", 122): 80,
    ("Bearing1_5", 52): 33, ("Bearing2_1", 491): 452, ("Bearing2_2", 161): 47, ("Bearing2_3", 533): 125,
    ("Bearing2_4", 42): 30, ("Bearing2_5", 339): 121, ("Bearing3_1", 2538): 2340, ("Bearing3_2", 2496): 1230,
    ("Bearing3_3", 371): 339, ("Bearing3_4", 1515): 1417, ("Bearing3_5", 114): 7,
    # PRONOSTIA
    ("Bearing1_1", 2803): 1300, ("Bearing1_2", 871): 825, ("Bearing2_1", 911): 130, ("Bearing2_2", 797): 175,
    ("Bearing3_1", 515): 490, ("Bearing3_2", 1637): 1430,
    # Paderborn
    ("B01", 377): 210, ("B02", 1116): 965, ("B03", 614): 555, ("B04", 1114): 440, ("B09", 1813): 250,
    ("B11", 1953): 710,
    # IMS test 1. Bearings 1 and 2 survived, but shake with the others from row 2,100.
    ("Bearing_1_Test_1", 2155): 2100, ("Bearing_2_Test_1", 2155): 2100,
    ("Bearing_3_Test_1", 2155): 1800, ("Bearing_4_Test_1", 2155): 1430,
}  # fmt: skip
"""By the end of a bearing's name and its length: published where sources agree, else model-labelled from plots."""
DEFINITIONS = (
    "A snapshot is healthy if it comes before the lasting rise of RMS or kurtosis, as labelled in "
    "`benchmarks/accuracy_warnings.py`, or, for a bearing not listed there, in the first third of the record. "
    "An episode is false if it starts in a healthy snapshot. Warning time is the running time from the first "
    "later snapshot in `watch` or `alarm` to the failure."
)


def damage_start(bearing: Bearing) -> int:
    """The first snapshot that does not count as healthy."""
    for (name, length), start in DAMAGE_STARTS.items():
        if bearing.facts.name.endswith(name) and len(bearing) == length:
            return start
    return int(bearing.snapshots[len(bearing) // 3])


def score_warnings(bearing: Bearing) -> dict[str, Any]:
    health, start = rulcore.health_index(bearing), damage_start(bearing)
    healthy, warned = bearing.snapshots < start, np.isin(health.states, ["watch", "alarm"])
    false = [episode.state for episode in health.episodes if episode.start < start]
    first = np.flatnonzero(warned & ~healthy)[:1]
    return {
        "bearing": bearing.facts.name,
        "healthy snapshots": int(healthy.sum()),
        "of them warned": int((warned & healthy).sum()),
        "false watches": false.count("watch"),
        "false alarms": false.count("alarm"),
        "first warning": int(bearing.snapshots[first[0]]) if len(first) else None,
        "first alarm": health.onset,
        "warning (minutes)": float(bearing.minutes_left[first].sum()) if bearing.facts.failed else None,
    }


def summarise(rows: Sequence[dict[str, Any]]) -> dict[str, Any]:
    healthy, warned, watches, alarms = (
        sum(row[key] for row in rows)
        for key in ("healthy snapshots", "of them warned", "false watches", "false alarms")
    )
    minutes = [row["warning (minutes)"] for row in rows if row["warning (minutes)"] is not None]
    return {
        "failures warned of": f"{np.count_nonzero(minutes)} of {len(minutes)}",
        "median warning": duration_text(float(np.median(minutes))) if minutes else None,
        "healthy snapshots": healthy,
        "false watches per 1,000": 1000 * watches / max(healthy, 1),
        "false alarms per 1,000": 1000 * alarms / max(healthy, 1),
        "share of healthy snapshots warned": warned / max(healthy, 1),
    }


def warnings(study: Study) -> Iterator[Table]:
    """Of the study's bearings, and of those of their data set that did not fail."""
    survivors = [one for one in study.cache.bearings(study.bearings[0].facts.dataset) if not one.facts.failed]
    rows = [score_warnings(bearing) for bearing in [*study.bearings, *survivors]]
    yield Table("Warnings", rows, DEFINITIONS)
    yield Table("Warnings, in all", [summarise(rows)])
