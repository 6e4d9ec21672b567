"""The `entropy` group."""

from typing import Annotated, Any, Literal, get_args

import numpy as np
from msgspec import Meta

from rulcore.features.group import FeatureGroup, Rig, Samples, samples_within
from rulcore.kernels.entropy.dispersion import dispersion_entropy
from rulcore.kernels.entropy.divergence import relative_entropy
from rulcore.kernels.entropy.fuzzy import fuzzy_entropy
from rulcore.kernels.entropy.permutation import permutation_entropy
from rulcore.kernels.entropy.regularity import approximate_entropy, regularity_entropies, sample_entropy
from rulcore.kernels.entropy.symbolic import symbolic_dynamic_entropy

Measure = Literal["approximate", "sample", "fuzzy", "permutation", "dispersion", "symbolic_dynamic", "relative"]
TemplateLength = Annotated[int, Meta(ge=1, le=32)]
Tolerance = Annotated[float, Meta(ge=1e-6, le=1e6)]
Exponent = Annotated[float, Meta(ge=0.5, le=16)]
Delay = Annotated[int, Meta(ge=1, le=2**20)]
PatternLength = Annotated[int, Meta(ge=2, le=20)]
WordLength = Annotated[int, Meta(ge=1, le=62)]
Symbols = Annotated[int, Meta(ge=2, le=256)]
NORMALIZED = ("permutation", "dispersion", "symbolic_dynamic")


class Entropy(FeatureGroup):
    """Seven entropies of each channel, as columns such as ``horizontal_sample_entropy``.

    Parameters
    ----------
    m, r : the template length, and the tolerance in standard deviations, of approximate, sample and fuzzy entropy
    n : the exponent of fuzzy entropy's membership function
    delay : the step between a template's samples, in all measures but the relative one
    permutation_m : the pattern length of permutation entropy
    dispersion_m, classes : those of dispersion entropy
    symbolic_m, symbols, weighted : those of symbolic dynamic entropy
    normalize : whether these last three are scaled to run from 0 to 1
    bins : of the histograms by which relative entropy compares a snapshot with the first
    measures : which of them to compute
    samples : how many of a snapshot's first samples to use; all by default
    tag : keeps this variant beside the untagged group

    >>> Entropy(m=3, r=0.15, tag="m3").name
    'entropy_m3'
    """

    kind = "entropy"
    version = 1
    uses_reference = True

    m: TemplateLength = 2
    r: Tolerance = 0.2
    n: Exponent = 2.0
    delay: Delay = 1
    permutation_m: PatternLength = 3
    dispersion_m: WordLength = 2
    classes: Symbols = 6
    symbolic_m: WordLength = 2
    symbols: Symbols = 6
    weighted: bool = False
    normalize: bool = False
    bins: Annotated[int, Meta(ge=2, le=2**16)] = 64
    measures: Annotated[tuple[Measure, ...], Meta(min_length=1)] = get_args(Measure)
    samples: Samples = None

    def used_samples(self, length: int) -> int:
        return samples_within(self.samples, length)

    def units(self, rig: Rig) -> dict[str, str]:
        return {f"{name}_entropy": "1" if self.normalize and name in NORMALIZED else "nat" for name in self.measures}

    def compute(self, signal: np.ndarray, reference: np.ndarray, rig: Rig) -> dict[str, Any]:
        values = {}
        if self.delay == 1 and {"approximate", "sample"} <= set(self.measures):  # One count serves both.
            values["approximate"], values["sample"] = regularity_entropies(signal, m=self.m, r=self.r)
        values |= {name: self._measure(name, signal, reference) for name in self.measures if name not in values}
        return {f"{name}_entropy": values[name] for name in self.measures}

    def _measure(self, name: Measure, x: np.ndarray, reference: np.ndarray) -> float:
        templates: dict[str, Any] = {"m": self.m, "r": self.r, "delay": self.delay}
        patterns: dict[str, Any] = {"delay": self.delay, "normalize": self.normalize}
        match name:
            case "approximate":
                return approximate_entropy(x, **templates)
            case "sample":
                return sample_entropy(x, **templates)
            case "fuzzy":
                return fuzzy_entropy(x, n=self.n, **templates)
            case "permutation":
                return permutation_entropy(x, m=self.permutation_m, **patterns)
            case "dispersion":
                return dispersion_entropy(x, m=self.dispersion_m, classes=self.classes, **patterns)
            case "symbolic_dynamic":
                patterns |= {"symbols": self.symbols, "weighted": self.weighted}
                return symbolic_dynamic_entropy(x, m=self.symbolic_m, **patterns)
            case "relative":
                return relative_entropy(x, reference, bins=self.bins) if reference.min() < reference.max() else np.nan
