"""The speed suite: ``python -m benchmarks.speed DATA``.

Each ``cases_<topic>.py`` beside this file gives its rows through ``cases`` and ``off_path_cases``. `release.py` gives
those against an installed release.
"""

import importlib
import json
import os
import platform
import time
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

import click
from threadpoolctl import threadpool_limits

from benchmarks import recordings, release
from benchmarks.case import Case, SelfTimed
from benchmarks.commands import release_option

_ROUND_SECONDS = 0.005
_ONCE_SECONDS = 5.0  # A peer this slow runs once: warming it changes nothing.
_ROW = "{:<18} {:<24} {:>10} {:>10} {:<11} {:>9} {:>6} {:>6} {:>8}  {}"


@dataclass(frozen=True)
class Result:
    """A measured `Case`. Times are per signal."""

    kernel: str
    setting: str
    ours_ms: float
    peer_ms: float
    peer: str
    ratio: float
    floor: float
    goal: float | None
    error: float
    tolerance: float
    correct: bool

    def verdict(self) -> str:
        if not self.correct:
            return "WRONG RESULT"
        if self.ratio < self.floor:
            return "under floor"
        if not self.goal:
            return "floor met"
        return "goal met" if self.ratio >= self.goal else "under goal"

    def row(self) -> str:
        times = f"{self.ours_ms:.4f}", f"{self.peer_ms:.4f}"
        ratios = f"{self.ratio:.2f}x", f"{round(self.floor, 2):g}x", f"{self.goal:g}x" if self.goal else "-"
        return _ROW.format(self.kernel, self.setting, *times, self.peer, *ratios, f"{self.error:.0e}", self.verdict())


def _seconds(call: Callable[[], object], repeats: int = 1) -> float:
    """Processor time of all threads, so that neither a busy machine nor a hidden thread pool bends a ratio."""
    if isinstance(call, SelfTimed):
        return call.seconds(repeats)
    start = time.process_time()
    for _ in range(repeats):
        call()
    return (time.process_time() - start) / repeats


def run_case(case: Case, budget: float) -> Result:
    """Check the result, then time both sides in alternating rounds for about `budget` seconds, keeping the best."""
    error = float(case.error())
    case.ours()
    ours, peer = _seconds(case.ours), _seconds(case.peer)
    rounds, end = 0, time.perf_counter() + budget
    while rounds < 2 or time.perf_counter() < end:
        ours = min(ours, _seconds(case.ours, 1 + int(_ROUND_SECONDS / max(ours, 1e-6))))
        if peer < _ONCE_SECONDS and (rounds == 0 or peer < budget):
            peer = min(peer, _seconds(case.peer, 1 + int(_ROUND_SECONDS / max(peer, 1e-6))))
        rounds += 1
    ours, peer = 1e3 * ours / case.rows, 1e3 * peer * case.peer_scale / case.rows
    targets, check = (case.floor, case.goal), (error, case.tolerance, error <= case.tolerance)
    return Result(case.kernel, case.setting, ours, peer, case.peer_name, peer / ours, *targets, *check)


def _cases(files: list[Path], quick: bool, off_path: bool, python: Path | None) -> Iterator[Case]:
    signals = recordings.off_path_signals(files) if off_path else recordings.headline_signals(files)
    for path in sorted(Path(__file__).parent.glob("cases_*.py")):
        topic = importlib.import_module(f"benchmarks.{path.stem}")
        if off_path:
            yield from topic.off_path_cases(signals)
        else:
            for setting, signal in signals.items():
                yield from topic.cases(signal, setting, quick)
    if python:
        yield from release.cases(python, signals)


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--quick", is_flag=True, help="Fewer rounds, and the slowest peers on a share of their work.")
@click.option("--off-path", is_flag=True, help="Other lengths, settings, shapes and types.")
@release_option
@click.option("--only", multiple=True, metavar="KERNEL", help="Only this kernel, as the table names it. Repeatable.")
@click.option("--json", "json_file", type=click.Path(dir_okay=False, path_type=Path), help="Also write the rows here.")
def main(
    data: Path, quick: bool, off_path: bool, python: Path | None, only: tuple[str, ...], json_file: Path | None
) -> None:
    """Time rulcore beside the fastest peers, on one thread, and check its results. DATA holds XJTU-SY recordings."""
    if python and off_path:
        raise click.UsageError("--release times the headline signals only. Leave out --off-path.")
    if not (files := recordings.find_bearing(data)):
        raise click.UsageError(f"No XJTU-SY bearing (a folder like Bearing1_1, with 1.csv to 10.csv) is under {data}.")
    os.environ.update(NUMBA_NUM_THREADS="1", RAYON_NUM_THREADS="1", OMP_NUM_THREADS="1")  # Before the cases load.
    click.echo(f"Recordings: {files[0].parent}")
    click.echo(_ROW.format("kernel", "setting", "ours ms", "peer ms", "peer", "ratio", "floor", "goal", "error", ""))
    results, kernels = [], set()
    with threadpool_limits(1):
        for case in _cases(files, quick, off_path, python):
            kernels.add(case.kernel)
            if not only or case.kernel.lower() in map(str.lower, only):
                results.append(run_case(case, 0.15 if off_path else 0.5 if quick else 2.0))
                click.echo(results[-1].row())
    if not results:
        raise click.UsageError(f"No kernel is named {', '.join(only)}. Choose from {', '.join(sorted(kernels))}.")
    if json_file:
        report = {"machine": platform.platform(), "recordings": str(files[0].parent), "quick": quick}
        json_file.write_text(json.dumps(report | {"rows": list(map(asdict, results))}, indent=2) + "\n")
    if wrong := [f"{result.kernel} ({result.setting})" for result in results if not result.correct]:
        raise click.ClickException(f"Results differ from their references: {', '.join(wrong)}.")


if __name__ == "__main__":
    main()
