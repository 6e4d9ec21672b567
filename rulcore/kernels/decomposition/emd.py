"""Empirical mode decomposition (EMD), and its noise-assisted forms EEMD and CEEMDAN."""

import math
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
from numpy.typing import ArrayLike

from rulcore.core.errors import RulcoreError
from rulcore.kernels.decomposition.mode_extraction import (
    PROGRESS,
    AddedNoise,
    StopRule,
    add_modes,
    add_trials,
    decompose,
    next_stage,
)
from rulcore.kernels.decomposition.noise import Noise, noise_modes
from rulcore.kernels.decomposition.sifting_workspace import allocate
from rulcore.kernels.decomposition.white_noise import white_noise
from rulcore.kernels.parallel import spread, worker_count
from rulcore.kernels.signals import as_rows, check_integer, check_positive
from rulcore.kernels.simd.vector_math import aligned_empty

LONGEST = 2**23
"""Positions of knots, mirrored ones included, must be exact in float32."""

VARIANTS = ("torres", "colominas")
_SAMPLES_WORTH_A_THREAD = 2**16
_SAMPLES_AT_ONCE = 2**13


@dataclass(frozen=True)
class Decomposition:
    """``imfs.sum(axis=-2) + residue`` is the signal.

    `imfs`, of shape ``(..., modes, n)``, runs from the fastest mode to the slowest, and `counts` says how many modes
    each signal has. In a batch, zeros fill up to `max_imfs`, or without it up to the largest count.
    """

    imfs: np.ndarray
    residue: np.ndarray
    counts: np.ndarray


@dataclass(frozen=True)
class _Ensemble:
    trials: int
    noise: float
    seed: int
    rule: StopRule


def emd(
    x: ArrayLike, *, max_imfs: int | None = None, sifts: int = 10, s_number: int | None = None, max_sifts: int = 1000
) -> Decomposition:
    """Empirical mode decomposition (Huang et al., 1998): the modes `imfs`, fastest first, and a `residue`.

    Envelopes are cubic splines with mirrored ends, and a plateau's extremum lies at its middle. A residue with fewer
    than three extrema ends the decomposition, so a constant or a ramp has no modes. NaN and infinity are refused.

    Parameters
    ----------
    x : array of shape (..., n)
        One signal or a batch.
    max_imfs : int, optional
        The most modes, up to 100. The residue is not one of them.
    sifts : int
        How often each mode is sifted.
    s_number : int, optional
        In place of `sifts`, stop once the numbers of extrema and zero crossings have stayed the same, and within one of
        each other, for this many sifts.
    max_sifts : int
        The limit on sifts under `s_number`.

    Examples
    --------
    >>> rulcore.emd(np.tile([0, 1, 0, -1], 50)).imfs.shape
    (1, 200)
    """
    return _decompose_all(x, max_imfs, 1, partial(_fill_emd, _check_rule(sifts, s_number, max_sifts)))


def eemd(
    x: ArrayLike,
    *,
    trials: int = 100,
    noise: float = 0.2,
    max_imfs: int | None = None,
    sifts: int = 10,
    s_number: int | None = None,
    max_sifts: int = 1000,
    seed: int = 0,
) -> Decomposition:
    """Ensemble EMD (Wu and Huang, 2009): the mean modes of noisy copies of a signal, and a residue.

    The noise that does not average out stays in the modes, and with the opposite sign in the residue.

    Parameters
    ----------
    x : array of shape (..., n)
        One signal or a batch.
    trials : int
        The number of noisy copies, up to 10,000.
    noise : float
        The white noise's standard deviation, as a multiple of the signal's.
    max_imfs, sifts, s_number, max_sifts
        As in `emd`.
    seed : int
        It fixes the noise.

    Examples
    --------
    >>> x = np.sin(np.arange(500) / 2) + np.sin(np.arange(500) / 30)
    >>> result = rulcore.eemd(x, trials=20, max_imfs=4)
    >>> np.allclose(result.imfs.sum(axis=0) + result.residue, x)
    True
    """
    ensemble = _check_ensemble(trials, noise, seed, _check_rule(sifts, s_number, max_sifts))
    return _decompose_all(x, max_imfs, ensemble.trials, partial(_fill_eemd, ensemble))


def ceemdan(
    x: ArrayLike,
    *,
    trials: int = 100,
    noise: float = 0.2,
    max_imfs: int | None = None,
    sifts: int = 10,
    s_number: int | None = None,
    max_sifts: int = 1000,
    seed: int = 0,
    variant: str = "torres",
) -> Decomposition:
    """Complete ensemble EMD with adaptive noise: each mode comes from noisy copies of the residue so far.

    A result depends on the signal and the options alone: not on the batch, earlier calls or the number of cores.

    Parameters
    ----------
    x : array of shape (..., n)
        One signal or a batch.
    trials : int
        The number of noisy copies, up to 10,000.
    noise : float
        The noise's standard deviation, as a multiple of the residue's.
    max_imfs, sifts, s_number, max_sifts
        As in `emd`.
    seed : int
        It fixes the noise.
    variant : str
        "torres" (Torres et al., 2011) or "colominas" (Colominas et al., 2014).

    Examples
    --------
    >>> rulcore.ceemdan(np.random.default_rng(0).normal(size=(2, 500)), max_imfs=3).imfs.shape
    (2, 3, 500)
    """
    if variant not in VARIANTS:
        raise RulcoreError(f"variant must be one of {', '.join(VARIANTS)}, got {variant!r}.")
    ensemble = _check_ensemble(trials, noise, seed, _check_rule(sifts, s_number, max_sifts))
    return _decompose_all(x, max_imfs, ensemble.trials, partial(_fill_ceemdan, ensemble, variant == "torres"))


def _check_rule(sifts: int, s_number: int | None, max_sifts: int) -> StopRule:
    if s_number is None:
        return check_integer("sifts", sifts, 1, 100_000), 0
    if sifts != 10:
        raise RulcoreError(f"s_number replaces a fixed count, so set its limit with max_sifts, not sifts={sifts!r}.")
    return check_integer("max_sifts", max_sifts, 1, 100_000), check_integer("s_number", s_number, 1, 1000)


def _check_ensemble(trials: int, noise: float, seed: int, rule: StopRule) -> _Ensemble:
    if check_positive("noise", noise) > 10:
        raise RulcoreError(f"noise is a multiple of the signal's standard deviation, at most 10, got {noise!r}.")
    trials, seed = check_integer("trials", trials, 1, 10_000), check_integer("seed", seed, 0, 2**64 - 1)
    return _Ensemble(trials, float(noise), seed, rule)


def _decompose_all(
    x: ArrayLike, max_imfs: int | None, trials: int, fill: Callable[[np.ndarray, np.ndarray, np.ndarray], None]
) -> Decomposition:
    """Call ``fill(residues, modes, progress)`` on a few rows at a time, and shape the result."""
    rows, batch_shape = as_rows(x, shortest=1)
    count, length = rows.shape
    if length > LONGEST:
        raise RulcoreError(f"A decomposition takes up to {LONGEST:,} samples, got {length:,}. Cut the signal up.")
    most = 2 * length.bit_length() if max_imfs is None else check_integer("max_imfs", max_imfs, 1, 100)
    residues, modes, progress = rows.copy(), np.zeros((count, most, length)), np.zeros(count, PROGRESS)
    step = max(_SAMPLES_AT_ONCE // length, 1)

    def fill_part(part: slice) -> None:
        for start in range(part.start, part.stop, step):
            few = slice(start, min(start + step, part.stop))
            fill(residues[few], modes[few], progress[few])

    if count == 1 or (count < 4 * worker_count() and trials * length >= 16 * _SAMPLES_WORTH_A_THREAD):
        fill_part(slice(0, count))  # The cores share the trials more evenly than these few rows.
    else:
        spread(fill_part, count, grain=1 + _SAMPLES_WORTH_A_THREAD // (4 * trials * length))
    counts = progress["modes"]
    if not batch_shape:
        return Decomposition(modes[0, : counts[0]], residues[0], counts[0])
    kept = most if max_imfs else counts.max(initial=0)
    imfs = modes[:, :kept].reshape(*batch_shape, kept, length)
    return Decomposition(imfs, residues.reshape(*batch_shape, length), counts.reshape(batch_shape))


def _fill_emd(rule: StopRule, residues: np.ndarray, modes: np.ndarray, progress: np.ndarray) -> None:
    decompose(residues, modes, progress, rule, allocate(residues.shape[1]))


def _aligned_zeros(shape: tuple[int, ...], dtype: type) -> np.ndarray:
    zeros = aligned_empty(math.prod(shape), dtype).reshape(shape)
    zeros.fill(0)
    return zeros


def _sum_trials(add: Callable[[slice, np.ndarray], None], trials: int, totals: np.ndarray) -> None:
    """Call ``add(part, totals)`` on all cores. It adds exactly, so the sum does not depend on who adds which."""
    workers = min(worker_count(), trials, trials * totals.size // _SAMPLES_WORTH_A_THREAD)
    if workers < 2:
        add(slice(0, trials), totals)
        return
    # Every stage waits for its last trial, so workers take ever smaller parts and finish together.
    edges = [0]
    while edges[-1] < trials:
        edges.append(edges[-1] + 1 + (trials - edges[-1]) // (2 * workers + 1))
    parts, lock = iter(list(map(slice, edges, edges[1:]))), threading.Lock()

    def work(_: slice) -> None:
        subtotals = _aligned_zeros(totals.shape, np.float64)
        for part in parts:
            add(part, subtotals)
        with lock:
            np.add(totals, subtotals, out=totals)

    spread(work, workers)


def _fill_ceemdan(
    ensemble: _Ensemble, torres: bool, residues: np.ndarray, modes: np.ndarray, progress: np.ndarray
) -> None:
    length = residues.shape[1]
    signals, totals = _aligned_zeros(residues.shape, np.float32), _aligned_zeros(residues.shape, np.float64)
    noise = Noise(ensemble.seed, ensemble.trials, length, ensemble.rule)
    memory_of = cache(lambda thread: allocate(length))

    def add(order: int, part: slice, sums: np.ndarray) -> None:
        added = AddedNoise(ensemble.noise, white=order == 0, normalised=torres or order == 1, subtracted=torres)
        memory = memory_of(threading.get_ident())
        for noise_mode in noise_modes(noise, part, order, memory):
            add_trials(signals, progress, noise_mode, added, sums, ensemble.rule, memory)

    order = 0 if torres else 1
    while next_stage(residues, modes, progress, signals, totals, ensemble.trials, memory_of(threading.get_ident())):
        _sum_trials(partial(add, order), ensemble.trials, totals)
        order += 1


def _fill_eemd(ensemble: _Ensemble, residues: np.ndarray, modes: np.ndarray, progress: np.ndarray) -> None:
    count, length = residues.shape
    signals = np.zeros(residues.shape, np.float32)
    # Opening a stage scales the signals, and tells which have a mode at all.
    if not next_stage(residues.copy(), modes, progress, signals, np.empty_like(residues), 1, allocate(length)):
        return
    strengths = ensemble.noise * progress["deviation"][:, None]

    def add(part: slice, sums: np.ndarray) -> None:
        memory, trial_modes = allocate(length), np.empty_like(modes)
        for trial in range(part.start, part.stop):
            trial_progress = np.zeros(count, PROGRESS)
            noisy = signals + strengths * white_noise(ensemble.seed, trial, length)
            decompose(noisy, trial_modes, trial_progress, ensemble.rule, memory)
            add_modes(trial_modes, trial_progress, sums)

    _sum_trials(add, ensemble.trials, modes)
    modes *= progress["peak"][:, None, None] / ensemble.trials
    residues -= modes.sum(axis=1)
    progress["modes"] = modes.any(axis=2).sum(axis=1)
