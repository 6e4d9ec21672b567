"""Predicting bearings from the others of their data set, without a model file."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache as remembered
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
    everyone = list(bearings)
    return held_out_predictor(everyone, model, cache=cache, subjects=[bearing])(bearing)


def held_out_predictor(
    bearings: Iterable[Bearing],
    model: str | Estimator = "default",
    *,
    cache: str | Path | None = None,
    subjects: Iterable[Bearing] = (),
) -> Callable[[Bearing], Prediction]:
    """`held_out_prediction` for any of the `bearings` or further `subjects`, with their copies sought only once."""
    everyone, estimator = list(bearings), as_estimator(model)
    selection = Selection(subjects, everyone)
    runner = FoldRunner(estimator, 0, None if cache is None else FoldStore(Path(cache)))
    labels_in = remembered(lambda run: labels_of([run]))
    life_of = remembered(lambda run, labels: LabelledLife.of(without_labels(run, labels)))
    running = selection.running(everyone)

    def predict(bearing: Bearing) -> Prediction:
        failed = [peer for peer in selection.others(bearing, of_dataset(bearing, everyone)) if peer.facts.failed]
        runs = selection.failed_runs(failed) if failed else []
        if runs or not estimator.learns_from_running:
            runs = selection.training_bearings(bearing, runs, estimator.default_pool)
        labels = tuple(dict.fromkeys(column for run in runs for column in labels_in(run)))
        lives, censored = (
            [life_of(run, labels) for run in runs],
            selection.others(bearing, of_dataset(bearing, running)),
        )
        outcome = runner.outcome(lives, without_labels(bearing, labels), censored)
        return replace(outcome.prediction, subject=Subject.of(bearing))

    return predict
