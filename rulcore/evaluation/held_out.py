"""Predicting bearings from the others of their data set, without a model file."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from rulcore.core.bearing import Bearing
from rulcore.core.selection import Selection, of_dataset
from rulcore.evaluation.fitting import FoldRunner
from rulcore.evaluation.store import FoldStore
from rulcore.prognosis.columns import labels_of, without_labels
from rulcore.prognosis.estimator import Estimator, LabelledLife
from rulcore.prognosis.prediction import Prediction, Subject
from rulcore.prognosis.registry import as_estimator


def held_out_prediction(
    bearing: Bearing,
    bearings: Iterable[Bearing],
    model: str | Estimator = "default",
    *,
    cache: str | Path | None = None,
) -> Prediction:
    """Predict a bearing with a model that is trained on the others of its data set, but on no copy of it.

    The default model needs no other bearing, though it may then have no estimate.

    Parameters
    ----------
    bearing : Bearing
        The bearing to predict, failed or running.
    bearings : iterable of Bearing
        Those that may train.
    model : str or Estimator
        As for `evaluate`.
    cache : path, optional
        A cache folder in which to keep the result.

    Examples
    --------
    >>> bearings = rulcore.Cache("data_cache").bearings()
    >>> len(held_out_prediction(bearings[0], bearings).fraction) == len(bearings[0])
    True
    """
    store = None if cache is None else FoldStore(Path(cache))
    prediction = HeldOutPredictor(bearings, model, store, subjects=[bearing]).predict(bearing)
    if store:
        store.trim()
    return prediction


class HeldOutPredictor:
    """`held_out_prediction` for any of the `bearings` or further `subjects`, with their copies sought only once."""

    def __init__(
        self,
        bearings: Iterable[Bearing],
        model: str | Estimator = "default",
        store: FoldStore | None = None,
        *,
        subjects: Iterable[Bearing] = (),
    ) -> None:
        self._everyone, self._runner = list(bearings), FoldRunner(as_estimator(model), 0, store)
        self._selection = Selection(subjects, self._everyone)
        self._running = self._selection.running(self._everyone)
        self._labels: dict[Bearing, list[str]] = {}
        self._lives: dict[tuple[Bearing, tuple[str, ...]], LabelledLife] = {}

    def predict(self, bearing: Bearing) -> Prediction:
        selection, estimator = self._selection, self._runner.estimator
        failed = [peer for peer in selection.others(bearing, of_dataset(bearing, self._everyone)) if peer.facts.failed]
        runs = selection.failed_runs(failed) if failed else []
        if runs or not estimator.learns_from_running:
            runs = selection.training_bearings(bearing, runs, estimator.default_pool)
        self._labels |= {run: labels_of([run]) for run in runs if run not in self._labels}
        labels = tuple(dict.fromkeys(column for run in runs for column in self._labels[run]))
        for run in runs:
            if (run, labels) not in self._lives:
                self._lives[run, labels] = LabelledLife.of(without_labels(run, labels))
        lives = [self._lives[run, labels] for run in runs]
        censored = selection.others(bearing, of_dataset(bearing, self._running))
        outcome = self._runner.outcome(lives, without_labels(bearing, labels), censored)
        return replace(outcome.prediction, subject=Subject.of(bearing))
