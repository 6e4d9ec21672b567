"""NumPy's float32 Gaussian noise, number for number, in a third of the time.

Both use the ziggurat of Marsaglia and Tsang (2000) on the same random words. NumPy's branches on each number's sign,
which no processor can predict, and so takes a sixth of a first CEEMDAN.
"""

import math
from functools import cache

import numpy as np

from rulcore.kernels.compilation import kernel

_TAIL = 3.6541528853610088  # Where the tail starts, if 256 layers of equal area are to cover the density.
_STEPS = 2**23  # The numbers across a layer.


def white_noise(seed: int, trial: int, length: int) -> np.ndarray:
    """The noise of one trial, which counts from 0: ``default_rng([seed, trial]).standard_normal(length, float32)``."""
    noise = np.empty(length, np.float32)
    # A number takes 1.02 words on average. The chance that these run out is below 1e-100.
    words = np.random.PCG64([seed, trial]).random_raw(length * 5 // 8 + 64).view(np.uint32)
    _draw(words, *_layers(), noise)
    return noise


@cache
def _layers() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each layer, from the top: its step, the steps that lie wholly under the density, and the density at its edge.

    Layer 0 is the base, which stands for the tail too. The steps are followed by their negatives.
    """
    base = _TAIL + math.sqrt(math.pi / 2) * math.erfc(_TAIL / math.sqrt(2)) / math.exp(-(_TAIL**2) / 2)
    area, edges = base * math.exp(-(_TAIL**2) / 2), [_TAIL]
    for _ in range(254):
        edges.append(math.sqrt(-2 * math.log(area / edges[-1] + math.exp(-(edges[-1] ** 2) / 2))))
    widths, inner = np.array([base, *edges[::-1]]), np.array([_TAIL, 0, *edges[:0:-1]])
    densities = np.exp(-(np.array([0, *edges[::-1]]) ** 2) / 2)
    steps = np.concatenate([widths, -widths]) / _STEPS
    return steps.astype(np.float32), np.rint(inner / widths * _STEPS).astype(np.int32), densities.astype(np.float32)


@kernel
def _draw(words: np.ndarray, steps: np.ndarray, sure: np.ndarray, densities: np.ndarray, noise: np.ndarray) -> None:
    used = drawn = 0
    unit, tail = np.float32(2**-24), np.float32(_TAIL)
    while drawn < len(noise):
        word = words[used]
        layer, count = word & 255, word >> 9
        x = noise[drawn] = np.float32(count) * steps[word & 511]
        used += 1
        if count < sure[layer]:
            drawn += 1
        elif layer:
            height = (densities[layer - 1] - densities[layer]) * (np.float32(words[used] >> 8) * unit)
            drawn += height + densities[layer] < math.exp(-0.5 * x * x)
            used += 1
        else:
            beyond = depth = np.float32(0)
            while depth + depth <= beyond * beyond:
                beyond = -np.float32(1 / _TAIL) * np.log1p(-np.float32(words[used] >> 8) * unit)
                depth = -np.log1p(-np.float32(words[used + 1] >> 8) * unit)
                used += 2
            noise[drawn] = -(tail + beyond) if count >> 8 & 1 else tail + beyond
            drawn += 1
