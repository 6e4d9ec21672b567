"""What the default model learns from a set of lives, and the three opinions that it then has of a bearing.

All three predict the share of life that is ahead, left / (left + clock), which stretching a life does not change.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from rulcore.prognosis.analogues import analogue_means
from rulcore.prognosis.estimators.baselines import PRIOR_SPREAD

CORE = ("rise", "surge")
"""The symptoms that every bearing has. They come first in every list of symptoms."""
BANDWIDTHS = {"rise": 0.35, "surge": 0.2, "impulsiveness": 0.25}
"""The difference in a symptom that starts to matter. For any other it is the standard deviation in training."""
HEAD_START = 0.03
"""The clock is the age plus this share of a typical life, so that a new bearing has a time scale too."""
YOUTH = 0.5
"""The share of a typical life over which the opinions take over from that typical life."""
LEAST_SHARE = 0.002
RIDGE = 1e-3
NEWTON_STEPS = 12
LEAST_SCATTER = 0.5


@dataclass(frozen=True)
class Moments:
    """Evenly spaced moments of one training life. Each life has equally many, so that each counts the same."""

    condition: str
    life: float
    age: np.ndarray
    symptoms: Mapping[str, np.ndarray]


@dataclass(frozen=True)
class Opinions:
    """`shares` has a row per opinion. `scatter` is how much the analogues differ in log minutes left."""

    clock: np.ndarray
    shares: np.ndarray
    scatter: np.ndarray


@dataclass(frozen=True)
class Experience:
    """`library` has a row for the clock and each symptom, and a column per moment, whose share is in `shares`.

    A condition's pace is how many times faster than usual its bearings age. `spread` is that of log life at one pace.
    """

    symptoms: np.ndarray
    conditions: np.ndarray
    paces: np.ndarray
    typical_life: np.ndarray
    spread: np.ndarray
    library: np.ndarray
    shares: np.ndarray
    bandwidths: np.ndarray
    coefficients: np.ndarray

    @classmethod
    def of(cls, lives: Sequence[Moments], symptoms: Sequence[str]) -> "Experience":
        log_lives = np.log([life.life for life in lives])
        conditions, members = np.unique([life.condition for life in lives], return_inverse=True)
        offsets, own_offsets = _condition_offsets(log_lives, members)
        typical_life = np.exp(log_lives.mean())

        stretches = np.exp(own_offsets)[:, None]
        age = np.array([life.age for life in lives])
        clock, left = age / stretches + HEAD_START * typical_life, (np.exp(log_lives)[:, None] - age) / stretches
        shares = np.maximum(left / (left + clock), LEAST_SHARE).ravel()
        values = [np.concatenate([life.symptoms[name] for life in lives]) for name in symptoms]
        library = np.array([np.log(clock).ravel(), *(np.nan_to_num(row, nan=np.nanmean(row)) for row in values)])

        # The usual spread of lives counts as one more bearing. The power of the count is Scott's rule.
        spread = np.sqrt((np.sum((log_lives - log_lives.mean() - own_offsets) ** 2) + PRIOR_SPREAD**2) / len(lives))
        bandwidths = [BANDWIDTHS.get(name, row.std() or 1.0) for name, row in zip(symptoms, library[1:], strict=True)]
        return cls(
            symptoms=np.array(symptoms),
            conditions=conditions,
            paces=np.exp(-offsets),
            typical_life=np.array(typical_life),
            spread=np.array(spread),
            library=library,
            shares=shares,
            bandwidths=np.array([spread * len(lives) ** -0.2, *bandwidths]),
            coefficients=_logistic_regression(library[: 1 + len(CORE)], shares),
        )

    def opinions(self, condition: str, age: np.ndarray, symptoms: Mapping[str, np.ndarray]) -> Opinions:
        """A regression on clock, rise and surge; analogues by the same three; and analogues by every symptom."""
        pace = dict(zip(self.conditions, self.paces, strict=True)).get(condition, 1.0)
        life = self.typical_life / pace
        clock = age + HEAD_START * life
        unknown = np.full(len(age), np.nan)
        features = np.array([np.log(clock * pace), *(symptoms.get(name, unknown) for name in self.symptoms)])
        core = slice(1 + len(CORE))

        seen = self.library[core]
        within_seen = features[core].clip(seen.min(axis=1, keepdims=True), seen.max(axis=1, keepdims=True))
        regression = expit(self.coefficients[0] + sum(self.coefficients[1:, None] * within_seen))

        queries, library = features / self.bandwidths[:, None], self.library / self.bandwidths[:, None]
        odds = logit(self.shares)
        by_core, mean, square = analogue_means(queries[core], library[core], np.array([self.shares, odds, odds**2]))
        (by_all,) = analogue_means(queries, library, self.shares[None])
        opinions, scatter = logit([regression, by_core, by_all]), np.sqrt(square - mean**2 + LEAST_SCATTER**2)

        # A new bearing has only older analogues, which have less left. So it starts from the typical life instead.
        newness = (1 - age / (YOUTH * life)).clip(0) / (1 + (symptoms["rise"] / BANDWIDTHS["rise"]) ** 2)
        as_new = np.log(np.maximum(life - age, (1 - YOUTH) * life) / clock)
        return Opinions(
            clock, expit(opinions + newness * (as_new - opinions)), scatter + newness * (self.spread - scatter)
        )


def _condition_offsets(log_lives: np.ndarray, members: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How much longer than usual, in logarithms, the bearings of each condition live: a one-way random-effects model.

    The offsets are zero unless conditions differ by more than the lives within them do. The second result is each
    life's offset judged by the other lives, as that of a new bearing will be.
    """
    deviations = log_lives - log_lives.mean()
    counts, totals = np.bincount(members), np.bincount(members, deviations)
    lives, conditions = len(members), len(counts)
    between, within = 0.0, 1.0
    if conditions > 1 and lives - conditions >= 3:
        within = np.sum((deviations - (totals / counts)[members]) ** 2) / (lives - conditions) + 1e-6
        excess = np.sum(totals**2 / counts) - within * (conditions - 1)
        between = max(excess / (lives - np.sum(counts**2) / lives), 0.0)
    offsets = between * totals / (counts * between + within)
    return offsets, between * (totals[members] - deviations) / ((counts[members] - 1) * between + within)


def _logistic_regression(features: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """The intercept, then a slope per feature. No slope is positive: neither age nor damage may lengthen a life."""
    design = np.vstack([np.ones(len(shares)), features - features.mean(axis=1, keepdims=True)])
    coefficients, used = np.zeros(len(design)), np.ones(len(design), bool)
    while True:
        rows, penalty = design[used], np.diag(np.append(0.0, np.full(used.sum() - 1, RIDGE)))
        weights = np.zeros(len(rows))
        for _ in range(NEWTON_STEPS):
            predicted = expit(weights @ rows)
            curvature = (rows * predicted * (1 - predicted)) @ rows.T / len(shares) + penalty
            weights += np.linalg.solve(curvature, rows @ (shares - predicted) / len(shares) - penalty @ weights)
        coefficients[:], coefficients[used] = 0.0, weights
        if coefficients[1:].max() <= 0:
            return np.append(coefficients[0] - coefficients[1:] @ features.mean(axis=1), coefficients[1:])
        used[1 + coefficients[1:].argmax()] = False
