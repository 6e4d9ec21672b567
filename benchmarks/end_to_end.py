"""``rulcore extract`` beside the fastest peers glued together: ``python -m benchmarks.end_to_end DATA``.

DATA holds XJTU-SY recordings. Ours is the whole command on every bearing of the first condition, start-up and writing
included. The peers compute the same kernels in a warm process pool on an even sample of those files, and store nothing.
With --release, both versions extract with their defaults by turns, and a PRONOSTIA bearing too if DATA has one.
"""

import itertools
import multiprocessing
import os
import tempfile
import time
from pathlib import Path

import click
import numpy as np
import polars as pl
from scipy import stats
from threadpoolctl import threadpool_limits

from benchmarks import cases_counting, cases_decomposition, cases_envelope, cases_fuzzy
from benchmarks.commands import RULCORE, Figures, data_argument, json_file_option, release_option, run
from benchmarks.full_size import LIVES
from benchmarks.recordings import find_bearing

SAMPLES = 2_048
_SNAPSHOTS_PER_CORE = 12
_TURNS = 3


def with_peers(path: Path) -> None:
    """The peers' calls are those of the speed suite. They are spared the kurtosis band and the modes' features."""
    for channel in np.ascontiguousarray(pl.read_csv(path).to_numpy().T):
        head = channel[:SAMPLES]
        stats.describe(channel)
        cases = [case for topic in (cases_counting, cases_fuzzy) for case in topic.cases(head, "", quick=False)]
        cases += [case for case in cases_decomposition.cases(head, "", quick=False) if case.kernel == "CEEMDAN"]
        for case in cases:
            case.peer()
        cases_envelope.with_scipy(channel.astype(np.float32), None)


def _warm_up(path: Path) -> None:
    threadpool_limits(1)
    with_peers(path)


def peer_seconds_per_snapshot(files: list[Path], cores: int) -> float:
    """From the time inside the workers, so that neither their start nor an idle tail counts against the peers."""
    sample = [files[index] for index in np.linspace(0, len(files) - 1, _SNAPSHOTS_PER_CORE * cores, dtype=int)]
    with multiprocessing.get_context("spawn").Pool(cores, _warm_up, [files[0]]) as pool:
        return float(np.mean(pool.map(_timed_peers, sample, chunksize=1))) / cores


def _timed_peers(path: Path) -> float:
    started = time.perf_counter()
    with_peers(path)
    return time.perf_counter() - started


def add_release(figures: Figures, name: str, data: Path, release: Path) -> None:
    """The best of some turns each, so that one in which the release compiles its kernels does not count."""
    seconds: dict[Path, list[float]] = {release: [], RULCORE: []}
    for _, program in itertools.product(range(_TURNS), seconds):
        with tempfile.TemporaryDirectory() as cache:
            seconds[program].append(run(program, "extract", data, "--cache", cache).seconds)
    theirs, ours = min(seconds[release]), min(seconds[RULCORE])
    figures.add(f"Defaults on {name}: the release's seconds", theirs)
    figures.add(f"Defaults on {name}: our seconds", ours)
    figures.add(f"Defaults on {name}: ratio (floor 0.91)", theirs / ours)


@click.command(help=__doc__)
@data_argument
@release_option
@json_file_option
def main(data: Path, python: Path | None, json_file: Path | None) -> None:
    bearing = find_bearing(data)
    condition, cores = bearing[0].parent.parent, os.cpu_count() or 1
    files = sorted(condition.glob("Bearing*/*.csv"))
    figures = Figures()
    with tempfile.TemporaryDirectory() as name:
        caches = (("--cache", Path(name) / str(number)) for number in itertools.count())
        run(RULCORE, "extract", bearing[0].parent, *next(caches))  # Compiles, and fills the page cache.
        ours = figures.add_extraction(f"--samples {SAMPLES}", condition, "--samples", SAMPLES, *next(caches))
        peers = peer_seconds_per_snapshot(files, cores)
        figures.add(f"Peers on {SAMPLES} samples: ms per snapshot", 1e3 * peers)
        figures.add("Ratio, end to end (floor 25, goal 60)", peers * len(files) / ours.seconds)
        figures.add_extraction("Defaults", condition, *next(caches))
        whole = figures.add_extraction("--samples all", bearing[0].parent, "--samples", "all", *next(caches))
        snapshots, pace = sum(map(sum, LIVES.values())), whole.seconds / len(bearing)
        figures.add(f"--samples all: minutes for {snapshots:,} at that pace", pace * snapshots / 60)
    if python:
        add_release(figures, "XJTU-SY", condition, python.with_name(RULCORE.name))
        if short := [first.parent for first in data.rglob("acc_00001.csv")]:
            shortest = min(short, key=lambda folder: len(list(folder.iterdir())))
            add_release(figures, f"PRONOSTIA's {shortest.name}", shortest, python.with_name(RULCORE.name))
    figures.save(json_file)


if __name__ == "__main__":
    main()
