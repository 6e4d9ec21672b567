"""The part of the accuracy suite that scores diagnosis: on labelled recordings, and at the end of each life."""

import csv
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import scipy.signal

import rulcore
from benchmarks.study import Study, Table
from rulcore.core.facts import FaultOrders, Geometry
from rulcore.core.geometry import parse_geometry
from rulcore.diagnosis import Diagnosis, faults_by_snapshot
from rulcore.recordings.signal_file import read_signal_file

LABELS = "labels.csv"
SKF_6205 = "9,7.94,39.04"
SPEED_ERRORS = [error / 100 for error in range(-50, 51, 5) if error]
RUN_UP = 1.6
DEFINITIONS = (
    "Right is the labelled fault alone, or no fault on a healthy recording. Wrong is any other name. Missed is no name "
    "on a damaged bearing, and `suspected` counts the misses whose suspected fault is the labelled one."
)


@dataclass(frozen=True)
class Labelled:
    rig: str
    label: str
    samples: np.ndarray
    sample_rate: float
    speed_rpm: float
    geometry: Geometry | FaultOrders

    def diagnose(self, samples: np.ndarray | None = None, **options: Any) -> Diagnosis:
        given = {"speed_rpm": self.speed_rpm, "geometry": self.geometry} | options
        return rulcore.diagnose_signal(self.samples if samples is None else samples, self.sample_rate, **given)


def read_labelled(folder: Path) -> list[Labelled]:
    """The files that `LABELS` lists. A file's rig is its name up to the first hyphen."""
    with (folder / LABELS).open(newline="") as table:
        return [
            Labelled(
                row["file"].split("-")[0],
                row["label"],
                read_signal_file(folder / row["file"], sample_rate=float(row["sample_rate"])).samples,
                float(row["sample_rate"]),
                float(row["speed_rpm"]),
                parse_geometry(row.get("geometry") or SKF_6205),
            )
            for row in csv.DictReader(table)
        ]


def first_seconds(seconds: float) -> Callable[[Labelled], list[Diagnosis]]:
    return lambda one: [one.diagnose(one.samples[:, : round(seconds * one.sample_rate)])]


def with_noise(one: Labelled) -> list[Diagnosis]:
    noise = np.random.default_rng(0).normal(size=one.samples.shape) * one.samples.std(axis=1, keepdims=True)
    return [one.diagnose(one.samples + noise)]


def as_run_up(one: Labelled, *, tachometer: bool) -> list[Diagnosis]:
    """The recording played ever faster, which moves its resonances too, with a made-up pulse in each turn."""
    speeds = np.linspace(1, RUN_UP, one.samples.shape[1]) / RUN_UP
    places, fine = np.cumsum(speeds), scipy.signal.resample_poly(one.samples, 32, 1, axis=1)
    warped = np.array([np.interp(32 * places, np.arange(len(channel)), channel) for channel in fine])
    pulses = 1.0 * (places / one.sample_rate * one.speed_rpm / 60 % 1 < 0.1)
    return [one.diagnose(warped, speed_rpm=one.speed_rpm * speeds.mean(), tachometer=pulses if tachometer else None)]


TRIALS: dict[str, Callable[[Labelled], list[Diagnosis]]] = {
    "whole": lambda one: [one.diagnose()],
    "first 5 s": first_seconds(5),
    "first 2 s": first_seconds(2),
    "first 1 s": first_seconds(1),
    "white noise of equal power added": with_noise,
    "speed given as 70 to 130%": lambda one: [one.diagnose(speed_rpm=(0.7 * one.speed_rpm, 1.3 * one.speed_rpm))],
    "speed off by 5 to 50%": lambda one: [one.diagnose(speed_rpm=one.speed_rpm * (1 + by)) for by in SPEED_ERRORS],
    "warped to a run-up, with pulses": lambda one: as_run_up(one, tachometer=True),
    "warped to a run-up, mean speed": lambda one: as_run_up(one, tachometer=False),
}


def tally(recordings: Sequence[Labelled], trial: str) -> dict[str, int]:
    counts = dict.fromkeys(("right", "wrong", "missed", "suspected"), 0)
    for one in recordings:
        for diagnosis in TRIALS[trial](one):
            is_right = (diagnosis.faults or ["healthy"]) == [one.label]
            counts["right" if is_right else "wrong" if diagnosis.fault else "missed"] += 1
            counts["suspected"] += diagnosis.suspected == one.label
    return counts


def labelled_faults(folder: Path) -> Iterator[Table]:
    recordings = read_labelled(folder)
    rigs = {one.rig: [other for other in recordings if other.rig == one.rig] for one in recordings}
    rows = [{"trial": trial, "rig": rig, **tally(own, trial)} for trial in TRIALS for rig, own in rigs.items()]
    yield Table("Diagnosis of labelled recordings", rows, DEFINITIONS)


def last_verdicts(study: Study) -> Iterator[Table]:
    study.require("envelope")
    rows = []
    for bearing in study.bearings:
        diagnosis, faults = rulcore.diagnose(bearing), faults_by_snapshot(bearing)
        named = Counter(faults[faults != ""].tolist())
        rows.append(
            {
                "bearing": bearing.facts.name,
                "fault at the end": diagnosis.fault or "none",
                "suspected": diagnosis.suspected,
                "severity": diagnosis.severity,
                "first named": int(bearing.snapshots[faults != ""][0]) if named else None,
                "snapshots that name each": ", ".join(f"{fault} {count}" for fault, count in named.items()),
            }
        )
    yield Table("Diagnosis over each life", rows)
