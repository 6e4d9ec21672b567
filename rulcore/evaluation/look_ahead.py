"""Checking that a model's output at a snapshot depends on nothing later."""

import copy
from collections.abc import Iterable
from typing import NoReturn

import numpy as np

from rulcore.core.bearing import Bearing
from rulcore.core.errors import RulcoreError
from rulcore.prognosis.blinding import predict_blind
from rulcore.prognosis.columns import first_rows
from rulcore.prognosis.estimator import Estimator
from rulcore.prognosis.prediction import Prediction

CUT_SHARES = (0.0, 0.3, 0.55, 0.8, 1.0)
JUMPS = 3
"""It is also cut just after this many of the prediction's largest steps, where an onset may have been dated back."""
FEWEST_SNAPSHOTS = 20
"""No cut is shorter if the life allows, so that a model may take its first snapshots as a healthy reference."""
TOLERANCE = 5e-4
"""In float32, a network's outputs vary with the size of the batch. This is relative for values above 1."""


def checked_prediction(model: Estimator, bearing: Bearing, is_first: bool) -> Prediction:
    """The prediction of the whole life, if that of the life cut short agrees with it as far as it goes.

    The cuts come first, so that the model cannot answer them from a memory of the whole. A model that keeps what it saw
    in its very first call would pass that, so for the first bearing a copy of it is given the whole life at once.
    """
    twin = _copy(model) if is_first else None
    last = len(bearing) - 1
    cuts = _cuts(bearing, (round(share * last) for share in CUT_SHARES))
    try:
        early = [predict_blind(model, cut) for cut in cuts]
    except Exception as error:
        predict_blind(model, bearing)  # An error that has nothing to do with the cut speaks for itself.
        raise RulcoreError(
            f"The {model.name} model fails on {bearing.facts.full_name} cut short, so it cannot be checked for looking "
            f"ahead. It must predict a life of any length. {type(error).__name__}: {error}"
        ) from error
    whole = predict_blind(model, bearing)

    repeats = [(early[0], predict_blind(model, cuts[0]))] if cuts else []
    for first, second in repeats + ([] if twin is None else [(predict_blind(twin, bearing), whole)]):
        if change := _change(first, second):
            _refuse(
                model,
                f"gave two answers for the same snapshots of {bearing.facts.full_name}: {change}",
                "It keeps state between calls of predict, or draws unseeded random numbers there. Learn only in fit.",
            )
    at_jumps = _cuts(bearing, np.argsort(np.abs(np.diff(whole.fraction)))[-JUMPS:] + 2)
    for cut, prediction in zip(cuts + at_jumps, early + [predict_blind(model, cut) for cut in at_jumps], strict=True):
        if change := _change(whole, prediction):
            _refuse(
                model,
                f"looks ahead. With {bearing.facts.full_name} cut short after snapshot {cut.snapshots[-1]}, {change}",
                "An output may use only its own snapshot and earlier ones: no maximum, mean or length of the whole "
                "life, and no centred filter.",
            )
    return whole


def _cuts(bearing: Bearing, lengths: Iterable[int]) -> list[Bearing]:
    allowed = {min(max(length, FEWEST_SNAPSHOTS), len(bearing) - 1) for length in lengths} - {0}
    return [first_rows(bearing, length) for length in sorted(allowed)]


def _copy(model: Estimator) -> Estimator | None:
    try:
        return copy.deepcopy(model)
    except Exception:  # Not everything that a fitted model holds can be copied. The other checks still apply.
        return None


def _change(before: Prediction, after: Prediction) -> str | None:
    """The largest difference over the snapshots of `after`, in words, if it is more than rounding."""
    for name in (name for name in after.values if name in before.values):
        new, old = after.values[name], before.values[name][: len(after.snapshots)]
        if (excess := np.abs(new - old) / np.maximum(np.abs(old), 1)).max() > TOLERANCE:
            row = excess.argmax()
            return f"its {name} at snapshot {after.snapshots[row]} went from {old[row]:.4g} to {new[row]:.4g}"
    return None


def _refuse(model: Estimator, what: str, remedy: str) -> NoReturn:
    raise RulcoreError(f"The {model.name} model {what}. So it is not scored. {remedy}")
