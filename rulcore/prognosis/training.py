"""Fitting a model."""

import inspect
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from rulcore.core.bearing import Bearing
from rulcore.core.copies import Fingerprint
from rulcore.core.selection import failed_runs
from rulcore.core.settings import Seed, converted
from rulcore.prognosis.columns import labels_of, note_unused_columns
from rulcore.prognosis.estimator import Estimator, LabelledLife
from rulcore.prognosis.inputs import Inputs
from rulcore.prognosis.model import Model
from rulcore.prognosis.registry import as_estimator


def train(
    bearings: Iterable[Bearing],
    *,
    model: str | Estimator = "default",
    preset: str = "compact",
    settings: Mapping[str, Any] | None = None,
    seed: int = 0,
) -> Model:
    """Train a model on the bearings that ran to failure. Of several copies of one run, only the longest is used.

    `settings` changes single values of the preset, as in ``train(bearings, model="gru", settings={"epochs": 20})``.
    """
    runs = failed_runs(bearings)
    estimator = as_estimator(model, preset, settings)
    labels = labels_of(runs)
    features = [run.without(labels) for run in runs]
    Inputs.shared(estimator, features)
    read = estimator.columns_read(features)
    note_unused_columns(runs, labels, {} if read is None else {estimator.name: read})
    inputs = replace(fit(estimator, [LabelledLife.of(bearing) for bearing in features], seed), labels=labels)
    return Model(estimator.name, estimator.preset, seed, estimator, inputs, tuple(map(Fingerprint.of, runs)))


def fit(estimator: Estimator, lives: Sequence[LabelledLife], seed: int) -> Inputs:
    """Fit an estimator to lives that hold no label column and whose features were made alike, and say what it reads."""
    seed = converted("The seed", seed, Seed)
    bearings = [life.bearing for life in lives]
    Inputs.shared(estimator, bearings)
    takes_seed = len(inspect.signature(estimator.fit).parameters) > 1
    estimator.fit([_while_measured(life) for life in lives], *[seed][:takes_seed])
    return Inputs.shared(estimator, bearings)  # Fitting may have taken up further groups.


def _while_measured(life: LabelledLife) -> LabelledLife:
    """The life up to its last signal. The levels held from there on would teach that a sound bearing fails."""
    stop = life.bearing.live_rows.max(initial=life.first_row + 1) + 1
    if stop >= len(life.bearing):
        return life
    measured = life.bearing.until(life.bearing.snapshots[stop - 1])
    return LabelledLife(measured, life.fraction[:stop], life.minutes_left[:stop], life.first_row)
