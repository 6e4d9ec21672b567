"""The one place that chooses which bearings train and which are scored."""

import logging
import shlex
from collections.abc import Iterable, Sequence

from rulcore.core.bearing import Bearing
from rulcore.core.copies import Fingerprint, find_copies
from rulcore.core.errors import RulcoreError

log = logging.getLogger("rulcore")
NAMES_SHOWN = 5
POOLS = ("condition", "dataset", "other-conditions")


class Selection:
    """Chooses among bearings, having found once which are copies of one run and which copies were cut off."""

    def __init__(self, *bearings: Iterable[Bearing]) -> None:
        everyone = list(dict.fromkeys(bearing for some in bearings for bearing in some))
        copies = find_copies([Fingerprint.of(bearing) for bearing in everyone]) if everyone else {}
        self._copies = {(everyone[i], everyone[j]) for i, j in copies}
        self._longer = {everyone[i]: everyone[j] for (i, j), overrun in copies.items() if overrun > 0}

    def is_same_run(self, a: Bearing, b: Bearing) -> bool:
        return a.facts.full_name == b.facts.full_name or (a, b) in self._copies

    def lives(
        self, bearings: Sequence[Bearing], *, censored: bool, required: Sequence[Bearing] = ()
    ) -> tuple[list[Bearing], list[Bearing]]:
        """The failed runs and, for a model that learns from `censored` lives, the running ones, which are enough."""
        running = self.running(bearings) if censored else []
        rest = [bearing for bearing in bearings if not censored or bearing.facts.failed]
        if running and not (rest and (required or any(self._why_unlabelled(bearing) is None for bearing in rest))):
            return [], running
        return self.failed_runs(rest or bearings, required=[run for run in required if run in rest]), running

    def running(self, bearings: Sequence[Bearing]) -> list[Bearing]:
        """The bearings that have not failed, each run once, and none whose failure is among the `bearings`."""
        failed = [bearing for bearing in bearings if bearing.facts.failed]
        going = [b for b in bearings if not (b.facts.failed or any(self.is_same_run(b, other) for other in failed))]
        return self.distinct(going)

    def failed_runs(self, bearings: Iterable[Bearing], *, required: Sequence[Bearing] = ()) -> list[Bearing]:
        """The bearings that ran to failure, each run once; the rest are left out with a note.

        It is an error if none is left, or if one of the `required` has no known failure.
        """
        chosen = list(dict.fromkeys(bearings))
        if not chosen:
            raise RulcoreError("There are no bearings. Run `rulcore extract DATA` or `rulcore import TABLE` first.")
        unlabelled = {bearing: reason for bearing in chosen if (reason := self._why_unlabelled(bearing))}
        for bearing in chosen if len(unlabelled) == len(chosen) else required:
            if bearing in unlabelled:
                raise RulcoreError(f"{bearing.facts.full_name} cannot be trained on or scored: {unlabelled[bearing]}")
        if running := [bearing for bearing in unlabelled if not bearing.facts.failed]:
            log.info(f"Left out, as not marked failed (see `rulcore mark`): {list_names(running)}.")
        for bearing, reason in unlabelled.items():
            if bearing.facts.failed:
                log.info(f"Left out {bearing.facts.full_name}: {reason}")
        return self.distinct([bearing for bearing in chosen if bearing not in unlabelled], preferred=required)

    def failed_runs_by_dataset(
        self, bearings: Iterable[Bearing], *, fewest: int = 1, required: Sequence[Bearing] = ()
    ) -> dict[str, list[Bearing]]:
        """The failed runs of each data set apart. One with under `fewest` is left out, unless no other has enough."""
        datasets: dict[str, list[Bearing]] = {}
        for bearing in bearings:
            datasets.setdefault(bearing.facts.dataset, []).append(bearing)
        found, problems = {}, {}
        for dataset, members in (datasets or {"": []}).items():
            try:
                if len(runs := self.failed_runs(members, required=required)) < fewest:
                    raise _none_to_train_on(runs[0])
                found[dataset] = runs
            except RulcoreError as error:
                if required:
                    raise
                problems[dataset] = error
        if not found:
            raise problems.popitem()[1]
        for dataset, problem in problems.items():
            log.info(f"Left out the data set {dataset}. {problem}")
        return found

    def distinct(self, bearings: Sequence[Bearing], *, preferred: Sequence[Bearing] = ()) -> list[Bearing]:
        """Of several copies only the longest, or a `preferred` one."""
        kept: list[Bearing] = []
        for bearing in sorted(dict.fromkeys(bearings), key=lambda b: (b not in preferred, -len(b), -len(b.groups))):
            if twin := next((other for other in kept if (bearing, other) in self._copies), None):
                log.info(f"Models count {bearing.facts.full_name} and its copy {twin.facts.full_name} as one life.")
            else:
                kept.append(bearing)
        return [bearing for bearing in dict.fromkeys(bearings) if bearing in kept]

    def others(self, subject: Bearing, bearings: Iterable[Bearing]) -> list[Bearing]:
        """The bearings less the subject and every copy of its run."""
        return [bearing for bearing in bearings if not self.is_same_run(subject, bearing)]

    def training_bearings(self, subject: Bearing, runs: Iterable[Bearing], pool: str) -> list[Bearing]:
        """Those of the failed `runs` that train the model of `subject`. One alone in its condition gets them all."""
        if pool not in POOLS:
            raise RulcoreError(f"There is no pool {pool!r}. Choose from: {', '.join(POOLS)}.")
        if not (others := self.others(subject, runs)):
            raise _none_to_train_on(subject)
        if pool == "dataset":
            return others
        chosen = [run for run in others if (run.facts.condition == subject.facts.condition) == (pool == "condition")]
        if not chosen and pool == "other-conditions":
            raise RulcoreError(
                f"All failed bearings of {others[0].facts.dataset} share one condition. Choose another --pool."
            )
        return chosen or others

    def _why_unlabelled(self, bearing: Bearing) -> str | None:
        if bearing in self._longer:
            longer = self._longer[bearing].facts.full_name
            return f"it is a cut-off copy of {longer}, so its last snapshot is no failure."
        if not bearing.facts.failed:
            name = shlex.quote(bearing.facts.full_name)
            return f"it is not marked as failed. If it ran to failure, run `rulcore mark {name} --failed`."
        if len(bearing) < 2:
            return "it has only one snapshot."
        return "its channels are flat or silent." if len(bearing.live_rows) < 2 else None


def failed_runs(
    bearings: Iterable[Bearing], known: Iterable[Bearing] = (), *, required: Sequence[Bearing] = ()
) -> list[Bearing]:
    """`Selection.failed_runs`, where a copy among `known` that goes on for longer shows that a bearing was cut off."""
    chosen = list(bearings)
    return Selection(chosen, known).failed_runs(chosen, required=required)


def of_dataset(subject: Bearing, bearings: Iterable[Bearing]) -> list[Bearing]:
    return [bearing for bearing in bearings if bearing.facts.dataset == subject.facts.dataset]


def list_names(bearings: Sequence[Bearing]) -> str:
    """The first few names, for a note."""
    names = ", ".join(bearing.facts.full_name for bearing in bearings[:NAMES_SHOWN])
    return names if len(bearings) <= NAMES_SHOWN else f"{names} and {len(bearings) - NAMES_SHOWN} more"


def _none_to_train_on(subject: Bearing) -> RulcoreError:
    return RulcoreError(
        f"No other bearing of {subject.facts.dataset} ran to failure, so there is none to train on for "
        f"{subject.facts.name}. Add one, or see `rulcore mark`."
    )
