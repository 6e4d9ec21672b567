"""Symbolic dynamic entropy (Li, Yang, Li, Xu and Huang 2017)."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rulcore.kernels.compilation import kernel
from rulcore.kernels.entropy.symbol_words import (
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
    """Symbolic dynamic entropy in nats.

    With p the share of a word of symbols, and q the share of a symbol among those that follow that word, it is
    ``-sum(p log p) - sum(p log(p q))``. A constant gives 0.

    Parameters
    ----------
    x : array of shape (..., n)
        One signal, which gives a float, or a batch, which gives an array.
    m, delay : int
        A word is the symbols of `m` samples, `delay` apart.
    symbols : int
        From 2 to 256. The signal is cut at its quantiles into symbols of equal count. Equal samples share a symbol.
    weighted : bool
        Make the second sum a Shannon entropy, ``-sum(p q log(p q))``.
    normalize : bool
        Divide by ``(m + 1) * log(symbols)`` as EntropyHub does, or with `weighted` by the largest value,
        ``(2 m + 1) * log(symbols)``.

    Examples
    --------
    >>> noise, tone = np.random.default_rng(0).normal(size=2048), np.sin(0.1 * np.arange(2048))
    >>> rulcore.symbolic_dynamic_entropy([noise, tone], weighted=True, normalize=True).round(2).tolist()
    [0.99, 0.57]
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
