"""An extraction from start to end: plan every bearing, compute what is lacking, store it."""

import logging
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from rulcore.cache.adoption import adopt
from rulcore.cache.journal import fold_journals
from rulcore.cache.layout import DEFAULT_FOLDER, Location, bearing_folder, monitor_caches, write_access
from rulcore.cache.marks import settle_outcomes
from rulcore.cache.succession import OtherRunError
from rulcore.core.errors import RulcoreError
from rulcore.extraction.batch import Outcome, run_batch
from rulcore.extraction.choices import FeatureChoice, Features, Request
from rulcore.extraction.earlier import Earlier
from rulcore.extraction.job import Job
from rulcore.extraction.listing import Listing
from rulcore.extraction.lives import lives_of
from rulcore.extraction.other_runs import OtherRuns
from rulcore.extraction.workers import Workers, borrow_workers, check_workers, start_workers
from rulcore.features.group import Samples
from rulcore.kernels.parallel import spread
from rulcore.recordings import discover
from rulcore.recordings.recording import Recording

_MOST_NAMED = 20
_log = logging.getLogger("rulcore")


@dataclass
class Extraction:
    """What a run did. `computed` of the `snapshots` needed work; `skipped` and `problems` hold a sentence each."""

    bearings: list[str] = field(default_factory=list)
    snapshots: int = 0
    computed: int = 0
    skipped: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    def checked(self) -> "Extraction":
        if self.problems:
            raise BadSnapshotsError(self)
        return self


class BadSnapshotsError(RulcoreError):
    """Some input could not be used. Everything else was extracted, as `extraction` tells."""

    def __init__(self, extraction: Extraction) -> None:
        self.extraction = extraction
        lines = extraction.problems[:_MOST_NAMED]
        if len(extraction.problems) > _MOST_NAMED:
            lines.append(f"And {len(extraction.problems) - _MOST_NAMED} more.")
        lines.append("Finished work is kept. Mend the cause and run again; --skip-bad records bad files as missing.")
        super().__init__("\n".join(lines))


def extract(
    data: Location,
    *,
    cache: Location = DEFAULT_FOLDER,
    features: Features = None,
    samples: Samples = None,
    settings: Mapping[str, Any] | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    sample_rate: float | None = None,
    interval: float | None = None,
    dataset: str | None = None,
    snapshot_samples: int | None = None,
    time_format: str | None = None,
    failed: bool | None = None,
    same_run: bool = False,
    skip_bad: bool = False,
    progress: bool = True,
) -> Extraction:
    """Compute the features of every snapshot under `data` that the cache lacks.

    What is not given stays as in the last extraction of that path. A bad file does not stop the others: the run ends
    with a `BadSnapshotsError` that names it.

    Parameters
    ----------
    data : a data set's root, a folder above or within it, one bearing, or one long recording
    cache : the cache folder
    features : groups by name, objects such as ``Entropy(m=3)``, or your own functions; at first the default groups
    samples : how many of a snapshot's first samples the entropies and decompositions use, or "all"
    settings : single settings of groups, as in ``{"entropy.m": 3}``
    workers : the threads to use; all cores by default
    scheduler : the address of a Dask cluster to run on instead
    sample_rate, interval : in Hz, and the seconds between snapshots, where the files do not state them
    dataset : the name to file the bearings under
    snapshot_samples : the length to cut a long recording into
    time_format : how dates in file names are written, in the codes of ``strptime``
    failed : whether the runs ended in failure
    same_run : take the files for the cached run of that name, though their values do not show it
    skip_bad : record bad files as missing
    progress : show a progress bar

    >>> from pathlib import Path
    >>> Path("rig/pump").mkdir(parents=True)
    >>> for number in (1, 2, 3):
    ...     np.save(f"rig/pump/{number}.npy", np.random.default_rng(number).normal(size=1024))
    >>> rulcore.extract("rig", sample_rate=12_000, interval=600, settings={"entropy.m": 3}, progress=False).computed
    3
    """
    path, cache = Path(data).absolute(), Path(cache)
    request = Request(FeatureChoice(features, samples, settings), str(path), skip_bad, same_run, failed is not None)
    check_workers(workers)
    earlier = Earlier(cache, path, dataset)
    unreadable: list[str] = []
    recordings = discover(
        path,
        sample_rate=sample_rate,
        interval=interval,
        dataset=dataset,
        snapshot_samples=snapshot_samples,
        time_format=time_format,
        failed=failed,
        unreadable=unreadable,
        earlier=earlier.options,
    )
    for state in monitor_caches(cache):
        fold_journals(state)
    monitored = {state: Earlier(state, path) for state in monitor_caches(cache)}
    others = OtherRuns(
        [*earlier.runs, *(run for one in monitored.values() for run in one.runs if not run.renamed_from)]
    )
    recordings = [own for recording in recordings if (own := others.own_part(recording, path))]
    recordings = _lives(recordings, cache, unreadable)
    for state in monitored:
        _adopt_monitored(recordings, Earlier(state, path), state, cache, request)
    with start_workers(workers) if scheduler is None else borrow_workers(scheduler, path) as pool:
        extraction = update_cache(recordings, cache, replace(request, usual=earlier.choices), pool, progress=progress)
    (extraction.skipped if skip_bad else extraction.problems).extend(unreadable)
    done = [one for one in recordings if one.facts.full_name in extraction.bearings]
    settle_outcomes(cache, {one.facts: one.outcome_known for one in done}, failed)
    return extraction.checked()


def _lives(recordings: Sequence[Recording], cache: Path, problems: list[str]) -> list[Recording]:
    """A replacement that is refused stops no other bearing."""
    lives = []
    for recording in recordings:
        try:
            lives += lives_of(recording, cache)
        except RulcoreError as error:
            if len(recordings) == 1:
                raise
            problems.append(str(error))
    return lives


def _adopt_monitored(
    recordings: Sequence[Recording], monitored: Earlier, state: Path, cache: Path, request: Request
) -> None:
    """Take over the snapshots that a monitor saw, and that were archived before any extraction."""
    for recording in recordings:
        theirs = monitored.run_of(recording)
        if theirs and set(theirs.file) - recording.files:
            origin = bearing_folder(state, theirs.facts)
            with suppress(OtherRunError):
                Listing(recording, replace(request, states_outcome=True), theirs, origin)
                adopt(bearing_folder(cache, recording.facts), origin, replace(theirs, facts=recording.facts))


def update_cache(
    recordings: Sequence[Recording], cache: Path, request: Request, workers: Workers, *, progress: bool = False
) -> Extraction:
    extraction = Extraction()
    if not recordings:
        return extraction
    with write_access(cache, (recording.facts.dataset for recording in recordings)):
        jobs = _plan(recordings, cache, request, extraction.problems)
        light = bool(request.data) and all(job.is_light for job in jobs)
        workers = _suited(workers, [job for job in jobs if len(job.todo)]) if request.data else workers
        results = workers.in_order(_calls(jobs, workers.count), max(job.working_bytes for job in jobs), light=light)
        total = sum(len(job.todo) for job in jobs)
        refresh_seconds = 0.2 if sys.stderr.isatty() else 10  # A log file wants few lines.
        bar = tqdm(total=total, unit="snapshot", disable=not (progress and total), mininterval=refresh_seconds)
        with bar, closing(results):
            for job in jobs:
                bar.set_description(job.manifest.facts.name, refresh=False)
                try:
                    for rows in job.batches(workers.count):
                        job.record(rows, _confirmed(job, rows, next(results)))
                        bar.update(len(rows))
                except BaseException:
                    job.keep_progress()
                    raise
                job.finish()
        for job in jobs:
            _account_for(job, extraction)
    return extraction


def _suited(workers: Workers, jobs: Sequence[Job]) -> Workers:
    """A user's function may hold the interpreter lock throughout, so it gets processes if it can be sent to them."""
    if not (own := [job for job in jobs if not all(group.is_built_in for group in job.groups)]):
        return workers
    try:
        for job in own:
            len(job.recipe.pickled)
    except RulcoreError:
        if workers.is_remote:
            raise
        return replace(workers, processes=1)
    return workers.for_python_code()


def _confirmed(job: Job, rows: np.ndarray, outcomes: list[Outcome]) -> list[Outcome]:
    """A worker's word against a file is checked here: the worker may lack the data, or have met a passing fault."""
    failed = [place for place, outcome in enumerate(outcomes) if outcome.problem]
    again = dict(zip(failed, job.recipe.run(job.orders(rows[failed])), strict=True))
    return [again.get(place, outcome) for place, outcome in enumerate(outcomes)]


def _plan(recordings: Sequence[Recording], cache: Path, request: Request, problems: list[str]) -> list[Job]:
    plans: dict[int, Job | RulcoreError] = {}

    def plan(part: slice) -> None:
        for index in range(len(recordings))[part]:
            try:
                plans[index] = Job(recordings[index], cache, request)
            except RulcoreError as error:
                plans[index] = error

    spread(plan, len(recordings))
    ordered = [plans[index] for index in range(len(recordings))]
    problems += dict.fromkeys(str(plan) for plan in ordered if not isinstance(plan, Job))
    jobs = [plan for plan in ordered if isinstance(plan, Job)]
    if not jobs:
        only = ordered[0] if len(ordered) == 1 else None
        raise only if isinstance(only, RulcoreError) else RulcoreError("\n".join(problems[:_MOST_NAMED]))
    for note in (note for job in jobs for note in job.recording.notes):
        _log.warning("%s", note)
    return jobs


def _calls(jobs: Sequence[Job], workers: int) -> Iterator[tuple[Any, Any]]:
    for job in jobs:
        for rows in job.batches(workers):
            yield partial(run_batch, job.recipe), job.orders(rows)


def _account_for(job: Job, extraction: Extraction) -> None:
    manifest = job.manifest
    extraction.bearings.append(manifest.facts.full_name)
    extraction.snapshots += len(manifest.snapshot)
    extraction.computed += job.computed
    extraction.problems += job.problems
    extraction.skipped += manifest.problem[manifest.skipped].tolist()
    for note in job.notes():
        _log.warning("%s: %s.", manifest.facts.full_name, note)
