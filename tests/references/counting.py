"""Slow, obvious versions of the counting entropies."""

from collections import Counter

import numpy as np
from scipy import special, stats


def _templates(x, m, delay):
    return np.lib.stride_tricks.sliding_window_view(np.asarray(x, float), (m - 1) * delay + 1)[:, ::delay]


def _matches(templates, tolerance):
    columns = np.ascontiguousarray(templates.T)
    return np.array([(abs(columns - template[:, None]) <= tolerance).all(axis=0).sum() for template in templates])


def word_entropy(words):
    return stats.entropy(list(Counter(map(tuple, words.tolist())).values()))


def approximate_entropy(x, m=2, r=0.2, delay=1):
    counts = (_matches(_templates(x, length, delay), r * np.std(x)) for length in (m, m + 1))
    shorter, longer = (np.log(count / len(count)).mean() for count in counts)
    return shorter - longer


def matching_pairs(x, m, tolerance, delay):
    templates = _templates(x, m + 1, delay)
    return [(_matches(templates[:, :length], tolerance) - 1).sum() for length in (m, m + 1)]


def sample_entropy(x, m=2, r=0.2, delay=1):
    shorter, longer = matching_pairs(x, m, r * np.std(x), delay)
    return np.log(shorter / longer) if longer else np.nan


def ordinal_patterns(x, m, delay):
    return _templates(x, m, delay).argsort(axis=1, kind="stable")


def permutation_entropy(x, m=3, delay=1):
    return word_entropy(ordinal_patterns(x, m, delay))


def dispersion_patterns(x, standard, m, classes, delay):
    levels = special.ndtr((x - np.mean(standard)) / (np.std(standard) or 1))
    return _templates(np.digitize(levels, np.arange(1, classes) / classes), m, delay)


def dispersion_entropy(x, m=2, classes=6, delay=1):
    return word_entropy(dispersion_patterns(x, x, m, classes, delay))


def symbolic_dynamic_entropy(x, m=2, symbols=6, delay=1, weighted=False):
    quantiles = np.sort(x)[np.ceil(np.arange(1, symbols) * len(x) / symbols).astype(int) - 1]
    words = list(map(tuple, _templates(np.digitize(x, quantiles), m, delay).tolist()))
    steps = Counter((word, later[0]) for word, later in zip(words, words[m * delay :], strict=False))
    occurrences, followed = Counter(words), Counter(words[: -m * delay])
    entropy = stats.entropy(list(occurrences.values()))
    for (word, _), count in steps.items():
        p, q = occurrences[word] / len(words), count / followed[word]
        entropy -= p * (q if weighted else 1) * np.log(p * q)
    return entropy


def relative_entropy(x, reference, bins=64):
    edges = np.linspace(np.min(reference), np.max(reference), bins + 1)[1:-1]
    edges -= 4 * np.finfo(float).eps * np.abs(reference).max()
    return stats.entropy(*(np.bincount(np.digitize(y, edges), minlength=bins) + 0.5 for y in (x, reference)))
