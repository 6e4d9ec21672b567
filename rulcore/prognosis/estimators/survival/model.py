"""The default model: a survival model, which gives the distribution of the time left."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, fields, replace
from functools import partial
from typing import Annotated, ClassVar, Literal

import numpy as np
from msgspec import Meta

from rulcore.core.bearing import Bearing
from rulcore.core.facts import Facts
from rulcore.core.rated_life import rated_life_hours
from rulcore.health.trends import TrendReader
from rulcore.prognosis.estimator import Estimator, Follower, LabelledLife
from rulcore.prognosis.estimators.baselines import CALIBRATION_BEARINGS
from rulcore.prognosis.estimators.degradation import degradation_columns
from rulcore.prognosis.estimators.survival.damage import Damage, DamageTracker
from rulcore.prognosis.estimators.survival.hazard import QUANTILES, Priors, TimeLeft
from rulcore.prognosis.estimators.survival.lifetimes import Lifetimes
from rulcore.prognosis.life_fraction import life_fraction, origin_of
from rulcore.prognosis.memoization import once_per_life
from rulcore.prognosis.prediction import Grounds, Prediction, counted
from rulcore.prognosis.scope import Scope

EXPECTED_DOUBT, RATED_DOUBT = 0.5, 1.0
"""How far the typical life may lie from a user's figure and from L10, as standard deviations of its logarithm."""
MOST_RATED_HOURS = 200_000
"""L10 counts fatigue alone. Under a light load it runs to centuries, and grease or a seal ends the life first."""
FAR_LONGER = 20
"""A bearing that is expected to last so many times as long as any in training is of another kind."""
PRIOR_FAILURES = 2
"""The setting `failure_level` counts as so many training bearings."""
MOST_LIVES_READ = 20
"""The vibration of more training lives than this would add time and no knowledge."""
SAMPLES_PER_LIFE = 40
SEEN_TO_THE_END = 0.98
"""A life that had a signal for this share shows at what level it failed."""
LEAST_COVERAGE = 0.8
"""The share of held-out training snapshots that the 90% intervals must hold to be called calibrated."""
_NOTHING = "neither a failure on this rig nor an expected life to go by"
NO_ESTIMATE = f"the vibration level shows no growing damage, and there is {_NOTHING}"
DAMAGE_ALONE = f"from the growth of damage alone, with {_NOTHING}"


class SurvivalSettings(Priors):
    expected_life_hours: Annotated[float, Meta(ge=0.001, le=10**7)] | None = None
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
    age_weight, warning_weight, damage_weight, steepness, failure_level : float
        The priors, which were fitted across rigs.

    Examples
    --------
    >>> new = rulcore.Cache("data_cache")["Bearing1"].until(5)
    >>> rulcore.train([new], model=SurvivalModel(expected_life_hours=20)).predict(new).basis
    'from an expected life of 20 hours, with no failure on this rig to learn from'
    """

    name = "default"
    presets: ClassVar = {"compact": SurvivalSettings()}
    channels_by_name = reads_spectra = False
    learns_from_running = True

    def groups(self) -> tuple[str, ...]:
        return ("statistics",)

    def columns_read(self, bearings: Sequence[Bearing]) -> list[str]:
        kinds = {(bearing.facts.channels, *bearing.scalars): bearing for bearing in bearings}.values()
        return degradation_columns(kinds) + [
            f"{trend.channel}_{trend.feature}".removeprefix("_")
            for bearing in kinds
            for trend in TrendReader(early=True).read(self._allowed(bearing))
        ]

    def fit(self, lives: Sequence[LabelledLife], seed: int, running: Sequence[Bearing] = ()) -> None:
        facts = [bearing.facts for bearing in (*(life.bearing for life in lives), *running)]
        minutes = [life.bearing.age_minutes[-1] + life.minutes_left[-1] for life in lives]
        minutes += [bearing.age_minutes[-1] for bearing in running]
        self.lifetimes = known = Lifetimes(
            dataset=np.array([own.dataset for own in facts], str),
            name=np.array([own.name for own in facts], str),
            machine=np.array(["" if own.replaced else own.machine for own in facts], str),
            condition=np.array([own.condition for own in facts], str),
            minutes=np.maximum(minutes, [own.interval / 60 for own in facts]),
            prior=np.array([60 * own.prior_hours for own in facts], float),
            expected=np.array([60 * self._expected_hours(own) for own in facts], float),
            failed=np.arange(len(facts)) < len(lives),
            last_rise=np.full(len(facts), np.nan),
            coverage=np.full(len(facts), np.nan),
        )
        datasets = dict.fromkeys(known.dataset[known.failed])
        self.scopes = [Scope.of([life for life in lives if life.bearing.facts.dataset == name]) for name in datasets]
        self.origin = min(map(origin_of, lives), default=0.0)

        numbers = np.linspace(0, len(lives) - 1, min(len(lives), MOST_LIVES_READ)).round().astype(int)
        samples = {number: _sampled_damage(lives[number]) for number in numbers}
        for number, damage in samples.items():
            if damage.growing[-1] and damage.age[-1] >= SEEN_TO_THE_END * minutes[number]:
                known.last_rise[number] = damage.rise[-1]
        for number, damage in samples.items():
            known.coverage[number] = self._held_out_coverage(number, damage)

    def predict(self, bearing: Bearing) -> Prediction:
        return self.follow(bearing.facts)(bearing)

    def chance_to_last(self, bearing: Bearing, minutes: float) -> np.ndarray:
        """At each snapshot, the chance to run so many `minutes` more, or NaN where there is no estimate."""
        time_left, basis, _ = self.outlook(bearing.facts)
        damage = DamageTracker().update(self._allowed(bearing))
        chance = np.exp(-time_left(damage).hazard(np.full((len(bearing), 1), minutes))[:, 0])
        return np.where(damage.growing | (basis != DAMAGE_ALONE), chance, np.nan)

    def follow(self, facts: Facts) -> Follower:
        tracker, (time_left, basis, calibrated) = DamageTracker(), self.outlook(facts)

        def update(rows: Bearing) -> Prediction:
            damage = tracker.update(self._allowed(rows))
            minutes, grounds = time_left(damage).summary(), Grounds.throughout(len(rows), basis, calibrated)
            if basis == DAMAGE_ALONE:
                minutes[:, ~damage.growing], grounds.words[~damage.growing] = np.nan, NO_ESTIMATE
            grounds.words[damage.age > 60 * self._expected_hours(facts)] += "; it has outlived its expected life"
            low, left, high = minutes
            fraction = life_fraction(left, damage.age, self.origin)
            return Prediction(rows.snapshots, fraction, None, left, low, high, calibrated, grounds=grounds)

        return update

    def outlook(self, facts: Facts) -> tuple[Callable[[Damage], TimeLeft], str, bool]:
        """What turns a bearing's damage into its time left, what that rests on in words, and if it is calibrated."""
        guides, hours, doubt, sources = self._guides(facts), self._expected_hours(facts), EXPECTED_DOUBT, []
        failures = guides.failed.sum()
        if np.isfinite(hours):
            sources.append(f"an expected life of {_hours_text(hours)}")
        elif not failures and facts.load_rating_newtons and facts.load_newtons and facts.speed_rpm:
            rated = rated_life_hours(facts.load_rating_newtons, facts.load_newtons, facts.speed_rpm)
            hours, doubt = min(rated, MOST_RATED_HOURS), RATED_DOUBT
            sources.append(f"the rated life (L10){' of' if hours == rated else ', cut to'} {_hours_text(hours)}")
        elif not failures:
            return self._time_left(guides, None), DAMAGE_ALONE, False
        for kind, count in (("failed", failures), ("running", len(guides.failed) - failures)):
            sources += [counted(count, f"{kind} bearing")] if count else []
        basis = f"from {' and '.join(sources)}{'' if failures else ', with no failure on this rig to learn from'}"
        like = (guides.dataset == facts.dataset) & (np.isfinite(guides.expected) == np.isfinite(hours))
        checks = guides.coverage[like & np.isfinite(guides.coverage)]
        calibrated = len(checks) >= CALIBRATION_BEARINGS and bool(checks.mean() >= LEAST_COVERAGE)
        return self._time_left(guides, guides.log_life(facts.condition, 60 * hours, doubt)), basis, calibrated

    def _guides(self, facts: Facts) -> Lifetimes:
        """The training lives that tell of this bearing's."""
        known = self.lifetimes
        alike = np.isin(known.dataset, [scope.datasets[0] for scope in self.scopes if scope.shares_time_scale(facts)])
        own = known.dataset == facts.dataset
        # How long the bearing itself, or its machine, was seen to run on lies in the future of its earlier snapshots.
        itself = own & ((known.name == facts.name) | ((known.machine == facts.machine) & bool(facts.machine)))
        chosen = np.where(known.failed, alike | self.settings.other_rigs, (alike | own) & ~itself)
        unrated = chosen & known.failed & np.isnan(known.expected)
        if 60 * self._expected_hours(facts) > FAR_LONGER * known.minutes[unrated].max(initial=0):
            chosen &= ~unrated
        conditions = np.where(alike | own, known.condition, known.dataset + "/" + known.condition)
        return replace(known, condition=conditions)[chosen]

    def _time_left(self, guides: Lifetimes, life: tuple[float, float] | None) -> Callable[[Damage], TimeLeft]:
        rise = np.nanmean(np.append(guides.last_rise, [np.log(self.settings.failure_level)] * PRIOR_FAILURES))
        return partial(TimeLeft, life=life, failure_rise=float(rise), priors=self.settings)

    def _held_out_coverage(self, number: int, damage: Damage) -> float:
        """How often the interval held a training life's truth, going by the other lives of its data set."""
        known = self.lifetimes
        beside = ~known.failed & (known.machine == known.machine[number]) & (known.machine != "")
        others = known[(known.dataset == known.dataset[number]) & (np.arange(len(beside)) != number) & ~beside]
        if not others.failed.any():
            return np.nan
        life = others.log_life(known.condition[number], known.expected[number], EXPECTED_DOUBT)
        hazard = self._time_left(others, life)(damage).hazard(known.minutes[number] - damage.age[:, None])
        failed_by_then = -np.expm1(-hazard)
        return float(np.mean((failed_by_then >= QUANTILES[0]) & (failed_by_then <= QUANTILES[-1])))

    def _expected_hours(self, facts: Facts) -> float:
        return facts.expected_life_hours or self.settings.expected_life_hours or np.nan

    def _allowed(self, rows: Bearing) -> Bearing:
        barred = set(SurvivalSettings.features) - set(self.settings.features)
        return replace(rows, groups={name: table for name, table in rows.groups.items() if name not in barred})

    def state(self) -> dict[str, np.ndarray]:
        scopes = json.dumps([asdict(scope) for scope in self.scopes])
        return vars(self.lifetimes) | {"scopes": np.array(scopes), "origin": np.array(self.origin)}

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        self.lifetimes = Lifetimes(*(state[field.name] for field in fields(Lifetimes)))
        self.scopes = [Scope(**scope) for scope in json.loads(state["scopes"].item())]
        self.origin = float(state["origin"])


@once_per_life
def _sampled_damage(life: LabelledLife) -> Damage:
    """At evenly spaced snapshots up to the last, so that every life counts the same."""
    rows = np.linspace(len(life) - 1, 0, SAMPLES_PER_LIFE, endpoint=False)[::-1].round().astype(int)
    return DamageTracker(early=False).update(life.bearing)[rows]


def _hours_text(hours: float) -> str:
    return f"{hours:,.0f} hours" if hours >= 100 else f"{hours:.3g} hours"
