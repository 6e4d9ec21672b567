"""The default model: a survival model, which gives the distribution of the time left."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, fields, replace
from typing import ClassVar, Literal

import numpy as np

from rulcore.core.bearing import Bearing
from rulcore.core.facts import Facts
from rulcore.core.rated_life import rated_life_hours
from rulcore.core.settings import Positive, Settings
from rulcore.prognosis.estimator import Estimator, Follower, LabelledLife
from rulcore.prognosis.estimators.baselines import CALIBRATION_BEARINGS
from rulcore.prognosis.estimators.degradation import degradation_columns
from rulcore.prognosis.estimators.survival.damage import DamageTracker
from rulcore.prognosis.estimators.survival.hazard import TimeLeft
from rulcore.prognosis.estimators.survival.lifetimes import Lifetimes
from rulcore.prognosis.life_fraction import life_fraction, origin_of
from rulcore.prognosis.prediction import Grounds, Prediction, counted
from rulcore.prognosis.scope import Scope

EXPECTED_DOUBT, RATED_DOUBT = 0.5, 1.0
"""How far the typical life may lie from a user's figure and from L10, as standard deviations of its logarithm."""


class SurvivalSettings(Settings):
    expected_life_hours: Positive | None = None
    features: tuple[Literal["statistics", "entropy", "envelope", "ceemdan"], ...] = ("entropy", "envelope", "ceemdan")
    other_rigs: bool = False


class SurvivalModel(Estimator):
    """Minutes left with a 90% interval, and the life fraction that follows from them. It draws no random numbers.

    Parameters
    ----------
    expected_life_hours : float, optional
        The typical life in running hours, for bearings whose facts state none.
    features : list of str
        The groups from which a warning counts where they are cached. It always uses "statistics".
    other_rigs : bool
        Take the training lives as a guide on a rig that is unlike theirs too. An evaluation does.

    Examples
    --------
    >>> new = rulcore.Cache("data_cache")["Bearing1"].until(5)
    >>> rulcore.train([new], model=SurvivalModel(expected_life_hours=2)).predict(new).basis
    'from an expected life of 2 hours, with no failure to learn from'
    """

    name = "default"
    presets: ClassVar = {"compact": SurvivalSettings()}
    channels_by_name = False
    learns_from_running = True

    def groups(self) -> tuple[str, ...]:
        return ("statistics",)

    def columns_read(self, bearings: Sequence[Bearing]) -> list[str]:
        return degradation_columns(bearings)

    def fit(self, lives: Sequence[LabelledLife], seed: int, running: Sequence[Bearing] = ()) -> None:
        facts = [bearing.facts for bearing in (*(life.bearing for life in lives), *running)]
        minutes = [life.bearing.age_minutes[-1] + life.minutes_left[-1] for life in lives]
        minutes += [bearing.age_minutes[-1] for bearing in running]
        self.lifetimes = Lifetimes(
            names=np.array([own.full_name for own in facts], str),
            machines=np.array(list(map(_machine, facts)), str),
            conditions=np.array(list(map(_condition, facts)), str),
            minutes=np.maximum(minutes, [own.interval / 60 for own in facts]),
            expected=np.array([60 * self._expected_hours(own) for own in facts], float),
            failed=np.arange(len(facts)) < len(lives),
        )
        self.scope, self.origin = Scope.of(lives), min(map(origin_of, lives), default=0.0)
        self.calibrated = len(lives) >= CALIBRATION_BEARINGS

    def predict(self, bearing: Bearing) -> Prediction:
        return self.follow(bearing.facts)(bearing)

    def follow(self, facts: Facts) -> Follower:
        tracker, guided = DamageTracker(), self._is_guided(facts)
        life, basis = self._life(facts, guided)
        calibrated = guided and self.calibrated

        def update(rows: Bearing) -> Prediction:
            damage = tracker.update(rows)
            minutes, grounds = TimeLeft(damage, life).summary(), Grounds.throughout(len(rows), basis, calibrated)
            if life is None:
                minutes[:, ~damage.alarm] = np.nan
                grounds.words[damage.alarm] = (
                    "from the growth of damage alone, with no failure or expected life to go by"
                )
            left, low, high = minutes
            fraction = life_fraction(left, damage.age, self.origin)
            return Prediction(rows.snapshots, fraction, None, left, low, high, calibrated, grounds=grounds)

        return update

    def _is_guided(self, facts: Facts) -> bool:
        return bool(self.lifetimes.failed.any()) and (self.settings.other_rigs or self.scope.shares_time_scale(facts))

    def _expected_hours(self, facts: Facts) -> float:
        return facts.expected_life_hours or self.settings.expected_life_hours or np.nan

    def _life(self, facts: Facts, guided: bool) -> tuple[tuple[float, float] | None, str]:
        """The mean and spread of the bearing's log life, if anything tells of it, and in words what does."""
        known = self.lifetimes
        # How long the bearing itself, or its machine, was seen to run on lies in the future of its earlier snapshots.
        apart = (known.names != facts.full_name) & ((known.machines != _machine(facts)) | (known.machines == ""))
        of_rig = np.strings.startswith(known.conditions, f"{facts.dataset}/")
        known = known[known.failed | apart if guided else ~known.failed & apart & of_rig]
        hours, doubt, sources = self._expected_hours(facts), EXPECTED_DOUBT, []
        if np.isfinite(hours):
            sources.append(f"an expected life of {_hours_text(hours)}")
        elif not guided and facts.load_rating_newtons and facts.load_newtons and facts.speed_rpm:
            hours, doubt = rated_life_hours(facts.load_rating_newtons, facts.load_newtons, facts.speed_rpm), RATED_DOUBT
            sources.append(f"the rated life (L10) of {_hours_text(hours)}")
        elif not guided:
            return None, "no damage is growing, and there is no failure of this rig or expected life to go by"
        for kind, count in (("failed", known.failed.sum()), ("running", (~known.failed).sum())):
            sources += [counted(count, f"{kind} bearing")] if count else []
        basis = f"from {' and '.join(sources)}{'' if guided else ', with no failure to learn from'}"
        if len(self.scope.datasets) == 1 and self.scope.shares_time_scale(facts):  # The same rig, by whatever name.
            facts = replace(facts, dataset=self.scope.datasets[0])
        return known.log_life(_condition(facts), 60 * hours, doubt), basis

    def state(self) -> dict[str, np.ndarray]:
        own = {"scope": json.dumps(asdict(self.scope)), "origin": self.origin, "calibrated": self.calibrated}
        return vars(self.lifetimes) | {key: np.array(value) for key, value in own.items()}

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        self.lifetimes = Lifetimes(*(state[field.name] for field in fields(Lifetimes)))
        self.scope, self.origin = Scope(**json.loads(state["scope"].item())), float(state["origin"])
        self.calibrated = bool(state["calibrated"])


def _condition(facts: Facts) -> str:
    return f"{facts.dataset}/{facts.condition}"


def _machine(facts: Facts) -> str:
    return facts.machine and f"{facts.dataset}/{facts.machine}"


def _hours_text(hours: float) -> str:
    return f"{hours:,.0f} hours" if hours >= 100 else f"{hours:.3g} hours"
