"""Judging a running bearing, one snapshot at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from rulcore.core.bearing import Bearing
from rulcore.core.errors import RulcoreError
from rulcore.core.facts import Facts
from rulcore.diagnosis import diagnose
from rulcore.extraction.arrays import as_recording
from rulcore.extraction.choices import FeatureChoice, Features, as_recorded
from rulcore.extraction.growing import GrowingBearing
from rulcore.features import Envelope, FeatureGroup
from rulcore.health import health_index
from rulcore.kernels.signals import check_integer, unmasked
from rulcore.prognosis import Model

_MOST_SNAPSHOTS = 2**62


@dataclass(frozen=True)
class Reading:
    """What was known when a snapshot arrived. It equals what `health`, `diagnose` and `predict` say of it later.

    `alarm` stays on from the `onset`. `fault` is None without speed and geometry, and the minutes are None from a model
    that predicts only the life fraction.
    """

    snapshot: int
    age_minutes: float
    index: float
    alarm: bool
    onset: int | None
    fault: str | None
    fraction: float
    minutes_left: float | None
    minutes_low: float | None
    minutes_high: float | None
    calibrated: bool | None


class Monitor:
    """Follows one bearing with a trained model.

    Parameters
    ----------
    model : from `train` or `load_model`
    facts : the bearing's; with a speed and a geometry, each reading names the fault
    features : your own feature functions, if the model reads any

    >>> run = rulcore.simulate_bearing(name="Pump", snapshots=3, samples=4096, seed=99)
    >>> monitor = rulcore.Monitor(rulcore.train(rulcore.Cache("data_cache").bearings(), model="exponential"), run.facts)
    >>> [monitor.update(samples).snapshot for samples in run.snapshots]
    [1, 2, 3]
    """

    def __init__(self, model: Model, facts: Facts, *, features: Features = ()) -> None:
        self.model = model
        self.facts = replace(facts, failed=False)
        self.diagnoses = facts.geometry is not None and facts.speed_rpm is not None
        self.growing = GrowingBearing(self.facts, _groups_for(model, features, diagnoses=self.diagnoses))

    @property
    def bearing(self) -> Bearing | None:
        """The features so far."""
        return self.growing.bearing

    def resume(self, bearing: Bearing, length: int, references: Sequence[np.ndarray] | None) -> None:
        """Go on from a bearing in the cache. `references` has each channel's signal at its start, for ReEn."""
        groups = {group.name: bearing.group(group.name) for group in self.growing.groups}
        self.growing = replace(
            self.growing,
            bearing=Bearing(self.facts, bearing.snapshots, bearing.age_minutes, groups),
            length=length,
            references=references or list(np.zeros((len(self.facts.channels), length))),
        )

    def update(self, samples: ArrayLike, *, snapshot: int | None = None, age_seconds: float | None = None) -> Reading:
        """Take the next snapshot, of shape ``(channels, n)``. After a gap, give its number or its age as well.

        A snapshot that is refused leaves the monitor as it was.
        """
        last = 0 if self.bearing is None else int(self.bearing.snapshots[-1])
        number = check_integer("snapshot", last + 1 if snapshot is None else snapshot, last + 1, _MOST_SNAPSHOTS)
        age = ((number - 1) * self.facts.interval if age_seconds is None else age_seconds) / 60
        if not (0 if self.bearing is None else self.bearing.age_minutes[-1]) <= age < np.inf:
            raise RulcoreError(f"The age of snapshot {number}, {age * 60:g} s, lies before that of the last one.")
        recording = as_recording(unmasked(samples)[np.newaxis], self.facts)
        growing = self.growing.added(recording.read(recording.snapshots[0]), number, age)
        assert growing.bearing is not None
        (reading,) = self._read(growing.bearing, after=last)
        self.growing = growing
        return reading

    def readings(self, after: int = 0) -> Iterator[Reading]:
        """The readings of the snapshots so far, past snapshot `after`."""
        return iter(()) if self.bearing is None else self._read(self.bearing, after)

    def _read(self, bearing: Bearing, after: int) -> Iterator[Reading]:
        health, prediction = health_index(bearing), self.model.predict(bearing)
        minutes = (prediction.minutes_left, prediction.minutes_low, prediction.minutes_high)
        for row in np.flatnonzero(bearing.snapshots > after):
            snapshot = int(bearing.snapshots[row])
            onset = health.onset if health.onset is not None and health.onset <= snapshot else None
            left, low, high = (None if values is None else float(values[row]) for values in minutes)
            yield Reading(
                snapshot=snapshot,
                age_minutes=float(bearing.age_minutes[row]),
                index=float(health.index[row]),
                alarm=onset is not None,
                onset=onset,
                fault=diagnose(bearing, snapshot=snapshot).fault if self.diagnoses else None,
                fraction=float(prediction.fraction[row]),
                minutes_left=left,
                minutes_low=low,
                minutes_high=high,
                calibrated=prediction.calibrated,
            )


def _groups_for(model: Model, features: Features, *, diagnoses: bool) -> list[FeatureGroup]:
    """The groups that the model reads, made as they were for its training, and those of the alarm and the diagnosis."""
    own, _ = FeatureChoice(features or ()).choose({})
    groups = {group.name: group for group in (*own, *([Envelope()] if diagnoses else []))}
    for name, settings in model.feature_settings.items():
        if built_in := as_recorded(name, settings):
            groups[name] = built_in
        elif "code" in settings:
            given = next((group for group in own if name == group.name), None)
            given = given or next((group for group in own if name.startswith(f"{group.kind}_")), None)
            if given is None or given.is_built_in:
                raise RulcoreError(f"The model reads your feature {name}. Give its function as --features MODULE:NAME.")
            changes = {key: settings[key] for key in settings.keys() & given.setting_values().keys()}
            groups[name] = given.changed(changes | {"tag": name[len(given.kind) + 1 :]})
        elif name not in groups:
            raise RulcoreError(f"The model reads {name}, columns of a table, which a monitor cannot compute.")
    return list(groups.values())
