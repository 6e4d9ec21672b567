"""Turning whatever a caller passes into rows that kernels accept."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rulcore.core.errors import RulcoreError
from rulcore.kernels.compilation import kernel
from rulcore.kernels.parallel import spread

LARGEST_TRANSFORMED = 1e280  # The sums of a Fourier transform need room above the samples.
_NANOSECONDS_WORTH_A_THREAD = 300_000
_WHOLE = (int, np.integer)
_REAL = (float, np.floating, *_WHOLE)


def unmasked(x: ArrayLike) -> np.ndarray:
    """`x` as a plain array, with NaN for each masked value. ``np.asarray`` would bare what lies under the mask."""
    return x if type(x) is np.ndarray else np.asarray(_with_nan(x))


def _with_nan(x: Any) -> Any:
    if isinstance(x, np.ma.MaskedArray) and x.dtype.kind in "fiub":
        return np.where(x.mask, np.nan, x.data) if x.mask.any() else x.data
    # Looking at the types first spares a long list of numbers a call for each.
    if isinstance(x, Sequence) and any(
        issubclass(kind, np.ma.MaskedArray | list | tuple) for kind in set(map(type, x))
    ):
        return [_with_nan(item) for item in x]
    return x


def as_rows(
    x: ArrayLike, *, shortest: int, dtype: type = np.float64, below: float = np.inf
) -> tuple[np.ndarray, tuple[int, ...]]:
    """Return `x`, of shape ``(..., n)``, as finite, read-only, contiguous rows, and its batch shape.

    Every kernel sees this one array type, so each compiles once.
    """
    try:
        signals = unmasked(x)
    except ValueError as error:
        raise RulcoreError(f"The signals of a batch must have one length: {error}") from None
    shape = signals.shape
    if signals.dtype.kind not in "fiub":
        raise RulcoreError(f"A signal must hold real numbers, got {signals.dtype}.")
    if not shape or shape[-1] < shortest:
        raise RulcoreError(f"A signal needs at least {shortest} samples on its last axis, got shape {shape}.")
    rows: np.ndarray = np.ascontiguousarray(signals, dtype)
    rows = rows[None] if len(shape) == 1 else rows.reshape(-1, shape[-1])
    rows.setflags(write=False)
    if not _all_below(rows, below):
        if np.isfinite(rows).all():
            raise RulcoreError(f"Samples must be below {below:g} in size, got {abs(rows).max():g}. Scale the signal.")
        position = np.unravel_index(np.argmin(np.isfinite(rows)), shape)
        raise RulcoreError(
            f"A signal must be finite, got {signals[position]} at index {', '.join(map(str, position))}. "
            "Remove or fill such samples, and any that are masked."
        )
    return rows, shape[:-1]


@kernel
def _all_below(rows: np.ndarray, limit: float) -> bool:
    samples, limit = rows.ravel(), rows.dtype.type(limit)
    below = True
    for index in range(samples.size):
        below &= abs(samples[index]) < limit
    return below


def measure_rows(
    rows_kernel: Callable[..., np.ndarray], x: ArrayLike, *settings: Any, shortest: int, cost: int = 1
) -> Any:
    """Apply ``rows_kernel(rows, *settings)``, which gives a value a row: a float for one signal, an array for a batch.

    `cost`, the rough nanoseconds a sample takes, keeps a batch that is not worth a thread on this one.
    """
    rows, batch_shape = as_rows(x, shortest=shortest)
    if not batch_shape:
        return rows_kernel(rows, *settings).tolist()[0]
    values = np.empty(len(rows))

    def fill(part: slice) -> None:
        values[part] = rows_kernel(rows[part], *settings)

    spread(fill, len(rows), grain=1 + _NANOSECONDS_WORTH_A_THREAD // (cost * rows.shape[1]))
    return values.reshape(batch_shape)


def check_delay(delay: int) -> int:
    """Return the step between the samples of a template, or say what is wrong with it."""
    return check_integer("delay", delay, 1, 2**31)


def check_integer(name: str, value: int, lowest: int, highest: int) -> int:
    """Return a whole-number setting as an ``int``, or say what is wrong with it."""
    if isinstance(value, _WHOLE) and lowest <= value <= highest:
        return int(value)
    raise RulcoreError(f"{name} must be a whole number from {lowest} to {highest}, got {value!r}.")


def check_positive(name: str, value: float) -> float:
    """Return a real setting as a ``float``, or say what is wrong with it."""
    if not isinstance(value, _REAL) or not 0 < value < np.inf:
        raise RulcoreError(f"{name} must be a positive number, got {value!r}.")
    return float(value)
