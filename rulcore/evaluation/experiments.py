"""Running an evaluation: train on some bearings, predict another, score."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from msgspec import Meta

from rulcore.core.bearing import Bearing, as_bearings
from rulcore.core.errors import RulcoreError
from rulcore.core.selection import list_names
from rulcore.core.settings import Positive, Seed, converted
from rulcore.evaluation.challenge import official_life, score_cut_off
from rulcore.evaluation.folds import Fold, split_life
from rulcore.evaluation.onset_label import is_linear, label_curve, with_onset_label
from rulcore.evaluation.protocols import WITHIN_BEARING, Plan, plan_evaluation
from rulcore.evaluation.results import Evaluation, Trial
from rulcore.evaluation.scheduling import run_folds
from rulcore.evaluation.scores import score_prediction
from rulcore.evaluation.store import FoldStore, Outcome
from rulcore.evaluation.variants import Models, Split, Sweep, Variant, list_variants
from rulcore.health import alarm_onset
from rulcore.kernels.processes import on_all_cores
from rulcore.prognosis.columns import labels_of, note_unused_columns, without_labels
from rulcore.prognosis.estimator import LabelledLife
from rulcore.prognosis.inputs import Inputs
from rulcore.prognosis.prediction import Subject

log = logging.getLogger("rulcore")
MAX_SEEDS = 1000


def evaluate(
    bearings: Iterable[Bearing],
    *,
    models: Models = "default",
    protocol: str | None = None,
    test: Iterable[Bearing] | Bearing | None = None,
    label: str = "linear",
    pool: str | None = None,
    seeds: int = 1,
    seed: int = 0,
    preset: str = "compact",
    settings: Mapping[str, Any] | None = None,
    sweep: Sweep = (),
    shuffled: bool = False,
    within_bearing: bool = False,
    train_from: int | None = None,
    train_until: int | None = None,
    cache: str | Path | None = None,
    known: Iterable[Bearing] = (),
    lead_minutes: float | Sequence[float] = (),
) -> Evaluation:
    """Score models, and the two baselines, on bearings that they were not trained on.

    A model of your own is checked for looking ahead, and refused if it does.

    Parameters
    ----------
    bearings : iterable of Bearing
        The only bearings that may train. Without `test`, the failed ones are also scored. The default model counts
        the running ones as censored lives.
    models : str, Estimator, or a list of them
        Built-in names, your own objects, or ``"module:name"``. Each needs a name of its own.
    protocol : {"leave-one-out", "holdout", "cross-dataset", "phm2012", "within-bearing"}, optional
        By default, a test bearing that is one of `bearings` is predicted from the others of its data set, and any
        other from them all.
    test : iterable of Bearing, optional
        The bearings to score.
    label : {"linear", "onset"}
        The life fraction falls from the start of the life, or stays at 1 until the default alarm.
    pool : {"condition", "dataset", "other-conditions"}, optional
        Narrows the training bearings. By default a built-in network trains within the condition, except in phm2012.
    seeds, seed : int
        The number of runs of each model, and the first one's seed.
    preset : str
        The preset of the models that have it.
    settings : dict, optional
        Settings to change, in the models that have them.
    sweep : dict or list of dict
        A grid of settings, such as ``{"units": [16, 32]}``, or a list of combinations. Each gets a row.
    shuffled : bool
        Add a control for each model, with every bearing's features in random order.
    within_bearing : bool
        The same as ``protocol="within-bearing"``.
    train_from, train_until : int, optional
        The snapshots that train under that protocol. Those after them are scored.
    cache : path, optional
        A cache folder in which to keep the finished folds of built-in models.
    known : iterable of Bearing
        Further bearings, among which a longer copy shows that one of `bearings` was cut off.
    lead_minutes : float or list of float
        The lead times at which to score the decision to replace. By default, 1 to 10% of the median life.

    Examples
    --------
    >>> bearings = rulcore.Cache("data_cache").bearings()
    >>> list(rulcore.evaluate(bearings, models=["default", "exponential"]).summary())
    ['default', 'exponential', 'constant', 'age']
    >>> rulcore.evaluate(bearings[:4], test=bearings[4:]).protocol
    'holdout: the test bearings are none of the training bearings'
    """
    bearings, test = as_bearings(bearings), None if test is None else as_bearings(test)
    seeds = converted("seeds", seeds, Annotated[int, Meta(ge=1, le=MAX_SEEDS)])
    seed, label = converted("seed", seed, Seed), converted("label", label, Literal["linear", "onset"])
    if within_bearing and protocol not in (None, "within-bearing"):
        raise RulcoreError(f"Choose one protocol: within-bearing or {protocol}.")
    if within_bearing := within_bearing or protocol == "within-bearing":
        protocol = "within-bearing"
        if label == "onset":
            raise RulcoreError("The within-bearing protocol has its own label, which falls from --train-from on.")
    is_challenge = protocol == "phm2012"
    leads = converted("lead_minutes", lead_minutes, tuple[Positive, ...])
    if leads and (within_bearing or is_challenge):
        raise RulcoreError(f"Decisions are scored on whole lives, so a lead time does not go with {protocol}.")
    split = Split(pool or ("dataset" if is_challenge else None), train_from, train_until)
    variants = list_variants(models, preset, settings or {}, split, sweep, shuffled)
    for split in (variant.split for variant in variants):
        if split.pool if within_bearing else (split.train_from, split.train_until) != (None, None):
            raise RulcoreError("--train-from and --train-until go only with --within-bearing, and --pool only without.")
    tests = test or []
    plan = plan_evaluation(protocol, list(bearings), tests, list(known))
    if not within_bearing and any(variant.pool == "condition" for variant in variants):
        plan.note_lone_bearings()

    runs = list(dict.fromkeys(run for pool_runs in plan.runs.values() for run in pool_runs))
    withheld, notes = labels_of(runs), list(plan.notes)
    lives = {}
    for run in (*runs, *plan.runs):
        labelled = official_life if is_challenge and run in plan.runs else LabelledLife.of
        lives[run] = labelled(without_labels(run, withheld))
    watched = lives if label == "onset" else plan.runs
    searches = [partial(_onset, lives[run].bearing, label == "onset") for run in watched]
    onsets = dict(zip(watched, on_all_cores(searches), strict=True))
    if label == "onset":
        lives = {run: with_onset_label(life, onsets[run]) for run, life in lives.items()}
        if silent := [run for run, onset in onsets.items() if onset is None]:
            notes.append(
                f"The alarm never fires on these, so their onset label does not fall early: {list_names(silent)}."
            )

    splits = dict.fromkeys((variant.pool, variant.split) for variant in variants)
    by_split = {split: {subject: _fold(subject, *split, plan, lives) for subject in plan.runs} for split in splits}
    folds = {variant: by_split[variant.pool, variant.split] for variant in variants}
    note_unused_columns(runs, withheld, _checked_columns(folds))
    for note in notes:
        log.warning(note)

    store = None if cache is None else FoldStore(Path(cache))
    outcomes = run_folds({variant: list(own.values()) for variant, own in folds.items()}, seed, seeds, label, store)
    trials = [
        _trial(variant, own_seed, subject, fold, outcome, onsets[subject], plan, label)
        for (variant, own_seed), own in outcomes.items()
        for (subject, fold), outcome in zip(folds[variant].items(), own, strict=True)
    ]
    return Evaluation(trials, within_bearing, "within-bearing" if within_bearing else label, runs, notes, leads)


def _fold(subject: Bearing, pool: str, split: Split, plan: Plan, lives: Mapping[Bearing, LabelledLife]) -> Fold:
    if plan.protocols[subject] == WITHIN_BEARING:
        return split_life(lives[subject].bearing, split.train_from, split.train_until)
    runs = plan.training_bearings(subject, pool)
    return Fold([lives[run] for run in runs], lives[subject], plan.running_beside(subject, runs))


def _checked_columns(folds: Mapping[Variant, Mapping[Bearing, Fold]]) -> dict[str, set[str]]:
    """The columns that each model reads. Missing or mismatched features are reported here, before the first trains."""
    read: dict[str, set[str]] = {}
    for variant, own in folds.items():
        # Under leave-one-out, all folds hold the same bearings.
        held = ([life.bearing for life in (*fold.training, fold.test)] for fold in own.values())
        for bearings in {frozenset(bearings): bearings for bearings in held}.values():
            try:
                Inputs.shared(variant.estimator, bearings)
                columns = variant.estimator.columns_read(bearings)
            except RulcoreError as error:
                several = len({subject.facts.dataset for subject in own}) > 1
                hint = " To evaluate another data set alone, name it with --dataset." if several else ""
                raise RulcoreError(f"Cannot evaluate {variant.model}. {error}{hint}") from error
            if columns is not None:
                read.setdefault(variant.model, set()).update(columns)
    return read


def _onset(bearing: Bearing, is_needed: bool) -> int | None:
    try:
        return alarm_onset(bearing)
    except RulcoreError as error:
        if is_needed:
            raise RulcoreError(f"The onset label needs the default alarm. {error}") from error
        return None  # A table without the alarm's features can still be scored over whole lives.


def _trial(
    variant: Variant,
    seed: int,
    subject: Bearing,
    fold: Fold,
    outcome: Outcome,
    onset: int | None,
    plan: Plan,
    label: str,
) -> Trial:
    test, prediction, notes = fold.test, outcome.prediction, []
    if np.isnan(prediction.fraction).any():
        raise RulcoreError(f"The {variant.model} model has no estimate for {subject.facts.full_name} to score.")
    linear = prediction
    if label == "onset":
        linear_points, onset_points = label_curve(fold.training)
        if is_linear(prediction, test.bearing):
            prediction = replace(prediction, fraction=np.interp(prediction.fraction, linear_points, onset_points))
            notes.append(
                f"{variant.model} predicts minutes, so its fraction is the mean onset label that the training bearings "
                "had with that share of their lives left."
            )
        else:
            linear = replace(prediction, fraction=np.interp(prediction.fraction, onset_points, linear_points))
    truth = {"true_fraction": test.fraction, "true_minutes_left": test.minutes_left}
    prediction = replace(prediction, subject=replace(Subject.of(subject), labels=truth)).since(test.first_row)
    fraction, minutes_left = test.fraction[test.first_row :], test.minutes_left[test.first_row :]
    scores = score_prediction(prediction, fraction, minutes_left, onset)
    if plan.is_challenge:
        scores |= score_cut_off(subject, linear)
        if prediction.minutes_left is None:
            how = ", once f is made linear by the training bearings' labels" if label == "onset" else ""
            notes.append(f"{variant.model} gives only a life fraction f, so its time left is age * f / (1 - f){how}.")
    return Trial(
        variant=variant,
        seed=seed,
        bearing=subject,
        prediction=prediction,
        fraction=fraction,
        scores=scores,
        trained_on=[life.bearing.facts.full_name for life in fold.training],
        seconds=outcome.seconds,
        weights=outcome.weights,
        protocol=plan.protocols[subject],
        notes=notes,
    )
