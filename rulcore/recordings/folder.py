"""A folder as a data set's reader sees it, and what the readers of public data sets share."""

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, fields, replace
from itertools import islice
from pathlib import Path
from typing import Any

from rulcore.core.errors import RulcoreError
from rulcore.core.facts import Facts
from rulcore.core.notes import logger
from rulcore.core.timekeeping import Timekeeping
from rulcore.recordings.description import FILE_NAME, Description, described
from rulcore.recordings.names.numbering import numbered_snapshots
from rulcore.recordings.reader import SnapshotReader
from rulcore.recordings.recording import Options, Reader, Recording, Snapshot

_FACT_NAMES = {fact.name for fact in fields(Facts)}


@dataclass(frozen=True)
class Folder:
    """`files` are the names of its files that are not hidden, or their paths through its day folders.

    `descriptions` run from the outermost inwards. `earlier` holds the options of its last extraction. Those
    of the `files` that are `archived` are no longer there.
    """

    path: Path
    files: Sequence[str]
    descriptions: Sequence[Description]
    options: Mapping[str, Any]
    earlier: Options = field(default_factory=Options)
    archived: frozenset[str] = frozenset()
    is_sample: bool = False
    """Whether `files` are just the few by which a monitor places a new one."""

    def __post_init__(self) -> None:
        logs = (log for description in self.descriptions for log in description.logs)
        if own := {log.relative_to(self.path).as_posix() for log in logs if log.is_relative_to(self.path)}:
            object.__setattr__(self, "files", [file for file in self.files if file not in own])

    def with_archived(self, names: Sequence[str]) -> "Folder":
        """The folder as it was before these files were taken away."""
        gone = frozenset(names).difference(self.files)
        return replace(self, files=[*self.files, *gone], archived=self.archived | gone)

    def warn(self, message: str) -> None:
        """Once is enough, so a second listing with the archived files says nothing."""
        if not self.archived:
            logger.warning(message)

    def stated(self, name: str) -> dict[str, Any]:
        """What the user says about a bearing here. Nearer files win, and options win over all."""
        described = self._described(name)
        return described | self.earlier.still_in_force(described) | dict(self.options)

    def _options(self, name: str) -> Options:
        described = self._described(name)
        given = self.earlier.still_in_force(described) | dict(self.options)
        given.pop("failed", None)  # The cache keeps that as a mark.
        return Options(given, {key: described[key] for key in given if key in described})

    def _described(self, name: str) -> dict[str, Any]:
        return described(self.descriptions, self.path, name)

    def numbered(self, pattern: re.Pattern[str]) -> list[tuple[int, str]]:
        """The files whose names match, each with the number in the pattern's group, in order."""
        return sorted((int(match[1]), match.string) for match in map(pattern.fullmatch, self.files) if match)

    def first_bytes(self, files: Sequence[str]) -> Iterator[bytes]:
        """The first bytes of the first few files that have any. Files are opened only as they are asked for."""
        for name in islice((name for name in files if name not in self.archived), 5):
            with suppress(OSError), (self.path / name).open("rb") as file:
                if head := file.read(512):
                    yield head

    def recording(
        self,
        facts: Facts,
        snapshots: Sequence[Snapshot],
        reader: Reader,
        *,
        outcome_known: bool,
        has_offset: bool = False,
    ) -> Recording:
        """A recording in which whatever the user states takes the place of `facts`.

        `outcome_known` says that the data set vouches for `facts.failed`. The options speak of all bearings at
        once, so they cannot fail one that is known to be running.
        """
        stated, options = self.stated(facts.name), self._options(facts.name)
        if len(stated.get("channels", facts.channels)) != len(facts.channels):
            raise RulcoreError(
                f"`channels` in {FILE_NAME} has {len(stated['channels'])} names, but {self.path} has "
                f"{len(facts.channels)} channels. Name each of them, or pick some with `columns`."
            )
        if stated.get("sample_rate", facts.sample_rate) != facts.sample_rate:
            self.warn(
                f"{facts.full_name} was recorded at {facts.sample_rate:g} Hz; using {stated['sample_rate']:g} as asked."
            )
        source_failed = self._described(facts.name).get("failed", facts.failed if outcome_known else None)
        if known_running := source_failed is False:
            stated["failed"] = False
        facts = replace(facts, **{key: stated[key] for key in _FACT_NAMES & stated.keys()})
        outcome_known = outcome_known or "failed" in stated
        features = stated.get("features", {})
        recording = Recording(facts, self.path, snapshots, reader, outcome_known, known_running, options)
        clock = Timekeeping(
            None if snapshots and snapshots[0].time is None else has_offset, stated.get("time_zone", "")
        )
        if "operation" in stated:
            from rulcore.recordings.operation_log import OperationLog

            log = OperationLog(stated["operation"], facts, stated.get("operation_time_format"), clock)
            recording = replace(recording, log=log, snapshots=log.timed(snapshots, recent=self.is_sample))
            if clock.has_offset is None:
                clock = replace(clock, has_offset=log.has_offset())
        quiet = self.is_sample or bool(self.archived)
        replacements = tuple(
            one.on_clock(clock, facts.full_name, quiet=quiet) for one in stated.get("replacements", ())
        )
        return replace(recording, features=features, replacements=replacements, timekeeping=clock)

    def published_run(
        self, facts: Facts, snapshots: Sequence[Snapshot], reader: SnapshotReader, missing_end: str | None
    ) -> Recording:
        """A public run. If the files stop before its `missing_end`, they do not show that it failed."""
        reader = replace(reader, scale=self.stated(facts.name).get("scale", 1.0))
        if not (facts.failed and missing_end):
            return self.recording(facts, snapshots, reader, outcome_known=True)
        recording = self.recording(replace(facts, failed=False), snapshots, reader, outcome_known=False)
        note = (
            f"{recording.facts.full_name} stops at {snapshots[-1].file}, before the published end at {missing_end}. "
            f"Fetch the rest, or to count it as failed there, {marking_advice(recording.facts, failed=True)}"
        )
        return recording if recording.outcome_known else replace(recording, notes=(note,))

    def numbered_run(
        self, facts: Facts, files: list[tuple[int, str]], reader: SnapshotReader, published: int
    ) -> Recording:
        """A public run of numbered files, of which `published` make the whole."""
        snapshots = numbered_snapshots(self.path, files, self.stated(facts.name).get("interval", facts.interval))
        missing_end = f"snapshot {published}" if snapshots[-1].number < published else None
        return self.published_run(facts, snapshots, reader, missing_end)

    def note_recognised(self, dataset: str) -> None:
        """Say that a folder outside its data set's tree gets that set's facts."""
        self.warn(
            f"{self.path} is named and laid out like a bearing of {dataset}, so it gets that rig's sample rate, speed "
            "and geometry. If it comes from another rig, rename the folder."
        )


def marking_advice(facts: Facts, *, failed: bool) -> str:
    command = f"rulcore mark {shlex.quote(facts.full_name)} --{'failed' if failed else 'running'}"
    return f"run `{command}`, or put `failed = {str(failed).lower()}` in a {FILE_NAME} beside the data."
