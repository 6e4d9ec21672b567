"""A bearing's health, diagnosis and prediction. One that cannot be had gives way to the reason."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import TypeVar

from rulcore.cache.loading import release_spectra
from rulcore.core.bearing import Bearing
from rulcore.core.errors import RulcoreError
from rulcore.core.hdf5 import DamagedFileError
from rulcore.diagnosis import Diagnosis, diagnose
from rulcore.evaluation.held_out import HeldOutPredictor
from rulcore.health import HealthIndex, health_index
from rulcore.kernels.processes import is_portable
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
        readable = {entry.folder: entry.bearing for entry in entries if entry.bearing is not None}
        self._readable = list(readable.values())
        self._known = [entry.bearing for entry in entries if entry.bearing is not None and entry.is_finished]
        self._predict_ended, self._model_name, self._model = predict_ended, model.name if model else None, None
        self._trained_on, self._predictions = set[Path](), dict[Path, Prediction | Missing]()
        if model and (due := {folder: bearing for folder, bearing in readable.items() if self._is_due(bearing)}):
            seen = model.training_runs(list(due.values()))  # One search for copies serves them all.
            self._trained_on = {folder for folder, run in zip(due, seen, strict=True) if run}
            model = replace(model, runs=(), running=())
            if is_portable(model):
                self._model = model
            else:  # It predicts here and now, so that the rest can go to other processes.
                for folder in (folder for folder in due if folder not in self._trained_on):
                    self._predictions[folder] = attempt(partial(model.predict, due[folder]))
                    release_spectra(due[folder])

    @cached_property
    def _held_out(self) -> HeldOutPredictor:
        return HeldOutPredictor(self._known)

    def assess(self, entry: Entry, illustrate: Callable[[Assessment], Part]) -> tuple[Assessment, Part]:
        found = self._assess(entry)
        illustration = illustrate(found)
        for bearing in self._of_machine(entry):  # The spectra of a whole plant would not fit in memory.
            release_spectra(bearing)
        return found, illustration

    def _is_due(self, bearing: Bearing) -> bool:
        return self._predict_ended or not (bearing.facts.failed or bearing.facts.replaced)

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
        if not self._is_due(bearing):
            return Assessment(entry, health, diagnosis, Missing("It is out of service."))
        if self._model_name is not None and entry.folder not in self._trained_on:
            model = self._model
            prediction = attempt(partial(model.predict, bearing)) if model else self._predictions[entry.folder]
            return Assessment(entry, health, diagnosis, prediction, self._model_name)
        prediction = attempt(lambda: self._predict_held_out(bearing))
        return Assessment(entry, health, diagnosis, prediction, trained_on=self._model_name is not None)

    def _predict_held_out(self, bearing: Bearing) -> Prediction:
        is_known = bearing in self._known
        return (self._held_out if is_known else HeldOutPredictor(self._known, subjects=[bearing])).predict(bearing)
