"""A row of ``benchmarks.sizes``, and the simulated inputs that the rows share."""

import atexit
import shutil
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

import rulcore
from benchmarks.commands import RULCORE, Usage, run

SAMPLE_RATE = 25_600
SHORT_SAMPLES = 2_560
_FAULTS = ("outer_race", "inner_race", "ball")

Call = Callable[[], object]
Preparation = Callable[[int], Call]


@dataclass(frozen=True)
class Case:
    """``prepare(size)`` is not timed, and gives the call that is. It runs anew, in an empty folder, for each timing.

    Up to a comma, `name` is what is timed: ``rulcore extract``, ``ceemdan`` or ``Cache.mark``. `also` names the
    functions that do a command's work, and so are timed with it. `is_quadratic` says that the job itself is:
    it compares every pair of templates.
    """

    name: str
    usual: int
    unit: str
    prepare: Preparation
    also: tuple[str, ...] = ()
    is_quadratic: bool = False

    @property
    def covers(self) -> set[str]:
        return {self.name.partition(",")[0], *self.also}


def case(name: str, usual: int, unit: str, *also: str) -> Callable[[Preparation], Case]:
    """Makes a `Case` of the function that prepares it."""
    return lambda prepare: Case(name, usual, unit, prepare, also)


def command(*words: object) -> Callable[[], Usage]:
    """The call that runs ``rulcore`` in a process of its own."""
    return partial(run, RULCORE, *words)


def shared_folder() -> Path:
    """A new folder that lasts to the end of the run."""
    folder = Path(tempfile.mkdtemp(prefix="rulcore-sizes-"))
    atexit.register(shutil.rmtree, folder)
    return folder


@cache
def signal(samples: int) -> np.ndarray:
    """One channel of a worn bearing."""
    with threadpool_limits(1):  # BLAS's threads would go on spinning into the timing.
        return rulcore.simulate_bearing(snapshots=1, samples=samples, severity=1).snapshots[0, 0].astype(float)


@cache
def fleet(bearings: int, snapshots: int = 40) -> Path:
    """A cache of failed bearings, Bearing1 and so on, with statistics and envelope spectra.

    Their lives have about so many snapshots. It is built once, so a case that changes it takes a `copy_of` it.
    """
    folder = shared_folder()
    for seed in range(bearings):
        length = snapshots if bearings == 1 else round(snapshots * np.random.default_rng(seed).uniform(0.6, 1.4))
        life = rulcore.simulate_bearing(
            name=f"Bearing{seed + 1}", snapshots=length, samples=SHORT_SAMPLES, fault=_FAULTS[seed % 3], seed=seed
        )
        rulcore.extract_arrays(life.snapshots, life.facts, cache=folder, features=["envelope"])
    return folder


def write_life(folder: Path, **options: Any) -> None:
    """A simulated life, as a file for each snapshot."""
    folder.mkdir(parents=True)
    for number, snapshot in enumerate(rulcore.simulate_bearing(**options).snapshots, start=1):
        np.save(folder / f"{number}.npy", snapshot.T)


def copy_of(folder: Path, name: str = "data_cache") -> Path:
    return Path(shutil.copytree(folder, name, symlinks=True))
