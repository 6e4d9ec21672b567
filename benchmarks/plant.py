"""A test plant, spliced from real recordings: ``python -m benchmarks.plant FOLDER...`` checks each machine's state.

A machine takes a snapshot an hour, drawn from the healthy or the worn part of a real life. Speed is changed by
resampling, and load and standstill by scaling. Unbalance is an added tone.
"""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import click
import numpy as np
import scipy.signal

import rulcore
from benchmarks.accuracy_warnings import damage_start
from benchmarks.study import Table
from rulcore import Bearing, Facts
from rulcore.core.operation import Operation

HOURS = 120
MOST_SAMPLES = 16_384
RIGHT_STATES = {
    "steady": ("ok",),
    "night stops": ("ok",),
    "idling": ("ok",),
    "variable drive": ("ok",),
    "heavy shift": ("ok",),
    "replacement": ("ok",),
    "replacement, not stated": ("ok",),
    "unbalance": ("watch",),
    "damaged from the first file": ("watch", "alarm"),
    "wear, with night stops": ("alarm",),
    "wear, with idling": ("alarm",),
    "wear, on a variable drive": ("alarm",),
}
NEVER_ALARMED = ("steady", "night stops", "idling", "unbalance", "replacement")
NEVER_ALARMED_IF_LOGGED = (*NEVER_ALARMED, "variable drive", "heavy shift")


@dataclass(frozen=True)
class Source:
    """Snapshots of a real life: `healthy` ones from after its run-in, and ever more `worn` ones."""

    facts: Facts
    healthy: np.ndarray
    worn: np.ndarray

    @classmethod
    def of(cls, cache: rulcore.Cache, bearing: Bearing) -> "Source":
        start = damage_start(bearing)
        parts = np.linspace(start / 3, start - 2, 20), np.linspace(start, bearing.snapshots[-2], 30)
        return cls(bearing.facts, *(np.array([cache.signal(bearing, int(one)) for one in part]) for part in parts))


@dataclass
class Plan:
    """Per hour: speed and load as shares of the usual, a further `gain`, `wear` from 0 to 1, and the unbalance tone."""

    speed: np.ndarray = field(default_factory=lambda: np.ones(HOURS))
    load: np.ndarray = field(default_factory=lambda: np.ones(HOURS))
    gain: np.ndarray = field(default_factory=lambda: np.ones(HOURS))
    wear: np.ndarray = field(default_factory=lambda: np.zeros(HOURS))
    tone: np.ndarray = field(default_factory=lambda: np.zeros(HOURS))


def plan_of(kind: str, starts_stopped: bool, random: np.random.Generator) -> Plan:
    plan, hours = Plan(), np.arange(HOURS)
    first = random.integers(3, 15) if starts_stopped else 0
    night = (hours < first) | ((hours - first) % 24 >= random.integers(8, 17))
    later = hours >= (middle := random.integers(40, 70))
    if "variable drive" in kind:
        plan.speed = np.repeat(random.choice([0.6, 0.8, 1.0], HOURS), random.integers(1, 9))[:HOURS]
        plan.speed *= random.uniform(0.98, 1.02, HOURS)
        plan.gain = plan.speed**1.5
    if kind == "heavy shift":
        plan.load[middle : middle + 8] = plan.gain[middle : middle + 8] = random.uniform(1.5, 2.2)
    if kind.startswith("wear"):
        plan.wear = np.clip((hours - middle) / (HOURS - 20 - middle), 0, 1)
    if kind.startswith("replacement"):
        plan.wear = np.where(hours < middle + 20, np.clip((hours - middle + 10) / 20, 0, 1), 0)
    if kind == "unbalance":
        plan.tone = later * random.uniform(1.5, 4)
    if kind == "damaged from the first file":
        plan.wear[:] = random.uniform(0.5, 0.8)
    if "idling" in kind:
        plan.speed[night], plan.gain[night] = 0.25, random.uniform(0.25, 0.4)
    else:
        stopped = night if "night stops" in kind else hours < first
        plan.speed[stopped], plan.gain[stopped] = 0, random.uniform(0.02, 0.2)
        plan.wear[stopped] = plan.tone[stopped] = 0
    return plan


def splice(source: Source, plan: Plan, random: np.random.Generator) -> np.ndarray:
    facts, snapshots = source.facts, []
    assert facts.speed_rpm and facts.sample_rate, "public data sets state both"
    length = min(MOST_SAMPLES, source.healthy.shape[-1] * 9 // 10)
    for speed, gain, wear, tone in zip(plan.speed, plan.gain, plan.wear, plan.tone, strict=True):
        signal = source.worn[round(wear * (len(source.worn) - 1))] if wear else random.choice(source.healthy)
        if speed not in (0, 1):
            signal = scipy.signal.resample_poly(signal, 200, round(200 * speed), axis=-1)
        start = random.integers(signal.shape[-1] - length + 1)
        signal = signal[:, start : start + length]
        turns = np.arange(length) * facts.speed_rpm / 60 / facts.sample_rate + random.random()
        snapshots.append(gain * signal + tone * source.healthy[:, 0].std() * np.sin(2 * np.pi * turns))
    return np.array(snapshots)


def machines(source: Source, seed: int, cache: Path) -> Iterator[tuple[dict[str, Any], Bearing]]:
    """Every kind, running or stopped at the start, with and without a log of its speed and load."""
    for number, kind in enumerate(RIGHT_STATES):
        if kind == "damaged from the first file" and source.facts.dataset != "xjtu-sy":
            continue  # Only there is the fault documented, and a snapshot long enough to show it.
        for starts_stopped in (False, True):
            random = np.random.default_rng([seed, number, starts_stopped])
            plan = plan_of(kind, starts_stopped, random)
            name = f"{source.facts.dataset}-{source.facts.name}-{seed}-{number}-{starts_stopped:d}"
            facts = replace(source.facts, dataset="plant", name=name, interval=3600, failed=False)
            groups = ["envelope", "entropy"]
            bearing = rulcore.extract_arrays(
                splice(source, plan, random), facts, cache=cache, features=groups, samples=2048
            )
            if kind == "replacement":
                rulcore.Cache(cache).mark(facts.full_name, replaced=True, at=int(np.flatnonzero(plan.wear)[-1]) + 2)
                bearing = rulcore.Cache(cache)[facts.full_name]
            kept = bearing.snapshots - 1
            log = Operation.of(
                len(kept),
                speed_rpm=plan.speed[kept] * facts.speed_rpm,
                load_newtons=plan.load[kept] * facts.load_newtons,
            )
            for logged in (False, True):
                machine = {"kind": kind, "starts stopped": starts_stopped, "logged": logged}
                yield machine, replace(bearing, logged=log if logged else None)


def check(machine: dict[str, Any], bearing: Bearing) -> dict[str, Any]:
    """Whether it ends in the right state, for the right reason, and whether it was alarmed on the way for nothing."""
    health, kind = rulcore.health_index(bearing), machine["kind"]
    is_right = health.state in RIGHT_STATES[kind] and ("no bearing damage" in health.reason) == (kind == "unbalance")
    never = NEVER_ALARMED_IF_LOGGED if machine["logged"] else NEVER_ALARMED
    false_alarm = kind in never and health.onset is not None
    return machine | {"state": health.state, "right": is_right, "false alarm": false_alarm, "reason": health.reason}


@click.command()
@click.argument("folders", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--seeds", type=click.IntRange(min=1), default=3, show_default=True, help="Plants from each bearing.")
@click.option("--first-seed", type=click.IntRange(min=0), default=0, show_default=True)
def main(folders: tuple[Path, ...], seeds: int, first_seed: int) -> None:
    """Build plants from the XJTU-SY or PRONOSTIA bearings in FOLDERS."""
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        cache = rulcore.Cache(folder)
        for path in folders:
            rulcore.extract(path, cache=folder, features=["statistics"])
        for bearing in cache.bearings():
            source = Source.of(cache, bearing)
            for seed in range(first_seed, first_seed + seeds):
                origin = {"from": bearing.facts.full_name, "seed": seed}
                rows += [origin | check(*machine) for machine in machines(source, seed, Path(folder))]
    totals = []
    for kind, states in RIGHT_STATES.items():
        totals.append({"kind": kind, "right state": " or ".join(states)})
        for logged, words in ((True, "logged"), (False, "not logged")):
            chosen = [row["right"] for row in rows if (row["kind"], row["logged"]) == (kind, logged)]
            totals[-1][words] = f"{sum(chosen)} of {len(chosen)}"
    click.echo(Table("Machines that end in the right state", totals).markdown())
    if wrong := [row for row in rows if row["false alarm"] or not row["right"]]:
        click.echo("\n" + Table("Wrong at the end, or alarmed for nothing on the way", wrong).markdown())


if __name__ == "__main__":
    main()
