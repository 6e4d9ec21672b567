"""Speed cases against an installed release. Each side runs in a process of its own, built for the same vectors."""

import os
import pickle
import platform
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import click
import numpy as np

from benchmarks.case import Case, SelfTimed

_NO_SLOWER = 1 / 1.1
_CEEMDAN = {"max_imfs": 8, "sifts": 10, "trials": 100}
_NARROWER = {
    "256-bit": {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx2,+fma,+bmi,+bmi2,+popcnt"},
    "128-bit": {"NUMBA_CPU_NAME": "nehalem", "NUMBA_CPU_FEATURES": "+sse4.2,+popcnt"},
}


@dataclass
class _Worker:
    """An interpreter that runs `worker.py`, from its first request until `stack` closes."""

    python: Path | str
    target: Mapping[str, str]
    stack: ExitStack

    @cached_property
    def _process(self) -> subprocess.Popen:
        cache = {"NUMBA_CACHE_DIR": self.stack.enter_context(tempfile.TemporaryDirectory())} if self.target else {}
        command = [self.python, "-I", Path(__file__).with_name("worker.py")]
        environment = {**os.environ, **self.target, **cache}
        return self.stack.enter_context(
            subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment)
        )

    def ask(self, *request: Any) -> Any:
        try:
            pickle.dump(request, self._process.stdin)
            self._process.stdin.flush()
            return pickle.load(self._process.stdout)
        except (EOFError, BrokenPipeError):
            raise click.ClickException(f"{self.python} could not run rulcore.{request[0]}; see above.") from None


@dataclass(frozen=True)
class _Call(SelfTimed):
    worker: _Worker
    request: tuple

    def __call__(self) -> Any:
        return self.seconds(0)

    def seconds(self, repeats: int) -> Any:
        return self.worker.ask(*self.request, repeats)


def _distance(ours: Any, theirs: Any) -> float:
    """The difference of two results, as a share of their size. Of modes, the worst median, as ties may flip."""
    if not isinstance(theirs, dict):
        return np.max(abs(ours - theirs)) / max(np.max(abs(theirs)), 1)
    if "imfs" in theirs:
        return np.median(abs(ours["imfs"] - theirs["imfs"]), axis=-1).max() / theirs["imfs"].sum(axis=0).std()
    return max(_distance(ours[name], value) for name, value in theirs.items())


@dataclass(frozen=True)
class _Pair:
    """This checkout and the release, on one signal."""

    workers: list[_Worker]
    signal: np.ndarray
    setting: str

    def case(
        self,
        kernel: str,
        name: str,
        *arguments: Any,
        goal: float | None = None,
        tolerance: float = 1e-9,
        **options: Any,
    ) -> Case:
        request = name, (self.signal, *arguments), options, kernel.endswith("first call")
        ours, theirs = (_Call(worker, request) for worker in self.workers)
        return Case(
            kernel,
            self.setting,
            ours,
            "release",
            theirs,
            lambda: _distance(ours(), theirs()),
            tolerance,
            _NO_SLOWER,
            goal,
        )

    def decompositions(self, suffix: str = "", goal: float | None = 1.5) -> Iterator[Case]:
        yield self.case(f"EMD{suffix}", "emd", tolerance=1e-3, max_imfs=8)
        yield self.case(f"EEMD{suffix}", "eemd", tolerance=1e-3, max_imfs=8, trials=20)
        yield self.case(f"CEEMDAN{suffix}", "ceemdan", goal=goal, tolerance=1e-3, **_CEEMDAN)

    def kernels(self) -> Iterator[Case]:
        yield self.case("ApEn", "approximate_entropy")
        yield self.case("SampEn", "sample_entropy")
        yield self.case("PmEn", "permutation_entropy")
        yield self.case("DisEn", "dispersion_entropy")
        yield self.case("SDEn", "symbolic_dynamic_entropy")
        yield self.case("ReEn", "relative_entropy", 0.8 * self.signal[::-1])
        yield self.case("FuEn", "fuzzy_entropy", tolerance=1e-5)
        yield self.case("FuEn m = 3", "fuzzy_entropy", goal=4 if self.signal.size > 2_048 else 1, tolerance=1e-5, m=3)
        yield self.case("Statistics", "time_statistics")
        yield from self.decompositions()
        yield self.case("CEEMDAN first call", "ceemdan", goal=1.5, tolerance=1e-3, **_CEEMDAN)


def cases(python: Path, signals: Mapping[str, np.ndarray]) -> Iterator[Case]:
    """The kernels of release 0.1.0, whose interpreter is `python`; on x86, the decompositions on narrower vectors too.

    The envelope spectrum is left out: its goal is set against SciPy, whose transforms it uses.
    """
    targets = {"": {}} | (_NARROWER if platform.machine() in ("x86_64", "AMD64") else {})
    for width, target in targets.items():
        with ExitStack() as stack:
            workers = [_Worker(interpreter, target, stack) for interpreter in (sys.executable, python)]
            for setting, signal in signals.items():
                pair = _Pair(workers, signal, setting)
                if width:
                    yield from pair.decompositions(f" {width}", 2 if width == "128-bit" else None)
                else:
                    yield from pair.kernels()
