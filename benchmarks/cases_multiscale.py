"""Speed cases of multiscale entropy at 20 scales, with m = 2, r = 0.2 and six classes.

Each measure runs beside every peer that has it, so the lowest of its ratios is the one against the fastest.
"""

import contextlib
import io
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

import antropy
import numpy as np
from pysdkit import entropy as pysdkit

import rulcore
from benchmarks.case import Case
from tests.references import multiscale as references

_SCALES = range(1, 21)
_ALL_PAIRS_LENGTH = 8_192  # These peers hold every pair, and at 32,768 one float64 a pair is 4.3 GB.
_ENTROPYHUB_PAIRS_LENGTH = 4_096


def _means(x: np.ndarray, scale: int) -> np.ndarray:
    return x[: len(x) // scale * scale].reshape(-1, scale).mean(axis=1)


def _antropy(x: np.ndarray, measure: str) -> object:
    tolerance = float(0.2 * x.std())
    if measure == "permutation":
        return [antropy.perm_entropy(_means(x, scale), 3) for scale in _SCALES]
    return [antropy.sample_entropy(_means(x, scale), 2, tolerance) for scale in _SCALES]


def _neurokit(x: np.ndarray, measure: str) -> object:
    """Its fuzzy entropy runs with the exponent 1, its default and its cheapest."""
    import neurokit2  # This takes seconds, which a run of other rows is spared.

    return neurokit2.entropy_multiscale(x, list(_SCALES), 2, float(0.2 * x.std()), fuzzy=measure == "fuzzy")


def _pysdkit(x: np.ndarray, measure: str) -> object:
    """Its own multiscale fuzzy entropy scales the tolerance to each series, so each scale is a call here."""
    if measure == "sample":
        return [pysdkit.multiscale_sample_entropy(x, 2, 0.2, scale) for scale in _SCALES]
    tolerance = 0.2 * x.std()
    return [pysdkit.fuzzy_entropy(y := _means(x, scale), 2, tolerance / y.std(), 2.0) for scale in _SCALES]


def _entropyhub(x: np.ndarray, measure: str) -> object:
    import EntropyHub

    tolerance = float(0.2 * x.std())
    name, options = {
        "sample": ("SampEn", {"r": tolerance}),
        "fuzzy": ("FuzzEn", {"r": (tolerance**2, 2)}),
        "dispersion": ("DispEn", {"c": 6}),
    }[measure]
    with contextlib.redirect_stdout(io.StringIO()):
        return EntropyHub.MSEn(x, EntropyHub.MSobject(name, **options), Scales=len(_SCALES))


_KERNELS = {"sample": "MSE", "fuzzy": "MFE", "permutation": "MPE", "dispersion": "MDE"}
_PEERS: dict[str, dict[str, tuple[Callable[[np.ndarray, str], object], int | None]]] = {
    "sample": {
        "antropy": (_antropy, None),
        "NeuroKit2": (_neurokit, None),
        "pysdkit": (_pysdkit, _ALL_PAIRS_LENGTH),
        "EntropyHub": (_entropyhub, _ENTROPYHUB_PAIRS_LENGTH),
    },
    "fuzzy": {
        "pysdkit": (_pysdkit, _ALL_PAIRS_LENGTH),
        "NeuroKit2": (_neurokit, _ALL_PAIRS_LENGTH),
        "EntropyHub": (_entropyhub, _ENTROPYHUB_PAIRS_LENGTH),
    },
    "permutation": {"antropy": (_antropy, None)},
    "dispersion": {"EntropyHub": (_entropyhub, None)},
}
"""By measure, the fastest first: a peer, and the most samples that it gets. Its time is scaled by the pairs."""


def _case(signal: np.ndarray, setting: str, measure: str, peer_name: str, checked: int) -> Case:
    """The first `checked` samples of the first signal are compared with the reference."""
    rows, (peer, most) = np.atleast_2d(signal).astype(float), _PEERS[measure][peer_name]
    timed, sample = rows[:, :most], rows[0, :checked]

    def error() -> float:
        ours = rulcore.multiscale_entropy(sample, measure=measure)
        expected = references.multiscale_entropy(sample, measure)
        return np.where(np.isnan(ours) & np.isnan(expected), 0, abs(ours - expected)).max()

    return Case(
        kernel=_KERNELS[measure],
        setting=setting if timed.shape == rows.shape else f"{setting}, peer on {most:,}",
        ours=lambda: rulcore.multiscale_entropy(signal, measure=measure),
        peer_name=peer_name,
        peer=lambda: [peer(row, measure) for row in timed],
        error=error,
        tolerance=1e-5 if measure == "fuzzy" else 1e-9,
        floor=2,
        peer_scale=(rows.size / timed.size) ** 2,
        rows=len(rows),
    )


def cases(signal: np.ndarray, setting: str, quick: bool) -> Iterator[Case]:
    goals = {"sample": 40, "fuzzy": 40, "dispersion": 200 if signal.size > 2_048 else 100}
    for measure, peers in _PEERS.items():
        for rank, name in enumerate(list(peers)[: 1 if quick else None]):
            checked = 2_048 if rank else _ALL_PAIRS_LENGTH if quick else signal.size
            yield replace(_case(signal, setting, measure, name, checked), goal=goals.get(measure))


def off_path_cases(signals: Mapping[str, np.ndarray]) -> Iterator[Case]:
    for measure, peers in _PEERS.items():
        for name, signal in signals.items():
            if signal.shape[-1] <= 2**15:  # Beyond it the peers take minutes.
                yield _case(signal, name, measure, next(iter(peers)), _ALL_PAIRS_LENGTH)
