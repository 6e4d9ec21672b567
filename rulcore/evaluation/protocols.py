"""Which bearings an evaluation scores, and which may train the model of each."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from rulcore.core.bearing import Bearing
from rulcore.core.errors import RulcoreError
from rulcore.core.selection import Selection, list_names, of_dataset
from rulcore.evaluation.challenge import find_challenge

log = logging.getLogger("rulcore")

PROTOCOLS = ("leave-one-out", "holdout", "cross-dataset", "within-bearing", "phm2012")

# What the results call them: a name, and after the colon what it means.
LEAVE_ONE_OUT = "leave one bearing out"
HOLDOUT = "holdout: the test bearings are none of the training bearings"
CROSS_DATASET = "cross-dataset holdout: no training bearing is of the test bearings' data set"
WITHIN_BEARING = (
    "within-bearing: each model trains on one part of a life and is tested on the rest. The training labels give away "
    "the time of failure, so these figures say nothing about a new bearing"
)
CHALLENGE = "phm2012: the learning set trains, and each test bearing ends at its official cut-off"
PART_OF_CHALLENGE = "phm2012 (incomplete): bearings are missing, so this is not the challenge's score"


@dataclass(frozen=True)
class Plan:
    """For each test bearing, the failed runs from which its pool is drawn, and the name of that protocol.

    `running` are the bearings that may train as censored lives, beside failed runs of their data set.
    """

    selection: Selection
    runs: Mapping[Bearing, Sequence[Bearing]]
    protocols: Mapping[Bearing, str]
    notes: Sequence[str] = ()
    running: Sequence[Bearing] = ()

    @property
    def is_challenge(self) -> bool:
        return next(iter(self.protocols.values())) in (CHALLENGE, PART_OF_CHALLENGE)

    def training_bearings(self, test: Bearing, pool: str) -> list[Bearing]:
        return self.selection.training_bearings(test, self.runs[test], pool)

    def running_beside(self, test: Bearing, training: Sequence[Bearing]) -> list[Bearing]:
        """The censored lives of a fold. A pool that leaves out a condition's failed bearings leaves out these too."""
        datasets = {run.facts.dataset for run in training}
        left_out = {run.facts.condition for run in (test, *self.runs[test])} - {run.facts.condition for run in training}
        narrowed = len(training) < len(self.selection.others(test, self.runs[test]))
        running = [run for run in self.selection.others(test, self.running) if run.facts.dataset in datasets]
        running = [run for run in running if not _may_stop_together(run, test)]
        return [run for run in running if not (narrowed and run.facts.condition in left_out)]

    def note_lone_bearings(self) -> None:
        """Say which bearings cannot train within their condition."""
        firsts = {test: self.training_bearings(test, "condition")[0] for test in self.runs}
        if lone := [test for test, first in firsts.items() if first.facts.condition != test.facts.condition]:
            log.info(f"Alone in their condition, so predicted from the other conditions: {list_names(lone)}.")


def _may_stop_together(run: Bearing, test: Bearing) -> bool:
    """A bearing that was stopped by the very failure to be predicted would give away its time."""
    same_machine = bool(test.facts.machine) and run.facts.machine == test.facts.machine
    return run.facts.dataset == test.facts.dataset and (same_machine or run.snapshots[-1] == test.snapshots[-1])


def plan_evaluation(
    protocol: str | None, bearings: Sequence[Bearing], test: Sequence[Bearing], known: Sequence[Bearing]
) -> Plan:
    """With no protocol named, that of each test bearing follows from whether it is one of `bearings`."""
    if protocol not in (None, *PROTOCOLS):
        raise RulcoreError(f"There is no protocol {protocol!r}. Choose from: {', '.join(PROTOCOLS)}.")
    selection = Selection(bearings, test, known)
    if protocol == "phm2012":
        return _challenge(selection, bearings, test)
    if test:
        named = list({bearing.facts.full_name: bearing for bearing in test}.values())
        datasets = selection.failed_runs_by_dataset(named, required=named)
    elif protocol == "holdout":
        raise RulcoreError("The holdout protocol needs the test bearings. Name them with test= (--test).")
    else:
        datasets = selection.failed_runs_by_dataset(bearings, fewest=2 if protocol in (None, "leave-one-out") else 1)
    tests = [run for runs in datasets.values() for run in runs]
    if protocol == "within-bearing":
        return Plan(selection, {run: [run] for run in tests}, dict.fromkeys(tests, WITHIN_BEARING))
    if protocol == "cross-dataset":
        pools = {name: _other_rigs(selection, runs, bearings) for name, runs in datasets.items()}
        runs = {run: pools[run.facts.dataset] for run in tests}
        return Plan(selection, runs, dict.fromkeys(tests, CROSS_DATASET), running=selection.running(bearings))

    names = {bearing.facts.full_name for bearing in bearings}
    if protocol == "leave-one-out" and (outside := [run for run in tests if run.facts.full_name not in names]):
        raise RulcoreError(
            f"Under leave-one-out the test bearings are among the bearings, but these are not: {list_names(outside)}. "
            "For a separate test set, choose the holdout protocol."
        )
    if protocol == "holdout":
        bearings = _apart_from(selection, test, bearings)
    usable: dict[str | None, list[Bearing]] = {} if test else dict(datasets.items())
    runs, protocols = {}, {}
    for subject in tests:
        dataset = subject.facts.dataset if subject.facts.full_name in names else None
        if dataset not in usable:
            candidates = bearings if dataset is None else of_dataset(subject, bearings)
            if protocol == "holdout" and not candidates:
                raise RulcoreError(
                    f"No bearing is left to train on for {subject.facts.full_name}. Test on fewer, or choose the "
                    "cross-dataset protocol to train on other data sets."
                )
            usable[dataset] = selection.failed_runs(candidates)
        runs[subject] = usable[dataset]
        if len(selection.others(subject, runs[subject])) < len(runs[subject]) or (dataset and protocol != "holdout"):
            protocols[subject] = LEAVE_ONE_OUT
        else:
            protocols[subject] = HOLDOUT if of_dataset(subject, runs[subject]) else CROSS_DATASET
    if len(apart := [name for name in usable if name is not None]) > 1:
        log.info(f"Evaluating each data set apart: {', '.join(apart)}.")
    return Plan(selection, runs, protocols, running=selection.running(bearings))


def _apart_from(selection: Selection, test: Sequence[Bearing], bearings: Sequence[Bearing]) -> Sequence[Bearing]:
    for subject in test:
        bearings = selection.others(subject, bearings)
    return bearings


def _other_rigs(selection: Selection, tests: Sequence[Bearing], bearings: Sequence[Bearing]) -> list[Bearing]:
    """The failed runs of the other data sets. One that shares a run with the tests' is that rig under another name."""
    dataset = tests[0].facts.dataset
    apart = set(_apart_from(selection, [*tests, *of_dataset(tests[0], bearings)], bearings))
    same_rig = {bearing.facts.dataset for bearing in bearings if bearing not in apart}
    if aliases := sorted(same_rig - {dataset}):
        log.warning(f"Not trained on for {dataset}, as they hold copies of its runs: {', '.join(aliases)}.")
    if not (others := [bearing for bearing in bearings if bearing.facts.dataset not in same_rig]):
        raise RulcoreError(f"The cross-dataset protocol needs bearings of another rig than {dataset} to train on.")
    return selection.failed_runs(others)


def _challenge(selection: Selection, bearings: Sequence[Bearing], test: Sequence[Bearing]) -> Plan:
    challenge = find_challenge(bearings, test, selection)
    protocol = CHALLENGE if challenge.is_complete else PART_OF_CHALLENGE
    runs = dict.fromkeys(challenge.test, challenge.learning)
    return Plan(Selection(challenge.learning, runs), runs, dict.fromkeys(runs, protocol), challenge.notes)
