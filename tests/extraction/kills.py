"""Kill extractions at random moments. A process of its own, since forking beside TensorFlow's threads is unsafe."""

import multiprocessing
import random
import shutil
import sys
import time
from pathlib import Path

import numpy as np
import polars  # noqa: F401 - children inherit it, so that kills fall in the work and not in this import

import rulcore
from rulcore.extraction import job
from tests.in_memory import compute_bearing
from tests.rigs import assert_same_caches, cache_contents, files_in, write_rig


def extract(rig, cache, samples="all"):
    rulcore.extract(rig, cache=cache, features=["entropy", "envelope"], samples=samples, progress=False)


def run(*arguments, lifetime=None):
    process = multiprocessing.get_context("fork").Process(target=extract, args=arguments)
    process.start()
    process.join(lifetime)
    process.kill()
    process.join()
    return process.exitcode


def main(folder):
    rig = write_rig(folder / "rig", snapshots=6)
    job.CHECKPOINT_SECONDS = 0  # Nearly every moment is then in the middle of a write.
    run_of_arrays = rulcore.simulate_bearing(snapshots=1, samples=256)
    compute_bearing(run_of_arrays.snapshots, run_of_arrays.facts)  # Children inherit the kernels.
    assert run(rig, folder / "older", 128) == 0
    started = time.perf_counter()
    assert run(rig, folder / "clean") == 0
    duration = time.perf_counter() - started
    clean, moments, kills = cache_contents(folder / "clean"), random.Random(0), 0
    while kills < 50:
        cache = folder / "killed"
        if kills % 2:
            shutil.copytree(folder / "older", cache)
        kills += run(rig, cache, lifetime=moments.uniform(0, duration)) < 0
        for summary in rulcore.Cache(cache).summary():
            assert summary["error"] is None or "unfinished" in summary["error"], summary
            if summary["error"] is None:
                bearing = rulcore.Cache(cache)[summary["name"]]
                np.testing.assert_equal(
                    bearing["vertical_envelope"], clean[f"rig/{summary['name']}"]["vertical_envelope"]
                )
        assert run(rig, cache) == 0
        assert_same_caches(cache, folder / "clean")
        assert files_in(cache).keys() == files_in(folder / "clean").keys()
        shutil.rmtree(cache)
    print(kills, "kills")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
