"""The sum of memberships of templates of four samples, in O(N sqrt N), for exponents 1 and 2.

A mean-removed template (a, b, c, d) adds up to zero. With u = a + b, v = a + c and w = a + d, the Chebyshev distance of
two is (|du| + |dv| + |dw|) / 2. So for dw > 0 the signs of du and dv say which one of da, -db, -dc and dd it is.

The templates are cut into equal groups by u, and again by v. A sweep in the order of w takes them down a binary tree
over each set of groups. At every pair of nodes a template lies in one of four quadrants: it collects the earlier ones
from the opposite quadrant, and joins its own. The pairs that share a group are summed directly.
"""

import math
from functools import partial

import numpy as np

from rulcore.kernels.compilation import kernel
from rulcore.kernels.entropy.fuzzy_direct import BLOCK, in_blocks, mean_removed_templates, partner_sum
from rulcore.kernels.entropy.fuzzy_factors import factor_table, factors, over_slabs
from rulcore.kernels.simd.vector_math import DOUBLE_LANES as WIDTH
from rulcore.kernels.simd.vector_math import aligned_empty, lanes
from rulcore.kernels.simd.vectors import broadcast, fma, load, store

_QUADRANTS = ((3, 1.0), (1, -1.0), (2, -1.0), (0, 1.0))  # The axis and sign of the distance, at 2 (du > 0) + (dv > 0).
_NODE = 4 * WIDTH


def octant_sum(signal: np.ndarray, delay: int, count: int, n: float) -> float:
    """The sum of ``exp(-distance ** n)`` over all pairs of the first `count` templates of four samples."""
    templates = mean_removed_templates(signal, 4, delay, count)
    by_u, by_v, by_w = (templates[0] + templates[1:]).argsort()
    levels = max(1, round(math.log2(count / 8) / 2))  # This balances the tree against the direct sums.
    size = -(-count // (BLOCK << levels)) * BLOCK
    groups, by_v_then_u, first_partners = _group(by_u, by_v, size)
    within = partner_sum(in_blocks(templates, by_u, np.float32), np.arange(1, count + 1), size, n)
    within += partner_sum(in_blocks(templates, by_v_then_u, np.float32), first_partners, size, n)
    extent = max(templates.max(), -templates.min())
    sweep = partial(_between_groups, templates.take(by_w, axis=1), groups.take(by_w, axis=1), levels, factor_table(n))
    return within + over_slabs(sweep, -extent, extent)


@kernel
def _group(by_u: np.ndarray, by_v: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each template's two groups, their order by group of v and then by u, and in it the next with another of u."""
    count = len(by_u)
    groups = np.empty((2, count), np.int64)
    for rank in range(count):
        groups[0, by_u[rank]] = groups[1, by_v[rank]] = rank // size
    order, free = np.empty(count, np.int64), np.arange(0, count, size)
    for index in by_u:
        order[free[groups[1, index]]] = index
        free[groups[1, index]] += 1
    first_partners = np.arange(1, count + 1)
    for at in range(count - 2, -1, -1):
        if groups[0, order[at]] == groups[0, order[at + 1]]:
            first_partners[at] = first_partners[at + 1]
    return groups, order, first_partners


@kernel
def _between_groups(
    templates: np.ndarray, groups: np.ndarray, levels: int, table: np.ndarray, low: float, high: float
) -> float:
    """The pairs that share no group, and whose distance-giving coordinates lie in the slab."""
    leaves = 1 << levels
    row = (leaves + 1) * _NODE  # A power of two would put a template's nodes into a few sets of the cache.
    tree = aligned_empty(leaves * row, np.float64)
    tree[:] = 0
    sources, targets = aligned_empty(_NODE, np.float64), aligned_empty(_NODE, np.float64)
    total = zeros = broadcast(0.0)
    for i in range(templates.shape[1]):
        in_slab = False
        for quadrant, (axis, sign) in enumerate(_QUADRANTS):
            value, source, target = sign * templates[axis, i], zeros, zeros
            if low <= value < high:
                (source, target), in_slab = factors(table, value - (low + high) / 2), True
            store(sources, quadrant * WIDTH, source)
            store(targets, (3 - quadrant) * WIDTH, target)
        u = groups[0, i] + leaves
        for _ in range(levels if in_slab else 0):
            v, collected = groups[1, i] + leaves, zeros
            for _ in range(levels):
                node, own = (u >> 1) * row + (v >> 1) * _NODE, (2 * (u & 1) + (v & 1)) * WIDTH
                collected = fma(load(tree, node + 3 * WIDTH - own), load(sources, own), collected)
                store(tree, node + own, load(tree, node + own) + load(targets, own))
                v >>= 1
            total += collected
            u >>= 1
    return sum(lanes(total))
