"""Time every command and public function at its usual size and at ten times it: ``python -m benchmarks.sizes``.

The inputs are simulated, and a command's time includes its start-up. Cases that grow too steeply come first, and then
the slowest. NAMES pick the cases whose names hold one of them.
"""

import importlib
import json
import resource
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import chdir
from dataclasses import asdict, dataclass
from pathlib import Path

import click

from benchmarks.commands import Usage, json_file_option
from benchmarks.sizes_case import Case
from rulcore.core.text_tables import Table

_FACTOR = 10
_TOO_STEEP = 25
"""Past this ratio, a logarithm or the processor's caches no longer explain the growth."""
_REPEAT_SECONDS, _ONCE_SECONDS = 0.2, 1.0

Clock = Callable[[], float]


@dataclass(frozen=True)
class Result:
    """`peak_megabytes` is a command's, at the larger size."""

    case: str
    usual_size: str
    usual_seconds: float
    tenfold_seconds: float
    peak_megabytes: float | None
    is_quadratic: bool

    @property
    def ratio(self) -> float:
        return self.tenfold_seconds / self.usual_seconds

    @property
    def is_too_steep(self) -> bool:
        return self.ratio > _TOO_STEEP * (_FACTOR if self.is_quadratic else 1)

    def row(self) -> list[object]:
        times = 1e3 * self.usual_seconds, 1e3 * self.tenfold_seconds
        remark = "too steep" if self.is_too_steep else "counts pairs" if self.is_quadratic else ""
        return [self.case, self.usual_size, *times, self.ratio, self.peak_megabytes, remark]


def all_cases() -> list[Case]:
    """Each ``sizes_<topic>.py`` beside this file holds cases under any names, alone or in lists."""
    paths = sorted(Path(__file__).parent.glob("sizes_*.py"))
    values = [value for path in paths for value in vars(importlib.import_module(f"benchmarks.{path.stem}")).values()]
    return [one for value in values for one in (value if isinstance(value, list) else [value]) if isinstance(one, Case)]


def _processor_time() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def _best(case: Case, size: int, clock: Clock) -> tuple[float, object]:
    """The shortest of some timings, and what the call returned.

    A first call may compile, or fill a cache. Only a long one at the larger size is not repeated.
    """
    times: list[float] = []
    end = time.perf_counter() + _REPEAT_SECONDS
    while len(times) < 2 or time.perf_counter() < end:
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            call = case.prepare(size)
            started = clock()
            returned = call()
            times.append(clock() - started)
        if size > case.usual and times[0] > _ONCE_SECONDS:
            break
    return min(times), returned


def measure(case: Case, clock: Clock) -> Result:
    usual, _ = _best(case, case.usual, clock)
    tenfold, returned = _best(case, _FACTOR * case.usual, clock)
    peak = returned.peak_megabytes if isinstance(returned, Usage) else None
    return Result(case.name, f"{case.usual:,} {case.unit}", usual, tenfold, peak, case.is_quadratic)


@click.command(help=__doc__)
@click.argument("names", nargs=-1)
@click.option("--cpu", is_flag=True, help="Count processor time over all cores, which a busy machine bends less.")
@json_file_option
def main(names: Sequence[str], cpu: bool, json_file: Path | None) -> None:
    cases = all_cases()
    for name in names:
        if not any(name in " ".join([case.name, *case.also]) for case in cases):
            raise click.UsageError(f"No case has {name!r} in its name. There are: {'; '.join(c.name for c in cases)}.")
    results = []
    for case in cases:
        if not names or any(name in " ".join([case.name, *case.also]) for name in names):
            click.echo(f"Timing {case.name}", err=True)
            results.append(measure(case, _processor_time if cpu else time.perf_counter))
    results.sort(key=lambda result: (result.is_too_steep, result.tenfold_seconds), reverse=True)
    header = ("case", "usual size", "ms", "ms at ten times", "ratio", "peak MB", "")
    click.echo(Table(header, [result.row() for result in results], digits=2).text())
    if json_file:
        json_file.write_text(json.dumps([asdict(one) | {"ratio": one.ratio} for one in results], indent=2) + "\n")


if __name__ == "__main__":
    main()
