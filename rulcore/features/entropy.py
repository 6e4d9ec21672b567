"""The `entropy` group."""

from typing import Any

import numpy as np

from rulcore.features.group import FeatureGroup
from rulcore.kernels.entropy.dispersion import dispersion_entropy
from rulcore.kernels.entropy.divergence import relative_entropy
from rulcore.kernels.entropy.fuzzy import fuzzy_entropy
from rulcore.kernels.entropy.permutation import permutation_entropy
from rulcore.kernels.entropy.regularity import regularity_entropies
from rulcore.kernels.entropy.symbolic import symbolic_dynamic_entropy

_MEASURES = (fuzzy_entropy, permutation_entropy, dispersion_entropy, symbolic_dynamic_entropy)
_NAMES = ("approximate_entropy", "sample_entropy", *(measure.__name__ for measure in _MEASURES), "relative_entropy")


class Entropies(FeatureGroup):
    """The seven entropies at their default settings, on the whole snapshot unless `samples` is given."""

    name = "entropy"
    version = 1
    uses_reference = True

    def settings(self) -> dict[str, Any]:
        return super().settings() | {"samples": self.samples or self.length}

    def units(self) -> dict[str, str]:
        return dict.fromkeys(_NAMES, "nat")

    def compute(self, signal: np.ndarray, reference: np.ndarray) -> dict[str, Any]:
        signal, reference = signal[: self.samples], reference[: self.samples]
        divergence = relative_entropy(signal, reference) if reference.min() < reference.max() else np.nan
        values = (*regularity_entropies(signal), *(measure(signal) for measure in _MEASURES), divergence)
        return dict(zip(_NAMES, values, strict=True))
