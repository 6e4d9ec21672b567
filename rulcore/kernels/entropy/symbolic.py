"""Symbolic dynamic entropy (Li, Yang, Li, Xu and Huang 2017)."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rulcore.kernels.compilation import kernel
from rulcore.kernels.entropy.patterns import (
    MOST_SYMBOLS,
    append_symbols,
    count_words,
    encode_words,
    shannon,
    symbolise,
    tally,
)
from rulcore.kernels.signals import check_delay, check_integer, measure_rows


def symbolic_dynamic_entropy(
    x: ArrayLike, *, m: int = 2, symbols: int = 6, delay: int = 1, weighted: bool = False, normalize: bool = False
) -> Any:
    """Symbolic dynamic entropy in nats: a float for one signal, an array for a batch of shape ``(..., n)``.

    The signal is cut at its quantiles into `symbols` of equal count; equal samples share a symbol. With p the share of
    a word of `m` symbols, `delay` apart, and q the share of a symbol among those that follow that word, the result is
    ``-sum(p log p) - sum(p log(p q))``. The second sum is no Shannon entropy; `weighted` makes it one,
    ``-sum(p q log(p q))``. A constant gives 0. `normalize` divides by ``(m + 1) * log(symbols)`` as EntropyHub does, or
    with `weighted` by the largest value, ``(2 m + 1) * log(symbols)``.
    """
    m, delay = check_integer("m", m, 1, 62), check_delay(delay)
    symbols = check_integer("symbols", symbols, 2, MOST_SYMBOLS)
    settings = (symbols, m, delay, count_words(symbols, m), bool(weighted))
    entropy = measure_rows(_measure_rows, x, *settings, shortest=(2 * m - 1) * delay + 1, cost=3)
    return entropy / ((m + 1 + (m if weighted else 0)) * math.log(symbols)) if normalize else entropy


def _measure_rows(rows: np.ndarray, *settings: Any) -> np.ndarray:
    return np.array([_entropy(row, np.sort(row), *settings) for row in rows])


@kernel
def _entropy(
    signal: np.ndarray, ascending: np.ndarray, alphabet: int, m: int, delay: int, possible: int, weighted: bool
) -> float:
    thresholds = np.empty(alphabet - 1)
    for k in range(1, alphabet):
        thresholds[k - 1] = ascending[(k * signal.size - 1) // alphabet]
    symbols = symbolise(signal, np.float64(0), thresholds)
    words = encode_words(symbols, alphabet, m, delay)
    word_counts = tally(words, possible)[1]

    # As in EntropyHub, a following symbol counts only where a whole word starts at it.
    steps = words[: words.size - m * delay]
    append_symbols(steps, symbols[m * delay :], alphabet)
    step_codes, step_counts = tally(steps, word_counts.size * alphabet)
    followed = np.zeros(word_counts.size, np.int64)
    for step in range(step_codes.size):
        followed[step_codes[step] // alphabet] += step_counts[step]

    entropy = shannon(word_counts, words.size)
    for step in range(step_codes.size):
        if step_counts[step]:
            word = step_codes[step] // alphabet
            p, q = word_counts[word] / words.size, step_counts[step] / followed[word]
            entropy -= (p * q if weighted else p) * np.log(p * q)
    return entropy
