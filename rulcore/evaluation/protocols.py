"""Which bearings an evaluation scores, and which may train the model of each."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from rulcore.core.bearing import Bearing
from rulcore.core.selection import Selection, list_names, of_dataset

log = logging.getLogger("rulcore")

LEAVE_ONE_OUT = "leave one bearing out"
HOLDOUT = "holdout: the test bearings are none of the training bearings"
CROSS_DATASET = "cross-dataset holdout: no training bearing is of the test bearings' data set"
WITHIN_BEARING = (
    "within-bearing: each model trains on one part of a life and is tested on the rest. The training labels give away "
    "the time of failure, so these figures say nothing about a new bearing"
)


@dataclass(frozen=True)
class Plan:
    """For each test bearing, the failed runs from which its pool is drawn, and the name of that protocol."""

    selection: Selection
    runs: Mapping[Bearing, Sequence[Bearing]]
    protocols: Mapping[Bearing, str]

    def training_bearings(self, test: Bearing, pool: str) -> list[Bearing]:
        return self.selection.training_bearings(test, self.runs[test], pool)

    def note_lone_bearings(self) -> None:
        """Say which bearings cannot train within their condition."""
        firsts = {test: self.training_bearings(test, "condition")[0] for test in self.runs}
        if lone := [test for test, first in firsts.items() if first.facts.condition != test.facts.condition]:
            log.info(f"Alone in their condition, so predicted from the other conditions: {list_names(lone)}.")


def plan_evaluation(
    bearings: Sequence[Bearing], test: Sequence[Bearing], known: Sequence[Bearing], within_bearing: bool
) -> Plan:
    """One of `bearings` is predicted from the others of its data set, and any other test bearing from them all."""
    selection = Selection(bearings, test, known)
    if test:
        named = list({bearing.facts.full_name: bearing for bearing in test}.values())
        datasets = selection.failed_runs_by_dataset(named, required=named)
    else:
        datasets = selection.failed_runs_by_dataset(bearings, fewest=1 if within_bearing else 2)
    tests = [run for runs in datasets.values() for run in runs]
    if within_bearing:
        return Plan(selection, {run: [run] for run in tests}, dict.fromkeys(tests, WITHIN_BEARING))

    names = {bearing.facts.full_name for bearing in bearings}
    usable: dict[str | None, list[Bearing]] = {} if test else dict(datasets.items())
    runs, protocols = {}, {}
    for subject in tests:
        dataset = subject.facts.dataset if subject.facts.full_name in names else None
        if dataset not in usable:
            usable[dataset] = selection.failed_runs(bearings if dataset is None else of_dataset(subject, bearings))
        runs[subject] = usable[dataset]
        if dataset is not None or len(selection.others(subject, runs[subject])) < len(runs[subject]):
            protocols[subject] = LEAVE_ONE_OUT
        else:
            protocols[subject] = HOLDOUT if of_dataset(subject, runs[subject]) else CROSS_DATASET
    if len(apart := [name for name in usable if name is not None]) > 1:
        log.info(f"Evaluating each data set apart: {', '.join(apart)}.")
    return Plan(selection, runs, protocols)
