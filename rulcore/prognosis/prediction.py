"""What a model says of a bearing, and the one place that puts it in words."""

from dataclasses import astuple, dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from rulcore.core.bearing import Bearing
from rulcore.core.durations import fitting_unit
from rulcore.core.errors import RulcoreError
from rulcore.core.frames import html_table, to_frame

if TYPE_CHECKING:
    import pandas as pd

ROWS_SHOWN = 6


@dataclass(frozen=True)
class Subject:
    """The bearing that was predicted. `labels` is empty unless it has failed."""

    name: str
    snapshots: np.ndarray
    age_minutes: np.ndarray
    labels: dict[str, np.ndarray]

    @classmethod
    def of(cls, bearing: Bearing) -> "Subject":
        failed = bearing.facts.failed
        labels = {"true_fraction": bearing.fraction, "true_minutes_left": bearing.minutes_left} if failed else {}
        return cls(bearing.facts.full_name, bearing.snapshots, bearing.age_minutes, labels)


@dataclass(frozen=True)
class Grounds:
    """For each snapshot, what the prediction rests on in `words`, and whether its interval is `calibrated`."""

    words: np.ndarray
    calibrated: np.ndarray

    @classmethod
    def throughout(cls, rows: int, words: str, calibrated: bool) -> "Grounds":
        return cls(np.repeat(np.array([words], object), rows), np.full(rows, calibrated))


@dataclass(frozen=True)
class Estimate:
    """A `Prediction` at one snapshot. What the model does not predict is None, and so is all of no estimate."""

    fraction: float | None
    minutes_left: float | None = None
    minutes_low: float | None = None
    minutes_high: float | None = None
    calibrated: bool | None = None
    basis: str = ""


@dataclass(frozen=True, repr=False)
class Prediction:
    """One value per snapshot, each from that snapshot and earlier ones alone. What a model does not predict is None.

    Where the model has no estimate, every value is NaN and `basis` says why.

    Parameters
    ----------
    snapshots : array
        The bearing's snapshot numbers.
    fraction : array
        The life fraction, which falls from 1 to 0.
    raw_fraction : array, optional
        `fraction` before smoothing.
    minutes_left : array, optional
        The remaining life.
    minutes_low, minutes_high : array, optional
        The bounds of its 90% interval.
    calibrated : bool, optional
        Whether that interval held on training bearings like this one, at the latest snapshot.
    subject : optional
        The bearing's name, ages and labels, which rulcore adds once the model has answered.
    grounds : optional
        `basis` and `calibrated` at every snapshot, which `at` reads.

    Examples
    --------
    >>> prediction = rulcore.Prediction(np.array([1, 2]), np.array([0.9, 0.4]), minutes_left=np.array([90, 35]))
    >>> prediction.describe()
    '40% of the life left, about 35 min'
    >>> prediction.to_frame()
       snapshot  fraction  minutes_left
    0         1       0.9            90
    1         2       0.4            35
    """

    snapshots: np.ndarray
    fraction: np.ndarray
    raw_fraction: np.ndarray | None = None
    minutes_left: np.ndarray | None = None
    minutes_low: np.ndarray | None = None
    minutes_high: np.ndarray | None = None
    calibrated: bool | None = None
    subject: Subject | None = field(default=None, compare=False)
    grounds: Grounds | None = field(default=None, compare=False)

    def __repr__(self) -> str:
        return f"<Prediction{self._headline()}>"

    def _repr_html_(self) -> str:
        rows = np.unique(np.linspace(0, len(self.snapshots) - 1, min(ROWS_SHOWN, len(self.snapshots))).astype(int))
        columns = {name: np.asarray(values)[rows] for name, values in self._columns().items() if name != "bearing"}
        caption = f"Prediction{self._headline()}. {len(rows)} of {len(self.snapshots)} rows; to_frame() has them all."
        return html_table(list(columns), zip(*columns.values(), strict=True), caption=caption)

    def _headline(self) -> str:
        whose = "" if self.subject is None else f" of {self.subject.name}"
        return f"{whose} at snapshot {self.snapshots[-1]}: {self.describe()}" if len(self.snapshots) else whose

    @property
    def values(self) -> dict[str, np.ndarray]:
        """What the model predicted, by name."""
        names = ("fraction", "raw_fraction", "minutes_left", "minutes_low", "minutes_high")
        return {name: values for name in names if (values := getattr(self, name)) is not None}

    @property
    def basis(self) -> str:
        """What the latest prediction rests on and why to doubt it, in words, or "" if the model does not say."""
        return self.at(-1).basis

    def at(self, row: int = -1) -> Estimate:
        """One snapshot's values as plain numbers, with None for NaN, and its `calibrated` and `basis`.

        Parameters
        ----------
        row : int
            The position among `snapshots`. By default, the latest.
        """
        numbers = {name: float(values[row]) for name, values in self.values.items() if name != "raw_fraction"}
        known: dict[str, Any] = {name: None if np.isnan(value) else value for name, value in numbers.items()}
        if self.grounds is None:
            return Estimate(**known, calibrated=self.calibrated)
        calibrated = None if self.calibrated is None else bool(self.grounds.calibrated[row])
        return Estimate(**known, calibrated=calibrated, basis=self.grounds.words[row])

    def since(self, row: int) -> "Prediction":
        """The same without the rows before `row`."""
        rows: dict[str, Any] = {name: values[row:] for name, values in self.values.items()}
        grounds = self.grounds and Grounds(self.grounds.words[row:], self.grounds.calibrated[row:])
        return replace(self, snapshots=self.snapshots[row:], grounds=grounds, **rows)

    def describe(self, row: int = -1) -> str:
        """The prediction in words.

        Parameters
        ----------
        row : int
            The position among `snapshots`. By default, the latest.
        """
        return in_words(*astuple(self.at(row)))

    def to_frame(self, labels: bool = False) -> "pd.DataFrame":
        """A pandas frame with a row per snapshot.

        Parameters
        ----------
        labels : bool
            Add ``true_fraction`` and ``true_minutes_left``. They are NaN for a bearing that has not failed.
        """
        if labels and self.subject is None:
            raise RulcoreError("This prediction does not know its bearing. Take the labels from the bearing itself.")
        return to_frame(self._columns(labels))

    def _columns(self, labels: bool = False) -> dict[str, Any]:
        if (subject := self.subject) is None:
            return {"snapshot": self.snapshots} | self.values
        rows = np.searchsorted(subject.snapshots, self.snapshots)
        columns: dict[str, Any] = {"bearing": [subject.name] * len(rows), "snapshot": self.snapshots}
        columns |= {"age_minutes": subject.age_minutes[rows]} | self.values
        for name in ("true_fraction", "true_minutes_left") if labels else ():
            columns[name] = subject.labels[name][rows] if subject.labels else np.full(len(rows), np.nan)
        return columns


def in_words(
    fraction: float | None,
    minutes_left: float | None = None,
    minutes_low: float | None = None,
    minutes_high: float | None = None,
    calibrated: bool | None = None,
    basis: str = "",
) -> str:
    """One snapshot's prediction as commands and reports give it.

    >>> in_words(0.25, 31.4, 8.25, 1200, calibrated=True)
    '25% of the life left, about 31 min (90% interval: 8.2 to 1,200)'
    >>> in_words(0.5, 90_000, 4000, 400_000, basis="from 2 failed bearings")
    '50% of the life left, about 62 days (uncalibrated 90% interval: 2.8 to 278), from 2 failed bearings'
    """
    if fraction is None:
        return f"no estimate: {basis}" if basis else "no estimate"
    unit, size = fitting_unit(minutes_left or 0)
    text = f"{fraction:.0%} of the life left"
    if minutes_left is not None:
        text += f", about {minutes_text(minutes_left / size)} {unit}"
    if minutes_low is not None and minutes_high is not None:
        text += (
            f" ({interval_name(calibrated)}: {minutes_text(minutes_low / size)} to {minutes_text(minutes_high / size)})"
        )
    return f"{text}, {basis}" if basis else text


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def interval_name(calibrated: bool | None) -> str:
    return "90% interval" if calibrated else "uncalibrated 90% interval"


def minutes_text(minutes: float) -> str:
    return f"{minutes:,.0f}" if minutes >= 10 else f"{minutes:.1f}"
