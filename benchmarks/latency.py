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

import rulcore
from benchmarks.commands import RULCORE, Figures, data_argument, json_file_option, run
from benchmarks.recordings import find_bearing, linked

_FIRST_ENTROPY = "import numpy, rulcore; rulcore.sample_entropy(numpy.sin(numpy.arange(2048)))"
_TIMED_ARRIVALS = 15
_HISTORIES = (10, 500)


def median_seconds(*words: object) -> float:
    return statistics.median(run(*words).seconds for _ in range(7))


def compilation_seconds(files: Sequence[Path], scratch: Path) -> float:
    """How much longer an extraction takes with nothing compiled."""
    few = linked(files[:2], scratch / "few")
    cold, warm = (
        run(RULCORE, "extract", few, "--cache", scratch / name, NUMBA_CACHE_DIR=str(scratch / "kernels")).seconds
        for name in ("cold", "warm")
    )
    return cold - warm


def interrupt_seconds(bearing: Path, cache: Path) -> float:
    command = [RULCORE, "extract", bearing, "--samples", "all", "--cache", cache]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        time.sleep(4)
        process.send_signal(signal.SIGINT)
        started = time.perf_counter()
    return time.perf_counter() - started


def arrival_seconds(model: Path, files: Sequence[Path], earlier: int, scratch: Path) -> list[float]:
    """From a file's arrival to its line, after `earlier` snapshots. The life is stretched by repeating real files."""
    total = earlier + _TIMED_ARRIVALS
    sources = [files[number * len(files) // total] for number in range(total)]
    folder = linked(sources[:earlier], scratch / f"live{earlier}")
    command = [RULCORE, "monitor", model, folder, "--json", "--cache", scratch / "state"]
    waits = []
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        lines = (json.loads(line)["snapshot"] for line in process.stdout or ())
        next(number for number in lines if number == earlier)
        for number, source in enumerate(sources[earlier:], start=earlier + 1):
            time.sleep(0.3)
            shutil.copy(source, folder / f"{number}.csv")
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
        figures.add("Compiling for a first extract: seconds", compilation_seconds(files, scratch))
        figures.add("Ctrl-C during --samples all: seconds", interrupt_seconds(files[0].parent, scratch / "stopped"))
        others = [b for b in rulcore.Cache(scratch / "cache").bearings() if b.facts.name != files[0].parent.name]
        for model in models:
            rulcore.train(others, model=model).save(scratch / "model.h5")
            for earlier in _HISTORIES:
                waits = arrival_seconds(scratch / "model.h5", files, earlier, scratch / model)
                title = f"monitor, {model}, after {earlier:,} snapshots"
                figures.add(f"{title}: median ms", 1e3 * statistics.median(waits))
                figures.add(f"{title}: longest ms", 1e3 * max(waits))
    figures.save(json_file)


if __name__ == "__main__":
    main()
