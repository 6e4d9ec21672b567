"""Fitting a model."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from rulcore.core.bearing import Bearing
from rulcore.core.errors import RulcoreError
from rulcore.health.levels import live_rows
from rulcore.prognosis.copies import Fingerprint
from rulcore.prognosis.estimator import Estimator, LabelledLife
from rulcore.prognosis.inputs import Inputs
from rulcore.prognosis.model import Model
from rulcore.prognosis.registry import MAX_SEED, make_estimator
from rulcore.prognosis.selection import failed_runs


def train(
    bearings: Iterable[Bearing],
    *,
    model: str = "default",
    preset: str = "compact",
    settings: Mapping[str, Any] | None = None,
    seed: int = 0,
) -> Model:
    """Train a model on the bearings that ran to failure. Of several copies of one run, only the longest is used.

    `settings` changes single values of the preset, as in ``train(bearings, model="gru", settings={"epochs": 20})``.
    """
    runs = failed_runs(bearings)
    estimator = make_estimator(model, preset, settings)
    inputs = fit(estimator, [LabelledLife.of(bearing) for bearing in runs], seed)
    return Model(model, preset, seed, estimator, inputs, tuple(map(Fingerprint.of, runs)))


def fit(estimator: Estimator, lives: Sequence[LabelledLife], seed: int) -> Inputs:
    """Fit an estimator to lives whose features were made alike, and say what it reads."""
    if not 0 <= seed <= MAX_SEED:
        raise RulcoreError(f"The seed must be from 0 to {MAX_SEED}, not {seed}.")
    bearings = [life.bearing for life in lives]
    Inputs.shared(estimator, bearings)
    estimator.fit([_while_measured(life) for life in lives], seed)
    return Inputs.shared(estimator, bearings)  # Fitting may have taken up further groups.


def _while_measured(life: LabelledLife) -> LabelledLife:
    """The life up to its last signal. The levels held from there on would teach that a sound bearing fails."""
    stop = live_rows(life.bearing).max(initial=life.first_row + 1) + 1
    if stop >= len(life.bearing):
        return life
    measured = life.bearing.until(life.bearing.snapshots[stop - 1])
    return LabelledLife(measured, life.fraction[:stop], life.minutes_left[:stop], life.first_row)
