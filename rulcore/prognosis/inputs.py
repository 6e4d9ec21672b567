"""What a model's features were made with, and the check that another bearing's can be compared with them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from rulcore.core.bearing import Bearing
from rulcore.core.errors import RulcoreError
from rulcore.core.facts import UNKNOWN_UNITS
from rulcore.core.group_names import built_in_kind
from rulcore.prognosis.estimator import Estimator


@dataclass(frozen=True)
class Inputs:
    """The settings of each feature group, the units of vibration, and the channels that are read by name.

    `labels` are the columns that were labels in training. It is None in a file of release 0.1.0, which kept none out.
    """

    feature_settings: dict[str, dict[str, Any]]
    units: str
    channels: Sequence[str]
    labels: Sequence[str] | None = None

    @classmethod
    def shared(cls, estimator: Estimator, bearings: Sequence[Bearing]) -> "Inputs":
        """What the estimator reads from these bearings, or an error if they were not all made alike."""
        return cls.of(estimator.groups_needed(bearings), bearings, channels_by_name=estimator.channels_by_name)

    @classmethod
    def of(cls, groups: Sequence[str], bearings: Sequence[Bearing], *, channels_by_name: bool = False) -> "Inputs":
        settings: dict[str, dict[str, Any]] = {group: {} for group in groups}
        for group, merged in settings.items():
            for own in (bearing.group(group).settings for bearing in bearings):
                if own != merged:
                    merged.update({key: value for key, value in own.items() if key not in merged})
        if not bearings:
            return cls(settings, UNKNOWN_UNITS, [])
        channels = [name for name in bearings[0].facts.channels if all(name in b.facts.channels for b in bearings)]
        if channels_by_name and not channels:
            raise RulcoreError("The bearings have no channel name in common. Choose bearings of one rig.")
        units = next((b.facts.units for b in bearings if settings and b.facts.units != UNKNOWN_UNITS), UNKNOWN_UNITS)
        inputs = cls(settings, units, channels if channels_by_name else [])
        for bearing in bearings:
            inputs.check(bearing, "the other bearings'")
        return inputs

    def check(self, bearing: Bearing, whose: str = "the model's") -> None:
        """Refuse a bearing whose features mean something else. Units and settings that nobody stated are trusted."""
        facts = bearing.facts
        if facts.units != self.units and UNKNOWN_UNITS not in (facts.units, self.units):
            raise RulcoreError(
                f"{facts.full_name} is in {facts.units}, but {whose} features are in {self.units}. "
                f"Convert it to {self.units}, or train only on bearings in {facts.units}."
            )
        if missing := [channel for channel in self.channels if channel not in facts.channels]:
            raise RulcoreError(
                f"{facts.full_name} lacks {whose} channel {missing[0]!r}; it has {', '.join(facts.channels)}. "
                "Give its channels the same names, or train on bearings with its channels."
            )
        for group, expected in self.feature_settings.items():
            if group not in bearing.groups:
                advice = bearing.extraction_advice(group, _less_defaults(group, expected))
                raise RulcoreError(f"{facts.full_name} has no {group} features. {advice}")
            table = bearing.group(group)
            if table.settings != expected and (key := table.unlike_setting(expected)):
                advice = bearing.extraction_advice(group, expected)
                raise RulcoreError(
                    f"The {group} features of {facts.full_name} were made with {key} {table.settings[key]}, but "
                    f"{whose} with {expected[key]}. {advice} Or extract all bearings alike and train again."
                )
            if has_gap_at_end(bearing, group):
                raise RulcoreError(
                    f"The {group} features of {facts.full_name} have no values for its last snapshots. Extract it "
                    "again, with the function that computes them among the features and giving a number, not NaN."
                )


def _less_defaults(group: str, settings: dict[str, Any]) -> dict[str, Any]:
    """The settings that a command must name. A tagged group needs at least one."""
    from rulcore.features import GROUPS  # It loads the kernels, which a prediction does not need.

    if "code" in settings or not (kind := built_in_kind(group)):
        return settings
    defaults = GROUPS[kind]().recorded(length=0)
    unusual = {key: value for key, value in settings.items() if key != "version" and value != defaults.get(key)}
    return unusual if unusual or group in GROUPS else settings


def has_gap_at_end(bearing: Bearing, group: str) -> bool:
    """Whether a user's feature group stops short, as it does if the bearing was extended without its function."""
    if group not in bearing.groups or "code" not in bearing.groups[group].settings:
        return False
    return bool(bearing.rows_with(group).max(initial=-1) < bearing.live_rows.max(initial=-1))


def made_alike(bearings: Sequence[Bearing], group: str) -> bool:
    """Whether every bearing has the group, made with like settings."""
    tables = [bearing.groups[group] for bearing in bearings if group in bearing.groups]
    return len(tables) == len(bearings) and not any(table.unlike_setting(tables[0].settings) for table in tables)
