"""The one way in which a prediction is made: the estimator is shown no outcome, and its answer is checked."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from rulcore.core.bearing import Bearing
from rulcore.core.errors import RulcoreError
from rulcore.prognosis.columns import through, without_labels
from rulcore.prognosis.estimator import Estimator, Follower
from rulcore.prognosis.prediction import Prediction, Subject


def predict_blind(
    estimator: Estimator, bearing: Bearing, labels: Iterable[str] = (), follower: Follower | None = None
) -> Prediction:
    """What a fitted estimator predicts for a bearing that seems to be still running.

    `labels` are the columns that were labels in training. They are withheld, as is any column with a label's name.
    With a `follower` of the estimator, the bearing holds only the rows that are new to that.
    """
    facts = replace(bearing.facts, failed=False, replaced=False)
    shown = replace(without_labels(bearing, labels), facts=facts, end_minutes=None, source="", request={}, cache="")
    # A view of a life that was cut short still leads to the rest of it.
    shown = read_only(shown) if estimator.is_built_in else read_only(shown, np.array)
    answer = (follower or estimator.predict)(shown)

    prediction = answer if isinstance(answer, Prediction) else Prediction(bearing.snapshots, np.asarray(answer))
    grounds = prediction.grounds

    def checked(name: str, values: Any) -> np.ndarray:
        what = f"The {estimator.name} model's {name} for {facts.full_name}"
        return _checked(values, bearing, what, may_abstain=grounds is not None)

    values: dict[str, Any] = {"fraction": None} | prediction.values
    values = {name: checked(name, own) for name, own in values.items()}
    if not np.array_equal(prediction.snapshots, bearing.snapshots):
        raise RulcoreError(f"The {estimator.name} model must give a Prediction the bearing's own `snapshots`.")
    calibrated = None if prediction.calibrated is None else bool(prediction.calibrated)
    return Prediction(bearing.snapshots, **values, calibrated=calibrated, subject=Subject.of(bearing), grounds=grounds)


def read_only(bearing: Bearing, detach: Callable[[Any], np.ndarray] = np.ndarray.view) -> Bearing:
    """The bearing in a form through which a model cannot change what later models see."""
    locked = partial(_locked, detach)
    groups = {
        name: replace(
            through(table, locked),
            frequencies={column: locked(axis) for column, axis in table.frequencies.items()},
            settings=dict(table.settings),
        )
        for name, table in bearing.groups.items()
    }
    snapshots, ages, logged = locked(bearing.snapshots), locked(bearing.age_minutes), bearing.logged
    return replace(bearing, snapshots=snapshots, age_minutes=ages, groups=groups, logged=logged and logged.each(locked))


def _locked(detach: Callable[[Any], np.ndarray], values: np.ndarray) -> np.ndarray:
    detached = detach(np.asarray(values))
    detached.flags.writeable = False
    return detached


def _checked(answer: Any, bearing: Bearing, what: str, *, may_abstain: bool) -> np.ndarray:
    values, rows = np.asarray(answer), len(bearing)
    if values.dtype.kind not in "biuf" or values.shape not in ((rows,), (rows, 1)):
        found = f"has the shape {values.shape}" if values.dtype.kind in "biuf" else "is no array of numbers"
        raise RulcoreError(f"{what} {found}. Its `predict` must return one number for each of the {rows} snapshots.")
    values = values.astype(float).ravel()
    if not (finite := np.isfinite(values) | (may_abstain & np.isnan(values))).all():
        raise RulcoreError(
            f"{what} is {values[~finite][0]} at snapshot {bearing.snapshots[~finite][0]}. It must be finite at every "
            "snapshot. Where a feature has gaps, `bearing.trend(column)` holds its last value."
        )
    return values
