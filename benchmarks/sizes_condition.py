"""Size cases of health, diagnosis and monitoring."""

from collections import deque
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np

import rulcore
from benchmarks.sizes_case import (
    SAMPLE_RATE,
    SHORT_SAMPLES,
    Call,
    case,
    command,
    copy_of,
    fleet,
    shared_folder,
    signal,
    write_life,
)
from rulcore.simulation import GEOMETRY

_RPM = 2100
_GEOMETRY = f"{GEOMETRY.balls},{GEOMETRY.ball_diameter_mm},{GEOMETRY.pitch_diameter_mm}"
_FACTS = f"""
sample_rate = {SAMPLE_RATE}
interval = 60
units = "g"
speed_rpm = {_RPM}
[geometry]
""" + "\n".join(f"{key} = {value}" for key, value in vars(GEOMETRY).items())


def _life(snapshots: int) -> rulcore.Bearing:
    return rulcore.Cache(fleet(1, snapshots))["Bearing1"]


@cache
def _plant(bearings: int, snapshots: int) -> Path:
    """Running bearings that wear, with a file for each snapshot."""
    plant = shared_folder() / "plant"
    for seed in range(bearings):
        write_life(plant / f"pump{seed + 1}", snapshots=snapshots, samples=SHORT_SAMPLES, seed=seed)
    (plant / "rulcore.toml").write_text(_FACTS)
    return plant


def _follow(plant: Path, state: Path = Path("data_cache")) -> None:
    deque(rulcore.follow(None, plant, cache=state, once=True), maxlen=0)


@cache
def _state_of(plant: Path) -> Path:
    _follow(plant, state := shared_folder())
    return state


@case("rulcore health", 200, "short snapshots")
def health(snapshots: int) -> Call:
    return command("health", "Bearing1", "--cache", fleet(1, snapshots))


@case("health_index", 200, "short snapshots")
def health_index(snapshots: int) -> Call:
    return partial(rulcore.health_index, _life(snapshots))


@case("rulcore diagnose", 200, "short snapshots", "diagnose")
def diagnose(snapshots: int) -> Call:
    return command("diagnose", "Bearing1", "--cache", fleet(1, snapshots))


@case("diagnose, beside a louder bearing of its machine", 200, "short snapshots")
def diagnose_neighbour(snapshots: int) -> Call:
    bearing, other = _life(snapshots), _life(snapshots)
    facts, statistics = replace(bearing.facts, machine="pump"), other.groups["statistics"]
    louder = replace(statistics, columns={name: 4 * values for name, values in statistics.columns.items()})
    other = replace(other, facts=replace(facts, name="other"), groups={**other.groups, "statistics": louder})
    return partial(rulcore.diagnose, replace(bearing, facts=facts), others=[other])


@case("rulcore diagnose, a CSV file", 4 * SAMPLE_RATE, "samples")
def diagnose_file(samples: int) -> Call:
    np.savetxt("pump.csv", signal(samples), fmt="%.6f")
    return command("diagnose", "pump.csv", "--sample-rate", SAMPLE_RATE, "--rpm", _RPM, "--geometry", _GEOMETRY)


@case("diagnose_signal", 4 * SAMPLE_RATE, "samples", "fault_frequencies")
def diagnose_signal(samples: int) -> Call:
    return partial(rulcore.diagnose_signal, signal(samples), SAMPLE_RATE, speed_rpm=_RPM, geometry=GEOMETRY)


@case("rulcore monitor, a first start", 100, "short snapshots")
def first_start(snapshots: int) -> Call:
    return command("monitor", _plant(1, snapshots), "--once")


@case("rulcore monitor, a restart", 100, "short snapshots")
def restart(snapshots: int) -> Call:
    copy_of(_state_of(plant := _plant(1, snapshots)))
    return command("monitor", plant, "--once")


@case("follow, many bearings", 4, "bearings")
def many_bearings(bearings: int) -> Call:
    return partial(_follow, _plant(bearings, 6))


@cache
def _monitor_after(snapshots: int) -> tuple[rulcore.Monitor, np.ndarray]:
    life = rulcore.simulate_bearing(snapshots=snapshots + 1, samples=SHORT_SAMPLES)
    monitor = rulcore.Monitor(None, life.facts)
    deque(map(monitor.update, life.snapshots[:-1]), maxlen=0)
    return monitor, life.snapshots[-1]


@case("Monitor.update, one more", 50, "short snapshots")
def one_more(snapshots: int) -> Call:
    monitor, samples = _monitor_after(snapshots)
    return partial(monitor.update, samples)
