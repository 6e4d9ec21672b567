"""Speed cases of EMD and CEEMDAN, with 8 modes and 10 sifts a mode.

Nanoseconds per sample per sift are a row's milliseconds times 1e6, over the samples times 80 (EMD) or 8,000 (CEEMDAN).
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial

import numpy as np
import pyemd_rs
from PyEMD import EMD

import rulcore
from benchmarks.case import Case
from rulcore.kernels.decomposition.noise import STORE
from tests.references import decomposition as references

_MODES = 8
_TRIALS = 100
_TEN_SIFTS = {"max_imf": _MODES, "max_iteration": 11, "svar_thresh": 0, "energy_ratio_thresh": 0, "std_thresh": 0}
_CHECKED_SAMPLES = 32_768
_CHECKED_TRIALS = 2
_TOLERANCE = 1e-3


def _error(name: str, signal: np.ndarray, **options: int) -> Callable[[], float]:
    """The worst mode's median distance from the float64 reference, in standard deviations of the signal.

    The median, since rounding can decide a near tie between two samples, which changes the modes around that spot.
    """
    x = np.atleast_2d(signal)[0, :_CHECKED_SAMPLES]

    def error() -> float:
        ours = getattr(rulcore, name)([x], max_imfs=_MODES, **options).imfs[0]
        expected = getattr(references, name)(x.astype(float), _MODES, **options)
        return np.median(abs(ours - expected), axis=1).max() / x.std()

    return error


def _peer(decompose: Callable[[np.ndarray], object], signal: np.ndarray) -> Callable[[], object]:
    return lambda: [decompose(np.ascontiguousarray(row, dtype=float)) for row in np.atleast_2d(signal)]


def _emd(signal: np.ndarray, setting: str) -> Case:
    return Case(
        kernel="EMD",
        setting=setting,
        ours=partial(rulcore.emd, signal, max_imfs=_MODES),
        peer_name="pyemd-rs",
        peer=_peer(partial(pyemd_rs.emd, **_TEN_SIFTS), signal),
        error=_error("emd", signal),
        tolerance=_TOLERANCE,
        floor=2,
        rows=len(np.atleast_2d(signal)),
    )


def _ceemdan(signal: np.ndarray, setting: str, peer_trials: int) -> Case:
    """The peer's time is scaled up from `peer_trials`."""
    peer = partial(pyemd_rs.ceemdan, trials=peer_trials, seed=0, epsilon=0.2, parallel=False, **_TEN_SIFTS)
    return replace(
        _emd(signal, setting if peer_trials == _TRIALS else f"{setting}, peer {peer_trials} trials"),
        kernel="CEEMDAN",
        ours=partial(rulcore.ceemdan, signal, max_imfs=_MODES, trials=_TRIALS),
        peer=_peer(peer, signal),
        error=_error("ceemdan", signal, trials=_CHECKED_TRIALS),
        peer_scale=_TRIALS / peer_trials,
    )


def _s_number(signal: np.ndarray, setting: str) -> Case:
    """pyemd-rs has no such rule. PyEMD's does not ask the counts to stay the same, so it can stop sooner."""
    rule = {"s_number": 4, "max_sifts": 50}
    return replace(
        _emd(signal, f"{setting}, S-number 4"),
        ours=partial(rulcore.emd, signal, max_imfs=_MODES, **rule),
        peer_name="PyEMD",
        peer=_peer(partial(EMD(FIXE_H=4, MAX_ITERATION=51).emd, max_imf=_MODES), signal),
        error=_error("emd", signal, **rule),
    )


def cases(signal: np.ndarray, setting: str, quick: bool) -> Iterator[Case]:
    yield replace(_emd(signal, setting), floor=12, goal=27)
    warm = _ceemdan(signal, setting, 10 if quick and signal.size > 2_048 else _TRIALS)
    yield replace(warm, floor=30, goal=80)
    yield replace(warm, kernel="CEEMDAN first call", ours=lambda: (STORE.clear(), warm.ours()))


def off_path_cases(signals: Mapping[str, np.ndarray]) -> Iterator[Case]:
    for name, signal in signals.items():
        yield _emd(signal, name)
        yield _ceemdan(signal, name, 10 if signal.size < 30_000 else 5 if signal.size < 100_000 else 2)
    for name in "500", "2,560", "worn":
        yield _s_number(signals[name], name)
