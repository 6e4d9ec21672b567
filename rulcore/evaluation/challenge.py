"""The PHM 2012 challenge: six learning bearings train, and eleven are predicted once each, at their cut-offs."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rulcore.core.bearing import Bearing
from rulcore.core.errors import RulcoreError
from rulcore.core.pronostia_runs import CUT_SUFFIX, INTERVAL, RUNS
from rulcore.core.selection import Selection, list_names
from rulcore.evaluation.metrics import phm_score
from rulcore.prognosis.estimator import LabelledLife
from rulcore.prognosis.prediction import Prediction

LEARNING = [name for name, run in RUNS.items() if run.cut_off is None]
CUT_OFFS = {name: run.cut_off for name, run in RUNS.items() if run.cut_off is not None}
TRUE_SECONDS = {name: run.seconds_left for name, run in RUNS.items() if run.seconds_left is not None}
CLOCK_TOLERANCE = 0.05
PER_BEARING = ("true_seconds", "predicted_seconds", "percent_error")
"""Scores whose mean over bearings would say nothing."""


@dataclass(frozen=True)
class Challenge:
    """The challenge's bearings that are at hand. The `test` bearings end at their cut-offs."""

    learning: Sequence[Bearing]
    test: Sequence[Bearing]
    is_complete: bool
    notes: Sequence[str]


def find_challenge(bearings: Sequence[Bearing], test: Sequence[Bearing], selection: Selection) -> Challenge:
    """Know them by their names and their ten seconds between snapshots, as XJTU-SY uses the same names."""
    learning = _by_name(bearings, LEARNING, selection)
    found = _by_name(test or bearings, list(CUT_OFFS), selection)
    for what, names, have, folder in (
        ("learning", LEARNING, learning, "Learning_set"),
        ("test", list(CUT_OFFS), found, "Test_set or Full_Test_Set"),
    ):
        if not have:
            raise RulcoreError(
                f"phm2012 needs PRONOSTIA's {what} bearings ({', '.join(names)}), with {INTERVAL:.0f} s between "
                f"snapshots, and there is none. Extract {folder}, or import a table with these names and that interval."
            )
    if strangers := [bearing for bearing in test if official_name(bearing) not in RUNS]:
        raise RulcoreError(f"phm2012 scores only the challenge's test bearings, and not {list_names(strangers)}.")
    short = [bearing for name, bearing in found.items() if not _has_cut_off(bearing)]
    lacks = [f"{bearing.facts.full_name} lacks snapshot {CUT_OFFS[official_name(bearing)]}" for bearing in short]
    if len(short) == len(found):
        raise RulcoreError(f"No test bearing reaches its cut-off: {'; '.join(lacks)}. Extract or import all snapshots.")
    cut = [bearing.until(CUT_OFFS[name]) for name, bearing in found.items() if bearing not in short]

    runs = selection.failed_runs(learning.values(), required=list(learning.values()))
    missing = [name for name in RUNS if name not in map(official_name, [*runs, *cut])]
    notes = []
    if missing:
        notes.append(
            f"This is not the challenge's score: it has {len(runs)} of the {len(LEARNING)} learning bearings and "
            f"{len(cut)} of the {len(CUT_OFFS)} test bearings. Missing: {'; '.join([', '.join(missing), *lacks])}. "
            "So challenge_score is left empty, and partial_score is the mean over those at hand."
        )
    if odd := [run for run in runs if run.snapshots[-1] != RUNS[official_name(run)].snapshots]:
        notes.append(f"These learning bearings do not end at the snapshot at which PRONOSTIA's do: {list_names(odd)}.")
    for bearing in cut:
        if remark := discrepancy(bearing):
            name = official_name(bearing)
            notes.append(f"{name} is scored against the official {TRUE_SECONDS[name]} s, though {remark}.")
    return Challenge(runs, cut, not missing, notes)


def official_name(bearing: Bearing) -> str:
    return bearing.facts.name.capitalize().removesuffix(CUT_SUFFIX)


def discrepancy(bearing: Bearing) -> str:
    """What the files of a test bearing's whole run say, if that is not the official time."""
    name = official_name(bearing)
    seconds = (RUNS[name].snapshots - CUT_OFFS[name]) * INTERVAL
    return "" if seconds == TRUE_SECONDS[name] else f"its files imply {seconds:.0f} s"


def official_life(cut: Bearing) -> LabelledLife:
    """The truth at each snapshot of a test bearing that ends at its cut-off."""
    life = cut.age_minutes[-1] + TRUE_SECONDS[official_name(cut)] / 60
    return LabelledLife(cut, 1 - cut.age_minutes / life, life - cut.age_minutes)


def score_cut_off(cut: Bearing, prediction: Prediction) -> dict[str, float]:
    """Score the last prediction. One with no minutes gets them from its linear life fraction and the age."""
    if prediction.minutes_left is not None:
        minutes = float(prediction.minutes_left[-1])
    else:
        fraction = max(float(prediction.fraction[-1]), 0.0)
        minutes = cut.age_minutes[-1] * fraction / (1 - fraction) if fraction < 1 else np.inf
    actual, predicted = float(TRUE_SECONDS[official_name(cut)]), 60 * float(minutes)
    return {
        "challenge_score": phm_score(actual, predicted),
        "true_seconds": actual,
        "predicted_seconds": predicted,
        "percent_error": 100 * (actual - predicted) / actual,
    }


def _by_name(bearings: Sequence[Bearing], names: Sequence[str], selection: Selection) -> dict[str, Bearing]:
    """One bearing for each name that is there. A data set may hold a run both whole and cut off."""
    candidates = [bearing for bearing in bearings if official_name(bearing) in names and _keeps_time(bearing)]
    sizes = Counter(bearing.facts.dataset for bearing in candidates)
    chosen = {}
    for name in names:
        if namesakes := [bearing for bearing in candidates if official_name(bearing) == name]:
            chosen[name] = best = max(namesakes, key=lambda b: (_has_cut_off(b), sizes[b.facts.dataset], len(b.groups)))
            for other in namesakes:
                if other.facts.dataset != best.facts.dataset and not selection.is_same_run(best, other):
                    raise RulcoreError(
                        f"{best.facts.full_name} and {other.facts.full_name} are different runs, so it is unclear "
                        "which is the challenge's. Give the bearings of one data set (--dataset)."
                    )
    return chosen


def _keeps_time(bearing: Bearing) -> bool:
    """Judged by the ages, since a table's own times outrank its stated interval."""
    steps = np.diff(bearing.age_minutes) * 60 / np.diff(bearing.snapshots)
    return bool(len(steps) and abs(np.median(steps) / INTERVAL - 1) <= CLOCK_TOLERANCE)


def _has_cut_off(bearing: Bearing) -> bool:
    return CUT_OFFS.get(official_name(bearing), 0) in bearing.snapshots
