"""Paper 1's health index: the Bray-Curtis distance of a code of six entropies from the code of the first snapshots."""

from collections.abc import Callable, Iterable

import numpy as np

from rulcore.core.bearing import Bearing
from rulcore.core.errors import RulcoreError
from rulcore.core.optional import import_extra
from rulcore.core.selection import Selection, of_dataset
from rulcore.core.signal_quality import REFERENCE_SNAPSHOTS
from rulcore.health.trailing import forward_fill, running_mean

ENTROPIES = ("relative", "approximate", "permutation", "fuzzy", "dispersion", "symbolic_dynamic")
WARM_UP = 10
JUMP = 4.0
COMPONENTS = 3


def principal_codes(training: np.ndarray, monitored: np.ndarray, seed: int) -> np.ndarray:
    """Principal component scores, made positive by the logistic function. Shape (1, rows, code).

    The entropies are all in nats and share one scale: a scale of its own would magnify one that hardly moves.
    A component's sign is arbitrary, so each score enters with both signs.
    """
    from scipy.special import expit

    centre, scale = training.mean(axis=0), np.sqrt(training.var(axis=0).sum()) or 1.0
    _, _, axes = np.linalg.svd(training - centre, full_matrices=False)
    scores = np.einsum("re,ce->rc", monitored - centre, axes[:COMPONENTS]) / scale
    return expit(np.hstack([scores, -scores]))[None]


def _denoising_codes(training: np.ndarray, monitored: np.ndarray, seed: int) -> np.ndarray:
    return import_extra("rulcore.models.autoencoder", "models").denoising_codes(training, monitored, seed)


ENCODERS: dict[str, Callable[[np.ndarray, np.ndarray, int], np.ndarray]] = {
    "dae": _denoising_codes,
    "pca": principal_codes,
}


def entropy_index(
    bearing: Bearing, method: str, others: Iterable[Bearing], seed: int
) -> tuple[np.ndarray, int | None, float | None]:
    """The index, onset and threshold of this bearing's code, by an encoder fitted to the others of its condition."""
    monitored, measured = _entropies(bearing)
    training = np.vstack([_entropies(other)[0] for other in training_bearings(bearing, others, method)])
    if not len(monitored) or not len(training):
        whose = "the other bearings" if len(monitored) else bearing.facts.full_name
        raise RulcoreError(f"The first channel of {whose} carries no signal. Use the statistics method.")
    distances = bray_curtis_index(ENCODERS[method](training, monitored, seed))
    jump = jump_row(distances)
    onset = None if jump is None else int(bearing.snapshots[measured][jump])
    threshold = None if jump is None else float(distances[jump - 1])
    return forward_fill(distances, measured, 0.0), onset, threshold


def training_bearings(bearing: Bearing, others: Iterable[Bearing], method: str) -> list[Bearing]:
    """Those of `others` that ran in the bearing's data set and condition, each run once and never its own."""
    facts = bearing.facts
    alike = [other for other in of_dataset(bearing, others) if other.facts.condition == facts.condition]
    selection = Selection([bearing], alike)
    peers = selection.distinct(selection.others(bearing, alike))
    if not peers:
        raise RulcoreError(
            f"The {method} index learns from other bearings of the same data set and condition, and {facts.full_name} "
            "has none. Extract one, or use the statistics method, which needs no other bearing."
        )
    for other in peers:
        if key := other.group("entropy").unlike_setting(bearing.group("entropy").settings):
            raise RulcoreError(
                f"The entropies of {other.facts.full_name} and {facts.full_name} differ in their {key}. "
                "Extract both again, with the same --samples."
            )
    return peers


def bray_curtis_index(codes: np.ndarray) -> np.ndarray:
    """Equation 6 between each of `codes` (members, rows, code) and the mean of the first, averaged over members."""
    rows = np.asarray(codes, float).swapaxes(0, 1)
    healthy = running_mean(rows[:REFERENCE_SNAPSHOTS])[np.minimum(np.arange(len(rows)), REFERENCE_SNAPSHOTS - 1)]
    total = np.maximum((rows + healthy).sum(axis=2), np.finfo(float).tiny)
    return (np.abs(rows - healthy).sum(axis=2) / total).mean(axis=1)


def jump_row(index: np.ndarray) -> int | None:
    """The first row after the warm-up at which the index reaches four times the RMS of its earlier values."""
    earlier_rms = np.sqrt(running_mean(index[:-1] ** 2))
    jumps = np.append(False, (index[1:] >= JUMP * earlier_rms) & (index[1:] > 0))
    jumps[:WARM_UP] = False
    return int(jumps.argmax()) if jumps.any() else None


def _entropies(bearing: Bearing) -> tuple[np.ndarray, np.ndarray]:
    """The first channel's six entropies at the rows that have them all, and the mask of those rows."""
    channel = bearing.facts.channels[0]
    columns = bearing.group("entropy").columns
    values = np.column_stack([columns[f"{channel}_{name}_entropy"] for name in ENTROPIES]).astype(float)
    measured = np.isfinite(values).all(axis=1) & bearing.has_signal[channel]
    return values[measured], measured
