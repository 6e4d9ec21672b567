"""The similarity model's ensemble: a logistic regression and two kernel regressions on degradation features.

All three predict the share of life that is ahead, left / (left + clock), which stretching a life does not change.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
from scipy.special import expit, logit

from rulcore.prognosis.estimators.baselines import PRIOR_SPREAD
from rulcore.prognosis.estimators.degradation import OPTIONAL_FEATURES
from rulcore.prognosis.estimators.kernel_regression import kernel_regression

CORE = ("rise", "surge")
"""The features that every bearing has. They come first in every list of features."""
FEATURES = (*CORE, "impulsiveness", *chain(*OPTIONAL_FEATURES.values()))
BANDWIDTHS = {"rise": 0.35, "surge": 0.2, "impulsiveness": 0.25}
"""The difference in a feature that starts to matter. For any other it is the standard deviation in training."""
HEAD_START = 0.03
"""The clock is the age plus this share of a typical life, so that a new bearing has a time scale too."""
YOUTH = 0.5
"""The share of a typical life over which the ensemble's prediction replaces the typical life."""
LEAST_SHARE = 0.002
RIDGE = 1e-3
LEAST_SCATTER = 0.5
MOST_NEWTON_STEPS, LAST_STEP = 50, 1e-5


@dataclass(frozen=True)
class TrainingSamples:
    """Each array has a row per life. A life has equally many evenly spaced samples, so that each counts the same."""

    condition: np.ndarray
    life: np.ndarray
    age: np.ndarray
    features: Mapping[str, np.ndarray]

    def __getitem__(self, lives: np.ndarray) -> "TrainingSamples":
        features = {name: values[lives] for name, values in self.features.items()}
        return TrainingSamples(self.condition[lives], self.life[lives], self.age[lives], features)


@dataclass(frozen=True)
class MemberPredictions:
    """`shares` has a row per ensemble member. `scatter` is how much similar samples differ in log minutes left."""

    clock: np.ndarray
    shares: np.ndarray
    scatter: np.ndarray

    def using(self, groups: Sequence[str]) -> "MemberPredictions":
        """Of the third member's variants, keep the one that reads these optional groups."""
        variant = sum(1 << bit for bit, group in enumerate(OPTIONAL_FEATURES) if group in groups)
        return replace(self, shares=self.shares[[0, 1, 2 + variant]])


@dataclass(frozen=True)
class Ensemble:
    """`samples` has a row for the clock and each feature, and a column per sample. `shares` are their targets.

    A condition's pace is how many times faster than usual its bearings age. `spread` is that of log life at one pace.
    """

    features: np.ndarray
    conditions: np.ndarray
    paces: np.ndarray
    typical_life: np.ndarray
    spread: np.ndarray
    samples: np.ndarray
    shares: np.ndarray
    bandwidths: np.ndarray
    coefficients: np.ndarray

    @classmethod
    def fit(cls, lives: TrainingSamples, features: Sequence[str], near: "Ensemble | None" = None) -> "Ensemble":
        """The coefficients of one that is `near` save Newton steps. The optimum is the same."""
        log_lives, count = np.log(lives.life), len(lives.life)
        conditions, condition_of = np.unique(lives.condition, return_inverse=True)
        offsets, own_offsets = _condition_offsets(log_lives, condition_of)
        typical_life = np.exp(log_lives.mean())

        stretches, age = np.exp(own_offsets)[:, None], lives.age
        clock, left = age / stretches + HEAD_START * typical_life, (np.exp(log_lives)[:, None] - age) / stretches
        shares = np.maximum(left / (left + clock), LEAST_SHARE).ravel()
        samples = np.array([np.log(clock), *(lives.features[name] for name in features)]).reshape(-1, len(shares))
        for row in samples[1:]:
            if (gaps := np.isnan(row)).any():
                row[gaps] = np.nanmean(row)

        # The usual spread of lives counts as one more bearing. The power of the count is Scott's rule.
        spread = np.sqrt((np.sum((log_lives - log_lives.mean() - own_offsets) ** 2) + PRIOR_SPREAD**2) / count)
        bandwidths = [BANDWIDTHS.get(name, row.std() or 1.0) for name, row in zip(features, samples[1:], strict=True)]
        return cls(
            features=np.array(features),
            conditions=conditions,
            paces=np.exp(-offsets),
            typical_life=np.array(typical_life),
            spread=np.array(spread),
            samples=samples,
            shares=shares,
            bandwidths=np.array([spread * count**-0.2, *bandwidths]),
            coefficients=_logistic_regression(samples[: 1 + len(CORE)], shares, near.coefficients if near else None),
        )

    def predict(
        self, condition: np.ndarray | str, age: np.ndarray, features: Mapping[str, np.ndarray], dtype: type = float
    ) -> MemberPredictions:
        """A logistic regression on clock, rise and surge; a kernel regression on those; and one on every feature.

        The last comes in a variant for each choice of the optional groups. `dtype` is that of the kernel's weights.
        """
        place = np.searchsorted(self.conditions[:-1], condition)
        pace = np.where(self.conditions[place] == condition, self.paces[place], 1.0)
        life = self.typical_life / pace
        clock = age + HEAD_START * life
        unknown = np.full(len(age), np.nan)
        inputs = np.array([np.log(clock * pace), *(features.get(name, unknown) for name in self.features)])
        core = slice(1 + len(CORE))

        seen = self.samples[core]
        within_seen = inputs[core].clip(seen.min(axis=1, keepdims=True), seen.max(axis=1, keepdims=True))
        regression = expit(self.coefficients[0] + sum(self.coefficients[1:, None] * within_seen))

        queries, samples = (np.full((1 + len(FEATURES), count), np.nan) for count in (len(age), len(self.shares)))
        rows = [0, *(1 + FEATURES.index(name) for name in self.features)]
        queries[rows], samples[rows] = inputs / self.bandwidths[:, None], self.samples / self.bandwidths[:, None]
        odds = logit(self.shares)
        targets = np.array([self.shares, odds, odds**2])
        by_core, mean, square, *by_all = kernel_regression(queries, samples, targets, dtype)
        members, scatter = logit([regression, by_core, *by_all]), np.sqrt(square - mean**2 + LEAST_SCATTER**2)

        # Every training sample is older than a new bearing, and has less left. So it starts from the typical life.
        newness = (1 - age / (YOUTH * life)).clip(0) / (1 + (features["rise"] / BANDWIDTHS["rise"]) ** 2)
        as_new = np.log(np.maximum(life - age, (1 - YOUTH) * life) / clock)
        return MemberPredictions(
            clock, expit(members + newness * (as_new - members)), scatter + newness * (self.spread - scatter)
        )


def _condition_offsets(log_lives: np.ndarray, condition_of: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How much longer than usual, in logarithms, the bearings of each condition live: a one-way random-effects model.

    The offsets are zero unless conditions differ by more than the lives within them do. The second result is each
    life's offset judged by the other lives, as that of a new bearing will be.
    """
    deviations = log_lives - log_lives.mean()
    counts, totals = np.bincount(condition_of), np.bincount(condition_of, deviations)
    lives, conditions = len(condition_of), len(counts)
    between, within = 0.0, 1.0
    if conditions > 1 and lives - conditions >= 3:
        within = np.sum((deviations - (totals / counts)[condition_of]) ** 2) / (lives - conditions) + 1e-6
        excess = np.sum(totals**2 / counts) - within * (conditions - 1)
        between = max(excess / (lives - np.sum(counts**2) / lives), 0.0)
    offsets = between * totals / (counts * between + within)
    return offsets, between * (totals[condition_of] - deviations) / ((counts[condition_of] - 1) * between + within)


def _logistic_regression(features: np.ndarray, shares: np.ndarray, start: np.ndarray | None = None) -> np.ndarray:
    """The intercept, then a slope per feature. No slope is positive: neither age nor damage may lengthen a life."""
    from scipy.optimize import nnls  # Slow to load, and predicting does without it.

    centres, scales = features.mean(axis=1), np.sqrt(features.var(axis=1) + RIDGE)
    design = np.vstack([np.ones(len(shares)), (features - centres[:, None]) / scales[:, None]])
    penalty = np.append(0.0, RIDGE / scales**2)

    weights = np.zeros(len(design)) if start is None else np.append(start[0] + start[1:] @ centres, start[1:] * scales)
    for _ in range(MOST_NEWTON_STEPS):
        fitted = expit(weights @ design)
        gradient = design @ (fitted - shares) / len(shares) + penalty * weights
        hessian = (design * (fitted * (1 - fitted))) @ design.T / len(shares) + np.diag(penalty)
        # The step as least squares under the bounds. Only the first row of the root has the intercept.
        root = np.linalg.cholesky(hessian, upper=True)
        aim = np.linalg.solve(root.T, hessian @ weights - gradient)
        slopes = -nnls(-root[1:, 1:], aim[1:])[0]
        before, weights = weights, np.append((aim[0] - root[0, 1:] @ slopes) / root[0, 0], slopes)
        if np.abs(weights - before).max() < LAST_STEP:
            break
    slopes = weights[1:] / scales
    return np.append(weights[0] - slopes @ centres, slopes)
