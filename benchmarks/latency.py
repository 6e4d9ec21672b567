"""The waits that a user feels: ``python -m benchmarks.latency DATA``. Start-up, compilation, Ctrl-C and monitoring."""

import json
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import click
import numpy as np

import rulcore
from benchmarks.commands import RULCORE, Figures, data_argument, json_file_option, run
from benchmarks.recordings import find_bearing

_FIRST_ENTROPY = "import numpy, rulcore; rulcore.sample_entropy(numpy.sin(numpy.arange(2048)))"
_EVERY_KERNEL = """
import numpy, rulcore
from rulcore.extraction import compute_bearing
for samples in (2048, 32768):
    run = rulcore.simulate_bearing(snapshots=1, samples=samples)
    compute_bearing(run.snapshots, run.facts)
x = run.snapshots[0, :, :500].astype(float)
rulcore.emd(x), rulcore.eemd(x, trials=2), rulcore.envelope_spectrum(x, 1.0)
rulcore.fuzzy_entropy(x, n=1), rulcore.fuzzy_entropy(x, m=3), rulcore.permutation_entropy(x, m=6)
rulcore.approximate_entropy(x, m=3), rulcore.sample_entropy(x, m=3)
"""
_TIMED_ARRIVALS = 15
_SHORT_SAMPLES = 2560
_SHORT_FACTS = """
sample_rate = 25600
interval = 10
channels = ["horizontal", "vertical"]
units = "g"
speed_rpm = 2100
geometry = { balls = 8, ball_diameter_mm = 7.92, pitch_diameter_mm = 34.55 }
"""


def median_seconds(*words: object) -> float:
    return statistics.median(run(*words).seconds for _ in range(7))


def interrupt_seconds(bearing: Path, cache: Path) -> float:
    command = [RULCORE, "extract", bearing, "--samples", "all", "--cache", cache]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        time.sleep(4)
        process.send_signal(signal.SIGINT)
        started = time.perf_counter()
    return time.perf_counter() - started


def _samples_of(file: Path) -> np.ndarray:
    return np.loadtxt(file, delimiter=",", skiprows=1)


def short_snapshots(files: Sequence[Path], scratch: Path) -> list[Path]:
    """The real files cut into pieces as long as PRONOSTIA's, of which a history of 50,000 takes minutes to read."""
    (folder := scratch / "short" / "rig" / "bearing").mkdir(parents=True)
    samples = np.vstack([_samples_of(file) for file in files])
    pieces = [folder / f"{number}.npy" for number in range(len(samples) // _SHORT_SAMPLES)]
    for number, piece in enumerate(pieces):
        np.save(piece, samples[number * _SHORT_SAMPLES :][:_SHORT_SAMPLES])
    return pieces


def arrival_seconds(model: Path, files: Sequence[Path], earlier: int, scratch: Path) -> list[float]:
    """From a file's arrival to its line, after `earlier` snapshots. The life is stretched by repeating real files."""
    folder = scratch / f"live{earlier}" / files[0].parent.parent.name / files[0].parent.name
    folder.mkdir(parents=True)
    if (suffix := files[0].suffix) == ".npy":
        (folder / "rulcore.toml").write_text(_SHORT_FACTS)
    total = earlier + _TIMED_ARRIVALS
    sources = [files[number * len(files) // total].resolve() for number in range(total)]
    for number, source in enumerate(sources[:earlier], start=1):
        (folder / f"{number}{suffix}").symlink_to(source)
    command = [RULCORE, "monitor", model, folder, "--json", "--cache", scratch / "state"]
    waits = []
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        lines = (json.loads(line)["snapshot"] for line in process.stdout or ())
        next(number for number in lines if number == earlier)
        for number, source in enumerate(sources[earlier:], start=earlier + 1):
            time.sleep(0.3)
            shutil.copy(source, folder / f"{number}{suffix}")
            started = time.perf_counter()
            next(lines)
            waits.append(time.perf_counter() - started)
        process.kill()
    return waits


@click.command()
@data_argument
@click.option("--model", "models", multiple=True, default=["default"], help="A model to monitor with. Repeatable.")
@json_file_option
def main(data: Path, models: Sequence[str], json_file: Path | None) -> None:
    """DATA holds two or more XJTU-SY bearings of one condition. The first is monitored; the others train the model."""
    files = find_bearing(data)
    figures = Figures()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        rulcore.extract(files[0].parent.parent, cache=scratch / "cache", progress=False)
        figures.add("rulcore --help: seconds", median_seconds(RULCORE, "--help"))
        figures.add("Import and a first entropy: seconds", median_seconds(sys.executable, "-c", _FIRST_ENTROPY))
        cold = run(sys.executable, "-c", _EVERY_KERNEL, NUMBA_CACHE_DIR=str(scratch / "kernels"))
        figures.add("Compiling every kernel: seconds", cold.seconds)
        figures.add("Ctrl-C during --samples all: seconds", interrupt_seconds(files[0].parent, scratch / "stopped"))
        np.savetxt(
            scratch / "ten.csv", np.vstack([_samples_of(file) for file in files[-8:]]), delimiter=",", fmt="%.6f"
        )
        options = ("--sample-rate", 25_600, "--rpm", 2100, "--geometry", "8,7.92,34.55")
        figures.add(
            "diagnose, 10 s in a CSV file: seconds", median_seconds(RULCORE, "diagnose", scratch / "ten.csv", *options)
        )
        others = [b for b in rulcore.Cache(scratch / "cache").bearings() if b.facts.name != files[0].parent.name]
        short = short_snapshots(files, scratch)
        for model in models:
            rulcore.train(others, model=model).save(scratch / "model.h5")
            cases = [("snapshots", files, (10, 2500))]
            if model == "default":  # It reads only statistics, so it takes snapshots of another length too.
                cases.append(("short snapshots", short, (10, 5000, 50_000)))
            for kind, sources, histories in cases:
                for earlier in histories:
                    waits = arrival_seconds(scratch / "model.h5", sources, earlier, scratch / model)
                    title = f"monitor, {model}, after {earlier:,} {kind}"
                    figures.add(f"{title}: median ms", 1e3 * statistics.median(waits))
                    figures.add(f"{title}: longest ms", 1e3 * max(waits))
    figures.save(json_file)


if __name__ == "__main__":
    main()
