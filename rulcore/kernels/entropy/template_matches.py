"""Counting the templates that lie within a tolerance of each template, in Chebyshev distance.

A template's matches are those whose k-th sample has its rank in the template's k-th range, for every k. Candidates are
taken a block at a time, in the order of their first samples, so that only a stretch of templates can match a block.
For each further k, row i of a table is the bit set of the block's i members of lowest rank. Two rows give the members
in a range, and so a few vector instructions test the whole block.
"""

import numpy as np

from rulcore.kernels.entropy.rank_ranges import HIGH, LOW, RANK
from rulcore.kernels.simd.bitsets import WIDTH, WORDS, only, onwards, sizes, toggle
from rulcore.kernels.simd.vector_math import aligned_empty
from rulcore.kernels.simd.vectors import count_bits, inner_kernel, load, store

_ROWS = WIDTH + 1


@inner_kernel
def count_matches(templates: np.ndarray, totals_only: bool) -> np.ndarray:
    """Per template, its matches with itself included: of length m in the low 32 bits, of length m + 1 in the high 32.

    With `totals_only` each pair is tested once, so that only the sums over all templates are right.
    """
    m, n = templates.shape[0] - 1, templates.shape[2]
    counts = np.zeros(n, np.int64)
    differs = _differs_from_previous(templates)
    directories = np.empty((m, n // 32 + 1), np.int64)
    tables = aligned_empty(m * _ROWS * WORDS, np.uint64)
    for start in range(0, n, WIDTH):
        stop = min(start + WIDTH, n)
        for k in range(m):
            _index_block(templates[k + 1, RANK, start:stop], n, directories, k, tables)
        first, last = np.int64(templates[0, LOW, start]), np.int64(templates[0, HIGH, stop - 1])
        found = 0
        for query in range(first, stop if totals_only else last):
            at = np.uint64(query)
            if differs[at] or query == first:
                low, high = templates[0, LOW, at] - start, templates[0, HIGH, at] - start
                longer = shorter = onwards(0) if low <= 0 and high >= WIDTH else toggle(onwards(low), onwards(high))
                for k in range(m):
                    below = load(tables, WORDS * _row(directories, k, templates[k + 1, LOW, at]))
                    up_to = load(tables, WORDS * _row(directories, k, templates[k + 1, HIGH, at]))
                    shorter, longer = longer, longer & toggle(below, up_to)
                found = sizes(shorter, longer)
            counts[at] += found << (totals_only and query < start)
    return counts


@inner_kernel
def _differs_from_previous(templates: np.ndarray) -> np.ndarray:
    """Equal ranges give equal counts. That saves most in the slowest case, a quiet signal between large spikes."""
    differs = np.zeros(templates.shape[2], np.bool_)
    for k in range(len(templates)):
        lows, highs = templates[k, LOW], templates[k, HIGH]
        for index in range(differs.size - 1):
            differs[index + 1] |= (lows[index + 1] != lows[index]) | (highs[index + 1] != highs[index])
    return differs


@inner_kernel
def _index_block(ranks: np.ndarray, n: int, directories: np.ndarray, k: int, tables: np.ndarray) -> None:
    """Fill the k-th table, and the directory that `_row` reads."""
    directory = directories[k]
    for word in range(directory.size):
        directory[word] = 0
    for member in range(ranks.size):
        directory[np.uint64(ranks[member] >> 5)] |= (ranks[member] < n) << (ranks[member] & 31)
    last_row = first_row = k * _ROWS
    for word in range(directory.size):
        present = directory[word]
        directory[word] = last_row << 32 | present
        last_row += count_bits(present)
    members = np.empty(WIDTH, np.int64)
    for member in range(ranks.size):
        members[np.uint64(_row(directories, k, ranks[member]) - first_row)] = member
    growing = onwards(WIDTH)
    store(tables, WORDS * first_row, growing)
    for position in range(last_row - first_row):
        growing = toggle(growing, only(members[position]))
        store(tables, WORDS * (first_row + position + 1), growing)


@inner_kernel(forceinline=True)
def _row(directories: np.ndarray, k: int, rank: int) -> int:
    """The table row of the members below `rank`. A word holds the row at its first rank, and a bit for each of 32."""
    word = directories[np.uint64(k), np.uint64(rank >> 5)]
    return (word >> 32) + count_bits(word & ((1 << (rank & 31)) - 1))
