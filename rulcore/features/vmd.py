"""The `vmd` group."""

from typing import Any

import numpy as np

from rulcore.features.group import FeatureGroup, Rig, Samples, samples_within
from rulcore.kernels.decomposition.mode_selection import measure_modes
from rulcore.kernels.decomposition.vmd import Alpha, Modes, Tau, Tolerance, vmd


class Vmd(FeatureGroup):
    """The variational modes of a snapshot less its mean, slowest first, as columns like ``horizontal_vmd1_frequency``.

    Parameters
    ----------
    modes, alpha, tau, tol : as for `rulcore.vmd`
    samples : how many of a snapshot's first samples to use; all by default
    tag : keeps this variant beside the untagged group

    >>> Vmd(modes=3, tag="three").column("horizontal", "vmd1_energy")
    'horizontal_vmd1_energy_three'
    """

    kind = "vmd"
    version = 1

    modes: Modes = 5
    alpha: Alpha = 2000.0
    tau: Tau = 0.0
    tol: Tolerance = 1e-7
    samples: Samples = None

    def used_samples(self, length: int) -> int:
        return samples_within(self.samples, length)

    def cost(self, length: int) -> int:
        return (8 if self.tau else 1) * self.used_samples(length)  # With tau, noisy signals seldom converge.

    def inputs(self, rig: Rig) -> dict[str, Any]:
        return {"sample_rate": rig.facts.sample_rate}

    def units(self, rig: Rig) -> dict[str, str]:
        each = {"frequency": "Hz", "energy": f"({rig.facts.units})^2", "kurtosis": "1", "correlation": "1"}
        modes = {f"vmd{order}_{name}": unit for order in range(1, self.modes + 1) for name, unit in each.items()}
        return modes | {"vmd_residue_share": "1"}

    def compute(self, signal: np.ndarray, reference: np.ndarray, rig: Rig) -> dict[str, Any]:
        centred = signal - signal.mean(dtype=np.float64)  # A sensor's offset would take up the slowest mode.
        parts = vmd(centred, modes=self.modes, alpha=self.alpha, tau=self.tau, tol=self.tol)
        measures = measure_modes(centred, parts.imfs)
        hertz = parts.frequencies * (rig.facts.sample_rate or 1.0)
        table = np.transpose([hertz, measures.energy, measures.kurtosis, measures.correlation])
        residue_share = np.square(parts.residue).sum() / np.square(centred).sum()
        return dict(zip(self.units(rig), [*table.ravel().tolist(), residue_share], strict=True))
