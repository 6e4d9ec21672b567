"""Speed cases of variational mode decomposition."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
from vmdrs_py import VMD

import rulcore
from benchmarks.case import Case
from rulcore.kernels.decomposition.vmd import VariationalModes
from tests.references.vmd import variational_modes

_ALPHA, _TOLERANCE = 2000, 1e-7
_EVENLY_SPACED = 1
_LONGEST = 2**15  # Beyond it, the peer and the reference take minutes.


def _case(signal: np.ndarray, setting: str, modes: int = 5, tau: float = 0.0) -> Case:
    rows = np.atleast_2d(signal).astype(float)

    def ours() -> VariationalModes:
        return rulcore.vmd(signal, modes=modes, alpha=_ALPHA, tau=tau, tol=_TOLERANCE)

    def peer(x: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return VMD(x, _ALPHA, tau, modes, 0, _EVENLY_SPACED, _TOLERANCE)

    def error_in_deviations() -> float:
        """Of the first signal. To stop at an earlier iterate than the one that the peer returns is a wrong result."""
        result, first = ours(), rows[0]
        if np.ravel(result.iterations)[0] < len(peer(first)[2]) - 1:
            return np.inf
        expected = variational_modes(first, modes, _ALPHA, tau, _TOLERANCE)[0]
        return abs(result.imfs.reshape(-1, *expected.shape)[0] - expected).max() / first.std()

    return Case(
        "VMD", setting, ours, "vmdrs-py", lambda: list(map(peer, rows)), error_in_deviations, 1e-8, 1, rows=len(rows)
    )


def cases(signal: np.ndarray, setting: str, quick: bool) -> Iterator[Case]:
    yield replace(_case(signal, setting), goal=20)


def off_path_cases(signals: Mapping[str, np.ndarray]) -> Iterator[Case]:
    usual = signals["2,560"]
    for name, signal in {**signals, "2,187": usual[:2_187], "2,053": usual[:2_053]}.items():
        if signal.shape[-1] <= _LONGEST:
            yield _case(signal, name)
    for modes in (2, 3, 7, 10):
        yield _case(usual, f"2,560, {modes} modes", modes)
    yield _case(usual, "2,560, tau 0.1", tau=0.1)
