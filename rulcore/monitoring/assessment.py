"""A bearing's health, diagnosis and prediction. One that cannot be had gives way to the reason."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

from rulcore.cache.loading import release_spectra
from rulcore.core.bearing import Bearing
from rulcore.core.errors import RulcoreError
from rulcore.core.hdf5 import DamagedFileError
from rulcore.diagnosis import Diagnosis, diagnose
from rulcore.evaluation.held_out import held_out_predictor
from rulcore.health import HealthIndex, health_index
from rulcore.monitoring.roster import Entry, statistics_alone
from rulcore.prognosis.model import Model
from rulcore.prognosis.prediction import Prediction

Part = TypeVar("Part")


@dataclass(frozen=True)
class Missing:
    reason: str
    is_damage: bool = False

    def __bool__(self) -> bool:
        return False


def attempt(find: Callable[[], Part]) -> Part | Missing:
    try:
        return find()
    except (RulcoreError, OSError) as error:
        return Missing(str(error), isinstance(error, DamagedFileError | OSError))


@dataclass(frozen=True)
class Assessment:
    """`model_name` is None where the prediction is a held-out one. `trained_on`: the given model saw this run."""

    entry: Entry
    health: HealthIndex | Missing
    diagnosis: Diagnosis | Missing
    prediction: Prediction | Missing
    model_name: str | None = None
    trained_on: bool = False


class Assessor:
    """Without a model, or with one that was trained on a bearing, the other `entries` train a default one for it."""

    def __init__(self, entries: Sequence[Entry], model: Model | None, *, predict_ended: bool) -> None:
        self._readable = [entry.bearing for entry in entries if entry.bearing is not None]
        self._known = [entry.bearing for entry in entries if entry.bearing is not None and entry.is_finished]
        self._model, self._predict_ended = model, predict_ended

    @cached_property
    def _held_out(self) -> Callable[[Bearing], Prediction]:
        return held_out_predictor(self._known)

    def assess(self, entry: Entry) -> Assessment:
        found = self._assess(entry)
        for bearing in self._of_machine(entry):  # The spectra of a whole plant would not fit in memory.
            release_spectra(bearing)
        return found

    def _of_machine(self, entry: Entry) -> list[Bearing]:
        if entry.bearing is None:
            return []
        machine = entry.bearing.facts.machine
        return [other for other in self._readable if other.facts.machine == machine] if machine else [entry.bearing]

    def _assess(self, entry: Entry) -> Assessment:
        if (bearing := entry.bearing) is None:
            missing = Missing(entry.damage)
            return Assessment(entry, missing, missing, missing)
        health = attempt(lambda: health_index(bearing))
        diagnosis = attempt(lambda: diagnose(bearing, others=self._of_machine(entry)))
        for part in (health, diagnosis):
            if isinstance(part, Missing) and part.is_damage and not entry.damage:  # Spectra are read only now.
                return self._assess(statistics_alone(entry, part.reason))
        if (bearing.facts.failed or bearing.facts.replaced) and not self._predict_ended:
            return Assessment(entry, health, diagnosis, Missing("It is out of service."))
        if model := self._model:
            prediction = attempt(lambda: model.predict(bearing))
            if prediction or model.training_run(bearing) is None:
                return Assessment(entry, health, diagnosis, prediction, model.name)
        prediction = attempt(lambda: self._predict_held_out(bearing))
        return Assessment(entry, health, diagnosis, prediction, trained_on=model is not None)

    def _predict_held_out(self, bearing: Bearing) -> Prediction:
        is_known = bearing in self._known
        return (self._held_out if is_known else held_out_predictor(self._known, subjects=[bearing]))(bearing)
