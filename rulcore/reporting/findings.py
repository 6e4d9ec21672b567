"""What the report says of one bearing. A part that cannot be had gives way to the reason."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from rulcore.cache import Cache
from rulcore.core.bearing import Bearing
from rulcore.core.errors import RulcoreError
from rulcore.diagnosis import Diagnosis, diagnose
from rulcore.evaluation import held_out_prediction, rmse
from rulcore.health import HealthIndex, health_index
from rulcore.kernels.decomposition.emd import ceemdan
from rulcore.kernels.decomposition.mode_selection import select_modes
from rulcore.prognosis.model import Model
from rulcore.prognosis.prediction import Prediction
from rulcore.reporting.life_panels import trend_features
from rulcore.reporting.snapshot_panels import SpectrumView

MODE_SAMPLES = 2048
MODES = 8
TRENDS = 4
STATES = {
    "alarm": "Running, alarm",
    "silent": "Running, no signal",
    "unknown": "Running",
    "healthy": "Running, no alarm",
    "failed": "Failed",
}
"""From the most urgent on."""
Part = TypeVar("Part")


@dataclass(frozen=True)
class Missing:
    reason: str

    def __bool__(self) -> bool:
        return False


@dataclass(frozen=True)
class SnapshotModes:
    channel: str
    snapshot: int
    signal: np.ndarray
    modes: np.ndarray
    selected: np.ndarray


@dataclass(frozen=True)
class Findings:
    """`model_name` is None where the prediction is a held-out one. `trained_on`: the given model saw this run."""

    bearing: Bearing
    features: list[str] | Missing
    health: HealthIndex | Missing
    diagnosis: Diagnosis | Missing
    view: SpectrumView | Missing
    modes: SnapshotModes | Missing
    prediction: Prediction | Missing
    model_name: str | None
    trained_on: bool

    @property
    def state(self) -> str:
        if self.bearing.facts.failed:
            return "failed"
        if isinstance(self.health, Missing):
            return "unknown"
        if self.health.onset is not None:
            return "alarm"
        return "healthy" if len(self.bearing) - 1 in self.bearing.live_rows else "silent"

    @property
    def rmse(self) -> float | None:
        if isinstance(self.prediction, Missing) or not self.bearing.facts.failed:
            return None
        return rmse(self.bearing.fraction, self.prediction.fraction)


def examine(bearing: Bearing, runs: Sequence[Bearing], cache: Cache, model: Model | None) -> Findings:
    """Without a model, or with one that was trained on this run, the other failed `runs` train one for it."""
    trained_on = model is not None and model.training_run(bearing) is not None
    fair_model = None if trained_on else model
    diagnosis = _attempt(lambda: diagnose(bearing))
    view = _attempt(lambda: _spectrum_view(bearing, diagnosis))
    return Findings(
        bearing=bearing,
        features=trend_features(bearing, TRENDS) or Missing("There is no scalar feature."),
        health=_attempt(lambda: health_index(bearing)),
        diagnosis=diagnosis,
        view=view,
        modes=_attempt(lambda: _modes(bearing, cache, SpectrumView.of(bearing) if isinstance(view, Missing) else view)),
        prediction=_attempt(lambda: fair_model.predict(bearing) if fair_model else held_out_prediction(bearing, runs)),
        model_name=fair_model.name if fair_model else None,
        trained_on=trained_on,
    )


def _attempt(find: Callable[[], Part]) -> Part | Missing:
    try:
        return find()
    except (RulcoreError, OSError) as error:
        return Missing(str(error))


def _spectrum_view(bearing: Bearing, diagnosis: Diagnosis | Missing) -> SpectrumView:
    view = SpectrumView.of(bearing, None if isinstance(diagnosis, Missing) else diagnosis)
    view.spectrum(bearing, "envelope")  # It raises the reason if the spectra are not cached.
    return view


def _modes(bearing: Bearing, cache: Cache, view: SpectrumView) -> SnapshotModes:
    snapshot = view.snapshots[-1]
    signal = cache.signal(bearing, snapshot)[bearing.facts.channels.index(view.channel), :MODE_SAMPLES]
    modes = ceemdan(signal, max_imfs=MODES).imfs
    return SnapshotModes(view.channel, snapshot, signal, modes, select_modes(signal, modes))
