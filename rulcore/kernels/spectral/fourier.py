"""A Fourier transform for kernels to call, for the usual lengths of snapshots.

`scipy.fft` uses narrow vectors, and only across the rows of a batch. Here the 16 interleaved subsequences of one signal
are transformed side by side, then twiddled, transposed and combined. Real and imaginary parts lie in separate arrays,
so that no step shuffles lanes but the transposition. Exchanging the two arrays gives the inverse, times the length.
"""

from typing import Any

import numpy as np

from rulcore.kernels.simd.vector_math import aligned_empty, lanes
from rulcore.kernels.simd.vectors import fma, inner_kernel, load, pointer, store

_COLUMNS = 16
_LARGEST_RADIX = 31


def supports(length: int) -> bool:
    """Whether a length is a multiple of 256 and, but for a small factor, a power of four."""
    if length % _COLUMNS**2:
        return False
    while length % 4 == 0:
        length //= 4
    return length <= _LARGEST_RADIX


def twiddles(length: int, dtype: np.dtype) -> np.ndarray:
    """Real and imaginary rows of the roots of unity, and then of the factors between the two stages."""
    steps = np.arange(length)
    roots = np.exp(-2j * np.pi / length * steps)
    between = roots[(steps // _COLUMNS) * (steps % _COLUMNS)]
    table = aligned_empty(4 * length, dtype).reshape(4, length)
    table[:] = roots.real, roots.imag, between.real, between.imag
    return table


@inner_kernel
def transform(re: Any, im: Any, spare_re: Any, spare_im: Any, table: np.ndarray) -> None:
    """Transform the signal at the pointers `re` and `im` in place. The spare pair is overwritten."""
    length = table.shape[1]
    rows_re, rows_im = _transform_columns(re, im, spare_re, spare_im, table, np.int64(_COLUMNS))
    for i in range(0, length, len(lanes(load(re, 0)))):
        x_re, x_im = load(rows_re, i), load(rows_im, i)
        _store_product(re, im, i, x_re, x_im, load(table, 2 * length + i), load(table, 3 * length + i))
    for source, target in (re, spare_re), (spare_re, re), (im, spare_im), (spare_im, im):
        _deal_in_four(source, target, length // 4)
    _transform_columns(re, im, spare_re, spare_im, table, length // _COLUMNS)


@inner_kernel
def _transform_columns(re: Any, im: Any, to_re: Any, to_im: Any, table: np.ndarray, width: int) -> tuple[Any, Any]:
    """Stockham's passes down the columns of rows `width` long. Returns the pair of pointers that has the result."""
    length = table.shape[1]
    quarter, step = length // 4, len(lanes(load(re, 0)))
    while quarter % width == 0:
        for row in range(0, quarter, width):
            for i in range(row, row + width, step):
                even_re, odd_re, gap_re, turn_re = _sums_and_differences(pointer(re, i), quarter)
                even_im, odd_im, gap_im, turn_im = _sums_and_differences(pointer(im, i), quarter)
                at = i + 3 * row
                store(to_re, at, even_re + odd_re)
                store(to_im, at, even_im + odd_im)
                outputs = (
                    (gap_re + turn_im, gap_im - turn_re),
                    (even_re - odd_re, even_im - odd_im),
                    (gap_re - turn_im, gap_im + turn_re),
                )
                for k in range(3):
                    x_re, x_im = outputs[k]
                    root = np.uint64((k + 1) * row)
                    _store_product(to_re, to_im, at + (k + 1) * width, x_re, x_im, table[0, root], table[1, root])
        re, im, to_re, to_im = to_re, to_im, re, im
        width *= 4
    if width == length:
        return re, im
    _transform_directly(re, im, to_re, to_im, table, width, step)
    return to_re, to_im


@inner_kernel
def _transform_directly(re: Any, im: Any, to_re: Any, to_im: Any, table: np.ndarray, width: int, step: int) -> None:
    """The last pass, over the few rows that are left, by the definition of the transform."""
    length = table.shape[1]
    for row in range(0, length, width):
        for i in range(0, width, step):
            sum_re, sum_im, root = load(re, i), load(im, i), 0
            for at in range(i + width, length, width):
                root += row if root + row < length else row - length
                x_re, x_im, w_re, w_im = load(re, at), load(im, at), table[0, root], table[1, root]
                sum_re += fma(x_re, w_re, x_im * -w_im)
                sum_im += fma(x_re, w_im, x_im * w_re)
            store(to_re, row + i, sum_re)
            store(to_im, row + i, sum_im)


@inner_kernel(forceinline=True)
def _sums_and_differences(x: Any, quarter: int) -> tuple[Any, Any, Any, Any]:
    a, b, c, d = load(x, 0), load(x, quarter), load(x, 2 * quarter), load(x, 3 * quarter)
    return a + c, b + d, a - c, b - d


@inner_kernel(forceinline=True)
def _store_product(re: Any, im: Any, at: int, x_re: Any, x_im: Any, y_re: Any, y_im: Any) -> None:
    store(re, at, fma(x_re, y_re, -(x_im * y_im)))
    store(im, at, fma(x_re, y_im, x_im * y_re))


@inner_kernel
def _deal_in_four(source: Any, target: Any, quarter: int) -> None:
    for i in range(quarter):
        a, b, c, d = source[4 * i], source[4 * i + 1], source[4 * i + 2], source[4 * i + 3]
        target[i], target[quarter + i], target[2 * quarter + i], target[3 * quarter + i] = a, b, c, d
