"""An extraction from start to end: plan every bearing, compute what is lacking, store it."""

import logging
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tqdm import tqdm

from rulcore.cache.layout import DEFAULT_FOLDER, Location, bearing_folder, write_access
from rulcore.cache.marks import read_mark, write_marks
from rulcore.core.errors import RulcoreError
from rulcore.extraction.choices import Choices, Samples, choose
from rulcore.extraction.job import Job
from rulcore.extraction.workers import Workers, borrow_workers, start_workers
from rulcore.kernels.parallel import spread
from rulcore.recordings import discover
from rulcore.recordings.folder import marking_advice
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
    features: Iterable[str] | None = None,
    samples: Samples = None,
    workers: int | None = None,
    scheduler: str | None = None,
    sample_rate: float | None = None,
    interval: float | None = None,
    dataset: str | None = None,
    snapshot_samples: int | None = None,
    failed: bool | None = None,
    skip_bad: bool = False,
    progress: bool = True,
) -> Extraction:
    """Compute the features of every snapshot under `data` that the cache lacks. The options are the command's.

    A bad file does not stop the others: the run ends with a `BadSnapshotsError` that names it, unless `skip_bad`
    records it as missing.
    """
    choices = choose(features, samples)
    path = Path(data).absolute()
    options: dict[str, Any] = {
        "sample_rate": sample_rate,
        "interval": interval,
        "dataset": dataset,
        "snapshot_samples": snapshot_samples,
    }
    options = {name: value for name, value in options.items() if value is not None}
    unreadable: list[str] = []
    recordings = discover(path, failed=failed, unreadable=unreadable, **options)
    with start_workers(workers) if scheduler is None else borrow_workers(scheduler, path) as pool:
        request = {"data": str(path)} | options
        extraction = update_cache(recordings, Path(cache), choices, request, pool, skip_bad=skip_bad, progress=progress)
    (extraction.skipped if skip_bad else extraction.problems).extend(unreadable)
    _settle_outcomes([one for one in recordings if one.facts.full_name in extraction.bearings], Path(cache), failed)
    return extraction.checked()


def _settle_outcomes(recordings: Sequence[Recording], cache: Path, failed: bool | None) -> None:
    """Keep the user's word for later runs, or ask for it where nobody has given any."""
    folders = {one.facts.full_name: bearing_folder(cache, one.facts) for one in recordings}
    if failed is not None:
        write_marks(folders, failed=failed, by_name=len(folders) == 1)
    unknown = [one.facts for one in recordings if not (one.outcome_known or read_mark(folders[one.facts.full_name]))]
    if unknown:
        _log.warning(
            "Nothing says whether %s ran to failure, and models train only on bearings that did. If so, run again "
            "with --failed. For one bearing, %s",
            unknown[0].full_name + (f" and {len(unknown) - 1} more" if len(unknown) > 1 else ""),
            marking_advice(unknown[0], failed=True),
        )


def update_cache(
    recordings: Sequence[Recording],
    cache: Path,
    choices: Choices,
    request: Mapping[str, Any],
    workers: Workers,
    *,
    skip_bad: bool = False,
    progress: bool = False,
) -> Extraction:
    extraction = Extraction()
    with write_access(cache, (recording.facts.dataset for recording in recordings)):
        jobs = _plan(recordings, cache, choices, request, extraction.problems)
        light = bool(request) and all(job.is_light for job in jobs)
        results = workers.in_order(_calls(jobs, workers.count), max(job.working_bytes for job in jobs), light=light)
        total = sum(len(job.todo) for job in jobs)
        refresh_seconds = 0.2 if sys.stderr.isatty() else 10  # A log file wants few lines.
        bar = tqdm(total=total, unit="snapshot", disable=not (progress and total), mininterval=refresh_seconds)
        with bar, closing(results):
            for job in jobs:
                bar.set_description(job.manifest.facts.name, refresh=False)
                try:
                    for rows in job.batches(workers.count):
                        outcomes = next(results)
                        job.record(rows, outcomes, skip_bad=skip_bad)
                        if not skip_bad:
                            extraction.problems += [outcome.problem for outcome in outcomes if outcome.problem]
                        bar.update(len(rows))
                finally:
                    job.checkpoint()
                job.finish()
        for job in jobs:
            _account_for(job, extraction)
    return extraction


def _plan(
    recordings: Sequence[Recording], cache: Path, choices: Choices, request: Mapping[str, Any], problems: list[str]
) -> list[Job]:
    plans: dict[int, Job | RulcoreError] = {}

    def plan(part: slice) -> None:
        for index in range(len(recordings))[part]:
            try:
                plans[index] = Job(recordings[index], cache, choices, request)
            except RulcoreError as error:
                plans[index] = error

    spread(plan, len(recordings))
    ordered = [plans[index] for index in range(len(recordings))]
    problems += [str(plan) for plan in ordered if not isinstance(plan, Job)]
    jobs = [plan for plan in ordered if isinstance(plan, Job)]
    if not jobs:
        raise RulcoreError("\n".join(problems[:_MOST_NAMED]))
    return jobs


def _calls(jobs: Sequence[Job], workers: int) -> Iterator[tuple[Any, Any]]:
    for job in jobs:
        recipe = job.recipe()
        for rows in job.batches(workers):
            yield recipe.run, job.orders(rows)


def _account_for(job: Job, extraction: Extraction) -> None:
    manifest = job.manifest
    extraction.bearings.append(manifest.facts.full_name)
    extraction.snapshots += len(manifest.snapshot)
    extraction.computed += job.computed
    extraction.skipped += manifest.problem[manifest.skipped].tolist()
    for note in job.signal_notes() if job.computed else ():
        _log.warning("%s: %s.", manifest.facts.full_name, note)
