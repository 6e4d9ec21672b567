"""The cell in which an export says what a bearing's rows do not, so that an import can restore all of it."""

import json
from dataclasses import asdict, dataclass, replace
from typing import Any

from rulcore.core.bearing import Bearing
from rulcore.core.errors import RulcoreError
from rulcore.core.facts import Facts, restored_facts
from rulcore.recordings.description import check_facts, checked_options

HEADING = "rulcore"
_IN_OWN_COLUMNS = ("dataset", "name", "condition", "failed")


@dataclass(frozen=True)
class Provenance:
    """`settings` and `units` are by group, and `units` lists every column. No model sees an `unfinished` group."""

    facts: Facts
    end_minutes: float | None
    settings: dict[str, dict[str, Any]]
    units: dict[str, dict[str, str]]
    unfinished: list[str]

    @classmethod
    def of(cls, bearing: Bearing, unfinished: list[str]) -> "Provenance":
        groups = bearing.groups.items()
        settings = {name: dict(table.settings) for name, table in groups}
        units = {name: {column: table.units.get(column, "") for column in table.scalars} for name, table in groups}
        return cls(bearing.facts, bearing.end_minutes, settings, units, unfinished)

    def as_text(self) -> str:
        facts = {key: value for key, value in asdict(self.facts).items() if key not in _IN_OWN_COLUMNS}
        return json.dumps(vars(self) | {"facts": facts}, separators=(",", ":"))

    @classmethod
    def from_text(cls, text: str) -> "Provenance | None":
        """None if the text is not what `as_text` writes."""
        try:
            fields = json.loads(text)
            facts = restored_facts(fields["facts"] | {"dataset": "table", "name": "run"})
            check_facts(replace(facts, sample_rate=facts.sample_rate or 1.0))
            checked_options(interval=fields["end_minutes"] or None)
            units = {group: {key: str(unit) for key, unit in own.items()} for group, own in fields["units"].items()}
            if not all(map(str.isidentifier, units)):  # A group's name becomes a file's.
                return None
            settings = {group: dict(fields["settings"][group]) for group in units}
            return cls(facts, fields["end_minutes"], settings, units, list(fields["unfinished"]))
        except (RulcoreError, ValueError, TypeError, KeyError, AttributeError, RecursionError):
            return None
