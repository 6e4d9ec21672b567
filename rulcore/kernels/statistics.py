"""The usual time-domain statistics of a vibration signal."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rulcore.kernels.compilation import kernel
from rulcore.kernels.parallel import spread
from rulcore.kernels.signals import as_rows

STATISTICS = (
    "rms",
    "peak",
    "peak_to_peak",
    "kurtosis",
    "skewness",
    "crest_factor",
    "shape_factor",
    "impulse_factor",
    "std",
    "mean",
    "variance",
)


def time_statistics(x: ArrayLike) -> dict[str, Any]:
    """RMS, peak, kurtosis and the other time-domain statistics of a signal, by name.

    RMS and peak include the mean, and the variance divides by n. Kurtosis is excess (0 for Gaussian noise); it and the
    skewness are corrected for sample size, as in pandas, and NaN for a constant. All zeros has NaN for the factors too.

    Parameters
    ----------
    x : array of shape (..., n)
        One signal, which gives floats, or a batch, which gives arrays. It needs at least 4 samples.

    Examples
    --------
    >>> rulcore.time_statistics([3, -3, 3, -3])["rms"]
    3.0
    """
    rows, batch_shape = as_rows(x, shortest=4)
    values = np.empty((len(rows), len(STATISTICS)))

    def fill(part: slice) -> None:
        _fill_statistics(rows[part], rows[part].min(axis=1), rows[part].max(axis=1), values[part])

    spread(fill, len(rows))
    columns = values.T.reshape(len(STATISTICS), *batch_shape) if batch_shape else values[0].tolist()
    return dict(zip(STATISTICS, columns, strict=True))


@kernel(fastmath={"reassoc", "contract"})
def _fill_statistics(rows: np.ndarray, lows: np.ndarray, highs: np.ndarray, values: np.ndarray) -> None:
    count = rows.shape[1]
    for row in range(len(rows)):
        x = rows[row]
        total = magnitude = 0.0
        for index in range(count):
            total += x[index]
            magnitude += abs(x[index])
        span = highs[row] - lows[row]
        mean = total / count if span > 0 else x[0]
        # Deviations are taken in units of the span, so that their fourth powers neither overflow nor vanish.
        per_span = 1 / span if span > 0 else 0.0
        second = third = fourth = 0.0
        for index in range(count):
            deviation = (x[index] - mean) * per_span
            square = deviation * deviation
            second += square
            third += square * deviation
            fourth += square * square
        second /= count
        std = np.sqrt(second) * span
        rms = np.hypot(std, mean)
        peak = max(highs[row], -lows[row])
        magnitude /= count
        excess = fourth / count / (second * second) - 3
        kurtosis = ((count + 1) * excess + 6) * (count - 1) / ((count - 2) * (count - 3))
        skewness = third / count / (second * np.sqrt(second)) * np.sqrt(count * (count - 1)) / (count - 2)
        factors = (peak / rms, rms / magnitude, peak / magnitude)
        for column, value in enumerate((rms, peak, span, kurtosis, skewness, *factors, std, mean, std * std)):
            values[row, column] = value
