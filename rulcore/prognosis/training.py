"""Fitting a model."""

import inspect
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from rulcore.core.bearing import Bearing, as_bearings
from rulcore.core.copies import Fingerprint
from rulcore.core.selection import Selection
from rulcore.core.settings import Seed, converted
from rulcore.prognosis.blinding import read_only
from rulcore.prognosis.columns import first_rows, labels_of, note_unused_columns, noting_reads
from rulcore.prognosis.estimator import Estimator, LabelledLife
from rulcore.prognosis.inputs import Inputs
from rulcore.prognosis.memoization import once_per_life
from rulcore.prognosis.model import Model
from rulcore.prognosis.registry import as_estimator
from rulcore.prognosis.scope import Scope
from rulcore.prognosis.seeding import seeded


def train(
    bearings: Iterable[Bearing],
    *,
    model: str | Estimator = "default",
    preset: str = "compact",
    settings: Mapping[str, Any] | None = None,
    seed: int = 0,
) -> Model:
    """Train a model. Of several copies of one run, only the longest is used.

    The default model also learns from bearings that are still running, and needs no failure. Others leave those out.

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
    given, estimator = as_bearings(bearings), as_estimator(model, preset, settings)
    runs, running = Selection(given).lives(given, censored=estimator.learns_from_running)
    return _trained(estimator, runs, running, seed)


def prior_model(expected_life_hours: float | None = None) -> Model:
    """The default model with no bearing to learn from. It goes by an expected life, L10, or growing damage alone.

    Parameters
    ----------
    expected_life_hours : float, optional
        The typical life in running hours, for bearings whose facts state none.

    Examples
    --------
    >>> prior_model().predict(rulcore.Cache("data_cache")["Bearing1"].until(5)).describe()[:11]
    'no estimate'
    """
    return _trained(as_estimator("default", settings={"expected_life_hours": expected_life_hours}), [], [], 0)


def _trained(estimator: Estimator, runs: Sequence[Bearing], running: Sequence[Bearing], seed: int) -> Model:
    labels = labels_of(runs)
    features = [run.without(labels) for run in runs]
    Inputs.shared(estimator, features)
    read = estimator.columns_read(features)
    note_unused_columns(runs, labels, {} if read is None else {estimator.name: read})
    lives = [LabelledLife.of(bearing) for bearing in features]
    inputs = replace(fit(estimator, lives, seed, running), labels=labels)
    model = Model(estimator.name, estimator.preset, seed, estimator, inputs, tuple(map(Fingerprint.of, runs)))
    return replace(model, scope=Scope.of(lives), running=tuple(map(Fingerprint.of, running)))


def fit(estimator: Estimator, lives: Sequence[LabelledLife], seed: int, running: Sequence[Bearing] = ()) -> Inputs:
    """Fit an estimator to lives that hold no label column and whose features were made alike, and say what it reads."""
    seed = converted("The seed", seed, Seed)
    bearings = [life.bearing for life in lives]
    inputs = Inputs.shared(estimator, bearings)
    measured = [_until_last_signal(life) or life for life in lives]
    censored = {"running": running} if estimator.learns_from_running else {}
    if estimator.is_built_in:
        estimator.fit(measured, seed, **censored)
    elif type(estimator).__module__.startswith("rulcore."):  # A wrapper shows the user's model only copies.
        vars(estimator)["_before_fit"] = estimator.unfitted()
        with seeded(seed):
            estimator.fit(measured, seed)
    else:
        _fit_outside_model(estimator, measured, seed, {key: list(map(read_only, running)) for key in censored})
    groups = estimator.groups_needed(bearings)  # Fitting may have taken up further ones.
    return inputs if groups == tuple(inputs.feature_settings) else Inputs.shared(estimator, bearings)


def _fit_outside_model(estimator: Estimator, lives: Sequence[LabelledLife], seed: int, more: dict[str, Any]) -> None:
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
        estimator.fit(watched, *unnamed, **named | more)
    vars(estimator)["_groups_read"] = tuple(name for name in read if all(name in life.bearing.groups for life in lives))


@once_per_life
def _until_last_signal(life: LabelledLife) -> LabelledLife | None:
    """None if that is all of it. The levels that are held after it would teach that a healthy bearing fails."""
    stop = life.bearing.live_rows.max(initial=life.first_row + 1) + 1
    if stop >= len(life.bearing):
        return None
    return LabelledLife(first_rows(life.bearing, stop), life.fraction[:stop], life.minutes_left[:stop], life.first_row)
