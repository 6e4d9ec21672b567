"""Multiscale entropy straight from its definitions."""

import numpy as np
from scipy.special import logsumexp

from tests.references import counting, fuzzy


def multiscale_entropy(x, measure="sample", scales=20, method="coarse", **options):
    x, curve = np.asarray(x, float), []
    gather, entropy = _MEASURES[measure]
    for scale in range(1, scales + 1):
        offsets = 1 if method == "coarse" else scale
        length = (len(x) - offsets + 1) // scale
        series = [x[offset:][: length * scale].reshape(length, scale).mean(axis=1) for offset in range(offsets)]
        gathered = [gather(y, x, **options) for y in series]
        curve.append(np.mean([entropy([one]) for one in gathered]) if method == "composite" else entropy(gathered))
    return np.array(curve)


def _pairs(y, x, m=2, r=0.2, delay=1):
    return counting.matching_pairs(y, m, r * x.std(), delay)


def _sample_entropy(pairs):
    shorter, longer = np.sum(pairs, axis=0)
    return np.log(shorter / longer) if longer else np.nan


def _log_sums(y, x, m=2, r=0.2, n=2, delay=1):
    return fuzzy.log_sums((y - x.mean()) / (r * x.std()), m, n, delay)


def _ordinal_patterns(y, x, m=3, delay=1):
    return counting.ordinal_patterns(y, m, delay)


def _dispersion_patterns(y, x, m=2, classes=6, delay=1, fixed_classes=False):
    return counting.dispersion_patterns(y, x if fixed_classes else y, m, classes, delay)


def _pattern_entropy(patterns):
    return counting.word_entropy(np.concatenate(patterns))


_MEASURES = {
    "sample": (_pairs, _sample_entropy),
    "fuzzy": (_log_sums, lambda sums: np.subtract(*logsumexp(sums, axis=0))),
    "permutation": (_ordinal_patterns, _pattern_entropy),
    "dispersion": (_dispersion_patterns, _pattern_entropy),
}
