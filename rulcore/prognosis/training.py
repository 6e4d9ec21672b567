"""Fitting a model."""

import inspect
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from rulcore.core.bearing import Bearing, as_bearings
from rulcore.core.copies import Fingerprint
from rulcore.core.selection import failed_runs
from rulcore.core.settings import Seed, converted
from rulcore.prognosis.blinding import read_only
from rulcore.prognosis.columns import labels_of, note_unused_columns, noting_reads
from rulcore.prognosis.estimator import Estimator, LabelledLife
from rulcore.prognosis.inputs import Inputs
from rulcore.prognosis.model import Model
from rulcore.prognosis.registry import as_estimator
from rulcore.prognosis.seeding import seeded


def train(
    bearings: Iterable[Bearing],
    *,
    model: str | Estimator = "default",
    preset: str = "compact",
    settings: Mapping[str, Any] | None = None,
    seed: int = 0,
) -> Model:
    """Train a model on the bearings that ran to failure. Of several copies of one run, only the longest is used.

    Parameters
    ----------
    bearings : iterable of Bearing
        Such as a `Cache`, or some of its bearings.
    model : str or Estimator
        A built-in model's name, a `Regressor`, a `KerasRegressor` or your own `Estimator`. A copy is trained.
    preset : str
        "compact", or "paper" for a network's published sizes.
    settings : dict, optional
        Single settings to change.
    seed : int
        The random seed.

    Examples
    --------
    >>> subject, *others = rulcore.Cache("data_cache").bearings()
    >>> rulcore.train(others, model="default", settings={"features": ["entropy"]})
    <Model default, trained on 4 bearings>
    """
    runs = failed_runs(as_bearings(bearings))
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
    measured = [_while_measured(life) for life in lives]
    if estimator.is_built_in:
        estimator.fit(measured, seed)
    else:
        _fit_outside_model(estimator, measured, seed)
    return Inputs.shared(estimator, bearings)  # Fitting may have taken up further groups.


def _fit_outside_model(estimator: Estimator, lives: Sequence[LabelledLife], seed: int) -> None:
    """A user's model need not take a seed or say what it reads, and cannot change the lives of later folds."""
    vars(estimator)["_before_fit"] = estimator.unfitted()
    read: dict[str, None] = {}
    watched = [
        LabelledLife(
            noting_reads(read_only(life.bearing), read), life.fraction.copy(), life.minutes_left.copy(), life.first_row
        )
        for life in lives
    ]
    parameters = list(inspect.signature(estimator.fit).parameters.values())[1:]
    named = {p.name: seed for p in parameters if p.name in ("seed", "random_state") and p.kind != p.POSITIONAL_ONLY}
    unnamed = [seed for p in parameters[:1] if not named and p.default is p.empty and p.kind < p.KEYWORD_ONLY]
    with seeded(seed):
        estimator.fit(watched, *unnamed, **named)
    vars(estimator)["_groups_read"] = tuple(name for name in read if all(name in life.bearing.groups for life in lives))


def _while_measured(life: LabelledLife) -> LabelledLife:
    """The life up to its last signal. The levels held from there on would teach that a healthy one fails."""
    stop = life.bearing.live_rows.max(initial=life.first_row + 1) + 1
    if stop >= len(life.bearing):
        return life
    measured = life.bearing.until(life.bearing.snapshots[stop - 1])
    return LabelledLife(measured, life.fraction[:stop], life.minutes_left[:stop], life.first_row)
