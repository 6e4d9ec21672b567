"""Counting the words of a sequence of symbols, which the permutation, dispersion and symbolic entropies share."""

import numpy as np

from rulcore.core.errors import RulcoreError
from rulcore.kernels.simd.vectors import inner_kernel

MOST_SYMBOLS = 256
_THRESHOLDS_A_PASS = 5
_FIBONACCI = np.uint64(0x9E3779B97F4A7C15)  # Spreads regular codes evenly over a hash table.


def count_words(symbols: int, length: int) -> int:
    """How many words of `length` symbols there are. Each needs a 64-bit code."""
    if (possible := symbols**length) >= 2**63:
        raise RulcoreError(f"Words of {length} symbols from {symbols} are too many to count. Use a smaller m.")
    return possible


@inner_kernel
def symbolise(signal: np.ndarray, centre: float, thresholds: np.ndarray) -> np.ndarray:
    """For each sample less `centre`, the number of thresholds that it reaches."""
    symbols = np.zeros(signal.size, np.int64)
    group = np.empty(_THRESHOLDS_A_PASS)
    for first in range(0, thresholds.size, _THRESHOLDS_A_PASS):
        for k in range(_THRESHOLDS_A_PASS):
            group[k] = thresholds[first + k] if first + k < thresholds.size else np.nan  # Nothing reaches NaN.
        for index in range(signal.size):
            reached = 0
            for k in range(_THRESHOLDS_A_PASS):
                reached += signal[index] - centre >= group[k]
            symbols[index] += reached
    return symbols


@inner_kernel
def append_symbols(codes: np.ndarray, symbols: np.ndarray, alphabet: int) -> None:
    """Lengthen each word by one symbol. A 32-bit factor is cheaper in AVX2."""
    for index in range(codes.size):
        codes[index] = codes[index] * np.int64(np.uint32(alphabet)) + symbols[index]


@inner_kernel
def encode_words(symbols: np.ndarray, alphabet: int, m: int, delay: int) -> np.ndarray:
    """Each run of `m` symbols, `delay` apart, as a number in base `alphabet`."""
    codes = np.empty(symbols.size - (m - 1) * delay, np.int64)
    for index in range(codes.size):
        codes[index] = symbols[index]
    for position in range(1, m):
        append_symbols(codes, symbols[position * delay :], alphabet)
    return codes


@inner_kernel
def tally(codes: np.ndarray, possible: int) -> tuple[np.ndarray, np.ndarray]:
    """Return a table of codes and their counts, some of them zero, and replace each code by its place in the table."""
    bits = 1
    while 1 << bits < 2 * codes.size:
        bits += 1
    size = min(possible, 1 << bits)
    keys, counts = np.zeros(size, np.int64), np.zeros(size, np.int64)
    if size == possible:
        for place in range(size):
            keys[place] = place
        for index in range(codes.size):
            counts[np.uint64(codes[index])] += 1
    else:
        for index in range(codes.size):
            place = int(np.int64(np.uint64(codes[index]) * _FIBONACCI >> np.uint64(64 - bits)))
            while counts[place] and keys[place] != codes[index]:
                place = (place + 1) % size
            keys[place], codes[index] = codes[index], place
            counts[place] += 1
    return keys, counts


@inner_kernel
def shannon(counts: np.ndarray, total: int) -> float:
    """The entropy in nats of counts that sum to `total`."""
    entropy, singles = 0.0, 0
    for count in counts:
        singles += count == 1
        if count > 1:
            entropy += count * np.log(total / count)
    return (entropy + singles * np.log(total)) / total
