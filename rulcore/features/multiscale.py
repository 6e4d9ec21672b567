"""The optional `multiscale` group."""

from functools import cached_property
from typing import Annotated, Any, Literal, get_args

import numpy as np
from msgspec import Meta

from rulcore.features.entropy import (
    NORMALIZED,
    Delay,
    Exponent,
    PatternLength,
    Symbols,
    TemplateLength,
    Tolerance,
    WordLength,
)
from rulcore.features.group import FeatureGroup, Rig, Samples, samples_within
from rulcore.kernels.entropy.multiscale import MOST_SCALES, method_name, multiscale_entropy

Measure = Literal["sample", "fuzzy", "permutation", "dispersion"]


class Multiscale(FeatureGroup):
    """Entropies of a snapshot at each scale, as columns such as ``horizontal_sample_entropy_scale5``.

    A column such as ``horizontal_sample_complexity_index`` holds the sum over the scales.

    Parameters
    ----------
    measures : which of "sample", "fuzzy", "permutation" and "dispersion" to compute
    scales, method : as for `rulcore.multiscale_entropy`
    m, r, n, delay, permutation_m, dispersion_m, classes, normalize : as for `Entropy`
    fixed_classes : whether dispersion entropy keeps the classes of scale 1
    samples : how many of a snapshot's first samples to use; all by default
    tag : keeps this variant beside the untagged group

    >>> Multiscale(measures=["fuzzy"], method="refined", scales=10).method
    'refined_composite'
    """

    kind = "multiscale"
    version = 1

    measures: Annotated[tuple[Measure, ...], Meta(min_length=1)] = get_args(Measure)
    scales: Annotated[int, Meta(ge=1, le=MOST_SCALES)] = 20
    method: str = "coarse"
    m: TemplateLength = 2
    r: Tolerance = 0.2
    n: Exponent = 2.0
    delay: Delay = 1
    permutation_m: PatternLength = 3
    dispersion_m: WordLength = 2
    classes: Symbols = 6
    fixed_classes: bool = False
    normalize: bool = False
    samples: Samples = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "method", method_name(self.method))  # All spellings share one cache entry.
        super().__post_init__()

    def used_samples(self, length: int) -> int:
        return samples_within(self.samples, length)

    def cost(self, length: int) -> int:
        return self.used_samples(length) * (4 if self.method == "coarse" else self.scales)

    @cached_property
    def _features(self) -> dict[Measure, list[str]]:
        ends = [*(f"entropy_scale{scale}" for scale in range(1, self.scales + 1)), "complexity_index"]
        return {measure: [f"{measure}_{end}" for end in ends] for measure in self.measures}

    def units(self, rig: Rig) -> dict[str, str]:
        return {
            name: "1" if self.normalize and measure in NORMALIZED else "nat"
            for measure, names in self._features.items()
            for name in names
        }

    def compute(self, signal: np.ndarray, reference: np.ndarray, rig: Rig) -> dict[str, Any]:
        options: dict[str, dict[str, Any]] = {
            "sample": {"m": self.m, "r": self.r},
            "fuzzy": {"m": self.m, "r": self.r, "n": self.n},
            "permutation": {"m": self.permutation_m, "normalize": self.normalize},
            "dispersion": {"m": self.dispersion_m, "normalize": self.normalize}
            | {"classes": self.classes, "fixed_classes": self.fixed_classes},
        }
        values: dict[str, Any] = {}
        for measure, names in self._features.items():
            curve = multiscale_entropy(
                signal, measure=measure, scales=self.scales, method=self.method, delay=self.delay, **options[measure]
            ).tolist()
            values.update(zip(names, [*curve, sum(curve)], strict=True))
        return values
