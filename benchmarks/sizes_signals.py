"""Size cases of the functions on signals."""

from functools import partial
from typing import Any

import numpy as np

import rulcore
from benchmarks.recordings import SNAPSHOT
from benchmarks.sizes_case import SAMPLE_RATE, Call, Case, case, signal


def _on_signal(name: str, *arguments: Any, usual: int = SNAPSHOT, **options: Any) -> Case:
    title = ", ".join([name, *(f"{key}={value}" for key, value in options.items())])
    measure = options.get("measure", "sample") if name == "multiscale_entropy" else name.removesuffix("_entropy")

    def prepare(samples: int) -> Call:
        return partial(getattr(rulcore, name), signal(samples), *arguments, **options)

    return Case(title, usual, "samples", prepare, is_quadratic=measure in ("approximate", "sample", "fuzzy"))


ON_ONE_SIGNAL = [
    _on_signal("time_statistics"),
    _on_signal("approximate_entropy"),
    _on_signal("sample_entropy"),
    _on_signal("fuzzy_entropy"),
    _on_signal("fuzzy_entropy", m=3),
    _on_signal("fuzzy_entropy", usual=2_048, m=4),
    _on_signal("permutation_entropy"),
    _on_signal("dispersion_entropy"),
    _on_signal("symbolic_dynamic_entropy"),
    *(_on_signal("multiscale_entropy", measure=name) for name in ("sample", "fuzzy", "permutation", "dispersion")),
    _on_signal("multiscale_entropy", method="refined_composite"),
    _on_signal("emd"),
    _on_signal("eemd", usual=2_048),
    _on_signal("ceemdan", usual=2_048),
    _on_signal("vmd"),
    _on_signal("hilbert_spectrum", SAMPLE_RATE),
    _on_signal("marginal_spectrum", SAMPLE_RATE),
    _on_signal("envelope_spectrum", SAMPLE_RATE),
    _on_signal("envelope_spectrum", SAMPLE_RATE, band=(2_000, 8_000)),
    _on_signal("prewhiten"),
    _on_signal("kurtogram", SAMPLE_RATE),
    _on_signal("cyclic_spectral_coherence", SAMPLE_RATE),
]


@case("relative_entropy", SNAPSHOT, "samples")
def relative_entropy(samples: int) -> Call:
    return partial(rulcore.relative_entropy, signal(samples), signal(samples) / 2)


@case("select_modes", SNAPSHOT, "samples")
def select_modes(samples: int) -> Call:
    return partial(rulcore.select_modes, signal(samples), rulcore.emd(signal(samples), max_imfs=8).imfs)


@case("resample_by_angle", SNAPSHOT, "samples")
def resample_by_angle(samples: int) -> Call:
    turns = np.cumsum(np.linspace(25, 35, samples)) / SAMPLE_RATE
    return partial(rulcore.resample_by_angle, signal(samples), SAMPLE_RATE, tachometer=turns % 1 < 0.1)


@case("simulate_bearing", 20, "snapshots")
def simulate_bearing(snapshots: int) -> Call:
    return partial(rulcore.simulate_bearing, snapshots=snapshots)
