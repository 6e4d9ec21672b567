"""Running an evaluation: train on some bearings, predict another, score."""

import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from tqdm import tqdm

from rulcore.core.bearing import Bearing
from rulcore.core.errors import RulcoreError
from rulcore.core.selection import Selection, of_dataset
from rulcore.evaluation.folds import Fold, default_pool, split_life
from rulcore.evaluation.protocols import WITHIN_BEARING, Plan, plan_evaluation
from rulcore.evaluation.results import Evaluation, Trial
from rulcore.evaluation.scores import score_prediction
from rulcore.evaluation.store import FoldStore, Outcome
from rulcore.evaluation.variants import Split, Sweep, Variant, list_variants
from rulcore.health import alarm_onset
from rulcore.prognosis.blinding import predict_blind
from rulcore.prognosis.columns import labels_of, note_unused_columns, without_labels
from rulcore.prognosis.estimator import Estimator, LabelledLife, Prediction
from rulcore.prognosis.estimators.baselines import BASELINES
from rulcore.prognosis.inputs import Inputs
from rulcore.prognosis.registry import as_estimator
from rulcore.prognosis.training import fit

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

    Only `bearings` train. One of them is predicted from the others of its data set, and any other in `test` from them
    all. `pool` is "condition", "dataset" or "other-conditions"; by default a network trains within the condition and
    any other model on them all. `seeds` counts the runs, from `seed` up. `sweep` is a grid, ``{"units": [16, 32]}``,
    or a list of combinations. `shuffled` adds a control with features in random order.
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
    plan = plan_evaluation(list(bearings), list(test or ()), list(known), within_bearing)
    if not within_bearing and any(variant.pool == "condition" for variant in variants):
        plan.note_lone_bearings()

    runs = list(dict.fromkeys(run for pool_runs in plan.runs.values() for run in pool_runs))
    labels = labels_of(runs)
    lives = {run: LabelledLife.of(without_labels(run, labels)) for run in (*runs, *plan.runs)}
    jobs = []
    read: dict[str, set[str]] = {}
    for variant in variants:
        estimator = variant.estimator()
        folds = {subject: _checked_fold(variant, estimator, subject, plan, lives) for subject in plan.runs}
        count = 1 if variant.model in BASELINES else seeds
        jobs += [(variant, subject, fold, seed + offset) for offset in range(count) for subject, fold in folds.items()]
        for fold in folds.values():
            if (columns := estimator.columns_read([life.bearing for life in fold.training])) is not None:
                read.setdefault(variant.model, set()).update(columns)
    note_unused_columns(runs, labels, read)

    onsets = {subject: _onset(lives[subject].bearing) for subject in plan.runs}
    store = None if cache is None else FoldStore(Path(cache))
    trials = [
        _trial(variant, subject, fold, seed, onsets[subject], plan.protocols[subject], store)
        for variant, subject, fold, seed in tqdm(jobs, "Evaluating", unit="fold", disable=None, leave=False, delay=1)
    ]
    return Evaluation(trials, within_bearing)


def held_out_prediction(
    bearing: Bearing, bearings: Iterable[Bearing], model: str = "default", *, cache: str | Path | None = None
) -> Prediction:
    """Predict a bearing, failed or running, with a model trained on the others of its data set but no copy of it."""
    everyone = list(bearings)
    selection = Selection([bearing], everyone)
    peers = [peer for peer in selection.others(bearing, of_dataset(bearing, everyone)) if peer.facts.failed]
    runs = selection.training_bearings(bearing, selection.failed_runs(peers) if peers else [], default_pool(model))
    labels = labels_of(runs)
    lives = [LabelledLife.of(without_labels(run, labels)) for run in runs]
    store = None if cache is None else FoldStore(Path(cache))
    return _outcome(as_estimator(model), lives, without_labels(bearing, labels), 0, store).prediction


def _checked_fold(
    variant: Variant, estimator: Estimator, subject: Bearing, plan: Plan, lives: Mapping[Bearing, LabelledLife]
) -> Fold:
    """Missing or mismatched features are reported here, before the first model trains."""
    test = lives[subject]
    if plan.protocols[subject] == WITHIN_BEARING:
        fold = split_life(test.bearing, variant.split.train_from, variant.split.train_until)
    else:
        fold = Fold([lives[run] for run in plan.training_bearings(subject, variant.pool)], test)
    try:
        Inputs.shared(estimator, [life.bearing for life in (*fold.training, test)])
    except RulcoreError as error:
        several = any(other.facts.dataset != subject.facts.dataset for other in plan.runs)
        hint = " To evaluate another data set alone, name it with --dataset." if several else ""
        raise RulcoreError(f"Cannot evaluate {variant.model}. {error}{hint}") from error
    return fold


def _onset(bearing: Bearing) -> int | None:
    try:
        return alarm_onset(bearing)
    except RulcoreError:  # A table without the alarm's features can still be scored over whole lives.
        return None


def _trial(
    variant: Variant, subject: Bearing, fold: Fold, seed: int, onset: int | None, protocol: str, store: FoldStore | None
) -> Trial:
    seen = fold.shuffled(seed) if variant.shuffled else fold
    worth_keeping = variant.model not in BASELINES
    outcome = _outcome(variant.estimator(), seen.training, seen.test.bearing, seed, store if worth_keeping else None)
    test, prediction = fold.test, outcome.prediction.since(fold.test.first_row)
    fraction = test.fraction[test.first_row :]
    scores = score_prediction(prediction, fraction, test.minutes_left[test.first_row :], onset)
    trained_on = [life.bearing.facts.full_name for life in fold.training]
    return Trial(
        variant, seed, subject, prediction, fraction, scores, trained_on, outcome.seconds, outcome.weights, protocol
    )


def _outcome(
    estimator: Estimator, lives: Sequence[LabelledLife], test: Bearing, seed: int, store: FoldStore | None
) -> Outcome:
    lives = [_comparable(life, test, estimator.groups_needed([life.bearing])) for life in lives]

    def compute() -> Outcome:
        start = time.perf_counter()
        inputs = fit(estimator, lives, seed)
        seconds = time.perf_counter() - start
        inputs.check(test)
        return Outcome(predict_blind(estimator, test), seconds, estimator.weight_count())

    return compute() if store is None else store.remember(store.key(estimator, lives, test, seed), compute)


def _comparable(life: LabelledLife, test: Bearing, required: Sequence[str]) -> LabelledLife:
    """The life without the optional feature groups that the test bearing lacks, so that no model comes to need them."""
    unlike = [
        name
        for name, table in life.bearing.groups.items()
        if name not in ("statistics", *required)
        and (name not in test.groups or table.unlike_setting(test.groups[name].settings))
    ]
    groups = {name: table for name, table in life.bearing.groups.items() if name not in unlike}
    return replace(life, bearing=replace(life.bearing, groups=groups)) if unlike else life
