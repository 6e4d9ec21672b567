"""Running the folds of every model and seed, on all cores where the model allows."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from functools import partial
from itertools import chain, groupby
from operator import call

from tqdm import tqdm

from rulcore.evaluation.fitting import FoldRunner
from rulcore.evaluation.folds import Fold
from rulcore.evaluation.onset_label import ONSET_BASELINES
from rulcore.evaluation.store import FoldStore, Outcome
from rulcore.evaluation.variants import Variant
from rulcore.kernels.processes import is_portable, on_all_cores
from rulcore.prognosis.estimator import Estimator
from rulcore.prognosis.estimators.baselines import BASELINES

Job = tuple[Variant, int]
"""A model with its settings, and a seed."""


def run_folds(
    folds: Mapping[Variant, Sequence[Fold]], seed: int, seeds: int, label: str, store: FoldStore | None
) -> dict[Job, list[Outcome]]:
    """The outcome of each fold. Networks and users' own code run in this thread, one fold after another."""
    outcomes: dict[Job, list[Outcome]] = {}
    here: list[tuple[Job, Callable[[], list[Outcome]]]] = []
    anywhere = here.copy()
    for variant, own in folds.items():
        is_baseline = variant.model in BASELINES
        estimator = ONSET_BASELINES[variant.model]() if is_baseline and label == "onset" else variant.estimator
        own_seeds, fits = range(seed, seed + (1 if is_baseline else seeds)), _sharing_a_fit(own, estimator)
        # A regressor that is fitted only once may have the cores to itself.
        is_spread = is_portable(estimator) and (estimator.is_built_in or len(own_seeds) * len(fits) > 1)
        for own_seed in own_seeds:
            outcomes[variant, own_seed] = []
            calls = [partial(_run, estimator, own_seed, store, part, variant.shuffled) for part in fits]
            (anywhere if is_spread else here).extend(((variant, own_seed), one) for one in calls)

    total = sum(len(folds[variant]) for variant, _ in outcomes)
    bar = tqdm(None, "Evaluating", total, unit="fold", disable=None, leave=False, delay=1)
    try:
        with bar, closing(on_all_cores([one for _, one in anywhere])) as spread:
            results = chain(map(call, (one for _, one in here)), spread)
            for (job, _), result in zip([*here, *anywhere], results, strict=True):
                outcomes[job] += result
                bar.update(len(result))
    finally:
        if store:
            store.trim()
    return outcomes


def _sharing_a_fit(folds: Sequence[Fold], estimator: Estimator) -> list[list[Fold]]:
    def training(fold: Fold) -> list[object]:
        return [*(life.bearing for life in fold.training), *(fold.running if estimator.learns_from_running else ())]

    return [list(alike) for _, alike in groupby(folds, training)]


def _run(estimator: Estimator, seed: int, store: FoldStore | None, folds: list[Fold], shuffled: bool) -> list[Outcome]:
    runner = FoldRunner(estimator, seed, store)
    seen = [fold.shuffled(seed) for fold in folds] if shuffled else folds
    return [runner.outcome(fold.training, fold.test.bearing, fold.running) for fold in seen]
