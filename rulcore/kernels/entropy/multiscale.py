"""Multiscale entropy (Costa, Goldberger and Peng 2002), composite and refined composite (Wu and others 2013, 2014)."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rulcore.core.errors import RulcoreError
from rulcore.core.settings import check_keys
from rulcore.kernels.compilation import kernel
from rulcore.kernels.entropy.direct_matches import direct_pairs
from rulcore.kernels.entropy.dispersion import class_boundaries, dispersion_entropy, dispersion_patterns
from rulcore.kernels.entropy.fuzzy import fuzzy_entropy, in_units_of_r, log_sums
from rulcore.kernels.entropy.permutation import ordinal_patterns, permutation_entropy
from rulcore.kernels.entropy.rank_ranges import sort_samples
from rulcore.kernels.entropy.regularity import ranked_pairs, sample_entropy, tolerance_of
from rulcore.kernels.entropy.symbol_words import shannon, tally
from rulcore.kernels.moments import mean_and_deviation, window_means
from rulcore.kernels.parallel import spread
from rulcore.kernels.signals import as_rows, check_integer

MOST_SCALES = 1000
_SAMPLES_WORTH_A_THREAD = 30_000
_OWN_MOMENTS = (math.nan, math.nan)

_Entropies = Callable[[np.ndarray, np.ndarray, bool], np.ndarray]
"""Takes series laid end to end and their bounds. Gives the entropy of each, or if told to pool them, the one of all."""


def multiscale_entropy(
    x: ArrayLike, *, measure: str = "sample", scales: int = 20, method: str = "coarse", **options: Any
) -> np.ndarray:
    """An entropy at each scale from 1 to `scales`, in nats, with shape ``(..., scales)``.

    At scale s the signal is replaced by the means of its consecutive windows of s samples. Scale 1 is the measure's own
    function. The tolerance stays ``r * x.std()`` at every scale. Sample entropy is NaN where no templates match, and a
    signal too short for the last scale is an error. Means of quantised samples can tie but for rounding, so their
    permutation entropy moves by about 0.001 with the signal's unit; means of whole numbers tie exactly.

    Parameters
    ----------
    x : array of shape (..., n)
        One signal or a batch.
    measure : "sample", "fuzzy", "permutation" or "dispersion"
    scales : int
        From 1 to 1,000.
    method : "coarse", "composite" or "refined_composite"
        The composite methods make s series, whose windows start at samples 0 to s - 1, all cut to the shortest's
        length. "composite" averages their entropies. "refined_composite", or "refined", adds up their matches or
        patterns and takes one entropy, which is steadier and less often NaN.
    **options
        Those of the measure's function, such as `m` and `r` of `sample_entropy`. Dispersion entropy takes
        ``fixed_classes=True`` too, which keeps the classes of scale 1 as Azami and others (2017) do. By default each
        series' own mean and standard deviation place them, as in EntropyHub.

    Examples
    --------
    >>> noise = np.random.default_rng(0).normal(size=4096)
    >>> rulcore.multiscale_entropy(noise, scales=4, r=0.15).round(1).tolist()
    [2.5, 2.1, 1.9, 1.7]
    >>> rulcore.multiscale_entropy([noise, -noise], measure="dispersion", method="composite", classes=4).shape
    (2, 20)
    """
    if not isinstance(measure, str) or measure not in _MEASURES:
        raise RulcoreError(f"measure must be one of {', '.join(_MEASURES)}, got {measure!r}.")
    method, scales, chosen = method_name(method), check_integer("scales", scales, 1, MOST_SCALES), _MEASURES[measure]
    defaults = chosen.single_scale.__kwdefaults__ or {}
    check_keys(f"Multiscale {measure} entropy", options, settings := defaults | chosen.own_options)
    settings |= options
    rows, batch_shape = as_rows(x, shortest=1)
    curves = np.empty((len(rows), scales))
    # This call checks the options too.
    curves[:, 0] = chosen.single_scale(rows if batch_shape else rows[0], **{key: settings[key] for key in defaults})
    settings["m"], settings["delay"] = m, delay = int(settings["m"]), int(settings["delay"])
    _check_length(rows.shape[1], m * delay + 2 if "r" in settings else (m - 1) * delay + 1, scales, method)

    def fill(part: slice) -> None:
        for row in range(part.start, part.stop):
            (signal, entropies), curve = chosen.prepare(rows[row], **settings), curves[row]
            if method == "coarse":
                samples, bounds = _coarse_series(signal, scales)
                curve[1:] = entropies(samples, bounds, False)
            else:
                for scale in range(2, scales + 1):
                    samples, bounds = _shifted_series(signal, scale)
                    values = entropies(samples, bounds, method == "refined_composite")
                    curve[scale - 1] = values.sum() / len(values)

    spread(fill, len(rows), grain=1 + _SAMPLES_WORTH_A_THREAD // rows.shape[1])
    return curves.reshape(*batch_shape, scales)


def method_name(method: str) -> str:
    """The full name of a method, however its words are joined."""
    name = "refined_composite" if str(method) == "refined" else str(method).replace("-", "_").replace(" ", "_")
    if name not in ("coarse", "composite", "refined_composite"):
        raise RulcoreError(f"method must be coarse, composite or refined_composite, got {method!r}.")
    return name


def _check_length(length: int, shortest_series: int, scales: int, method: str) -> None:
    shifted = method != "coarse"
    if scales > (most := (length + shifted) // (shortest_series + shifted)):
        raise RulcoreError(
            f"A signal of {length:,} samples is too short for {scales} scales, as each series needs {shortest_series} "
            f"means. Set scales to {most} or less, or use at least {scales * (shortest_series + shifted) - shifted:,} "
            "samples."
        )


@kernel
def _coarse_series(signal: np.ndarray, scales: int) -> tuple[np.ndarray, np.ndarray]:
    """The series of the scales from 2 on, end to end, and their bounds."""
    bounds = np.zeros(scales, np.int64)
    for scale in range(2, scales + 1):
        bounds[scale - 1] = bounds[scale - 2] + signal.size // scale
    samples = np.empty(bounds[-1])
    for scale in range(2, scales + 1):
        window_means(signal, scale, samples[bounds[scale - 2] : bounds[scale - 1]])
    return samples, bounds


@kernel
def _shifted_series(signal: np.ndarray, scale: int) -> tuple[np.ndarray, np.ndarray]:
    """The series of one scale that start at each offset, end to end, and their bounds."""
    bounds = np.arange(scale + 1) * ((signal.size - scale + 1) // scale)
    samples = np.empty(bounds[-1])
    for offset in range(scale):
        window_means(signal[offset:], scale, samples[bounds[offset] : bounds[offset + 1]])
    return samples, bounds


def _sample(signal: np.ndarray, m: int, r: float, delay: int) -> tuple[np.ndarray, _Entropies]:
    tolerance = tolerance_of(signal, float(r))

    def entropies(samples: np.ndarray, bounds: np.ndarray, pooled: bool) -> np.ndarray:
        pairs = direct_pairs(samples, bounds, tolerance, m, delay)
        samples.setflags(write=False)  # The type that the kernels are compiled for.
        for number, (start, stop) in enumerate(pairwise(bounds.tolist())):
            if pairs[number, 0] >= 0:  # The long series come first.
                break
            pairs[number, 0], pairs[number, 1] = ranked_pairs(*sort_samples(samples[start:stop]), tolerance, m, delay)
        return _log_ratios(pairs.sum(axis=0, keepdims=True) if pooled else pairs)

    return signal, entropies


@kernel
def _log_ratios(pairs: np.ndarray) -> np.ndarray:
    ratios = np.empty(len(pairs))
    for number in range(len(pairs)):
        ratios[number] = np.log(pairs[number, 0] / pairs[number, 1]) if pairs[number, 1] else np.nan
    return ratios


def _fuzzy(signal: np.ndarray, m: int, r: float, n: float, delay: int) -> tuple[np.ndarray, _Entropies]:
    r, n = float(r), float(n)

    def entropies(samples: np.ndarray, bounds: np.ndarray, pooled: bool) -> np.ndarray:
        each = [log_sums(samples[start:stop], m, r, n, delay) for start, stop in pairwise(bounds.tolist())]
        sums = np.reshape(each, (-1, 2))
        shorter, longer = (np.logaddexp.reduce(sums, keepdims=True) if pooled else sums).T
        return shorter - longer

    scaled = in_units_of_r(signal, r)
    scaled.setflags(write=False)
    return scaled, entropies


def _permutation(signal: np.ndarray, m: int, delay: int, normalize: bool) -> tuple[np.ndarray, _Entropies]:
    return signal, partial(_pattern_entropies, np.empty(0), _OWN_MOMENTS, m, delay, math.factorial(m), bool(normalize))


def _dispersion(
    signal: np.ndarray, m: int, classes: int, delay: int, normalize: bool, fixed_classes: bool
) -> tuple[np.ndarray, _Entropies]:
    boundaries, moments = class_boundaries(int(classes)), mean_and_deviation(signal) if fixed_classes else _OWN_MOMENTS
    return signal, partial(_pattern_entropies, boundaries, moments, m, delay, int(classes) ** m, bool(normalize))


@kernel
def _pattern_entropies(
    boundaries: np.ndarray,
    moments: tuple[float, float],
    m: int,
    delay: int,
    possible: int,
    normalize: bool,
    samples: np.ndarray,
    bounds: np.ndarray,
    pooled: bool,
) -> np.ndarray:
    """Of the dispersion patterns between the classes' `boundaries`, or without any, of the ordinal patterns."""
    entropies = np.empty(1 if pooled else len(bounds) - 1)
    pool, size = np.empty(samples.size if pooled else 0, np.int64), 0
    for number in range(len(bounds) - 1):
        series = samples[bounds[number] : bounds[number + 1]]
        if boundaries.size:
            used = mean_and_deviation(series) if np.isnan(moments[0]) else moments
            codes = dispersion_patterns(series, used, boundaries, m, delay)
        else:
            codes = ordinal_patterns(series, m, delay)
        if pooled:
            for index in range(codes.size):
                pool[np.uint64(size + index)] = codes[index]
            size += codes.size
        else:
            entropies[number] = shannon(tally(codes, possible)[1], codes.size)
    if pooled:
        entropies[0] = shannon(tally(pool[:size], possible)[1], size)
    for number in range(len(entropies) if normalize else 0):
        entropies[number] /= np.log(possible)
    return entropies


@dataclass(frozen=True)
class _Measure:
    single_scale: Callable[..., Any]
    prepare: Callable[..., tuple[np.ndarray, _Entropies]]
    """Fixes what scale 1 decides, and gives the signal to take the means of."""
    own_options: dict[str, Any]


_MEASURES = {
    "sample": _Measure(sample_entropy, _sample, {}),
    "fuzzy": _Measure(fuzzy_entropy, _fuzzy, {}),
    "permutation": _Measure(permutation_entropy, _permutation, {}),
    "dispersion": _Measure(dispersion_entropy, _dispersion, {"fixed_classes": False}),
}
