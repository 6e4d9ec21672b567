"""A folder as a data set's reader sees it, and what the readers of public data sets share."""

import logging
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any

from rulcore.core.errors import RulcoreError
from rulcore.core.facts import Facts
from rulcore.recordings.description import FILE_NAME, Description
from rulcore.recordings.numbering import numbered_snapshots
from rulcore.recordings.reader import SnapshotReader
from rulcore.recordings.recording import Options, Recording, Snapshot

logger = logging.getLogger("rulcore")

_FACT_NAMES = {fact.name for fact in fields(Facts)}


@dataclass(frozen=True)
class Folder:
    """`files` are the names of the files in it that are not hidden. `descriptions` run from the outermost inwards.

    `earlier` holds the options of its last extraction.
    """

    path: Path
    files: Sequence[str]
    descriptions: Sequence[Description]
    options: Mapping[str, Any]
    earlier: Options = field(default_factory=Options)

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
        facts: dict[str, Any] = {}
        for description in self.descriptions:
            facts |= description.common
            for key in description.keys_for(self.path, name):
                facts |= description.bearings[key]
        return facts

    def numbered(self, pattern: re.Pattern[str]) -> list[tuple[int, str]]:
        """The files whose names match, each with the number in the pattern's group, in order."""
        return sorted((int(match[1]), match.string) for match in map(pattern.fullmatch, self.files) if match)

    def openings(self, files: Sequence[str]) -> Iterator[bytes]:
        """The first bytes of the first few files that have any. Files are opened only as they are asked for."""
        for name in files[:5]:
            with suppress(OSError), (self.path / name).open("rb") as file:
                if opening := file.read(512):
                    yield opening

    def recording(
        self, facts: Facts, snapshots: Sequence[Snapshot], reader: SnapshotReader, *, is_public: bool = True
    ) -> Recording:
        """A recording in which whatever the user states takes the place of `facts`.

        The options speak of all bearings at once, so they cannot fail one that is known to be running.
        """
        stated, options = self.stated(facts.name), self._options(facts.name)
        if len(stated.get("channels", facts.channels)) != len(facts.channels):
            raise RulcoreError(
                f"`channels` in {FILE_NAME} has {len(stated['channels'])} names, but {self.path} has "
                f"{len(facts.channels)} channels. Name each of them, or pick some with `columns`."
            )
        if stated.get("sample_rate", facts.sample_rate) != facts.sample_rate:
            logger.warning(
                f"{facts.full_name} was recorded at {facts.sample_rate:g} Hz; using {stated['sample_rate']:g} as asked."
            )
        source_failed = self._described(facts.name).get("failed", facts.failed if is_public else None)
        if known_running := source_failed is False:
            stated["failed"] = False
        facts = replace(facts, **{key: stated[key] for key in _FACT_NAMES & stated.keys()})
        reader = replace(reader, scale=stated.get("scale", 1.0))
        return Recording(facts, self.path, snapshots, reader, is_public or "failed" in stated, known_running, options)

    def published_run(
        self, facts: Facts, files: list[tuple[int, str]], reader: SnapshotReader, published: int
    ) -> Recording:
        """A public run of numbered files, with a note if it is taken as failed though its end is missing."""
        stated = self.stated(facts.name)
        snapshots = numbered_snapshots(self.path, files, stated.get("interval", facts.interval))
        recording = self.recording(facts, snapshots, reader)
        if facts.failed and "failed" not in stated and snapshots[-1].number < published:
            logger.warning(
                f"{recording.facts.full_name} stops at snapshot {snapshots[-1].number} of the published {published}, "
                f"and counts as failed there. If it was still running, {marking_advice(recording.facts, failed=False)}"
            )
        return recording

    def note_recognised(self, dataset: str) -> None:
        """Say that a folder outside its data set's tree gets that set's facts."""
        logger.warning(
            f"{self.path} is named and laid out like a bearing of {dataset}, so it gets that rig's sample rate, speed "
            "and geometry. If it comes from another rig, rename the folder."
        )


def marking_advice(facts: Facts, *, failed: bool) -> str:
    command = f"rulcore mark {shlex.quote(facts.full_name)} --{'failed' if failed else 'running'}"
    return f"run `{command}`, or put `failed = {str(failed).lower()}` in a {FILE_NAME} beside the data."
