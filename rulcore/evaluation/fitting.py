"""Fitting one model to a fold's training bearings, and predicting the fold's test bearing."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

from rulcore.core.bearing import Bearing
from rulcore.evaluation.look_ahead import checked_prediction
from rulcore.evaluation.store import FoldStore, Outcome
from rulcore.prognosis.blinding import predict_blind
from rulcore.prognosis.estimator import Estimator, LabelledLife
from rulcore.prognosis.estimators.baselines import BASELINES
from rulcore.prognosis.inputs import Inputs
from rulcore.prognosis.memoization import once_per_life
from rulcore.prognosis.scope import Scope
from rulcore.prognosis.training import fit


@dataclass(frozen=True)
class _Fit:
    training: Sequence[Bearing]
    model: Estimator
    inputs: Inputs
    scope: Scope
    seconds: float


class FoldRunner:
    """Runs the folds of one model and seed. Those in a row that have the same training bearings share one fit."""

    def __init__(self, estimator: Estimator, seed: int, store: FoldStore | None) -> None:
        self.estimator, self.seed = estimator, seed
        # No digest can cover all that a user's code depends on, and a baseline is quicker to fit than to load.
        self.store = store if estimator.is_built_in and estimator.name not in BASELINES else None
        self._latest: _Fit | None = None

    def outcome(self, training: Sequence[LabelledLife], test: Bearing, running: Sequence[Bearing] = ()) -> Outcome:
        running = running if self.estimator.learns_from_running else ()
        lives = [_comparable(life, test, self.estimator) for life in training]
        identity = [*(life.bearing for life in lives), *running]

        def compute() -> Outcome:
            is_first = self._latest is None
            if self._latest is None or self._latest.training != identity:
                model, start = self.estimator.unfitted(), time.perf_counter()
                inputs = fit(model, lives, self.seed, running)
                self._latest = _Fit(identity, model, inputs, Scope.of(lives), time.perf_counter() - start)
            model = self._latest.model
            self._latest.inputs.check(test)
            prediction = predict_blind(model, test) if model.is_built_in else checked_prediction(model, test, is_first)
            return Outcome(self._latest.scope.qualified(prediction, test), self._latest.seconds, model.weight_count())

        if self.store is None:
            return compute()
        return self.store.remember(self.store.key(self.estimator, self.seed, lives, test, running), compute)


def _comparable(life: LabelledLife, test: Bearing, estimator: Estimator) -> LabelledLife:
    """The life without the optional feature groups that the test bearing lacks, so that no model comes to need them."""
    unlike = [
        name
        for name, table in life.bearing.groups.items()
        if name not in test.groups
        or (table.settings != (settings := test.groups[name].settings) and table.unlike_setting(settings))
    ]
    required = ("statistics", *estimator.groups_needed([life.bearing])) if unlike else ()
    optional = tuple(name for name in unlike if name not in required)
    return _without_groups(life, optional) if optional else life


@once_per_life
def _without_groups(life: LabelledLife, names: tuple[str, ...]) -> LabelledLife:
    groups = {name: table for name, table in life.bearing.groups.items() if name not in names}
    return replace(life, bearing=replace(life.bearing, groups=groups))
