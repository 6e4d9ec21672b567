"""Running an evaluation: train on some bearings, predict another, score."""

import logging
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from rulcore.core.bearing import Bearing
from rulcore.core.errors import RulcoreError
from rulcore.evaluation.folds import Fold, default_pool, leave_one_out, note_lone_bearings, split_life, training_pool
from rulcore.evaluation.results import Evaluation, Trial
from rulcore.evaluation.scores import score_prediction
from rulcore.evaluation.store import FoldStore, Outcome
from rulcore.evaluation.variants import Split, Sweep, Variant, list_variants
from rulcore.health import alarm_onset
from rulcore.prognosis.baselines import BASELINES
from rulcore.prognosis.copies import Fingerprint, find_copies
from rulcore.prognosis.estimator import Estimator, LabelledLife, Prediction
from rulcore.prognosis.inputs import Inputs
from rulcore.prognosis.registry import make_estimator
from rulcore.prognosis.selection import failed_runs
from rulcore.prognosis.training import fit

log = logging.getLogger("rulcore")
MAX_SEEDS = 1000


def evaluate(
    bearings: Iterable[Bearing],
    *,
    models: str | Sequence[str] = "default",
    pool: str | None = None,
    seeds: int = 1,
    seed: int = 0,
    preset: str = "compact",
    settings: Mapping[str, Any] | None = None,
    sweep: Sweep = (),
    shuffled: bool = False,
    test: Sequence[Bearing] | None = None,
    within_bearing: bool = False,
    train_from: int | None = None,
    train_until: int | None = None,
    cache: str | Path | None = None,
    known: Iterable[Bearing] = (),
) -> Evaluation:
    """Score models and the two baselines on each failed bearing, or on those in `test`, leaving it out of training.

    Data sets are evaluated apart. `pool` is "condition", "dataset" or "other-conditions"; by default a network trains
    within the condition and any other model on the data set. `seeds` counts the runs, from `seed` up. `sweep` is a
    grid, ``{"units": [16, 32]}``, or a list of combinations. `shuffled` adds a control with features in random order.
    `within_bearing` instead trains on snapshots `train_from` to `train_until` of each bearing and tests on the rest.
    Finished folds are kept under the folder `cache`. A longer copy among `known` shows that a bearing was cut off.
    """
    if not 1 <= seeds <= MAX_SEEDS:
        raise RulcoreError(f"seeds must be from 1 to {MAX_SEEDS}, not {seeds}.")
    names = [models] if isinstance(models, str) else models
    variants = list_variants(names, preset, settings or {}, Split(pool, train_from, train_until), sweep, shuffled)
    for split in (variant.split for variant in variants):
        if split.pool if within_bearing else (split.train_from, split.train_until) != (None, None):
            raise RulcoreError("--train-from and --train-until go only with --within-bearing, and --pool only without.")
    runs, tests = _choose_bearings(list(bearings), test, list(known), within_bearing)
    if not within_bearing and any(variant.pool == "condition" for variant in variants):
        note_lone_bearings(tests, runs)

    lives = {run: LabelledLife.of(run) for run in runs}
    jobs = []
    for variant in variants:
        count = 1 if variant.model in BASELINES else seeds
        folds = [_checked_fold(variant, bearing, lives, within_bearing) for bearing in tests]
        jobs += [(variant, fold, seed + offset) for offset in range(count) for fold in folds]
    onsets = {bearing: _onset(bearing) for bearing in tests}
    store = None if cache is None else FoldStore(Path(cache))
    progress = tqdm(jobs, desc="Evaluating", unit="fold", disable=None, leave=False, delay=1)
    trials = [_trial(variant, fold, seed, onsets[fold.test.bearing], store) for variant, fold, seed in progress]
    return Evaluation(trials, within_bearing)


def held_out_prediction(
    bearing: Bearing, bearings: Iterable[Bearing], model: str = "default", *, cache: str | Path | None = None
) -> Prediction:
    """Predict a bearing, failed or running, with a model trained on the others of its data set but no copy of it."""
    everyone = list(bearings)
    peers = [other for other in everyone if other.facts.dataset == bearing.facts.dataset and other.facts.failed]
    copies = find_copies([Fingerprint.of(run) for run in (bearing, *peers)])
    others = [other for index, other in enumerate(peers, start=1) if (0, index) not in copies]
    runs = failed_runs(others, everyone) if others else []
    lives = [LabelledLife.of(run) for run in training_pool(bearing, runs, default_pool(model))]
    store = None if cache is None else FoldStore(Path(cache))
    return _outcome(make_estimator(model), lives, bearing, 0, store).prediction


def _choose_bearings(
    bearings: list[Bearing], test: Sequence[Bearing] | None, known: list[Bearing], within_bearing: bool
) -> tuple[list[Bearing], list[Bearing]]:
    """The distinct failed runs, and those of them to score. A data set that has too few gives way to the others."""
    named = {bearing.facts.full_name: bearing for bearing in test or ()}
    bearings = [*(named.pop(bearing.facts.full_name, bearing) for bearing in bearings), *named.values()]
    datasets = list(dict.fromkeys(bearing.facts.dataset for bearing in test or bearings))
    if len(datasets) > 1:
        log.info(f"Evaluating each data set apart: {', '.join(datasets)}.")
    runs: list[Bearing] = []
    for dataset in datasets or [""]:
        members = [bearing for bearing in bearings if bearing.facts.dataset == dataset]
        try:
            usable = failed_runs(members, [*bearings, *known], required=test or ())
            if not within_bearing:
                training_pool(usable[0], usable, "dataset")
            runs += usable
        except RulcoreError as error:
            if test or (not runs and datasets[-1:] in ([], [dataset])):
                raise
            log.info(f"Left out the data set {dataset}. {error}")
    return runs, [run for run in runs if not test or run in test]


def _checked_fold(variant: Variant, test: Bearing, lives: Mapping[Bearing, LabelledLife], within_bearing: bool) -> Fold:
    """Missing or mismatched features are reported here, before the first model trains."""
    split = variant.split
    if within_bearing:
        fold = split_life(test, split.train_from, split.train_until)
    else:
        fold = leave_one_out(test, lives, variant.pool)
    try:
        Inputs.shared(variant.estimator(), [*(life.bearing for life in fold.training), test])
    except RulcoreError as error:
        several = any(run.facts.dataset != test.facts.dataset for run in lives)
        hint = " To evaluate another data set alone, name it with --dataset." if several else ""
        raise RulcoreError(f"Cannot evaluate {variant.model}. {error}{hint}") from error
    return fold


def _onset(bearing: Bearing) -> int | None:
    try:
        return alarm_onset(bearing)
    except RulcoreError:  # A table without the alarm's features can still be scored over whole lives.
        return None


def _trial(variant: Variant, fold: Fold, seed: int, onset: int | None, store: FoldStore | None) -> Trial:
    seen = fold.shuffled(seed) if variant.shuffled else fold
    worth_keeping = variant.model not in BASELINES
    outcome = _outcome(variant.estimator(), seen.training, seen.test.bearing, seed, store if worth_keeping else None)
    test, prediction = fold.test, outcome.prediction.since(fold.test.first_row)
    if not np.isfinite(prediction.fraction).all():
        raise RulcoreError(f"{variant.label} gave no finite prediction of {test.bearing.facts.full_name}.")
    fraction = test.fraction[test.first_row :]
    scores = score_prediction(prediction, fraction, test.minutes_left[test.first_row :], onset)
    trained_on = [life.bearing.facts.full_name for life in fold.training]
    return Trial(
        variant, seed, test.bearing, prediction, fraction, scores, trained_on, outcome.seconds, outcome.weights
    )


def _outcome(
    estimator: Estimator, lives: Sequence[LabelledLife], test: Bearing, seed: int, store: FoldStore | None
) -> Outcome:
    lives = [_comparable(life, test, estimator.groups()) for life in lives]

    def compute() -> Outcome:
        start = time.perf_counter()
        inputs = fit(estimator, lives, seed)
        seconds = time.perf_counter() - start
        inputs.check(test)
        return Outcome(estimator.predict(test), seconds, estimator.weight_count())

    return compute() if store is None else store.remember(store.key(estimator, lives, test, seed), compute)


def _comparable(life: LabelledLife, test: Bearing, required: Sequence[str]) -> LabelledLife:
    """The life without the optional feature groups that the test bearing lacks, so that no model comes to need them."""
    groups = {
        name: table
        for name, table in life.bearing.groups.items()
        if name in ("statistics", *required) or (name in test.groups and test.groups[name].settings == table.settings)
    }
    return (
        life if len(groups) == len(life.bearing.groups) else replace(life, bearing=replace(life.bearing, groups=groups))
    )
